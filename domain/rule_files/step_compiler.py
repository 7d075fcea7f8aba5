"""Compiling lists of steps, and reporting their errors. Each routine is compiled inline, where it is used."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from ..errors import Refusal
from ..patterns import compile_lazily
from ..text import format_list, normalize_name
from .compiled import CompiledStep, CompiledTable, Formula, Getter, StepBlock
from .declarations import FormulaSource, StepDeclaration
from .diagnostics import KeyPath, NullCollector
from .resolver import NUMBER, PERSON, TEXT, LexicalScope, ValueType
from .tables import RollTable, RowDice, find_rollable_table, iter_rollable_tables, remove_row_dice, split_row_text
from .templates import SubjectPlaceholder, parse_sentence, parse_text_template, split_fold
from .text_compiler import TextCompiler

MAX_ROUTINE_DEPTH = 5
RESERVED_NAMES = ("who", "name", "roll", "result", "gained", "lost", "party", "party_size", "companion", "times", "now")

_IDENTIFIER = compile_lazily(r"[^\W\d_]\w{0,39}")
_ROWS_PER_STEP = 20


def is_identifier(name: str) -> bool:
    """Return whether `name` is valid for a field, a house rule or a variable: one lowercase word."""
    return bool(_IDENTIFIER.fullmatch(name)) and name == normalize_name(name)


def describe_name_conflict(name: str) -> str:
    """Return the message for a declaration whose `name` is reserved or already in use."""
    if name in RESERVED_NAMES:
        reserved = format_list(RESERVED_NAMES, "or")
        return f"Steps and sentences have their own use for {name}. Choose a word other than {reserved}."
    return f"{name} has a meaning already, on the sheet, the clock or the line. Choose another word."


def compile_table(
    compiler: TextCompiler, name: str, table: RollTable, scope: LexicalScope, has_own_roll: bool = False
) -> CompiledTable:
    """Compile the dice in the rows of `table`, and its `roll` unless the step that uses it `has_own_roll`."""
    path = ("tables", name.partition(".")[0])
    row_formulas = {
        dice.formula: compiler.compile_formula((*path, "rows"), dice.formula, scope)
        for row in table.numbered_rows
        if isinstance(row, str)
        for dice in split_row_text(row)
        if isinstance(dice, RowDice)
    }
    roll = None if has_own_roll else compiler.compile_formula((*path, "roll"), table.roll, scope)
    return CompiledTable(name, table, roll, row_formulas)


class _StepContext(Struct, frozen=True):
    """What a step inherits from the procedure and the routines around it."""

    scope: LexicalScope  # Each step adds the variables that it sets.
    arguments: Mapping[str, ValueType]
    clock_error: str  # Why the step may not move the clock, or "" if it may.
    routine_stack: tuple[str, ...] = ()


class StepCompiler:
    """Compiles steps, using `text_compiler` for their strings and its collector for their errors."""

    def __init__(self, text_compiler: TextCompiler) -> None:
        self._text = text_compiler
        self._rulebook, self._resolver, self._diagnostics = (
            text_compiler.rulebook,
            text_compiler.resolver,
            text_compiler.diagnostics,
        )

    def compile_blocks(
        self, path: KeyPath, steps: Sequence[StepDeclaration], arguments: Mapping[str, ValueType], who: str = ""
    ) -> list[StepBlock]:
        """Compile the `steps` at `path` into one block per `for`. `who` is the procedure's, or "" outside one."""
        party_variables, character_variables = dict(arguments), dict[str, ValueType]()
        blocks: list[StepBlock] = []
        for index, step in enumerate(steps):
            if step.audience or not blocks:
                blocks.append(StepBlock(step.audience or ("party" if who == "nobody" else "each"), []))
            audience, compiled_steps = blocks[-1].audience, blocks[-1].steps
            if step.audience and who == "nobody" and audience != "party":
                self._diagnostics.add_error((*path, index, "for"), 'No one takes part in it. Leave out who = "nobody".')
            if step.audience and path in (("always",), ("revival",), ("joining",)):
                cause = "These steps are always for each character. Leave it out."
                self._diagnostics.add_error((*path, index, "for"), cause)
            variables = party_variables | character_variables if audience == "each" else dict(party_variables)
            clock_error = "" if who else "Only a procedure can move the clock."
            if who and who != "NAME" and audience == "each":
                clock_error = 'Time would pass once for each character. Add: for = "party"'
            context = _StepContext(LexicalScope(variables, audience != "party"), arguments, clock_error)
            compiled_steps.append(self._compile_step((*path, index), step, compiled_steps, context))
            (character_variables if audience == "each" else party_variables).update(variables)
        return blocks

    def _compile_step(
        self, path: KeyPath, step: StepDeclaration, earlier: list[CompiledStep], context: _StepContext
    ) -> CompiledStep:
        """Compile the keys of `step` in the order in which they take effect. It follows the `earlier` steps."""
        text, scope = self._text, context.scope
        self._diagnostics.count_steps(path, 1)
        compiled = CompiledStep(step, is_alternative=bool(step.else_if or step.is_else))
        self._compile_conditions(path, compiled, earlier[-1] if earlier else None, scope)
        compiled.times = self._compile_optional_formula((*path, "times"), step.times, scope)
        self._compile_roll(path, compiled, context)
        compiled.assignments = [
            (name, self._compile_assignment((*path, "let", name), name, source, context))
            for name, source in step.let.items()
        ]
        if step.use:
            compiled.get_routine = self._compile_use((*path, "use"), step.use, context)
        if step.adjust:
            compiled.changes = text.compile_changes((*path, "adjust"), step.adjust, scope)
        if step.duration or step.until or step.effect:
            self._compile_effect(path, compiled, scope)
        if step.refuse:
            compiled.refusal = text.compile_sentence((*path, "refuse"), step.refuse, scope, keep_line_breaks=True)
        if step.go:
            compiled.render_place = text.compile_label((*path, "go"), step.go, scope)
        if step.say:
            compiled.sentence = text.compile_sentence((*path, "say"), step.say, scope)
        if step.story:
            compiled.story = text.compile_sentence((*path, "story"), step.story, scope)
        if step.fold:
            compiled.get_fold_amount = self._compile_fold((*path, "fold"), step.fold, scope)
        self._check_key_dependencies(path, step, scope)
        compiled.pass_ticks = self._compile_duration((*path, "pass"), step.pass_ticks, context)
        compiled.pass_minutes = self._compile_duration((*path, "pass_minutes"), step.pass_minutes, context)
        if compiled.pass_minutes and self._rulebook.clock and self._rulebook.clock.watches:
            self._diagnostics.add_error((*path, "pass_minutes"), "A clock of watches has no minutes. Use pass.")
        compiled.pass_days = self._compile_duration((*path, "pass_days"), step.pass_days, context)
        if step.go and "place" in self._resolver.fields:
            self._diagnostics.add_error((*path, "go"), "This game keeps each character's place itself.")
        compiled.changes_state = bool(compiled.changes or step.recharge or step.go or compiled.render_effect_name)
        compiled.has_outcome = bool(compiled.changes_state or step.say or step.event)
        return compiled

    def _compile_effect(self, path: KeyPath, compiled: CompiledStep, scope: LexicalScope) -> None:
        """Compile `effect`, `duration` and `until`, which make the changes of a step end."""
        step, scale, words = compiled.declaration, self._resolver.time_scale, self._resolver.recharge_words

        def check_duration(text: str) -> str:
            try:
                if scale:
                    scale.parse_duration(text)
            except Refusal as error:
                self._diagnostics.add_error((*path, "duration"), str(error))
            return text

        if not (step.duration or step.until):
            self._diagnostics.add_error((*path, "effect"), "It goes with duration or until, in the same step.")
        elif not (step.adjust or (step.effect and scope.has_sheet)):
            self._diagnostics.add_error(path, "Nothing would end. Give this step an adjust, or a character's effect.")
        if step.until and step.until not in words:
            self._diagnostics.add_unknown_name((*path, "until"), "step that recharges", step.until, words)
        if step.duration and not scale:
            self._diagnostics.add_error((*path, "duration"), "Only a game that has a [clock] can time an effect.")
        compiled.render_effect_name = self._text.compile_label((*path, "effect"), step.effect, scope)
        template = parse_text_template(step.duration)
        if any(scope.variables.get(item.name) == TEXT for item in template.substitutions):  # Checked when it is typed.
            self._text.compile_sentence((*path, "duration"), step.duration, scope)
            compiled.render_duration = self._text.compile_renderer(template, scope)
        elif step.duration:
            compiled.render_duration = self._text.compile_variants((*path, "duration"), template, scope, check_duration)

    def _compile_optional_formula(
        self, path: KeyPath, source: FormulaSource | None, scope: LexicalScope
    ) -> Formula | None:
        return None if source is None else self._text.compile_formula(path, source, scope)

    def _compile_conditions(
        self, path: KeyPath, compiled: CompiledStep, previous: CompiledStep | None, scope: LexicalScope
    ) -> None:
        step = compiled.declaration
        keys = [
            key for key, value in (("if", step.condition), ("else_if", step.else_if), ("else", step.is_else)) if value
        ]
        if len(keys) > 1:
            self._diagnostics.add_error((*path, keys[1]), "A step has just one of if, else_if and else.")
        elif compiled.is_alternative and not (previous and (previous.condition or previous.companion)):
            self._diagnostics.add_error((*path, keys[0]), "It must come right after a step that has if or else_if.")
        for key, source in (("if", step.condition), ("else_if", step.else_if)):
            if source:
                compiled.condition = self._text.compile_formula((*path, key), source, scope)
        if step.companion:
            companion_scope = replace(scope, has_sheet=True)
            compiled.companion = self._text.compile_formula((*path, "companion"), step.companion, companion_scope)
            scope.variables["companion"] = PERSON

    def _compile_roll(self, path: KeyPath, compiled: CompiledStep, context: _StepContext) -> None:
        """Compile `roll` and `table`, and declare the variables `roll` and `result`."""
        step, scope = compiled.declaration, context.scope
        if step.roll:
            compiled.roll = self._text.compile_formula((*path, "roll"), step.roll, scope)
        if step.table:
            compiled.get_table = self._compile_table((*path, "table"), step, scope)
        if step.roll or step.table:
            if conflicts := context.arguments.keys() & {"roll", "result" if step.table else "roll"}:
                self._diagnostics.add_error(
                    path, f"An argument is called {min(conflicts)}, so name these dice with let."
                )
            scope.variables["roll"] = NUMBER

    def _compile_table(self, path: KeyPath, step: StepDeclaration, scope: LexicalScope) -> Getter[CompiledTable | None]:
        tables, template = self._rulebook.tables, parse_text_template(step.table)
        # If this step does not run, `result` still holds a row of an earlier step's table.
        earlier_type = scope.variables.get("result")
        text_rows = dict.fromkeys(earlier_type.values if earlier_type else ())

        def compile_named_table(name: str) -> CompiledTable | None:
            if table := find_rollable_table(tables, name):
                text_rows.update((remove_row_dice(row), None) for row in table.numbered_rows if isinstance(row, str))
                self._diagnostics.count_steps(path, len(table.numbered_rows) // _ROWS_PER_STEP)
                return compile_table(self._text, name, table, scope, has_own_roll=bool(step.roll))
            self._diagnostics.add_unknown_name(
                path, "table to roll on called", name, dict(iter_rollable_tables(tables))
            )
            return None

        if len(template.substitutions) > 1:
            self._diagnostics.add_error(path, "A table's name may have one placeholder at most.")
        get_table = self._text.compile_variants(path, template, scope, compile_named_table, stop_at_error=False)
        scope.variables["result"] = ValueType("text", [*text_rows]) if text_rows else NUMBER
        return get_table

    def _compile_assignment(self, path: KeyPath, name: str, source: FormulaSource, context: _StepContext) -> Formula:
        """Compile one entry of `let`, and declare its variable `name`."""
        formula = self._text.compile_formula(path, source, context.scope)
        namespaces = (RESERVED_NAMES, context.arguments, self._resolver.fields, self._resolver.global_symbols)
        if not is_identifier(name):
            self._diagnostics.add_error(path, "A name is one word in lowercase, such as left_over.")
        elif any(name in namespace for namespace in namespaces):
            self._diagnostics.add_error(path, describe_name_conflict(name))
        context.scope.variables[name] = NUMBER
        return formula

    def _compile_use(self, path: KeyPath, name: str, context: _StepContext) -> Callable[[], list[CompiledStep]]:
        """Return a function that gives the steps of the routine `name`.

        In play, they are compiled on first use, unless they declare a variable that later steps can read.
        """
        if isinstance(self._diagnostics, NullCollector) and not any(
            step.let or step.roll or step.table or step.companion
            for step in self._rulebook.list_reachable_steps(self._rulebook.routines.get(name, ()))
        ):
            snapshot = replace(context, scope=replace(context.scope, variables=dict(context.scope.variables)))
            return cache(partial(self._compile_routine, path, name, snapshot))
        compiled_steps = self._compile_routine(path, name, context)
        return lambda: compiled_steps

    def _compile_routine(self, path: KeyPath, name: str, context: _StepContext) -> list[CompiledStep]:
        compiled_steps: list[CompiledStep] = []
        if name not in self._rulebook.routines:
            self._diagnostics.add_unknown_name(path, "routine", name, self._rulebook.routines)
        elif name in context.routine_stack:
            self._diagnostics.add_error(path, f"{name} would use itself, and never end. To repeat a step, use times.")
        elif len(context.routine_stack) >= MAX_ROUTINE_DEPTH:
            self._diagnostics.add_error(
                path, f"It is past the limit of {MAX_ROUTINE_DEPTH} routines, one within another."
            )
        else:
            inner_context = replace(context, routine_stack=(*context.routine_stack, name))
            for index, step in enumerate(self._rulebook.routines[name]):
                step_path = ("routines", name, index)
                if step.audience:
                    self._diagnostics.add_error((*step_path, "for"), "A routine is for whoever uses it. Leave it out.")
                compiled_steps.append(self._compile_step(step_path, step, compiled_steps, inner_context))
        return compiled_steps

    def _compile_fold(self, path: KeyPath, text: str, scope: LexicalScope) -> Getter[int]:
        """Check the `fold` sentence `text`, and return a closure for the amount that the step adds to its total."""
        self._text.compile_sentence(path, text, replace(scope, variables=scope.variables | {"times": NUMBER}))
        placeholders = parse_sentence(text).placeholders
        if len(placeholders) > 1 or any(isinstance(part, SubjectPlaceholder) for part in split_fold(text)[1].parts):
            example = "{who} {spends|spend} {times watch|watches} on the road."
            cause = f"A fold counts one thing, and has {{who}} and its verb only at the start: {example}"
            self._diagnostics.add_error(path, cause)
        if placeholders and placeholders[0].name != "times":
            return self._resolver.resolve_name(placeholders[0].name, scope).compile_number_reader()
        return lambda scope: 1

    def _check_key_dependencies(self, path: KeyPath, step: StepDeclaration, scope: LexicalScope) -> None:
        """Report keys of `step` that need another key, exclude another key, or need a character."""
        for key, is_given, required_key, has_required_key in (
            ("overrule", step.overrule is not None, "refuse", step.refuse),
            ("fold", step.fold, "say", step.say),
            ("story", step.story, "say", step.say),
            ("recap", step.recap, "say", step.say),
        ):
            if is_given and not has_required_key:
                self._diagnostics.add_error((*path, key), f"It goes with {required_key}, in the same step.")
        if step.fold and step.recap:
            self._diagnostics.add_error((*path, "recap"), "A step has recap or fold, and not both.")
        for key, value in (("die", step.die), ("retire", step.retire), ("recharge", step.recharge)):
            if value and not scope.has_sheet:
                self._diagnostics.add_error((*path, key), 'This step is for the party. Add: for = "each"')

    def _compile_duration(self, path: KeyPath, source: FormulaSource | None, context: _StepContext) -> Formula | None:
        formula = self._compile_optional_formula(path, source, context.scope)
        if formula and not self._rulebook.clock:
            self._diagnostics.add_error(path, "Only a file that has its own [clock] can move it.")
        elif formula and context.clock_error:
            self._diagnostics.add_error(path, context.clock_error)
        return formula
