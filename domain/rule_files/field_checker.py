"""Checking the entries of `[fields]`: each one's keys and formulas, and how they refer to one another."""

from msgspec.structs import asdict

from ..errors import JournalError
from ..fields import format_value
from ..text import format_list
from .declarations import FieldDeclaration
from .diagnostics import DiagnosticCollector, KeyPath
from .field_families import MAX_FIELDS
from .program import Program
from .resolver import LexicalScope

_REQUIRED_KEYS = {
    "on_demand": "formula",
    "refuse_typos": "suggestions",
    "total": "first",
    "first": "total",
    "die_size": "die_per",
    "die_per": "die_size",
    "replaceable": "optional",
}
_ALLOWED_KINDS = {
    "follows": ("number", "die", "text", "list"),
    "suggestions": ("text", "list", "items"),
    "total": ("items",),
    "item_field": ("list",),
    "die_size": ("number",),
}
_DYNAMIC_REFERENCE_ERROR = "A placeholder here must follow a dot, as in @wages.{trade}."
_LINKED_KINDS = {"total": "number", "first": "text", "die_per": "items"}
_NUMBER_ONLY_KEYS = ("min", "max", "own_max", "formula", "spent", "worth", "recharge", "regain")
# A derived field is not re-evaluated when these change.
_VOLATILE_NAMES = (
    "party",
    "party_size",
    "gained",
    "lost",
    "now",
    "day",
    "hour",
    "minute",
    "watch",
    "date",
    "month",
    "year",
)
_CONFLICTING_KEYS = {
    "formula": ("default", "required", "optional", "min", "max", "own_max", "spent", "goods", "shared", "recharge"),
    "follows": ("formula", "required", "shared"),
    "total": ("shared", "hidden"),
    "required": ("default", "optional", "hidden", "shared"),
    "goods": ("hidden", "shared"),
    "worth": ("formula", "min", "max", "own_max", "hidden", "shared", "recharge"),
}


def check_fields(program: Program, diagnostics: DiagnosticCollector) -> None:
    """Add to `diagnostics` each error in the fields of `program`."""
    checker = _FieldChecker(program, diagnostics)
    for name, declaration in program.rulebook.field_declarations.items():
        checker.check_field(name, declaration)
    _check_relations(program, diagnostics)


class _FieldChecker:
    """Checks one field of `program` at a time."""

    def __init__(self, program: Program, diagnostics: DiagnosticCollector) -> None:
        self._program, self._rulebook, self._compiler = program, program.rulebook, program.text_compiler
        self._fields, self._diagnostics = self._compiler.resolver.fields, diagnostics
        self._add_error, self._add_unknown_name = diagnostics.add_error, diagnostics.add_unknown_name

    def check_field(self, name: str, declaration: FieldDeclaration) -> None:
        """Check the keys, the default and the formulas of `declaration`, which declares the field `name`."""
        path, field, values = ("fields", declaration.family or name), self._rulebook.fields[name], asdict(declaration)
        for key in declaration.keys:
            if field.kind != "number" and key in _NUMBER_ONLY_KEYS:
                self._add_error((*path, key), f"It is for a number, and {name} is a {field.kind} field.")
            elif values[key] and (conflicts := [other for other in _CONFLICTING_KEYS.get(key, ()) if values[other]]):
                self._add_error((*path, key), f"It cannot go with {format_list(conflicts, 'or')}.")
        if declaration.choices and field.kind not in ("text", "list"):
            self._add_error((*path, "choices"), 'It is for text or a list. Add: kind = "text"')
        self._check_coin(name, declaration)
        if declaration.goods and not (field.is_list or field.kind == "number"):
            self._add_error((*path, "goods"), "Only a number or a list can be handed over.")
        if isinstance(declaration.max, str) and (declaration.own_max or declaration.shared):
            self._add_error((*path, "max"), "With own_max or shared, it takes a plain number.")
        if field.regain and not field.recharge:
            self._add_error((*path, "regain"), "It goes with recharge.")
        elif field.regain:
            self._check_regain((*path, "regain"), field.regain)
        if field.recharge and field.recharge not in (words := self._compiler.resolver.recharge_words):
            self._add_unknown_name((*path, "recharge"), "step that recharges", field.recharge, words)
        if field.low > field.high:
            self._add_error((*path, "min"), "It is above max.")
        self._check_default(name, declaration)
        for key in ("formula", "max", "default"):
            if field.kind == "number" and isinstance(values[key], str) and values[key] not in ("", "max"):
                self._check_field_formula(name, key)
        if declaration.follows and field.kind in ("number", "die"):
            self._check_field_formula(name, "follows")

    def _check_regain(self, path: KeyPath, formula: str) -> None:
        """Check that `formula` is an amount that `adjust` would take: dice, numbers and the sheet's numbers."""
        numbers = [
            name for name, field in self._fields.items() if field.name == name and field.kind in ("number", "die")
        ]
        error_count = len(self._diagnostics.errors)
        references = self._compiler.compile_formula(path, formula, LexicalScope({})).references
        if len(self._diagnostics.errors) == error_count and ("{" in formula or references.difference(numbers)):
            self._add_error(
                path, "It may hold only dice, numbers and the visible numbers of the sheet, as in d6+@level."
            )

    def _check_coin(self, name: str, declaration: FieldDeclaration) -> None:
        """Check that `change` is given only for a coin, and that the purse can give any amount as change."""
        coins = [*self._rulebook.purse.coins.values()]
        if "change" in declaration.keys and not declaration.worth:
            self._add_error(("fields", name, "change"), "It goes with worth.")
        elif (
            coins and name == coins[-1].name and not any(coin.worth == 1 and coin.is_given_as_change for coin in coins)
        ):
            cause = "The smallest coin has worth = 1, and is given as change. Count the others in it."
            self._add_error(("fields", name, "worth"), cause)

    def _check_default(self, name: str, declaration: FieldDeclaration) -> None:
        field, default = self._rulebook.fields[name], declaration.default
        if (default == "max" or declaration.recharge) and field.kind == "number" and declaration.max is None:
            if default == "max" or not field.maximum_field:
                self._add_error(("fields", name), "It has no maximum to be filled to. Give it a max.")
        elif default is not None and (field.kind != "number" or not isinstance(default, str)):
            try:
                value = field.parse_value(format_value(default))
                if field.kind == "number":
                    field.check_range(value)
                self._rulebook.check_choices(name, value)
            except JournalError as error:
                self._add_error(("fields", name, "default"), str(error))

    def _check_field_formula(self, name: str, key: str) -> None:
        """Compile the attribute `key` of the field `name`, and check that it reads only values that are ready."""
        declarations = self._rulebook.field_declarations
        path = ("fields", declarations[name].family or name, key)
        if key == "follows" and self._program.get_field_formula(name, key).has_dynamic_references:
            self._add_error(path, _DYNAMIC_REFERENCE_ERROR)
        pending = [other for other in [*declarations][[*declarations].index(name) :] if declarations[other].is_computed]
        for reference in sorted(self._program.get_field_formula(name, key).references):
            reference = reference if "sheet" in self._fields else reference.removeprefix("sheet.")
            head = reference.partition(".")[0]
            if reference.removeprefix("max_") in pending:
                is_own = name in (reference, reference[4:])
                advice = "A formula cannot use its own field." if is_own else f"Move it above {name}."
                self._add_error(path, f"{reference} is not computed yet. {advice}")
            elif head in _VOLATILE_NAMES and head not in self._fields and head not in self._rulebook.house_rules:
                self._add_error(path, f"A field follows from its sheet and the house rules, and not from {head}.")


def _check_relations(program: Program, diagnostics: DiagnosticCollector) -> None:
    """Add to `diagnostics` each error in how the fields of `program` refer to one another."""
    rulebook = program.rulebook
    if len(rulebook.field_declarations.keys() - {"gear"}) > MAX_FIELDS:
        diagnostics.add_error(("fields",), f"With `each` written out, it is past the limit of {MAX_FIELDS} fields.")
    for name, declaration in rulebook.field_declarations.items():
        path, values = ("fields", declaration.family or name), asdict(declaration)
        for key in (key for key in declaration.keys if values[key]):
            if key in _REQUIRED_KEYS and not values[_REQUIRED_KEYS[key]]:
                diagnostics.add_error((*path, key), f"It goes with {_REQUIRED_KEYS[key]}.")
            if declaration.kind not in _ALLOWED_KINDS.get(key, (declaration.kind,)):
                diagnostics.add_error((*path, key), f"It is not for a {declaration.kind} field.")
            if kind := _LINKED_KINDS.get(key):
                fields = rulebook.visible_fields.values()
                candidates = [field.name for field in fields if field.kind == kind and not field.read_only_hint]
                if values[key] not in candidates:
                    diagnostics.add_unknown_name((*path, key), f"{kind} field", values[key], candidates)
        if declaration.family and "{key}" not in declaration.family:
            diagnostics.add_error((*path, "each"), 'Put {key} in the name, as in "{key}_bonus".')
        if declaration.follows and isinstance(declaration.max, str):
            diagnostics.add_error((*path, "follows"), "It cannot go with a formula for max.")
        if declaration.die_size and not isinstance(declaration.max, str):
            diagnostics.add_error((*path, "die_size"), 'It goes with a formula for max, such as: max = "@level"')
        if declaration.item_field:
            _check_item_field(program, (*path, "item_field"), declaration, diagnostics)
        for key in ("formula" if declaration.on_demand else "", "die_size"):
            if values.get(key):
                _check_on_demand_formula(program, name, (*path, key), diagnostics)


def _check_item_field(
    program: Program, path: KeyPath, declaration: FieldDeclaration, diagnostics: DiagnosticCollector
) -> None:
    numbers = [name for name, field in program.rulebook.visible_fields.items() if field.kind == "number"]
    if not declaration.choices:
        diagnostics.add_error(path, "It goes with choices.")
    for name in map(declaration.get_item_field, declaration.choices):
        if name not in numbers:
            diagnostics.add_unknown_name(path, "number on the sheet called", name, numbers)


def _check_on_demand_formula(program: Program, name: str, path: KeyPath, diagnostics: DiagnosticCollector) -> None:
    """Check that a formula which is evaluated at each read depends only on values that the sheet stores."""
    rulebook, formula = program.rulebook, program.get_field_formula(name, str(path[-1]))
    if formula.has_dynamic_references:
        diagnostics.add_error(path, _DYNAMIC_REFERENCE_ERROR)
    for reference in sorted(formula.references):
        head, dot, _ = reference.partition(".")
        is_stored = head in rulebook.fields and head not in program.on_demand_fields
        if not (is_stored or head in rulebook.tables or head == "item") or (dot and head in program.dice_pools):
            diagnostics.add_error(path, f"It can read only tables and this file's stored fields, and not {reference}.")
