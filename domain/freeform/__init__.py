"""The ruleset for any other game: the shared verbs, and the custom fields that users declare."""

from typing import override

from ..ruleset import Ruleset


class Freeform(Ruleset):
    """A game with no rules of its own. `add` declares each unknown field that it is given."""

    name = "freeform"
    add_declares_counters = True

    @property
    @override
    def has_hooks(self) -> bool:
        return type(self) is not Freeform  # A subclass may override any hook.


RULESET = Freeform()
