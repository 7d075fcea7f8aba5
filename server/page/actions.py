"""Selects the verbs that get a button in the current state, and those that are listed under "More"."""

from collections.abc import Mapping
from typing import NamedTuple

from campaign_journal.domain.arguments import Names
from campaign_journal.domain.command import Command, Instruction, get_argument_types
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import State
from campaign_journal.domain.verbs import SHARED_COMMANDS

from .dry_runs import get_actor_argument, is_command_available
from .labels import get_command_summary

COMMON_VERBS = ("roll", "note", "adjust", "give")
LOG_ENTRY_VERBS = ("amend", "insert", "reveal")  # Their buttons are on each log entry.
SCRIPT_ONLY_VERBS = ("new", "expect", "logged-roll", "sync-sheet", "adopt")
MAX_ACTORS_TRIED = 12
LEADING_VERB_COUNT = 3  # The number of game verbs before the common ones. A game declares its most used first.


class Action(NamedTuple):
    """A button that opens the form of `verb`."""

    verb: str
    actor_name: str = ""  # The character who is preselected in its form.


def list_available_actions(
    ruleset: Ruleset, state: State, verbs: Mapping[str, type[Instruction]], own_names: list[str]
) -> list[Action]:
    """Return the buttons for those of `verbs` that are usable in `state`.

    `own_names` are a seat's characters, or empty for the GM. A rule file's `buttons` come first.
    """
    if not state.characters:
        return [Action("add"), Action("roll"), Action("note")]
    present = [character.name for character in state.get_present_characters()]
    game_actions = []
    for verb, command in verbs.items():
        if command not in SHARED_COMMANDS and issubclass(command, Command):
            actor_argument = get_actor_argument(command)
            accepts_party = not actor_argument or (
                not own_names and isinstance(get_argument_types(command)[actor_argument], Names)
            )
            actors = [*([""] if accepts_party else []), *(own_names or present)[:MAX_ACTORS_TRIED]]
            actor = next(
                (candidate for candidate in actors if is_command_available(ruleset, state, command, candidate)), None
            )
            if actor is not None:
                game_actions.append(Action(verb, actor if own_names else ""))
    roll, *common_actions = map(Action, COMMON_VERBS)
    actions = [
        roll,
        *game_actions[:LEADING_VERB_COUNT],
        *common_actions,
        *game_actions[LEADING_VERB_COUNT:],
        *([] if own_names else [Action("session")]),
    ]
    leading_verbs = [*ruleset.rulebook.buttons] if ruleset.rulebook else []
    actions += [
        Action(verb) for verb in leading_verbs if verbs.get(verb) in SHARED_COMMANDS and Action(verb) not in actions
    ]
    return sorted(actions, key=lambda action: [*leading_verbs, action.verb].index(action.verb))


def list_verb_summaries(verbs: Mapping[str, type[Instruction]]) -> list[tuple[str, str]]:
    """Return the name and summary of each of `verbs` that is listed under "More", sorted by name."""
    return [
        (verb, get_command_summary(verbs[verb]))
        for verb in sorted(verbs)
        if verb not in LOG_ENTRY_VERBS + SCRIPT_ONLY_VERBS
    ]
