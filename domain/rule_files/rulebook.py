"""The declarations of one rule file, with indexes over them. Each is built on first use."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, override

from pydantic_core import from_json, to_json

from ..dice.grammar import REFERENCE
from ..errors import Refusal
from ..fields import Field
from ..house_rules import HouseRule
from ..items import unpack_item
from ..limits import MAX_NUMBER
from ..purse import Coin, Purse
from ..text import format_list, format_suggestion, normalize_name, truncate_text
from .breakdowns import Breakdown
from .card_layout import CardSection, parse_card
from .clock import Clock
from .declarations import (
    ArgumentDeclaration,
    FieldDeclaration,
    ProcedureDeclaration,
    RecapDeclaration,
    ReminderDeclaration,
    StepDeclaration,
    TomlTable,
    parse_procedure,
    parse_steps,
)
from .field_families import expand_fields, expand_words
from .load import LoadRules
from .tables import RollTable, iter_rollable_tables
from .templates import parse_sentence

HIDDEN_PREFIX = "_."  # Of a hidden field's key on a sheet.


class Rulebook:
    """The typed view of `rules`, a rule file's data as `RulesAdopted` stores it. It is immutable."""

    def __init__(self, rules: TomlTable) -> None:
        self.rules = rules
        self.name: str = rules["name"]
        self.title: str = rules.get("title", self.name.title())
        self.summary: Sequence[str] | None = rules.get("summary")
        self.sheet_rows: dict[str, list[str]] = rules.get("sheet", {})
        self.buttons: Sequence[str] = rules.get("buttons", ())
        self.recap = RecapDeclaration(**rules.get("recap", {}))

    @override
    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Rulebook) and self.rules == other.rules)

    @override
    def __hash__(self) -> int:
        return hash(self.name)

    def __deepcopy__(self, memo: object) -> Rulebook:
        return self

    @cached_property
    def clock(self) -> Clock | None:
        """The file's own clock, if it has one."""
        return Clock(self.rules["clock"]) if "clock" in self.rules else None

    @cached_property
    def house_rules(self) -> dict[str, HouseRule]:
        """The file's house rules, by name."""
        return {
            name: HouseRule(rule["default"], rule.get("min", 0), rule.get("max", MAX_NUMBER))
            if isinstance(rule, dict)
            else HouseRule(rule, -MAX_NUMBER if rule < 0 else 0)
            for name, rule in self.rules.get("house_rules", {}).items()
        }

    @cached_property
    def tables(self) -> dict[str, RollTable]:
        """The file's tables, by name."""
        return {name: RollTable(table) for name, table in self.rules.get("tables", {}).items()}

    @cached_property
    def purse(self) -> Purse:
        """The fields that have a `worth`. It has no coins if there are none."""
        declarations = self.field_declarations.items()
        return Purse(Coin(name, field.worth, field.change) for name, field in declarations if field.worth)

    @cached_property
    def load_rules(self) -> LoadRules | None:
        """The weights of items, if the file has a `[load]` section."""
        return LoadRules(self.rules["load"]) if "load" in self.rules else None

    @cached_property
    def own_procedures(self) -> dict[str, ProcedureDeclaration]:
        """The procedures that the file declares, by verb."""
        expand_choices = partial(expand_words, tables=self.rules.get("tables", {}))
        return {
            verb: parse_procedure(table, expand_choices) for verb, table in self.rules.get("procedures", {}).items()
        }

    @cached_property
    def procedures(self) -> dict[str, ProcedureDeclaration]:
        """The file's own procedures, then `pass` if it has a clock, and `roll-on` if it has a table of text."""
        implied = {"pass": _declare_pass(self.clock)} if self.clock else {}
        if names := [name for name, table in iter_rollable_tables(self.tables) if table.has_text]:
            implied["roll-on"] = _declare_roll_on(names)
        return self.own_procedures | {
            verb: procedure for verb, procedure in implied.items() if verb not in self.own_procedures
        }

    @cached_property
    def routines(self) -> dict[str, Sequence[StepDeclaration]]:
        """The steps of each routine, by name."""
        return {name: parse_steps(steps) for name, steps in self.rules.get("routines", {}).items()}

    @cached_property
    def day_ends(self) -> Sequence[StepDeclaration]:
        """The steps that run when a day ends."""
        return parse_steps(self.rules.get("day_ends", ()))

    @cached_property
    def revival(self) -> Sequence[StepDeclaration]:
        """The steps that run for a character who returns from death."""
        return parse_steps(self.rules.get("revival", ()))

    @cached_property
    def joining(self) -> Sequence[StepDeclaration]:
        """The steps that run for a character who has just been added."""
        return parse_steps(self.rules.get("joining", ()))

    @cached_property
    def after_pass(self) -> Sequence[StepDeclaration]:
        """The steps that run after a `pass` of a day or more."""
        return parse_steps(self.rules.get("after_pass", ()))

    @cached_property
    def always(self) -> Sequence[StepDeclaration]:
        """The steps that run for each character whose sheet has changed."""
        return parse_steps(self.rules.get("always", ()))

    @cached_property
    def reminders(self) -> list[ReminderDeclaration]:
        """The reminders, in file order."""
        return [ReminderDeclaration(table["if"], table["say"]) for table in self.rules.get("reminders", ())]

    @cached_property
    def field_declarations(self) -> dict[str, FieldDeclaration]:
        """The entries of `[fields]` by name, with each family expanded."""
        return expand_fields(self.rules.get("fields", {}), self.rules.get("tables", {}))

    @cached_property
    def breakdowns(self) -> list[Breakdown]:
        """The `items` fields that have a `total`."""
        return [
            Breakdown(self.fields[name].name, self.fields[declaration.total], declaration.first)
            for name, declaration in self.field_declarations.items()
            if declaration.total
        ]

    @cached_property
    def fields(self) -> dict[str, Field]:
        """Every field, including each `max_NAME`, by the name that the file uses."""
        return {
            field.name.removeprefix(HIDDEN_PREFIX): field
            for name, declaration in self.field_declarations.items()
            for field in _build_fields(name, declaration)
        }

    @cached_property
    def visible_fields(self) -> dict[str, Field]:
        """The fields that are not hidden, by name."""
        return {name: field for name, field in self.fields.items() if field.name == name}

    @cached_property
    def fields_by_key(self) -> dict[str, Field]:
        """Every field, by its key on a sheet."""
        return {field.name: field for field in self.fields.values()}

    @cached_property
    def unlisted_fields(self) -> list[Field]:
        """The visible fields that no row of `[sheet]` names."""
        cells = [cell for row in self.sheet_rows.values() for cell in row]
        listed = {
            *cells,
            *(placeholder.name for cell in cells for placeholder in parse_sentence(cell).placeholders),
            *self.keys_by_maximum,
            # The sizes of a dice pool show the fields that they come from.
            *(word for entry in self.field_declarations.values() for word in REFERENCE.findall(entry.die_size)),
            *(name for name, field in self.visible_fields.items() if field.optional and field.read_only_hint),
        }
        return [field for name, field in self.visible_fields.items() if name not in listed]

    @cached_property
    def card(self) -> list[CardSection]:
        """The sections of `[card]`, in file order."""
        return parse_card(self.rules.get("card", {}), self.rules.get("tables", {}))

    @cached_property
    def signed_fields(self) -> frozenset[str]:
        """The names of the fields that `[sheet]` shows with a sign, as in `{+str_mod}`."""
        templates = [parse_sentence(cell) for row in self.sheet_rows.values() for cell in row]
        return frozenset(item.name for template in templates for item in template.placeholders if item.is_signed)

    @cached_property
    def rechargeable_fields(self) -> list[Field]:
        """The fields that have a `recharge` word."""
        return [field for field in self.fields.values() if field.recharge]

    @cached_property
    def keys_by_maximum(self) -> dict[str, str]:
        """The key of each field that has a `max_NAME`, by the key of that maximum."""
        return {field.maximum_field: field.name for field in self.fields.values() if field.maximum_field}

    @cached_property
    def shared_keys(self) -> frozenset[str]:
        """The keys of the fields that have one value for the whole party."""
        return frozenset(field.name for field in self.fields.values() if field.shared)

    @cached_property
    def derived_keys(self) -> dict[str, tuple[str, str]]:
        """For each key that always follows a formula: the field and the attribute that give it, in file order."""
        origins = {}
        for name, declaration in self.field_declarations.items():
            if declaration.formula and not declaration.on_demand:
                origins[self.fields[name].name] = (name, "formula")
            elif isinstance(declaration.max, str):
                origins[self.fields[name].maximum_field] = (name, "max")
        return origins

    @cached_property
    def local_verbs(self) -> frozenset[str]:
        """The verbs of the procedures that read and change only the sheets of the characters whom they are given."""
        return frozenset(
            verb
            for verb, procedure in self.own_procedures.items()
            if procedure.who not in ("party", "nobody") and self._are_steps_local(procedure.steps)
        )

    @cached_property
    def has_local_triggers(self) -> bool:
        """Whether a change to one sheet triggers nothing that reads or changes another."""
        return not self.shared_keys and self._are_steps_local([*self.always, *self.revival])

    def _are_steps_local(self, steps: Sequence[StepDeclaration]) -> bool:
        """Return whether `steps`, and the routines that they use, can reach no sheet but those of the participants."""
        # Timers and recharges can concern anyone, and a step for the party reads the first sheet of the roster.
        return not any(
            step.moves_clock or step.recharge or step.companion or step.audience == "party"
            for step in self.list_reachable_steps(steps)
        )

    def list_reachable_steps(self, steps: Sequence[StepDeclaration]) -> list[StepDeclaration]:
        """Return `steps`, followed by the steps of each routine that they use, directly or not."""
        reachable, unvisited = [*steps], dict(self.routines)
        for step in reachable:
            reachable += unvisited.pop(step.use, ())
        return reachable

    @cached_property
    def recharge_words(self) -> list[str]:
        """Every word that a step of a procedure, a routine or `day_ends` recharges."""
        step_lists = [
            *(procedure.steps for procedure in self.procedures.values()),
            *self.routines.values(),
            self.day_ends,
        ]
        return [*dict.fromkeys(word for steps in step_lists for step in steps for word in step.recharge)]

    def get_declared_names(self) -> list[str]:
        """Return the names of the file's own verbs, fields and tables."""
        return [*self.own_procedures, *(name for name in self.field_declarations if name != "gear"), *self.tables]

    def get_choices(self, name: str) -> Sequence[str]:
        """Return the values that the field `name` is limited to, or nothing if it is not limited."""
        declaration = self.field_declarations.get(name)
        return declaration.choices if declaration else ()

    def check_choices(self, key: str, value: Any) -> None:
        """Raise `Refusal` if `value`, which is text or a list of items, is outside the choices of the field `key`."""
        if choices := self.get_choices(name := key.removeprefix(HIDDEN_PREFIX)):
            for item in value if isinstance(value, list) else [value] if value and isinstance(value, str) else ():
                if not is_among(word := unpack_item(item)[0], choices):
                    hint = format_suggestion(word, choices, f"Use {format_list(choices, 'or', limit=25)}.")
                    raise Refusal(f'"{truncate_text(word)}" is not a choice for {name}. {hint}')

    def get_suggestions(self, name: str) -> Sequence[str]:
        """Return the values to offer for the field `name`: its choices or its suggestions."""
        declaration = self.field_declarations.get(name)
        return (declaration.choices or declaration.suggestions) if declaration else ()

    def get_label(self, field: str) -> str:
        """Return the label that the file gives to `field`, which may be a `max_NAME`, or "" if it gives none."""
        name = field if field in self.field_declarations else field.removeprefix("max_")
        label = self.field_declarations[name].label if name in self.field_declarations else ""
        return label and (label if name == field else f"maximum {label}")


def is_among(word: str, choices: Sequence[str]) -> bool:
    """Return whether `word` is one of `choices`, in any letter case, and with a space or hyphen for an underscore."""
    key = normalize_name(word)
    return any(normalize_name(choice) in (key, key.replace(" ", "_").replace("-", "_")) for choice in choices)


def _build_fields(name: str, declaration: FieldDeclaration) -> list[Field]:
    """Return the field that `declaration` describes, followed by its `max_NAME` if it has one."""
    prefix = HIDDEN_PREFIX if declaration.hidden else ""
    if declaration.formula:
        hint = f"It is always {declaration.formula}."
        return [Field(prefix + name, low=-MAX_NUMBER, optional=declaration.on_demand, read_only_hint=hint)]
    has_max_formula = isinstance(declaration.max, str)
    field = Field(
        prefix + name,
        declaration.kind,
        low=declaration.min or 0,
        high=declaration.max if isinstance(declaration.max, int) else MAX_NUMBER,
        maximum_field=f"{prefix}max_{name}" if has_max_formula or declaration.own_max else "",
        spent=declaration.spent or bool(declaration.worth),
        goods=(declaration.kind == "items" or bool(declaration.worth))
        if declaration.goods is None
        else declaration.goods,
        optional=declaration.optional,
        can_be_shadowed=declaration.replaceable,
        shared=declaration.shared,
        recharge=declaration.recharge,
        regain=declaration.regain,
        unit=declaration.unit,
        verb=declaration.verb,
    )
    if not field.maximum_field:
        return [field]
    hint = f"It is always {declaration.max}." if has_max_formula else ""
    low = min(0, field.low)
    return [
        field,
        Field(
            field.maximum_field,
            low=low,
            high=field.high,
            optional=field.optional,
            read_only_hint=hint,
            shared=field.shared,
        ),
        *([_build_sizes_field(field)] if declaration.die_size else []),
    ]


def _build_sizes_field(pool: Field) -> Field:
    """Return the on-demand text field that describes the dice of `pool`."""
    return Field(f"{pool.name}_sizes", "text", optional=True, read_only_hint=f"It describes {pool.name}.")


def _declare_pass(clock: Clock) -> ProcedureDeclaration:
    in_ticks = "{time watch passes|watches pass}." if clock.watches else "{time hour passes|hours pass}."
    in_days = "{days day passes|days pass}."
    in_minutes = "{minutes minute passes|minutes pass}."
    in_both = "{time hour|hours} and {time.minutes minute|minutes} pass."
    units = "watches, or by days, as in 2d" if clock.watches else "hours, or by a time such as 10m, 1h30m or 2d"
    minutes = {"minutes": "@time * 60 + @time.minutes"}
    return ProcedureDeclaration(
        help=f"Move the clock by {units}.",
        example="pass 2",
        who="nobody",
        arguments={"TIME": ArgumentDeclaration(kind="time")},
        steps=[
            StepDeclaration(condition="@time.minutes and @time", let=minutes, say=in_both, fold=in_minutes),
            StepDeclaration(else_if="@time.minutes", let=minutes, say=in_minutes, fold=in_minutes),
            StepDeclaration(else_if=f"@time % {clock.ticks_per_day}", say=in_ticks, fold=in_ticks),
            StepDeclaration(is_else=True, let={"days": f"@time / {clock.ticks_per_day}"}, say=in_days, fold=in_days),
            StepDeclaration(pass_ticks="@time", pass_minutes=None if clock.watches else "@time.minutes"),
        ],
    )


def _declare_roll_on(table_names: list[str]) -> ProcedureDeclaration:
    return ProcedureDeclaration(
        help="Roll on one of the game's tables.",
        example=f"roll-on {table_names[0]}",
        who="nobody",
        arguments={"TABLE": ArgumentDeclaration(choices=table_names)},
        steps=[StepDeclaration(table="{table}", say="The {table} table gives {roll}: {result}.")],
    )


def get_rulebook(rules: TomlTable) -> Rulebook:
    """Return the `Rulebook` for `rules`. Equal rules give the same object, so that they are compiled only once."""
    return _load_rulebook(to_json(rules))


@lru_cache(maxsize=64)
def _load_rulebook(rules_json: bytes) -> Rulebook:
    return Rulebook(from_json(rules_json))
