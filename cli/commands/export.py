"""The `export` command, and the output of documents to a file or to standard output."""

from collections.abc import Iterable
from pathlib import Path

import click

from campaign_journal.journals.journal import EXPORT_FORMATS, ExportFormat

from ..context import CliContext, add_output_options, declare_command
from ..output import print_document, print_json, print_result

FORMATS_BY_SUFFIX: dict[str, ExportFormat] = {
    ".jsonl": "jsonl",
    ".json": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".toml": "rules",
}


@declare_command("export --format jsonl -o campaign.jsonl", "export")
@click.option(
    "--format",
    type=click.Choice(EXPORT_FORMATS, case_sensitive=False),
    help="By default, what the file's ending says, or else script.",
)
@add_output_options
def export_journal(cli_context: CliContext, format: ExportFormat | None, output: str | None, overwrite: bool) -> None:
    """Write the history as a script or CSV, or the whole record as JSONL, all with their secrets; or the rules."""
    format = format or FORMATS_BY_SUFFIX.get(Path(output or "").suffix.lower(), "script")
    write_document(cli_context, cli_context.journal.export(format), format, output, overwrite)


def write_document(
    cli_context: CliContext,
    chunks: Iterable[str],
    format: str,
    output: str | None,
    overwrite: bool,
    public: bool = False,
) -> None:
    """Write `chunks`, a document in `format`, to the file `output`, or to standard output if that is None or `-`.

    `overwrite` and `public` are as in `Journal.write`.
    """
    if output and output != "-":
        cli_context.journal.write(chunks, output, overwrite, public=public)
        cli_context.saved_message = f"{output} is written"
        print_result(cli_context.json, {"file": output, "format": format}, [f"Wrote {output}."])
    elif cli_context.json:
        print_json({"format": format, "parts": iter(chunks)})
    else:
        print_document(chunks)
