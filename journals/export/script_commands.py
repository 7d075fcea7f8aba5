"""Adds the options that a stored command needs to have the same outcome when a script types it again."""

import re
from contextlib import suppress

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.corrections.stored_outcomes import redecide_slot
from campaign_journal.domain.errors import JournalError
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.secret_parts import has_secret_parts
from campaign_journal.domain.state import State
from campaign_journal.domain.verbs.topics import TopicCommand

from ..secret_topics import get_topic_stem, normalize_topic_name

# Text that only a newly typed command is refused for: a fraction, ambiguous dice notation or a secret mark.
_RESTRICTED_TEXT = re.compile(r"\.[0-9]|[/÷]|ro\s*[<>]|[+-]\s*d20|%%", re.IGNORECASE)


class ScriptCommandAdapter:
    """Adapts the slots of a journal that was begun in `initial_format`. Pass the slots in history order."""

    def __init__(self, ruleset: Ruleset, initial_format: int) -> None:
        self._ruleset, self._initial_format = ruleset, initial_format
        self._secret_stems: set[str] = set()  # The stems of the topic names that have appeared in secret.
        self._public_keys: set[str] = set()  # The topic names that a public `topic` or `quest` has described.

    def adapt_slot(self, slot: Slot, state: State) -> Slot:
        """Return `slot`, which follows `state`, with `--public` and `--as-played` where its replay needs them."""
        slot = self._preserve_visibility(slot, state)
        if self._may_be_refused(slot) and not self._is_accepted(slot, state):
            kept_slot = slot.with_kept(True)
            return kept_slot if self._is_accepted(kept_slot, state) else slot
        return slot

    def _preserve_visibility(self, slot: Slot, state: State) -> Slot:
        """Return `slot` with `--public` if it is a public addition to a topic or quest that is secret by then."""
        command = slot.command
        if isinstance(command, TopicCommand) and not command.secret:
            names = command.get_topic_names()
            other_keys = {*map(normalize_topic_name, names)} - self._public_keys
            names_secret = self._secret_stems and not self._secret_stems.isdisjoint(map(get_topic_stem, other_keys))
            if names_secret or command.discloses_secret_quest(state):
                slot = slot._replace(command=command.model_copy(update={"public": True}))
            self._public_keys.update(map(normalize_topic_name, names[:1]))
        if slot.secret or command.why or has_secret_parts(command):
            from campaign_journal.projections.search.index import get_referenced_names  # Deferred for start-up time.

            hidden_names = [*get_referenced_names(slot), *getattr(command, "aliases", ())]
            self._secret_stems.update(map(get_topic_stem, hidden_names))
        return slot

    def _may_be_refused(self, slot: Slot) -> bool:
        """Return whether a release before format 3 may have accepted `slot` and the current one may refuse it."""
        if self._initial_format == 2:
            return bool(_RESTRICTED_TEXT.search(str(vars(slot.command))))
        return self._initial_format == 1

    def _is_accepted(self, slot: Slot, state: State) -> bool:
        with suppress(JournalError):
            redecide_slot(self._ruleset, state.copy(), slot, is_new=True)
            return True
        return False
