"""Lines parse to commands and format back. Any other input raises a `JournalError`."""

import unicodedata
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.helpers import RULESETS, read_example_script

from campaign_journal.domain import arguments as kinds
from campaign_journal.domain.arguments.pictures import PictureFiles
from campaign_journal.domain.arguments.time import Duration, RechargeWord
from campaign_journal.domain.command import get_argument_types
from campaign_journal.domain.rule_files.arguments import CountedChoices, NamesOption, ParticipantNames
from campaign_journal.domain.verbs.adopt import FileName, RuleTexts
from campaign_journal.journals import Journal, JournalError, UsageError
from campaign_journal.journals.export import jsonl
from campaign_journal.journals.game_registry import load_game
from campaign_journal.journals.parsing.formatter import format_command
from campaign_journal.journals.parsing.parser import parse_line
from campaign_journal.journals.parsing.tokenizer import join_words, split_words
from campaign_journal.journals.rule_files import load_all_rulesets

MURDHAM = load_game("murdham").ruleset
COMMANDS = list({command: ruleset for ruleset in load_all_rulesets() for command in ruleset.commands.values()}.items())
SPECIAL_TEXT = st.lists(
    st.sampled_from([*"-–—\"“”\\n\n\t #:=,'aé", "--", "--why", "--secret", "rest"]), min_size=1, max_size=6
).map("".join)
TEXT = SPECIAL_TEXT | st.text(min_size=1, max_size=8)
NAME = TEXT.map(lambda text: text.replace(",", "").strip()).filter(bool)


def build_tuple_strategy(values):
    return st.lists(values, min_size=1, max_size=3).map(tuple)


FACES = build_tuple_strategy(st.integers(-1, 20)) | build_tuple_strategy(
    st.tuples(NAME, build_tuple_strategy(st.integers(1, 20)))
)


@cache
def build_value_strategy(argument_type):
    """Return a Hypothesis strategy for the values of `argument_type`."""
    choice = st.sampled_from(argument_type.choices) if argument_type.choices else NAME
    number = st.integers(-5, 10**9)
    changes = build_tuple_strategy(
        st.builds("{}{}{}".format, st.sampled_from(["gear", "follows"]), st.sampled_from("=+"), NAME)
    )
    return {
        kinds.Flag: st.just(True),
        kinds.Label: TEXT,
        kinds.GameName: st.sampled_from(["5e", "./my game.toml"]),
        kinds.Text: TEXT,
        kinds.TopicName: TEXT,
        kinds.QuestTitle: TEXT,
        FileName: st.sampled_from(["5e", "my game.toml", "C:/games/a.toml"]),
        PictureFiles: build_tuple_strategy(st.sampled_from(["map.png", "my map.jpg", "C:/maps/a,b.png"])),
        RuleTexts: build_tuple_strategy(TEXT),
        kinds.CountsByName: build_tuple_strategy(st.tuples(NAME, st.integers(0, 9))),
        kinds.Number: number,
        kinds.NumberOrRange: number | st.tuples(number, number),
        Duration: number | st.sampled_from(["1h30m", "10 minutes", "2d"]),
        RechargeWord: TEXT,
        CountedChoices: build_tuple_strategy(choice | st.builds("{}:{}".format, choice, st.integers(1, 9))),
        NamesOption: build_tuple_strategy(NAME),
        kinds.Choice: choice,
        kinds.Items: build_tuple_strategy(choice),
        kinds.Name: NAME,
        kinds.Names: build_tuple_strategy(NAME),
        kinds.NamesOrParty: build_tuple_strategy(NAME),
        kinds.Targets: NAME | st.tuples(NAME, NAME),
        ParticipantNames: NAME | st.tuples(NAME, NAME),
        kinds.Goods: build_tuple_strategy(st.just("all") | st.builds("gear={}".format, NAME)),
        kinds.ChoicesByName: build_tuple_strategy(st.tuples(NAME, build_tuple_strategy(choice))),
        kinds.PhysicalDice: FACES,
        kinds.DiceByEntry: build_tuple_strategy(st.tuples(st.integers(1, 99), FACES)),
        kinds.LoggedFaces: build_tuple_strategy(st.tuples(st.none() | st.integers(0, 100), st.integers(-1, 100))),
        kinds.Changes: changes,
        kinds.ReplacementChanges: changes,
        kinds.CommandLine: st.sampled_from(['note "two words"', "note -- -x"]),
    }[type(argument_type)]


@pytest.mark.parametrize(("command", "ruleset"), COMMANDS, ids=[command.verb for command, _ in COMMANDS])
@settings(max_examples=25)
@given(data=st.data())
def test_formatted_command_round_trips(command, ruleset, data):
    values, skipped = {}, False
    for name, argument_type in get_argument_types(command).items():
        optional = not command.model_fields[name].is_required()
        if optional and ((skipped and not argument_type.option) or data.draw(st.booleans())):
            skipped |= not argument_type.option
        else:
            values[name] = data.draw(build_value_strategy(argument_type))
    instance = command(**values)
    assert parse_line(format_command(instance, ruleset), ruleset).command == instance


@pytest.mark.parametrize(("command", "ruleset"), COMMANDS, ids=[command.verb for command, _ in COMMANDS])
def test_example_parses_to_its_command(command, ruleset):
    assert type(parse_line(command.example, ruleset).command) is command


@given(st.lists(TEXT | st.just("")))
def test_joined_words_round_trip(words):
    assert split_words(join_words(words)) == words


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("note Ka'ri #1 C:\\maps\\new", ["note", "Ka'ri", "#1", "C:\\maps\\new"]),
        ('gear="long rope"\t“a b”\u00a0„c d“', ["gear=long rope", "a b", "c d"]),
        ('"say \\"hi\\"\\nnow \\\\" "a “b” c"', ['say "hi"\nnow \\', "a “b” c"]),
    ],
)
def test_only_double_quotes_group_words(line, words):
    assert split_words(line) == words


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("FORAGE Mira, Tor --DICE 5, 7", "forage Mira Tor --dice 5,7"),
        ("$ campaign forage Mira,Tor --dice=5 --dice 7", "forage Mira Tor --dice 5,7"),
        ("forage Mira —dice Mira: 5 , 7", "forage Mira --dice Mira:5,7"),
        ("rest --skip Tor:eat, drink", "rest --skip Tor:eat,drink"),
        ("adjust Mira str = 9 skills=a, b", "adjust Mira str=9 skills=a,b"),
        ("note --secret we ran -- fast", 'note "we ran -- fast" --secret'),
        ("undo #14", "undo 14"),
        ("roll 2d6 --dice 4 5", "roll 2d6 --dice 4,5"),
        ("undo --why oops 14", "undo 14 --why oops"),
        ("amend 5 --why it was a 4 --dice 4", 'amend 5 --dice 4 --why "it was a 4"'),
        ("die Tor --why secretly poisoned", 'die Tor --why "secretly poisoned"'),
        ("note It opens. --why a mimic", 'note "It opens." --why "a mimic"'),
        ("note It opens. --why=a mimic - maybe", 'note "It opens." --why "a mimic - maybe"'),
        ("amend 5 --why too soon — rest", 'amend 5 --why "too soon" -- rest'),
        ('note --why "mimic" It opens.', 'note "It opens." --why mimic'),
        ("adjust Tor health-3 --for a boar coins+1", 'adjust Tor health-3 coins+1 --for "a boar"'),
        ("rest Mira --for tired Tor", "rest Mira Tor --for tired"),
        ("quest Find the bell --done", 'quest "Find the bell" --done'),
        ("quest The lost bell [[Aldith]] pays", 'quest "The lost bell" "[[Aldith]] pays"'),
        ("quest Bell The reeve pays", 'quest Bell "The reeve pays"'),
    ],
)
def test_informal_line_parses_as_canonical_line(typed, clean):
    assert parse_line(typed, MURDHAM) == parse_line(clean, MURDHAM)


def test_names_match_across_unicode_forms(game):
    campaign = game("freeform", f"add {unicodedata.normalize('NFD', 'Zoë')}’s gold=1\nadjust ZOË's Gold+=10 gold−=2")
    assert campaign.sheet("zoë") == {"name": "Zoë’s", "gold": 9, "away": False, "retired": False}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("note hush -secret", "Did you mean --secret?"),
        ("note hush --secert", "Did you mean --secret?"),
        ('note "open', "never closed"),
        ("afflict Mira sore", "needs --until WHEN"),
        ("rest --why", "needs a value"),
        ("rename Ash Old Bryn", "one word too many"),
        ("amend 4 -- rest --cascade", "before any --"),
        ("note --gm hush", "It has --by, --speaker, --secret"),
        ("note secret the reeve lies", "type --secret"),
        ("note Secret: the reeve lies", "type --secret"),
        ("give Mira Tor", "needs FIELD=AMOUNT.\n"),
        ("forrage", "Did you mean forage?"),
    ],
)
def test_usage_error_includes_hint(line, cause):
    with pytest.raises(UsageError, match=cause.replace("?", r"\?")):
        parse_line(line, MURDHAM)


@pytest.mark.parametrize(("line", "hint"), [("amend 4 rest", "goes after --"), ("amend 4 11", "type: --dice 11")])
def test_amend_error_includes_hint(game, line, hint):
    game("murdham", "add Mira str=9 agi=9 wit=9\nroll d20\nroll d20").assert_refused(line, hint, code=2)


@pytest.mark.parametrize("name", RULESETS)
def test_random_line_is_recorded_or_raises_journal_error(name):
    ruleset = load_game(name).ruleset
    example_words = [word for line in read_example_script(name).splitlines() for word in line.split()]
    options = [
        argument_type.option
        for command in ruleset.commands.values()
        for argument_type in get_argument_types(command).values()
    ]
    word = st.sampled_from(example_words) | st.sampled_from(options) | TEXT | st.integers(-2, 60).map(str)
    with Journal.draft(None, name) as journal:
        journal.play(read_example_script(name))

        @settings(max_examples=400)
        @given(st.sampled_from(list(ruleset.commands)), st.lists(word, max_size=5))
        def check_line(verb, words):
            with suppress(JournalError):
                assert str(journal.run(" ".join([verb, *words])))

        check_line()
        assert journal.verify()["drifted"] == []
        with Journal.draft(None, name) as replayed:
            replayed.play("".join(journal.export("script")))
            assert replayed.sheet() == journal.sheet()


def test_modified_export_is_refused():
    with Journal.draft(None, "freeform") as journal:
        journal.play(read_example_script("freeform") + "\namend 9 --dice 1,1")
        text = "".join(journal.export("jsonl"))

    @settings(max_examples=200)
    @given(st.integers(0, len(text) - 2), st.integers(1, 30), st.text('{}[]":,0aé\\', max_size=3))
    def check_patch(offset, length, patch):
        changed = text[:offset] + patch + text[offset + length :]
        if changed.strip() != text.strip() and not text.startswith(changed.strip() + "\n"):
            with (
                pytest.raises(JournalError, match="line"),
                Journal.draft(None, "freeform") as copy,
                copy.write_batch() as batch,
            ):
                jsonl.restore_jsonl(batch, changed.split("\n"), "export", None)

    check_patch()
