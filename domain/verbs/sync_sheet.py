"""The `sync-sheet` command: a three-way merge of a sheet, its last imported values, and its source's new values."""

from contextlib import suppress
from typing import Annotated, Any, override

from ..arguments import Changes, Label
from ..changes import apply_change
from ..command import Command, Who
from ..decision_context import DecisionContext
from ..errors import Refusal
from ..events import SourceRecorded
from ..fields import Change, Field, format_value, parse_change
from ..items import Item, ItemCounts, apply_count_changes, format_item_input, look_up_item, parse_items, unpack_item
from ..state import Character, State
from .roster import Rename
from .track import resolve_or_declare_field


class SyncSheet(Command):
    """Apply what has changed in an imported sheet's source, and keep what was recorded here. `import` writes this."""

    verb = "sync-sheet"
    example = "sync-sheet Mira hp=12 gear+torch:3"

    who: Who
    changes: Annotated[tuple[str, ...], Changes("CHANGE...")] = ()
    source: Annotated[str, Label("--source ID", "The sheet's new ID in its source.")] = ""

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        character = context.state.find_character(self.who)
        old_values = character.imported_values
        new_values: dict[str, Any] = {}
        for change in map(parse_change, self.changes):
            old_value = new_values.get(change.field, old_values.get(change.field))
            new_values[change.field] = _parse_source_value(context, change, old_value)
        context.emit(SourceRecorded(who=character.id, source=self.source, values=new_values))
        if (name := new_values.get("name", character.name)) != character.name == old_values.get("name"):
            Rename(who=character.id, name=name).decide(context)
        _SheetMerge(context, character, old_values, new_values).apply_changes()
        context.ruleset.after_roster_change(context)


def _parse_source_value(context: DecisionContext[State], change: Change, old_value: Any) -> Any:
    """Return the value that a field has in the source after `change` to its `old_value`."""
    field = Field("name", "text") if change.field == "name" else resolve_or_declare_field(context, change)
    if change.op == "=":
        return field.parse_value(change.value)
    if not field.is_list:
        raise Refusal(f"sync-sheet takes the source's new value: {field.name}=VALUE. Only a list takes + and -.")
    sign = 1 if change.op == "+" else -1
    return apply_count_changes(
        old_value or (), {name: sign * count for name, count in parse_items(change.value).items()}
    )


def compute_item_differences(new_items: list[Item], old_items: list[Item]) -> ItemCounts:
    """Return the signed count by which each item of `new_items` differs from `old_items`, if it does."""
    names = [name for name, _ in map(unpack_item, new_items)]
    names += [name for name, _ in map(unpack_item, old_items) if not look_up_item(new_items, name)[1]]
    differences = {name: look_up_item(new_items, name)[1] - look_up_item(old_items, name)[1] for name in names}
    return {name: difference for name, difference in differences.items() if difference}


def build_list_changes(field: Field, count_changes: ItemCounts) -> list[Change]:
    """Return the changes that remove and add the signed `count_changes` in the list `field`."""
    changes = []
    for operator, sign in (("-", -1), ("+", 1)):
        if items := [
            format_item_input(name, abs(count)) if field.kind == "items" else name
            for name, count in count_changes.items()
            if sign * count > 0
        ]:
            changes.append(Change(field.name, operator, ",".join(items)))
    return changes


class _SheetMerge:
    """Applies to `character` the differences between the source's `old_values` and its changed `new_values`.

    A number or a count moves by its difference. A change that the sheet already shows is not applied twice.
    """

    def __init__(
        self,
        context: DecisionContext[State],
        character: Character,
        old_values: dict[str, Any],
        new_values: dict[str, Any],
    ) -> None:
        self._context, self._character = context, character
        self._old_values, self._new_values = old_values, new_values
        self._initial_sheet = Character(character)  # One change can cause others, which must not be counted twice.
        self._shortfalls: list[Change] = []  # What the source spent beyond what the sheet holds.
        self._has_leveled_twice = "level" in new_values and character.get("level") != old_values.get("level")

    def apply_changes(self) -> None:
        """Merge each changed field. An unchanged number is restored if the rules move it because of another."""
        all_fields = self._context.ruleset.get_fields(self._context.state)
        fields = [
            field
            for name in self._new_values | self._old_values
            if (field := all_fields.get(name)) and (name in self._new_values or field.kind == "number")
        ]
        for field in sorted(fields, key=_get_merge_order):
            if field.is_list:
                self._merge_list(field)
            elif field.kind == "number":
                self._merge_number(field)
            elif field.get_value(self._character) != (value := self._new_values[field.name]):
                self._apply_change(Change(field.name, "=", "" if value is None else format_value(value)))
        for payment in self._shortfalls:
            with suppress(Refusal):  # A purse may make change. If it cannot, the field stays at its minimum.
                self._apply_change(payment)

    def _apply_change(self, change: Change) -> None:
        apply_change(self._context, self._character, change)

    def _is_replaced(self, field: Field) -> bool:
        """Return whether `field` takes the source's value: on its first import, or if a level would count twice."""
        is_statistic = field.name == "level" or field.name.startswith("max_")
        is_quantity = (field.goods or field.spent or field.maximum_field) and not is_statistic
        has_both_levels = self._has_leveled_twice and not is_quantity and field.name in self._new_values
        return has_both_levels or field.name not in self._old_values

    def _merge_list(self, field: Field) -> None:
        initial_items, new_items = field.get_value(self._initial_sheet), self._new_values[field.name]
        if field.kind == "items" and not field.goods and self._is_replaced(field):  # Such as levels by class.
            count_changes = compute_item_differences(new_items, field.get_value(self._character))
        else:
            count_changes = {}
            for name, difference in compute_item_differences(new_items, self._old_values.get(field.name, [])).items():
                initial_count, target = look_up_item(initial_items, name)[1], look_up_item(new_items, name)[1]
                if initial_count != target and not self._is_replaced(field):
                    target = max(0, initial_count + difference)
                count_changes[name] = target - self._character.count_item(field.name, name)
        for change in build_list_changes(field, count_changes):
            self._apply_change(change)

    def _merge_number(self, field: Field) -> None:
        initial = self._initial_sheet.get(field.name, 0)
        target = self._new_values.get(field.name, self._old_values.get(field.name))
        if not isinstance(target, int):  # The field held text when it was last imported.
            return
        if initial != target and not self._is_replaced(field):
            target += initial - self._old_values[field.name] - self._get_duplicate_gain(field)
        if target < min(initial, field.low) and field.spent:
            self._shortfalls.append(Change(field.name, "-", str(min(initial, field.low) - target)))
        target = initial if target <= initial < field.low else field.clamp_value(target)  # A debt stays.
        if target != self._character.get(field.name, 0):
            self._apply_change(Change(field.name, "=", str(target)))

    def _get_duplicate_gain(self, field: Field) -> int:
        """Return the amount by which a level gained here raised the maximum of `field`, if the source has one too."""
        maximum = field.maximum_field
        if not (self._has_leveled_twice and maximum in self._initial_sheet):
            return 0
        if maximum in self._old_values:
            return int(self._initial_sheet[maximum] - self._old_values[maximum]) if maximum in self._new_values else 0
        if maximum in self._new_values or "level" not in self._old_values:
            return 0
        return int(self._initial_sheet["level"] - self._old_values["level"])  # A maximum that the rules derive.


def _get_merge_order(field: Field) -> int:
    """Return the sort key that puts text and lists first, and a number after its maximum."""
    if field.kind != "number":
        return 0
    return 2 if field.maximum_field and not field.name.startswith("max_") else 1
