"""Keeping sheets consistent with a rule file: defaults, derived fields, and fields that the party shares."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from ..changes import clamp_to_maximum
from ..decision_context import DecisionContext
from ..effects.events import EffectEnded, EffectRevised, EffectStarted
from ..errors import Refusal
from ..events import CharacterAdded, Event, HouseRuleSet, SpokenEvent
from ..fields import DIE_SIZES, Field, format_value, require_fields, set_default_value_and_maximum
from ..hints import NameHint
from ..items import unpack_item
from ..state import Character, State
from ..text import find_closest_name, format_list, quote_name, split_sheet_items, truncate_text
from .declarations import FieldDeclaration
from .dice_pools import DicePool
from .events import Outcome, RulesAdopted, TimePassed
from .program import Program
from .rulebook import Rulebook, is_among
from .scope import EvaluationScope

EVENTS_WITHOUT_DERIVATION = frozenset((Outcome, TimePassed, EffectStarted, EffectRevised, EffectEnded))
"""The events after which no derived field needs an update: they change no sheet, or their step has made it."""

_FOLLOWED_KEY = "_followed"  # The sheet key of the latest result of each `follows`, by field name, unless it is empty.
_TYPO_SIMILARITY = 0.75


def build_new_sheet(state: State, program: Program, explicit_values: dict[str, Any]) -> dict[str, Any]:
    """Validate the `explicit_values` of `add`, and return them with every default and derived field."""
    rulebook = program.rulebook
    require_fields(
        explicit_values,
        *_find_missing_fields(rulebook, explicit_values),
        get_example_value=partial(_get_example_value, rulebook),
    )
    for key, value in explicit_values.items():
        rulebook.check_choices(key, value)
    other_sheet: dict[str, Any] = next(iter(state.get_party_sheets()), {})
    shared_values = {key: other_sheet[key] for key in sorted(rulebook.shared_keys) if key in other_sheet}
    sheet = _complete_sheet(state, program, shared_values | explicit_values)
    for field in rulebook.fields.values():
        if field.name in explicit_values and field.maximum_field in rulebook.derived_keys:
            field.check_range(explicit_values[field.name], sheet[field.maximum_field])
    return sheet


def check_for_typos(
    context: DecisionContext[Any], rulebook: Rulebook, name: str, text: str, held_items: Sequence[Any] = ()
) -> None:
    """Raise `Refusal`, unless forced, if `text` misspells a suggestion of the field `name`, which has `refuse_typos`.

    A word in `held_items` is accepted.
    """
    if not ((declaration := rulebook.field_declarations.get(name)) and declaration.refuse_typos):
        return
    known_words = [*declaration.suggestions, *(unpack_item(item)[0] for item in held_items)]
    for word in split_sheet_items(text) if declaration.kind == "items" else [text]:
        word = word.partition(":")[0].strip()
        if not is_among(word, known_words) and (
            match := find_closest_name(word, declaration.suggestions, _TYPO_SIMILARITY)
        ):
            context.refuse_unless_forced(
                f'"{truncate_text(word)}" is not a known value of {name}.', NameHint(match, inline=True)
            )


def _get_example_value(rulebook: Rulebook, name: str) -> object:
    field = rulebook.fields[name]
    if field.kind in ("number", "die"):
        return field.clamp_value(8)
    return "no" if field.kind == "flag" else quote_name(next(iter(rulebook.get_choices(name)), "TEXT"))


def _find_missing_fields(rulebook: Rulebook, explicit_values: dict[str, Any]) -> list[str]:
    required = (
        rulebook.fields[name] for name, declaration in rulebook.field_declarations.items() if declaration.required
    )
    return [
        field.name
        for field in required
        if field.name not in explicit_values and field.maximum_field not in explicit_values
    ]


def _complete_sheet(
    state: State, program: Program, explicit_values: dict[str, Any], character_name: str = ""
) -> dict[str, Any]:
    """Return `explicit_values` with every default and derived field. `character_name` is for error messages."""
    rulebook, sheet = program.rulebook, Character(explicit_values, _id=0, name=character_name)
    scope = EvaluationScope(state, sheet)

    def evaluate_attribute(name: str, attribute: str) -> int:
        return program.get_field_formula(name, attribute).evaluate_without_dice(scope)

    def evaluate_default(name: str, maximum: int) -> int:
        return maximum if rulebook.field_declarations[name].default == "max" else evaluate_attribute(name, "default")

    def initialize_field(name: str, declaration: FieldDeclaration) -> None:
        field = rulebook.fields[name]
        is_given = field.name in sheet or field.maximum_field in explicit_values
        if declaration.follows and (result := program.followed_values[name](scope)):
            followed[name] = result
            if not is_given:
                sheet[field.name], is_given = _convert_followed_result(field, declaration, result), True
        if declaration.formula:
            sheet[field.name] = evaluate_attribute(name, "formula")
        elif field.kind != "number":
            if not is_given and declaration.default is not None:
                sheet[field.name] = field.parse_value(format_value(declaration.default))
        elif declaration.own_max:
            if is_given or not field.optional:
                set_default_value_and_maximum(
                    sheet, field, 0 if is_given else field.clamp_value(evaluate_default(name, field.high))
                )
        elif is_given or not field.optional or field.maximum_field:
            maximum = field.high
            if field.maximum_field:
                maximum = sheet[field.maximum_field] = max(field.low, evaluate_attribute(name, "max"))
            if field.name in sheet or not field.optional:
                value = sheet[field.name] if field.name in sheet else evaluate_default(name, maximum)
                sheet[field.name] = field.clamp_value(min(value, maximum))

    followed: dict[str, int | str] = {}
    stored = [
        (name, declaration) for name, declaration in rulebook.field_declarations.items() if not declaration.on_demand
    ]
    for name, declaration in stored:
        if not declaration.is_computed:
            initialize_field(name, declaration)
    for breakdown in rulebook.breakdowns:
        sheet.update(breakdown.get_initial_values(sheet, breakdown.total.name in explicit_values))
    for name, declaration in stored:
        if declaration.is_computed:
            initialize_field(name, declaration)
    values = {key: sheet[key] for key in rulebook.fields_by_key if key in sheet}
    return explicit_values | values | ({_FOLLOWED_KEY: followed} if followed else {})


def _convert_followed_result(field: Field, declaration: FieldDeclaration, result: int | str) -> Any:
    """Return the value of `field` for a `result` of its `follows`. An empty result gives the field's default."""
    if field.kind == "number":
        return field.clamp_value(int(result))
    text = str(result or declaration.default or "")
    return field.parse_value(text) if text else field.get_empty_value()


def migrate_sheets(context: DecisionContext[Any], program: Program) -> None:
    """Fit every sheet to the newly adopted `program`. Existing values are kept, within the new bounds."""
    state, rulebook, assignments = context.state, program.rulebook, []
    shared_values: dict[str, Any] = {}
    for character in state.get_party_sheets():
        context.consume_step_budget(len(rulebook.fields))
        values = {
            key: _convert_value(character, field)
            for key, field in rulebook.fields_by_key.items()
            if character.get(key) not in (None, []) and key not in rulebook.derived_keys
        }
        if (missing := _find_missing_fields(rulebook, values)) and state.is_active(character):
            untracked = [name for name in missing if name not in context.ruleset.get_fields(state)] or missing
            raise Refusal(
                f"{character.name} has no {format_list(missing)}, which {rulebook.title} needs.",
                f"First put {format_list(untracked)} on the sheets with track, and then: "
                f"adjust {quote_name(character.name)} "
                f"{' '.join(f'{key}={_get_example_value(rulebook, key)}' for key in missing)}",
            )
        for key, field in rulebook.fields_by_key.items():
            if key in values and field.maximum_field in values:
                values[field.maximum_field] = max(values[field.maximum_field], values[key])
        sheet = _complete_sheet(state, program, values | shared_values, character.name)
        shared_values = {key: value for key, value in sheet.items() if key in rulebook.shared_keys}
        if character.get(_FOLLOWED_KEY):
            sheet.setdefault(_FOLLOWED_KEY, {})
        assignments += [(character, key, value) for key, value in sheet.items()]
    _emit_assignments(context, assignments, "the rules")


def _convert_value(character: Character, field: Field) -> Any:
    """Return the value that `character` has under the name of `field`, converted to its kind, or raise `Refusal`."""
    value = character[field.name]
    if field.kind == "number" and isinstance(value, int):
        return field.clamp_value(int(value))
    if field.kind == "flag" and value in (0, 1):
        return bool(value)
    if isinstance(value, str) and (field.is_list or field.kind == "text"):
        return field.parse_value(value)
    if field.kind == "die" and value in DIE_SIZES:
        return value
    if (
        field.is_list
        and isinstance(value, list)
        and (field.kind == "items" or all(type(item) is str for item in value))
    ):
        return value
    if not value:
        return field.get_empty_value()
    raise Refusal(
        f"{character.name}'s {field.name} holds {truncate_text(format_value(value))}, "
        f"and in these rules it is a {field.kind} field.",
        "Empty it first with adjust, or give the field another name in the file.",
    )


def _emit_assignments(
    context: DecisionContext[Any], assignments: Sequence[tuple[Character, str, Any]], source: str
) -> None:
    """Emit one `Outcome`, with no sentence, that sets each (character, key, value). `why` shows `source`."""
    gains, sets = [], []
    for character, key, value in assignments:
        current = character.get(key)
        if type(value) is int and type(current) is int:
            gains += [(character.id, key, value - current)] if value != current else []
        elif current != value or type(current) is not type(value):
            sets.append((character.id, key, value))
    if gains or sets:
        context.emit(Outcome(who=(), values=(source,), gains=tuple(gains), sets=tuple(sets)))


def _emit_values(context: DecisionContext[Any], character: Character, values: Mapping[str, Any], source: str) -> bool:
    """Emit one `Outcome` that gives `character` the `values`, and return whether any differs. `why` shows `source`.

    Numbers and lists change by their difference, so that the event can be merged with a step's other changes.
    """
    gains, moves, sets = [], [], []
    for key, value in values.items():
        current = character.get(key)
        if isinstance(value, list):
            counts = Counter(dict(map(unpack_item, value)))
            counts.subtract(dict(map(unpack_item, current or ())))
            moves += [
                (character.id, key, name, count) for name, count in sorted(counts.items(), key=itemgetter(1)) if count
            ]
        elif type(value) is int:
            gains += [(character.id, key, value - (current or 0))] if value != (current or 0) else []
        elif value != current:
            sets.append((character.id, key, value))
    if has_changes := bool(gains or moves or sets):
        context.emit(Outcome(who=(), values=(source,), gains=tuple(gains), moves=tuple(moves), sets=tuple(sets)))
    return has_changes


def update_dependent_fields(
    context: DecisionContext[Any], program: Program, character: Character, cause: str, typed_text: str = ""
) -> None:
    """Update every field of `character` that may depend on the field or rule `cause`, which was set by `typed_text`."""
    if context.state.has_flag(character, "stash"):
        return
    for breakdown in program.rulebook.breakdowns:
        _emit_values(context, character, breakdown.get_implied_values(character, cause, typed_text), cause)
    _update_derived_fields(context, program, character, cause)
    if program.followed_values and _update_following_fields(context, program, character, cause):
        _update_derived_fields(context, program, character, cause)


def _update_following_fields(context: DecisionContext[Any], program: Program, character: Character, cause: str) -> bool:
    """Move each field of `character` whose `follows` has a new result, and return whether there was one.

    A number, and its own maximum, move by the difference. Any other value is replaced unless it was set by hand.
    """
    rulebook, scope = program.rulebook, EvaluationScope(context.state, character)
    old_results, new_results = character.get(_FOLLOWED_KEY, {}), {}
    context.consume_step_budget(len(program.followed_values))
    for name, get_result in program.followed_values.items():
        if result := get_result(scope):
            new_results[name] = result
        if new_results.get(name) == old_results.get(name):
            continue
        field, declaration = rulebook.fields[name], rulebook.field_declarations[name]
        old_value, new_value = (
            _convert_followed_result(field, declaration, results.get(name, 0)) for results in (old_results, new_results)
        )
        if field.kind != "number":
            values = {field.name: new_value} if field.get_value(character) == old_value else {}
        else:
            key = field.maximum_field or field.name
            current = character.get(key, 0)
            target = current if current == new_value else field.clamp_value(current + new_value - old_value)
            values = {field.name: min(target, character.get(field.name, 0) + max(0, target - current))} | {key: target}
        _emit_values(context, character, values, cause)
    return _emit_values(context, character, {_FOLLOWED_KEY: new_results} if new_results != old_results else {}, cause)


def record_spent_dice(context: DecisionContext[Any], pool: DicePool, character: Character) -> None:
    """Store which sizes of `pool` `character` has spent, so that this survives a change to the dice that they have."""
    if (spent_dice := pool.list_spent_dice(character)) != character.get(pool.spent_key, []):
        _emit_assignments(context, [(character, pool.spent_key, spent_dice)], pool.field.name)


def _update_derived_fields(context: DecisionContext[Any], program: Program, character: Character, cause: str) -> None:
    """Re-evaluate the derived fields of `character`, and emit each change with the field or rule `cause`."""
    rulebook, scope = program.rulebook, EvaluationScope(context.state, character)
    for key, formula in program.derived_formulas.items():
        minimum = rulebook.fields_by_key[rulebook.keys_by_maximum.get(key, key)].low
        if difference := max(minimum, formula.evaluate_total(context, scope, key)) - character.get(key, 0):
            context.emit_dependent_change(character, key, difference, cause)
            clamp_to_maximum(context, character, key)


def synchronize_shared_fields(context: DecisionContext[Any], program: Program, events: Sequence[Event]) -> None:
    """Copy the latest value of each shared field that `events` changed to every sheet."""
    state, shared_keys, values = context.state, program.rulebook.shared_keys, {}
    for event in events:
        keys = sorted(shared_keys) if type(event) is CharacterAdded else [getattr(event, "field", "")]
        for key in (key for key in keys if key in shared_keys):
            if key in (source := state.characters[event.people()[0]]) and not state.has_flag(source, "stash"):
                values[key] = source[key]
    if values:
        characters = state.get_party_sheets()
        context.consume_step_budget(len(characters) * len(values))
        assignments = [(character, key, value) for key, value in values.items() for character in characters]
        _emit_assignments(context, assignments, "sharing it with the party")
        for key in (key for key in values if key in program.formula_inputs):
            for character in characters:
                update_dependent_fields(context, program, character, key)


def find_changed_character_ids(state: State, events: Sequence[Event]) -> dict[int, None]:
    """Return, as an ordered set, the ids of the characters whose sheets `events` may have changed."""
    ids: dict[int, None] = {}
    for event in events:
        if type(event) is Outcome:
            for change in event.changes():
                ids[change[0]] = None
        elif type(event) in (HouseRuleSet, RulesAdopted):
            return dict.fromkeys(state.characters)
        elif not isinstance(event, SpokenEvent):
            ids.update(dict.fromkeys(event.people()))
    return ids
