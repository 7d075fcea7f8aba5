"""Six invariants of a journal, over random sequences of commands and corrections.

For a long run: PROPERTY_CAMPAIGNS=2000 pytest tests/domain/test_properties.py -s
"""

import os
from collections import Counter
from contextlib import ExitStack
from random import Random

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from support import random_play, rule_file_play
from support.helpers import compute_uncached_stats

from campaign_journal.domain.corrections.history import Correction
from campaign_journal.domain.corrections.stored_outcomes import redecide_slot
from campaign_journal.journals import Journal, JournalError, writer
from campaign_journal.journals.export import jsonl
from campaign_journal.journals.storage import index, stored_history, verify

CAMPAIGNS = int(os.environ.get("PROPERTY_CAMPAIGNS", "12"))
SEEDS = st.integers(0, 2**32)


def compute_reference_history(entries):
    """Return every slot in history order, computed without the index, snapshots or blocks."""
    slots = {}
    for entry in entries:
        slots.update((slot.n, slot) for slot in (entry.after if isinstance(entry, Correction) else [entry]))
    return sorted(slots.values(), key=lambda slot: slot.order)


def replay_slots(ruleset, slots):
    state = ruleset.state_type()
    for slot in slots:
        slot.apply(state)
    return state


def create_state_machine(ruleset, counts):
    class JournalStateMachine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.stack = ExitStack()
            self.journal = self.replayed_state = self.stats_head = None
            self.entries, self.replayed_slots = [], []

        def open_draft(self, **options):
            return self.stack.enter_context(
                Journal.draft(None, "freeform" if ruleset == "voyage" else ruleset, **options)
            )

        @initialize(seed=SEEDS)
        def start_campaign(self, seed):
            self.journal = self.open_draft(rng=Random(seed))
            self.journal.play(random_play.generate_setup_script(ruleset, Random(seed)))
            self.readers = (self.journal, self.journal.players_view())

        def try_run(self, line, category):
            before = self.journal.load_history()
            state = before.state.copy()
            try:
                receipt = self.journal.run(line)
            except JournalError:
                # 5. A refused command changes nothing, in the file or in the open journal.
                counts["refused"] += 1
                assert self.journal.head == before.head
                assert self.journal.load_history().state == state == before.as_known_at(before.head).state
                return None
            counts[category] += 1
            assert str(receipt).startswith(f"[{before.head + 1}]")
            self.check_replay_from_start()
            return receipt

        def check_replay_from_start(self):
            """1. Deciding the history's commands and dice from the start reproduces the state.

            If the history has only grown since the last check, that replay is continued.
            """
            history, replayed_slots = self.journal.load_history(), self.replayed_slots
            self.entries += history.iter_entries(len(self.entries) + 1, history.head)
            self.replayed_slots = compute_reference_history(self.entries)
            if not replayed_slots or self.replayed_slots[: len(replayed_slots)] != replayed_slots:
                self.replayed_state, replayed_slots = history.ruleset.state_type(), []
            for slot in self.replayed_slots[len(replayed_slots) :]:
                if slot.stands:
                    assert redecide_slot(history.ruleset, self.replayed_state, slot).events == slot.events
            assert self.replayed_state == history.state

        @rule(seed=SEEDS)
        def play_commands(self, seed):
            rng = Random(seed + self.journal.head)
            for _ in range(4):
                self.try_run(random_play.generate_command(ruleset, rng, self.journal.head), "played")

        @rule(seed=SEEDS)
        def apply_corrections(self, seed):
            rng = Random(seed + self.journal.head)
            for _ in range(2):
                self.try_run(random_play.generate_correction(ruleset, rng, self.journal.head), "corrected")

        @rule(seed=SEEDS, correcting=st.booleans())
        def do_and_undo(self, seed, correcting):
            """2. Any entry or correction, kept or not, then its undo, restores the state."""
            before = self.journal.load_history().state
            line = (random_play.generate_correction if correcting else random_play.generate_command)(
                ruleset, Random(seed), self.journal.head
            )
            if receipt := self.try_run(line, "corrected" if correcting else "played"):
                assert self.try_run(f"undo {receipt.entry}", "corrected")
                assert self.journal.load_history().state == before

        @invariant()
        def check_cached_stats(self):
            if self.stats_head != self.journal.head:
                self.stats_head = self.journal.head
                for views in self.readers:
                    assert views.stats() == compute_uncached_stats(views)

        def teardown(self):
            with self.stack:
                if self.journal:
                    counts["campaigns"] += 1
                    self.check_every_past_state()
                    self.check_exports()
                    self.check_why()

        def check_every_past_state(self):
            """3. Snapshot plus tail equals a full replay, at every N and in both views."""
            history, service = self.journal.load_history(), self.journal.get_query_service()
            entries = list(history.iter_entries(1, history.head))
            now = compute_reference_history(entries)
            assert list(history.iter_slots()) == now == list(history.iter_slots_reversed())[::-1]
            index_by_entry = {slot.n: position for position, slot in enumerate(now)}
            for n in range(1, history.head + 1):
                upto = (
                    now[: index_by_entry[n] + 1]
                    if n in index_by_entry
                    else [slot for slot in now if slot.place[0] <= n]
                )
                assert service.get_state_after(n) == replay_slots(history.ruleset, upto)
                assert service.get_state_after(n, True) == replay_slots(
                    history.ruleset, compute_reference_history(entries[:n])
                )
            assert self.journal.verify()["drifted"] == []
            self.journal.rebuild()
            assert self.journal.load_history().state == history.state
            by_session = [item for k in range(history.state.session + 1) for item in self.journal.log(k)]
            assert by_session == list(self.journal.log("all"))
            audited = [item["entry"] for k in range(history.state.session + 1) for item in self.journal.audit(k)]
            assert audited == list(range(1, history.head + 1))

        def check_exports(self):
            """4. A script plays to the same state, and JSONL restores to the same bytes."""
            played = self.open_draft()
            played.play("".join(self.journal.export("script")))
            assert (played.sheet(), played.status()) == (self.journal.sheet(), self.journal.status())
            assert (
                list(played.players_view().log("all"))[1:]
                == [
                    {key: value for key, value in passage.items() if key != "corrected"}
                    | {"dice": [die | {"typed": True} for die in passage["dice"]]}
                    for passage in self.journal.players_view().log("all")
                ][1:]
            )
            lines, restored = list(self.journal.export("jsonl")), self.open_draft()
            with restored.write_batch() as batch:
                jsonl.restore_jsonl(batch, lines, "export", None)
            assert list(restored.export("jsonl")) == lines
            assert (restored.verify(), restored.sheet()) == (self.journal.verify(), self.journal.sheet())

        def check_why(self):
            """6. The amounts in `why` add up to the value on the sheet."""
            for sheet in self.journal.sheet()["characters"]:
                for field in sheet.keys() & random_play.NUMBER_FIELDS[ruleset]:
                    assert (
                        sum(step["amount"] for step in self.journal.why(sheet["name"], field)["changes"])
                        == sheet[field]
                    )
            assert len(list(self.journal.export("csv"))) > 1

    return JournalStateMachine


@pytest.mark.parametrize("ruleset", ["murdham", "sunder", "freeform", *rule_file_play.GAMES])
def test_random_operations_preserve_journal_invariants(ruleset, monkeypatch):
    for module in (index, stored_history, verify):
        monkeypatch.setattr(module, "BLOCK_SIZE", 7)  # So that short campaigns cross many snapshots.
    monkeypatch.setattr(writer, "READER_SLOT_LIMIT", 14)
    counts = Counter()
    # The games of rule files share one interpreter.
    campaigns = max(3, CAMPAIGNS // 10) if ruleset in rule_file_play.GAMES else CAMPAIGNS
    run_state_machine_as_test(
        create_state_machine(ruleset, counts), settings=settings(max_examples=campaigns, stateful_step_count=40)
    )
    print(ruleset, dict(counts))
    assert min(counts["played"], counts["corrected"], counts["refused"]) > campaigns
