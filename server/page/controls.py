"""Builds form controls from a command's declaration, and parses submitted form data into that command."""

from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from campaign_journal.domain import arguments as argument_types
from campaign_journal.domain.command import Command, Instruction, get_argument_types
from campaign_journal.domain.fields import CHANGE_PATTERN, parse_change
from campaign_journal.domain.rule_files.arguments import CountedChoices
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.text import split_items
from campaign_journal.domain.verbs import SHARED_COMMANDS
from campaign_journal.journals import UsageError
from campaign_journal.journals.parsing.tokenizer import join_words, split_words

from .dry_runs import get_actor_argument, get_example_values
from .form_data import FormData, get_first_value
from .labels import format_label, replace_options_with_labels
from .suggestions import FormSuggester

MAX_NUMBER_CHOICES = 10  # A range of at most this many numbers, such as spell levels, is shown as buttons.
MAX_EXPANDED_OPTIONS = 4  # A game's verb with at most this many options shows its flags and numbers.


class Control(NamedTuple):
    """The form control for one argument of a command."""

    name: str
    label: str
    widget: str  # A macro of controls.html.
    options: Sequence[str]  # The choices or, for a text widget, the suggestions.
    example: str
    help: str
    required: bool
    sign: str  # The fixed sign of every change row. Empty if the user chooses it.
    is_primary: bool  # If false, the control is collapsed under "More options".


def _select_widget(
    name: str, argument_type: argument_types.ArgumentType, suggestions: FormSuggester
) -> tuple[str, Sequence[str]]:
    """Return the widget name and the options for argument `name`. The fallback is text in command-line syntax."""
    match argument_type:
        case argument_types.Flag():
            return "flag", ()
        case argument_types.Number() if argument_type.high - argument_type.low < MAX_NUMBER_CHOICES:
            return "single_choice", [str(number) for number in range(argument_type.low, argument_type.high + 1)]
        case argument_types.Number():
            return "number", ()
        case argument_types.Names():
            return "multiple_choice", suggestions.suggest_names(name, argument_type)
        case argument_types.Name():
            return "single_choice", suggestions.suggest_names(name, argument_type)
        case argument_types.ChoicesByName():
            return "multiple_choice", [
                f"{character_name}:{choice}"
                for character_name in suggestions.suggest_names(name, argument_type)
                for choice in argument_type.choices
            ]
        case argument_types.CountsByName():
            return "counts", suggestions.suggest_names(name, argument_type)
        case CountedChoices():
            return "counts", argument_type.choices
        case argument_types.Changes():
            return "changes", suggestions.suggest_fields(name)
    words = suggestions.suggest_words(name, argument_type)
    if words and (argument_type.choices or argument_type.held_in):
        return "multiple_choice" if isinstance(argument_type, argument_types.Items) else "single_choice", words
    return "text", words


def build_controls(suggestions: FormSuggester, withheld: Collection[str]) -> list[Control]:
    """Return the controls of `suggestions.verb`, except for `withheld`. The actor is first, and options are last."""
    verb, ruleset = suggestions.verb, suggestions.ruleset
    example, actor_argument, declared_arguments = (
        get_example_values(verb, ruleset),
        get_actor_argument(verb),
        get_argument_types(verb),
    )
    options = [
        name
        for name, argument_type in declared_arguments.items()
        if argument_type.option and name not in get_argument_types(Command)
    ]
    expanded_options = options if verb not in SHARED_COMMANDS and len(options) <= MAX_EXPANDED_OPTIONS else ()

    def build_control(name: str, argument_type: argument_types.ArgumentType) -> Control:
        widget, choices = _select_widget(name, argument_type, suggestions)
        required = verb.model_fields[name].is_required()
        defaults_to_party = (
            isinstance(argument_type, argument_types.Names) and not required and not suggestions.own_names
        )
        words = argument_type.format(example[name], None, ruleset) if name in example else []
        is_visible = name in (*example, actor_argument, "secret") or (
            name in expanded_options and isinstance(argument_type, argument_types.Flag | argument_types.Number)
        )
        return Control(
            name,
            format_label(argument_type.option[2:] or name),
            widget,
            choices,
            " ".join(words) if isinstance(argument_type, argument_types.Label) else join_words(words),
            replace_options_with_labels(argument_type.help)
            or ("With no one chosen, the whole party." if defaults_to_party else ""),
            required,
            sign="=" if "=" in argument_type.metavar else "",
            is_primary=required or not argument_type.option or is_visible,
        )

    order = sorted(declared_arguments, key=lambda name: (name != actor_argument, bool(declared_arguments[name].option)))
    return [
        build_control(name, declared_arguments[name])
        for name in order
        if name not in ("dice", "as_played", "attach", *withheld)
    ]


def parse_change_rows(form_data: FormData, name: str) -> list[tuple[str, ...]]:
    """Return the (field, sign, value) rows of control `name` in `form_data`, without trailing empty rows."""
    columns = (form_data.get(f"{name}.{column}", ()) for column in ("field", "sign", "value"))
    rows = [tuple(word.strip() for word in row) for row in zip_longest(*columns, fillvalue="")]
    while rows and not (rows[-1][0] or rows[-1][2]):
        rows.pop()
    return rows


def _parse_control_tokens(
    control: Control, argument_type: argument_types.ArgumentType, form_data: FormData
) -> list[str]:
    """Return the command-line tokens that are equivalent to the value of `control` in `form_data`."""
    if control.widget == "changes":
        rows = [row for row in parse_change_rows(form_data, control.name) if row[2]]
        if not all(field for field, _, _ in rows) or (control.required and not rows):
            raise UsageError("Say both what changes, and the amount or item.")
        return ["".join(row) for row in rows]
    if control.widget == "counts":
        return [
            f"{character_name}:{count}"
            for character_name in control.options
            if (count := get_first_value(form_data, f"{control.name}.{character_name}"))
        ]
    words = [word.strip() for word in form_data.get(control.name, ()) if word.strip()]
    return split_words(" ".join(words)) if _needs_tokenizing(control, argument_type) else words


def _needs_tokenizing(control: Control, argument_type: argument_types.ArgumentType) -> bool:
    """Return whether the text of `control` is several command-line tokens, and not one value."""
    return (
        control.widget == "text"
        and argument_type.is_variadic
        and not argument_type.continues_after_comma
        and not isinstance(argument_type, argument_types.Label)
    )


def format_control_data(control: Control, command: Instruction, ruleset: Ruleset) -> dict[str, list[str]]:
    """Return the form data with which `control` shows its argument of `command`. It is the inverse of `parse_form`."""
    name, argument_type = control.name, get_argument_types(type(command))[control.name]
    if name not in command.get_explicit_arguments():
        return {}
    value = getattr(command, name)
    words = argument_type.format(value, None, ruleset)
    match control.widget:
        case "flag":
            return {name: ["on"]}
        case "changes":
            rows = [parse_change(word) for word in words if CHANGE_PATTERN.fullmatch(word)]
            return {
                f"{name}.field": [field for field, _, _ in rows],
                f"{name}.sign": [control.sign or sign for _, sign, _ in rows],
                f"{name}.value": [text for _, _, text in rows],
            }
        case "counts":
            pairs = (item.rpartition(":") for item in split_items(",".join(words)))
            return {f"{name}.{option}": [count] for option, _, count in pairs}
        case "multiple_choice" if isinstance(argument_type, argument_types.ChoicesByName):
            return {name: [f"{owner}:{choice}" for owner, choices in value for choice in choices]}
        case "multiple_choice":
            return {name: split_items(",".join(words))}
    return {name: [join_words(words) if _needs_tokenizing(control, argument_type) else " ".join(words)]}


def parse_form(command_type: type[Instruction], form_controls: Iterable[Control], form_data: FormData) -> Instruction:
    """Return the command of type `command_type` that `form_data` describes, or raise `UsageError`."""
    values: dict[str, Any] = {}
    for control in form_controls:
        argument_type = get_argument_types(command_type)[control.name]
        if words := _parse_control_tokens(control, argument_type, form_data):
            values[control.name] = argument_type.parse(words)
        elif control.required:
            instruction = "Choose" if control.widget in ("single_choice", "multiple_choice") else "Fill in"
            raise UsageError(f"{instruction} “{control.label}”.")
    return command_type(**values)
