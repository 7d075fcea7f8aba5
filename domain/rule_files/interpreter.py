"""Running compiled steps. State changes only through `DecisionContext.emit`.

A step emits ordinary events, so that later changes and the game's hooks see each one. It then replaces them in the
entry's event list with one `Outcome` that has the same effect, and that also holds the step's sentence.
"""

from collections.abc import Sequence
from typing import Any

from ..changes import get_applicable_change, kill_character
from ..decision_context import DecisionContext
from ..dice.expression import Result
from ..effects.recharge import get_rechargeable_fields, recharge_field
from ..effects.recording import EffectRecorder, apply_permanent_change, release_assigned_values
from ..effects.timers import end_effects_on_words
from ..errors import Refusal
from ..events import CharacterRetired, Event, ListAdjusted, NumberAdjusted, TraitSet
from ..fields import Change, Field, format_value
from ..hints import parse_hint
from ..payments import CoinsExchanged
from ..state import Character, format_names
from ..text import clean_label, collapse_whitespace, truncate_text
from .compiled import CompiledChange, CompiledSentence, CompiledStep, Formula, StepBlock
from .events import Outcome
from .program import Program
from .scope import CHARACTERS_PER_STEP, ITEMS_PER_STEP, EvaluationScope
from .sheets import find_changed_character_ids, synchronize_shared_fields
from .time_advance import advance_clock

MAX_REPETITIONS = 100
MAX_LIST_LENGTH = 1_000


class StepInterpreter:
    """One run of some steps of `program`, for `party`.

    `title` is the purpose of its dice. `arguments` become the party's variables. `day` marks its outcomes as part of
    that day's end, when one entry passes several days.
    """

    def __init__(
        self,
        context: DecisionContext[Any],
        program: Program,
        title: str,
        party: Sequence[Character],
        arguments: dict[str, Any] | None = None,
        day: int = 0,
    ) -> None:
        self.context, self.program, self.title, self.party, self._day = context, program, title, party, day
        self.party_scope = EvaluationScope(context.state, None, party, arguments)
        self.character_scopes = [self.party_scope.with_character(character) for character in party]

    def run_blocks(self, blocks: Sequence[StepBlock]) -> None:
        """Run each of `blocks` for its audience. One character finishes a block before the next character starts it."""
        for block in blocks:
            if block.audience == "each":
                scopes = self.character_scopes
            elif block.audience == "party":
                scopes = [self.party_scope]
            else:
                scopes = [first := self.party_scope.with_character(self.party[0])]
                first.variables = first.party_variables  # The first character rolls for everyone.
            for scope in scopes:
                self._run_steps(block.steps, scope, self.title)

    def _run_steps(self, steps: Sequence[CompiledStep], scope: EvaluationScope, purpose: str) -> None:
        context, is_branch_taken = self.context, False
        for step in steps:
            if is_branch_taken and step.is_alternative:
                continue
            is_branch_taken = False
            if step.condition and not step.condition.evaluate_total(context, scope, purpose):
                continue
            if step.companion and not self._find_companion(step.companion, scope, purpose):
                continue
            if step.refusal and context.is_kept and not step.declaration.overrule:
                continue  # A kept entry continues as if the condition were false.
            is_branch_taken, event_count = True, len(context.events)
            if step.times:
                for _ in range(self._count_repetitions(step.times, scope, purpose)):
                    self._execute_step(step, scope, purpose)
            else:
                self._execute_step(step, scope, purpose)
            if step.declaration.stop:
                return
            if len(context.events) != event_count and scope.character and not context.state.is_active(scope.character):
                return

    def _find_companion(self, condition: Formula, scope: EvaluationScope, purpose: str) -> bool:
        """Set `companion` to the first other character present who meets `condition`. Return whether there is one."""
        others = (other for other in self.context.state.get_present_characters() if other is not scope.character)
        matches = (
            candidate
            for candidate in others
            if condition.evaluate_total(self.context, scope.with_character(candidate), purpose)
        )
        scope.variables["companion"] = companion = next(matches, None)
        return companion is not None

    def _count_repetitions(self, times: Formula, scope: EvaluationScope, purpose: str) -> int:
        if (count := times.evaluate_total(self.context, scope, purpose)) > MAX_REPETITIONS:
            raise Refusal(
                f"A step can happen at most {MAX_REPETITIONS} times, not {count:,}. Split it into several entries."
            )
        return count

    def _execute_step(self, step: CompiledStep, scope: EvaluationScope, purpose: str) -> None:
        context, declaration, variables, character = self.context, step.declaration, scope.variables, scope.character
        context.consume_step_budget(1)
        if step.roll:
            variables["roll"] = step.roll.evaluate_total(context, scope, purpose)
        if step.get_table:
            if not (rolled := step.get_table(scope)):
                raise Refusal(f'For these values, "{declaration.table}" names no table to roll on.')
            if rolled.roll:
                variables["roll"] = rolled.roll.evaluate_total(context, scope, rolled.name)
            variables["result"] = rolled.roll_row(context, scope, variables["roll"])
        for name, formula in step.assignments:
            variables[name] = formula.evaluate_total(context, scope, name.replace("_", " "))
        if step.refusal:
            self._refuse_command(step.refusal, scope, can_force=bool(declaration.overrule))
        if step.get_routine:
            self._run_steps(step.get_routine(), scope, declaration.use)
        if step.has_outcome:
            self._emit_outcome(step, scope)
        if declaration.die and character:
            kill_character(context, character, declaration.die if isinstance(declaration.die, str) else "")
        if declaration.retire and character and not character["retired"]:
            context.emit(CharacterRetired(who=character.id))
        if step.pass_days or step.pass_ticks or step.pass_minutes:
            days, ticks, minutes = (
                duration.evaluate_total(context, scope, purpose) if duration else 0
                for duration in (step.pass_days, step.pass_ticks, step.pass_minutes)
            )
            self._advance_clock(days, ticks, minutes)

    def _refuse_command(self, sentence: CompiledSentence, scope: EvaluationScope, can_force: bool) -> None:
        subjects = scope.get_subjects()
        cause, _, advice = sentence.render_text(scope, format_names(subjects), len(subjects) > 1).partition("\n")
        hints = [parse_hint(line, self.context.ruleset.commands) for line in advice.splitlines()]
        if not can_force:
            raise Refusal(cause, *hints)
        self.context.refuse_unless_forced(cause, *hints)

    def _emit_outcome(self, step: CompiledStep, scope: EvaluationScope) -> None:
        """Emit the changes of `step`, and merge their events into one `Outcome` with its sentence."""
        context, declaration, subjects = self.context, step.declaration, scope.get_subjects()
        attributes: dict[str, Any] = {}
        unmerged_events: list[Event] = []
        source = self.title
        if step.changes_state:
            events, source = self._apply_changes(step, scope)
            attributes, unmerged_events = _merge_events(events)
            if step.changes or declaration.recharge:
                scope.gains = attributes.get("gains", ())
        if step.sentence:
            attributes["say"], attributes["values"] = step.sentence.stored_text, step.sentence.format_values(scope)
            length = len(attributes["say"]) + sum(map(len, attributes["values"]))
            if step.story:
                attributes["story"] = (step.story.stored_text, *step.story.format_values(scope))
                length += sum(map(len, attributes["story"]))
            context.consume_step_budget(length // CHARACTERS_PER_STEP + scope.take_scan_cost())
        elif attributes:  # So that `why` can name the source of the change.
            attributes["values"] = (source,)
        if declaration.event:
            attributes["kind"] = declaration.event
        if attributes and (recap := declaration.fold or declaration.recap):
            attributes["recap"] = recap
            if step.get_fold_amount:
                attributes["amount"] = step.get_fold_amount(scope)
        if attributes:
            unmerged_events.insert(
                0, Outcome(who=tuple([subject.id for subject in subjects]), day=self._day, **attributes)
            )
        if len(unmerged_events) > 1:  # Change is made before the payment that needs it.
            unmerged_events.sort(key=lambda event: type(event) is not CoinsExchanged)
        context.events += unmerged_events
        context.consume_step_budget(len(subjects))

    def _apply_changes(self, step: CompiledStep, scope: EvaluationScope) -> tuple[list[Event], str]:
        """Apply the changes of `step`. Return their events, which are removed from the entry's, and their source."""
        context, declaration = self.context, step.declaration
        if declaration.recharge and scope.character:
            context.recharges.append((scope.character.id, declaration.recharge))
            end_effects_on_words(context, scope.character, declaration.recharge)
        start = len(context.events)
        recorder = self._create_recorder(step, scope) if step.render_effect_name else None
        for get_change in step.changes:
            if change := get_change(scope):
                self._apply_change(change, scope, recorder)
        if recorder:
            recorder.start_effects()
        if declaration.recharge and scope.character:
            self._recharge_fields(scope.character, declaration.recharge)
        if self.program.rulebook.shared_keys:
            synchronize_shared_fields(context, self.program, context.events[start:])
        if step.render_place:
            context.emit(Outcome(who=(), place=clean_label(step.render_place(scope), "place")))
        events = context.events[start:]
        del context.events[start:]
        return events, recorder.name if recorder and declaration.effect else self.title

    def _create_recorder(self, step: CompiledStep, scope: EvaluationScope) -> EffectRecorder | None:
        """Return the recorder of the effect that `step` starts, or None if its duration is an omitted argument."""
        duration = step.render_duration(scope) if step.render_duration else ""
        if not (duration or step.declaration.until):
            return None
        name = (step.render_effect_name and step.render_effect_name(scope)) or self.title.replace("-", " ").capitalize()
        recorder = EffectRecorder(
            self.context, truncate_text(collapse_whitespace(name)), duration, step.declaration.until
        )
        if scope.character and not step.changes:
            recorder.add_character(scope.character)
        return recorder

    def _apply_change(self, compiled: CompiledChange, scope: EvaluationScope, recorder: EffectRecorder | None) -> None:
        if not (target := compiled.get_target(scope)):
            return
        context, field = self.context, compiled.field
        length = len(target.get(field.name, ())) if field.is_list else 0
        context.consume_step_budget(1 + length // ITEMS_PER_STEP)
        change: Change | None = compiled.render_change(context, scope)
        if length >= MAX_LIST_LENGTH and change and change.op == "+":
            raise Refusal(
                f"{target.name}'s {compiled.name} is at the limit of {MAX_LIST_LENGTH:,} things that rules can add to."
            )
        if change and (field.kind == "list" or change.value == "max"):
            change = get_applicable_change(context, target, change)
        if not change or not (change.value or change.op == "="):
            return

        def evaluate_amount(text: str) -> Result:
            return compiled.get_formula(text).evaluate_result(context, scope, compiled.name)

        if recorder:
            recorder.apply_change(target, change, evaluate_amount)
        elif not self._is_redundant(target, field, change):
            apply_permanent_change(context, target, change, evaluate_amount)
        elif context.state.effects:
            release_assigned_values(context, target, change)

    def _is_redundant(self, target: Character, field: Field, change: Change) -> bool:
        """Return whether `change` sets a number or a flag of `target` to the value that it already has."""
        if change.op != "=" or field.kind not in ("number", "flag"):
            return False
        value = target[field.name] if field.name in target else field.get_empty_value()
        return bool(
            value == self.context.ruleset.get_maximum(target, field)
            if change.value == "max"
            else format_value(value) == change.value
        )

    def _recharge_fields(self, character: Character, words: Sequence[str]) -> None:
        fields = get_rechargeable_fields(self.context.state, words)
        self.context.consume_step_budget((len(fields) + len(self.context.state.custom_fields)) // ITEMS_PER_STEP)
        for field in fields:
            # Most sheets lack most optional resources, such as the higher spell slots.
            if (
                not (field.optional and field.maximum_field)
                or field.name in character
                or field.maximum_field in character
            ):
                recharge_field(self.context, character, field, is_step=True)

    def _advance_clock(self, days: int, ticks: int, minutes: int) -> None:
        """Move the clock, and run `day_ends` at each midnight."""
        scale = self.context.state.get_time_scale()
        assert scale
        duration = days * scale.day_length + ticks * scale.tick_length + minutes
        advance_clock(
            self.context, scale, duration, self._end_day if self.program.day_ends else None, self._after_timers
        )

    def _after_timers(self, events: Sequence[Event]) -> None:
        """Update shared fields and run the `always` steps for `events`, before any more time passes."""
        synchronize_shared_fields(self.context, self.program, events)
        run_always_steps(self.context, self.program, events)

    def _end_day(self, day: int) -> None:
        context = self.context
        context.consume_step_budget(1)
        if party := context.state.get_present_characters():
            start = len(context.events)
            StepInterpreter(context, self.program, "the day's end", party, day=day).run_blocks(self.program.day_ends)
            run_always_steps(context, self.program, context.events[start:], day)


def run_always_steps(context: DecisionContext[Any], program: Program, events: Sequence[Event], day: int = 0) -> None:
    """Run the `always` steps of `program` for each active character whose sheet `events` changed."""
    state = context.state
    if program.rulebook.always and (ids := find_changed_character_ids(state, events)):
        party = [character for id in ids if state.is_active(character := state.characters[id])]
        StepInterpreter(context, program, "the rules", party, day=day).run_blocks(program.always)


def _merge_events(events: Sequence[Event]) -> tuple[dict[str, Any], list[Event]]:
    """Return the `Outcome` attributes that equal the plain changes in `events`, and the remaining events."""
    gains: list[tuple[int, str, int]] = []
    moves: list[tuple[int, str, str, int]] = []
    sets: list[tuple[int, str, Any]] = []
    place, unmerged_events = "", []
    for event in events:
        if type(event) is NumberAdjusted:
            gains += [(event.who, event.field, event.amount)] if event.amount else []
        elif type(event) is ListAdjusted:
            for items, sign in ((event.gained, 1), (event.lost, -1)):
                moves += [(event.who, event.field, item, sign * event.counts.get(item, 1)) for item in items]
        elif type(event) is TraitSet:
            sets.append((event.who, event.field, event.value))
        elif type(event) is Outcome and not event.who:  # A shared field on the other sheets, or the party's place.
            gains += event.gains
            moves += event.moves
            sets += event.sets
            place = event.place or place
        else:
            unmerged_events.append(event)
    attributes = {"gains": tuple(gains), "moves": tuple(moves), "sets": tuple(sets), "place": place}
    return {name: value for name, value in attributes.items() if value}, unmerged_events
