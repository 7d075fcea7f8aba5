"""Deciding a stored procedure call: evaluating its arguments, and running its steps."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from ..decision_context import DecisionContext
from ..errors import Refusal
from ..game_time import TimeScale
from ..items import Item, apply_count_changes, parse_items
from ..state import PARTY, Character
from ..text import normalize_name, truncate_text
from ..verbs.perform import Perform
from .arguments import ProcedureArgument
from .events import Outcome
from .interpreter import StepInterpreter
from .program import CompiledProcedure, Program
from .scope import ChoiceValue


def run_procedure(context: DecisionContext[Any], program: Program, command: Perform) -> None:
    """Run the procedure that `command` names. If no step has a sentence, the entry begins with a default one."""
    verb = command.procedure
    procedure = program.get_procedure(verb)
    values = _bind_arguments(context, command, procedure)
    named = values.pop("who", None) or ()
    refs = () if named == PARTY else named if isinstance(named, tuple) else (named,)
    party = [] if procedure.declaration.who == "nobody" else context.get_actors(refs)
    interpreter = StepInterpreter(context, program, verb, party, values)
    for argument in procedure.arguments.values():
        if (value := values.get(argument.name)) and (evaluate := _ARGUMENT_EVALUATORS.get(argument.kind)):
            values[argument.name] = evaluate(interpreter, argument, value)
    if not refs:
        _sort_scopes_by_mention(interpreter, command)
    interpreter.run_blocks(procedure.blocks)
    if verb == "pass" and program.rulebook.after_pass and "pass" not in program.rulebook.own_procedures:
        _run_after_pass(context, program, values["time"])
    if not any(type(event) is Outcome and event.say for event in context.events):
        ids, title = tuple(character.id for character in party), verb.replace("-", " ").capitalize()
        context.events.insert(0, Outcome(who=ids, say="{0}: {who}." if party else "{0}.", values=(title,)))


def _run_after_pass(context: DecisionContext[Any], program: Program, ticks: int) -> None:
    """Run the `after_pass` steps for everyone present, if `ticks` is at least one full day."""
    assert program.rulebook.clock
    if (days := ticks // program.rulebook.clock.ticks_per_day) and (party := context.state.get_present_characters()):
        StepInterpreter(context, program, "pass", party, {"days": days}).run_blocks(program.after_pass)


def _sort_scopes_by_mention(interpreter: StepInterpreter, command: Perform) -> None:
    """Put the characters that `command`'s `each` arguments name first, in that order, so they take dice in it."""
    each_values: list[Any] = [value for _, kind, value in command.typed if kind == "each"]
    if mentioned_ids := [id for counts in each_values for id, _ in counts]:
        ranks = {id: rank for rank, id in enumerate(dict.fromkeys(mentioned_ids))}
        interpreter.character_scopes.sort(
            key=lambda scope: ranks.get(scope.character.id if scope.character else 0, len(ranks))
        )


def _bind_arguments(context: DecisionContext[Any], command: Perform, procedure: CompiledProcedure) -> dict[str, Any]:
    """Return each argument's value by name. They are validated again, as a correction may have changed the rules."""
    arguments, values, typed_keys = procedure.arguments, procedure.default_values.copy(), []
    for key, kind, value in command.typed:
        if kind == "one" and "NAME" not in arguments:
            key, kind = "NAMES", "some"  # An entry that names one character stays valid under rules that take several.
        if not (argument := arguments.get(key)) or argument.kind != kind:
            raise Refusal(f"At this point, {command.procedure} takes no such {truncate_text(key)}.")
        is_bounded = kind in {"number", "choice", "choices", "counts", "each"}
        values[argument.name] = (
            argument.argument_type.resolve(value, context.state, context.ruleset) if is_bounded else value
        )
        typed_keys.append(key)
    for key in procedure.required_keys:
        if key not in typed_keys:
            raise Refusal(f"At this point, {command.procedure} needs {key}.")
    return values


def _roll_amount(interpreter: StepInterpreter, argument: ProcedureArgument, formula: str | int) -> int:
    """Roll `formula` once for all participants. It can read a sheet only if there is exactly one."""
    owner = interpreter.party[0] if len(interpreter.party) == 1 else None
    if not owner and "@" in str(formula):
        raise Refusal(
            f"One {argument.name} serves them all, so it cannot read a sheet. Type a number, or name just one."
        )
    total, faces, _ = interpreter.context.evaluate_amount(owner, interpreter.title, str(formula))
    if total < 0 and not faces:
        raise Refusal(f"{argument.usage} cannot be less than 0. Type it like 3 or 2d6+3.")
    return max(0, total)


def _assign_counts(
    interpreter: StepInterpreter, argument: ProcedureArgument, counts: tuple[tuple[int, int], ...]
) -> int:
    """Give each character in `counts` their own value of `argument`. Return 0, the value for everyone else."""
    scopes = {scope.character.id: scope for scope in interpreter.character_scopes if scope.character}
    for id, count in counts:
        if id not in scopes:
            name = interpreter.context.actor(id).name
            raise Refusal(
                f"{name} takes no part in this {interpreter.title}.", f"Name them too, or drop their {argument.key}."
            )
        scopes[id].variables[argument.name] = count
    return 0


def _mark_characters(interpreter: StepInterpreter, argument: ProcedureArgument, ids: tuple[int, ...]) -> int:
    """Give `argument` the value 1 for each character in `ids`. Return 0, the value for everyone else."""
    return _assign_counts(interpreter, argument, tuple((id, 1) for id in ids))


def _defer_modifier(
    interpreter: StepInterpreter, argument: ProcedureArgument, formula: str
) -> Callable[[Character | None], int]:
    """Return a function that rolls `formula` with the dice and the sheet of one character."""
    evaluate = partial(interpreter.context.evaluate_amount, purpose=argument.name, formula=formula)
    return lambda character: evaluate(character).total


def _parse_duration(interpreter: StepInterpreter, argument: ProcedureArgument, text: str) -> int:
    """Return the whole ticks in `text`, such as `3` or `1h30m`, and set `NAME.minutes` to the remaining minutes."""
    scale: TimeScale | None = interpreter.context.state.get_time_scale()
    assert scale
    ticks, minutes = divmod(scale.parse_duration(str(text)), scale.tick_length)
    interpreter.party_scope.variables[f"{argument.name}.minutes"] = minutes
    return ticks


def _find_character(interpreter: StepInterpreter, argument: ProcedureArgument, id: int) -> Character:
    return interpreter.context.actor(id)


def _count_choices(interpreter: StepInterpreter, argument: ProcedureArgument, words: tuple[str, ...]) -> list[Item]:
    """Return `words`, such as `str:1`, as a list of counted items."""
    return apply_count_changes((), {ChoiceValue(word): count for word, count in parse_items(",".join(words)).items()})


def _validate_distinct(
    interpreter: StepInterpreter, argument: ProcedureArgument, choices: tuple[str, ...]
) -> tuple[str, ...]:
    if duplicates := [choice for choice, count in Counter(choices).items() if count > 1]:
        raise Refusal(f"{argument.key} has {duplicates[0]} twice, and takes each choice once.")
    return choices


# By kind of argument: turns the stored value into the value that steps see.
_ARGUMENT_EVALUATORS: dict[str, Callable[[StepInterpreter, ProcedureArgument, Any], Any]] = {
    "dice": _roll_amount,
    "each": _assign_counts,
    "names": _mark_characters,
    "modifier": _defer_modifier,
    "counts": _count_choices,
    "choices": _validate_distinct,
    "time": _parse_duration,
    "name": _find_character,
    "choice": lambda interpreter, argument, word: ChoiceValue(normalize_name(word)),
}
