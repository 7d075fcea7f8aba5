"""Deciding with secret fields.

Secret fields are stored in `State.secrets`, which no rule and no view reads. They are on the sheets only between a
`SecretStateOpened` and a `SecretStateClosed` event, where ordinary events change them and nothing else may change.
That range ends its entry, and players never get it. So the rest of the state is what the players' own slots give.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from .errors import Refusal
from .events import CounterDeclared, Event, SecretStateClosed, SecretStateOpened
from .fields import UnknownFieldError
from .hints import CommandHint
from .state import State


class EventRecorder(Protocol):
    """The part of a `DecisionContext` that `open_secret_state` uses."""

    events: list[Event]

    @property
    def state(self) -> State: ...


@contextmanager
def open_secret_state(context: EventRecorder) -> Iterator[None]:
    """Put the secret fields on the sheets inside the block. Raise `Refusal` if it changes any other state.

    If no event of the block concerns a secret field, the two marker events are omitted, so the entry can be revealed.
    """
    state, outer_events = context.state, context.events
    previous, context.events = state.copy(), []
    SecretStateOpened().apply(state)
    yield
    secret_names = state.get_secret_field_names()
    SecretStateClosed().apply(state)
    events, context.events = context.events, outer_events
    changed_names = [name for event in events for name in event.get_field_names()]
    public_names = [name for name in changed_names if name not in secret_names]
    previous_secrets = previous.secrets
    previous.replace_secrets(state.secrets)  # So that only the public state is compared.
    if public_names or state != previous:
        changed = next((name for name in public_names if not name.startswith("_")), "the sheets or the clock")
        raise Refusal(
            f"A secret entry may change nothing public, and this one would change {changed}.",
            "Make the public change in an entry of its own, without --secret and without a secret field.",
        )
    if changed_names or state.secrets.get("effects") != previous_secrets.get("effects"):
        context.events += [SecretStateOpened(), *events, SecretStateClosed()]
    else:
        state.replace_secrets(previous_secrets)  # Opening may have stored the defaults of a new character.
        context.events += events


def uses_secret_state(events: Sequence[Event]) -> bool:
    """Return whether an entry's `events` end with a range that changes secret fields."""
    return bool(events) and type(events[-1]) is SecretStateClosed


def get_public_events(events: tuple[Event, ...]) -> tuple[Event, ...]:
    """Return an entry's `events` without the range that changes secret fields."""
    if not uses_secret_state(events):
        return events
    return events[: [*map(type, events)].index(SecretStateOpened)]


def check_names_not_secret(state: State, events: Sequence[Event]) -> None:
    """Raise `Refusal` if the public `events` gave `state` a field with the name of a secret field or of its maximum."""
    declared_names = [event.counter for event in get_public_events(tuple(events)) if type(event) is CounterDeclared]
    for name in state.secrets.get("fields", ()):
        if state.rulebook and name in state.rulebook.fields:
            raise Refusal(
                f"{name} is a secret field, and the rules would make it another field too.",
                CommandHint(f"track {name} --public", "Rename it in the rule file, or first"),
            )
        if name in declared_names or f"max_{name}" in declared_names:
            raise build_secret_field_error(name)


def build_secret_field_error(name: str) -> Refusal:
    """Return the GM's error for a public entry that reads or changes the secret field `name`."""
    return Refusal(
        f"{name} is a secret field, which a public entry can neither read nor change.",
        "Change it with adjust, and read it in a roll with --secret.",
        CommandHint(f"track {name} --public", "To show it to the players"),
    )


def explain_refusal(state: State, refusal: Refusal) -> Refusal:
    """Return the GM's form of `refusal`, which differs if its unknown field is a secret field of `state`."""
    for error in (refusal, refusal.__context__):  # A formula's error wraps that of its field.
        if isinstance(error, UnknownFieldError) and error.name in state.secrets.get("fields", ()):
            return build_secret_field_error(error.name)
    return refusal
