"""Recognise and read a character that is saved as a JSON file."""

import json
import re
from typing import Any

from campaign_journal.domain.errors import Refusal

from ..dnd_beyond import characters as dnd_beyond
from ..foundry import actors
from ..json_values import get_text, get_value, parse_json, refuse_malformed_data
from . import fifth_edition, kettlewright
from .model import CharacterSource

_CHARACTER_KEY = re.compile(r'"(?:baseHitPoints|readonlyUrl|strength_max|hp_max|abilities|prototypeToken)"\s*:')


def read_character_file(text: str, name: str) -> CharacterSource | None:
    """Return the character in the JSON `text` of the file `name`, or None if `text` is something else."""
    try:
        document = parse_json(text)
    except json.JSONDecodeError as error:
        is_line_database = error.msg == "Extra data"
        if is_line_database or not _CHARACTER_KEY.search(text):
            return None
        raise Refusal(
            f"{name} is damaged or truncated ({error.msg}: line {error.lineno}, column {error.colno}). Export it again."
        ) from None
    except RecursionError, ValueError:
        return None
    with refuse_malformed_data(name):
        source = _read_document(document, name)
        if source and not source.characters[0].name:
            raise ValueError("name is missing")
    return source


def _read_document(document: Any, name: str) -> CharacterSource | None:
    if record := dnd_beyond.find_character(document):
        return CharacterSource("dnd-beyond", "D&D Beyond", fifth_edition.GAME, [dnd_beyond.read_character(record)])
    if get_value(document, "success") is False and "data" in document:
        raise Refusal(
            f"{name} holds an error from D&D Beyond, and no character. "
            "Set the character's privacy to Public, and save the file again."
        )
    if kettlewright.is_character(document):
        if (system := get_text(document, "game_system")) and not system.startswith(kettlewright.GAME):
            raise Refusal(f'{name} is a Kettlewright character for "{system}". Only Cairn is read: use a spreadsheet.')
        return CharacterSource(
            "kettlewright", "Kettlewright", kettlewright.GAME, [kettlewright.read_character(document)]
        )
    if actor := actors.find_actor(document):
        if not actors.is_dnd5e_actor(actor):
            raise Refusal(
                f"{name} is a Foundry actor of a system other than dnd5e. For other games, use a spreadsheet."
            )
        if actor["type"] != "character":
            raise Refusal(f'{name} is a Foundry actor of the type "{actor["type"]}". Only a "character" is read.')
        return CharacterSource(actors.FORMAT, actors.LABEL, fifth_edition.GAME, [actors.read_actor(actor)])
    return None
