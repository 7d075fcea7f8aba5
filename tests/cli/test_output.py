"""Output to pipes and files, and the exit code when output fails."""

import os
import subprocess
import sys

import pytest
from support.shell import CAMPAIGN_COMMAND

from campaign_journal.cli.app import run_program
from campaign_journal.journals import Journal


@pytest.fixture
def journal(shell):
    with Journal.create(shell.directory / "campaign.db", "T", "freeform") as journal:
        yield journal


def run_subprocess(shell, *words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*CAMPAIGN_COMMAND, *words], cwd=shell.directory, env=shell.env, **options)


@pytest.mark.parametrize("words", [("note", "x"), ("replay", "-")])
def test_stored_entry_exits_0_when_output_fails(shell, journal, words):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed:
        process = run_subprocess(shell, *words, input=b"note x", stdout=closed)
    assert (process.returncode, journal.head) == (0, 2)
    assert b"could not be printed" in process.stderr


@pytest.mark.parametrize("line", ["backup b.db", "restore a.db", "export -o a.csv", "publish site", "rebuild"])
def test_written_file_exits_0_when_output_fails(shell, journal, line, monkeypatch, capsys):
    def fail_to_write(lines):
        raise ValueError("No room")

    journal.backup(shell.directory / "a.db")
    journal.close()
    monkeypatch.chdir(shell.directory)
    monkeypatch.setattr(sys.stdout, "writelines", fail_to_write)
    assert run_program(["-j", "campaign.db", *line.split()]) == 0
    assert "could not be printed" in capsys.readouterr().err


def test_closed_standard_stream_is_treated_as_empty(shell, journal, monkeypatch):
    for stream in ("stdin", "stdout"):
        monkeypatch.setattr(sys, stream, None)
    assert [
        run_program(["-j", str(journal.store.path), *args]) for args in (["status"], ["play"], ["replay", "-"])
    ] == [0, 0, 1]


def test_repl_resolves_file_arguments(shell, journal):
    (shell.directory / "nell").mkdir()
    shell.env |= dict.fromkeys(("HOME", "USERPROFILE"), str(shell.directory))
    lines = f'recap -o ~{os.sep}recap.md\nexport -o "nell\\new.csv"\nreplay -'
    assert "Name a file" in shell("play", input=lines, code=2)
    assert (shell.directory / "recap.md").exists() and (shell.directory / "nell\\new.csv").exists()


def test_output_to_null_device_succeeds(shell, journal):
    assert run_subprocess(shell, "status", stdout=subprocess.DEVNULL).returncode == 0


def test_csv_export_keeps_line_endings(shell, journal):
    assert run_subprocess(shell, "export", "--format", "csv").stdout == "".join(journal.export("csv")).encode()


def test_piped_repl_continues_after_refusal(shell, journal):
    process = run_subprocess(
        shell, "play", input="\ufeffnote 20°C\r\n".encode() + b"note \xff\nadjust Zed hp-1\nnote last\n"
    )
    assert (process.returncode, b"not text" in process.stderr, b"Traceback" in process.stderr) == (1, True, False)
    assert [entry["lines"][0]["text"] for entry in journal.log(verb="note")] == ["20°C", "last"]
