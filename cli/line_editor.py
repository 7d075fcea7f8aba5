"""The REPL's line editor: completion, input history and the status bar."""

from collections.abc import Callable, Iterator
from typing import override

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import has_completions
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from campaign_journal.journals import JournalError
from campaign_journal.projections.text.escaping import escape_control_characters

from .completer import create_completer
from .context import CliContext

INPUT_HISTORY_LENGTH = 100


class _PromptCompleter(Completer):
    """Adapts the library's completer to prompt_toolkit."""

    def __init__(self, cli_context: CliContext) -> None:
        self.cli_context = cli_context

    @override
    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        prefix, words = create_completer(self.cli_context).complete_last_word(document.text_before_cursor)
        return (Completion(word, -len(prefix), display=escape_control_characters(word)) for word in words)


def _create_tab_bindings() -> KeyBindings:
    """Return key bindings in which Tab completes synchronously.

    The default binding completes in the background, and is cancelled if the next key arrives first.
    """
    bindings = KeyBindings()

    @bindings.add("tab", filter=~has_completions)
    def complete_word(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        completions = list(buffer.completer.get_completions(buffer.document, CompleteEvent(completion_requested=True)))
        if len(completions) == 1:
            buffer.apply_completion(completions[0])
        else:
            buffer.start_completion(insert_common_part=True)

    return bindings


def _format_status_bar(cli_context: CliContext) -> str:
    """Return the status bar's text: the last entry number, the game time, and who has yet to act."""
    try:
        history, wording = cli_context.journal.load_history(), cli_context.journal.wording
        parts = [
            f"[{history.head}]",
            wording.format_time(history.state.get_clock()),
            wording.format_pending_actors(history.state),
        ]
    except JournalError as error:
        parts = [str(error)]
    return escape_control_characters(" " + " · ".join(filter(None, parts)))


def _load_input_history(cli_context: CliContext) -> list[str]:
    """Return the latest non-secret commands as input history. They come from the journal, so no file holds a copy."""
    records = cli_context.journal.audit_range(
        max(2, cli_context.journal.head - INPUT_HISTORY_LENGTH + 1), cli_context.journal.head
    )
    return [record["line"] for record in records if "secret" not in record["tags"]]


def create_line_reader(cli_context: CliContext) -> Callable[[str], str]:
    """Return a function that prompts for one line, which starts as the text that it is given, and returns it."""
    session: PromptSession[str] = PromptSession(
        "> ",
        completer=_PromptCompleter(cli_context),
        complete_while_typing=False,
        key_bindings=_create_tab_bindings(),
        history=InMemoryHistory(_load_input_history(cli_context)),
        bottom_toolbar=lambda: _format_status_bar(cli_context),
        refresh_interval=1,  # Another process may write meanwhile.
        reserve_space_for_menu=5,
    )
    return lambda initial_text: session.prompt(default=initial_text)
