"""The `adjust` command, which changes sheet fields directly."""

from collections.abc import Collection
from functools import partial
from typing import Annotated, override

from ..arguments import Changes, Flag, Label, Targets
from ..arguments.time import RechargeWord
from ..changes import SharedRoll, get_applicable_change
from ..character import to_character_ids
from ..decision_context import DecisionContext, GameRules, SheetAccess
from ..effects.recording import EffectRecorder, apply_permanent_change
from ..effects.timers import end_effects_by_name, has_effect_name
from ..errors import UsageError
from ..fields import Change, Field, parse_change
from ..hints import SyntaxHint
from ..state import PARTY, CharacterRef, State
from ..text import collapse_whitespace, parse_integer, truncate_text
from .secrecy import SecretStateCommand
from .track import check_field_allowed_in_stash, resolve_or_declare_field


class Adjust(SecretStateCommand):
    """Change one or more sheets. Name one, several (Mira,Tor) or the party. Changes apply in order, and may be dice."""

    verb = "adjust"
    example = "adjust Mira health-d6 coins+10 gear+torch:3"
    seat = "who"

    who: Annotated[CharacterRef | tuple[CharacterRef, ...], Targets("NAMES")]
    changes: Annotated[tuple[str, ...], Changes("CHANGE...")] = ()
    each: Annotated[bool, Flag("--each", "Roll for each of them. Otherwise, one roll serves them all.")] = False
    duration: Annotated[
        str,
        Label("--duration TIME", "Take the changes back after this time. --for names the effect.").suggesting(
            "1h", "8h", "1d"
        ),
    ] = ""
    until: Annotated[str, RechargeWord("--until WHEN", "Take the changes back at this rest, or at dawn.")] = ""
    end: Annotated[str, Label("--end EFFECT", "End this effect now.")] = ""

    @override
    def changes_secret_state(self, state: State) -> bool:
        ends_secret_effect, ends_public_effect = (
            bool(self.end) and any(has_effect_name(effect, self.end) for effect in effects)
            for effects in (state.secrets["effects"], state.effects)
        )
        changes_secret_field = any(parse_change(word).field in state.secrets["fields"] for word in self.changes)
        return changes_secret_field or (ends_secret_effect and not ends_public_effect)

    @override
    def get_sheet_dependencies(self, state: State, ruleset: GameRules) -> Collection[int] | None:
        if self.secret or self.end or not ruleset.get_effective_ruleset(state).has_independent_sheets(state):
            return None
        shared_names = [name.removeprefix("max_") for name in state.get_shared_field_names()]
        for name, operator, value in map(parse_change, self.changes):
            # An unknown field or a negative value can declare a field, which visits every sheet.
            may_declare = not ruleset.find_field(state, name) or (operator == "=" and (parse_integer(value) or 0) < 0)
            if may_declare or name.removeprefix("max_") in shared_names:
                return None
        return to_character_ids(self.who)

    @override
    def describe_sheet_access(self) -> SheetAccess | None:
        if any("@" in word for word in self.changes):
            return None
        return SheetAccess(tuple([parse_change(word).field for word in self.changes]))

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        refs = self.who if isinstance(self.who, tuple) else (self.who,)
        targets = context.get_actors(()) if self.who == PARTY else [context.state.find_character(ref) for ref in refs]
        if not (self.changes or self.end):
            raise UsageError("Say what changes.", SyntaxHint(f"Example: {self.example}"))
        changes = [parse_change(word) for word in self.changes]
        recorder = self._create_recorder(context, changes) if self.duration or self.until else None
        if self.end:
            end_effects_by_name(context, targets, self.end)
        apply = recorder.apply_change if recorder else partial(apply_permanent_change, context)
        is_single_target = isinstance(self.who, int)
        rolls = [None if is_single_target or self.each else SharedRoll(context, change.field) for change in changes]
        unapplied_indexes = set(range(len(changes)))
        for character in targets:
            for index, change in enumerate(changes):
                field = resolve_or_declare_field(context, change)
                if context.state.has_flag(character, "stash"):
                    check_field_allowed_in_stash(context, character.name, field)
                if field.shared and character is not targets[0]:
                    continue
                # A change that applies to no target is attempted on the last one, so that it raises its usual error.
                is_last_candidate = character is targets[-1] and index in unapplied_indexes
                if applicable_change := (
                    None if is_single_target else get_applicable_change(context, character, change)
                ) or (change if is_last_candidate else None):
                    unapplied_indexes.discard(index)
                    apply(
                        character,
                        applicable_change,
                        roll.create_evaluator(character) if (roll := rolls[index]) else None,
                    )
        if recorder:
            recorder.start_effects()
        if not self.secret:
            context.ruleset.after_roster_change(context)

    def _create_recorder(self, context: DecisionContext[State], changes: list[Change]) -> EffectRecorder:
        """Return the recorder of the effect that `changes` start. Without `--for`, the changes are its name."""
        if not changes:
            raise UsageError("Say what changes for that time.", SyntaxHint("Example: adjust Mira ac+2 --duration 1h"))
        is_added_items = all(
            change.op == "+" and context.ruleset.get_fields(context.state).get(change.field, Field("")).kind == "list"
            for change in changes
        )
        summary = ", ".join(change.value if is_added_items else str(change) for change in changes)
        name = truncate_text(collapse_whitespace(self.purpose).removesuffix(".")) or f"“{truncate_text(summary)}”"
        return EffectRecorder(context, name, self.duration, self.until)
