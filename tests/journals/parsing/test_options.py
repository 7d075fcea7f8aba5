"""No word of an unquoted `--why` value reaches an argument that players can read."""

from itertools import product

import pytest

from campaign_journal.domain.arguments import Label
from campaign_journal.domain.command import Command
from campaign_journal.journals import JournalError, UsageError
from campaign_journal.journals.parsing.parser import parse_line, parse_words, tokenize_line
from campaign_journal.journals.parsing.syntax import get_syntax
from campaign_journal.journals.parsing.tokenizer import join_words
from campaign_journal.journals.rule_files import load_all_rulesets

RULESETS = {ruleset.name: ruleset for ruleset in load_all_rulesets()}
MURDHAM = RULESETS["murdham"]
VERBS = {
    (command.verb, command.example): ruleset
    for ruleset in RULESETS.values()
    for command in ruleset.commands.values()
    if issubclass(command, Command)
}
REASONS = ["a mimic", "the duke is a mimic", "trap -- a mimic", "trap —a mimic", "trap — mimic", "his kind=mimic"]


@pytest.mark.parametrize("example", [example for _, example in VERBS])
def test_unquoted_reason_stays_out_of_public_arguments(example):
    words = tokenize_line(example)
    ruleset = VERBS[next(key for key in VERBS if key[1] == example)]
    for index, reason, option in product(range(1, len(words) + 1), REASONS, ["--why ", "--why=", "—why "]):
        typed = [*words[:index], *f"{option}{reason}".split(), *words[index:]]
        if (index == 1 or words[1].startswith("--")) and " -- " in reason:
            continue  # `VERB --why WORD -- TEXT` is the documented way to end the options.
        try:
            command = parse_words(typed, ruleset).command
        except JournalError:
            continue
        # A name is looked up among the characters, so a word that lands in one is refused when it is bound.
        public = {name: value for name, value in command.get_explicit_arguments().items() if name != "why"}
        leaked = {name for name, value in public.items() if "mimic" in str(value)}
        assert not leaked - get_checked_arguments(command, index), join_words(typed)


def get_checked_arguments(command, reason_index):
    """Return the required arguments that are not free text, if the reason was typed before one of them."""
    positionals, _, required = get_syntax(type(command))
    pending = [name for name in [*positionals][reason_index - 1 :] if name in required]
    return {name for name, argument_type in positionals.items() if pending and not isinstance(argument_type, Label)}


@pytest.mark.parametrize(
    "line",
    [
        "note --why a mimic It opens",
        'note "The gate opens" --why "it is" a mimic',
        "note It opens --why a trap --dry-run and a mimic",
        "session --why the duke dies",
        'quest --why an ambush "Find the bell"',
        "add --why secretly Assassin",
        "add Bob --why secretly class=assassin",
        "adjust Tor health-1 --why his curse=wolf",
        "afflict Tor --why cursed by the hag --until rest",
        "rest Mira --why watching Tor",
        "amend 2 -- note --why a mimic It opens",
        "note --for a bet It opens",
    ],
)
def test_ambiguous_option_text_is_rejected(line):
    with pytest.raises(UsageError, match="may or may not be part of") as caught:
        parse_line(line, MURDHAM)
    assert caught.value.argument == ("purpose" if "--for" in line else "why")


@pytest.mark.parametrize(
    "line",
    [
        "note It opens --for --why=mimic",
        "note It opens --for —why a mimic",
        "note It opens --for fun ---why a mimic",
        "note It opens -- why a mimic",
        "note It opens--why a mimic",
        "note -- It opens --why=mimic",
        "note It bites --why —secret",
        "note It bites --why --SECRET",
        "note It bites --why a mimic -- secret",
        "note It bites --for fun ---secret",
        "note It bites --for fun —secert",
    ],
)
def test_mistyped_private_option_is_rejected(line):
    with pytest.raises(UsageError):
        parse_line(line, MURDHAM)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("note It opens --why a mimic -- it bites", 'note "It opens" --why "a mimic -- it bites"'),
        ("die Tor --why poison —by the duke", 'die Tor --why "poison —by the duke"'),
        ('note --why "a mimic" It opens', 'note "It opens" --why "a mimic"'),
        ("note --why mimic -- It opens", 'note "It opens" --why mimic'),
        ("note --why mimic --secret It opens", 'note "It opens" --secret --why mimic'),
        ("note It opens --why secret door", 'note "It opens" --why "secret door"'),
        ("adjust --why trap Tor health-3", "adjust Tor health-3 --why trap"),
        ("roll --for attack d20", "roll d20 --for attack"),
    ],
)
def test_unambiguous_option_text_is_accepted(typed, expected):
    assert parse_line(typed, MURDHAM) == parse_line(expected, MURDHAM)
