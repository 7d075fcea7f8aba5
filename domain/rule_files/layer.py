"""The effective ruleset: a rule file, layered over the Python game with which the journal was started."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, override

from ..command import Instruction
from ..decision_context import DecisionContext, GameRules, SheetAccess
from ..effects.timers import run_elapsed_timers
from ..events import CharacterAdded, CharacterRevived, Event, HouseRuleSet
from ..fields import Change, Field
from ..state import Character, CharacterRef, State
from ..verbs.perform import Perform, ProcedureRunner
from .breakdowns import get_first_typed_item
from .commands import build_command_class
from .events import RulesAdopted
from .interpreter import StepInterpreter, run_always_steps
from .procedures import run_procedure
from .program import Program
from .resolver import BaseGame
from .rulebook import Rulebook
from .sheets import (
    EVENTS_WITHOUT_DERIVATION,
    build_new_sheet,
    check_for_typos,
    find_changed_character_ids,
    migrate_sheets,
    record_spent_dice,
    synchronize_shared_fields,
    update_dependent_fields,
)

if TYPE_CHECKING:
    from .key_analysis import KeyAnalyzer


def describe_base_game(ruleset: GameRules) -> BaseGame:
    """Return the fields, house rules and clock of `ruleset`, which a rule file over it can refer to."""
    state = ruleset.state_type()
    return BaseGame(
        ruleset.built_in_fields,
        ruleset.all_house_rules,
        state.get_clock(),
        state.get_time_scale(),
        ruleset.recharge_words,
    )


@lru_cache(maxsize=64)
def get_program(base: GameRules, rulebook: Rulebook) -> Program:
    """Return the compiled form of `rulebook` over `base`. The same arguments give the same object."""
    return Program(rulebook, describe_base_game(base))


@lru_cache(maxsize=64)
def get_layered_ruleset(base: GameRules[type[Instruction]], rulebook: Rulebook) -> RuleFileLayer:
    """Return the ruleset that plays `rulebook` over `base`. The same arguments give the same object."""
    return RuleFileLayer(base, rulebook)


class RuleFileLayer(ProcedureRunner):
    """A decorator of the `GameRules` `base`. It adds what `rulebook` declares, and forwards every other attribute."""

    def __init__(self, base: GameRules[type[Instruction]], rulebook: Rulebook) -> None:
        self.base = base
        self.rulebook, self.name, self.title = rulebook, rulebook.name, rulebook.title
        self._program = get_program(base, rulebook)
        on_demand_fields = {field.name: field for field in self._program.on_demand_fields.values()}
        self._fields_by_key = rulebook.fields_by_key | on_demand_fields
        self.own_fields = (*base.own_fields, *(self._fields_by_key[name] for name in rulebook.visible_fields))
        own_fields = {field.name: field for field in self.own_fields}
        self.built_in_fields = own_fields | {
            name: base_field for name, base_field in base.built_in_fields.items() if name not in own_fields
        }
        self.house_rules = {**base.house_rules, **rulebook.house_rules}
        self.all_house_rules = self.house_rules | base.all_house_rules
        self.add_declares_counters = base.add_declares_counters and rulebook.name == base.name

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := getattr(self.base, name))  # Later reads do not come here.
        return value

    @cached_property
    def commands(self) -> Mapping[str, type[Instruction]]:
        """The game's commands and the file's procedures, by verb."""
        return _LazyCommands(self.base.commands, self.rulebook)

    @cached_property
    def own_commands(self) -> tuple[type[Instruction], ...]:
        """The commands that are not shared by every game."""
        return (*self.base.own_commands, *(self.commands[verb] for verb in self.rulebook.procedures))

    def get_effective_ruleset(self, state: State) -> RuleFileLayer | GameRules:
        """Return the ruleset that is in force in `state`."""
        return self if state.rulebook is self.rulebook else self.base.get_effective_ruleset(state)

    def get_field(self, state: State, name: str) -> Field:
        """Return the field whose sheet key is `name`, even if it is hidden, or raise `Refusal`."""
        return (state.rulebook is self.rulebook and self._fields_by_key.get(name)) or self.base.get_field(state, name)

    def has_independent_sheets(self, state: State) -> bool:
        """Return whether, in `state`, the rules that follow a change to one sheet read and change no other."""
        return (
            self.rulebook.has_local_triggers
            and self.base.has_independent_sheets(state)
            and self.rulebook.fields.keys().isdisjoint(state.get_shared_field_names())
        )

    def find_unused_keys(self, state: State, access: SheetAccess, events: Sequence[Event]) -> frozenset[str]:
        """Return sheet keys that the command of `access` neither read nor changed when it gave `events` in `state`."""
        return self._key_analyzer.find_unused_keys(state, access, events) if self._key_analyzer else frozenset()

    @cached_property
    def _key_analyzer(self) -> KeyAnalyzer | None:
        """The analyzer of the rule file, or None if the base game has hooks, which may use any key."""
        from .key_analysis import KeyAnalyzer  # Only a correction needs it.

        return None if self.base.has_hooks else KeyAnalyzer(self._program)

    def get_bounded_field(self, state: State, maximum_field: str) -> str | None:
        """Return the key of the field whose maximum is stored under the key `maximum_field`, if any."""
        return self.rulebook.keys_by_maximum.get(maximum_field) or self.base.get_bounded_field(state, maximum_field)

    def get_sheet(self, state: State, ref: CharacterRef) -> dict[str, Any]:
        """Return the display values of the character `ref`, with the on-demand fields that describe stored ones."""
        sheet = self.base.get_sheet(state, ref)
        if self._program.on_demand_fields and state.rulebook is self.rulebook and sheet.get("stash") is not True:
            character = state.find_character(ref)
            names = [f"{name}_sizes" for name in self._program.dice_pools]
            for name, declaration in self.rulebook.field_declarations.items():
                names += map(declaration.get_item_field, sheet.get(name, ())) if declaration.item_field else ()
            sheet |= {
                name: self.built_in_fields[name].get_value(character) for name in names if name in self.built_in_fields
            }
        return sheet

    def before_add(self, context: DecisionContext[Any], assignments: dict[str, str]) -> dict[str, str]:
        """Refuse a typo in the `assignments` of `add`, and return them with the first item typed in each breakdown."""
        for name, text in assignments.items():
            check_for_typos(context, self.rulebook, name, text)
        first_items = {
            breakdown.first: item
            for breakdown in self.rulebook.breakdowns
            if (item := get_first_typed_item(assignments.get(breakdown.items, "")))
        }
        return self.base.before_add(context, first_items | assignments)

    def build_sheet(self, state: Any, values: dict[str, Any]) -> dict[str, Any]:
        """Validate the `values` given to `add`, and return them with the game's and the file's defaults."""
        maximums = {key: value for name, value in values.items() if (key := self._get_implied_maximum(state, name))}
        return maximums | self.base.build_sheet(state, values) | build_new_sheet(state, self._program, values)

    def _get_implied_maximum(self, state: State, name: str) -> str:
        """Return the key of the maximum that the first value of the optional field `name` also sets, or ""."""
        field = None if name in state.custom_fields else self.rulebook.fields_by_key.get(name)
        return field.maximum_field if field and field.optional else ""

    def before_adjust(self, context: DecisionContext[Any], character: Character, field: Field, change: Change) -> None:
        """Raise `Refusal` if the game refuses `change`, or if its value is not one of the choices of `field`."""
        self.base.before_adjust(context, character, field, change)
        if change.op != "-" and field.kind in ("list", "text"):
            self.rulebook.check_choices(field.name, field.parse_value(change.value))
        if change.op != "-" and field.kind != "number":
            check_for_typos(
                context, self.rulebook, field.name, change.value, field.get_value(character) if field.is_list else ()
            )
        if self._program.dice_pools and field.name in self._program.formula_inputs:
            for pool in self._program.dice_pools.values():
                record_spent_dice(context, pool, character)

    def after_adjust(self, context: DecisionContext[Any], character: Character, change: Change) -> None:
        """Emit the game's consequences of `change`, any implied maximum and derived fields, and `revival` steps."""
        start = len(context.events) - (change.field == "dead")  # A change of `dead` has emitted its event already.
        self.base.after_adjust(context, character, change)
        is_revived = any(type(event) is CharacterRevived for event in context.events[start:])
        if (maximum_key := self._get_implied_maximum(context.state, change.field)) and maximum_key not in character:
            context.emit_dependent_change(character, maximum_key, character.get(change.field, 0), change.field)
        if change.field in self._program.formula_inputs:
            update_dependent_fields(context, self._program, character, change.field, change.value)
        if (pool := self._program.dice_pools.get(change.field)) and len(character.get(pool.items, ())) > 1:
            record_spent_dice(context, pool, character)
        if is_revived and self.rulebook.revival:
            StepInterpreter(context, self._program, "revival", [character]).run_blocks(self._program.revival)

    @override
    def run_procedure(self, context: DecisionContext[Any], command: Perform) -> None:
        run_procedure(context, self._program, command)
        self.base.after_roster_change(context)

    def after_command(self, context: DecisionContext[Any]) -> None:
        """Call the game's hook, update derived and shared fields for the events, and run the `always` steps."""
        self.base.after_command(context)
        program, state = self._program, context.state
        for event in [*context.events]:
            if type(event) is RulesAdopted:
                migrate_sheets(context, program)
                run_elapsed_timers(context, state.get_current_time())  # The new rules may lack a clock.
            elif type(event) is CharacterAdded:
                if self.rulebook.joining and not state.has_flag(character := state.characters[event.who], "stash"):
                    StepInterpreter(context, program, "add", [character]).run_blocks(program.joining)
            elif type(event) not in EVENTS_WITHOUT_DERIVATION and program.formula_inputs:
                cause = event.rule if type(event) is HouseRuleSet else getattr(event, "field", "")
                if not cause or cause in program.formula_inputs:
                    for id in find_changed_character_ids(state, [event]):
                        update_dependent_fields(context, program, state.characters[id], cause or "sheet")
        if self.rulebook.shared_keys:
            synchronize_shared_fields(context, program, context.events)
        run_always_steps(context, program, context.events)


class _LazyCommands(Mapping[str, type[Instruction]]):
    """`base_commands` and the procedures of `rulebook`. A procedure's class is built on first use, which is slow."""

    def __init__(self, base_commands: Mapping[str, type[Instruction]], rulebook: Rulebook) -> None:
        self._procedures = rulebook.procedures
        self._classes = {verb: command for verb, command in base_commands.items() if verb not in rulebook.procedures}
        self._verbs = dict.fromkeys((*self._classes, *rulebook.procedures))

    @override
    def __getitem__(self, verb: str) -> type[Instruction]:
        return self._classes.get(verb) or self._classes.setdefault(
            verb, build_command_class(verb, self._procedures[verb])
        )

    @override
    def __contains__(self, verb: object) -> bool:
        return verb in self._verbs

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self._verbs)

    @override
    def __len__(self) -> int:
        return len(self._verbs)
