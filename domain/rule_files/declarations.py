"""The typed tree of a rule file. `schema.py` documents and validates each key; these classes supply the defaults.

To add a declaration, add its key to `schema.py` and an attribute of the same name here. None means "not given".
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from .templates import to_identifier

type TomlTable = dict[str, Any]
type FormulaSource = str | int
type Audience = Literal["each", "party", "first"]

# Attribute names for the keys of a step that are Python keywords, or that would mislead.
_STEP_ATTRIBUTES = {"for": "audience", "if": "condition", "else": "is_else", "pass": "pass_ticks"}


class FieldDeclaration(Struct, frozen=True):
    """An entry of `[fields]`."""

    keys: tuple[str, ...] = ()  # The keys that the file gives, in its order.
    kind: Literal["number", "flag", "text", "list", "items", "die"] = "number"
    label: str = ""
    default: bool | FormulaSource | None = None
    choices: Sequence[str] = ()
    required: bool = False
    optional: bool = False
    min: int | None = None
    max: FormulaSource | None = None
    own_max: bool = False
    formula: str = ""
    spent: bool = False
    goods: bool | None = None
    worth: int = 0
    change: bool = True
    shared: bool = False
    hidden: bool = False
    each: Sequence[str | int] = ()
    family: str = ""  # The name of the entry whose `each` produced this field.
    on_demand: bool = False
    follows: str = ""
    total: str = ""
    first: str = ""
    die_per: str = ""
    die_size: str = ""
    item_field: str = ""
    suggestions: Sequence[str] = ()
    refuse_typos: bool = False
    replaceable: bool = False
    recharge: str = ""
    regain: str = ""
    unit: str = ""
    verb: str = ""

    @property
    def is_computed(self) -> bool:
        """Whether its value, maximum or default is a formula. Such fields are initialized last, in file order."""
        return bool(self.follows or self.formula) or (
            self.kind == "number" and any(value and isinstance(value, str) for value in (self.max, self.default))
        )

    def get_item_field(self, item: str) -> str:
        """Return the name of the number that a sheet shows for `item` of this list."""
        return self.item_field.replace("{item}", to_identifier(item))


class ArgumentDeclaration(Struct, frozen=True):
    """An entry of a procedure's `arguments`."""

    kind: str = ""
    choices: Sequence[str] = ()
    many: bool | None = None
    counted: bool = False
    suggest_from: str = ""
    min: int | None = None
    max: int | None = None
    default: FormulaSource | None = None
    optional: bool = False
    word: str = ""
    help: str = ""


class StepDeclaration(Struct, frozen=True):
    """One step of a procedure, a routine, `day_ends` or `always`."""

    audience: Audience | None = None
    condition: str = ""
    else_if: str = ""
    is_else: bool = False
    companion: str = ""
    times: FormulaSource | None = None
    roll: str = ""
    table: str = ""
    let: Mapping[str, FormulaSource] = {}
    refuse: str = ""
    overrule: bool | None = None
    use: str = ""
    adjust: str = ""
    recharge: Sequence[str] = ()
    effect: str = ""
    duration: str = ""
    until: str = ""
    go: str = ""
    say: str = ""
    event: str = ""
    story: str = ""
    recap: str = ""
    fold: str = ""
    die: bool | str = False
    retire: bool = False
    pass_ticks: FormulaSource | None = None
    pass_minutes: FormulaSource | None = None
    pass_days: FormulaSource | None = None
    stop: bool = False

    @property
    def moves_clock(self) -> bool:
        """Whether it has `pass`, `pass_minutes` or `pass_days`."""
        return any(time is not None for time in (self.pass_ticks, self.pass_minutes, self.pass_days))


class ProcedureDeclaration(Struct, frozen=True):
    """An entry of `[procedures]`."""

    steps: Sequence[StepDeclaration] = ()
    arguments: Mapping[str, ArgumentDeclaration] = {}
    help: str = ""
    example: str = ""
    who: Literal["NAME", "NAMES", "[NAMES]", "party", "nobody"] = "party"
    players: bool = False


class ReminderDeclaration(Struct, frozen=True):
    """An entry of `reminders`."""

    condition: str
    say: str


class RecapDeclaration(Struct, frozen=True):
    """The `[recap]` table."""

    vital: str = ""
    charts: Sequence[str] = ()


def parse_field(table: TomlTable) -> FieldDeclaration:
    """Return the declaration for one entry of `[fields]`."""
    return FieldDeclaration(tuple(table), **table)


def parse_steps(tables: Sequence[TomlTable]) -> tuple[StepDeclaration, ...]:
    """Return the declarations for a list of steps."""
    return tuple(
        StepDeclaration(**{_STEP_ATTRIBUTES.get(key, key): value for key, value in table.items()}) for table in tables
    )


def parse_procedure(table: TomlTable, expand_choices: Callable[[Sequence[str]], list[str]]) -> ProcedureDeclaration:
    """Return the declaration for one entry of `[procedures]`. `expand_choices` writes out each list of choices."""
    arguments = {
        key: ArgumentDeclaration(**argument | {"choices": expand_choices(argument.get("choices", ()))})
        for key, argument in table.get("arguments", {}).items()
    }
    attributes: TomlTable = table | {"steps": parse_steps(table["steps"]), "arguments": arguments}
    return ProcedureDeclaration(**attributes)
