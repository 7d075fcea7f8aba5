"""The `give` and `split` commands, which transfer goods between characters."""

from typing import Annotated, override

from ..arguments import ALL, Goods, Label, Name, NamesOrParty
from ..changes import apply_change, describe_balance, resolve_held_items
from ..command import Command
from ..decision_context import DecisionContext, SheetAccess
from ..errors import Refusal, UsageError
from ..events import GoodsGiven, SharedOut
from ..fields import FIELD_NAME_PATTERN, MONEY_FIELD_NAMES, Change, Field, parse_assignments
from ..hints import CommandHint, OptionHint, SyntaxHint, VerbHint
from ..items import ItemCounts, get_held_counts, parse_items
from ..payments import check_sufficient_funds, find_purse, parse_coin_decimal, prepare_payment, settle_debts
from ..state import Character, CharacterRef, State
from ..text import format_list, normalize_name, truncate_text
from .track import resolve_or_declare_field


def _resolve_giver(context: DecisionContext[State], ref: CharacterRef) -> Character:
    """Return the character that `ref` names, who must be present, dead (and so lootable) or a stash."""
    character = context.state.find_character(ref)
    return (
        character
        if context.state.has_flag(character, "dead") or context.state.has_flag(character, "stash")
        else context.actor(ref)
    )


def _get_transferable_field(context: DecisionContext[State], name: str) -> Field:
    """Return the field `name`. Raise `Refusal` if it cannot be transferred."""
    field = context.ruleset.get_field(context.state, name)
    if not field.goods:
        goods = format_list(
            candidate.name for candidate in context.ruleset.get_fields(context.state).values() if candidate.goods
        )
        raise Refusal(
            f"{name} cannot be handed over{f': only {goods} can' if goods else ''}.",
            VerbHint("Use adjust.", ["adjust"], inline=True),
        )
    return field


def _get_available_amount(character: Character, field: Field) -> int:
    """Return the amount of `field` that `character` can give without going below 0 or the field's minimum."""
    return max(0, int(character.get(field.name, 0)) - max(field.low, 0))


def _check_sufficient_amount(context: DecisionContext[State], character: Character, field: Field, amount: int) -> None:
    """Refuse, unless the entry is kept, if `character` has too little of `field` to give `amount`."""
    if amount > (character.get(field.name, 0) - field.low if field.spent else _get_available_amount(character, field)):
        context.refuse_unless_kept(f"{describe_balance(character, field)}, so cannot give {amount}.")


def _get_moved_maximum(giver: Character, recipient: Character, field: Field, amount: int) -> int:
    """Return the maximum that moves with `amount` of a personal resource to a `recipient` who lacks it, or else 0.

    Raise `Refusal` if `giver` would keep a part of it.
    """
    if not field.is_personal or recipient.get(field.maximum_field) or field.maximum_field not in giver:
        return 0
    if amount < giver.get(field.name, 0):
        raise Refusal(
            f"{recipient.name} has no {field.name} to add to.",
            SyntaxHint(f"To hand it over whole, type {field.name}=all"),
        )
    return int(giver[field.maximum_field])


def transfer_amount(
    context: DecisionContext[State], giver: Character, recipient: Character, field: Field, amount: int
) -> None:
    """Transfer `amount` of a numeric `field`. Refuse if `giver` has too little or `recipient` has no capacity."""
    prepare_payment(context, giver, field.name, amount, "give")
    _check_sufficient_amount(context, giver, field, amount)
    moved_maximum = _get_moved_maximum(giver, recipient, field, amount)
    context.emit_dependent_change(recipient, field.maximum_field, moved_maximum, field.name)
    if amount > (capacity := context.ruleset.get_maximum(recipient, field) - recipient.get(field.name, 0)):
        maximum_text = (
            f", with {field.maximum_field}={recipient[field.maximum_field]}" if field.maximum_field in recipient else ""
        )
        context.refuse_unless_kept(
            f"{recipient.name} has room for {max(capacity, 0) or 'no'} more {field.name}{maximum_text}, "
            f"so cannot take {amount}."
        )
    context.emit(GoodsGiven(who=giver.id, to=recipient.id, field=field.name, amount=amount, items=()))
    context.emit_dependent_change(giver, field.maximum_field, -moved_maximum, field.name)
    context.ruleset.after_give(context, giver, recipient, field.name, amount)
    settle_debts(context, recipient, field.name)


def transfer_items(
    context: DecisionContext[State], giver: Character, recipient: Character, field: Field, requested: ItemCounts
) -> None:
    """Transfer the `requested` count of each item in the list `field` from `giver` to `recipient`."""
    counts = resolve_held_items(context, giver, field, requested)
    omits_counts = all(
        giver.count_item(field.name, name) == count == 1 and not recipient.count_item(field.name, name)
        for name, count in counts.items()
    )
    amount, items = sum(counts.values()), tuple(counts)
    context.emit(
        GoodsGiven(
            who=giver.id,
            to=recipient.id,
            field=field.name,
            amount=amount,
            items=items,
            counts={} if omits_counts else counts,
        )
    )
    context.ruleset.after_give(context, giver, recipient, field.name, items)


class Give(Command):
    """Hand over goods, coins or gear, or `all` that is carried. The dead can be looted."""

    verb = "give"
    example = "give Mira Tor rations=1 gear=torch:2"
    seat = "who"

    who: Annotated[CharacterRef, Name("FROM")]
    to: Annotated[CharacterRef, Name("TO")]
    goods: Annotated[tuple[str, ...], Goods("FIELD=AMOUNT...")]

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        giver, recipient = _resolve_giver(context, self.who), context.state.find_character(self.to)
        if giver is recipient or not self.goods:
            raise Refusal(
                "Name two different characters, and what changes hands.", SyntaxHint(f"Example: {self.example}")
            )
        for word in self.goods:
            if word == ALL:
                _transfer_all_goods(context, giver, recipient)
                continue
            [(name, text)] = parse_assignments((word,)).items()
            if not _transfer_field(context, giver, recipient, _get_transferable_field(context, name), text):
                context.refuse_unless_kept(f"{word} hands over nothing. Give at least one.")


def _transfer_field(
    context: DecisionContext[State], giver: Character, recipient: Character, field: Field, text: str
) -> bool:
    """Transfer the amount or items in `text`, which may be `all`. Return whether anything was transferred."""
    if coins := parse_coin_decimal(context, field.name, text):
        check_sufficient_funds(context, giver, coins, "give")
        for name, count in coins.items():
            _transfer_field(context, giver, recipient, _get_transferable_field(context, name), str(count))
        return any(coins.values())
    if not field.is_list:
        if (
            amount := _get_available_amount(giver, field) if normalize_name(text) == ALL else field.parse_value(text)
        ) > 0:
            transfer_amount(context, giver, recipient, field, amount)
        return bool(amount > 0)
    held_items = giver.get(field.name, ())
    is_all = normalize_name(text) == ALL and not giver.find_item(field.name, ALL)
    counts = get_held_counts(held_items) if is_all else parse_items(text, held_items)
    if requested := {name: count for name, count in counts.items() if count}:
        transfer_items(context, giver, recipient, field, requested)
    return bool(requested)


def _transfer_all_goods(context: DecisionContext[State], giver: Character, recipient: Character) -> None:
    """Transfer all of the items, money and `spent` counters of `giver`. Raise `Refusal` if there are none."""
    goods = [field for field in context.ruleset.get_fields(context.state).values() if field.goods]
    initial_event_count = len(context.events)
    for field in goods:
        if field.is_list and (counts := get_held_counts(giver.get(field.name, ()))):
            transfer_items(context, giver, recipient, field, counts)
        elif (purse := find_purse(context, field.name)) and not purse.can_pay(
            giver, {field.name: giver.get(field.name, 0)}
        ):
            continue  # These coins are owed.
        elif (field.spent and not field.is_personal) or field.name in MONEY_FIELD_NAMES:
            _transfer_field(context, giver, recipient, field, ALL)
    if len(context.events) == initial_event_count:
        remaining_counters = [
            counter.name
            for counter in goods
            if counter.name in context.state.counters
            and _get_available_amount(giver, counter)
            and counter.maximum_field not in giver
        ]
        hint = (
            CommandHint(f"track {remaining_counters[0]} --spent", "To have a counter count as carried")
            if remaining_counters
            else ""
        )
        context.refuse_unless_kept(f"{giver.name} carries nothing.", hint)


class Split(Command):
    """Share an amount out among those named, or the party. The odd ones go one each, in roster order."""

    verb = "split"
    example = "split 101 coins --from Cart"

    amount: Annotated[str | int, Label("AMOUNT")]
    field: Annotated[str, Label("FIELD")]
    among: Annotated[tuple[CharacterRef, ...], NamesOrParty("NAMES")] = ()
    source: Annotated[CharacterRef | None, Name("--from NAME", "Whose it was. Otherwise, it is new.")] = None

    @override
    def describe_sheet_access(self) -> SheetAccess | None:
        return None if "@" in str(self.amount) else SheetAccess((normalize_name(self.field),))

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        giver = None if self.source is None else _resolve_giver(context, self.source)
        field = self._resolve_field(context, giver)
        named_recipients = context.sort_in_roster_order([context.state.find_character(ref) for ref in self.among])
        recipients = named_recipients or context.get_actors(())
        formula = str(self.amount)
        coins = parse_coin_decimal(context, field.name, formula)
        if coins and giver:
            check_sufficient_funds(context, giver, coins, "give")
        for name, amount in coins.items() if coins else [(field.name, formula)]:
            self._share_out(context, giver, recipients, context.ruleset.get_field(context.state, name), str(amount))

    def _share_out(
        self,
        context: DecisionContext[State],
        giver: Character | None,
        recipients: list[Character],
        field: Field,
        formula: str,
    ) -> None:
        """Divide the amount `formula` of `field` among `recipients`. It comes from `giver`, or else is new."""
        total, rolled_formula = self._evaluate_total(context, giver, field, formula)
        context.emit(SharedOut(field=field.name, total=total, rolled=rolled_formula, among=len(recipients)))
        share, remainder = divmod(total, len(recipients))
        for index, character in enumerate(recipients):
            if (amount := share + (index < remainder)) and character is not giver:
                if giver:
                    transfer_amount(context, giver, character, field, amount)
                else:
                    apply_change(context, character, Change(field.name, "+", str(amount)))

    def _resolve_field(self, context: DecisionContext[State], giver: Character | None) -> Field:
        """Return the field to split. Refuse one that is not numeric or, given a `giver`, not transferable."""
        name = normalize_name(self.field)
        if not FIELD_NAME_PATTERN.fullmatch(name):
            raise UsageError("The amount comes first, and then the field.", SyntaxHint(f"Example: {self.example}"))
        field = (
            _get_transferable_field(context, name)
            if giver
            else resolve_or_declare_field(context, Change(name, "+", "1"))
        )
        if field.kind != "number":
            raise Refusal(
                f"{name} is not a number, so it cannot be split.",
                VerbHint("Hand it out with give.", ["give"], inline=True),
            )
        if field.shared:
            raise Refusal(
                f"The party has one value of {name}, so it cannot be split.",
                CommandHint(f"adjust party {name}+{truncate_text(str(self.amount))}", "To add to it"),
            )
        return field

    def _evaluate_total(
        self, context: DecisionContext[State], giver: Character | None, field: Field, formula: str
    ) -> tuple[int, str]:
        """Return the total to split, and its formula if dice were rolled (otherwise an empty string)."""
        if giver and normalize_name(formula) == ALL:
            total, rolled_formula = _get_available_amount(giver, field), ""
        elif not giver and (normalize_name(formula) == ALL or "@" in formula):
            raise Refusal(
                f"{truncate_text(formula)} is read from a sheet.",
                OptionHint("Say whose: --from NAME", ["--from"], inline=True),
            )
        else:
            result = context.evaluate_amount(giver, field.name, formula)
            total, rolled_formula = max(result.total, 0), formula if result.faces else ""
        if not (total or rolled_formula):
            context.refuse_unless_kept(
                f"{truncate_text(formula)} {field.name} is nothing to share out. Split at least one."
            )
        if giver:
            prepare_payment(context, giver, field.name, total, "give")
            _check_sufficient_amount(context, giver, field, total)
        return total, rolled_formula
