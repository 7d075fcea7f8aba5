"""The players' access to a journal: a read-only view, and a seat that writes for one character."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import NoReturn, Protocol, override

from campaign_journal.domain import permissions
from campaign_journal.domain.command import Command, Instruction, Verb
from campaign_journal.domain.corrections.history import Entry
from campaign_journal.domain.corrections.propagation import Conflict
from campaign_journal.domain.hints import CommandHint
from campaign_journal.domain.permissions import Forbidden
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import State
from campaign_journal.domain.verbs import Undo
from campaign_journal.projections.game import Game
from campaign_journal.projections.visibility import Audience

from .capabilities import Capabilities
from .dispatcher import LineDispatcher
from .fingerprints import FingerprintCache
from .parsing.formatter import format_command
from .parsing.options import OptionParser
from .parsing.parser import find_verb, parse_line, parse_words, tokenize_line
from .parsing.seat_lines import omits_actor, starts_with_actor
from .receipts import Receipt
from .storage.stored_history import StoredHistory
from .writer import Writer, normalize_command_id, normalize_user_name


class JournalAccess(Protocol):
    """The members of `Journal` that a players' view and a seat use."""

    @property
    def game(self) -> Game: ...

    def load_history(self) -> StoredHistory: ...

    def create_dry_run_writer(self) -> Writer: ...

    def find_receipt(self, command_id: str, audience: Audience) -> Receipt | None: ...

    def commit(
        self, write_entry: Callable[[Writer, str | None], Entry | None], command_id: str | None, audience: Audience
    ) -> Receipt: ...


class PlayersView(LineDispatcher):
    """A read-only view of a journal, whose results contain no secret, reason or entry number."""

    audience = Audience.PLAYERS

    def __init__(self, journal: JournalAccess) -> None:
        self.game = journal.game
        self._journal = journal

    @override
    def load_history(self) -> StoredHistory:
        return self._journal.load_history()

    def run(self, line: str, *, command_id: str | None = None, user: str | None = None) -> Receipt:
        """Raise `Forbidden`, since a spectator cannot write, or `UsageError` if `line` has no known verb."""
        with self._restrict_error_hints():
            return self._run_words(tokenize_line(line), self.ruleset, command_id, user)

    @override
    def _run_words(self, words: Sequence[str], ruleset: Ruleset, command_id: str | None, user: str | None) -> Receipt:
        find_verb(words, ruleset)
        raise Forbidden("A spectator can only read.", CommandHint("help", "For what you can do, type"))


class Seat(PlayersView):
    """One player's access to a journal: the players' view, and commands for one character and their followers.

    The seat belongs to the character who has `character_id` in `history`. If a restore or an `amend` gives that id to
    someone else, everything that depends on the character raises `Forbidden`. `check_access` takes the character's
    fingerprint, and raises an error to deny access. It is called at once, and again inside each write's transaction.
    """

    def __init__(
        self,
        journal: JournalAccess,
        history: StoredHistory,
        character_id: int,
        check_access: Callable[[str], object] = lambda fingerprint: None,
    ) -> None:
        super().__init__(journal)
        self.id = character_id
        """The character's id, which survives a rename. It is an entry number, so it must not be shown to players."""
        self._fingerprints = FingerprintCache()
        self._fingerprint = self._load_fingerprint(history)
        self._check_access = check_access
        check_access(self._fingerprint)

    def _load_fingerprint(self, history: StoredHistory) -> str:
        """Return the fingerprint of whoever has this seat's id in `history`. Raise `Forbidden` if no one has."""
        if self.id not in history.state.characters:
            raise permissions.build_missing_character_error()
        return self._fingerprints.load(history, self.id)

    def _check_character(self, history: StoredHistory) -> StoredHistory:
        """Return `history`. Raise `Forbidden` unless this seat's id is still its own character's there."""
        if self._load_fingerprint(history) != self._fingerprint:
            raise permissions.build_missing_character_error()
        self._check_access(self._fingerprint)
        return history

    @property
    def name(self) -> str:
        """The current name of the seat's character."""
        return self.characters()[0]

    @override
    def get_capabilities(self) -> Capabilities:
        service = self.get_query_service()
        self._check_character(service.history)
        return Capabilities(service, self.id)

    def check(self, command: Instruction) -> None:
        """Raise `Forbidden` if this seat may not give `command`. The rules may still refuse a permitted command."""
        service = self.get_query_service()
        self._check_character(service.history)
        self._authorize_command(command, service.ruleset, service.state, is_parsed=False)

    def can_undo(self) -> bool:
        """Return whether this seat has an entry that its `undo` could reverse."""
        try:
            return bool(permissions.find_undoable_slot(self._check_character(self.load_history()), self.id))
        except Forbidden:
            return False

    @override
    def run(
        self, line: str, *, command_id: str | None = None, dry_run: bool = False, user: str | None = None
    ) -> Receipt:
        """Record `line` and return its receipt. `user` is the author in the audit: by default, the character's name."""
        with self._restrict_error_hints():
            return self._run_words(tokenize_line(line), self.ruleset, command_id, user, dry_run)

    def record(
        self, command: Instruction, *, command_id: str | None = None, dry_run: bool = False, user: str | None = None
    ) -> Receipt:
        """Record `command`, and return a receipt with no entry number or events. `command_id` is scoped to the seat."""
        with self._restrict_error_hints():
            return self._record_command(command, command_id, dry_run, user, is_parsed=False)

    @override
    def _run_words(
        self, words: Sequence[str], ruleset: Ruleset, command_id: str | None, user: str | None, dry_run: bool = False
    ) -> Receipt:
        verb, rest = find_verb(words, ruleset)
        _check_verb(verb, ruleset)  # First, so that a GM's verb gets no usage error.
        request = parse_words([verb.verb, *self._add_actor_name(verb, rest)], ruleset)
        if request.user is not None:
            raise Forbidden("Only the GM can give --as.", "Leave it out.")
        return self._record_command(request.command, command_id, dry_run or request.dry_run, user, is_parsed=True)

    def _add_actor_name(self, verb: type[Verb], words: Sequence[str]) -> Sequence[str]:
        """Return `words`, which follow `verb`, with the character's name first if it is required and left out."""
        if not starts_with_actor(verb):
            return words
        parser, state = OptionParser(verb, words), self._check_character(self.load_history()).state
        parser.parse()
        name = state.get_name(self.id)
        return [name, *words] if omits_actor(verb, parser.positional_words, state, name) else words

    def undo_command(self, original_id: str, *, command_id: str | None = None, user: str | None = None) -> Receipt:
        """Undo the entry that this seat wrote with the command id `original_id`, if that is still its last one."""
        with self._restrict_error_hints():
            return self._record_command(Undo(), command_id, False, user, is_parsed=True, original_id=original_id)

    def _record_command(
        self,
        command: Instruction,
        command_id: str | None,
        dry_run: bool,
        user: str | None,
        *,
        is_parsed: bool,
        original_id: str | None = None,
    ) -> Receipt:
        """Authorize `command` on the state on which it is decided, then record it. `dry_run` only decides it.

        If `original_id` is given, an `undo` is refused unless its target was written with that command id.
        """

        def write_entry(writer: Writer, key: str | None) -> Entry:
            ruleset, history = writer.ruleset, self._check_character(writer.get_history())
            authorized = self._authorize_command(command, ruleset, history.state, is_parsed=is_parsed)
            if isinstance(authorized, Undo):
                target = permissions.find_undoable_slot(history, self.id).n
                if original_id and writer.find_entry_by_command_id(self._scope_command_id(original_id)) != target:
                    raise Forbidden("That is no longer your last entry. Ask the GM to correct it.")
                authorized = Undo(entry=target)
            writer.user, writer.seat = normalize_user_name(user or history.state.get_name(self.id)), self.id
            try:
                entry = writer.decide_dry_run(authorized) if dry_run else writer.record(authorized, command_id=key)
            except Conflict:
                raise permissions.build_undo_conflict_error() from None
            assert entry
            permissions.check_outcome(history, entry, ruleset)
            return entry

        if dry_run:
            writer = self._journal.create_dry_run_writer()
            writer.roller = _interrupt_roll
            try:
                entry = write_entry(writer, None)
                if getattr(entry, "dice", ()):
                    _interrupt_roll()
            except _RollInterruptedError:
                raise Forbidden("A seat cannot preview a roll.", "Leave out --dry-run.") from None
            return Receipt(writer.get_history(), entry, dry_run=True, audience=self.audience)
        self._check_character(self.load_history())  # A repeated command id returns a receipt without `write_entry`.
        scoped_id = None if command_id is None else self._scope_command_id(command_id)
        return self._journal.commit(write_entry, scoped_id, self.audience)

    def find_receipt(self, command_id: str) -> Receipt | None:
        """Return the receipt of the entry that this seat wrote with `command_id`, or None if the id is unused."""
        self._check_character(self.load_history())
        return self._journal.find_receipt(self._scope_command_id(command_id), self.audience)

    def _scope_command_id(self, command_id: str) -> str:
        """Return the stored form of `command_id`, which differs for each seat."""
        return sha256(f"seat {self.id} {normalize_command_id(command_id)}".encode()).hexdigest()

    def _authorize_command(
        self, command: Instruction, ruleset: Ruleset, state: State, *, is_parsed: bool
    ) -> Instruction:
        """Return `command` with this seat's character as its default actor. Raise `Forbidden` if it is not permitted.

        Unless `is_parsed`, the command is first normalized to what its line would give. That turns a character's id
        into text: an id is an entry number, so a refusal that depended on it could disclose a secret entry.
        """
        _check_verb(type(command), ruleset)
        permissions.get_controlled_characters(self.game.ruleset, state, self.id)
        permissions.check_arguments(command, ruleset, state)
        if not (isinstance(command, Command) and command.seat):
            return command
        if not is_parsed:
            command = parse_line(format_command(command, ruleset), ruleset).command
            assert isinstance(command, Command)
            permissions.check_arguments(command, ruleset, state)
        return permissions.assign_seat_actor(command, ruleset, state, self.id)


def _check_verb(verb: type[Verb], ruleset: Ruleset) -> None:
    """Raise `Forbidden` unless `ruleset` permits a seat to use `verb`."""
    if permissions.get_seat_commands(ruleset).get(verb.verb) is not verb:
        raise permissions.build_gm_only_error(verb)


class _RollInterruptedError(Exception):
    """A seat's dry run needed a die. It is not a `Refusal`, so that rules neither catch nor rewrite it."""


def _interrupt_roll(*bounds: int) -> NoReturn:
    """Raise `_RollInterruptedError`. It replaces the roller in a seat's dry run, and so accepts a roller's `bounds`."""
    raise _RollInterruptedError
