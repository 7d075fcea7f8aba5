"""Checking that a rule file's `[card]` and `buttons` name only what exists."""

from collections.abc import Collection

from ..text import format_list, parse_integer
from .arguments import build_arguments
from .card_layout import Tile
from .declarations import ProcedureDeclaration
from .diagnostics import DiagnosticCollector, KeyPath
from .rulebook import Rulebook, is_among

MAX_TILES = 300


def check_card(
    rulebook: Rulebook, field_names: Collection[str], base_verbs: Collection[str], diagnostics: DiagnosticCollector
) -> None:
    """Add the errors of `[card]` and `buttons` to `diagnostics`.

    `field_names` are the visible fields, and `base_verbs` are the verbs of the game beneath `rulebook`.
    """
    verbs = [*rulebook.procedures, *base_verbs]
    for index, verb in enumerate(rulebook.buttons):
        if verb not in verbs:
            diagnostics.add_unknown_name(("buttons", index), "verb", verb, verbs)
    if sum(len(section.tiles) for section in rulebook.card) > MAX_TILES:
        diagnostics.add_error(("card",), f"A card has at most {MAX_TILES} tiles.")
        return
    procedures = {verb: procedure for verb, procedure in rulebook.procedures.items() if "NAME" in procedure.who}
    for section in rulebook.card:
        for tile in section.tiles:
            path = ("card", section.label, "tiles", tile.source_index)
            if tile.field and tile.field not in field_names:
                diagnostics.add_unknown_name((*path, "field"), "field on the sheet called", tile.field, field_names)
            if not (tile.field or tile.verb):
                diagnostics.add_error(path, "A tile needs a field, a verb or both.")
            elif tile.verb in procedures:
                _check_tile_arguments(path, tile, procedures[tile.verb], diagnostics)
            elif tile.verb:
                diagnostics.add_unknown_name(
                    (*path, "verb"), "procedure that takes a NAME called", tile.verb, procedures
                )
            elif tile.arguments or tile.record:
                diagnostics.add_error(path, "arguments and record go with verb.")


def _check_tile_arguments(
    path: KeyPath, tile: Tile, procedure: ProcedureDeclaration, diagnostics: DiagnosticCollector
) -> None:
    """Check that `procedure` accepts the arguments of `tile`, and that a tile that records has all required ones."""
    arguments = {key: argument for key, argument in build_arguments(procedure).items() if key in procedure.arguments}
    for key, value in tile.arguments.items():
        argument, value_path = arguments.get(key), (*path, "arguments", key)
        if not argument:
            diagnostics.add_unknown_name(value_path, "argument", key, arguments)
        elif argument.kind == "choice" and not is_among(value, argument.choices):
            diagnostics.add_unknown_name(value_path, "choice", value, argument.choices)
        elif argument.kind == "flag" and value != "True":
            diagnostics.add_error(value_path, "A flag takes true.")
        elif argument.kind == "number":
            low, high = argument.bounds
            if (number := parse_integer(value)) is None or not low <= number <= high:
                diagnostics.add_error(value_path, f"It takes a whole number, from {low:,} to {high:,}.")
    missing_keys = [key for key, argument in arguments.items() if argument.is_required and key not in tile.arguments]
    if tile.record and missing_keys:
        diagnostics.add_error((*path, "record"), f"To record at once, arguments needs {format_list(missing_keys)}.")
