"""The kinds of upload. Each has a dry run, whose summary the GM reads before sending the same files to be written."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import uuid4

from markupsafe import Markup

from campaign_journal.domain.arguments import DiceByEntry
from campaign_journal.domain.text import format_count, split_items, truncate_text
from campaign_journal.domain.verbs import Note, Topic
from campaign_journal.journals import Journal, JournalError, Refusal, UsageError
from campaign_journal.journals.copies.other_copy import match_entries, open_other_copy
from campaign_journal.journals.export.restore import restore
from campaign_journal.journals.importers import ImportOptions, import_files
from campaign_journal.journals.importers.base import parse_column_options
from campaign_journal.journals.receipts import DRY_RUN_NOTICE
from campaign_journal.projections.views.state_diff import diff_states, format_state_diff

from ..form_data import FormData, get_first_value
from ..forms import CONFIRM_AGAIN_MESSAGE
from ..labels import format_form_error, replace_options_with_labels
from ..rendering import compute_content_key, render_template, wrap_fragment
from .downloads import copy_journal, reopen_journal
from .uploaded_files import UploadDirectory, UploadedFile


@dataclass(frozen=True)
class UploadJob:
    """The arguments of one run of an upload. `directory` is temporary, and holds `files`."""

    journal: Journal
    directory: Path
    files: UploadDirectory
    form_data: FormData
    dry_run: bool

    def get_value(self, name: str) -> str:
        """Return the value of the option `name`, or ""."""
        return get_first_value(self.form_data, name).strip()

    def get_single_file(self) -> Path:
        """Return the uploaded file. Raise `UsageError` if there are several."""
        if len(self.files.paths) > 1:
            raise UsageError(f"The upload has {len(self.files.paths):,} files. Choose one backup or JSONL export.")
        return self.files.paths[0]

    def open_target(self) -> Journal:
        """Open the journal to write to. A dry run gets a copy, since it would hold the journal's write lock."""
        if not self.dry_run:
            return reopen_journal(self.journal)
        copy_journal(self.journal, path := self.directory / "dry-run.db")
        return Journal.open(path, user=self.journal.user)

    def hide_paths(self, text: str) -> str:
        """Return `text` with the paths of uploaded files as the GM knows them, and no other path of the server."""
        text = text.replace(f"{self.files.root}{os.sep}", "").replace(str(self.files.root), "The upload")
        for name in (str(self.directory / "dry-run.db"), str(self.journal.store.path or self.journal.store.name)):
            text = text.replace(name, "this campaign")
        return text.replace(f"{self.directory}{os.sep}", "")


def _run_import(format: str | None, job: UploadJob) -> list[str]:
    """Import the files of `job` as `format`, or as the detected format for None. Return the summary."""
    try:
        gap = float(job.get_value("gap")) if job.get_value("gap") else None
    except ValueError:
        raise UsageError(f'--gap takes a number of hours, not "{truncate_text(job.get_value("gap"))}".') from None
    options = ImportOptions(
        format=format,
        gap=gap,
        columns=parse_column_options(split_items(job.get_value("column"))),
        die=job.get_value("die") or None,
        date_format=job.get_value("date-format") or None,
        speaker=job.get_value("speaker") or None,
        sheet=job.get_value("sheet") or None,
        dry_run=job.dry_run,
        public=split_items(job.get_value("public")),
        only=split_items(job.get_value("only")),
    )
    sources = job.files.list_sources()
    if format == "notes" and len(sources) > 1:  # As in a directory, a file that is not Markdown is no note.
        sources = [job.files.root]
    with job.open_target() as target:
        location, campaign = target.store.location, target.store.campaign
    return import_files(sources, location, campaign, options=options, user=job.journal.user).lines


def _run_attach(job: UploadJob) -> list[str]:
    """Record the uploaded pictures in one note or topic entry, and return the summary."""
    topic, text, secret = job.get_value("topic"), job.get_value("text"), bool(job.get_value("secret"))
    command = Topic(name=topic, text=text, secret=secret) if topic else Note(text=text, secret=secret)
    command_id = None if job.dry_run else f"upload {job.get_value('_preview')}"
    return [*job.journal.attach(command, *job.files.paths, command_id=command_id, dry_run=job.dry_run).outcome_lines]


def _run_merge(job: UploadJob) -> list[str]:
    """Merge the uploaded copy of the campaign, and return the summary."""
    source = job.get_single_file()
    dice_words = job.get_value("dice-for").split()
    with job.open_target() as target:
        result = target.merge(
            source,
            dry_run=job.dry_run,
            keep=bool(job.get_value("keep")),
            cascade=bool(job.get_value("cascade")),
            roll_missing=bool(job.get_value("roll-missing")),
            dice_for=dict(DiceByEntry("--dice-for N=FACES").parse(dice_words)) if dice_words else None,
            name=source.name,
        )
    return [line for line in result.lines if line != DRY_RUN_NOTICE]


def _run_restore(job: UploadJob) -> list[str]:
    """Replace the journal with the uploaded backup or JSONL export of the same campaign, and return the summary."""
    source, service = job.get_single_file(), job.journal.get_query_service()
    history, backup = job.journal.load_history(), job.directory / "restored.db"
    if not job.journal.store.path:
        raise Refusal("A campaign in PostgreSQL cannot be replaced. Merge the file, or upload it as a new campaign.")
    with open_other_copy(source, source.name) as other:
        numbers = match_entries(history, other)
        if not numbers.common_head:
            raise Refusal(f"{source.name} is another campaign's journal. Upload it as a new campaign instead.")
        other.application.store.backup(backup, overwrite=False)
    if not job.dry_run:
        result = restore(backup, job.journal.store.path)
        lines = [f"Restored {source.name}: {format_count(result['entries'], 'entry', 'entries')}."]
        if kept_path := result["kept"]:
            lines.append(f"The replaced journal is kept on the server as {Path(kept_path).name}.")
        return lines
    with Journal.open(backup) as restored:
        restored.verify()
        net_lines = format_state_diff(
            service.wording, diff_states(service.wording, history.state, restored.load_history().state)
        )
    lost_count = history.head - len({*range(1, numbers.common_head + 1), *numbers.values()})
    return [
        f"Would replace this campaign with {source.name}: {format_count(other.head, 'entry', 'entries')}.",
        f"It lacks {format_count(lost_count, 'entry', 'entries')} of this campaign. To keep them, merge it instead."
        if lost_count
        else "It has every entry of this campaign.",
        "Net change:" if net_lines else "No sheet changes.",
        *(f"  {line}" for line in net_lines),
    ]


class UploadKind(NamedTuple):
    """One kind of upload. Its form is the macro of the same name in uploads.html."""

    run: Callable[[UploadJob], list[str]]
    options: Sequence[str] = ()  # The names of its controls, which are those of the command line's options.
    depends_on_head: bool = False  # Whether a new entry makes its summary stale.


UPLOAD_KINDS = {
    "characters": UploadKind(partial(_run_import, "characters"), ("only", "sheet", "column")),
    "notes": UploadKind(partial(_run_import, "notes"), ("public", "date-format")),
    "pictures": UploadKind(_run_attach, ("text", "topic", "secret")),
    "log": UploadKind(partial(_run_import, None), ("gap", "column", "die", "date-format", "speaker", "sheet")),
    "merge": UploadKind(_run_merge, ("keep", "cascade", "roll-missing", "dice-for"), depends_on_head=True),
    "restore": UploadKind(_run_restore, depends_on_head=True),
}


def run_upload(journal: Journal, kind: UploadKind, files: Sequence[UploadedFile], form_data: FormData) -> Markup:
    """Run the upload of `files`, and return the page fragments with its summary or its error.

    It is a dry run unless `_preview` in `form_data` is from a dry run of the same files and options. The server
    keeps nothing between the two requests, so they may reach different servers.
    """
    confirmed_key = get_first_value(form_data, "_preview").partition(".")[0]
    lines: list[str] = []
    with TemporaryDirectory(prefix="campaign-upload-") as name:
        directory = Path(name).resolve()
        # A Foundry reader looks for its world in the parents of a database, which must be private too.
        saved_files = UploadDirectory(directory / "files" / "files" / "upload", files)
        key = compute_content_key(
            saved_files.digest.hexdigest(),
            repr([(option, form_data.get(option)) for option in kind.options]),
            journal.load_history().hash if kind.depends_on_head else "",
        )
        job = UploadJob(journal, directory, saved_files, form_data, dry_run=confirmed_key != key)
        is_stale = confirmed_key and job.dry_run
        error = f"The campaign or the upload has changed. {CONFIRM_AGAIN_MESSAGE}" if is_stale else ""
        try:
            lines = [replace_options_with_labels(job.hide_paths(line)) for line in kind.run(job)]
        except JournalError as cause:
            error = job.hide_paths(format_form_error(cause, [f"--{option}" for option in kind.options]))
    preview = f"{key}.{uuid4().hex}" if lines and job.dry_run else ""  # Unique, so that it can be a command id.
    summary = render_template("uploads.html#render_summary", lines=lines, error=error, key=preview)
    return wrap_fragment("upload-summary", summary)
