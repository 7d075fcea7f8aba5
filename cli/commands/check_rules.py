"""The `check-rules` command, which validates a rule file and runs its examples."""

import json

import click

from campaign_journal.domain.rule_files.diagnostics import RuleFileError
from campaign_journal.domain.text import format_count, format_list
from campaign_journal.journals import UsageError

from ..context import CliContext, declare_command
from ..output import print_document, print_json, print_result


@declare_command("check-rules my-game.toml", "check-rules")
@click.argument("file", required=False, type=click.Path(readable=False))
@click.option("--schema", is_flag=True, help="Print the JSON Schema of a rule file, for an editor.")
def check_rule_file(cli_context: CliContext, file: str | None, schema: bool) -> None:
    """Check a rule file, and play its examples. It needs no journal."""
    from campaign_journal.journals.rule_checks import build_json_schema, check_rules  # `--help` imports this module.

    if schema:
        print_document([json.dumps(build_json_schema(), indent=2, ensure_ascii=False), "\n"])
        return
    if not file:
        raise UsageError("check-rules needs a FILE, such as: check-rules my-game.toml")
    try:
        report = check_rules(file)
    except RuleFileError as error:
        if cli_context.json:
            print_json({"sound": False, "mistakes": error.diagnostics})
        raise
    parts = (("field", report["fields"]), ("table", report["tables"]), ("house rule", report["house_rules"]))
    example_count = len(report["examples"])
    lines = [
        f"{report['title']} is sound, with {format_list(format_count(len(names), noun) for noun, names in parts)}.",
        f"  Verbs: {format_list(report['verbs'], limit=100) or 'none of its own'}.",
        f"  {format_count(example_count, 'example holds', 'examples hold')}."
        if example_count
        else "  It has no examples.",
    ]
    print_result(cli_context.json, {"sound": True, **report}, lines)
