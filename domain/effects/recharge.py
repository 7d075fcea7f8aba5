"""Recharge words, and the resources that they restore."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from ..changes import apply_change
from ..decision_context import DecisionContext, GameRules
from ..dice import expression
from ..dice.grammar import REFERENCE
from ..errors import Refusal
from ..events import NumberAdjusted
from ..fields import Change, Field, build_custom_field
from ..game_time import TimeScale
from ..limits import MAX_NUMBER
from ..state import Character, State
from ..text import format_list, normalize_name, parse_integer, suggest_name, truncate_text
from .events import ResourceRecharged

if TYPE_CHECKING:
    from ..rule_files.rulebook import Rulebook

DAWN = "dawn"


def get_step_words(state: State) -> list[str]:
    """Return the recharge words that the steps of the rule file in `state` use."""
    return state.rulebook.recharge_words if state.rulebook else []


def is_clock_dawn(state: State, word: str) -> bool:
    """Return whether `word` means the clock's dawn. If a rule file's step recharges "dawn", it means that step."""
    return word == DAWN and DAWN not in get_step_words(state)


def list_recharge_words(game_words: Sequence[str], rulebook: Rulebook | None, scale: TimeScale | None) -> list[str]:
    """Return a Python game's `game_words`, the words of the steps of `rulebook`, and "dawn" if there is a `scale`."""
    return [*dict.fromkeys([*game_words, *(rulebook.recharge_words if rulebook else ()), *([DAWN] if scale else ())])]


def get_recharge_words(ruleset: GameRules, state: State) -> list[str]:
    """Return every word that `--recharge` and `--until` take under `ruleset` in `state`."""
    return list_recharge_words(ruleset.recharge_words, state.rulebook, state.get_time_scale())


def parse_recharge_word(context: DecisionContext[Any], text: str) -> str:
    """Return `text` as one of the game's recharge words, or raise `Refusal`."""
    word, words = normalize_name(text), get_recharge_words(context.ruleset, context.state)
    if match := next((known for known in (word, word.replace(" ", "-").replace("_", "-")) if known in words), None):
        return match
    cause = f'Nothing in this game recharges on "{truncate_text(text)}".'
    if not words:
        raise Refusal(f"{cause} It has no clock and no rests.", "Leave it out, and make the change with adjust.")
    raise Refusal(f"{cause} Use {format_list(words, 'or')}.", suggest_name(word, words))


def get_rechargeable_fields(state: State, words: Collection[str]) -> list[Field]:
    """Return the rule file's fields, and then the custom fields, that recharge on any of `words`.

    While the secret state is open, only secret fields recharge.
    """
    is_secret = state.suspended_effects is not None
    declared = state.rulebook.rechargeable_fields if state.rulebook and not is_secret else ()
    return [field for field in declared if field.recharge in words] + [
        build_custom_field(name, **spec)
        for name, spec in state.custom_fields.items()
        if spec.get("recharge") in words and ("secret" in spec) == is_secret
    ]


def is_depleted(context: DecisionContext[Any], character: Character, field: Field) -> bool:
    """Return whether `character` has the resource `field`, and holds less than its maximum."""
    if field.is_personal and field.name not in character and field.maximum_field not in character:
        return False
    maximum = context.ruleset.get_maximum(character, field)
    return bool(maximum and character.get(field.name, 0) < maximum < MAX_NUMBER)


def recharge_field(context: DecisionContext[Any], character: Character, field: Field, is_step: bool = False) -> None:
    """Add the `regain` amount of `field` to `character`, or fill it if it has none. Do nothing if it is full.

    If `is_step`, a field that is filled gets no sentence of its own, since the rule file's step has one.
    """
    if not is_depleted(context, character, field):
        return
    if field.shared and any(
        type(event) is ResourceRecharged and event.field == field.name and event.who != character.id
        for event in context.events
    ):
        return  # The party regains it once, however many characters rest.
    start = len(context.events)
    apply_change(
        context, character, Change(field.name, "+", field.regain) if field.regain else Change(field.name, "=", "max")
    )
    if field.regain or not is_step:
        context.events[start:] = [
            ResourceRecharged(
                who=event.who, field=event.field, amount=event.amount, word=field.recharge, rolled=event.rolled
            )
            if type(event) is NumberAdjusted and event.field == field.name
            else event
            for event in context.events[start:]
        ]


def check_regain_amount(context: DecisionContext[Any], formula: str) -> None:
    """Raise `Refusal` unless `formula` is an amount of at least 1 whose `@` references are fields."""
    expression.validate_formula(formula)
    context.check_amount(formula)
    if (number := parse_integer(formula)) is not None and number < 1:
        raise Refusal(f"--regain takes at least 1, not {number}.", "Type it like 1 or d6+1.")
    for name in REFERENCE.findall(formula):
        if context.ruleset.get_field(context.state, normalize_name(name)).kind not in ("number", "die", "flag"):
            raise Refusal(f"{name} is not a number, so @{name} cannot be part of an amount.")
