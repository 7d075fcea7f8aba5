"""Decides commands and appends their entries, inside one transaction."""

import gc
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TypedDict
from uuid import UUID

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.command import Instruction
from campaign_journal.domain.corrections.history import Correction, Entry, list_revealed_entries
from campaign_journal.domain.decision import decide_entry
from campaign_journal.domain.dice.faces import Roller
from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.limits import MAX_NAME_LENGTH
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import State
from campaign_journal.domain.text import clean_text, collapse_whitespace
from campaign_journal.domain.verbs import Adopt

from .parsing.parser import make_unknown_verb_error, parse_line
from .pictures.files import PictureReader, refuse_picture_file, resolve_attachments
from .rule_files import RuleFileReader, embed_rule_texts, refuse_file
from .rule_updates import preserve_extension
from .secret_topics import SecretTopics
from .storage.application import PAGE_SIZE
from .storage.blocks import READER_SLOT_LIMIT, WRITER_SLOT_LIMIT
from .storage.hash_chain import extract_hash
from .storage.index import BLOCK_SIZE, EntryAndRow
from .storage.mapper import EntryEnvelope
from .storage.pictures import Picture
from .storage.stored_history import StoredHistory

_SYSTEM_RANDOM = random.SystemRandom()


class WriterOptions(TypedDict, total=False):
    """The options that `Journal.open` and `Journal.create` pass to each `Writer`."""

    user: str  # The author of the entries.
    rng: random.Random | None  # The random number generator for dice.
    now: Callable[[], datetime]  # Returns the timestamp of the entries.


class Writer:
    """Decides commands on `history` and appends their entries.

    Entries are buffered and stored one page at a time, so a batch of any length uses little memory.
    """

    def __init__(
        self,
        history: StoredHistory,
        options: WriterOptions,
        read_rules: RuleFileReader = refuse_file,
        read_picture: PictureReader = refuse_picture_file,
    ) -> None:
        history.state  # noqa: B018 (it is loaded before `history` is copied, so that both have it)
        self.application = history.application
        self.head = history.head
        self.user = normalize_user_name(options.get("user", ""))
        self.roller: Roller = (options.get("rng") or _SYSTEM_RANDOM).randint
        self.seat = 0  # The character id of the seat that is writing, or 0 for the GM.
        self._read_rules, self._read_picture = read_rules, read_picture
        self._new_pictures: list[Picture] = []  # Those that the command being decided has read.
        self._history = self._flushed_history = history.with_slot_limit(WRITER_SLOT_LIMIT)
        self._state: State | None = None
        self._block_end: tuple[int, State] | None = None  # The last block that the buffer fills, and its final state.
        self._buffered_entries: list[EntryAndRow] = []
        self._unencoded_entries: list[tuple[Entry, str | None, str]] = []  # The later ones, as given to `append_entry`.
        self._hash = history.hash  # That of the last encoded entry.
        self.last_row: StoredEvent | None = None  # The row of that entry, if this writer appended it.
        self._stale_blocks: set[int] = set()  # The blocks whose read models are out of date.
        self._revised_entries: set[int] = set()  # The slots in them that were revised, revealed or hidden again.
        self._buffered_command_ids: dict[str, int] = {}
        self._secret_topics = SecretTopics(self.get_history)
        self._timestamp = _format_timestamp(options.get("now", datetime.now)())

    @property
    def hash(self) -> str:
        """The hash of the last entry."""
        self._encode_entries()
        return self._hash

    def _encode_entries(self) -> None:
        """Encode and chain the entries that have no row yet. This is faster in a batch than between decisions."""
        for entry, command_id, origin in self._unencoded_entries:
            envelope = EntryEnvelope(entry, command_id, self._hash, origin)
            self._buffer_row(envelope, self.application.mapper.to_stored_event(envelope))
        self._unencoded_entries = []

    def _buffer_row(self, envelope: EntryEnvelope, row: StoredEvent) -> None:
        self._buffered_entries.append((envelope, row))
        self.last_row, self._hash = row, extract_hash(row.state)

    def get_history(self) -> StoredHistory:
        """Store the buffered entries, and return the history that includes them."""
        self._encode_entries()
        if self._buffered_entries:
            entries = [envelope.entry for envelope, _ in self._buffered_entries]
            self._stale_blocks |= self.application.append_entries(self._buffered_entries)
            self._revised_entries.update(*map(list_revealed_entries, entries))
            self._history = self._history.with_entries(entries, self._hash, self._state, self._block_end)
            self._state, self._block_end, self._buffered_entries, self._buffered_command_ids = None, None, [], {}
        return self._history

    def flush(self) -> StoredHistory:
        """Store the buffered entries, refresh the read models of changed blocks, and return the history.

        Unlike `get_history`, this refreshes read models, which is thus done once for a sequence of corrections.
        """
        history = self.get_history()
        if full_blocks := {block for block in self._stale_blocks if block in history.full_blocks}:
            from .storage.cache_refresh import refresh_cache  # Most writes fill no block.

            refresh_cache(self._flushed_history, history, full_blocks, self._revised_entries)
        self._stale_blocks, self._revised_entries = set(), set()
        history = history.with_slot_limit(READER_SLOT_LIMIT)
        self._history = self._flushed_history = history.with_slot_limit(WRITER_SLOT_LIMIT)
        return history

    @property
    def state(self) -> State:
        """A mutable copy of the state after the last entry, on which the next command is decided."""
        if self._state is None:
            self._state = self.get_history().state.copy()
        return self._state

    @property
    def ruleset(self) -> Ruleset:
        """The ruleset in force for the next entry."""
        return self._history.ruleset.get_effective_ruleset(self.state)

    def find_entry_by_command_id(self, command_id: str) -> int | None:
        """Return the number of the entry that was written with `command_id`, or None if the id is unused."""
        key = normalize_command_id(command_id)
        return self._buffered_command_ids.get(key) or self.application.index.find_entry_by_command_id(key)

    def read_command_ids(self, prefix: str) -> dict[int, str]:
        """Return the command ids that start with the ASCII `prefix`, by entry number in ascending order."""
        rows = self.application.index.read_candidate_rows(0, self.get_history().head)
        envelopes = (self.application.mapper.to_domain_event(row) for row in rows if prefix.encode() in row.state)
        command_ids = ((envelope.entry.n, envelope.command_id or "") for envelope in envelopes)
        return {number: command_id for number, command_id in command_ids if command_id.startswith(prefix)}

    def record(
        self,
        command: Instruction,
        *,
        command_id: str | None = None,
        user: str | None = None,
        at: datetime | None = None,
    ) -> Entry | None:
        """Decide `command`, and append and return its entry. `user` and `at` override the author and the timestamp.

        Returns None, and appends nothing, for an `expect` or a `command_id` that has been used.
        """
        if command_id is not None and self.find_entry_by_command_id(command_id):
            return None
        if entry := self._decide_entry(command, user, at):
            for picture in self._new_pictures:
                self.application.pictures.save_picture(picture)
            self.append_entry(entry, None if command_id is None else normalize_command_id(command_id))
            if isinstance(entry, Correction) and entry.final_state:
                self._state = entry.final_state.copy()
        return entry

    def decide_dry_run(self, command: Instruction, user: str | None = None) -> Entry | None:
        """Return the entry that `record` would append for `command`, without appending it."""
        self.get_history()
        try:
            return self._decide_entry(command, user, None)
        finally:
            self._state = None

    def _decide_entry(self, command: Instruction, user: str | None, at: datetime | None) -> Entry | None:
        """Return the entry for `command`, or None for an `expect`. On an error, discard the working state."""
        ruleset = self.ruleset
        if ruleset.commands.get(command.verb) is not type(command):
            raise make_unknown_verb_error(command.verb, ruleset)
        self._new_pictures.clear()
        command = self._read_named_files(command)
        if isinstance(command, Adopt):
            command = preserve_extension(command, self.get_history())
        author = self.user if user is None else normalize_user_name(user)
        try:
            return decide_entry(self, command, _format_timestamp(at) if at else self._timestamp, author)
        except BaseException:
            self._state = None  # It may be partly changed.
            raise

    def parse_command(self, line: str, ruleset: Ruleset) -> Instruction:
        """Return the command in `line`, with any rule file or picture that it names."""
        return self._read_named_files(parse_line(line, ruleset).command)

    def _read_named_files(self, command: Instruction) -> Instruction:
        """Return `command` with the text of the rule file, and the ids of the pictures, that it names."""
        command = embed_rule_texts(command, self._read_rules)
        return resolve_attachments(command, self.application.pictures, self._read_picture, self._new_pictures)

    def has_secret_topic(self, names: Sequence[str]) -> bool:
        """Return whether any of `names` is a secret topic or quest."""
        return self._secret_topics.contains_any(names)

    def append_entry(self, entry: Entry, command_id: str | None = None, origin: str = "") -> None:
        """Buffer the newly decided `entry`. `origin` is its hash in the copy from which it was merged, if any."""
        self._unencoded_entries.append((entry, command_id, origin))
        self._advance_head(entry, command_id)

    def append_row(self, envelope: EntryEnvelope, row: StoredEvent) -> None:
        """Buffer `row`, which is copied from another journal and decodes to `envelope`."""
        self._encode_entries()
        self._buffer_row(envelope, row)
        self._advance_head(envelope.entry, envelope.command_id)

    def _advance_head(self, entry: Entry, command_id: str | None) -> None:
        """Make the buffered `entry` the last one, and flush if it completes a page."""
        self.head = entry.n
        self._secret_topics.track_entry(entry)
        if command_id is not None:
            self._buffered_command_ids[command_id] = self.head
        if isinstance(entry, Correction):
            self._state = self._block_end = None
            self._revised_entries.update(slot.n for slot in entry.after)
        elif self._state and not self.head % BLOCK_SIZE:  # A correction in the next block starts from this state.
            self._block_end = self.head // BLOCK_SIZE, self._state.copy()
        if self.head - self._flushed_history.head >= PAGE_SIZE:
            self.flush()


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the cyclic garbage collector inside the block.

    A long job allocates millions of objects without reference cycles, which the collector would scan repeatedly.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def normalize_user_name(name: str) -> str:
    """Return `name` as one line. Raise an error if it is not valid text of at most `MAX_NAME_LENGTH` characters."""
    return collapse_whitespace(clean_text(name, "user name", MAX_NAME_LENGTH))


def normalize_command_id(command_id: object) -> str:
    """Return `command_id` as a string. Integers are accepted because chat services use them as message ids.

    Raises `UsageError` unless `command_id` is a non-empty string, an integer or a UUID.
    """
    if isinstance(command_id, bool) or not isinstance(command_id, str | int | UUID) or command_id == "":
        raise UsageError(
            f"A command id must be an integer or non-empty text, not {command_id!r}. For no id, give None."
        )
    clean_text(str(command_id), "command id", MAX_NAME_LENGTH)
    return str(command_id)


def _format_timestamp(timestamp: datetime) -> str:
    """Return `timestamp` in ISO 8601 with its local UTC offset, so that an evening session keeps its local date."""
    return (timestamp if timestamp.tzinfo else timestamp.astimezone()).isoformat(timespec="seconds")
