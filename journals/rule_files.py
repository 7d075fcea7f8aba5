"""Reads shipped and user-supplied rule files, and embeds their text in `new` and `adopt` commands.

A path in a command is read only on the local command line, and in a script if it is under the script's directory.
Everywhere else, such as over HTTP, a command must name a shipped game or include the rule text.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from campaign_journal.domain.command import Instruction
from campaign_journal.domain.errors import Refusal, StorageError
from campaign_journal.domain.patterns import compile_lazily
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.text import format_list, normalize_name, truncate_text
from campaign_journal.domain.verbs import Adopt, New
from campaign_journal.projections.game import Game

from .filesystem.paths import Source, resolve_inside
from .filesystem.text_input import read_text
from .game_registry import list_python_games, load_game

SHIPPED_RULES_DIRECTORY = Path(__file__).parent / "rules"
DEFAULT_BASE_GAME = "freeform"
_PATH_CHARACTER = compile_lazily(r"[/\\.]")

type RuleFileReader = Callable[[str], str]
"""Returns the text of the rule file at a path, or raises `Refusal`."""


@cache
def list_shipped_games() -> list[str]:
    """Return the sorted names of the rule files that are installed with this package."""
    return sorted(path.stem for path in SHIPPED_RULES_DIRECTORY.glob("*.toml"))


def list_all_games() -> list[str]:
    """Return the sorted names of every Python game and every shipped rule file."""
    return sorted({*list_python_games(), *list_shipped_games()})


def load_base_game(name: str) -> Game:
    """Return the Python game with which a journal of the game `name` is opened."""
    return load_game(DEFAULT_BASE_GAME if normalize_name(name) in list_shipped_games() else name)


def read_shipped_file(name: str) -> str:
    """Return the text of the shipped rule file `name`."""
    return (SHIPPED_RULES_DIRECTORY / f"{name}.toml").read_text("utf-8")


def load_all_rulesets() -> list[Ruleset]:
    """Return the ruleset of every installed game, for help and hints. A package that fails to load is skipped."""
    rulesets = []
    for name in list_python_games():
        with suppress(StorageError):
            rulesets.append(load_game(name).ruleset)
    return rulesets + [_load_shipped_ruleset(name) for name in list_shipped_games()]


@cache
def _load_shipped_ruleset(name: str) -> Ruleset:
    import tomli

    from campaign_journal.domain.rule_files.rulebook import get_rulebook

    return load_game(DEFAULT_BASE_GAME).ruleset.with_rulebook(get_rulebook(tomli.loads(read_shipped_file(name))))


def read_any_file(path: Source) -> str:
    """Return the text of the regular file at `path`, truncated just past the limit for a rule file."""
    from campaign_journal.domain.rule_files.loader import MAX_FILE_LENGTH

    path = os.path.expanduser(path)  # noqa: PTH111
    if os.path.exists(path) and not Path(path).is_file():  # noqa: PTH110
        raise Refusal(f"{path} is a directory, a device or a pipe. Name a rule file.")
    return read_text(Path(path), MAX_FILE_LENGTH + 1)


def refuse_file(path: str) -> str:
    """Raise `Refusal` for `path`. This is the `RuleFileReader` wherever file access is not permitted."""
    raise Refusal(
        f'"{truncate_text(path)}" names a file, and none is read from here.',
        "On the journal's own machine, type: campaign adopt FILE\n"
        f"Or name one of {format_list(list_shipped_games(), 'or')}.",
    )


def make_directory_reader(directory: Path) -> RuleFileReader:
    """Return a reader for an untrusted script, which reads only .toml files under `directory`."""

    def read_file(relative_path: str) -> str:
        if not (path := resolve_inside(directory, relative_path)) or path.suffix.lower() != ".toml":
            raise Refusal(
                f"A script can name only a .toml file in its own directory, {directory.resolve()}. Put it there."
            )
        return read_any_file(path)

    return read_file


def embed_rule_texts[C: Instruction](command: C, read_file: RuleFileReader = refuse_file) -> C:
    """Return a `new` or `adopt` command with the full text of the rules that it names, or any other unchanged."""
    if isinstance(command, New) and (command.text or normalize_name(command.rules) not in list_python_games()):
        name, texts = read_rule_texts(command.rules, read_file, command.text)
        return command.model_copy(update={"rules": resolve_base_game(texts, name), "text": texts})
    if isinstance(command, Adopt) and (command.file or command.text):
        name, texts = read_rule_texts(command.file, read_file, command.text)
        return command.model_copy(update={"file": name if command.file else "", "text": texts})
    return command


def read_rule_texts(
    source: str, read_file: RuleFileReader, inline_texts: tuple[str, ...] = ()
) -> tuple[str, tuple[str, ...]]:
    """Return a display name without a directory, and the texts of `source`, a game name or a path, base first.

    If `inline_texts` is not empty, those texts are used and `read_file` is not called.
    """
    if inline_texts:
        name = source if source and source not in list_python_games() else "The rule file"
        return name, inline_texts if len(inline_texts) > 1 else prepend_base_text(inline_texts[0], name)
    if normalize_name(source) in list_shipped_games():
        return normalize_name(source), (read_shipped_file(normalize_name(source)),)
    if normalize_name(source) in list_python_games():
        raise Refusal(
            f"{source} is no rule file, and can only begin a campaign: new TITLE --rules {normalize_name(source)}"
        )
    if not _PATH_CHARACTER.search(source):
        games = format_list(list_all_games(), "or")
        raise Refusal(
            f'There is no game "{truncate_text(source)}". Use {games}, or a rule file, such as ./my-game.toml'
        )
    name = truncate_text(Path(source).name)
    return name, prepend_base_text(read_file(source), name)


def prepend_base_text(text: str, name: str) -> tuple[str, ...]:
    """Return `text`, preceded by the text of the shipped file that it extends, if any. `name` is for errors."""
    from campaign_journal.domain.rule_files.loader import build_unknown_game_error, parse_rule_file

    base = parse_rule_file(text, name).get("extends")
    if base is not None and base not in list_all_games():
        raise build_unknown_game_error(text, name, list_all_games())
    return (read_shipped_file(base), text) if base in list_shipped_games() else (text,)


def resolve_base_game(texts: tuple[str, ...], name: str) -> str:
    """Return the name of the Python game that `texts` extend. Raise `RuleFileError` if they are invalid for it."""
    from campaign_journal.domain.rule_files.loader import load_rules, parse_rule_file

    base_name: str = parse_rule_file(texts[0], name).get("extends", DEFAULT_BASE_GAME)
    load_rules(texts, load_game(base_name).ruleset, name)
    return base_name
