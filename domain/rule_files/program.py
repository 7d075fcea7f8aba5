"""A compiled rule file. Each part is compiled on first use, so that a command pays only for what it runs."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from msgspec import Struct

from ..errors import Refusal
from ..fields import Field
from ..patterns import compile_lazily
from ..state import Character, State
from ..text import collapse_whitespace
from .arguments import ProcedureArgument, build_arguments
from .compiled import CompiledSentence, Formula, Getter, StepBlock
from .declarations import ProcedureDeclaration
from .diagnostics import DiagnosticCollector, NullCollector
from .dice_pools import DicePool
from .resolver import NUMBER, PERSON, TEXT, BaseGame, LexicalScope, Reader, Resolver, ValueType
from .rulebook import HIDDEN_PREFIX, Rulebook
from .scope import EvaluationScope
from .step_compiler import StepCompiler
from .text_compiler import TextCompiler

_MAX_ENUMERATED_VALUES = 30  # A number argument with no more values than this is checked with each of them.
_REFERENCED_NAME = compile_lazily(r"[@{]([\w.]*\w)")
_EMPTY_STATE = State()  # For formulas that read nothing but a sheet and tables.


class CompiledProcedure(Struct, frozen=True):
    """A procedure, with its arguments by key and its compiled steps."""

    declaration: ProcedureDeclaration
    arguments: dict[str, ProcedureArgument]
    blocks: list[StepBlock]
    default_values: dict[str, Any]  # By argument name.
    required_keys: list[str]


class Program:
    """The closures for `rulebook`, layered over `base`. Compile errors go to `diagnostics`, or else are discarded."""

    def __init__(self, rulebook: Rulebook, base: BaseGame, diagnostics: DiagnosticCollector | None = None) -> None:
        self.rulebook = rulebook
        self.text_compiler = TextCompiler(rulebook, Resolver(rulebook, base), diagnostics or NullCollector())
        self._step_compiler = StepCompiler(self.text_compiler)
        self._procedures: dict[str, CompiledProcedure] = {}
        self._field_formulas: dict[tuple[str, str], Formula] = {}
        self.on_demand_fields: dict[str, Field] = {}  # By name, each with the `default_factory` that computes it.
        self.dice_pools: dict[str, DicePool] = {}
        self._bind_on_demand_fields()

    def _bind_on_demand_fields(self) -> None:
        """Fill `on_demand_fields` and `dice_pools`, and let formulas read them. Nothing is compiled yet."""
        fields, resolver = self.rulebook.fields, self.text_compiler.resolver
        for name, declaration in self.rulebook.field_declarations.items():
            if declaration.on_demand:
                evaluate = partial(self._evaluate_on_demand, name, "formula")
                self.on_demand_fields[name] = fields[name]._replace(default_factory=evaluate)
            elif declaration.die_size and (sizes_name := f"{name}_sizes") in fields:
                pool = DicePool(fields[name], declaration.die_per, partial(self._evaluate_on_demand, name, "die_size"))
                self.dice_pools[name], resolver.member_readers[name] = pool, partial(_compile_pool_member, pool)
                self.on_demand_fields[sizes_name] = fields[sizes_name]._replace(default_factory=pool.format_sizes)
        resolver.fields.update(self.on_demand_fields)

    def _evaluate_on_demand(self, name: str, attribute: str, character: Character, item: str = "") -> int:
        scope = EvaluationScope(_EMPTY_STATE, character)
        scope.variables["item"] = item
        return self.get_field_formula(name, attribute).evaluate_without_dice(scope)

    def get_procedure(self, verb: str) -> CompiledProcedure:
        """Return the compiled procedure for `verb`."""
        if verb not in self._procedures:
            self._procedures[verb] = self.compile_procedure(verb, self.rulebook.procedures[verb])
        return self._procedures[verb]

    def compile_procedure(self, verb: str, procedure: ProcedureDeclaration) -> CompiledProcedure:
        """Compile `procedure` as the verb `verb`."""
        arguments = build_arguments(procedure)
        types = {
            argument.name: _infer_value_type(argument)
            for argument in reversed(arguments.values())
            if argument.name != "who"
        }
        types |= {f"{argument.name}.minutes": NUMBER for argument in arguments.values() if argument.kind == "time"}
        blocks = self._step_compiler.compile_blocks(
            ("procedures", verb, "steps"), procedure.steps, types, procedure.who
        )
        default_values = {argument.name: argument.get_default_value() for argument in arguments.values()}
        required_keys = [key for key, argument in arguments.items() if argument.is_required]
        return CompiledProcedure(procedure, arguments, blocks, default_values, required_keys)

    def get_field_formula(self, name: str, attribute: str) -> Formula:
        """Return the compiled `attribute`, such as "formula" or "max", of the field `name`. Omitted, it is 0."""
        if (name, attribute) not in self._field_formulas:
            declaration = self.rulebook.field_declarations[name]
            source = getattr(declaration, attribute) or 0
            scope = LexicalScope({"item": TEXT} if attribute == "die_size" else {}, allows_dice=False)
            self._field_formulas[name, attribute] = self.text_compiler.compile_formula(
                ("fields", declaration.family or name, attribute), source, scope
            )
        return self._field_formulas[name, attribute]

    @cached_property
    def derived_formulas(self) -> dict[str, Formula]:
        """The formula of each sheet key that follows from other fields, in evaluation order."""
        return {key: self.get_field_formula(*origin) for key, origin in self.rulebook.derived_keys.items()}

    @cached_property
    def followed_values(self) -> dict[str, Getter[int | str]]:
        """The closure for the `follows` of each field that has one, by name and in evaluation order."""
        return {
            name: self.get_field_formula(name, "follows").evaluate_without_dice
            if declaration.kind in ("number", "die")
            else self.text_compiler.compile_text_lookup(
                ("fields", declaration.family or name, "follows"), declaration.follows
            )
            for name, declaration in self.rulebook.field_declarations.items()
            if declaration.follows
        }

    @cached_property
    def formula_inputs(self) -> frozenset[str]:
        """The sheet keys and house rules on which other fields may depend, and the maximums that limit them."""
        formulas = self.derived_formulas.values()
        names = {name for formula in formulas for name in formula.references}
        # These are read from the source, so that a command which changes none of their inputs compiles nothing.
        for declaration in self.rulebook.field_declarations.values():
            names.update(_REFERENCED_NAME.findall(f"{declaration.follows} {declaration.die_size}".lower()))
        names |= {name.removeprefix("sheet.") for name in names}
        for name in names & self.on_demand_fields.keys() & self.rulebook.field_declarations.keys():
            names.update(_REFERENCED_NAME.findall(self.rulebook.field_declarations[name].formula.lower()))
        for breakdown in self.rulebook.breakdowns:
            names.update((breakdown.items, breakdown.total.name, breakdown.first))
        names.update(pool.items for pool in self.dice_pools.values())
        names |= {name.removeprefix("load.") for name in names} | {name.rpartition(".")[0] for name in names}
        names.update(self.rulebook.purse.coins if "purse" in names else ())
        if any(formula.has_dynamic_references for formula in formulas):
            names.update(self.text_compiler.resolver.get_visible_names(LexicalScope({})))
        return frozenset(
            f"{hidden}{maximum}{name}" for name in names for hidden in ("", HIDDEN_PREFIX) for maximum in ("", "max_")
        )

    @cached_property
    def day_ends(self) -> Sequence[StepBlock]:
        """The compiled `day_ends` steps."""
        return self._step_compiler.compile_blocks(("day_ends",), self.rulebook.day_ends, {})

    @cached_property
    def revival(self) -> Sequence[StepBlock]:
        """The compiled `revival` steps."""
        return self._step_compiler.compile_blocks(("revival",), self.rulebook.revival, {})

    @cached_property
    def joining(self) -> Sequence[StepBlock]:
        """The compiled `joining` steps."""
        return self._step_compiler.compile_blocks(("joining",), self.rulebook.joining, {})

    @cached_property
    def after_pass(self) -> Sequence[StepBlock]:
        """The compiled `after_pass` steps."""
        return self._step_compiler.compile_blocks(("after_pass",), self.rulebook.after_pass, {"days": NUMBER})

    @cached_property
    def always(self) -> Sequence[StepBlock]:
        """The compiled `always` steps."""
        return self._step_compiler.compile_blocks(("always",), self.rulebook.always, {})

    @cached_property
    def reminders(self) -> Sequence[tuple[Formula, CompiledSentence]]:
        """The condition and the sentence of each reminder."""
        compiler, scope = self.text_compiler, LexicalScope({}, allows_dice=False)
        return [
            (
                compiler.compile_formula(("reminders", index, "if"), reminder.condition, scope),
                compiler.compile_sentence(("reminders", index, "say"), reminder.say, scope),
            )
            for index, reminder in enumerate(self.rulebook.reminders)
        ]

    def render_reminders(self, state: State) -> Iterator[str]:
        """Yield the sentence of each reminder that holds, for each character who is present in `state`.

        If a reminder's formula fails, its error is yielded once instead of raised, so that `status` still works.
        """
        party = state.get_present_characters()
        failed_indexes = set()
        for character in party:
            scope = EvaluationScope(state, character, party)
            for index, (condition, sentence) in enumerate(self.reminders):
                try:
                    if condition.evaluate_without_dice(scope):
                        yield collapse_whitespace(sentence.render_text(scope, character.name))
                except Refusal as error:
                    if index not in failed_indexes:
                        failed_indexes.add(index)
                        yield f"A reminder cannot be shown. {error.cause}"


def _compile_pool_member(pool: DicePool, member: str) -> Reader:
    """Return the reader of `@POOL.next`, the size of the next die, or of `@POOL.ITEM`, the size of an item's die."""

    def read_size(scope: EvaluationScope) -> int:
        character = scope.get_sheet_owner() or Character()
        scope.count_scan(character.get(pool.items))
        return pool.get_next_size(character) if member == "next" else pool.get_size(character, member)

    return read_size


def _infer_value_type(argument: ProcedureArgument) -> ValueType:
    low, high = argument.bounds
    match argument.kind:
        case "number" if high - low < _MAX_ENUMERATED_VALUES:
            return ValueType("number", [*map(str, range(low, high + 1))])
        case "choice":
            return ValueType(
                "choice" if argument.is_required or argument.declaration.default else "option", argument.choices
            )
        case "choices" | "counts":
            return ValueType("choices", argument.choices)
        case "modifier":
            return ValueType("modifier")
    return {"text": TEXT, "name": PERSON}.get(argument.kind, NUMBER)
