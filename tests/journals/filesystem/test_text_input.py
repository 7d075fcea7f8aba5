"""Scripts and exports in the encodings and spellings that people use, and the limits on input."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.helpers import build_rlimit_options, read_example_script
from support.waiting import TIMEOUT

from campaign_journal.domain.verbs import Note
from campaign_journal.journals import Journal, JournalError, replay

CANONICAL_SCRIPT = """new "Café Noir" --rules murdham
add Zoë str=9 agi=7 wit=6 "gear=épée,long rope"
add Tor str=9 agi=7 wit=6
forage Zoë Tor --dice Zoë:2 --dice Tor:3
adjust Zoë coins+10
note "Zoë’s naïve – it’s 5€ à la carte…"
"""
ENCODING_VARIANTS = {
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell's UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "Windows-1252": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines and margins": lambda text: ("\n" + text.replace("\n", " \t\n\n  ")).encode(),
}
TYPING_VARIANTS = {
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "curly quotes": lambda text: text.replace(' "', " “").replace('"', "”"),
    "capitals": lambda text: text.replace("forage Zoë", "Forage ZOË").replace("str=", "STR=").replace("mur", "Mur"),
    "commas": lambda text: text.replace("Zoë Tor", "Zoë, Tor").replace(" --dice Zoë:2 --dice Tor:3", " --dice 2, 3"),
    "+=": lambda text: text.replace("coins+10", "coins+=10"),
    "no-break spaces": lambda text: text.replace(" agi", "\u00a0agi").replace(" --", "\t--"),
    "dashes": lambda text: text.replace("--", "–"),
    "pasted from a shell": lambda text: "".join(f"campaign {line}" for line in text.splitlines(keepends=True)),
}


@pytest.fixture
def replay_and_export(tmp_path_factory):
    def replay_bytes(data, format="script"):
        directory = tmp_path_factory.mktemp("played")
        (directory / "input").write_bytes(data)
        with replay(directory / "input", directory / "campaign.db") as journal:
            return "".join(journal.export(format))

    return replay_bytes


@pytest.mark.parametrize("save", ENCODING_VARIANTS.values(), ids=ENCODING_VARIANTS)
def test_script_result_is_independent_of_encoding(replay_and_export, save):
    assert replay_and_export(save(CANONICAL_SCRIPT)) == CANONICAL_SCRIPT


@pytest.mark.parametrize(
    "variant", [variant for variant in ENCODING_VARIANTS if variant not in ("Windows-1252", "old Mac line ends")]
)
def test_jsonl_export_survives_reencoding(replay_and_export, variant):
    export = replay_and_export(CANONICAL_SCRIPT.encode(), "jsonl")
    assert replay_and_export(ENCODING_VARIANTS[variant](export), "jsonl") == export


@pytest.mark.parametrize("retype", TYPING_VARIANTS.values(), ids=TYPING_VARIANTS)
def test_script_result_is_independent_of_typing_variant(replay_and_export, retype):
    assert retype(CANONICAL_SCRIPT) != CANONICAL_SCRIPT
    assert replay_and_export(retype(CANONICAL_SCRIPT).encode()) == CANONICAL_SCRIPT


@pytest.mark.parametrize("text", ["é", "Ðís", "ʂ", "龍", "🎲", "Ã la", "20°C", "d20≥15", "naïve ½"])
def test_short_utf_8_is_detected(replay_and_export, text):
    assert text in replay_and_export(f'new T --rules freeform\nnote "{text}"'.encode())


@pytest.mark.parametrize("text", ["£5", "Zoë à la señor", "Niccolò è qui", "Þórr"])
def test_short_windows_1252_is_detected(replay_and_export, text):
    assert text in replay_and_export(f'new T --rules freeform\nnote "{text}"'.encode("cp1252"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_late_non_ascii_character_is_decoded(replay_and_export, encoding):
    script = "new T --rules freeform\n" + f"note {'x' * 99_000}\n" * 45 + "note Zoë\n"
    assert replay_and_export(script.encode(encoding)) == script


@settings(max_examples=40)
@given(st.text(min_size=1, max_size=30) | st.text("\0\x1b\x85\u2028\ufeff\\u{1b}né", min_size=1))
def test_any_note_round_trips_through_exports(tmp_path_factory, text):
    directory = tmp_path_factory.mktemp("exports")
    with Journal.draft(None, "freeform") as journal:
        journal.run("new T --rules freeform")
        journal.record(Note(text=f"{text}."))
        for format in ("script", "jsonl"):
            journal.write(journal.export(format), directory / format)
            with replay(directory / format, directory / f"{format}.db") as restored:
                assert list(restored.log()) == list(journal.log())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "holds no command"),
        (b"# Only a comment.\n", "holds no command"),
        (b"\n```\nnew T --rules freeform\n```", "input, line 2: ```\nThat begins neither a campaign nor"),
        (b"SQLite format 3\0" + bytes(100), "opened with -j"),
        (b"\x89PNG\r\n\x1a\n\x81\x8d\x00", "not text"),
        (b"new T --rules freeform\n\n# Fine.\nadjust Vex hp+1\n", "input, line 4: adjust Vex hp+1\nNo character"),
    ],
)
def test_non_script_file_error_names_cause(replay_and_export, data, cause):
    with pytest.raises(JournalError) as caught:
        replay_and_export(data)
    assert cause in str(caught.value)


RLIMIT_OPTIONS = build_rlimit_options(AS=400 * 2**20, CPU=TIMEOUT)
OVER_LIMIT_SCRIPTS = {
    "dice": ("roll 999999999d6", "1,000 dice"),
    "exploding dice": ("roll 1000d2!", "1,000 dice"),
    "sides": ("roll d1000001", "1,000,000 sides"),
    "note": (f"note {'x' * 100_001}", "100,000"),
    "name": (f"add {'x' * 201}", "200"),
    "people": ("".join(f"add P{n}\n" for n in range(5001)), "5,000 people"),
    "number": ("add Vex gold=1000000001", "1,000,000,000"),
    "digits": (f"add Vex gold={'9' * 9000}", "1,000,000,000"),
    "line": ("x" * 40 * 2**20, "1,000,000 "),
}


@pytest.mark.parametrize("limit", OVER_LIMIT_SCRIPTS)
def test_input_over_limit_is_refused_in_bounded_memory(shell, limit):
    script, cause = OVER_LIMIT_SCRIPTS[limit]
    message = shell.run_in_subprocess(
        "replay", "-", input=f"new T --rules freeform\n{script}", code=1, **RLIMIT_OPTIONS
    )
    assert (cause in message, len(message) < 500, list(shell.directory.iterdir())) == (True, True, [])


@pytest.mark.parametrize("verb", ["replay", "import"])
def test_file_over_size_limit_is_refused_unread(shell, verb):
    with (shell.directory / "huge").open("wb") as file:
        file.truncate(513 * 2**20)
    assert "512 MB" in shell.run_in_subprocess(verb, "huge", code=1, **RLIMIT_OPTIONS)


def test_input_at_each_limit_is_accepted(game):
    campaign = game("freeform", f"roll 1000d1000000\nnote {'x' * 100_000}\nadd {'x' * 200} gold=1000000000")
    assert campaign.sheet("x")["gold"] == 10**9


@pytest.mark.parametrize("ruleset", ["murdham", "sunder"])
def test_example_campaign_uses_every_verb_of_its_game(ruleset):
    with Journal.draft(None, ruleset) as journal:
        journal.play(read_example_script(ruleset))
        unused = {command.verb for command in journal.ruleset.own_commands} - {
            item["verb"] for item in journal.log("all")
        }
    assert not unused


@pytest.mark.parametrize("text", ["Zoë", "Zoë’s naïve – it’s 5€ à la carte"])
def test_utf_8_script_with_stray_byte_is_refused_with_line_number(replay_and_export, text):
    with pytest.raises(JournalError, match=r"line 3 has the invalid byte 0xE9"):
        replay_and_export(f"new T --rules freeform\nnote {text}\n".encode() + b"note caf\xe9\n")
