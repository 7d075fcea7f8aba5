"""`Journal`: the library's entry point, and the GM's access to one campaign."""

import os
import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, Unpack, get_args, override
from uuid import uuid4

from campaign_journal.domain.command import Instruction
from campaign_journal.domain.corrections.history import Entry
from campaign_journal.domain.dice.faces import Faces
from campaign_journal.domain.errors import Refusal, UsageError
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import CharacterRef
from campaign_journal.domain.text import format_list, normalize_name
from campaign_journal.domain.verbs import Adopt, Expect, New
from campaign_journal.projections.game import Game
from campaign_journal.projections.visibility import Audience

from .dispatcher import LineDispatcher
from .filesystem.atomic_writes import write_output_file
from .filesystem.paths import Source, check_not_journal_file, get_source_name
from .filesystem.progress import ProgressCallback, ignore_progress
from .parsing import queries
from .parsing.parser import ParsedCommand, parse_line, parse_words
from .pictures.files import PictureReader, attach_pictures, refuse_picture_file
from .previews import RecordingRoller, create_preview_roller, create_preview_token
from .query_service import SessionSelector
from .receipts import Receipt
from .rule_files import RuleFileReader, embed_rule_texts, load_base_game, read_any_file, refuse_file
from .storage import Location, create_store, open_store
from .storage.application import CampaignApplication
from .storage.history_loader import HistoryLoader
from .storage.history_reader import HistoryReader
from .storage.store import INDEX_FORMAT, ConnectionLostError, Store
from .storage.stored_history import StoredHistory
from .writer import Writer, WriterOptions, normalize_user_name, pause_garbage_collection

if TYPE_CHECKING:
    from campaign_journal.projections.views.audit import AuditRecord
    from campaign_journal.projections.views.state_diff import StateDiff

    from .copies.merging import MergeResult
    from .filesystem.output_directory import PublishResult
    from .seat import PlayersView, Seat
    from .storage.verify import VerificationReport

MAX_WRITE_ATTEMPTS = 8
ExportFormat = Literal["script", "jsonl", "csv", "rules"]
EXPORT_FORMATS = get_args(ExportFormat)


class Journal(LineDispatcher):
    """One campaign. It may be shared between threads, and other processes may write to it meanwhile."""

    audience = Audience.GM

    def __init__(self, store: Store, game: Game | None = None, **options: Unpack[WriterOptions]) -> None:
        """Open the journal in `store`. `game` is needed only if the journal is empty."""
        if unknown := options.keys() - WriterOptions.__annotations__.keys():
            raise TypeError(f"A journal takes user, rng and now, not {', '.join(unknown)}.")
        self.store = store
        self._application = CampaignApplication(store, (lambda: game) if game else None)
        self.progress: ProgressCallback = ignore_progress
        self._options: WriterOptions = {**options, "user": normalize_user_name(options.get("user", ""))}
        self._loader = HistoryLoader(self._application)

    @classmethod
    def open(cls, location: Location, campaign: str | None = None, **options: Unpack[WriterOptions]) -> Self:
        """Open the SQLite file at `location`, or `campaign` at a `postgresql://` URL."""
        store = open_store(location, campaign)
        try:
            return cls(store, **options)
        except BaseException:
            store.close()
            raise

    @classmethod
    def create(
        cls,
        location: Location,
        title: str,
        rules: Source,
        campaign: str | None = None,
        **options: Unpack[WriterOptions],
    ) -> Self:
        """Create and open a campaign of `rules`, a game's name or a rule file. It never overwrites a journal."""
        new_command = embed_rule_texts(New(title=title, rules=os.fspath(rules)), read_any_file)
        with cls.draft(location, new_command.rules, campaign, **options) as journal:
            journal.record(new_command)
        return cls.open(location, campaign, **options)

    @classmethod
    @contextmanager
    def draft(
        cls, location: Location | None, rules: str, campaign: str | None = None, **options: Unpack[WriterOptions]
    ) -> Iterator[Self]:
        """Yield an empty journal, whose first command is `new`. It is kept at `location` if the block succeeds."""
        game = load_base_game(rules)
        with create_store(location, campaign) as store:
            journal = cls(store, game, **options)
            yield journal
            journal.load_history().get_entry(1)  # An empty journal is never kept.

    @classmethod
    @contextmanager
    def open_or_draft(
        cls,
        location: Location,
        campaign: str | None,
        new_rules: str | None,
        dry_run: bool,
        **options: Unpack[WriterOptions],
    ) -> Iterator[Self]:
        """Yield a draft journal of `new_rules` if given, or else the existing one. `dry_run` discards all writes."""
        if new_rules:
            with cls.draft(None if dry_run else location, new_rules, campaign, **options) as journal:
                yield journal
        else:
            with (
                cls.open(location, campaign, **options) as journal,
                journal._loader.write_transaction(commit=not dry_run),
            ):
                yield journal

    def close(self) -> None:
        """Close the database connection."""
        self._loader.close()
        self._application.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @cached_property
    def game(self) -> Game:
        """The campaign's game. Raises `StorageError` if its package is not installed."""
        return self._application.game

    @property
    def application(self) -> CampaignApplication:
        """The eventsourcing Application, whose `notification_log` others can follow."""
        return self.load_history().reader.source if self.store.has_old_format(INDEX_FORMAT) else self._application

    @override
    def load_history(self) -> StoredHistory:
        history = self._loader.load_latest()
        history.progress = self.progress
        return history

    @property
    def user(self) -> str:
        """The default author of new entries."""
        return self._options.get("user", "")

    @property
    def head(self) -> int:
        """The number of the last entry."""
        return self.store.read_last_entry()[0]

    @override
    def _run_words(self, words: Sequence[str], ruleset: Ruleset, command_id: str | None, user: str | None) -> Receipt:
        request = parse_words(words, ruleset)
        author = request.user if user is None else user
        return self.record(request.command, command_id=command_id, dry_run=request.dry_run, user=author)

    def run(
        self,
        line: str,
        *,
        command_id: str | None = None,
        dry_run: bool = False,
        user: str | None = None,
        confirm: str | None = None,
    ) -> Receipt:
        """Record `line`, as typed after `campaign`, and return its receipt. The options are those of `record`."""
        request = parse_line(line, self.ruleset)
        author = request.user if user is None else user
        dry_run = dry_run or (request.dry_run and confirm is None)  # `confirm` overrides a --dry-run in the line.
        return self.record(request.command, command_id=command_id, dry_run=dry_run, user=author, confirm=confirm)

    def record(
        self,
        command: Instruction,
        *,
        command_id: str | None = None,
        dry_run: bool = False,
        user: str | None = None,
        confirm: str | None = None,
        read_rules: RuleFileReader = refuse_file,
        read_picture: PictureReader = refuse_picture_file,
    ) -> Receipt:
        """Append `command` durably as one entry, and return its receipt.

        A `command_id` that has been used appends nothing, so retries are safe. `dry_run` decides the command without
        storing it. `user` overrides the author. `confirm` takes a dry run's `preview`, and records exactly that
        result or raises `Stale`. `read_rules` and `read_picture` read the files that `command` names.
        """
        if dry_run or isinstance(command, Expect):
            writer = self.create_dry_run_writer(read_rules, read_picture)
            writer.roller = recording_roller = RecordingRoller(writer.roller)
            entry = writer.decide_dry_run(command, user)
            preview = create_preview_token(writer.hash, command, recording_roller.faces)
            return Receipt(
                writer.get_history(), entry, dry_run=True, preview=preview, rolled=bool(recording_roller.faces)
            )

        def write_entry(writer: Writer, key: str | None) -> Entry | None:
            if confirm is not None:
                writer.roller = create_preview_roller(confirm, writer.hash, command)
            return writer.record(command, command_id=key, user=user)

        return self.commit(write_entry, command_id, self.audience, read_rules, read_picture)

    def create_dry_run_writer(
        self, read_rules: RuleFileReader = refuse_file, read_picture: PictureReader = refuse_picture_file
    ) -> Writer:
        """Return a writer on the latest history, for deciding a command without storing it."""
        return Writer(self.load_history(), self._options, read_rules, read_picture)

    def commit(
        self,
        write_entry: Callable[[Writer, str | None], Entry | None],
        command_id: str | None,
        audience: Audience,
        read_rules: RuleFileReader = refuse_file,
        read_picture: PictureReader = refuse_picture_file,
    ) -> Receipt:
        """Call `write_entry` in a transaction, once for `command_id` across retries. Return `audience`'s receipt."""
        key = uuid4().hex if command_id is None and self.store.may_lose_replies else command_id

        def attempt_commit(repeated: bool) -> Receipt:
            with pause_garbage_collection(), self.write_batch(read_rules, read_picture) as writer:
                if key is not None and (receipt := _find_receipt(writer, key, audience, repeated)):
                    return receipt
                before = writer.get_history()
                return Receipt(before, write_entry(writer, key), audience=audience)

        for failure_count in range(MAX_WRITE_ATTEMPTS - 1):
            try:
                return attempt_commit(repeated=not failure_count)
            except ConnectionLostError:
                if self.store.in_transaction:
                    raise
                time.sleep(random.uniform(0.5, 1) * 0.1 * 2**failure_count)
        return attempt_commit(repeated=False)

    def find_receipt(self, command_id: str, audience: Audience = Audience.GM) -> Receipt | None:
        """Return the receipt of the entry that `command_id` wrote, or None if the id is unused."""
        with self.store.lock_connection():
            return _find_receipt(self.create_dry_run_writer(), command_id, audience, repeated=True)

    def adopt(self, file: Source, *, dry_run: bool = False) -> Receipt:
        """Adopt the rule file at `file`. `run` and `record` refuse file names, since their input may be untrusted."""
        return self.record(Adopt(file=os.fspath(file)), dry_run=dry_run, read_rules=read_any_file)

    def attach(
        self,
        command: str | Instruction,
        *pictures: bytes | Source,
        command_id: str | None = None,
        dry_run: bool = False,
        user: str | None = None,
    ) -> Receipt:
        """Record `command`, a `note` or a `topic` or its line, with `pictures`: the bytes or paths of image files.

        `command` itself cannot name a file, so it may be untrusted. The options are those of `record`.
        """
        request = parse_line(command, self.ruleset) if isinstance(command, str) else ParsedCommand(command)
        attached, read_picture = attach_pictures(request.command, pictures)
        author, dry_run = request.user if user is None else user, dry_run or request.dry_run
        return self.record(attached, command_id=command_id, dry_run=dry_run, user=author, read_picture=read_picture)

    @contextmanager
    def write_batch(
        self, read_rules: RuleFileReader = refuse_file, read_picture: PictureReader = refuse_picture_file
    ) -> Iterator[Writer]:
        """Yield a writer whose commands are stored atomically. Inside the block, write only through that writer."""
        with self._loader.write_transaction():
            writer = Writer(self.load_history(), self._options, read_rules, read_picture)
            yield writer
            self._loader.cached_history, self._loader.written_row = writer.flush(), writer.last_row

    def play(
        self,
        script: str | Iterable[str],
        name: str = "script",
        read_rules: RuleFileReader = refuse_file,
        read_picture: PictureReader = refuse_picture_file,
    ) -> int:
        """Append the lines of `script` atomically, and return the number of entries. Errors cite it as `name`."""
        from .parsing.scripts import run_script

        with pause_garbage_collection(), self.write_batch(read_rules, read_picture) as writer:
            return run_script(writer, script, name)

    def players_view(self) -> PlayersView:
        """Return a read-only view whose results contain no secret, reason or entry number."""
        from .seat import PlayersView

        return PlayersView(self)

    def seat(self, name: CharacterRef) -> Seat:
        """Return the seat of the character `name`: an id or a whole name, since a prefix may be another's name."""
        from .seat import Seat

        history = self.load_history()
        character = history.state.find_character(name)
        if isinstance(name, str) and normalize_name(name) != normalize_name(character.name):
            raise Refusal(f'No character is called "{name}". For the seat of {character.name}, give the whole name.')
        return Seat(self, history, character.id)

    def publish(
        self, folder: Source, format: str = "site", gm: bool = False, *, replace: bool = False
    ) -> PublishResult:
        """Write the campaign to `folder` as a web `site` or an `obsidian` vault, safe for players unless `gm`."""
        from .publishing import publish_campaign  # Keeps the page renderers out of start-up.

        return publish_campaign(self.get_query_service(), self.store.path, Path(folder), format, gm, replace)

    def audit(
        self,
        session: SessionSelector = None,
        *,
        entry: int | None = None,
        who: str | None = None,
        user: str | None = None,
        verb: str | None = None,
    ) -> Iterator[AuditRecord]:
        """Return the entries of `session` as recorded. A correction belongs to the session in which it was written.

        `entry` selects one entry and its corrections, by default from every session. `who`, `user` and `verb` select
        by character or speaker, by author and by verb.
        """
        query = queries.Audit(session=session, entry=entry, who=who, user=user, verb_filter=verb)
        return self.execute_query(query)["entries"]

    def audit_range(self, first: int, last: int) -> Iterator[AuditRecord]:
        """Return the entries numbered `first` to `last` as recorded."""
        service = self.get_query_service()
        return service.audit_entries(service.history.iter_entries(first, last))

    def export(self, format: ExportFormat = "script") -> Iterator[str]:
        """Return the text of an export in `format`, in chunks. Every format except `rules` contains secrets."""
        from .export import formats, jsonl, rule_file  # Keeps the exporters out of start-up.

        if format not in EXPORT_FORMATS:
            raise UsageError(f"There is no export format {format!r}. Use {format_list(EXPORT_FORMATS, 'or')}.")
        if format == "jsonl":  # Exports the stored rows, so it needs neither the game nor a valid history.
            return jsonl.export_jsonl(HistoryReader.open_at_head(self._application), self.progress)
        return (rule_file.export_rule_file if format == "rules" else formats.EXPORTERS[format])(self.load_history())

    def write(
        self,
        pieces: Iterable[str | bytes],
        target: Source,
        overwrite: bool = False,
        *,
        public: bool = False,
    ) -> None:
        """Write `pieces`, the text of an export or a recap, atomically to `target`, which must not be the journal.

        An existing file is replaced only with `overwrite`. Unless `public` is set, the file may contain secrets, so
        its permissions are no wider than the journal's.
        """
        data = (piece.encode() if isinstance(piece, str) else piece for piece in pieces)
        write_output_file(data, self._check_output_path(target), overwrite, self.store.path, public)

    def backup(self, target: Source, overwrite: bool = False) -> None:
        """Copy the journal to `target`. The copy is consistent even while other processes write."""
        self.store.backup(self._check_output_path(target), overwrite)

    def fork(self, entry: int, target: Source, overwrite: bool = False) -> None:
        """Write entries 1 to `entry`, as recorded, to the new journal file `target`, which has its own links."""
        from .copies.forking import write_fork  # Kept out of start-up.

        write_fork(self.load_history(), entry, self._check_output_path(target), overwrite)

    def merge(
        self,
        source: Source,
        *,
        dry_run: bool = False,
        keep: bool = False,
        cascade: bool = False,
        roll_missing: bool = False,
        dice_for: Mapping[int, Faces | str] | None = None,
        name: str | None = None,
    ) -> MergeResult:
        """Append the entries that the journal file or JSONL export `source` has and this journal lacks, atomically.

        `source` is never changed, and messages call it `name` if that is given. `dry_run` stores nothing. The other
        options resolve a `Conflict`, as they do for a correction.
        """
        from campaign_journal.domain.merging.context import MergeOptions  # These are kept out of start-up.

        from .copies.merging import merge_history, parse_dice_by_entry
        from .copies.other_copy import open_other_copy

        check_not_journal_file(source, self.store.path, "Name another copy of it.")
        options = MergeOptions(keep, cascade, roll_missing, parse_dice_by_entry(dice_for or {}))
        with (
            open_other_copy(source, name or get_source_name(source)) as other,
            pause_garbage_collection(),
            self._loader.write_transaction(commit=not dry_run),
            self.write_batch() as writer,
        ):
            other.progress = self.progress
            return merge_history(writer, other, options, dry_run)

    def diff_with(self, source: Source) -> StateDiff:
        """Return the net change from this journal's sheets to those of the journal file or JSONL export `source`."""
        from .copies.comparison import diff_with_copy  # Kept out of start-up.

        return diff_with_copy(self.load_history(), source)

    def _check_output_path(self, target: Source) -> Path:
        """Return `target` as a path. Raise an error if it is the journal's own file."""
        check_not_journal_file(target, self.store.path, "Choose another name.")
        return Path(target)

    def verify(self, head: str | None = None) -> VerificationReport:
        """Check the hash chain, the index and the snapshots, and return a report. Raise `Tampered` on a fault."""
        from .storage.verify import verify_journal

        return verify_journal(self._application, self.load_history, head)

    def rebuild(self) -> int:
        """Discard the index and the cache, rebuild them from the entries, and return the number of entries."""
        from .storage.rebuild import rebuild_index

        with pause_garbage_collection(), self._loader.write_transaction():
            rebuild_index(self._application)
            history = self._loader.cached_history = StoredHistory(
                self._application, *self.store.read_last_entry(), self.progress
            )
            history.rebuild_snapshots()  # Summaries are built on first read.
        return history.head


def _find_receipt(writer: Writer, command_id: str, audience: Audience, repeated: bool) -> Receipt | None:
    """Return the receipt of the entry that has `command_id` in the history of `writer`, or None if none has."""
    if not (number := writer.find_entry_by_command_id(command_id)):
        return None
    history = writer.get_history()
    return Receipt(history.as_known_at(number - 1), history.get_entry(number), repeated=repeated, audience=audience)
