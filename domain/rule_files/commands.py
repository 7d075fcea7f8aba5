"""The command class of each procedure, for typing and for the library. All are stored as `Perform`."""

from functools import lru_cache
from typing import Any, ClassVar, override

from pydantic import create_model

from ..command import Instruction
from ..decision_context import DecisionContext, GameRules
from ..state import State
from ..verbs.perform import Perform
from ..verbs.secrecy import SecretStateCommand
from .arguments import ProcedureArgument, build_arguments
from .declarations import ArgumentDeclaration, ProcedureDeclaration


class ProcedureCommand(SecretStateCommand):
    """A procedure as it is typed. Resolving its references gives the `Perform` that is stored."""

    declared_arguments: ClassVar[dict[str, ProcedureArgument]]

    @override
    def decide(self, context: DecisionContext[Any]) -> None:
        self.resolve_references(context.state, context.ruleset).decide(context)

    @override
    def resolve_references(self, state: State, ruleset: GameRules) -> Any:
        values = super().resolve_references(state, ruleset).get_explicit_arguments()
        typed = tuple(
            (key, argument.kind, values.pop(argument.name))
            for key, argument in self.declared_arguments.items()
            if argument.name in values
        )
        return Perform(procedure=self.verb, typed=typed, **values)


def build_command_class(verb: str, procedure: ProcedureDeclaration) -> type[ProcedureCommand]:
    """Return a pydantic model for the verb `verb`, with one field for each argument of `procedure`."""
    arguments = build_arguments(procedure)
    fields: dict[str, Any] = {argument.name: argument.build_model_field() for argument in arguments.values()}
    class_name, help_text = verb.title().replace("-", ""), procedure.help or f"{verb.title()}."
    command = create_model(class_name, __base__=ProcedureCommand, __doc__=help_text, **fields)
    command.verb, command.declared_arguments = verb, arguments
    command.example = procedure.example or " ".join(
        [verb, *(key for key, declared in arguments.items() if declared.is_required)]
    )
    command.seat = "who" if procedure.players else ""
    return command


def to_typed_command(stored: Perform) -> Instruction:
    """Return `stored` as the command that was typed. It needs no rule file, so it works under any rules."""
    command = _build_class_for_signature(stored.procedure, tuple((key, kind) for key, kind, _ in stored.typed))
    values = {
        name: argument_value
        for name, argument_value in stored.get_explicit_arguments().items()
        if name not in ("procedure", "typed")
    }
    values.update((command.declared_arguments[key].name, value) for key, _, value in stored.typed)
    return command(**values)


@lru_cache(maxsize=1024)
def _build_class_for_signature(verb: str, signature: tuple[tuple[str, str], ...]) -> type[ProcedureCommand]:
    arguments = {key: ArgumentDeclaration(kind, optional=True) for key, kind in signature}
    return build_command_class(verb, ProcedureDeclaration(arguments=arguments))
