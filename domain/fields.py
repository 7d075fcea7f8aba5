"""The fields of a sheet. Each is declared once for `add`, `adjust`, `give`, `expect`, `why` and the sheet view."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, override

from .character import Character, Roster
from .errors import Refusal, UsageError
from .hints import Hint, SyntaxHint
from .items import CountedItemList, apply_count_changes, format_item_label, parse_item_counts, parse_items
from .limits import MAX_NUMBER
from .patterns import compile_lazily
from .text import (
    clean_label,
    format_list,
    format_range,
    normalize_name,
    parse_integer,
    split_sheet_items,
    truncate_text,
)

FIELD_NAME_PATTERN = compile_lazily(r"[^\W\d_][\w.]*")
CHANGE_PATTERN = compile_lazily(rf"\s*({FIELD_NAME_PATTERN.pattern})\s*([+−–-]=?|=)\s*(.*)", re.DOTALL)
MONEY_FIELD_NAMES = ("coins", "coin", "gold", "silver", "copper", "gp", "sp", "cp", "pips", "credits", "money", "cash")
DIE_SIZES = (4, 6, 8, 10, 12)
_EMPTY_VALUES = {"number": 0, "flag": False}
_FLAG_VALUES = dict.fromkeys(("yes", "y", "true", "on", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "off", "0"), False
)


class Field(NamedTuple):
    """The declaration of one field of a sheet. A number ranges from `low` to `high`, inclusive."""

    name: str
    kind: Literal["number", "flag", "list", "items", "person", "die", "text"] = "number"
    low: int = 0
    high: int = MAX_NUMBER
    maximum_field: str = ""  # The name of the field that holds its maximum.
    spent: bool = False  # Whether subtracting below `low` is refused instead of clamped.
    goods: bool = False  # Whether `give` can transfer it.
    optional: bool = False  # Whether a sheet omits it until it is set.
    read_only_hint: str = ""  # If set, only the rules change the field, and this text tells the user how.
    default_factory: Callable[[Character], Any] | None = None  # Computes a value that is not stored.
    shared: bool = False  # Whether the party has one value, which every sheet shows.
    recharge: str = ""  # The keyword on which a rule file sets it to its maximum, such as short-rest.
    can_be_shadowed: bool = False  # Newer than some journals, so a custom field may have the same name.
    charges_leader: bool = False  # A follower's leader pays it, so the follower's own seat cannot adjust it.
    changed_by: tuple[str, ...] = ()  # The verbs in `read_only_hint`. Only users who may use them see it.
    secret: bool = False  # Whether only the GM sees it.

    regain: str = ""  # The formula that a recharge adds. If empty, a recharge fills the field.
    is_personal: bool = False  # Whether it is a resource that only the characters who were given it have.
    unit: str = ""  # The noun that it counts, such as "charge".
    verb: str = ""  # The verb for subtracting from it, such as "lights".

    @property
    def is_list(self) -> bool:
        return self.kind in ("list", "items")

    def get_empty_value(self) -> Any:
        return [] if self.is_list else _EMPTY_VALUES.get(self.kind)

    def clamp_value(self, value: int) -> int:
        """Return `value` clamped to the range from `low` to `high`."""
        return max(self.low, min(value, self.high))

    def parse_value(self, text: str) -> Any:
        """Return the value that the typed `text` represents, or raise `Refusal`.

        For a "person" field, `text` is a character id, because `Changes.resolve` has already replaced the name.
        """
        match self.kind:
            case "list":
                items = {normalize_name(item): clean_label(item, "item") for item in reversed(split_sheet_items(text))}
                return sorted(items.values(), key=normalize_name)
            case "items":
                return apply_count_changes((), parse_items(text))
            case "text":
                return clean_label(text, self.name) if text else None
            case "person":
                return int(text) if text else None
            case "flag":
                return self._require_parsed_value(text, _FLAG_VALUES.get(normalize_name(text)), "yes or no")
            case "die":
                size = parse_integer(normalize_name(text).removeprefix("d"))
                return self._require_parsed_value(text, size if size in DIE_SIZES else None, "d4, d6, d8, d10 or d12")
            case "number":
                return self._require_parsed_value(text, parse_integer(text), "a whole number")

    def _require_parsed_value(self, text: str, value: int | None, expected: str) -> int:
        if value is None:
            raise Refusal(f'{self.name} takes {expected}, not "{truncate_text(text)}".')
        return value

    def check_range(self, value: int, high: int | None = None) -> None:
        """Raise `Refusal` unless `value` is from `low` to `high`, which defaults to the field's own `high`."""
        high = self.high if high is None else high
        if not self.low <= value <= high:
            raise Refusal(f"{self.name}={value} is out of range: it takes {format_range(self.low, high)}.")

    def get_value(self, character: Character) -> Any:
        """Return the stored value of `character`, or else the result of `default_factory` or the empty value."""
        return (
            character[self.name]
            if self.name in character
            else self.default_factory(character)
            if self.default_factory and character
            else self.get_empty_value()
        )

    def get_display_value(self, character: Character, roster: Roster) -> Any:
        """Return the value of `character` as a sheet shows it, with a name from `roster` in place of an id."""
        value = self.get_value(character)
        if self.kind == "person" and value:
            return roster.get_name(value)
        if isinstance(value, list):
            return CountedItemList.from_items(value) if self.kind == "items" else list(value)
        return value


@lru_cache(maxsize=4096)
def build_custom_field(
    name: str,
    kind: Any = "number",
    low: int = 0,
    high: int = MAX_NUMBER,
    spent: bool = False,
    recharge: str = "",
    regain: str = "",
    personal: bool = False,
    shared: bool = False,
    secret: bool = False,
    unit: str = "",
    verb: str = "",
) -> Field:
    """Return the custom field that `track` declared. A number is bounded by `max_NAME` on sheets that have it."""
    if kind != "number":
        return Field(name, kind, goods=kind == "items" and not shared, shared=shared, secret=secret)
    is_maximum = name.startswith("max_")
    return Field(
        name,
        kind,
        low,
        high,
        f"max_{name}",
        spent,
        goods=not (is_maximum or shared),
        optional=is_maximum or personal,
        regain=regain,
        is_personal=personal,
        recharge=recharge,
        shared=shared,
        secret=secret,
        unit=unit,
        verb=verb,
    )


PRESENCE_FIELDS = (
    Field("away", "flag", read_only_hint="Use away and back.", changed_by=("away", "back")),
    Field("retired", "flag", read_only_hint="Use retire, or undo it.", changed_by=("retire",)),
    Field("dead", "flag", optional=True, read_only_hint="Use die.", changed_by=("die",), can_be_shadowed=True),
    Field(
        "stash",
        "flag",
        optional=True,
        read_only_hint="Use add NAME --stash.",
        changed_by=("add",),
        can_be_shadowed=True,
    ),
)


class Change(NamedTuple):
    """One change to a field, as typed: `health-3` is `Change("health", "-", "3")`."""

    field: str
    op: str  # "=", "+" or "-"
    value: str

    @override
    def __str__(self) -> str:
        return f"{self.field}{self.op}{'=' if self.op != '=' and self.value.startswith('=') else ''}{self.value}"


@lru_cache(maxsize=4096)
def parse_change(word: str) -> Change:
    """Return the `Change` for a `word` such as `health-3`, `coins+=10` or `str=9`, or raise `UsageError`."""
    match = CHANGE_PATTERN.fullmatch(word)
    if not match:
        raise UsageError(
            f'"{truncate_text(word)}" is not a field and a value. Type it like str=9, or gear=rope.',
            SyntaxHint('A name or a value of several words needs quotes: "Old Tom", gear="long rope"'),
        )
    op = match[2][0] if match[2][0] in "=+" else "-"
    return Change(normalize_name(clean_label(match[1], "field name")), op, match[3].strip())


def parse_assignments(words: tuple[str, ...]) -> dict[str, str]:
    """Return the values of the `field=value` `words`, by field. Raise `UsageError` for `+`, `-` or a conflict."""
    assignments: dict[str, str] = {}
    for field, op, value in map(parse_change, words):
        if op != "=":
            raise UsageError(f"Type {field}={truncate_text(value)}: only adjust takes + and -.")
        if assignments.setdefault(field, value) != value:
            raise UsageError(f"{field} is given twice. Keep one.")
    return assignments


def format_value(value: Any) -> str:
    """Return a field's display `value` as text: "yes" or "no" for a flag, and "none" for None or an empty list."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(format_item_label(*item) for item in parse_item_counts(value).items()) or "none"
    return "none" if value is None else str(value)


class UnknownFieldError(Refusal):
    """The sheets have no field `name`."""

    def __init__(self, name: str, *hints: str | Hint) -> None:
        super().__init__(f'There is no field "{truncate_text(name)}".', *hints)
        self.name = name


class MissingFieldsError(Refusal):
    """A new character lacks the required fields in `missing`, which a form can then ask for."""

    missing: Sequence[str] = ()


def require_fields(
    values: dict[str, Any], *required_names: str, get_example_value: Callable[[str], object] = lambda name: 8
) -> None:
    """Raise `MissingFieldsError` if `values` lacks any of `required_names`. Its hint uses `get_example_value`."""
    if missing := [name for name in required_names if name not in values]:
        example = " ".join(f"{name}={get_example_value(name)}" for name in missing)
        refusal = MissingFieldsError(
            f"A new character needs {format_list(missing)}.", SyntaxHint(f"Add, for example: {example}", inline=True)
        )
        refusal.missing = missing
        raise refusal


def set_default_value_and_maximum(sheet: dict[str, Any], field: Field, default_maximum: int) -> None:
    """Set the missing value or maximum of `field` on a new `sheet`. Raise `Refusal` if the value is the higher.

    A missing maximum is the greater of `default_maximum` and the value. A missing value is the maximum.
    """
    sheet.setdefault(field.maximum_field, max(default_maximum, sheet.get(field.name, 0)))
    if sheet.setdefault(field.name, sheet[field.maximum_field]) > sheet[field.maximum_field]:
        raise Refusal(
            f"{field.name}={sheet[field.name]} is above {field.maximum_field}={sheet[field.maximum_field]}. "
            "Lower the one or raise the other."
        )
