"""The GM's form for a correction or a reveal. It previews the consequences, and offers ways to resolve a conflict."""

from typing import Any

from markupsafe import Markup

from campaign_journal.domain.command import Command, Instruction
from campaign_journal.domain.corrections.history import Correction, get_state_before_slot
from campaign_journal.domain.dice.faces import Die
from campaign_journal.domain.text import parse_integer
from campaign_journal.domain.verbs import Amend, Insert, Redo, Reveal, Undo
from campaign_journal.journals import Conflict, Journal, JournalError, Receipt, Refusal, Stale, StorageError, UsageError
from campaign_journal.journals.parsing.completion import Completer
from campaign_journal.journals.parsing.formatter import format_editable_line
from campaign_journal.journals.parsing.parser import parse_line
from campaign_journal.journals.previews import transfer_preview

from .actions import SCRIPT_ONLY_VERBS
from .dice_fields import DieField, build_die_fields, collect_faces, find_required_dice
from .entry_form import EntryForm, create_entry_form, list_entry_verbs
from .form_data import FormData, get_first_value, require_single_line
from .forms import CONFIRM_AGAIN_MESSAGE, render_receipt_fragment
from .labels import format_form_error
from .rendering import render_template, wrap_fragment

CORRECTION_COMMANDS: dict[str, type[Instruction]] = {
    command.verb: command for command in (Amend, Insert, Undo, Redo, Reveal)
}


class CorrectionForm:
    """The form for the correction or reveal that `form_data` names in `_verb` and `entry`.

    Its own options start with an underscore, such as `_why`, so that they differ from the arguments of the entry.
    """

    def __init__(self, journal: Journal, form_data: FormData) -> None:
        self.journal, self.form_data, self.history = journal, form_data, journal.load_history()
        self.verb = CORRECTION_COMMANDS[get_first_value(form_data, "_verb")]
        self.entry = None if self.verb is Redo else parse_integer(get_first_value(form_data, "entry"))
        self.line = get_first_value(form_data, "line")
        self.entry_form: EntryForm | None = None  # If None, the entry is typed as `line`.
        self.dice: list[DieField] = []
        self.missing_dice: dict[int, list[DieField]] = {}  # By the number of the entry that lacks them.
        self.can_cascade = self.can_keep = False
        self.is_reversal = bool(
            self.verb is Undo and self.entry and isinstance(self.history.get_entry(self.entry), Correction)
        )
        if self.verb in (Amend, Insert, Reveal):
            slot = self.history.get_slot(self.entry or 0)
            if not (visible_slot := next(journal.audience.filter_slots(self.history, [slot] if slot else []), None)):
                raise Refusal(f"Entry {self.entry} is not in the story. Choose one from the log.")
            self._state, self._recorded_dice = (
                get_state_before_slot(self.history, visible_slot),
                visible_slot.dice + visible_slot.spare,
            )
            self._current_line = format_editable_line(self.history, visible_slot)
            if self.verb is Amend and "line" not in form_data:
                self.line = self._current_line
        if self.verb in (Amend, Insert):
            self.entry_verbs = list_entry_verbs(journal)
            self.entry_form = create_entry_form(
                journal, form_data, self._state, self._current_line if self.verb is Amend else ""
            )

    def get_completions(self) -> dict[str, str]:
        """Return each word that can come next in `line`, mapped to the completed line."""
        prefix, words = Completer([self.journal.ruleset], self._state).complete_last_word(f"insert 1 -- {self.line}")
        excluded_words = (prefix, *CORRECTION_COMMANDS, *SCRIPT_ONLY_VERBS)
        return {word: f"{self.line.removesuffix(prefix)}{word} " for word in words if word not in excluded_words}

    def _build_edit_arguments(self) -> dict[str, Any] | None:
        """Return the `line` and `dice` arguments of an amend or insert, or None if nothing is changed."""
        if self.entry_form:
            self.line = self.entry_form.format_line()
        if not require_single_line(self.line).strip():
            return None
        request = parse_line(self.line, self.journal.ruleset)
        if request.dry_run:
            raise UsageError("This dialog shows a preview by itself. Leave out --dry-run.")
        recorded = self._recorded_dice if self.verb is Amend else ()
        if isinstance(request.command, Command) and not request.command.dice:
            self.dice, _ = find_required_dice(
                self.journal.ruleset, self._state, request.command, self.form_data, recorded
            )
        recorded_faces = {
            field.name: field.face for field in build_die_fields(recorded, self._state, {}, recorded=recorded)
        }
        # Unchanged dice keep their recorded origin, typed or rolled.
        owners = {field.die.who for field in self.dice if field.face and field.face != recorded_faces.get(field.name)}
        typed_fields = [field for field in self.dice if field.die.who in owners]
        while typed_fields and not typed_fields[-1].face:
            typed_fields.pop()  # The library reports it as missing, and offers to roll it.
        if self.verb is Amend and self.line == self._current_line:
            return {"dice": collect_faces(typed_fields)} if typed_fields else None
        return {"line": self.line, "dice": collect_faces(typed_fields)}

    def _build_command(self) -> Instruction | None:
        """Return the command without its `why`, which may be typed after the preview. None if nothing is changed."""
        values: dict[str, Any] = {"entry": self.entry} if self.entry else {}
        if self.verb in (Amend, Insert):
            if not (edit := self._build_edit_arguments()):
                return None
            values |= edit
        return self.verb(**values)

    def _preview_command(self, command: Instruction) -> tuple[Instruction, Receipt]:
        """Dry-run `command`, and return it with its conflict resolutions added, and the receipt.

        Entered dice are added only as each conflict occurs, so those of a conflict that no longer occurs are never
        sent.
        """
        required_dice: dict[int, list[Die]] = {}
        while True:
            try:
                return command, self.journal.record(command, dry_run=True)
            except Conflict as conflict:
                entry_number = conflict.entry
                is_own_entry = entry_number in (self.entry, self.history.head + 1)
                self.can_cascade |= conflict.can_cascade
                self.can_keep |= conflict.can_keep
                if conflict.missing and not (is_own_entry and self.dice):
                    required_dice[entry_number] = [*required_dice.get(entry_number, ()), *conflict.missing]
                    self.missing_dice[entry_number] = build_die_fields(
                        required_dice[entry_number], self.history.state, self.form_data, f"entry {entry_number}"
                    )
                    if self.missing_dice[entry_number] and all(field.face for field in self.missing_dice[entry_number]):
                        dice_for = tuple((entry, collect_faces(fields)) for entry, fields in self.missing_dice.items())
                        command = command.model_copy(update={"dice_for": dice_for})
                        continue
                resolutions = {
                    name: True
                    for name in ("roll_missing", "keep", "cascade")
                    if get_first_value(self.form_data, f"_{name}") and not getattr(command, name)
                }
                if not resolutions:
                    raise
                command = command.model_copy(update=resolutions)

    def _format_error(self, error: JournalError) -> str:
        """Return the message of `error`. Unless it is about a later entry, it keeps the hints that the form serves."""
        form = self.entry_form
        if not form or (isinstance(error, Conflict) and error.entry not in (self.entry, self.history.head + 1)):
            return format_form_error(error)
        return form.explain_error(error)

    def render_draft(self, error: str = "") -> Markup:
        """Render the form with a preview or an error. An incomplete line is shown as a hint, not as a refusal."""
        receipt, is_refused, has_missing_dice = (
            None,
            bool(error),
            bool(get_first_value(self.form_data, "_roll_missing")),
        )
        try:
            if command := self._build_command():
                receipt = self._preview_command(command)[1]
        except StorageError:
            raise
        except JournalError as refusal:
            error, has_missing_dice = (
                self._format_error(refusal),
                has_missing_dice or bool(isinstance(refusal, Conflict) and refusal.missing),
            )
            is_refused |= not isinstance(refusal, UsageError)
        return render_template(
            "correction.html", form=self, receipt=receipt, error=error, refused=is_refused, missing=has_missing_dice
        )

    def submit_command(self, command_id: str | None) -> Markup:
        """Record exactly what the form's preview showed. If it is missing or stale, return the form with a new one."""
        try:
            if not (command := self._build_command()):
                raise UsageError("Nothing has been changed yet.")
            previewed, _ = self._preview_command(command)
            command = previewed.model_copy(update={"why": get_first_value(self.form_data, "_why")})
            confirm = transfer_preview(get_first_value(self.form_data, "_preview"), previewed, command)
            receipt = self.journal.record(command, command_id=command_id, confirm=confirm)
        except Stale as error:
            cause = error.cause if get_first_value(self.form_data, "_preview") else "There was no preview yet."
            return wrap_fragment(
                "form", CorrectionForm(self.journal, self.form_data).render_draft(f"{cause} {CONFIRM_AGAIN_MESSAGE}")
            )
        except StorageError:
            raise
        except JournalError as error:
            return wrap_fragment(
                "form", CorrectionForm(self.journal, self.form_data).render_draft(self._format_error(error))
            )
        return render_receipt_fragment(receipt)
