"""The registry of installed games. Built-in and third-party games use the same entry-point group."""

import os
import sys
from functools import cache, lru_cache
from importlib.metadata import EntryPoint, EntryPoints, distributions, entry_points
from typing import Any

from campaign_journal.domain.errors import Refusal, StorageError
from campaign_journal.domain.text import format_list, normalize_name, truncate_text
from campaign_journal.projections.game import Game

ENTRY_POINT_GROUP = "campaign_journal.games"
DISTRIBUTION_NAME = "campaign-journal"


class GameUnavailableError(StorageError):
    """A journal's game is not installed, or its package is broken."""


@cache
def _get_entry_points() -> EntryPoints:
    return entry_points(group=ENTRY_POINT_GROUP)


@lru_cache(maxsize=64)
def _find_entry_point(name: str) -> EntryPoint | None:
    """Return the entry point of the game `name`, or None. A built-in game is found without reading other packages."""
    # On Python 3.15, `distribution` imports the email parser, and a search of any other path imports zipfile.
    for package in distributions(name=DISTRIBUTION_NAME, path=[*filter(os.path.isdir, sys.path)]):
        for entry_point in package.entry_points.select(group=ENTRY_POINT_GROUP, name=name):
            return entry_point
    return next(iter(_get_entry_points().select(name=name)), None)


def list_python_games() -> list[str]:
    """Return the sorted names of the installed Python games."""
    return sorted(_get_entry_points().names)


@cache
def load_game(name: str) -> Game:
    """Import and return the game `name`. Games load on demand, so a command imports only the one that it uses.

    Raises `Refusal` if `name` is not registered, and `GameUnavailableError` if its package fails to load.
    """
    if not (entry_point := _find_entry_point(normalize_name(name))):
        raise Refusal(
            f'There is no game "{truncate_text(name)}". Use --rules {format_list(list_python_games(), "or")}.'
        )
    try:
        game = entry_point.load()
        if not (isinstance(game, Game) and game.name == entry_point.name):
            raise TypeError(f"{entry_point.value} is not a Game called {entry_point.name}")
    except Exception as error:  # Another package's code can fail in any way.
        raise GameUnavailableError(
            f"The game {entry_point.name}, from the package {get_game_package(entry_point.name)}, "
            f"cannot be used: {error}."
        ) from error
    return game


def get_game_package(name: str) -> str:
    """Return the name of the distribution that provides the game `name`.

    A journal stores this name, so that a machine without the game can report which package to install.
    """
    entry_point = _find_entry_point(name)
    return entry_point.dist.name if entry_point and entry_point.dist else DISTRIBUTION_NAME


def load_journal_game(first_command: dict[str, Any], package: str) -> Game:
    """Return the game that `first_command`, the stored `new` command of a journal, names.

    Raises `GameUnavailableError`, naming the distribution `package`, if the game is not installed.
    """
    name = str(first_command.get("rules"))
    if not _find_entry_point(name):
        raise GameUnavailableError(
            f'This journal\'s game, "{truncate_text(name)}", is not installed. It came from the package '
            f'"{truncate_text(package or DISTRIBUTION_NAME, 100)}": install or upgrade that. '
            "Meanwhile backup, verify and export --format jsonl work."
        )
    return load_game(name)
