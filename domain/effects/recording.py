"""Starting an effect: validating its end, and recording the changes that it will revert."""

from typing import Any, Literal

from ..changes import AmountEvaluator, apply_change
from ..decision_context import DecisionContext
from ..errors import Refusal
from ..fields import Change, Field
from ..hints import CommandHint
from ..items import unpack_item
from ..payments import CoinsExchanged, find_purse
from ..state import Character
from ..text import normalize_name, quote_name
from .consumption import build_revision_event, get_change_key, get_held_amount
from .events import EffectChange, EffectStarted
from .queries import get_effects, get_next_effect_id
from .recharge import is_clock_dawn, parse_recharge_word

MAX_EFFECTS_PER_CHARACTER = 100


class EffectRecorder:
    """Applies the changes of a new effect called `name`, and then starts it for each character whom they affect.

    The effect lasts for `duration` (such as `1h30m`) or `until` a recharge word, whichever ends first. Either may be
    "". Raises `Refusal` if the game has no such time or word.
    """

    def __init__(self, context: DecisionContext[Any], name: str, duration: str, until: str) -> None:
        self._context, self.name = context, name
        self._shared_flags: set[bool] = set()  # Whether each changed field is shared.
        self._changes_by_character: dict[int, list[EffectChange]] = {}
        scale, now = context.state.get_time_scale(), context.state.get_current_time()
        if duration and not scale:
            raise Refusal(
                "This game has no clock, so an effect cannot have a duration.",
                "Leave it out, or adopt a rule file that has a [clock].",
            )
        self._day_length = scale.day_length if scale else 0
        self._until = until and parse_recharge_word(context, until)
        end_times = [now + scale.parse_duration(duration)] if scale and duration else []
        if scale and is_clock_dawn(context.state, self._until):
            end_times, self._until = [*end_times, scale.get_next_dawn(now)], ""
        self._ends_at = min(end_times, default=None)

    def add_character(self, character: Character) -> None:
        """Start the effect for `character`, even if it makes no change to their sheet."""
        self._changes_by_character.setdefault(character.id, [])

    def apply_change(self, character: Character, change: Change, evaluator: AmountEvaluator | None = None) -> None:
        """Apply `change` to `character`, and record how to revert it. `evaluator` rolls its amount."""
        context, before = self._context, Character(character)
        field = context.ruleset.get_field(context.state, change.field)
        _check_revertible(character, field)
        self._shared_flags.add(field.shared)
        start = len(context.events)
        with context.suspend_consumption():
            apply_change(context, character, change, evaluator)
        self.add_character(character)
        if change.op != "=" and (purse := find_purse(context, field.name)):
            for event in context.events[start:]:
                if type(event) is CoinsExchanged:  # The effect's end does not revert the making of change.
                    before.update({name: before.get(name, 0) + count for name, count in event.counts.items()})
            for coin in (context.ruleset.get_field(context.state, name) for name in purse.coins):
                self._changes_by_character[character.id] += _describe_change(coin, change, before, character)
        elif not (
            field.maximum_field.endswith(f"max_{field.name.removeprefix('_.')}") and field.maximum_field in character
        ):
            self._changes_by_character[character.id] += _describe_change(field, change, before, character)

    def start_effects(self) -> None:
        """Emit the start of the effect for each affected character."""
        state = self._context.state
        for id, changes in self._changes_by_character.items():
            if len(get_effects(state, id)) >= MAX_EFFECTS_PER_CHARACTER:
                raise Refusal(f"{state.get_name(id)} is at the limit of {MAX_EFFECTS_PER_CHARACTER} active effects.")
            self._context.emit(
                EffectStarted(
                    who=id,
                    id=get_next_effect_id(state, id),
                    name=self.name,
                    ends_at=self._ends_at,
                    day_length=self._day_length,
                    until=self._until,
                    changes=changes,
                    is_shared=self._shared_flags == {True},
                )
            )


def _check_revertible(character: Character, field: Field) -> None:
    """Raise `Refusal` if a change to `field` of `character` cannot be part of an effect."""
    if field.kind == "person" or (field.name, field.kind) == ("dead", "flag"):
        raise Refusal(f"A change to {field.name} cannot end by itself.", "Make it a separate adjust, with no end.")
    if field.name.startswith("max_") and field.name not in character:
        raise Refusal(
            f"{character.name} has no {field.name} to return to when the effect ends.",
            CommandHint(f"adjust {quote_name(character.name)} {field.name}=10", "To give them one"),
        )


def _describe_change(field: Field, change: Change, before: Character, after: Character) -> list[EffectChange]:
    """Return what reverts `change`, which turned the sheet `before` into `after`."""
    name = field.name
    if field.kind != "number" and not field.is_list:
        previous = field.get_value(before)
        return [EffectChange(field=name, item="", amount=0, previous=previous, is_assignment=True, spent="never")]
    is_assignment = change.op == "=" or field.kind == "list"
    if field.kind == "number":
        items = [""]
    elif field.kind == "list" and change.op != "=":
        items = field.parse_value(change.value)
    else:
        items = [unpack_item(item)[0] for sheet in (before, after) for item in sheet.get(name, ())]
    spent: Literal["first", "last", "never"] = (
        "first" if field.goods or field.spent else "last" if field.low >= 0 and not field.shared else "never"
    )
    return [
        EffectChange(field=name, item=item, amount=amount, previous=None, is_assignment=is_assignment, spent=spent)
        for item in {normalize_name(item): item for item in items}.values()
        if (amount := get_held_amount(after, name, item) - get_held_amount(before, name, item)) or is_assignment
    ]


def apply_permanent_change(
    context: DecisionContext[Any], character: Character, change: Change, evaluator: AmountEvaluator | None = None
) -> None:
    """Apply `change` to `character` as `apply_change` does. No effect will revert a value that it sets."""
    apply_change(context, character, change, evaluator)
    if context.state.effects:
        release_assigned_values(context, character, change)


def release_assigned_values(context: DecisionContext[Any], character: Character, change: Change) -> None:
    """Stop the effects of `character` from reverting the value that the permanent `change` has set.

    An effect that is left with nothing to revert ends. A change that only adds or subtracts releases nothing.
    """
    field = context.ruleset.get_field(context.state, change.field)
    if change.op != "=" and field.kind != "list":
        return
    keys = (
        None if change.op == "=" else {(field.name, normalize_name(item)) for item in field.parse_value(change.value)}
    )
    for effect in context.state.effects:
        if effect["who"] == character.id or field.shared:
            kept = [
                recorded
                for recorded in effect["changes"]
                if recorded["field"] != field.name or (keys is not None and get_change_key(recorded) not in keys)
            ]
            if kept != effect["changes"]:
                context.emit(build_revision_event(effect, kept))
