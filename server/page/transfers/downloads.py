"""Writes a backup, an export, a recap or the published site to a file, for the GM to download."""

import re
import shutil
from datetime import date
from pathlib import Path
from typing import Literal

from campaign_journal.journals import Journal
from campaign_journal.journals.journal import ExportFormat
from campaign_journal.journals.query_service import SessionSelector

SiteFormat = Literal["site", "obsidian"]

MAX_TITLE_LENGTH = 40
_SUFFIXES = {"script": "journal", "rules": "toml", "text": "txt", "discord": "txt"}


def reopen_journal(journal: Journal) -> Journal:
    """Return `journal` on a new connection, so that a long statement or transaction delays no other request."""
    return Journal.open(journal.store.location, journal.store.campaign, user=journal.user)


def copy_journal(journal: Journal, target: Path) -> None:
    """Write `journal`, which may be in PostgreSQL, to the new journal file `target`."""
    with reopen_journal(journal) as source:
        if source.store.path:
            source.backup(target)
        else:
            source.fork(source.head, target)


def _build_file_name(journal: Journal, label: str, format: str, gm: bool = False) -> str:
    """Return a file name made of the campaign's title, `label`, and the suffix of `format`."""
    words = re.findall(r"[^\W_]+", journal.load_history().state.title[:MAX_TITLE_LENGTH])
    return f"{'-'.join([*words, label, *['gm'] * gm])}.{_SUFFIXES.get(format, format)}"


def write_backup(journal: Journal, directory: Path) -> Path:
    """Write a backup of `journal` in `directory`, and return its path."""
    copy_journal(journal, path := directory / _build_file_name(journal, date.today().isoformat(), "db"))
    return path


def write_export(journal: Journal, directory: Path, format: ExportFormat) -> Path:
    """Write an export of `journal` in `directory`, and return its path."""
    path = directory / _build_file_name(journal, date.today().isoformat(), format)
    journal.write(journal.export(format), path)
    return path


def write_recap(
    journal: Journal, directory: Path, session: SessionSelector, format: str, gm: bool, brief: bool
) -> Path:
    """Write the recap of `session`, or its `brief`, in `directory`, with secrets if `gm`. Return its path."""
    parts = journal.recap(session, format, gm, brief)
    path = directory / _build_file_name(journal, f"{'brief' if brief else 'recap'}-{session}", format, gm)
    journal.write(["\n\n".join(parts)], path)
    return path


def write_site(journal: Journal, directory: Path, format: SiteFormat, gm: bool) -> Path:
    """Write a zip of the published campaign in `directory`, and return its path. It has secrets only if `gm`."""
    path = directory / _build_file_name(journal, format, "zip", gm)
    journal.publish(directory / path.stem, format, gm)
    return Path(shutil.make_archive(str(directory / path.stem), "zip", directory, path.stem))
