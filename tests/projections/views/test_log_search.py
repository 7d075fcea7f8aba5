"""`log --all --grep` reads cached summaries, and gives the same result as filtering the whole log."""

import pytest

from campaign_journal.journals import Journal, Tampered
from campaign_journal.journals.parsing.queries import Log
from campaign_journal.journals.storage import stored_summaries
from campaign_journal.journals.storage.mapper import EntryMapper
from campaign_journal.projections.views.log import format_log
from campaign_journal.projections.views.log_filter import filter_log

FILLER = "roll d6 --by Vex\n" * 97
SCRIPT = f"""add Vex hp=20 max_hp=20 gold=0
track doom --secret
note --secret The Café is a trap
{FILLER}session
adjust Vex doom+1
adjust Vex hp-3 --why "A bad fall"
note "At the CAFÉ.\\nA %%hidden%% door"
{FILLER}adjust Vex gold+3 gear+torch:2
{FILLER}note Farewell"""


@pytest.fixture
def journal(address, monkeypatch):
    monkeypatch.setattr(stored_summaries, "MIN_SAVED_SUMMARIES", 1)
    with Journal.create(title="Test", rules="freeform", **address) as journal:
        journal.play(SCRIPT)
        yield journal


def assert_search_matches_filter(journal):
    for service in (journal.get_query_service(), journal.players_view().get_query_service()):
        for text, verb in [("café", None), ("VEX", "adjust"), ("e", None), ("bad  fall", None), ("hidden", None)]:
            expected = [
                *filter_log(service.wording, *service.walk_session(), service.state, who=None, verb=verb, text=text)
            ]
            query = Log(session="all", grep=text, verb_filter=verb)
            assert [*service.execute_query(query)["entries"]] == expected
            assert [*service.render_query(query)] == [*format_log(service.wording, expected)]


@pytest.mark.parametrize(
    "lines",
    [["reveal 4", "undo"], ["amend 2 hp=10", "undo 105"], ["insert 50 -- rename Vex Vexa", "adjust Vexa hp-1"]],
)
def test_search_follows_writes(journal, lines):
    assert_search_matches_filter(journal)
    for line in lines:
        journal.run(line)
        assert_search_matches_filter(journal)
    journal.verify()


def test_search_words_old_blocks_by_latest_rules(address, monkeypatch):
    monkeypatch.setattr(stored_summaries, "MIN_SAVED_SUMMARIES", 1)
    with Journal.create(title="Test", rules="freeform", **address) as journal:
        journal.play(f"add Vex hp=20 max_hp=20\nadjust Vex hp-3\n{FILLER * 2}")
        assert_search_matches_filter(journal)
        journal.run("adopt 5e")
        assert_search_matches_filter(journal)


def test_repeated_search_decodes_no_full_block(journal, address, monkeypatch):
    query, numbers, decode = Log(session="all", grep="vex"), [], EntryMapper.decode_played_entry
    expected = [*journal.get_query_service().render_query(query)]
    with Journal.open(**address) as reader:
        monkeypatch.setattr(
            EntryMapper, "decode_played_entry", lambda self, n, *args: numbers.append(n) or decode(self, n, *args)
        )
        assert [*reader.get_query_service().render_query(query)] == expected
    assert min(numbers) > 200


def test_altered_log_summary_fails_verify(journal):
    assert [*journal.log("all", grep="trap")]
    table = f"{journal.store.table_prefix}_snapshots"
    journal.store.execute(f"UPDATE {table} SET state = ? WHERE originator_id = 'log/gm'", [b"[]"])
    with pytest.raises(Tampered, match="snapshot"):
        journal.verify()
    assert [*journal.log("all", grep="trap")]
