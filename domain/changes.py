"""Applying one change, such as `hp-d6` or `gear+torch:3`, to one sheet. `adjust` and the games' rules use it."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from .decision_context import DecisionContext
from .dice import expression
from .errors import Refusal, UsageError
from .events import CharacterDied, CharacterRevived, ListAdjusted, NumberAdjusted, TraitSet
from .fields import Change, Field
from .hints import CommandHint, SyntaxHint
from .items import ItemCounts, format_item_label, look_up_inflected_item, look_up_item, parse_items, unpack_balance
from .limits import MAX_NUMBER
from .payments import check_sufficient_funds, parse_coin_decimal, prepare_payment, settle_debts
from .state import Character
from .text import format_list, format_quantity, normalize_name, quote_name

AmountEvaluator = Callable[[str], expression.Result]
"""A function that evaluates a formula for one character."""


class SharedRoll:
    """Dice that are rolled once and reused for each character. @fields are still read from each character's sheet."""

    def __init__(self, context: DecisionContext[Any], purpose: str) -> None:
        self._context = context
        self._purpose = purpose
        self._faces: dict[int, list[int]] = defaultdict(list)

    def create_evaluator(self, character: Character) -> AmountEvaluator:
        """Return an evaluator of formulas that uses the shared faces and the fields of `character`."""
        used_counts: dict[int, int] = defaultdict(int)

        def roll_face(sides: int) -> int:
            if used_counts[sides] == len(faces := self._faces[sides]):
                faces.append(self._context.dice.roll(None, self._purpose, sides))
            used_counts[sides] += 1
            return faces[used_counts[sides] - 1]

        return partial(self._context.evaluate_amount, character, self._purpose, roll_face=roll_face)


def apply_change(
    context: DecisionContext[Any], character: Character, change: Change, evaluator: AmountEvaluator | None = None
) -> None:
    """Apply `change` to `character`, and call the game's hooks before and after it.

    Amounts are rolled with the character's own dice, unless `evaluator` is given.
    """
    field = context.ruleset.get_field(context.state, change.field)
    evaluator = evaluator or partial(context.evaluate_amount, character, field.name)
    context.ruleset.before_adjust(context, character, field, change)
    if field.kind == "number":
        _change_number(context, character, field, change, evaluator)
    elif field.is_list:
        _change_list(context, character, field, change, evaluator)
    else:
        _set_trait(context, character, field, change)
    if field.recharge and field.maximum_field in context.state.custom_fields and field.maximum_field not in character:
        context.emit_dependent_change(character, field.maximum_field, character.get(field.name, 0), field.name)
    context.ruleset.after_adjust(context, character, change)


def get_applicable_change(context: DecisionContext[Any], character: Character, change: Change) -> Change | None:
    """Return the part of a group's `change` that applies to `character`, or None if no part does.

    Removing a list item that they lack does not apply. Neither does `=max` on a field that has no maximum, or spending,
    emptying or filling a resource that they were never given.
    """
    field = context.ruleset.get_field(context.state, change.field)
    if field.is_personal and field.name not in character and (change.op == "-" or change.value in ("0", "max")):
        return None
    if field.kind == "list" and change.op == "-":
        held_items = [name for name in field.parse_value(change.value) if character.find_item(field.name, name)]
        return change._replace(value=",".join(held_items)) if held_items else None
    return None if _is_set_to_maximum(field, change) and not _has_maximum(context, character, field) else change


def kill_character(context: DecisionContext[Any], character: Character, cause: str = "") -> None:
    """Emit the death of `character` unless they are dead. Raise `Refusal` if this entry has just revived them."""
    if any(type(event) is CharacterRevived and event.who == character.id for event in context.events):
        raise Refusal(
            f"{character.name} would die again at once{f': {cause}' if cause else ''}.",
            "Remove the cause of death in the same command: after dead=no, add a change such as hp=1.",
        )
    if not context.state.has_flag(character, "dead"):
        context.emit(CharacterDied(who=character.id, cause=cause))


def _is_set_to_maximum(field: Field, change: Change) -> bool:
    return field.kind == "number" and change.op == "=" and normalize_name(change.value) == "max"


def _has_maximum(context: DecisionContext[Any], character: Character, field: Field) -> bool:
    return context.ruleset.get_maximum(character, field) < MAX_NUMBER


def _change_number(
    context: DecisionContext[Any], character: Character, field: Field, change: Change, evaluator: AmountEvaluator
) -> None:
    current_value = character.get(field.name, 0)
    if change.op != "=" and (coins := parse_coin_decimal(context, field.name, change.value)):
        if change.op == "-":
            check_sufficient_funds(context, character, coins, "pay")
        for name, count in coins.items():
            apply_change(context, character, Change(name, change.op, str(count)))
        return None
    if _is_set_to_maximum(field, change):
        if not _has_maximum(context, character, field):
            maximum_hint = CommandHint(
                f"adjust {quote_name(character.name)} {field.maximum_field}=10", "To give them one"
            )
            raise Refusal(
                f"{character.name}'s {field.name} has no maximum.",
                maximum_hint if field.maximum_field else "Type a number.",
            )
        return adjust_number(context, character, field, context.ruleset.get_maximum(character, field) - current_value)
    total, faces, _ = evaluator(change.value)
    if change.op == "=":
        requested_amount = total - current_value
    else:
        # A negative roll counts as 0, so damage of d4-3 never heals.
        requested_amount = (max(total, 0) if faces else total) * (1 if change.op == "+" else -1)
        if field.name not in character and field.name.startswith("max_"):
            requested_amount += (
                base_value if isinstance(base_value := character.get(field.name.removeprefix("max_")), int) else 0
            )
        prepare_payment(context, character, field.name, -requested_amount, "pay")
    adjust_number(context, character, field, requested_amount, (change.value, total) if faces else None)
    return None if change.op == "=" else settle_debts(context, character, field.name)


def adjust_number(
    context: DecisionContext[Any],
    character: Character,
    field: Field,
    requested_amount: int,
    rolled: tuple[str, int] | None = None,
) -> None:
    """Add `requested_amount` to the number `field` of `character`, clamped to the field's bounds.

    Raise `Refusal` if a `spent` field would fall below its minimum, unless the entry is kept: that leaves a debt.
    `rolled` is the formula and its total, if the amount came from dice.
    """
    current_value = character.get(field.name, 0)
    minimum = min(field.low, current_value) if field.name in character else field.low  # A debt is never clamped away.
    if field.spent and current_value + requested_amount < minimum:
        available, minimum = current_value - minimum, current_value + requested_amount
        context.refuse_unless_kept(
            f"{describe_balance(character, field)}, so cannot lose {-requested_amount}.",
            f"Take at most {available}." if available else "",
        )
    amount = (
        max(minimum, min(current_value + requested_amount, context.ruleset.get_maximum(character, field)))
        - current_value
    )
    context.emit(
        NumberAdjusted(who=character.id, field=field.name, amount=amount, asked=requested_amount, rolled=rolled)
    )
    context.ruleset.after_number_change(context, character, field.name, amount)
    clamp_to_maximum(context, character, field.name)


def describe_balance(character: Character, field: Field) -> str:
    """Return a clause for an error message, such as "Mira has only 2 coins" or "Mira owes 3 coins"."""
    current_value, label = character.get(field.name, 0), field.name.replace("_", " ")
    if current_value < min(field.low, 0):
        return f"{character.name} owes {format_quantity(-current_value, label)}"
    return f"{character.name} has {f'only {format_quantity(current_value, label)}' if current_value else f'no {label}'}"


def clamp_to_maximum(context: DecisionContext[Any], character: Character, maximum_field: str) -> None:
    """Lower the field that `maximum_field` bounds, if its value for `character` now exceeds that maximum."""
    if bounded_field := context.ruleset.get_bounded_field(context.state, maximum_field):
        excess = character.get(bounded_field, 0) - max(
            character[maximum_field], context.ruleset.get_field(context.state, bounded_field).low
        )
        if excess > 0:
            context.emit_dependent_change(character, bounded_field, -excess, maximum_field)
            context.ruleset.after_number_change(context, character, bounded_field, -excess)


def resolve_held_items(
    context: DecisionContext[Any], character: Character, field: Field, requested: ItemCounts
) -> ItemCounts:
    """Return the `requested` counts under the item names on the sheet. Raise `Refusal` if `character` has too few.

    A kept entry is not refused: a counted item becomes a debt, and an absent uncounted one has the count 0.
    """
    items, resolved = character.get(field.name, ()), ItemCounts()
    look_up = look_up_inflected_item if field.kind == "items" and field.goods else look_up_item
    for typed_name, count in requested.items():
        name, held_count = look_up(items, typed_name)
        count += resolved.get(name, 0)  # Both forms of one name may be requested.
        if not held_count:
            inventory = format_list(format_item_label(*unpack_balance(item)) for item in items) or "none"
            context.refuse_unless_kept(
                f'{character.name} has no "{typed_name}" in {field.name}. The sheet has {inventory}.'
            )
        elif held_count < count:
            context.refuse_unless_kept(
                f"{character.name} has only {held_count} of {name}, not {count}.", f"Take at most {held_count}."
            )
        resolved[name] = count if field.kind == "items" else held_count
    return resolved


def _change_list(
    context: DecisionContext[Any], character: Character, field: Field, change: Change, evaluator: AmountEvaluator
) -> None:
    items = character.get(field.name, ())

    def evaluate_count(formula: str) -> int:
        total, faces, _ = evaluator(formula)
        return max(total, 0) if faces else total

    if field.kind == "items":
        counts = parse_items(change.value, items, evaluate_count)
    else:
        counts = dict.fromkeys(field.parse_value(change.value), 1)
    if not counts and change.op != "=":
        raise UsageError(f"Say which: {field.name}{change.op}ITEM")
    if change.op == "-":
        count_changes = {name: -count for name, count in resolve_held_items(context, character, field, counts).items()}
    elif change.op == "+" and field.kind == "items":
        count_changes = {look_up_item(items, name)[0]: count for name, count in counts.items()}
    else:
        count_changes = {name: -count for name, count in map(unpack_balance, items)} if change.op == "=" else {}
        for typed_name, count in counts.items():
            name, held_count = look_up_item(items, typed_name)
            count_changes[name] = count + count_changes.get(name, -held_count)
    adjust_items(context, character, field.name, count_changes)


def adjust_items(context: DecisionContext[Any], character: Character, field: str, count_changes: ItemCounts) -> None:
    """Emit the `ListAdjusted` that applies the signed `count_changes` to the list `field` of `character`."""
    omits_counts = all(
        abs(count_change) == 1 and character.count_item(field, name) == (count_change < 0)
        for name, count_change in count_changes.items()
        if count_change
    )
    context.emit(
        ListAdjusted(
            who=character.id,
            field=field,
            gained=tuple(name for name, count_change in count_changes.items() if count_change > 0),
            lost=tuple(name for name, count_change in count_changes.items() if count_change < 0),
            counts={}
            if omits_counts
            else {name: abs(count_change) for name, count_change in count_changes.items() if count_change},
        )
    )


def _set_trait(context: DecisionContext[Any], character: Character, field: Field, change: Change) -> None:
    if change.op != "=":
        make_list = CommandHint(f"track {field.name} --list", "To let it hold several", inline=True)
        raise Refusal(
            f"{field.name} is not counted up or down.",
            SyntaxHint(f"Type {field.name}=VALUE.", inline=True),
            make_list if field.name in context.state.custom_fields else "",
        )
    value = field.parse_value(change.value)
    if field.kind == "person" and value:
        context.state.find_character(value)
    if field.name != "dead" or field.kind != "flag":
        context.emit(TraitSet(who=character.id, field=field.name, value=value))
    elif value == context.state.has_flag(character, "dead"):
        context.refuse_unless_kept(f"{character.name} is {'already' if value else 'not'} dead.")
        context.emit(TraitSet(who=character.id, field=context.state.get_storage_key("dead"), value=value))
    else:
        context.emit(CharacterDied(who=character.id) if value else CharacterRevived(who=character.id))
