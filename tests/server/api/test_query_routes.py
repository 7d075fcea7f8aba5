"""The HTTP routes that are generated from the queries' declarations."""

from typing import Annotated

from campaign_journal.cli.app import run_program
from campaign_journal.domain.arguments import Label
from campaign_journal.journals.parsing import requests
from campaign_journal.journals.parsing.queries import QUERIES
from campaign_journal.journals.parsing.query import Query


class CountEntries(Query):
    """Count the entries of one verb."""

    verb = example = "count"

    counted_verb: Annotated[str, Label("--of-verb VERB")] = "note"

    def fetch_data(self, service):
        return {"count": sum(slot.command.verb == self.counted_verb for slot in service.walk_session()[1])}

    def render_lines(self, service):
        return [f"Entries: {self.fetch_data(service)['count']}"]


def test_one_declaration_adds_query_to_every_interface(serve, monkeypatch, capsys):
    monkeypatch.setitem(QUERIES, CountEntries.verb, CountEntries)
    monkeypatch.setattr(requests, "PROGRAM_VERBS", {*requests.PROGRAM_VERBS, CountEntries.verb})
    server = serve()
    journal = server.journal
    assert journal.execute_query(CountEntries(counted_verb="new")) == {"count": 1}
    assert server.gm.get_json("count", of_verb="new") == {"count": 1}
    assert journal.answer("count --of-verb new") == "Entries: 1"
    assert journal.complete("count --of") == ["count --of-verb"]
    assert run_program(["-j", str(journal.store.path), "count", "--of-verb", "new"]) == 0
    assert capsys.readouterr().out == "Entries: 1\n"
    assert "Only the GM" in journal.players_view().answer("count")
    server.player.get_json("count", 403)


def test_diff_route_is_for_gm_only(serve):
    server = serve()
    assert server.gm.get_json("diff", a=1) == server.journal.diff(1)
    server.player.get_json("diff", 403, a=1)


def test_players_parameter_hides_secrets_from_gm(serve):
    server = serve()
    server.journal.run("note --secret mimic")
    assert "mimic" in str(server.gm.get_json("log"))
    assert server.gm.get_json("log", players=True) == server.player.get_json("log")


def test_malformed_parameter_returns_400(serve):
    server = serve()
    for verb, parameters in (("log", {"session": "x"}), ("recap", {"format": "pdf"}), ("why", {"name": "Mira"})):
        assert server.gm.get_json(verb, 400, **parameters)["error"]
