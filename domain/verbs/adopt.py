"""The `adopt` command, which makes a rule file the campaign's rules."""

from typing import TYPE_CHECKING, Annotated, Any, override

from ..arguments import Label
from ..arguments.base import RepeatedOption
from ..command import Command
from ..decision_context import DecisionContext, GameRules
from ..errors import Refusal, UsageError
from ..fields import Field
from ..rule_files.events import RulesAdopted
from ..state import State
from ..text import clean_text, format_list

if TYPE_CHECKING:
    from ..rule_files.rulebook import Rulebook


class FileName(Label):
    """The name of a rule file. The caller reads the file into `--text` before the command is decided."""


class RuleTexts(RepeatedOption):
    """The text of a rule file, optionally preceded by the text of the rule file that it extends."""

    @override
    def resolve(self, value: tuple[str, ...], state: State, ruleset: GameRules) -> tuple[str, ...]:
        if len(value) > 2:
            raise UsageError(f"{self.option} is given at most twice: a rule file, after the one that it extends.")
        return tuple(clean_text(text, "rule file") for text in value)


RuleText = Annotated[tuple[str, ...], RuleTexts("--text TOML", "The rule file's own text, as a script export has it.")]


def adopt_rule_file(context: DecisionContext[State], texts: tuple[str, ...], name: str) -> None:
    """Load the rule file in `texts` and emit `RulesAdopted`. `name` identifies the file in error messages.

    Replacing the current rule file with another game requires `--force`. A field that the new rules lack becomes a
    custom field if a sheet has a value for it, unless it is a flag.
    """
    from ..rule_files.loader import load_rules  # Imported here to keep the rule-file compiler out of start-up.
    from ..rule_files.rulebook import get_rulebook

    state = context.state
    old, new = state.rulebook, get_rulebook(load_rules(texts, context.ruleset.base, name))
    if old and (lost_names := _find_lost_names(old, new)):
        context.refuse_unless_forced(
            f"{name} would replace the rules of {old.title}, and keep none of {format_list(lost_names, limit=6)}.",
            'To add to a game that is installed, begin the file with: extends = "GAME"\n'
            "To add to your own, edit what this writes: export --format rules",
        )
    _check_values_survive(context, new)
    ticks = new.clock.convert_ticks(old.clock if old else None, state.ticks) if new.clock else 0
    old_procedures = old.procedures if old else {}
    removed_fields = (
        [
            field
            for field in old.visible_fields.values()
            if field.name not in new.visible_fields and not field.read_only_hint
        ]
        if old
        else []
    )
    populated_fields = [
        field for field in removed_fields if any(character.get(field.name) for character in state.characters.values())
    ]
    custom_specs = {field.name: _build_custom_field_spec(field) for field in populated_fields if field.kind != "flag"}
    hidden_names = [
        key for key in (*state.custom_fields, *custom_specs) if key in new.fields and key not in new.visible_fields
    ]
    if hidden_names and context.new_command:
        raise Refusal(
            f"The sheets have {format_list(hidden_names)}, which {name} declares as hidden.",
            "In the rule file, rename that field, or remove `hidden` so that it takes over the sheets' values.",
        )
    context.emit(
        RulesAdopted(
            entry=context.entry,
            rules=new.rules,
            ticks=ticks,
            came=tuple(verb for verb in new.procedures if verb not in old_procedures),
            gone=tuple(
                item
                for item in (*old_procedures, *(item.name for item in populated_fields))
                if item not in (*new.procedures, *custom_specs)
            ),
            kept=custom_specs,
        )
    )


def _check_values_survive(context: DecisionContext[State], new: Rulebook) -> None:
    """Raise `Refusal`, unless forced, if `new` would replace the value of a custom field with a formula."""
    for name in context.state.custom_fields:
        if name in new.field_declarations and new.field_declarations[name].on_demand:
            for character in (character for character in context.state.characters.values() if character.get(name)):
                context.refuse_unless_forced(
                    f"{character.name}'s {name} would be lost, because {new.title} computes a field of that name.",
                    "To keep it, first track a field of another name, and move the value there.",
                )


def _find_lost_names(old: Rulebook, new: Rulebook) -> list[str]:
    """Return the names that only `old` declares, or an empty list if `new` is an edit of the same game."""
    old_names, new_names = old.get_declared_names(), set(new.get_declared_names())
    lost_names = [name for name in old_names if name not in new_names]
    return lost_names if new.name != old.name or lost_names == old_names else []


def _build_custom_field_spec(field: Field) -> dict[str, Any]:
    """Return the `CounterDeclared` arguments that redeclare `field` as a custom field, as `track` does."""
    if field.kind not in ("number", "die"):
        return {"kind": field.kind}
    return {"low": field.low} if field.low < 0 else {}


class Adopt(Command):
    """Play by a rule file, or by an installed one, from here on. The journal keeps its own copy."""

    verb = "adopt"
    example = "adopt our-rules.toml"

    file: Annotated[str, FileName("FILE")] = ""
    text: RuleText = ()

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        if not self.text:
            raise UsageError(f"Say which rules: {self.example}")
        adopt_rule_file(context, self.text, self.file or "The rule file")
