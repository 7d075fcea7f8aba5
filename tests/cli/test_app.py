"""The `campaign` program: error messages, exit codes, JSON output, help and signals."""

import json
import signal
import subprocess
import sys
from functools import partial

import pytest
from support.helpers import read_example_script, requires_signals
from support.waiting import TIMEOUT

from campaign_journal.cli.commands.registry import CLI_VERBS
from campaign_journal.journals import Journal
from campaign_journal.journals.game_registry import load_game
from campaign_journal.journals.parsing.queries import QUERIES


@pytest.fixture(scope="module")
def example_path(tmp_path_factory):
    with Journal.draft(path := tmp_path_factory.mktemp("example") / "campaign.db", "murdham") as journal:
        journal.play(read_example_script("murdham"))
    return path


@pytest.fixture
def path(example_path, tmp_path):
    return example_path.copy_into(tmp_path)


@pytest.fixture
def run_cli(path, shell):
    """Return a function that runs a line, asserts that it prints to only one stream, and returns that text."""

    def run_cli(line, code=0):
        text = shell.run_line(line, code)
        assert not (shell.last_result.stdout if code else shell.last_result.stderr)
        return text

    return run_cli


def read_head(path):
    with Journal.open(path) as journal:
        return journal.head


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("rest Zed", 1, "The characters are Mira, Tor"),
        ("forage Mira --dice 7", 1, "7 is not a face of Mira's d6"),
        ("forage Mira Tor --dice 2", 1, "Too few dice"),
        ("expect Mira str=3", 1, "expected 3, actual 9"),
        ("short-rest", 1, "use rest"),
        ("why Mira helth", 1, "Did you mean health?"),
        ("adjust Mira hp-3", 1, "Did you mean health?"),
        ("forage Mira 3", 1, "--dice 3"),
        ("watch mi", 1, "watch explore mi"),
        ("watch Mira,Tor", 1, "not an activity"),
        ("log --session last", 2, "number, or all"),
        ("--journal= status", 2, "name is empty"),
        ("history", 2, "Did you mean log?"),
        ("secret it is cursed", 2, "note --secret TEXT"),
        ("forge Mira", 2, "Did you mean forage?"),
        ("rest --dry", 2, "Did you mean --dry-run?"),
        ("refill --force", 2, "--why"),
        ("sheet --at x", 2, "--at N takes a whole number"),
        ("replay missing.journal", 2, "Cannot read missing.journal"),
        ("-j missing.db status", 3, "no journal at missing.db"),
    ],
)
def test_failure_prints_cause_without_writing(run_cli, path, line, code, words):
    assert words in run_cli(line, code)
    assert read_head(path) == 77


@pytest.mark.parametrize(
    "line",
    [
        *("{url} status", "status {url}", "backup {url}", "replay {url}", "-c {url} status", "export -o {url}"),
        *("-j postgresql:/gm:swordfish@host/db status", "-j password=swordfish status"),
    ],
)
def test_misplaced_url_error_hides_password(run_cli, line):
    assert "swordfish" not in run_cli(line.format(url="postgresql://gm:swordfish@host/db"), 2)


@pytest.mark.parametrize(
    "line",
    [
        *("status", "sheet", "log", "why Mira str", "diff 3", "audit", "stats", "recap", "expect day=11", "rule"),
        *("verify", "rebuild", "backup copy.db", "export", "replay --step", "rest", "undo", "amend 69 --dice 4"),
        "stats --session all",
        "-j other.db new Other --rules sunder",
    ],
)
def test_verb_supports_json_output(run_cli, line):
    assert json.loads(run_cli(f"{line} --json"))


def test_help_lists_every_verb_with_example(run_cli):
    text = run_cli("--help")
    for verb in {*CLI_VERBS, *QUERIES, *load_game("murdham").ruleset.commands}:
        assert f"\n  {verb} " in text
        assert "Example: campaign " in run_cli(f"{verb} --help")


def test_dry_run_prints_receipt_without_writing(run_cli, path):
    dry_run_output = run_cli("rest --dry-run")
    assert read_head(path) == 77
    assert dry_run_output == run_cli("rest") + "Dry run: nothing was written.\n"


def test_replay_dry_run_prints_result_without_writing(run_cli, path):
    path.with_name("next.journal").write_text("adjust Mira coins+1000")
    output = run_cli("replay next.journal --dry-run")
    assert ("[78] Mira gains 1000 coins." in output, "1006ʂ" in output, read_head(path)) == (True, True, 77)


def test_replay_step_prints_changed_sheets(run_cli):
    steps = run_cli("replay --step").split("\n  [")[1:]
    assert len(steps) == 77
    assert "health 3/7" in next(step for step in steps if "through the belfry" in step)


def test_environment_variables_set_journal_and_user(shell):
    env = {"CAMPAIGN_JOURNAL": "mine.db", "CAMPAIGN_USER": "sam", "LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    shell.run_in_subprocess("new", "Ðís", "--rules", "freeform", env=env)
    assert "│ two" in shell.run_in_subprocess("note", "--as", "kim", input="one\ntwo\n", env=env)
    assert [entry["by"] for entry in json.loads(shell("-j", "mine.db", "audit", "--json"))["entries"]] == ["sam", "kim"]


def test_default_dice_differ_between_processes(shell, path):
    first, second = (shell.run_in_subprocess("roll", "10d1000000", "--dry-run") for _ in range(2))
    assert first != second


def test_terminal_escapes_in_note_are_escaped(run_cli):
    output = (
        run_cli("note \x1b[2Jgone\x07")
        + run_cli("log")
        + run_cli("audit")
        + run_cli("log --json")
        + run_cli("rest \x1b[2J", 1)
    )
    assert ("[2Jgone" in output, "\x1b" in output, "\x07" in output) == (True, False, False)


def test_closed_pipe_exits_silently_with_141(shell, path):
    shell.play(f"note {'x' * 1000}\n" * 500)
    with shell.start_process("log") as log:
        assert log.stdout.readline()
        log.stdout.close()
        assert (log.stderr.read(), log.wait()) == (b"", 141)


@requires_signals
def test_sigint_exits_silently_without_writing(shell, path):
    # A background job ignores SIGINT, and a child process would inherit that.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with shell.start_process("replay", "-", preexec_fn=restore_sigint) as replay:
        replay.stdin.write(f"note {'x' * 1000}\n".encode() * 6000)  # Blocks until the child is reading.
        replay.stdin.flush()
        replay.send_signal(signal.SIGINT)
        _, errors = replay.communicate(timeout=TIMEOUT)  # Closes the pipe, as Ctrl-C does by ending the writer.
        assert (errors.strip(), replay.returncode) == (b"", 130)
    assert read_head(path) == 77


def test_single_command_imports_no_heavy_module(shell, path):
    report = "print(sorted({'rich', 'jinja2', 'prompt_toolkit', 'chardet', 'fastapi'} & sys.modules.keys()))"
    code = f"import sys; from campaign_journal.cli.app import run_program as r; r(['rest']); r(['recap']); {report}"
    process = subprocess.run([sys.executable, "-c", code], cwd=shell.directory, env=shell.env, capture_output=True)
    assert (process.stdout.splitlines()[-1], read_head(path)) == (b"[]", 78)


def test_import_expands_wildcard_that_no_shell_expanded(shell):
    for name in ("Aldith", "Oakby"):
        (shell.directory / f"{name}.md").write_text(f"All about {name}.", encoding="utf-8")
    shell("import", "*.md")
    assert all(name in shell("topics") for name in ("Aldith", "Oakby"))
    assert "Cannot read *.json" in shell("import", "*.json", code=2)
