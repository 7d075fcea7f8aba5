"""Netting a run of sheet changes into one sentence for each character."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.events import GoodsGiven, ListAdjusted, NumberAdjusted, SharedOut
from campaign_journal.domain.fields import Field
from campaign_journal.domain.items import get_held_counts
from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_list

from ..sentence import Sentence
from ..text.event_renderers import format_passive_holder, get_field_unit
from ..text.inflection import conjugate_verb
from ..text.spans import CompositeText
from ..wording import Wording
from .phrasing import Clause, format_amount, format_cause, join_clauses
from .prose import Statement, merge_duplicate_statements
from .style import RecapStyle, SheetChange

GAINS, REGAINS, LOSES, SPENDS = "gains|each gain", "regains|each regain", "loses|each lose", "spends|each spend"
BUYS, SELLS, PARTS_WITH = "buys|each buy", "sells|each sell", "parts with|each part with"
HANDS, TAKES, LEAVES = "hands|each hand", "takes|each take", "leaves|each leave"
USES, IS_GIVEN = "uses|each use", "is given|are each given"
RAISES = "raises|each raise"
NETTED = ""  # A placeholder verb: the sign of the net amount selects the verb when the run ends.
CAUSE_PREPOSITIONS = {GAINS: "for", REGAINS: "from", LOSES: "to", SPENDS: "on"}
HOLDER_PREPOSITIONS = {HANDS: "to", TAKES: "from", LEAVES: "with"}
SMALL_AMOUNT_LIMIT = 10  # Below it, a change of money or a loss of supplies is routine, unless it has a cause.
EXPERIENCE_FIELD_NAMES = ("xp", "experience", "beats", "advancements")
USE_VERBS = {"potion": "drinks", "elixir": "drinks", "torch": "lights", "candle": "lights", "scroll": "reads"}
"""The verb for using up an item, by a word of its name."""
GERUND_VERBS = {
    **{f"{verb}ing": verb for verb in ("light", "drink", "eat", "burn", "throw", "read", "break", "sell")},
    "using": "use",
    "firing": "fire",
    "dropping": "drop",
}
_REMEDY_PATTERN = re.compile("potion|elixir|medkit|bandage|salve|herb|heal", re.IGNORECASE)
_GERUND_CAUSE_PATTERN = re.compile(rf"({'|'.join(GERUND_VERBS)})(?: it| them| one)?", re.IGNORECASE)


def _format_verb_forms(phrase: str) -> str:
    return "{}|each {}".format(*conjugate_verb(phrase))


def _format_cause_verb(cause: str) -> str:
    """Return the verb forms that `cause` names if it is a gerund such as "drinking it", or else ""."""
    gerund = _GERUND_CAUSE_PATTERN.fullmatch(cause)
    return _format_verb_forms(GERUND_VERBS[gerund[1].lower()]) if gerund else ""


class _ChangeKey(NamedTuple):
    """The key under which amounts are summed."""

    verb: str
    field: Field
    item: str = ""  # The item's name, for a list field.
    holder: str = ""  # The other party of a transfer.


type _Amounts = dict[_ChangeKey, int]


def _add_amounts(totals: _Amounts, amounts: _Amounts) -> None:
    for key, amount in amounts.items():
        totals[key] = totals.get(key, 0) + amount


def _fold_raised_maximums(amounts: _Amounts) -> None:
    """Give each maximum that rises in `amounts` the verb `RAISES`, and remove an equal rise of its own field."""
    for key in [
        key for key in amounts if key.field.name.startswith("max_") and key.verb == NETTED and amounts[key] > 0
    ]:
        amounts[key._replace(verb=RAISES)] = amount = amounts.pop(key)
        for other in [*amounts]:
            if other.verb in (GAINS, REGAINS) and (f"max_{other.field.name}", amounts[other]) == (
                key.field.name,
                amount,
            ):
                del amounts[other]


def restate_share(statement: Statement, event: SharedOut, slot: Slot, wording: Wording, state: State) -> Statement:
    """Return `statement`, which reports `event` of `slot`, with the recipients as its subject if they are known."""
    shares = [
        share for share in slot.events if isinstance(share, (NumberAdjusted, GoodsGiven)) and share.field == event.field
    ]
    recipient_ids = {share.people()[-1] for share in shares}
    if len(recipient_ids) < event.among <= event.total:  # A giver who keeps a share has no event for it.
        recipient_ids.update(share.who for share in shares)
    if len(recipient_ids) != event.among:
        return statement
    template = "{who} share {amount}." if event.among > 1 else "{who} receives {amount}."
    sentence = Sentence(template, amount=format_amount(wording, state, event.field, "", event.total))
    return replace(statement, sentence=sentence, character_ids=tuple(sorted(recipient_ids)))


class NetChanges:
    """Accumulates sheet changes by character.

    Gains and losses of goods cancel out. Damage and healing do not, since readers want to see both.
    """

    def __init__(self, style: RecapStyle, state: State) -> None:
        self.style, self.wording, self.state = style, style.wording, state
        self.amounts_by_character: dict[int, _Amounts] = defaultdict(dict)
        self.cause = ""  # Shared by all accumulated changes.

    def add_changes(self, events: list[SheetChange], is_use: bool, revived_ids: Container[int]) -> None:
        """Add `events`, the changes of one entry. An exchange of money for goods is a purchase or a sale.

        `is_use` says that the items that were lost were used up. `revived_ids` were down, so could not act.
        """
        entry_amounts: dict[int, _Amounts] = defaultdict(dict)
        for event in events:
            character_id, amounts = self._get_amounts(event)
            _add_amounts(entry_amounts[character_id], amounts)
        for character_id, amounts in entry_amounts.items():
            _fold_raised_maximums(amounts)
            amounts = self._assign_verbs(character_id, amounts, is_use, character_id in revived_ids)
            _add_amounts(self.amounts_by_character[character_id], amounts)

    def _assign_verbs(self, character_id: int, amounts: _Amounts, is_use: bool, is_revival: bool) -> _Amounts:
        """Return the `amounts` of one entry, with a verb for each change of goods that the entry explains."""
        goods = {key: amount for key, amount in amounts.items() if key.verb == NETTED and key.field.goods and amount}
        # Only a loss of goods can be a purchase, a sale or a use.
        if min(goods.values(), default=0) >= 0 or format_passive_holder(self.state, character_id):
            return amounts
        directions = {(key.field.name in self.style.money_fields, amount > 0) for key, amount in goods.items()}
        healing = sum(
            amount for key, amount in amounts.items() if self.style.is_health_field(self.state, key.field.name)
        )

        def choose_verb(key: _ChangeKey) -> str:
            if directions == {(True, False), (False, True)}:
                return BUYS
            if directions == {(True, True), (False, False)} and not self.cause:
                return SELLS
            if goods[key] > 0:
                return NETTED
            if key.field.verb:
                return _format_verb_forms(key.field.verb)
            use_verb = next(filter(None, map(USE_VERBS.get, key.item.lower().split())), "")
            if is_use or (healing > 0 and _REMEDY_PATTERN.search(key.item)):
                return IS_GIVEN if is_revival else _format_verb_forms(use_verb) if use_verb else USES
            return NETTED

        return {key._replace(verb=choose_verb(key)) if key in goods else key: n for key, n in amounts.items()}

    def _get_amounts(self, event: SheetChange) -> tuple[int, _Amounts]:
        """Return the id of the character who is the subject of `event`, and the amounts that it adds."""
        state = self.state
        field = self.wording.ruleset.get_field(state, event.field)
        if isinstance(event, GoodsGiven):
            source, target = (self._format_passive_holder(character_id) for character_id in event.people())
            subject_id, verb, holder = (
                (event.to, GAINS if target else TAKES, source)
                if source
                else (event.who, LEAVES if target else HANDS, target or state.get_name(event.to))
            )
            item_counts = {item: event.counts.get(item, 1) for item in event.items} or {"": event.amount}
            return subject_id, {_ChangeKey(verb, field, item, holder): amount for item, amount in item_counts.items()}
        if isinstance(event, ListAdjusted):
            signs = dict.fromkeys(event.lost, -1) | dict.fromkeys(event.gained, 1)
            return event.who, {
                _ChangeKey(NETTED, field, item): sign * event.counts.get(item, 1) for item, sign in signs.items()
            }
        return event.who, {_ChangeKey(self._choose_verb(event, field), field): event.amount}

    def _format_passive_holder(self, character_id: int) -> str:
        """Return the name of a body, a stash or a character whose vital field is at 0, or else ""."""
        character, vital = self.state.characters[character_id], self.style.get_vital_field(self.state)
        is_down = character.get(vital) == 0 and character.get(f"max_{vital}")
        return format_passive_holder(self.state, character_id) or (character.name if is_down else "")

    def _choose_verb(self, event: NumberAdjusted, field: Field) -> str:
        is_health = self.style.is_health_field(self.state, field.name)
        is_restorable = is_health or f"max_{field.name}" in self.state.characters[event.who]
        if event.amount < 0 and format_passive_holder(self.state, event.who):
            return LOSES
        if event.amount < 0 and field.verb and (is_restorable or not field.goods):
            return _format_verb_forms(field.verb)
        if self.style.is_resource(field):
            return SPENDS if event.amount < 0 else REGAINS if is_restorable else GAINS
        # A user-defined counter may count upwards, as stress does, so "regains" could be wrong.
        may_count_up = field.name in self.state.custom_fields and not is_health
        return NETTED if not is_restorable else LOSES if event.amount < 0 else GAINS if may_count_up else REGAINS

    def flush_statements(self, highlighted_ids: Container[int] = ()) -> list[Statement]:
        """Return the merged statements of the characters with a net change, and reset the amounts.

        The statements about `highlighted_ids` get the tone "moment".
        """
        statements = [
            Statement(join_clauses(clauses), "moment" if character_id in highlighted_ids else "plain", (character_id,))
            for character_id, amounts in self.amounts_by_character.items()
            if (clauses := self._append_cause([*self._build_clauses(character_id, amounts)], amounts))
        ]
        self.amounts_by_character.clear()
        return merge_duplicate_statements(self.state, statements)

    def _build_clauses(self, character_id: int, amounts: _Amounts) -> Iterator[Clause]:
        objects_by_verb: dict[tuple[str, str], list[str]] = defaultdict(list)
        prices: dict[str, list[str]] = defaultdict(list)
        money_fields = self.style.money_fields
        reported_keys = {key for key, n in amounts.items() if n and not self._is_routine(character_id, key, n)}
        # The coins of one sum are reported together, since a subset would be a wrong amount.
        is_sum_reported = any(key.verb == NETTED and key.field.name in money_fields for key in reported_keys)
        for key, amount in amounts.items():
            if key.verb in (BUYS, SELLS) and key.field.name in money_fields:
                prices[key.verb].append(self._format_amount(key, abs(amount)))
            elif key in reported_keys or (amount and is_sum_reported and key.field.name in money_fields):
                verb = key.verb or self._choose_net_verb(character_id, key, amount)
                if (
                    verb in (SPENDS, REGAINS)
                    and abs(amount) == 1
                    and (name := self._name_single_use(character_id, key.field))
                ):
                    verb, text = (USES, name) if verb == SPENDS else (verb, f"the use of {name}")
                else:
                    text = self._format_amount(key, abs(amount))
                objects_by_verb[verb, key.holder].append(text)
        # An item is used before it heals.
        for (verb, holder), objects in sorted(objects_by_verb.items(), key=lambda item: item[0][0] == REGAINS):
            suffix = holder and f" {HOLDER_PREPOSITIONS.get(verb, 'from')} {holder}"
            yield Clause(verb, objects, f" for {format_list(prices[verb])}" if verb in prices else suffix)

    def _name_single_use(self, character_id: int, field: Field) -> str:
        """Return the name of what `field` counts if it recharges to one use, or else "".

        That is the character's item whose name starts with the field's label, or else the label: `second wind`.
        """
        character = self.state.characters[character_id]
        has_one_use = character.get(f"max_{field.name}", field.high) == 1
        if not (field.recharge and has_one_use) or get_field_unit(field) or "slot" in field.name:
            return ""
        label = self.wording.format_label(field.name)
        goods = (
            name for name, other in self.wording.ruleset.get_fields(self.state).items() if other.is_list and other.goods
        )
        items = (item for name in goods for item in get_held_counts(character.get(name, ())))
        return next((f"their {item}" for item in items if f"{item} ".lower().startswith(f"{label} ".lower())), label)

    def _is_routine(self, character_id: int, key: _ChangeKey, amount: int) -> bool:
        """Return whether a net change is omitted: a spell slot, a small sum or a few supplies, with no cause."""
        field, character = key.field, self.state.characters[character_id]
        if self.cause or field.unit or field.verb or abs(amount) >= SMALL_AMOUNT_LIMIT:
            return False
        if key.verb != NETTED:
            return "slot" in field.name
        if key.item:
            return amount < 0 and field.goods and character.count_item(field.name, key.item) > 0
        return field.name in self.style.money_fields or (amount < 0 and field.spent and bool(character.get(field.name)))

    def _choose_net_verb(self, character_id: int, key: _ChangeKey, amount: int) -> str:
        if key.item and key.field.name in self.style.list_verbs:
            return self.style.list_verbs[key.field.name][amount < 0]
        if amount > 0:
            return GAINS
        if not key.field.goods or format_passive_holder(self.state, character_id):
            return LOSES
        # Goods may have been used, paid, given away or stolen, and only the cause can say which.
        is_possession = key.item or key.field.spent or key.field.name in self.style.money_fields
        return _format_cause_verb(self.cause) or (PARTS_WITH if is_possession else LOSES)

    def _format_amount(self, key: _ChangeKey, amount: int) -> str:
        if key.verb == RAISES:
            return f"their {self.wording.format_label(key.field.name)} by {amount:,}"
        if key.item and not key.field.goods:
            label = self.wording.format_label(key.field.name)
            return key.item if key.field.name in self.style.list_verbs else f"{key.item} ({label})"
        return format_amount(self.wording, self.state, key.field.name, key.item, amount)

    def _is_reward(self, field: Field) -> bool:
        """Return whether a gain of `field` is earned "for" its cause, as money is and stress is not."""
        return field.name in self.style.money_fields or field.name in EXPERIENCE_FIELD_NAMES

    def _has_health_change(self, amounts: _Amounts) -> bool:
        return any(self.style.is_health_field(self.state, key.field.name) for key in amounts)

    def _append_cause(self, clauses: list[Clause], amounts: _Amounts) -> list[Clause]:
        """Return `clauses` with `self.cause` appended to the last: `loses 8 health to a wolf's bite`.

        The cause is in parentheses unless there is one clause, whose verb has a known preposition.
        """
        if not (clauses and self.cause):
            return clauses
        *earlier, last = clauses
        if _format_cause_verb(self.cause) in [clause.verb for clause in clauses]:
            return clauses
        is_ambiguous = earlier or last.suffix or (last.verb == LOSES and not self._has_health_change(amounts))
        is_ambiguous = is_ambiguous or (last.verb == GAINS and any(key.item for key in amounts))
        preposition = CAUSE_PREPOSITIONS.get(last.verb, "")
        if last.verb == GAINS and not any(self._is_reward(key.field) for key in amounts):
            preposition = "from"
        cause_text = format_cause("" if is_ambiguous else preposition, self.cause)
        return [*earlier, replace(last, suffix=CompositeText.from_pieces(last.suffix, cause_text))]
