"""Random command lines for a game that a rule file defines, generated from the file's declarations."""

from functools import cache
from pathlib import Path

from campaign_journal.domain.verbs import New
from campaign_journal.journals import Journal
from campaign_journal.journals.parsing.tokenizer import join_words
from campaign_journal.journals.rule_files import embed_rule_texts, list_shipped_games, read_any_file

VOYAGE = Path(__file__).with_name("voyage.toml")
_SAMPLE_VALUES = {"classes": ("wizard", "paladin", "warlock", "artificer")}
GAMES = (*list_shipped_games(), "voyage")


def format_rules_argument(game):
    """Return the arguments that select `game` after `--rules` or `adopt`."""
    return f"freeform {join_words(['--text', VOYAGE.read_text('utf-8')])}" if game == "voyage" else game


@cache
def load_game_ruleset(game):
    with Journal.draft(None, "freeform") as journal:
        journal.record(
            embed_rule_texts(New(title="Any", rules=str(VOYAGE) if game == "voyage" else game), read_any_file)
        )
        return journal.ruleset


def list_settable_fields(game):
    return [field for field in load_game_ruleset(game).rulebook.visible_fields.values() if not field.read_only_hint]


def sample_number_fields(game):
    return [field.name for field in load_game_ruleset(game).rulebook.visible_fields.values() if field.kind == "number"][
        ::4
    ]


def _generate_field_value(game, field, rng):
    choices = {"flag": ("yes", "no"), "die": (6, 8), "text": ("x",), "list": ("hungry", "x"), "items": ("axe",)}
    if suggestions := load_game_ruleset(game).rulebook.get_suggestions(field.name):
        return ",".join(rng.sample(suggestions, min(len(suggestions), rng.randint(1, 2) if field.is_list else 1)))
    if field.name == "xp":
        return rng.choice((0, 1000, 7000))
    return rng.choice(choices.get(field.kind) or range(max(1, field.low), min(9, field.high) + 1))


def generate_sheet(game, rng):
    book = load_game_ruleset(game).rulebook
    declared_fields = (
        field
        for field in list_settable_fields(game)
        if field.name in book.field_declarations and field.maximum_field not in book.derived_keys
    )
    chosen_fields = (
        candidate
        for candidate in declared_fields
        if book.field_declarations[candidate.name].required or rng.random() < 0.5
    )
    values = {field.name: _generate_field_value(game, field, rng) for field in chosen_fields}
    for breakdown in book.breakdowns:
        if breakdown.items in values:  # It gives the total and the first item.
            values.pop(breakdown.total.name, None)
            values.pop(breakdown.first, None)
    return " ".join(f"{name}={value}" for name, value in values.items())


def _generate_argument_tokens(argument, rng, who, other):
    argument_type = argument.argument_type
    if argument.declaration.suggest_from:
        return [rng.choice(_SAMPLE_VALUES.get(argument.declaration.suggest_from, ("axe",)))]
    if argument.kind == "number":
        return [str(rng.randint(argument_type.low, min(argument_type.high, argument_type.low + 3)))]
    return {
        "flag": [],
        "one": [who],
        "some": [rng.choice((who, f"{who},{other}", "party"))],
        "several": rng.choice(([who], [who, other])),
        "name": [other],
        "names": [who],
        "modifier": [rng.choice(("d4", "-1", "2"))],
        "counts": [
            f"{choice}:{rng.randint(1, 2)}"
            for choice in rng.sample(argument_type.choices, min(1, len(argument_type.choices)))
        ],
        "each": [f"{who}:{rng.randint(1, 2)}"],
        "dice": [rng.choice(("1", "d6", "2d8+1"))],
        "time": [rng.choice(("1", "2", "16", "2d", "10m", "1h25m"))],
        "text": [rng.choice(("the Ford", "{who}", "@hp"))],
        "choice": rng.sample(argument_type.choices, min(1, len(argument_type.choices))),
        "choices": [",".join(rng.sample(argument_type.choices, min(2, len(argument_type.choices))))],
    }[argument.kind]


def generate_command(game, rng, who, other):
    ruleset = load_game_ruleset(game)
    if rng.random() < 0.2:
        field = rng.choice(list_settable_fields(game))
        op = rng.choice("+-") if field.is_list or field.kind == "number" else "="
        end = rng.choice(("", "", " --duration 2", " --until dawn", " --until long-rest"))
        return f"adjust {who} {field.name}{op}{_generate_field_value(game, field, rng)}{end}"
    if ruleset.rulebook.purse.coins and rng.random() < 0.15:
        coin, amount = rng.choice([*ruleset.rulebook.purse.coins]), rng.choice(("1", "12", "1.5", "40"))
        payments = (f"adjust {who} {coin}-{amount}", f"give {who} {other} {coin}={amount}")
        return rng.choice((*payments, f"split {amount} {coin} --from {who}", f"split {amount} {coin}"))
    if ruleset.house_rules and rng.random() < 0.06:
        return f"rule {rng.choice([*ruleset.house_rules])}={rng.randint(0, 1)}"
    tokens = [verb := rng.choice([*ruleset.rulebook.procedures])]
    for key, argument in ruleset.commands[verb].declared_arguments.items():
        if argument.is_required or rng.random() < 0.5:
            tokens += [key] * argument.is_option + _generate_argument_tokens(argument, rng, who, other)
    return join_words(tokens)
