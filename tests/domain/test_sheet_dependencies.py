"""The sheets and the sheet keys that a command is said not to depend on never change its outcome."""

import os
from contextlib import suppress
from random import Random

import pytest
from support import random_play, rule_file_play

from campaign_journal.domain.corrections.stored_outcomes import redecide_slot
from campaign_journal.domain.state import Character
from campaign_journal.journals import Journal, JournalError

SCOPE_LINES = (
    *("track fate --shared", "adjust Ash fate+1", "adjust Bo max_fate=2", "adjust Cy fate+2 --duration 1h"),
    *("track doom --secret --shared", "adjust Bo doom+1", "roll d4+@doom --by Cy --secret", "roll d4+@fate --by Bo"),
    *("track ki --recharge dawn --regain d4+@luck", "adjust party ki=3", "adjust party ki-1", "pass 1d"),
    *("adjust Cy luck=-2", "adjust Bo fresh=3", "note hm --by Bo", "summary So", "logged-roll d6 --by Ash"),
)
PARTY_SCRIPT = "new T --rules 5e\nadd Vex hp=9\nadd Oda hp=9\ntrack fate --shared"
VEX, ODA = 2, 3
SEED_COUNT = int(os.environ.get("PROPERTY_CAMPAIGNS", "3"))


def play_random_slots(game, rng):
    """Return the ruleset and the slots of a random campaign of `game`."""
    with Journal.draft(None, "freeform" if game == "voyage" else game, rng=rng) as journal:
        journal.play(random_play.generate_setup_script(game, rng))
        for _ in range(120):
            line = random_play.generate_command(game, rng, journal.head)
            with suppress(JournalError):
                journal.run(rng.choice(SCOPE_LINES) if rng.random() < 0.2 else line)
        history = journal.load_history()
        return history.ruleset, [*history.iter_slots()]


def randomize_sheet(ruleset, state, character, rng):
    """Return `character` with random numbers, flags and lists. Shared fields stay equal on all sheets."""
    sheet = Character(character)
    for name, field in ruleset.get_fields(state).items():
        if field.kind == "flag" and not field.shared:
            sheet[name] = rng.random() < 0.3 and name != "stash"
        elif (field.kind == "number" or field.is_list) and not field.shared:
            sheet[name] = [] if field.is_list else rng.randint(0, 6)
    return sheet | {"stash": character.get("stash", False)}


@pytest.mark.parametrize("game", ["freeform", "murdham", "sunder", *rule_file_play.GAMES])
def test_sheet_outside_dependencies_never_changes_outcome(game):
    checked_count = 0
    for seed in range(SEED_COUNT):
        ruleset, slots = play_random_slots(game, rng := Random(seed))
        state = ruleset.state_type()
        for slot in slots:
            if (ids := slot.command.get_sheet_dependencies(state, ruleset)) is not None:
                changed = state.copy()
                for id in state.characters.keys() - ids:
                    changed.characters[id] = Character(randomize_sheet(ruleset, state, state.characters[id], rng))
                assert slot.command.get_sheet_dependencies(changed, ruleset) == ids
                assert redecide_slot(ruleset, changed, slot) == slot
                checked_count += 1
            slot.apply(state)
    assert checked_count > 10


def find_unused_keys(ruleset, state, slot):
    access = slot.command.describe_sheet_access()
    return (
        set() if access is None else ruleset.get_effective_ruleset(state).find_unused_keys(state, access, slot.events)
    )


class GuardedSheet(Character):
    """A sheet that fails the test if any of its `unused_keys` is read or written."""


def guard_method(name):
    def check_key(sheet, key, *arguments):
        assert key not in sheet.unused_keys
        return getattr(dict, name)(sheet, key, *arguments)

    setattr(GuardedSheet, name, check_key)


for method_name in ("get", "pop", "setdefault", "__getitem__", "__setitem__", "__contains__"):
    guard_method(method_name)


@pytest.mark.parametrize("game", rule_file_play.GAMES)
def test_unused_key_is_never_accessed(game):
    checked_count = 0
    for seed in range(SEED_COUNT):
        ruleset, slots = play_random_slots(game, Random(seed))
        state = ruleset.state_type()
        for slot in slots:
            if keys := find_unused_keys(ruleset, state, slot):
                guarded = state.copy()
                for id, character in state.characters.items():
                    guarded.characters[id] = GuardedSheet(character)
                    guarded.characters[id].unused_keys = keys
                assert redecide_slot(ruleset, guarded, slot) == slot
                checked_count += 1
            slot.apply(state)
    assert checked_count > 10


@pytest.mark.parametrize(
    ("line", "key", "is_unused"),
    [
        ("long-rest", "dex_mod", True),
        ("long-rest", "max_hp", False),
        ("check party history", "dex", True),
        ("check party stealth", "dex_mod", False),
        ("check Vex history --bonus @dex_mod", "dex_mod", False),
        ("check Vex stealth", "hp", True),
        ("pass 10m", "hp", True),
        ("split 9 gp", "dex", True),
        ("split 9 gp", "sp", False),
        ("adjust Vex level+1", "dex", False),
        ("roll d20 --by Vex", "hp", True),
    ],
)
def test_key_is_unused_as_expected(line, key, is_unused):
    with Journal.draft(None, "5e") as journal:
        journal.play(f"{PARTY_SCRIPT}\n{line}")
        history = journal.load_history()
        keys = find_unused_keys(history.ruleset, history.get_state_before(history.head), history.get_slot(history.head))
        assert (key in keys) == is_unused


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("note Rain.", ()),
        ("topic Oakby", ()),
        ("roll d20 --by Vex", (VEX,)),
        ("check Oda stealth", (ODA,)),
        ("damage Vex,Oda 3", (VEX, ODA)),
        ("adjust Vex gp+1", (VEX,)),
        ("adjust Vex fate+1", None),
        ("check party stealth", None),
        ("long-rest Vex", None),
        ("pass 1", None),
    ],
)
def test_command_depends_on_expected_sheets(line, expected):
    with Journal.draft(None, "5e") as journal:
        journal.play(f"{PARTY_SCRIPT}\n{line}")
        history = journal.load_history()
        command = history.get_slot(history.head).command
        assert command.get_sheet_dependencies(history.state, history.ruleset) == expected
