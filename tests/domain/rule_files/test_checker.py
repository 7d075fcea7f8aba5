"""Each diagnostic gets its line, its cause and the nearest right word. What passes the checks can be played."""

import json
import re
from contextlib import suppress
from random import Random

import pytest
import tomli
import tomli_w
from support import rule_file_play
from support.helpers import ROOT

from campaign_journal.cli.commands.registry import CLI_VERBS, list_help_sections
from campaign_journal.domain.command import PROGRAM_VERBS
from campaign_journal.domain.rule_files.diagnostics import RuleFileError
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.verbs import New
from campaign_journal.journals import Journal, JournalError
from campaign_journal.journals.parsing.queries import QUERIES
from campaign_journal.journals.rule_checks import build_json_schema, check_rules

OPENING = '[clock]\nwatches = ["dawn", "dusk"]\n[fields]\nhealth = { own_max = true }\nmood = { kind = "text" }\n'
STEP = "[procedures.camp]\nsteps = [\n  {{ say = 'Fine.' }},\n  {{ {} }}, # here\n]".format


@pytest.fixture
def get_diagnostics(tmp_path):
    def check_text(text):
        (tmp_path / "game.toml").write_text(text, encoding="utf-8")
        with pytest.raises(RuleFileError) as caught:
            check_rules(tmp_path / "game.toml")
        return caught.value.diagnostics

    return check_text


@pytest.mark.parametrize(
    ("appended_text", "cause"),
    [
        ("luck = { defualt = 1 } # here", "Did you mean default?"),
        ("luck = { kind = 'flg' } # here", "Did you mean flag?"),
        ("luck = 3 # here", "It takes a table"),
        ("luck = { max = 1.5 } # here", "a whole number, or an expression"),
        ("luck = { kind = “flag” } # here", "straight quotes"),
        ("luck = { spent = yes } # here", "true or false"),
        ("luck =\u00a0{} # here", "no-break space"),
        ("luck = { label = '' } # here", "It is empty"),
        ("mood = {} # here", "given twice"),
        ('[examples]\na = """ # here\nadd A'.replace(" # here", "\n# above"), "closing quote"),
        ("lost = {} # here", "own use for lost"),
        (STEP("if = '@health => 6'"), "type >="),
        (STEP("say = 'On day @day.'"), "type {day}"),
        (STEP("say = 'With @helth left.'"), "and not @helth. Did you mean health?"),
        (STEP("say = 'It is a {roll}.'"), "No step has rolled"),
        (STEP("say = '{name} camps.'"), "type {who}"),
        (STEP("if = '!@health'"), "type not @"),
        (STEP("if = '@health >'"), "or: @hp > 0"),
        (STEP("adjust = 'health-1, mood=low'"), "no comma"),
        (STEP("for = 'party', retire = true"), "This step is for the party"),
        (STEP(f"say = '{'a' * 501}'"), "limit of 500 characters"),
        (
            "[tables]\nt.rows = ['wolves']\n" + STEP("table = 't', let = { x = '@result.wolfs' }"),
            "Did you mean wolves?",
        ),
        ("luck = { default = 9, max = 3 } # here", "out of range"),
        ("luck = { formula = 'd6' } # here", "Only a step can roll"),
        ("a = { formula = '@b' } # here\nb = { formula = '@health' }", "Move it above a"),
        ("a = { formula = '@a + 1' } # here", "its own field"),
        ("a = { formula = '@day' } # here", "not from day"),
        ("max_health = {} # here", "comes with health"),
        ("day = {} # here", "has a meaning already"),
        ("[proceedures.camp] # here", "Did you mean procedures?"),
        ("[procedures.camp] # here", "It needs steps"),
        ("[procedures.sheet] # here\nsteps = [{ say = 'x' }]", "a verb already"),
        ("[procedures.camp]\narguments.--dice = {} # here\nsteps = [{ say = 'x' }]", "its own use"),
        ("[procedures.camp]\nexample = 'camp --fire' # here\nsteps = [{ say = 'x' }]", "no option --fire"),
        ("[tables.t.rows]\n1-3 = 'a'\n3-6 = 'b' # here", "overlaps"),
        ("[tables.t.rows]\n1-2 = 'a'\n4-6 = 'b' # here", "No row has 3"),
        ("[sheet]\nBody = [\n'helth', # here\n]", "Did you mean health?"),
        ("[[always]]\npass = 1 # here", "Only a procedure"),
        ("[[routines.a]]\nuse = 'a' # here\n" + STEP("use = 'a'").replace("# here", ""), "use itself"),
        (STEP("adjust = 'helth-1'"), "Did you mean health?"),
        (STEP("adjust = 'health'"), "is not a change"),
        (STEP("adjust = 'health+{mood}'"), "Only a number or a choice"),
        (STEP("if = '@helth > 0'"), "Did you mean health?"),
        (STEP("if = 'health > 0'"), "Type @health."),
        (STEP("if = '@mood = \"grim\"'"), "type @mood.grim"),
        (STEP("if = '@watch.dawm'"), "Did you mean dawn?"),
        (STEP("sya = 'x'"), "Did you mean say?"),
        (STEP("say = '{helth}'"), "Did you mean health?"),
        (STEP("say = '{who.__class__}'"), "type {who}"),
        (STEP("say = '{@health}'"), "is not a placeholder"),
        (STEP('say = "\\u001b[2J"'), "control character"),
        (STEP("else = true"), "right after a step that has if"),
        (STEP("pass = 1"), 'for = "party"'),
        (STEP("for = 'party', adjust = 'health+1'"), 'for = "each"'),
        (STEP("say = 'x', fold = '{health} and {day}'"), "counts one thing"),
        (
            '[examples]\na = """\nadd A health=3\nexpect A health=4 # here\n"""'.replace(" # here", "\n# above"),
            "actual 3",
        ),
        ('[examples]\na = """\n#! add A\n# above\n"""', "should have been refused"),
    ],
)
def test_diagnostic_has_expected_line_and_cause(get_diagnostics, appended_text, cause):
    lines = (OPENING + appended_text).split("\n")
    [line] = [n - ("# above" in text) for n, text in enumerate(lines, 1) if re.search("# (here|above)", text)]
    [diagnostic] = get_diagnostics(OPENING + appended_text)
    assert (diagnostic["line"], cause in diagnostic["cause"]) == (line, True), diagnostic


def test_extending_file_reports_its_own_lines(get_diagnostics):
    diagnostics = get_diagnostics("extends = '5e'\n[[always]]\nif = '@hpp'\n[[always]]\nadjust = 'gpp+1'")
    assert [(diagnostic["line"], diagnostic["place"]) for diagnostic in diagnostics] == [
        (3, "always, step 1, if"),
        (5, "always, step 2, adjust"),
    ]
    assert "Did you mean cairn?" in get_diagnostics("extends = 'carin'")[0]["cause"]


@pytest.mark.parametrize(
    "text",
    [
        "#\n" * 60_000,
        "a" + ".a" * 1_000 + " = 1",
        "a" + ".a" * 400 + " = 1",
        "a = " + "[\n" * 5_000,
        "[routines]\n"
        + "".join(f"r{n} = [" + f"{{ use = 'r{n + 1}' }}," * 30 + "]\n" for n in range(4))
        + "r4 = [{ say = 'x' }]\n[procedures.go]\nsteps = [{ use = 'r0' }]",
    ],
    ids=["size", "line", "keys", "lists", "routines"],
)
def test_file_past_limit_is_refused(get_diagnostics, text):
    assert re.search("limit|passes 30,000", get_diagnostics(text)[0]["cause"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_notepad_encodings_give_same_title(tmp_path, encoding):
    text = "title = 'Légende d’été'\n[examples]\na = '''\nadd Zoë\n'''\n"
    (tmp_path / "game.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert check_rules(tmp_path / "game.toml")["title"] == "Légende d’été"


def test_published_schema_is_current():
    published = json.loads((ROOT / "docs" / "rule-file.schema.json").read_text("utf-8"))
    assert published["$defs"].keys() == build_json_schema()["$defs"].keys()
    for name, part in {"": build_json_schema(), **build_json_schema()["$defs"]}.items():
        described = (published["$defs"][name] if name else published)["properties"]
        assert described.keys() == part["properties"].keys(), "Run: make reference"
        assert all(re.search(rf"\b{key}\b", REFERENCE) for key in described), "docs/rule-files.md lacks a key"


REFERENCE = (ROOT / "docs" / "rule-files.md").read_text("utf-8")


def test_every_program_verb_is_reserved():
    verbs = {*CLI_VERBS, *QUERIES, *(verb for group in list_help_sections().values() for verb in group)}
    assert verbs <= {*PROGRAM_VERBS, *Ruleset().commands}


def _walk_entries(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from _walk_entries(value)


def mutate_rule_file(text, rng):
    """With a value or two taken from elsewhere in the file, or a key moved."""
    data = tomli.loads(text)
    for _ in range(rng.randint(1, 2)):
        (container, key), (source, other) = rng.choices([*_walk_entries(data)], k=2)
        if isinstance(container, dict) and isinstance(other, str) and rng.random() < 0.4:
            container[other] = tomli.loads(tomli_w.dumps({"it": source[other]}))["it"]
        elif rng.random() < 0.4:
            del container[key]
        elif not isinstance(source[other], dict | list):
            container[key] = source[other]
    return tomli_w.dumps(data)


@pytest.mark.parametrize("seed", range(30))
def test_mutated_file_raises_only_journal_errors(seed):
    r = Random(seed)
    with Journal.draft(None, "freeform", rng=r) as journal:
        try:
            journal.record(
                New(
                    title="Any", rules="freeform", text=(mutate_rule_file(rule_file_play.VOYAGE.read_text("utf-8"), r),)
                )
            )
        except RuleFileError as error:
            assert error.diagnostics
            journal.record(New(title="Any", rules="freeform"))
            return
        for line in (
            "add Ash",
            "add Bo",
            *(rule_file_play.generate_command("voyage", r, "Ash", "Bo") for _ in range(15)),
        ):
            with suppress(JournalError):
                assert str(journal.run(line))
        assert journal.status()["lines"] and journal.recap("all", "html")
        assert journal.verify()["drifted"] == []
