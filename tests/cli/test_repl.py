"""The REPL and styled output on a pseudo-terminal, and shell completion."""

import os
import sys
from contextlib import ExitStack

import pytest
from pexpect import EOF
from pexpect.fdpexpect import fdspawn
from support.shell import CAMPAIGN_COMMAND
from support.waiting import TIMEOUT, wait_until

from campaign_journal.cli.output import ProgressBar
from campaign_journal.journals import Journal

PARTY = 'add Mira str=9 agi=7 wit=6 rations=2\nadd "Old Tor" str=9 agi=7 wit=6'
# The program, but the progress bar reads the time from the file `clock`.
FAKE_CLOCK_PROGRAM = """
import pathlib, types
from campaign_journal.cli import main, output
output.time = types.SimpleNamespace(monotonic=lambda: float(pathlib.Path("clock").read_text()))
main()
"""


@pytest.fixture
def journal(tmp_path):
    with Journal.create(tmp_path / "campaign.db", "Test", "murdham") as journal:
        journal.play(PARTY)
        yield journal


@pytest.fixture
def termios():
    return pytest.importorskip("termios", reason="Windows has no pseudo-terminal")


@pytest.fixture
def terminal(shell, journal, termios):
    """Yield a function that starts the program on a new pseudo-terminal, and returns a pexpect child for it.

    `pexpect.spawn` would run Python code after a fork, which can deadlock in a process that has threads.
    """
    with ExitStack() as stack:

        def spawn_process(*words, command=CAMPAIGN_COMMAND, **env):
            parent_end, child_end = os.openpty()
            child = stack.enter_context(fdspawn(parent_end, timeout=TIMEOUT, encoding="utf-8"))
            termios.tcsetwinsize(child_end, (24, 80))
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), child_end)
            env = {"TERM": "xterm", "NO_COLOR": ""} | env
            child.process = stack.enter_context(
                shell.start_process(*words, command=command, env=env, start_new_session=True, **streams)
            )
            stack.callback(child.process.kill)
            os.close(child_end)
            return child

        yield spawn_process


class PromptDriver:
    def __init__(self, child):
        self.child = child
        self.wait_until_ready()

    def wait_until_ready(self):
        """Answer the prompt's cursor position request, after which it draws its status bar. Return the prior output."""
        self.child.expect_exact("\x1b[6n")
        output = self.child.before
        self.child.send("\x1b[5;1R")
        return output

    def submit_line(self, keys):
        self.child.send(f"{keys}\r")
        return self.wait_until_ready()


@pytest.fixture
def prompt(terminal):
    return PromptDriver(terminal("play"))


def get_last_line(journal):
    return next(journal.audit_range(journal.head, journal.head))["line"]


def test_repl_runs_commands_with_status_bar(prompt, journal):
    assert "Mira forages and rolls 2" in prompt.submit_line("forage Mira --dice 2")
    prompt.child.expect_exact("[4] · Day 1, morning · Still to act: Old Tor.")
    assert "perishables is 1" in prompt.submit_line("why mi perishables")
    assert "--pick" in prompt.submit_line("help forage")
    prompt.child.send("\x04")
    prompt.child.expect(EOF)
    assert (prompt.child.process.wait(), journal.head) == (0, 4)


def test_repl_continues_after_error_or_ctrl_c(prompt, journal):
    for line, cause in (("rest Zed", "No character"), ('note "open', "never closed"), ("sheet --x", "has no option")):
        assert cause in prompt.submit_line(line)
    prompt.child.send("note half\x03")
    prompt.wait_until_ready()
    prompt.submit_line("note whole")
    assert (journal.head, get_last_line(journal)) == (4, "note whole")


def test_tab_completes_verbs_names_fields_and_options(prompt, journal):
    prompt.submit_line("adj\t o\t rati\t+1 --wh\t found")
    assert get_last_line(journal) == 'adjust "Old Tor" rations+1'
    assert next(journal.audit_range(4, 4))["why"] == "found"


def test_repl_sees_writes_of_other_process(prompt, journal):
    journal.run("add Ash str=5 agi=5 wit=5")
    assert "[5]" in prompt.submit_line("adjust As\t coins+1")
    assert get_last_line(journal) == "adjust Ash coins+1"


def test_up_arrow_recalls_previous_line(prompt, journal):
    prompt.submit_line("adjust Mira coins+2")
    prompt.child.expect_exact("[4]")
    prompt.child.send("\x1b[A")
    prompt.child.expect_exact("coins+2")
    prompt.submit_line("")
    assert journal.sheet("Mira")["characters"][0]["coins"] == 4


def test_sheet_output_adapts_to_terminal(terminal, journal):
    journal.run(f"adjust Mira gear={','.join(f'trinket{n}' for n in range(30))}")
    assert "\x1b[1m" in terminal("sheet").read()
    plain = terminal("sheet", NO_COLOR="1").read()
    assert ("\x1b" in plain, "trinket29" in plain) == (False, True)
    assert max(map(len, plain.splitlines())) <= 80


def test_replay_step_waits_for_key(terminal, termios):
    child = terminal("replay", "--step")
    child.expect_exact("q to stop")
    assert "Mira" not in child.before
    wait_until(lambda: not termios.tcgetattr(child)[3] & termios.ECHO)  # Entering raw mode discards earlier input.
    child.send(" ")
    child.expect_exact("Mira joins the story")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("fora", ["forage"]),
        ("forage m", ["Mira"]),
        ("sheet o", ["'Old Tor'"]),
        ("why Mira rat", ["rations"]),
        ("rest --no-", ["--no-share"]),
        ("recap --format d", ["discord"]),
    ],
)
def test_shell_completion_offers_candidates(shell, journal, typed, expected):
    completion_env = {"_CAMPAIGN_COMPLETE": "bash_complete", "COMP_WORDS": f"campaign {typed}"}
    output = shell(env=completion_env | {"COMP_CWORD": str(len(typed.split()))})
    assert output.splitlines() == [f"plain,{word}" for word in expected]


@pytest.mark.parametrize("typed", ["merge la", "fork 3 la", "publish la", "diff --with la", "note --attach la"])
def test_shell_completion_offers_files_for_path_argument(shell, journal, typed):
    completion_env = {"_CAMPAIGN_COMPLETE": "bash_complete", "COMP_WORDS": f"campaign {typed}"}
    assert shell(env=completion_env | {"COMP_CWORD": str(len(typed.split()))}).splitlines() == ["file,la"]


def test_amend_alone_offers_entry_line_to_edit(prompt, journal):
    prompt.submit_line("adjust Mira coins+2 --for loot")
    prompt.submit_line("amend 4")
    assert "Amends entry 4" in prompt.submit_line("ing")
    assert next(journal.log(verb="adjust"))["purpose"] == "looting"


def test_time_spent_editing_amend_line_shows_no_progress_bar(terminal, tmp_path):
    (tmp_path / "clock").write_text("1")
    prompt = PromptDriver(terminal("play", command=[sys.executable, "-c", FAKE_CLOCK_PROGRAM]))
    prompt.submit_line("adjust Mira coins+2")
    prompt.submit_line("amend 4")
    (tmp_path / "clock").write_text(str(2 + ProgressBar.DISPLAY_DELAY))
    output = prompt.submit_line("0")
    assert "Amends entry 4" in output and "Working" not in output
