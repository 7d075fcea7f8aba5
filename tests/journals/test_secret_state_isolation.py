"""Two campaigns, of which only one has secret state, give the players identical results by every route."""

from contextlib import ExitStack, suppress
from datetime import datetime
from random import Random

import pytest

from campaign_journal.journals import Journal, JournalError
from campaign_journal.journals.feed import FeedCursor, read_feed
from campaign_journal.server.page.cards import CardCache
from campaign_journal.server.page.forms import CommandForm
from campaign_journal.server.page.log_window import LogWindowCache

SETUP_SCRIPTS = {
    "5e": "add Mira hp=20 gp=9\nadd Tor hp=20",
    "freeform": "add Mira hp=20 gp=9\nadd Tor hp=20",
    "sunder": "add Mira nerve=8 heart=8 marks=8\nadd Tor nerve=8 heart=8 marks=8\ntrack hp\ntrack gp",
    "murdham": "add Mira str=9 agi=7 wit=6 rations=9\nadd Tor str=9 agi=7 wit=6 rations=9\ntrack hp\ntrack gp",
}
SECRET_DECLARATIONS = (
    *("track doom --shared --secret --max 6", "track curse --secret --min 1", "track plots --list --secret"),
    *("track patron --text --shared --secret", "track grudge --secret --max 3"),
    *("track grudge --recharge long-rest", "track grudge --recharge rest", "track omen --secret --max 5"),
    "track omen --recharge dawn --regain 1",
)
SECRET_LINES = (
    *("adjust party doom+1", "adjust Tor doom-d4", "adjust Mira curse+@hp", "adjust party plots+treason"),
    *("adjust party patron=Orcus", "adjust Mira grudge=1", "adjust party omen=1", "track max_curse"),
    *(
        "adjust Mira curse+2 --duration 1h",
        "adjust party doom+1 --until long-rest",
        "adjust Tor plots+spy --duration 1d",
    ),
    *("check Mira str --secret", "roll d6+@doom --by Tor --secret", "adjust Mira curse+1 hp-1", "reveal {n}"),
    *("undo {n}", "amend {n} -- adjust party doom+2", "insert {n} -- adjust Mira curse+d6"),
)
GM_LINES = (
    *("adjust Mira hp-d4", "adjust Tor gp+2", "pass 2", "pass 1d", "long-rest", "rest", "watch travel", "session"),
    *("add Guest{step} hp=3 str=5 agi=5 wit=5", "give Mira Tor all", "adjust Mira hp+1 --duration 1h"),
    *("undo {n}", "amend {n} -- adjust Mira hp-2", "amend {n} -- pass 10m", "insert {n} -- pass 3", "undo {n} --keep"),
)
SEAT_LINES = (
    *("adjust Mira hp-1", "undo", "roll d20", "check Mira str", "rest", "give Mira Tor gp=1", "adjust Mira gear+rope"),
    *("adjust Mira doom+1", "adjust Mira curse=1", "adjust Mira max_curse=1", "adjust Mira dooom+1", "roll d6+@doom"),
    *("give Mira Tor curse=1", "why Mira doom", "why party doom", "adjust Mira doom+1 --dry-run", "search doom"),
)
QUERIES = ("status", "sheet", "log --all", "why Mira hp", "why Tor dread", "stats", "recap --all", "help adjust")


class ComparedCampaign:
    """A campaign, and the numbers of its public entries, by which a correction finds the same one in each campaign."""

    def __init__(self, stack, rules):
        self.rng = Random()
        self.journal = stack.enter_context(
            Journal.draft(None, rules, user="gm", rng=self.rng, now=lambda: datetime(2027, 1, 2))
        )
        self.journal.play(f"new Test --rules {rules}\n{SETUP_SCRIPTS[rules]}\nnote Begin")
        self.seat = self.journal.seat("Mira")
        self.public_numbers, self.secret_numbers = [self.journal.head], []
        self.cursor = FeedCursor(self.journal.head, self.journal.load_history().hash)
        self.windows = LogWindowCache()

    def run_public_line(self, line, step, is_seat):
        """Run `line` with the dice of `step`. Return the seat's answer, or whether the GM's line was recorded."""
        self.rng.seed(step)
        head, answer = self.journal.head, None
        if is_seat:
            answer = self.seat.answer(line)
        else:
            with suppress(JournalError):
                self.journal.run(
                    line.format(step=step, n=self.public_numbers[-1 - step % len(self.public_numbers[-4:])])
                )
        self.public_numbers += range(head + 1, self.journal.head + 1)
        return answer, self.journal.head - head

    def run_secret_line(self, line, rng):
        with suppress(JournalError):
            if "{n}" in line:
                candidates = [n for n in self.secret_numbers if "reveal" not in line or self._changes_secret_field(n)]
                line = line.format(n=rng.choice(candidates or [1]))
            self.secret_numbers.append(self.journal.run(line).entry)

    def _changes_secret_field(self, entry_number):
        slot = self.journal.load_history().get_slot(entry_number)
        return slot and slot.command.verb in ("adjust", "track")

    def read_new_feed_events(self):
        self.cursor, events = read_feed(self.seat.get_query_service(), self.cursor)
        return [event for _, event in events]

    def read_everything(self):
        service = self.seat.get_query_service()
        window = self.windows.get_window(service)
        return [
            *(self.seat.answer(line, limit=10**6) for line in QUERIES),
            *(self.seat.sheet(), self.seat.status(), [*self.seat.log("all")], self.seat.can_undo()),
            *(self.seat.complete(text) for text in ("adjust Mira ", "why Mira ", "give Mira Tor ")),
            CommandForm(self.seat, {"_verb": ["adjust"]}).render_draft(),
            {name: render(role="seat") for name, render in CardCache().get_renderers(service).items()},
            [(key, row.html) for key, row in window.get_keyed_rows()],
            window.get_keyed_notices(),
        ]

    def read_site(self, directory):
        self.journal.publish(directory)
        pages = (path for path in directory.rglob("*") if path.is_file() and not path.name.startswith("."))
        return {path.relative_to(directory): path.read_bytes() for path in pages}


@pytest.mark.parametrize(("rules", "seed"), [("5e", 0), ("5e", 1), ("sunder", 2), ("freeform", 3), ("murdham", 4)])
def test_player_results_do_not_depend_on_secret_state(rules, seed, tmp_path):
    rng = Random(seed)
    with ExitStack() as stack:
        plain, secretive = campaigns = ComparedCampaign(stack, rules), ComparedCampaign(stack, rules)
        for line in (*SECRET_DECLARATIONS, "track dread --shared --secret", "adjust party dread+5"):
            secretive.run_secret_line(line, rng)
        secretive.secret_numbers.clear()
        for step in range(70):
            if step == 40:  # Both publish the same value, which each has reached in its own way.
                plain.journal.play("track dread --shared --secret\nadjust party dread+3")
                secretive.journal.play("adjust Tor dread-2")
                assert [campaign.run_public_line("track dread --public", step, False)[1] for campaign in campaigns] == [
                    1,
                    1,
                ]
            if step == 50:
                for campaign in campaigns:
                    campaign.journal.play(f"roll d6 --secret --dice 4\nreveal {campaign.journal.head + 1}")
            secretive.run_secret_line(rng.choice(SECRET_LINES), rng)
            is_seat = rng.random() < 0.5
            line = rng.choice(SEAT_LINES if is_seat else GM_LINES)
            assert plain.run_public_line(line, step, is_seat) == secretive.run_public_line(line, step, is_seat), line
            assert plain.read_new_feed_events() == secretive.read_new_feed_events(), line
            if step % 10 == 9:
                assert plain.read_everything() == secretive.read_everything(), step
        assert plain.read_site(tmp_path / "plain") == secretive.read_site(tmp_path / "secretive")
        assert len(secretive.secret_numbers) > 20
        assert "doom" in secretive.journal.answer("status")
        secretive.journal.verify()


@pytest.mark.parametrize("correction", ["undo {n}", "amend {n} -- adjust Mira curse+3 --until long-rest"])
def test_correcting_secret_effect_leaves_entry_that_ended_it_unchanged(correction):
    with ExitStack() as stack:
        campaign = ComparedCampaign(stack, "5e")
        campaign.journal.run("track curse --secret")
        entry_number = campaign.journal.run("adjust Mira curse+2 --duration 1h").entry
        campaign.journal.play("pass 2\nlong-rest")
        campaign.read_new_feed_events()
        expected = campaign.read_everything()
        campaign.journal.run(correction.format(n=entry_number))
        assert (campaign.read_new_feed_events(), campaign.read_everything()) == ([], expected)
