"""The `demo` command: replays a bundled campaign, corrects a roll, prints the consequences and writes a recap."""

from importlib.resources import files
from pathlib import Path
from tempfile import mkdtemp

import click

from campaign_journal.domain.text import format_list
from campaign_journal.journals import Journal, Refusal, UsageError
from campaign_journal.journals.filesystem.paths import is_same_file
from campaign_journal.projections.views.log import format_log
from campaign_journal.projections.views.sheets import format_sheets

from ..context import CliContext, add_output_options, declare_command
from ..output import print_result

EXAMPLES_DIRECTORY = files("campaign_journal.journals") / "examples"
DEMO_GAMES = sorted(path.name.removesuffix(".journal") for path in EXAMPLES_DIRECTORY.iterdir())
CORRECTION_PREFIX = "# To try: "
"""The prefix of each example's last line, which contains the correction that the demo makes."""


@declare_command("demo sunder", "demo")
@click.argument(
    "ruleset",
    type=click.Choice(DEMO_GAMES, case_sensitive=False),
    default="murdham",
    metavar=f"[{'|'.join(DEMO_GAMES)}]",
)
@add_output_options
def run_demo(cli_context: CliContext, ruleset: str, output: str | None, overwrite: bool) -> None:
    """Replay an example campaign, correct a roll, see what follows, and write an HTML recap."""
    if output == "-":
        raise UsageError("The demo prints its tour, so its recap needs a file. Type: demo -o recap.html")
    if is_same_file(output, cli_context.location):
        raise Refusal(f"{output} is your journal. Choose another name.")
    script = (EXAMPLES_DIRECTORY / f"{ruleset}.journal").read_text("utf-8")
    line = script.rpartition(CORRECTION_PREFIX)[2].strip()
    with Journal.draft(None, ruleset, user="gm") as journal:
        journal.play(script)
        session = journal.run(line, dry_run=True).to_json()["outcomes"][0]["now"]["session"]
        wording, log, sheets = journal.wording, list(journal.log(session)), journal.sheet()
        receipt = journal.run(line)
        recap_path = Path(output or Path(mkdtemp(prefix="campaign-demo-"), "recap.html")).absolute()
        journal.write(journal.recap(session, "html"), recap_path, overwrite, public=True)
    other_demos = format_list((f"campaign demo {name}" for name in DEMO_GAMES if name != ruleset), "or")
    lines = [
        *(f"$ campaign log --session {session}", "", *format_log(wording, log), ""),
        *("$ campaign sheet", "", *format_sheets(wording, sheets), ""),
        *(f"$ campaign {line}", "", *receipt.lines, ""),
        *(f"$ campaign recap --session {session} -o {recap_path.name}", ""),
        *("The corrected session, as a story for the players. Open it in a browser:", f"  {recap_path}", ""),
        f"Next, see another game with {other_demos}.",
        f'Or start your own: campaign new "My campaign" --rules {ruleset}',
    ]
    print_result(
        cli_context.json,
        {"log": log, "sheet": sheets, "correction": receipt.to_json(), "recap": str(recap_path)},
        lines,
    )
