"""The `expect` command, which compares a sheet or the clock with expected values."""

from typing import Annotated, Any, override

from ..arguments import Changes
from ..command import Command
from ..decision_context import DecisionContext
from ..errors import Refusal, UsageError
from ..fields import Field, format_value, parse_assignments
from ..hints import CommandHint, SyntaxHint
from ..items import CountedItemList, apply_count_changes, parse_items
from ..shared_fields import find_field_owner
from ..state import State
from ..text import format_list, normalize_name, split_sheet_items, truncate_text


class Expect(Command):
    """Check a sheet, or the clock, against what you have on paper. It writes nothing."""

    verb = "expect"
    example = "expect Mira str=9 rations=1"

    words: Annotated[tuple[str, ...], Changes("[NAME] FIELD=VALUE...")]

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        state, ruleset = context.state, context.ruleset
        name = self.words[0] if self.words and "=" not in self.words[0] else None
        expected = parse_assignments(self.words if name is None else self.words[1:])
        if not expected:
            raise UsageError("Say what to expect.", SyntaxHint(f"Example: {self.example}"))
        mismatches, subject = [], "The clock"
        for key, text in expected.items():
            if name is None:
                field, actual = _get_clock_field(state, key)
            else:
                field = ruleset.get_field(state, key)
                owner = find_field_owner(state, name, key, field.shared)
                actual = field.get_display_value(owner, state)
                subject = "The party" if field.shared and key in state.custom_fields else owner.name
            expected_value = (
                (state.get_name(text) if text else None) if field.kind == "person" else field.parse_value(text)
            )
            if field.kind == "items":
                expected_value = CountedItemList.from_items(
                    apply_count_changes((), parse_items(text, owner.get(key, ())))
                )
            if _normalize_for_comparison(expected_value) != _normalize_for_comparison(actual):
                mismatches.append(f"{key}: expected {format_value(expected_value)}, actual {format_value(actual)}")
        if mismatches:
            raise Refusal(f"{subject} differs. {'; '.join(mismatches)}.")


def _get_clock_field(state: State, key: str) -> tuple[Field, Any]:
    """Return a `Field` that parses the clock value `key`, and its current value. Refuse an unknown `key`."""
    clock = state.get_clock() | {"session": state.session}
    if "hour" in clock:
        clock.setdefault("minute", 0)
    if key not in clock:
        raise Refusal(
            f'The clock has no "{truncate_text(key)}", only {format_list(clock)}.',
            CommandHint(f"expect NAME {truncate_text(key)}=...", "For a sheet", inline=True),
        )
    return Field(key, "text" if isinstance(clock[key], str) else "number"), clock[key]


def _normalize_for_comparison(value: Any) -> Any:
    """Return `value` in a form whose comparison ignores case and the order of list items."""
    if isinstance(value, list):
        return {
            normalize_name(item) for text in value for item in split_sheet_items(text)
        }  # An affliction may hold a comma.
    return normalize_name(value) if isinstance(value, str) else value
