"""Finds the sheet keys that an entry cannot read or change, so that a correction of only those keys can skip it.

The analysis reads the text of the rule file, and errs towards finding a key used.
"""

import fnmatch
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache

from ..decision_context import SheetAccess
from ..effects.events import EffectEnded, EffectReverted, ResourceRecharged
from ..events import (
    DiceRolled,
    Event,
    ListAdjusted,
    NumberAdjusted,
    NumberFollowed,
    SecretStateClosed,
    SecretStateOpened,
    SharedOut,
    TraitSet,
)
from ..fields import PRESENCE_FIELDS
from ..state import State
from .change_list import parse_changes
from .declarations import StepDeclaration
from .program import Program
from .rulebook import HIDDEN_PREFIX
from .sheets import EVENTS_WITHOUT_DERIVATION, find_changed_character_ids
from .templates import SUBSTITUTION, parse_sentence, to_identifier

_REFERENCE = re.compile(r"@((?:[\w.]|\{[\w.]+\})+)")  # It ends before the brace that closes a pool: {d6,@str}kh
# Any other event, such as a death, updates every derived field of its character.
_PLAIN_EVENTS = EVENTS_WITHOUT_DERIVATION.union(
    (NumberAdjusted, NumberFollowed, ListAdjusted, TraitSet, ResourceRecharged, EffectReverted),
    (SharedOut, DiceRolled, SecretStateOpened, SecretStateClosed),
)


class KeyAnalyzer:
    """Finds the unused sheet keys of entries under `program`, whose base game must have no hooks."""

    def __init__(self, program: Program) -> None:
        self._program, self._rulebook = program, program.rulebook
        # The names after which a dot selects a field. After any other, it selects an item, a row or a choice.
        self._sheet_names = {"sheet", "party", "companion", "gained", "lost", "load", "purse"} | {
            to_identifier(key.removeprefix("--"))
            for procedure in self._rulebook.procedures.values()
            for key, argument in procedure.arguments.items()
            if argument.kind == "name"
        }
        self._get_unused_keys = lru_cache(maxsize=1024)(self._compute_unused_keys)

    def find_unused_keys(self, state: State, access: SheetAccess, events: Sequence[Event]) -> frozenset[str]:
        """Return the file's keys that the command of `access` did not use when it gave `events` in `state`."""
        event_types = {*map(type, events)}
        if not event_types <= _PLAIN_EVENTS:
            return frozenset()
        for name, spec in (state.custom_fields | state.secrets.get("fields", {})).items():
            is_declared = name in self._rulebook.fields or f"max_{name}" in self._rulebook.fields
            if is_declared or "@" in spec.get("regain", "") or name in self._program.formula_inputs:
                return frozenset()  # The recharge of this custom field can use the file's fields.
        # Each event checks whether it has spent what an effect added, and the end of an effect reverts its fields.
        effect_fields = [change["field"] for effect in state.effects for change in effect["changes"]]
        if EffectEnded in event_types:
            access = access._replace(changed_fields=(*access.changed_fields, *effect_fields))
        keys = self._get_unused_keys(access, bool(find_changed_character_ids(state, events)))
        return keys.difference(effect_fields) if effect_fields else keys

    def _compute_unused_keys(self, access: SheetAccess, changes_sheets: bool) -> frozenset[str]:
        rulebook, procedure = self._rulebook, self._rulebook.procedures.get(access.procedure)
        steps = rulebook.list_reachable_steps(procedure.steps if procedure else ())
        timed_steps = [*rulebook.day_ends, *rulebook.after_pass] if any(step.moves_clock for step in steps) else []
        triggers = rulebook.list_reachable_steps([*timed_steps, *(rulebook.always if changes_sheets else ())])
        changed, read = set(access.changed_fields), {field.name for field in PRESENCE_FIELDS}
        read.update(self._find_referenced_names(str(procedure and procedure.arguments), {}))  # A default is a formula.
        for step_list, choices in ((steps, dict(access.choices)), (triggers, {})):
            for step in step_list:
                changed.update(self._find_changed_names(step, choices))
                read.update(self._find_read_names(step, choices))
        if not changed.isdisjoint(rulebook.purse.coins):
            changed.update(rulebook.purse.coins)  # A decimal amount changes the smaller coins too.
        if not self._program.formula_inputs.isdisjoint(changed):
            return frozenset()  # Every derived field is evaluated again.
        used = self._add_indirect_names(changed | read)
        return frozenset(field.name for name, field in rulebook.fields.items() if name not in used)

    def _find_changed_names(self, step: StepDeclaration, choices: Mapping[str, str]) -> Iterator[str]:
        for change in parse_changes(step.adjust) if step.adjust else ():
            yield from self._match_names(change.field, choices)
        if step.recharge or step.moves_clock:
            yield from (field.name.removeprefix(HIDDEN_PREFIX) for field in self._rulebook.rechargeable_fields)

    def _find_read_names(self, step: StepDeclaration, choices: Mapping[str, str]) -> Iterator[str]:
        text = f"{step} {self._rulebook.rules['tables'] if step.table else ''}"  # A table's rows may have formulas.
        yield from self._find_referenced_names(text, choices)
        for sentence in (step.say, step.story, step.fold, step.refuse, step.go, step.effect):
            for placeholder in parse_sentence(" ".join(sentence.split())).placeholders:
                yield from self._match_names(placeholder.name, choices)

    def _find_referenced_names(self, text: str, choices: Mapping[str, str]) -> Iterator[str]:
        """Yield each name that an `@reference` or a `{placeholder}` in `text` may read."""
        for path in (*_REFERENCE.findall(text), *SUBSTITUTION.findall(text)):
            yield from self._match_names(path, choices)

    def _match_names(self, path: str, choices: Mapping[str, str]) -> Iterator[str]:
        """Yield the names that each part of the dotted `path` may be. A placeholder outside `choices` is any text."""
        pattern = SUBSTITUTION.sub(lambda match: choices.get(match[1], "*"), path.lower())
        head, *members = pattern.split(".")
        for part in [head, *members] if head in self._sheet_names or "*" in head else [head]:
            yield from fnmatch.filter([*self._rulebook.fields, "purse"], part) if "*" in part else [part]

    def _add_indirect_names(self, names: Collection[str]) -> set[str]:
        """Return `names`, and every field that reading or changing one of them uses."""
        used: set[str] = set()
        pending, coins = [*names], self._rulebook.purse.coins
        while pending:
            if (name := pending.pop().removeprefix(HIDDEN_PREFIX)) in used:
                continue
            used.add(name)
            pending += coins if name == "purse" or name in coins else ()
            related_names = (f"max_{name}", name.removeprefix("max_"), name.removesuffix("_sizes"))
            pending += [related for related in related_names if related in self._rulebook.fields]
            if field := self._rulebook.field_declarations.get(name):
                formulas = f"{field.formula if field.on_demand else ''} {field.die_size} {field.regain}"
                pending += [field.die_per, *self._find_referenced_names(formulas, {})]
        return used
