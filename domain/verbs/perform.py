"""The stored form of the verbs that a rule file declares. `domain.rule_files` runs them."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Annotated, Any, override

from ..arguments import ArgumentType, Label
from ..character import to_character_ids
from ..decision_context import DecisionContext, GameRules, SheetAccess
from ..errors import Refusal
from ..state import State
from ..text import truncate_text
from .secrecy import SecretStateCommand

StoredArgumentValue = bool | int | str | tuple[int | str | tuple[int, int], ...]


class Perform(SecretStateCommand):
    """A call of a rule-file procedure. One class stores them all, so rule files add no stored types."""

    procedure: Annotated[str, Label("VERB")]
    typed: Annotated[
        tuple[tuple[str, str, StoredArgumentValue], ...], ArgumentType("ARGUMENTS")
    ] = ()  # (key, argument type, value)

    @property
    @override
    def verb(self) -> str:  # type: ignore[override]
        return self.procedure

    @property
    @override
    def stored_type(self) -> str:
        return PERFORM_STORED_TYPE

    @override
    def get_sheet_dependencies(self, state: State, ruleset: GameRules) -> Collection[int] | None:
        if self.secret or not (state.rulebook and self.procedure in state.rulebook.local_verbs):
            return None
        participant_ids = None
        for _, kind, value in self.typed:
            if kind == "name":  # It can be a character who takes no part.
                return None
            if kind in ("one", "some", "several"):
                participant_ids = to_character_ids(value)
        return participant_ids if ruleset.get_effective_ruleset(state).has_independent_sheets(state) else None

    @override
    def describe_sheet_access(self) -> SheetAccess | None:
        choices = []
        for key, kind, value in self.typed:
            if isinstance(value, str) and "@" in value:
                return None
            if kind == "choice" and isinstance(value, str) and value.isidentifier():
                choices.append((key.removeprefix("--").lower(), value))
        return SheetAccess((), self.procedure, tuple(choices))

    @override
    def decide(self, context: DecisionContext[Any]) -> None:
        rules = context.ruleset
        if not (rules.rulebook and self.verb in rules.rulebook.procedures and isinstance(rules, ProcedureRunner)):
            raise Refusal(f"The rules at this point have no verb {truncate_text(self.verb)}.")
        rules.run_procedure(context, self)


class ProcedureRunner(ABC):
    """Interface of a ruleset that includes a rule file and can run its procedures."""

    @abstractmethod
    def run_procedure(self, context: DecisionContext[Any], command: Perform) -> None:
        """Emit the events of the procedure that `command` names."""


PERFORM_STORED_TYPE = "perform"
