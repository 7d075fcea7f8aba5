"""Checking a rule file whose shape is valid: its declarations here, and its formulas and steps by compiling them."""

import re
from itertools import pairwise

from msgspec.structs import replace

from ..command import PROGRAM_VERBS, get_argument_types
from ..decision_context import GameRules
from ..errors import JournalError
from ..game_time import BUILT_IN_UNIT_NAMES, TimeScale
from ..limits import MAX_NUMBER
from ..text import normalize_name
from .arguments import ProcedureArgument, build_arguments
from .card_checker import check_card
from .commands import ProcedureCommand
from .declarations import ProcedureDeclaration, TomlTable
from .diagnostics import DiagnosticCollector, KeyPath
from .field_checker import check_fields
from .layer import describe_base_game
from .program import Program
from .resolver import BaseGame, LexicalScope
from .rulebook import Rulebook
from .step_compiler import RESERVED_NAMES, compile_table, describe_name_conflict, is_identifier
from .tables import RollTable, iter_rollable_tables, parse_row_range
from .templates import parse_sentence, to_identifier

_VERB = re.compile(r"[^\W\d_](?:[^\W_]|-){0,29}")
_TABLE_NAME = re.compile(r"[^\W\d_][\w-]{0,39}")
_ARGUMENT_KEY = re.compile(r"[A-Z][A-Z0-9_]{0,29}|--[a-z][a-z-]{0,29}")
_GLOBAL_OPTIONS = ("--dry-run", "--as", "--json", "--help", "--journal", "--campaign", "--secret")
_RESERVED_ARGUMENTS = (
    "who",
    "verb",
    "example",
    "declared_arguments",
    "procedure",
    "typed",
    "party",
    "companion",
    "gained",
    "lost",
)


def check_rulebook(rulebook: Rulebook, ruleset: GameRules, diagnostics: DiagnosticCollector) -> None:
    """Add to `diagnostics` every error in `rulebook`, as a layer over `ruleset`. With none, it can be played."""
    base = describe_base_game(ruleset)
    _check_clock(rulebook.rules, ruleset.name, base, diagnostics)
    if not diagnostics.errors:  # Name resolution depends on the clock.
        for name, table in rulebook.tables.items():
            _check_table(name, table, diagnostics)
        _Checker(Program(rulebook, base, diagnostics), diagnostics).check_all(ruleset)


def _check_clock(rules: TomlTable, base_name: str, base: BaseGame, diagnostics: DiagnosticCollector) -> None:
    """Check the raw `[clock]` table of `rules`, since a `Clock` cannot be built from an invalid one."""
    if "clock" not in rules:
        if "day_ends" in rules:
            advice = "Make these steps a procedure." if base.clock else "Add one."
            diagnostics.add_error(
                ("day_ends",), f"Only a file that has its own [clock] knows when a day ends. {advice}"
            )
        return
    clock = rules["clock"]
    watches, months = clock.get("watches"), clock.get("months", {})
    if base.clock:
        diagnostics.add_error(("clock",), f"{base_name.title()} has its own clock. This file cannot extend it.")
    if watches and clock.get("start", watches[0]) not in watches:
        diagnostics.add_unknown_name(("clock", "start"), "watch", clock["start"], watches)
    elif not watches and clock.get("start", 0) not in range(24):
        diagnostics.add_error(("clock", "start"), "It takes an hour, from 0 to 23.")
    for name, duration in clock.get("units", {}).items():
        if not (name.isalpha() and name == normalize_name(name)) or name in BUILT_IN_UNIT_NAMES:
            diagnostics.add_error(("clock", "units", name), "A unit is a new word in lowercase, such as turn.")
        try:
            TimeScale(watches or ()).parse_duration(duration)
        except JournalError as error:
            diagnostics.add_error(("clock", "units", name), str(error))
    if not months:
        for key in (key for key in clock if key.startswith("start_")):
            diagnostics.add_error(("clock", key), "It goes with months.")
    elif (start_month := clock.get("start_month", next(iter(months)))) not in months:
        diagnostics.add_unknown_name(("clock", "start_month"), "month", start_month, months)
    elif clock.get("start_date", 1) > months[start_month]:
        diagnostics.add_error(("clock", "start_date"), f"{start_month} has only {months[start_month]} days.")


def _check_table(name: str, table: RollTable, diagnostics: DiagnosticCollector) -> None:
    path = ("tables", name)
    if not _TABLE_NAME.fullmatch(name) or name != normalize_name(name):
        diagnostics.add_error(path, "A table's name is one word in lowercase, such as wild_magic.")
    _check_rows(path, (*path, "rows"), table, diagnostics)
    for key, row in table.rows_by_key.items() if table.inner_tables else ():
        if isinstance(row, RollTable):
            _check_rows(path, (*path, "rows", key), row, diagnostics)
        else:
            diagnostics.add_error(
                (*path, "rows", key), "Other rows have a second key. Make this one a list or a table."
            )


def _check_rows(path: KeyPath, rows_path: KeyPath, table: RollTable, diagnostics: DiagnosticCollector) -> None:
    """Check the keys of `table`, whose rows are at `rows_path` within the entry of `[tables]` at `path`."""
    rows = table.rows_by_key
    if all(key[:1].isalpha() for key in rows):
        if table.has_explicit_roll and not table.inner_tables:
            cause = "Rows whose keys are words are looked up, and cannot be rolled. Leave it out."
            diagnostics.add_error((*path, "roll"), cause)
        return
    ranges = []
    for key in rows:
        if not (numbers := parse_row_range(key)) or numbers[0] > numbers[1]:
            cause = 'A row\'s key is a number, such as 3, or a range, such as 3-5 or "6+"; or else all are words.'
            diagnostics.add_error((*rows_path, key), cause)
        else:
            ranges.append((numbers[0], MAX_NUMBER if key.endswith("+") else numbers[1], key))
    ranges.sort()
    for (_, end, previous_key), (start, _, key) in pairwise(ranges):
        if start <= end:
            diagnostics.add_error((*rows_path, key), f"It overlaps the row {previous_key}.")
        elif start > end + 1 and "d66" not in table.roll:
            diagnostics.add_error((*rows_path, key), f"No row has {end + 1}.")
    if (
        ranges
        and ranges[0][0] != 1
        and not table.has_explicit_roll
        and any(isinstance(row, str) for row in rows.values())
    ):
        diagnostics.add_error(path, 'Its rows do not begin at 1, so say what is rolled, such as: roll = "2d6"')


class _Checker:
    """Checks the declarations of `program`, and compiles every part of it so that the compiler reports its errors."""

    def __init__(self, program: Program, diagnostics: DiagnosticCollector) -> None:
        self._program, self._rulebook, self._compiler = program, program.rulebook, program.text_compiler
        self._fields = self._compiler.resolver.fields
        self._diagnostics = diagnostics
        self._add_error, self._add_unknown_name = diagnostics.add_error, diagnostics.add_unknown_name

    def check_all(self, ruleset: GameRules) -> None:
        """Check everything except the clock and the tables' rows."""
        rulebook, program = self._rulebook, self._program
        self._check_names(ruleset)
        check_fields(program, self._diagnostics)
        for verb, procedure in rulebook.own_procedures.items():
            self._check_procedure(verb, procedure)
        for name, table in iter_rollable_tables(rulebook.tables):
            if "roll-on" not in rulebook.own_procedures and table.has_text:
                compile_table(self._compiler, name, table, LexicalScope({}, has_sheet=False))
        _ = program.day_ends, program.always, program.revival, program.reminders  # Each is compiled on first access.
        _ = program.joining, program.after_pass, program.followed_values
        visible_names = [name for name, field in self._fields.items() if field.name == name]
        self._check_display(visible_names)
        check_card(rulebook, visible_names, ruleset.commands, self._diagnostics)

    def _check_names(self, ruleset: GameRules) -> None:
        """Check that each field, house rule and verb has a valid name that means nothing else."""
        rulebook, declarations = self._rulebook, self._rulebook.field_declarations
        global_names = self._compiler.resolver.global_symbols.keys() - rulebook.house_rules.keys()
        used_names = {*RESERVED_NAMES, *ruleset.built_in_fields, *ruleset.all_house_rules, *global_names}
        maximums = {f"max_{name}": name for name in declarations if rulebook.fields[name].maximum_field}
        for section, names in (("fields", [*declarations]), ("house_rules", [*rulebook.house_rules])):
            for name in names:
                if not is_identifier(name):
                    self._add_error((section, name), "A name is one word in lowercase, such as lamp_oil.")
                elif name in maximums:
                    self._add_error((section, name), f"It comes with {maximums[name]}. Leave it out.")
                elif name.startswith("max_") and name.removeprefix("max_") in declarations and section == "fields":
                    self._add_error((section, name), f"Leave it out, and give {name[4:]} own_max = true, or a max.")
                elif name in used_names:
                    self._add_error((section, name), describe_name_conflict(name))
                used_names.add(name)
        for name, rule in rulebook.house_rules.items():
            if not rule.low <= rule.default <= rule.high:
                self._add_error(("house_rules", name), "Its default lies outside its min and max.")
        for verb in rulebook.own_procedures:
            if not _VERB.fullmatch(verb) or verb != normalize_name(verb):
                self._add_error(("procedures", verb), "A verb is in lowercase, with hyphens, such as make-camp.")
            elif verb in ruleset.commands or verb in PROGRAM_VERBS or (verb,) in ruleset.aliases:
                self._add_error(("procedures", verb), f"{verb} is a verb already. Choose another word.")

    def _check_procedure(self, verb: str, procedure: ProcedureDeclaration) -> None:
        path = ("procedures", verb)
        if procedure.players and "NAME" not in procedure.who:
            self._add_error((*path, "players"), 'A seat acts for its own character. Add: who = "NAME"')
        valid = {
            key: declaration
            for key, declaration in procedure.arguments.items()
            if self._check_argument_key((*path, "arguments", key), key)
        }
        names, may_be_optional = set[str](), procedure.who != "[NAMES]"
        for key, argument in reversed(build_arguments(ProcedureDeclaration(arguments=valid)).items()):
            argument_path = (*path, "arguments", key)
            if argument.name in names:
                self._add_error(argument_path, f"Two arguments are called {argument.name}. Rename one.")
            names.add(argument.name)
            if not argument.is_option:
                if not (argument.is_required or may_be_optional):
                    cause = f"Only the last word may be left out, and not with [NAMES]. Use --{key.lower()}."
                    self._add_error(argument_path, cause)
                may_be_optional = False
            self._check_argument(argument_path, argument)
        if procedure.example and procedure.example.split()[:1] != [verb]:
            self._add_error((*path, "example"), f"It begins with the verb: {verb}")
        self._program.compile_procedure(verb, replace(procedure, arguments=valid))

    def _check_argument_key(self, path: KeyPath, key: str) -> bool:
        """Return whether `key` can name an argument, and report an error if it cannot."""
        name = to_identifier(key.removeprefix("--"))
        options = (
            *_GLOBAL_OPTIONS,
            *(argument_type.option for argument_type in get_argument_types(ProcedureCommand).values()),
        )
        if not _ARGUMENT_KEY.fullmatch(key):
            self._add_error(path, "An argument is a word in uppercase, such as AMOUNT, or an option, such as --fed.")
        elif key in ("NAME", "NAMES"):
            self._add_error(path, f'For those who take part, type who = "{key}". For anyone else, use another word.')
        elif (
            key in options
            or name in (*_RESERVED_ARGUMENTS, *ProcedureCommand.model_fields)
            or hasattr(ProcedureCommand, name)
        ):
            self._add_error(path, f"Every verb has its own use for {key}. Choose another word.")
        else:
            return True
        return False

    def _check_argument(self, path: KeyPath, argument: ProcedureArgument) -> None:
        declaration, kind, (low, high) = argument.declaration, argument.kind, argument.bounds
        if kind in ("flag", "each", "choices", "counts", "names") and not argument.is_option:
            subject = {"choices": "many = true", "counts": "counted = true"}.get(kind, f'kind = "{kind}"')
            self._add_error(path, f"{subject} is only for an option. Call it --{argument.name}.")
        if kind == "time" and not self._rulebook.clock:
            self._add_error((*path, "kind"), "Only a file that has its own [clock] can take a time.")
        if declaration.choices and declaration.kind:
            self._add_error((*path, "kind"), "With choices, it needs no kind. Leave it out.")
        if declaration.many is not None and not declaration.choices:
            self._add_error((*path, "many"), "It goes with choices.")
        if declaration.counted and not declaration.choices:
            self._add_error((*path, "counted"), "It goes with choices.")
        lists = [name for name, field in self._rulebook.visible_fields.items() if field.is_list]
        if declaration.suggest_from and declaration.suggest_from not in lists:
            self._add_unknown_name((*path, "suggest_from"), "list field", declaration.suggest_from, lists)
        if low > high or ((declaration.min, declaration.max) != (None, None) and kind not in ("number", "each")):
            self._add_error(path, "min and max are for a number, and min is the lower.")
        if any("," in word or word.startswith("-") or not word.strip() for word in declaration.choices):
            self._add_error((*path, "choices"), "A choice is a word or a few, with no comma, and no dash before it.")
        if (default := declaration.default) is None:
            return
        if kind == "choice" and normalize_name(str(default)) not in argument.choices:
            self._add_unknown_name((*path, "default"), "choice", default, argument.choices)
        elif kind == "dice":
            self._compiler.compile_formula((*path, "default"), default, LexicalScope({}))
        elif kind == "number" and not (isinstance(default, int) and low <= default <= high):
            self._add_error((*path, "default"), f"It takes a whole number, from {low:,} to {high:,}.")
        elif kind not in ("choice", "number", "text"):
            self._add_error((*path, "default"), "Only a number, dice, a choice or text has a default.")

    def _check_display(self, visible: list[str]) -> None:
        """Check that `summary`, `[sheet]` and `[recap]` name only the fields in `visible`."""
        rulebook, scope = self._rulebook, LexicalScope({})
        cells: list[tuple[KeyPath, str]] = [
            (("summary", index), cell) for index, cell in enumerate(rulebook.summary or ())
        ]
        cells += [
            (("sheet", label, index), cell)
            for label, row in rulebook.sheet_rows.items()
            for index, cell in enumerate(row)
        ]
        for path, cell in cells:
            names = [cell]
            if "{" in cell:
                self._compiler.compile_sentence(path, cell, scope)  # Reports the names that do not resolve.
                placeholders = parse_sentence(cell).placeholders
                names = [
                    placeholder.name
                    for placeholder in placeholders
                    if self._compiler.resolver.resolve_name(placeholder.name, scope).type
                ]
            for name in (name for name in names if name not in visible):
                self._add_unknown_name(path, "field on the sheet called", name, visible)
        numbers = [name for name in visible if self._fields[name].kind == "number"]
        for key, charted in (("vital", [rulebook.recap.vital]), ("charts", rulebook.recap.charts)):
            for name in (name for name in charted if name and name not in numbers):
                self._add_unknown_name(("recap", key), "number on the sheet called", name, numbers)
