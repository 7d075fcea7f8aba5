"""Computes the reply to each kind of request. Every function here blocks, and sends nothing to Discord."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import discord

from campaign_journal.domain.verbs.corrections import CorrectionCommand
from campaign_journal.journals import Journal, JournalError, Receipt, Refusal, Seat
from campaign_journal.journals.dispatcher import LineDispatcher
from campaign_journal.journals.error_messages import format_chat_message
from campaign_journal.journals.messages import format_message
from campaign_journal.journals.parsing.parser import find_verb, tokenize_line
from campaign_journal.journals.parsing.requests import WriteRequest, parse_request
from campaign_journal.projections.visibility import Audience

from .limits import MAX_MESSAGE_LENGTH


class Author(NamedTuple):
    """Who sent an interaction. `interaction_id` is the command id of whatever it writes."""

    dispatcher: LineDispatcher
    name: str
    interaction_id: str


class PendingCorrection(NamedTuple):
    """A correction that the GM has been shown. `preview` is the dry run's token."""

    line: str
    preview: str


class Reply(NamedTuple):
    """The message that answers an interaction."""

    text: str = ""
    embeds: Sequence[discord.Embed] = ()
    files: Sequence[discord.File] = ()
    written_id: str = ""  # The command id of the entry that it reports, which an Undo button can take back.
    pending: PendingCorrection | None = None  # What a Confirm button records.
    is_error: bool = False


def format_code_block(lines: Iterable[str]) -> str:
    """Return `lines` as one message, in which no Markdown or mention has any effect."""
    return format_message(lines, "discord", MAX_MESSAGE_LENGTH)


def format_error(error: JournalError, audience: Audience) -> str:
    """Return the message that reports `error` to `audience`."""
    return format_code_block(format_chat_message(error, audience).split("\n"))


def execute_line(author: Author, line: str) -> Reply:
    """Answer `line`, which may be help, a query or a command. A correction by the GM is only previewed."""
    dispatcher = author.dispatcher
    if isinstance(dispatcher, Journal) and _is_correction(dispatcher, line):
        return _build_preview_reply(line, dispatcher.run(line, dry_run=True, user=author.name))
    text = dispatcher.answer(
        line, command_id=author.interaction_id, user=author.name, style="discord", limit=MAX_MESSAGE_LENGTH
    )
    receipt = dispatcher.find_receipt(author.interaction_id) if isinstance(dispatcher, Journal | Seat) else None
    return Reply(text, written_id=author.interaction_id if receipt and receipt.is_undoable else "")


def _is_correction(journal: Journal, line: str) -> bool:
    with suppress(JournalError):  # `answer` reports a line that has no known verb.
        if isinstance(request := parse_request(tokenize_line(line)), WriteRequest):
            return issubclass(find_verb(request.words, journal.ruleset)[0], CorrectionCommand)
    return False


def _build_preview_reply(line: str, dry_run: Receipt) -> Reply:
    lines = ["Preview: nothing is recorded until you confirm it.", *dry_run.outcome_lines]
    return Reply(format_code_block(lines), pending=PendingCorrection(line, dry_run.preview))


def confirm_correction(author: Author, pending: PendingCorrection, command_id: str) -> Reply:
    """Record `pending` exactly as it was previewed, or raise `Stale`. `command_id` is the preview's interaction id."""
    if not isinstance(author.dispatcher, Journal):
        raise Refusal("Only the GM can confirm a correction.")
    receipt = author.dispatcher.run(pending.line, command_id=command_id, user=author.name, confirm=pending.preview)
    return Reply(format_code_block(receipt.lines), written_id=command_id)


def undo_command(author: Author, original_id: str) -> Reply:
    """Undo the entry whose command id is `original_id`. If that would change other entries, the GM gets a preview."""
    dispatcher = author.dispatcher
    if isinstance(dispatcher, Seat):
        receipt = dispatcher.undo_command(original_id, command_id=author.interaction_id, user=author.name)
        return Reply(format_code_block(receipt.lines))
    if not (isinstance(dispatcher, Journal) and (original := dispatcher.find_receipt(original_id))):
        raise Refusal("That entry is not yours to undo, or is no longer in the journal.")
    line = f"undo {original.entry}"
    dry_run = dispatcher.run(line, dry_run=True, user=author.name)
    if dry_run.to_json()["changed"] != [original.entry]:
        return _build_preview_reply(line, dry_run)
    return confirm_correction(author, PendingCorrection(line, dry_run.preview), author.interaction_id)
