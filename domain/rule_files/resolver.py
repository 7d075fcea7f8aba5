"""Name resolution: the type of each `@name` or `{name}`, and the closure that reads it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from ..effects.recharge import list_recharge_words
from ..fields import Field
from ..game_time import TimeScale
from ..house_rules import HouseRule
from ..items import list_inflections, unpack_item
from ..state import Character
from ..text import truncate_text
from .diagnostics import describe_unknown_name
from .load import LoadRules
from .rulebook import Rulebook
from .scope import EvaluationScope, to_number
from .tables import RolledRow, RollTable, Row
from .templates import to_identifier

type Reader = Callable[[EvaluationScope], Any]

UNKNOWN_TEXT = "_"  # Stands for text whose value is not known until run time.
_UNBOUND_NAME_ERRORS = {
    "roll": "No step has rolled by this point. Give this one a roll, or a table.",
    "result": "No step has rolled on a table by this point. Give this one a table.",
    "companion": "No step has found a companion by this point.",
    **dict.fromkeys(("who", "name"), "For a character's name, type {who} in a sentence, in lowercase."),
}


class ValueType(Struct, frozen=True):
    """The static type of a name. An "option" is a choice that may be omitted."""

    kind: Literal["number", "text", "choice", "option", "choices", "list", "person", "modifier"]
    values: Sequence[str] = ()  # Every possible value, if they are few and known.


NUMBER, TEXT, PERSON = ValueType("number"), ValueType("text"), ValueType("person")


class LexicalScope(Struct, frozen=True):
    """What is visible at one point of a rule file."""

    variables: dict[str, ValueType]  # The arguments, and the names that earlier steps have set.
    has_sheet: bool = True  # False in a step for the party.
    allows_dice: bool = True


class Symbol(Struct, frozen=True):
    """A resolved name. One that cannot be resolved has no `type`, and reads as 0."""

    type: ValueType | None
    read: Reader = lambda scope: 0
    errors: tuple[str, ...] = ()
    sheet_key: str = ""  # Set if the name is a field of the scope's own sheet.
    debt_floor: int | None = None  # Set for a `spent` field. A formula reads any lower value, a debt, as this.
    is_stored: bool = False  # Whether that field is empty on a sheet that lacks it.
    variable_name: str = ""  # Set if the name is a variable that needs no evaluation.
    is_integer: bool = False  # Whether `read` always returns an `int`.

    def compile_number_reader(self) -> Callable[[EvaluationScope], int]:
        """Return a closure that reads this symbol as a number, for a formula. The usual cases make no inner call."""
        read, key, name, is_stored = self.read, self.sheet_key, self.variable_name, self.is_stored

        def read_number(scope: EvaluationScope) -> int:
            value = read(scope)
            return value if type(value) is int else to_number(scope.count_scan(value))

        def read_variable_number(scope: EvaluationScope) -> int:
            value = scope.variables[name] if name in scope.variables else scope.party_variables.get(name, 0)
            return value if type(value) is int else to_number(scope.count_scan(value))

        def read_field_number(scope: EvaluationScope) -> int:
            value = scope.sheet.get(key)
            if type(value) is int:
                return value
            if type(value) is bool or (value is None and is_stored and scope.character):
                return 1 if value else 0
            return read_number(scope)

        if (floor := self.debt_floor) is not None:
            return lambda scope: max(floor, read_field_number(scope))
        return read_field_number if key else read_variable_number if name else read if self.is_integer else read_number


class BaseGame(Struct, frozen=True):
    """What a rule file can refer to in the Python game that it is layered over."""

    fields: Mapping[str, Field]
    house_rules: Mapping[str, HouseRule]
    clock: Mapping[str, Any]  # The initial time, or nothing if the game has no clock.
    time_scale: TimeScale | None
    recharge_words: Sequence[str]


class Resolver:
    """Resolves names in the order: variables, fields, dotted names, then house rules and the clock."""

    def __init__(self, rulebook: Rulebook, base: BaseGame) -> None:
        self._rulebook = rulebook
        self.fields = {**base.fields, **rulebook.fields}
        self.time_scale = rulebook.clock.scale if rulebook.clock else base.time_scale
        self._base_recharge_words = base.recharge_words
        # For a field whose members are computed: returns the reader of one member, given its name.
        self.member_readers: dict[str, Callable[[str], Reader]] = {}
        self.global_symbols = {
            name: _resolve_house_rule(name, rule) for name, rule in {**base.house_rules, **rulebook.house_rules}.items()
        }
        choices = rulebook.clock.get_choices() if rulebook.clock else {}
        for part, value in {**base.clock, **(rulebook.clock.get_time(0) if rulebook.clock else {})}.items():
            plain_type = TEXT if isinstance(value, str) else NUMBER
            part_type = ValueType("choice", choices[part]) if part in choices else plain_type
            self.global_symbols[part] = _resolve_clock_part(part, part_type)
        self.global_symbols["party_size"] = Symbol(NUMBER, lambda scope: len(scope.party))
        if rulebook.clock:
            self.global_symbols["now"] = Symbol(NUMBER, lambda scope: scope.state.ticks, is_integer=True)

    @cached_property
    def recharge_words(self) -> list[str]:
        """Every word on which a field can recharge or an effect can end."""
        return list_recharge_words(self._base_recharge_words, self._rulebook, self.time_scale)

    def get_visible_names(self, lexical_scope: LexicalScope) -> list[str]:
        """Return the variables, fields and global names that can be used in `lexical_scope`."""
        return [*lexical_scope.variables, *self.fields, *self.global_symbols]

    def resolve_name(self, name: str, lexical_scope: LexicalScope) -> Symbol:
        """Return the symbol for `name` in `lexical_scope`. Its `errors` say why the name is invalid there."""
        if name in lexical_scope.variables:
            return _resolve_variable(name, lexical_scope.variables[name])
        if name in self.fields:
            return self.resolve_field(name, lexical_scope.has_sheet)
        head, dot, member = name.partition(".")
        if dot:
            return self._resolve_member(head, member, lexical_scope)
        if name in self.global_symbols:
            return self.global_symbols[name]
        if name == "minute" and "hour" in self.global_symbols:  # Not reserved: older files may declare this name.
            return (
                Symbol(NUMBER, lambda scope: scope.state.minutes, is_integer=True)
                if self._rulebook.clock
                else _resolve_clock_part(name, NUMBER)
            )
        error = _UNBOUND_NAME_ERRORS.get(name) or describe_unknown_name(
            "name", name, self.get_visible_names(lexical_scope)
        )
        return Symbol(None, errors=(error,))

    def resolve_field(self, name: str, has_sheet: bool) -> Symbol:
        """Return the symbol for the field `name`. Unless `has_sheet`, only a shared field is valid."""
        field, errors = self.fields[name], tuple[str, ...]()
        if not has_sheet and field.name not in self._rulebook.shared_keys:
            cause = f"Each character has their own {name}, and this step is for the party."
            errors = (f'{cause} Add for = "each", or read the total as @party.{name}.',)
        is_textual = field.is_list or field.kind == "text"
        field_type = (
            ValueType("list" if field.is_list else "text", self._rulebook.get_choices(name)) if is_textual else NUMBER
        )
        key = field.name

        def read_field(scope: EvaluationScope) -> Any:
            return scope.sheet[key] if key in scope.sheet else field.get_value(scope.get_sheet_owner() or Character())

        return Symbol(field_type, read_field, errors, key, _get_debt_floor(field), not field.default_factory)

    def _resolve_member(self, head: str, member: str, lexical_scope: LexicalScope) -> Symbol:
        """Resolve `head.member`: a total, a table's row, another character's field, or an item of a list."""
        if head in ("gained", "lost", "party"):
            read = (
                self._compile_party_total(member) if head == "party" else _compile_net_change(member, head == "gained")
            )
            errors = self._check_field_path(member)
            return Symbol(None if errors else NUMBER, read, errors)
        if head == "purse" and self._rulebook.purse.coins:
            return self._resolve_purse_total(member, lexical_scope.has_sheet)
        if head == "load" and (load_rules := self._rulebook.load_rules):
            return self._resolve_load_total(load_rules, member, lexical_scope.has_sheet)
        if (table := self._rulebook.tables.get(head)) and (
            table.named_rows or table.inner_tables or member.isdecimal()
        ):
            return _resolve_table_row(head, table, member)
        if head == "sheet" and head not in lexical_scope.variables and head not in self.fields:
            errors = self._check_field_path(member)
            return (
                Symbol(None, errors=errors)
                if errors
                else self.resolve_name(member, replace(lexical_scope, variables={}))
            )
        if member.isdecimal() and head not in lexical_scope.variables and head not in self.fields:
            return Symbol(None, errors=(describe_unknown_name("table", head, self._rulebook.tables),))
        container, read_field = self.resolve_name(head, lexical_scope), self._compile_field_path(member)
        read_container = container.read
        if head in self.member_readers and head not in lexical_scope.variables:
            return Symbol(NUMBER, self.member_readers[head](member), container.errors)

        field = None if head in lexical_scope.variables else self.fields.get(head)
        find_member = _compile_member_search(field, member)

        def read_member(scope: EvaluationScope) -> Any:
            value = read_container(scope)
            if type(value) is list:
                scope.scanned_count += len(value)
            return read_field(scope, value) if isinstance(value, Character) else find_member(value)

        if container.type == PERSON:
            if errors := self._check_field_path(member):
                return Symbol(None, read_member, errors)
            return replace(self.resolve_name(member, LexicalScope({})), read=read_member, sheet_key="")
        errors = (*container.errors, *_check_member(head, container.type, member))
        return Symbol(NUMBER, read_member, errors, is_integer=True)

    def _resolve_purse_total(self, coin: str, has_sheet: bool) -> Symbol:
        """Resolve `purse.COIN`: the worth of all of a character's coins, counted in `coin`."""
        purse = self._rulebook.purse
        if coin not in purse.coins:
            return Symbol(None, errors=(describe_unknown_name("coin", coin, purse.coins),))
        errors = self.resolve_field(coin, has_sheet).errors
        return Symbol(NUMBER, lambda scope: purse.compute_total(scope.sheet, coin), errors)

    def _resolve_load_total(self, load_rules: LoadRules, name: str, has_sheet: bool) -> Symbol:
        """Resolve `load.NAME`: the weight of the items in the list field `name`."""
        list_names = [key for key, field in self.fields.items() if field.is_list]
        if name not in list_names:
            return Symbol(None, errors=(describe_unknown_name("list field", name, list_names),))
        items = self.resolve_field(name, has_sheet)
        return Symbol(NUMBER, lambda scope: load_rules.compute_total(scope.count_scan(items.read(scope))), items.errors)

    def _check_field_path(self, path: str) -> tuple[str, ...]:
        """Return an error unless `path` is a field, or a field and one of its items."""
        is_valid = path in self.fields or path.partition(".")[0] in self.fields
        return () if is_valid else (describe_unknown_name("field", path, self.fields),)

    def _compile_field_path(self, path: str) -> Callable[[EvaluationScope, Character], Any]:
        """Return a closure that reads `path`, such as `hp` or `gear.torch`, from any character."""
        if field := self.fields.get(path):
            if (floor := _get_debt_floor(field)) is not None:
                return lambda scope, character: max(floor, to_number(field.get_value(character)))
            return lambda scope, character: scope.count_scan(field.get_value(character))
        head, _, member = path.partition(".")
        if container := self.fields.get(head):
            find_member = _compile_member_search(container, member)
            return lambda scope, character: find_member(scope.count_scan(container.get_value(character)))
        return lambda scope, character: 0

    def _compile_party_total(self, path: str) -> Reader:
        read_field = self._compile_field_path(path)
        return lambda scope: sum(to_number(read_field(scope, character)) for character in scope.party)


def _get_debt_floor(field: Field) -> int | None:
    """Return the value below which `field` is in debt, or None unless it is a `spent` number."""
    return min(field.low, 0) if field.spent and field.kind == "number" else None


def _resolve_variable(name: str, variable_type: ValueType) -> Symbol:
    def read_variable(scope: EvaluationScope) -> Any:
        # A variable whose step did not run is 0.
        return scope.variables[name] if name in scope.variables else scope.party_variables.get(name, 0)

    def read_modifier(scope: EvaluationScope) -> Any:
        if callable(value := read_variable(scope)):  # It is rolled when a character first reads it.
            value = scope.variables[name] = value(scope.character)
        return value

    if variable_type.kind == "modifier":
        return Symbol(NUMBER, read_modifier)
    return Symbol(variable_type, read_variable, variable_name=name)


def _resolve_house_rule(name: str, rule: HouseRule) -> Symbol:
    return Symbol(NUMBER, lambda scope: scope.state.rules.get(name, rule.default))


def _resolve_clock_part(part: str, part_type: ValueType) -> Symbol:
    return Symbol(part_type, lambda scope: scope.state.get_clock().get(part, 0))


def _resolve_table_row(name: str, table: RollTable, keys: str) -> Symbol:
    """Resolve the row `keys` of the table `name`. If the table has two keys, a dot separates them."""
    if not table.inner_tables:
        return _resolve_cell(name, [table], table, keys)
    outer_key, dot, inner_key = keys.partition(".")
    if not dot:
        return Symbol(None, errors=(f"The table {name} has two keys. Type both, as in @{name}.{{class}}.{{level}}.",))
    if errors := _check_row_key(name, [table], outer_key):
        return Symbol(None, errors=errors)
    inner_table = row if isinstance(row := table.find_row(outer_key), RollTable) else None
    return _resolve_cell(name, [*table.inner_tables.values()], inner_table, inner_key)


def _resolve_cell(name: str, candidates: Sequence[RollTable], table: RollTable | None, key: str) -> Symbol:
    """Resolve the row `key` of `table`, which is one of `candidates` or None. An absent row reads as 0."""
    value = (table and table.find_row(key)) or 0
    is_text = any(isinstance(row, str) for candidate in candidates for row in _get_possible_rows(candidate, key))
    return Symbol(TEXT if is_text else NUMBER, lambda scope: value, _check_row_key(name, candidates, key))


def _get_possible_rows(table: RollTable, key: str) -> Sequence[Row]:
    return [table.named_rows[key]] if key in table.named_rows else [*table.rows_by_key.values()]


def _check_row_key(name: str, tables: Sequence[RollTable], key: str) -> tuple[str, ...]:
    """Return an error if none of `tables`, which are the table `name` or its inner tables, has the row `key`."""
    if key == UNKNOWN_TEXT or any(table.find_row(key) is not None for table in tables):
        return ()
    known_keys = dict.fromkeys(known for table in tables for known in table.named_rows)
    return (describe_unknown_name(f"row of {name} called", key, known_keys),)


def _compile_net_change(field: str, is_gain: bool) -> Reader:
    """Return the reader of `gained.FIELD` if `is_gain`, or else of `lost.FIELD`."""

    def read_net_change(scope: EvaluationScope) -> int:
        owner = scope.get_sheet_owner()
        net = sum([amount for id, key, amount in scope.gains if key == field and owner and id == owner.id])
        return max(0, net if is_gain else -net)

    return read_net_change


def _check_member(name: str, container_type: ValueType | None, member: str) -> tuple[str, ...]:
    """Return an error if the value `name`, of `container_type`, can never contain or equal `member`."""
    if container_type and container_type.kind == "number":
        return (f"{name} is a number, and has no .{truncate_text(member, 40)}.",)
    members = [*map(to_identifier, container_type.values)] if container_type else []
    return (describe_unknown_name(name, member, members),) if members and member not in (*members, UNKNOWN_TEXT) else ()


def _compile_member_search(field: Field | None, identifier: str) -> Callable[[Any], int]:
    """Return `_find_member` for `identifier`. If `field` holds goods, an absent item's plural or singular counts."""
    if not (field and field.kind == "items" and field.goods):
        return partial(_find_member, identifier)
    forms = [identifier, *list_inflections(identifier)]
    return lambda items: next(filter(None, (_find_member(form, items) for form in forms)), 0)


def _find_member(identifier: str, container: Any) -> int:
    """Return the count of an item in a list, the 1-based position of a choice in a tuple, or 1 for equal text."""
    if isinstance(container, str):
        return int(to_identifier(container.row_name if type(container) is RolledRow else container) == identifier)
    if isinstance(container, list):
        total = 0
        for item in container:
            if to_identifier(item if isinstance(item, str) else item[0]) == identifier:
                total += unpack_item(item)[1]
        return total
    choices = container if isinstance(container, tuple) else ()
    return next((position for position, choice in enumerate(choices, 1) if to_identifier(choice) == identifier), 0)
