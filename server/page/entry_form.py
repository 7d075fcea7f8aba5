"""The verb's own form inside the Amend and Insert dialogs, with the names and items at that point of the history."""

from campaign_journal.domain.arguments import Choice
from campaign_journal.domain.command import Command, Instruction, get_argument_types
from campaign_journal.domain.state import State
from campaign_journal.journals import Journal, JournalError
from campaign_journal.journals.parsing.formatter import format_command
from campaign_journal.journals.parsing.parser import parse_line

from .actions import LOG_ENTRY_VERBS, SCRIPT_ONLY_VERBS
from .controls import Control, format_control_data, parse_form
from .form_data import FormData, get_first_value
from .forms import CommandForm

RESERVED_NAMES = frozenset(("entry", "line"))  # The correction's own fields, which no argument may shadow.


def list_entry_verbs(journal: Journal) -> list[str]:
    """Return the sorted verbs of `journal` whose forms a correction can show."""
    return sorted(
        verb
        for verb, command in journal.verbs().items()
        if issubclass(command, Command)
        and verb not in (*LOG_ENTRY_VERBS, *SCRIPT_ONLY_VERBS)
        and RESERVED_NAMES.isdisjoint(command.model_fields)
    )


class EntryForm(CommandForm):
    """The controls of `verb` in `state`. `original` is the amended entry's command, if it has that verb."""

    def __init__(
        self, journal: Journal, verb: str, form_data: FormData, state: State, original: Instruction | None
    ) -> None:
        super().__init__(journal, {**form_data, "_verb": [verb]}, state=state)
        self._original = original
        self.original_data: dict[str, list[str]] = {}
        self.controls = [self._adapt_control(control) for control in self.controls]

    def _adapt_control(self, control: Control) -> Control:
        """Return `control` with the original values among its options, and add those to `original_data`.

        It is expanded if it has an original value, or is a choice, which a changed die may call for.
        """
        data = format_control_data(control, self._original, self.writer.ruleset) if self._original else {}
        self.original_data |= data
        values = data.get(control.name) or data.get(f"{control.name}.field", [])
        options = control.options
        if control.widget == "counts":
            values = [key.removeprefix(f"{control.name}.") for key in data]
        if control.widget in ("multiple_choice", "counts"):  # The rules may depend on the submitted order.
            options = [*dict.fromkeys([*values, *options])]
        elif control.widget in ("single_choice", "changes"):
            options = [*dict.fromkeys([*options, *values])]
        is_choice = isinstance(get_argument_types(self.verb)[control.name], Choice)
        return control._replace(options=options, is_primary=control.is_primary or bool(data) or is_choice)

    def format_line(self) -> str:
        """Return the command line that the form describes. An argument with no control keeps its original value."""
        values = self._original.get_explicit_arguments() if self._original else {}
        for control in self.controls:
            values.pop(control.name, None)
        command = parse_form(self.verb, self.controls, self.form_data).model_copy(update=values)
        return format_command(command, self.writer.ruleset)


def create_entry_form(journal: Journal, form_data: FormData, state: State, original_line: str) -> EntryForm | None:
    """Return the form of the verb that `form_data` selects, or None if the entry is to be typed as a line.

    `original_line` is the amended entry, or "" for an insert. Its verb is the default, and its form opens filled in.
    If the controls cannot represent it exactly, it must be typed.
    """
    try:
        original = parse_line(original_line, journal.ruleset).command if original_line else None
    except JournalError:  # The rules have changed since it was recorded.
        original = None
    is_default = original and not {"_entry_verb", "line"} & form_data.keys()
    verb = original.verb if original and is_default else get_first_value(form_data, "_entry_verb")
    if verb not in list_entry_verbs(journal):
        return None
    original = original if original and original.verb == verb else None
    form = EntryForm(journal, verb, form_data, state, original)
    if not original or get_first_value(form_data, "_shown_verb") == verb:
        return form
    form = EntryForm(journal, verb, form.original_data, state, original)  # The suggestions depend on the actor.
    try:
        return form if form.format_line() == original_line else None
    except JournalError:
        return None
