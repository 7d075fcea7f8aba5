"""The form for a command of play. It is rendered again on each change, with the dice that the rules then require."""

from collections.abc import Iterable

from markupsafe import Markup

from campaign_journal.domain.command import Command, Instruction, get_argument_types
from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.hints import OptionHint
from campaign_journal.domain.state import State
from campaign_journal.domain.text import normalize_name
from campaign_journal.domain.verbs import Add, Roll
from campaign_journal.domain.verbs.corrections import CorrectionCommand
from campaign_journal.journals import Journal, JournalError, Receipt, Refusal, StorageError, UsageError

from ..history_watcher import JournalOrSeat
from .actions import COMMON_VERBS, SCRIPT_ONLY_VERBS
from .controls import Control, build_controls, parse_change_rows, parse_form
from .dice_fields import DieField, collect_faces, find_required_dice
from .dry_runs import get_actor_argument
from .form_data import FormData, get_first_value
from .labels import format_form_error, get_command_summary, replace_options_with_labels
from .number_choices import narrow_number_choices
from .rendering import compute_content_key, render_template, wrap_fragment
from .suggestions import COMMON_DICE, FormSuggester

CONFIRM_AGAIN_MESSAGE = "Nothing was recorded. Check this preview, and confirm again."


def render_receipt_fragment(receipt: Receipt, line: str = "") -> Markup:
    """Render `receipt` as a page fragment. For a preview, `line` is the line that confirming it records."""
    undo_label = ("Reverse" if "outcomes" in receipt.to_json() else "Undo") if receipt.is_undoable else ""
    return wrap_fragment(
        "receipt", render_template("receipt.html#render_receipt", receipt=receipt, line=line, undo_label=undo_label)
    )


class CommandForm:
    """The form for the verb that `form_data` names in `_verb`. `recent_slots`, latest first, supply suggestions.

    The controls offer the names and items of `state`, which defaults to the current state.
    """

    def __init__(
        self, writer: JournalOrSeat, form_data: FormData, recent_slots: Iterable[Slot] = (), state: State | None = None
    ) -> None:
        service = writer.get_query_service()
        self.writer, self.state = writer, state or service.state
        # A seat's dry run has no secret fields, and the GM's has them apart from the sheets, as a write does.
        self._decision_state = service.state if service.audience.is_players else service.history.state
        if not (verb := writer.verbs().get(get_first_value(form_data, "_verb"))) or verb.verb in SCRIPT_ONLY_VERBS:
            raise Refusal("That is not among the things that you can do now.")
        own_names, withheld = ([], ()) if isinstance(writer, Journal) else (writer.characters(), writer.withheld(verb))
        actor_argument = get_actor_argument(verb)
        self.verb, self.form_data = verb, dict(form_data)
        if actor_argument and not get_first_value(form_data, actor_argument):
            self.form_data[actor_argument] = [
                name for name in (get_first_value(form_data, "_who"), *own_names) if name
            ][:1]
        if verb is Roll:
            self.form_data.setdefault("formula", [COMMON_DICE[0]])
        self.suggestions = FormSuggester(
            verb, writer.ruleset, self.state, own_names, get_first_value(self.form_data, actor_argument), recent_slots
        )
        self.controls = build_controls(self.suggestions, (*withheld, "source") if verb is Add else withheld)
        self.takes_dice = "dice" not in withheld
        self.actor_argument = actor_argument if own_names else ""  # A seat must always choose an actor.
        self.dice: list[DieField] = []
        self.expanded_names = set(form_data.get("_expanded", ()))  # The options that an error has asked for.

    def get_value(self, name: str) -> str:
        """Return the first submitted value of control `name`, or ""."""
        return get_first_value(self.form_data, name)

    def get_option_label(self, option: str) -> str:
        """Return the game's label for `option` if it names a built-in field, otherwise `option`."""
        is_field = (
            option in self.writer.ruleset.built_in_fields and normalize_name(option) not in self.state.ids_by_name
        )
        return self.writer.wording.format_label(option) if is_field else option

    def get_change_rows(self, argument: str) -> list[tuple[str, ...]]:
        """Return the submitted (field, sign, value) rows of `argument`, or else a row for each required field."""
        rows = parse_change_rows(self.form_data, argument)
        return [(field, sign or self.suggestions.suggest_sign(field), value) for field, sign, value in rows] or [
            (field, "=", "") for field in self.suggestions.list_required_fields()
        ]

    def has_option(self, argument: str, option: str) -> bool:
        """Return whether the control of `argument` lists `option`."""
        return any(control.name == argument and option in control.options for control in self.controls)

    def _try_command(self) -> tuple[Instruction, JournalError | None]:
        """Return the form's command, and the error of its dry run or None.

        Set `dice` to the fields that it requires.
        """
        command = parse_form(self.verb, self.controls, self.form_data)
        if not isinstance(command, Command):
            return command, None
        self.dice, refusal = find_required_dice(self.writer.ruleset, self._decision_state, command, self.form_data)
        return command, refusal

    def render_draft(self) -> Markup:
        """Render the form without writing. A refusal by the rules is shown, but an incomplete form is no error."""
        try:
            command, refusal = self._try_command()
            if isinstance(command, CorrectionCommand):
                receipt = self.writer.record(command, dry_run=True)
                return self._render_form(
                    hint=replace_options_with_labels(receipt.notice), preview=receipt.outcome_lines
                )
        except JournalError as error:
            refusal = error
        return self._render_form(hint=self.explain_error(refusal) if isinstance(refusal, Refusal) else "")

    def submit_command(self, command_id: str | None) -> Markup:
        """Record the form's command under `command_id`. Return its receipt, or the form with an error."""
        try:
            command, refusal = self._try_command()
            if refusal:
                raise refusal
            if isinstance(command, CorrectionCommand):
                # A seat's preview cannot hold the head hash, which secret entries change. It is a digest of the text.
                preview = self.writer.record(command, dry_run=True).outcome_lines
                if self.get_value("_preview") != compute_content_key(*preview):
                    return wrap_fragment(
                        "form",
                        self._render_form(
                            error=f"Your last entry has changed. {CONFIRM_AGAIN_MESSAGE}", preview=preview
                        ),
                    )
            typed_fields = [field for field in self.dice if field.face]
            if typed_fields and len(typed_fields) < len(self.dice):
                raise UsageError("Type every one of the dice, or none to have them rolled.")
            receipt = self.writer.record(
                command.model_copy(update={"dice": collect_faces(typed_fields, self.state)}), command_id=command_id
            )
        except StorageError:
            raise
        except JournalError as error:
            return wrap_fragment("form", self._render_form(error=self.explain_error(error)))
        return render_receipt_fragment(receipt)

    def explain_error(self, error: JournalError) -> str:
        """Return the message of `error`, with the hints that this form's controls or the user's other verbs serve.

        The controls that its hints name are added to `expanded_names`.
        """
        options = {control.name: get_argument_types(self.verb)[control.name].option for control in self.controls}
        option_hints = [hint for hint in error.hints if isinstance(hint, OptionHint)]
        hinted_options = {option for hint in option_hints for option in hint.options}
        hinted_options |= {"--why"} if {"--force"} & hinted_options and "force" in options else set()
        self.expanded_names |= {name for name, option in options.items() if option in hinted_options}
        other_verbs = self.writer.verbs().keys() - {self.verb.verb, *SCRIPT_ONLY_VERBS}
        message = format_form_error(error, options.values(), other_verbs)
        needs_gm = self.suggestions.own_names and any(
            type(hint) is OptionHint and {*options.values(), "--dice"}.isdisjoint(hint.options) for hint in option_hints
        )
        return f"{message} Ask the GM." if needs_gm else message

    def is_expanded(self, control: Control) -> bool:
        """Return whether `control` is displayed outside "More options"."""
        return control.is_primary or control.name in self.expanded_names

    def _render_form(self, hint: str = "", error: str = "", preview: Iterable[str] = ()) -> Markup:
        summary = get_command_summary(self.verb) if self.controls and self.verb.verb not in COMMON_VERBS else ""
        return render_template(
            "form.html",
            form=self,
            controls=narrow_number_choices(
                self.verb, self.controls, self.form_data, self.writer.ruleset, self._decision_state
            ),
            summary=summary,
            preview=preview,
            preview_digest=compute_content_key(*preview),
            message=error or hint,
            refused=bool(error),
        )
