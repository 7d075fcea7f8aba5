"""`POST /api/commands`. The request schema of each typed command is generated from its declaration."""

from functools import lru_cache, reduce
from operator import or_
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from campaign_journal.domain.command import Instruction, get_argument_types
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.verbs import Amend, Insert
from campaign_journal.journals import Journal, UsageError
from campaign_journal.journals.parsing.parser import parse_line

from ..authentication import CurrentWriter
from ..history_watcher import HistoryWatcher, JournalOrSeat
from ..responses import build_json_response

_FORBID_EXTRA_FIELDS = ConfigDict(extra="forbid")


class CommandRequest(BaseModel):
    """Either a line or a typed command."""

    model_config = _FORBID_EXTRA_FIELDS

    line: str | None = Field(None, description="As typed after `campaign`.", examples=["roll 2d6+3"])
    command: Any = None
    id: str | None = Field(None, min_length=1, description="An id that has been used writes nothing more.")
    dry_run: bool = Field(False, description="Show what would happen, and write nothing.")
    confirm: str | None = Field(None, description="A dry run's `preview`: record exactly that, or nothing.")
    user: str | None = Field(None, description="Who typed it.")


def _build_command_model(command: type[Instruction]) -> type[BaseModel]:
    """Return a request model with the arguments of `command`, and a literal `verb` field as the discriminator."""
    fields: dict[str, Any] = {"verb": (Literal[command.verb], ...)}
    for name, argument_type in get_argument_types(command).items():
        field = command.model_fields[name]
        choices = f"One of: {', '.join(argument_type.choices)}." if argument_type.choices else ""
        description = f"`{argument_type.syntax}` {argument_type.help} {choices}".strip()
        fields[name] = (field.annotation, Field(field.default, description=description))
    return create_model(command.__name__, __config__=_FORBID_EXTRA_FIELDS, __doc__=command.__doc__, **fields)


@lru_cache(maxsize=4)
def _build_request_model(ruleset: Ruleset) -> type[CommandRequest]:
    """Return a `CommandRequest` subclass whose `command` field accepts any command of `ruleset`."""
    command_union: Any = reduce(or_, map(_build_command_model, ruleset.commands.values()))
    tagged_union: Any = Annotated[command_union, Field(discriminator="verb")]
    return create_model(
        "CommandRequest", __base__=CommandRequest, __doc__=CommandRequest.__doc__, command=(tagged_union | None, None)
    )


def build_request_schemas(ruleset: Ruleset) -> dict[str, Any]:
    """Return the OpenAPI schemas of the commands of `ruleset`, which `adopt` can change while the server runs."""
    schema = _build_request_model(ruleset).model_json_schema(ref_template="#/components/schemas/{model}")
    return {**schema.pop("$defs"), "CommandRequest": schema}


def _parse_typed_command(body: CommandRequest, ruleset: Ruleset) -> Instruction:
    """Return `body.command` as a command of `ruleset`, or raise `RequestValidationError`."""
    try:
        values = dict(_build_request_model(ruleset).model_validate({"command": body.command}).command)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    return ruleset.commands[values.pop("verb")](**values)


def _execute_request(writer: JournalOrSeat, body: CommandRequest) -> dict[str, Any]:
    """Execute the line or typed command in `body` with `writer`, and return its receipt as JSON data."""
    if (body.line is None) == (body.command is None):
        raise UsageError('Send either {"line": "roll d20"} or {"command": {"verb": "roll", "formula": "d20"}}.')
    options: dict[str, Any] = {"command_id": body.id, "dry_run": body.dry_run, "user": body.user}
    if isinstance(writer, Journal):
        options["confirm"] = body.confirm
    elif body.confirm is not None:
        raise UsageError('A seat has no preview to confirm, and nothing was written. Leave out "confirm".')
    if body.line is not None:
        return writer.run(body.line, **options).to_json()
    command = _parse_typed_command(body, writer.ruleset)
    if isinstance(command, Amend | Insert) and command.line:
        options["dry_run"] |= parse_line(command.line, writer.ruleset).dry_run
    return writer.record(command, **options).to_json()


def create_command_router(watcher: HistoryWatcher) -> APIRouter:
    """Return a router with `POST /api/commands`."""
    router = APIRouter()

    @router.post("/api/commands", name="commands")
    async def post_command(writer: CurrentWriter, body: CommandRequest) -> Response:
        """Records one writing verb or correction, for the GM or a seat."""
        return build_json_response(await watcher.run_write(writer, _execute_request, body))

    return router
