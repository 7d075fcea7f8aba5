"""Narrows a form's range of numbers, such as spell levels, to those that the rules accept from the actor."""

from collections.abc import Sequence

from campaign_journal.domain.arguments import Number
from campaign_journal.domain.command import Command, Instruction, get_argument_types
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import State
from campaign_journal.journals import JournalError, Refusal

from .controls import Control, parse_form
from .dry_runs import try_command
from .form_data import FormData, get_first_value


def narrow_number_choices(
    verb: type[Instruction], controls: Sequence[Control], form_data: FormData, ruleset: Ruleset, state: State
) -> list[Control]:
    """Return `controls` without the numbers that the rules refuse in `state`, given the rest of `form_data`.

    A flag such as Ritual may admit a number whose resource is spent, but not one that the actor never has.
    A selected number stays. If every number is refused, the cause is another argument, so they all stay.
    """

    def is_refused(trial_controls: Sequence[Control], choice: FormData, trial_state: State) -> bool:
        try:
            command = parse_form(verb, trial_controls, {**form_data, **choice})
        except JournalError:  # The form is incomplete.
            return False
        return isinstance(command, Command) and isinstance(try_command(ruleset, trial_state, command).refusal, Refusal)

    def narrow_control(control: Control) -> Control:
        if control.widget != "single_choice" or not isinstance(get_argument_types(verb)[control.name], Number):
            return control
        trials = [(controls, state)]
        flagless_controls = [other for other in controls if other.widget != "flag" or other.name not in form_data]
        if len(flagless_controls) < len(controls):
            trials.append((flagless_controls, _refill_resources(ruleset, state)))
        options = control.options
        for trial_controls, trial_state in trials:
            accepted = [item for item in options if not is_refused(trial_controls, {control.name: [item]}, trial_state)]
            options = accepted or options
        shown_options = {*options, get_first_value(form_data, control.name)}
        return control._replace(options=[option for option in control.options if option in shown_options])

    return [*controls] if "force" in form_data else [*map(narrow_control, controls)]


def _refill_resources(ruleset: Ruleset, state: State) -> State:
    """Return a copy of `state` in which every field that recharges is at its maximum."""
    state = state.copy()
    fields = [field for field in ruleset.get_fields(state).values() if field.recharge]
    for character in state.characters.values():
        character.update(
            {field.name: character[field.maximum_field] for field in fields if field.maximum_field in character}
        )
    return state
