"""The output of the compiler: formulas, sentences, changes and steps whose names are resolved to closures."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from ..decision_context import MAX_STEPS_PER_ENTRY, DecisionContext
from ..dice.evaluator import Evaluator, RollLog
from ..dice.expression import Result, build_result, locate_error
from ..errors import Refusal
from ..fields import Change, Field
from ..state import Character
from ..text import check_number_limit
from .declarations import Audience, StepDeclaration
from .diagnostics import KeyPath, format_key_path
from .scope import CHARACTERS_PER_STEP, ITEMS_PER_STEP, EvaluationScope
from .tables import RolledRow, RollTable, Row, remove_row_dice, split_row_text
from .templates import SentenceTemplate

type Getter[T] = Callable[[EvaluationScope], T]


class Formula:
    """A compiled formula. If it fails at run time, the error names `source`, `path` and the character."""

    __slots__ = (
        "_compile_deferred",
        "_evaluator",
        "_may_roll",
        "_path",
        "_source",
        "_step_cost",
        "has_dynamic_references",
        "references",
    )

    def __init__(
        self,
        source: str,
        path: KeyPath,
        evaluator: Evaluator[EvaluationScope],
        *,
        may_roll: bool = False,
        references: frozenset[str] = frozenset(),
        has_dynamic_references: bool = False,
    ) -> None:
        self._compile_deferred: Callable[[], Formula] | None = None
        self._source, self._path, self._evaluator, self._may_roll = source, path, evaluator, may_roll
        self._step_cost = 1 + len(source) // CHARACTERS_PER_STEP if source else 0
        self.references = references  # The names that it reads,
        self.has_dynamic_references = has_dynamic_references  # unless a placeholder selects one: `@slots{level}`.

    @classmethod
    def defer(cls, source: str, path: KeyPath, compile_formula: Callable[[], Formula]) -> Formula:
        """Return a step's formula, which calls `compile_formula` when it is first evaluated. It has no `references`."""
        formula = cls(source, path, lambda scope: 0, may_roll=True)
        formula._compile_deferred = compile_formula
        return formula

    def _finish_compiling(self) -> None:
        if compile_formula := self._compile_deferred:
            compiled = compile_formula()
            self._evaluator, self._may_roll = compiled._evaluator, compiled._may_roll
            self._compile_deferred = None

    def evaluate_without_dice(self, scope: EvaluationScope) -> int:
        """Return the value of a formula that has no dice, without charging a step budget."""
        try:
            return check_number_limit(math.floor(self._evaluator(scope)))
        except Refusal as error:
            raise self._locate_error(error, scope) from None

    def evaluate_total(self, context: DecisionContext[Any], scope: EvaluationScope, purpose: str) -> int:
        """Return the value, and charge the step budget of `context`. Any dice are recorded under `purpose`."""
        if self._may_roll:
            if self._compile_deferred:
                self._finish_compiling()
                return self.evaluate_total(context, scope, purpose)
            scope.rolls = RollLog(partial(context.dice.roll, scope.character.id if scope.character else None, purpose))
        try:
            value = self._evaluator(scope)
            total = value if type(value) is int else math.floor(value)
            if self._may_roll:
                check_number_limit(total)
        except Refusal as error:
            raise self._locate_error(error, scope) from None
        context.step_count += self._step_cost
        if context.step_count > MAX_STEPS_PER_ENTRY or scope.scanned_count >= ITEMS_PER_STEP:
            context.consume_step_budget(scope.take_scan_cost())
        return total

    def evaluate_result(self, context: DecisionContext[Any], scope: EvaluationScope, purpose: str) -> Result:
        """Evaluate as `evaluate_total` does, and return the total together with the faces rolled."""
        total = self.evaluate_total(context, scope, purpose)
        return build_result(total, scope.rolls) if self._may_roll else Result(check_number_limit(total), (), ())

    def _locate_error(self, error: Refusal, scope: EvaluationScope) -> Refusal:
        name = scope.character.get("name", "") if scope.character else "the party"
        return locate_error(error, self._source, format_key_path(self._path), name)


class CompiledSentence(Struct, frozen=True):
    """A sentence, and a closure that formats each of its placeholders."""

    template: SentenceTemplate
    formatters: Sequence[Getter[str]]  # In the order of `template.placeholders`.
    stored_text: str  # For `Outcome.say`.

    def format_values(self, scope: EvaluationScope) -> tuple[str, ...]:
        """Return the text of each placeholder in order, for `Outcome.values`."""
        return tuple([format_value(scope) for format_value in self.formatters])

    def render_text(self, scope: EvaluationScope, subject: str, is_plural: bool = False) -> str:
        """Return the plain sentence, with `subject` for `{who}`."""
        texts = dict(zip(self.template.placeholders, self.format_values(scope), strict=True))
        return self.template.render_text(texts.__getitem__, subject, is_plural)


class CompiledChange(Struct, frozen=True):
    """One change of a step's `adjust`."""

    name: str  # Of the field, as the file spells it.
    field: Field
    get_target: Getter[Character | None]
    render_change: Callable[[DecisionContext[Any], EvaluationScope], Change]
    get_formula: Callable[[str], Formula]  # For an amount or an item count within the change's value.


class CompiledTable(Struct, frozen=True):
    """The table that a step rolls on. `roll` is None if the step has a roll of its own."""

    name: str
    table: RollTable
    roll: Formula | None
    row_formulas: Mapping[str, Formula]  # The dice in the rows' text, by their source.

    def roll_row(self, context: DecisionContext[Any], scope: EvaluationScope, number: int) -> Row:
        """Return the row for `number`, with each formula in its text replaced by a newly rolled total."""
        row = self.table.get_row(number)
        if not (self.row_formulas and isinstance(row, str)):
            return row
        row_name = remove_row_dice(row)
        purpose = f"{self.name}: {row_name}"
        parts = [
            part
            if isinstance(part, str)
            else part.format_total(self.row_formulas[part.formula].evaluate_total(context, scope, purpose))
            for part in split_row_text(row)
        ]
        rolled = RolledRow("".join(parts))
        rolled.row_name = row_name
        return rolled


class CompiledStep(Struct):
    """The closures for the keys of one step. Keys that need none are read from `declaration`."""

    declaration: StepDeclaration
    is_alternative: bool  # It has `else_if` or `else`.
    condition: Formula | None = None
    companion: Formula | None = None
    times: Formula | None = None
    roll: Formula | None = None
    get_table: Getter[CompiledTable | None] | None = None
    assignments: Sequence[tuple[str, Formula]] = ()
    refusal: CompiledSentence | None = None
    get_routine: Callable[[], Sequence[CompiledStep]] | None = None
    changes: Sequence[Getter[CompiledChange | None]] = ()
    render_effect_name: Getter[str] | None = None  # Set if the step starts an effect.
    render_duration: Getter[str] | None = None
    render_place: Getter[str] | None = None
    sentence: CompiledSentence | None = None
    story: CompiledSentence | None = None
    get_fold_amount: Getter[int] | None = None
    pass_minutes: Formula | None = None
    pass_days: Formula | None = None
    pass_ticks: Formula | None = None
    has_outcome: bool = False  # Whether it has a sentence, a change or anything else that an `Outcome` records.
    changes_state: bool = False  # Whether that includes a change.


class StepBlock(Struct, frozen=True):
    """The steps from one `for` up to the next."""

    audience: Audience
    steps: list[CompiledStep]
