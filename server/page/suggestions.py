"""The values that a form suggests as buttons, so that they need not be typed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from campaign_journal.domain import arguments as argument_types
from campaign_journal.domain.arguments.time import RechargeWord
from campaign_journal.domain.command import Instruction
from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.effects.queries import get_effects
from campaign_journal.domain.effects.recharge import get_recharge_words
from campaign_journal.domain.fields import MissingFieldsError
from campaign_journal.domain.items import unpack_item
from campaign_journal.domain.permissions import is_reserved_for_gm
from campaign_journal.domain.rule_files.rulebook import is_among
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import PARTY, State
from campaign_journal.domain.verbs import Add, Adjust, Give, Roll
from campaign_journal.journals.parsing.completion import Completer
from campaign_journal.journals.parsing.syntax import get_syntax

from .dry_runs import get_actor_argument, try_command

COMMON_DICE = ("d20", "d4", "d6", "d8", "d10", "d12", "2d6", "d100")
COMMON_AMOUNTS = ("1", "2", "3", "5", "10")
MAX_SUGGESTED_AMOUNT = 12
NON_REPEATING_ARGUMENTS = ("text", "why", "name", "title", "date")
MAX_RECENT_VALUES, MAX_SUGGESTION_LENGTH = 4, 24


class Toggle(NamedTuple):
    """A button that switches a flag or a list's item with the change `sign` and `value`."""

    label: str
    is_on: bool
    sign: str
    value: str


class FormSuggester:
    """Suggests values for the arguments of `verb`.

    `own_names` are a seat's characters, or empty for the GM. `actor` is the selected character's name. `recent_slots`
    are the latest slots, latest first.
    """

    def __init__(
        self,
        verb: type[Instruction],
        ruleset: Ruleset,
        state: State,
        own_names: list[str],
        actor: str,
        recent_slots: Iterable[Slot],
    ) -> None:
        self.verb, self.ruleset, self.state, self.own_names, self.actor = verb, ruleset, state, own_names, actor
        self.field_declarations = ruleset.get_fields(state)
        self._completer = Completer([ruleset], state)
        self._actor_sheet = self._completer.find_character(actor)  # It is empty if there is no such character.
        self._recent_arguments = [
            slot.command.get_explicit_arguments() for slot in recent_slots if slot.command.verb == verb.verb
        ]

    def suggest_names(self, argument: str, argument_type: argument_types.ArgumentType) -> list[str]:
        """Return the character names that `argument` accepts from this user."""
        active_names = [
            character.name
            for character in self.state.characters.values()
            if self.state.get_absence_reason(character) != "retired"
        ]
        if argument != get_actor_argument(self.verb) and isinstance(
            argument_type, argument_types.Name | argument_types.Names
        ):
            is_recipient = not argument_type.option  # An option, such as a guide, may name the actor.
            return [name for name in active_names if not is_recipient or [name] != self.own_names]
        return self.own_names or list(
            dict.fromkeys([*active_names, *[PARTY] * isinstance(argument_type, argument_types.Targets)])
        )

    def suggest_words(self, argument: str, argument_type: argument_types.ArgumentType) -> list[str]:
        """Return the declared choices of `argument`, then short values that it recently had, such as a location."""
        words = argument_type.get_suggestions(self._actor_sheet)
        if isinstance(argument_type, RechargeWord):
            return get_recharge_words(self.ruleset, self.state)
        if (self.verb, argument) == (Adjust, "end"):
            effects = get_effects(self.state, self._actor_sheet.id) if self._actor_sheet else self.state.effects
            return [*dict.fromkeys(effect["name"] for effect in effects)]
        declared_argument = getattr(self.verb, "declared_arguments", {}).get(argument.upper())
        if declared_argument and declared_argument.kind == "dice":
            return [str(amount) for amount in range(1, MAX_SUGGESTED_AMOUNT + 1)]
        if (
            isinstance(argument_type, argument_types.Label)
            and not argument_type.held_in
            and argument not in NON_REPEATING_ARGUMENTS
        ):
            recent = dict.fromkeys(
                word
                for values in self._recent_arguments
                if 0 < len(word := str(values.get(argument, ""))) <= MAX_SUGGESTION_LENGTH
            )
            words += COMMON_DICE if (self.verb, argument) == (Roll, "formula") else ()
            words += [word for word in recent if word not in words][:MAX_RECENT_VALUES]
        return words

    def _complete_argument(self, argument: str, prefix: str) -> list[str]:
        """Return the completions of `prefix` as positional argument `argument`."""
        index = list(get_syntax(self.verb).positionals).index(argument)
        return self._completer.complete_word([self.verb.verb, *[self.actor or "someone"] * index], prefix)

    def suggest_fields(self, argument: str) -> list[str]:
        """Return the sheet fields that `argument` can change, with optional fields last."""
        names = (word.removesuffix("=") for word in self._complete_argument(argument, "") if word != argument_types.ALL)
        return sorted(
            filter(self._can_change_field, names),
            key=lambda name: name in self.field_declarations and self.field_declarations[name].optional,
        )

    def _can_change_field(self, name: str) -> bool:
        """Return whether this user may change the actor's field `name`."""
        if not (self.own_names and (field := self.field_declarations.get(name))):
            return True
        return not is_reserved_for_gm(field, is_own_character=self.actor == self.own_names[0])

    def suggest_sign(self, field: str) -> str:
        """Return the likeliest sign of a change to the actor's `field`."""
        if not (declaration := self.field_declarations.get(field)):
            return "-"
        if declaration.kind != "number" and not declaration.is_list:
            return "="
        return "+" if self._actor_sheet and not declaration.get_value(self._actor_sheet) else "-"

    def suggest_toggles(self, field: str) -> list[Toggle]:
        """Return the toggles of the actor's `field`, if it is a flag, or a list for which the rules suggest items."""
        declaration, rulebook = self.field_declarations.get(field), self.ruleset.rulebook
        value = self._actor_sheet.get(field)
        if declaration and declaration.kind == "flag":
            label = (rulebook and rulebook.get_label(field)) or field
            return [Toggle(label, bool(value), "=", "no" if value else "yes")]
        if not (declaration and declaration.kind == "list" and rulebook and (words := rulebook.get_suggestions(field))):
            return []
        held_items = [unpack_item(item)[0] for item in value or ()]
        other_items = [word for word in words if not any(is_among(item, [word]) for item in held_items)]
        return [
            *(Toggle(item.replace("_", " "), True, "-", item) for item in held_items),
            *(Toggle(item.replace("_", " "), False, "+", item) for item in other_items),
        ]

    def can_declare_field(self) -> bool:
        """Return whether the form accepts the name of a field that does not exist yet."""
        return self.ruleset.add_declares_counters and self.verb in (Add, Adjust) and not self.own_names

    def list_required_fields(self) -> Sequence[str]:
        """Return the fields that `add` requires or, if the game requires none, those that other characters have."""
        if self.verb is not Add:
            return ()
        refusal = try_command(self.ruleset, self.state, Add(name="A newcomer")).refusal
        return refusal.missing if isinstance(refusal, MissingFieldsError) else self.suggest_fields("fields")

    def suggest_values(self, argument: str, field: str, sign: str) -> list[str]:
        """Return common amounts, or held items, for a change to `field` with `sign`."""
        declaration = self.field_declarations.get(field)
        if not declaration or self.verb not in (Adjust, Give):
            return []
        amounts = COMMON_AMOUNTS if declaration.kind == "number" and (sign != "=" or self.verb is Give) else ()
        return [
            *amounts,
            *(word.removeprefix(field + sign) for word in self._complete_argument(argument, field + sign)),
        ]
