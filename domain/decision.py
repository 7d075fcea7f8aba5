"""Deciding the next entry of a journal: a play command, a correction, or an `expect`, which writes nothing."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from .command import Command, Instruction
from .command_decision import decide_command
from .corrections.history import Entry, History, Slot, check_reveal, get_state_before_slot
from .dice.faces import DiceSource, Roller
from .errors import Refusal
from .ruleset import Ruleset
from .secret_parts import check_no_misplaced_secret_part
from .state import State
from .verbs import Amend, Expect, Insert, New
from .verbs.corrections import CorrectionCommand
from .verbs.topics import TopicCommand


class OpenJournal(Protocol):
    """What a decision reads from the journal that is being written."""

    head: int
    roller: Roller
    seat: int

    @property
    def state(self) -> State:
        """The state after entry `head`."""

    @property
    def ruleset(self) -> Ruleset:
        """The rules in force for the next entry."""

    def get_history(self) -> History:
        """Return the history up to entry `head`. This stores pending entries, so call it only when needed."""

    def parse_command(self, line: str, ruleset: Ruleset) -> Instruction:
        """Return the command in `line`, parsed under `ruleset`."""

    def has_secret_topic(self, names: Sequence[str]) -> bool:
        """Return whether any of `names` is a topic or a quest that is hidden from the players."""


def decide_entry(journal: OpenJournal, command: Instruction, at: str, by: str) -> Entry | None:
    """Return the entry that `command` appends to `journal`, or None for an `expect` that holds.

    `at` is the entry's timestamp and `by` its user. A play command advances `journal.state` in place, and an error
    may leave that state partly changed.
    """
    ruleset = journal.ruleset
    if not journal.head and type(command) is not New:
        raise Refusal('A campaign begins with: new "TITLE" --rules RULESET')
    if type(command) is Expect:
        state = journal.state.with_secrets()
        decide_command(ruleset, state, journal.head, command, DiceSource(state))
        return None
    if isinstance(command, CorrectionCommand):
        from .corrections.edits import CorrectionRequest, decide_correction

        check_no_misplaced_secret_part(command)
        correction = command.resolve_references(journal.state, ruleset).model_copy(update={"dice": command.dice})
        request = CorrectionRequest(
            correction, at, by, journal.seat, partial(_parse_inner_command, journal, correction)
        )
        return decide_correction(journal.get_history(), request, journal.roller)
    assert isinstance(command, Command)
    entry_number = journal.head + 1
    if command.revealed_entry is not None:
        check_reveal(journal.get_history(), Slot(entry_number, (entry_number,), at, by, command))
    known_state = journal.state.without_secrets() if journal.seat else journal.state
    resolved = command.with_default_date(at[:10]).resolve_references(known_state, ruleset)
    resolved = _inherit_secrecy(journal, resolved)  # An addition to a secret quest is marked by now, with no lookup.
    state = journal.state  # The lookup may have stored the earlier state.
    dice = DiceSource(state, command.dice, roller=None if command.dice else journal.roller)
    events = decide_command(ruleset, state, entry_number, resolved, dice, is_new=True, is_seat=bool(journal.seat))
    return Slot(entry_number, (entry_number,), at, by, resolved, tuple(dice.used), events, seat=journal.seat)


def _parse_inner_command(journal: OpenJournal, correction: CorrectionCommand, line: str) -> Instruction:
    """Return the command in `line`, parsed under the rules in force at the entry that `correction` targets."""
    history, ruleset = journal.get_history(), journal.ruleset
    if ruleset.rulebook and isinstance(correction, Amend | Insert) and (slot := history.get_slot(correction.entry)):
        ruleset = ruleset.get_effective_ruleset(get_state_before_slot(history, slot))
        if (verb := line.partition(" ")[0]) in journal.ruleset.commands and verb not in ruleset.commands:
            raise Refusal(f"The rules at entry {slot.n} have no verb {verb}: it was adopted later.")
    command = journal.parse_command(line, ruleset)
    return _inherit_secrecy(journal, command) if isinstance(command, Command) else command


def _inherit_secrecy(journal: OpenJournal, command: Command) -> Command:
    """Return `command`, marked as secret if it adds to a secret topic or quest without `--public`."""
    if not isinstance(command, TopicCommand) or command.secret or command.public:
        return command
    is_secret = journal.has_secret_topic(command.get_topic_names())
    return command.model_copy(update={"secret": True}) if is_secret else command
