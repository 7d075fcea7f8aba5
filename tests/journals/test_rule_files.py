"""A journal stores its rules, `adopt` changes them for later entries, and only the local GM can read a file."""

import pytest
import tomli
from support.helpers import Campaign, build_adopt_line, requires_symlinks

from campaign_journal.cli.app import run_program
from campaign_journal.journals import Journal, JournalError, replay, rule_files
from campaign_journal.journals.parsing.tokenizer import join_words
from campaign_journal.journals.rule_checks import check_rules

FISHING = """name = "fishing"
[fields]
fish = { spent = true, goods = true }
[procedures.angle]
who = "NAME"
steps = [{ adjust = "fish+d6", say = "{who} lands {gained.fish}." }]
"""
CAROUSE = """extends = "5e"
[fields]
renown = {}
[procedures.carouse]
steps = [{ adjust = "gp-5 renown+1", say = "{who} carouses." }]
[[always]]
if = "@renown > 1 and not @conditions.famous"
adjust = "conditions+famous"
"""


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CAMPAIGN_JOURNAL", raising=False)
    (tmp_path / "fishing.toml").write_text(FISHING, encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize("format", ["script", "jsonl"])
def test_stored_rules_work_after_file_is_deleted(directory, format):
    with Journal.create("a.db", "Pond", "./fishing.toml") as journal:
        journal.play("add Ash\n" + "angle Ash --dice 2\n" * 250)
        journal.write(journal.export(format), "export")
    (directory / "fishing.toml").unlink()
    for journal in (Journal.open("a.db"), replay("export", "b.db")):
        with journal:
            journal.play("amend 3 --dice 6\nangle Ash --dice 1\nexpect Ash fish=505")
            assert "".join(journal.export("rules")) == FISHING
            assert journal.verify()["drifted"] == []


def test_snapshot_excludes_rules(game):
    state = game("5e").journal.load_history().state
    assert len(str(state.to_data())) < 300


def test_stored_rules_ignore_change_to_shipped_game(directory, monkeypatch):
    (directory / "ours.toml").write_text(CAROUSE, encoding="utf-8")
    with Journal.create("a.db", "Town", directory / "ours.toml") as journal:
        journal.play("add Ash hp=9 gp=10\ncarouse\ndamage Ash d6 --dice 1")
        journal.write(journal.export("script"), "export")
        journal.write(journal.export("rules"), "whole.toml")
    monkeypatch.setattr(rule_files, "read_shipped_file", lambda name: "name = '5e'")
    with replay("export", "b.db") as journal:
        journal.play("amend 4 --dice 6\ncarouse\nexpect Ash hp=3 conditions=famous")
    assert "extends" not in tomli.loads((directory / "whole.toml").read_text("utf-8"))
    assert {"carouse", "long-rest"} <= {*check_rules("whole.toml")["verbs"]}


def test_corrections_use_rules_in_force_at_entry(game):
    campaign = game("freeform", f"{build_adopt_line(FISHING)}\nadd Ash\nangle Ash --dice 3")
    assert "no more angle" in campaign.run_and_render(
        build_adopt_line(FISHING.replace("angle", "net").replace("d6", "2*d4"))
    )
    campaign.play("""
        net Ash --dice 3
        amend 4 --dice 6
        expect Ash fish=12
        insert 4 -- angle Ash --dice 1
        expect Ash fish=13
    """)
    campaign.assert_refused("angle Ash", "not a verb", code=2).assert_refused(
        "insert 4 -- net Ash", "no verb net", "adopted later"
    )
    campaign.assert_refused("insert 4 -- angle Ash --dry-run", code=2).assert_refused("undo 5", "no verb net")
    campaign.play("undo 5 --cascade\nangle Ash --dice 1\nexpect Ash fish=8")
    campaign.play(f"amend 2 -- {build_adopt_line(FISHING.replace('d6', 'd6+1'))}\nexpect Ash fish=11")


def test_adopt_converts_freeform_campaign_reversibly(game):
    campaign = game(
        "freeform", "add Vex hp=7 max_hp=20 con=14 level=3 luck=2 class=rogue gear=rope:2\nadd Cart --stash"
    )
    before = campaign.journal.sheet()
    campaign.assert_refused("adopt cairn", "Vex has no str, dex and wil", "adjust Vex str=8").play("""
        adopt 5e
        expect Vex hp=7 max_hp=20 con_mod=2 str=10 hit_dice=3 luck=2 class=rogue gear=rope:2
        expect day=1 hour=8
    """)
    assert "con_mod" not in campaign.sheet("Vex", at=3)
    assert campaign.journal.status()["ruleset"] == "5e"
    assert campaign.play("undo").journal.sheet() == before
    campaign.play("redo\nlong-rest\nexpect Vex hp=20")


def test_adopt_refuses_implicit_data_loss(game):
    game("freeform", "add Ash fish=many").assert_refused(build_adopt_line(FISHING), "fish holds many")
    campaign = game("5e").assert_refused(build_adopt_line(FISHING), "would replace the rules of 5e", "extends")
    campaign.play(f"{build_adopt_line(FISHING)} --force --why so").assert_refused("adopt murdham", "can only begin")


def test_adopt_distinguishes_other_game_from_edited_rules(game):
    campaign = game("cairn", "add Wren str=8 dex=8 wil=8 hp=3").assert_refused(
        "adopt mausritter", "would replace", "explore"
    )
    renamed = "".join(campaign.journal.export("rules")).replace('name = "cairn"', 'name = "ours"')
    assert "From here on" in campaign.run_and_render(build_adopt_line(renamed))


def test_field_missing_from_adopted_rules_becomes_custom_field(game):
    campaign = game("5e", f"{build_adopt_line(CAROUSE)}\nadd Vex hp=9 renown=1")
    assert "no more carouse. The sheets keep renown" in campaign.run_and_render("adopt 5e")
    campaign.play(f"adjust Vex renown+1\n{build_adopt_line(CAROUSE)}\nexpect Vex renown=2 conditions=famous")


def test_rule_file_extends_python_game(game):
    campaign = game("murdham", "add Mira str=2 agi=7 wit=8")
    campaign.play(build_adopt_line(FISHING.replace("fish+d6", "fish+d6 rations+1 str-1")))
    campaign.play("angle Mira --dice 4\nexpect Mira fish=4 rations=1 health=1\nwatch travel\namend 4 --dice 1")
    assert "Mira dies" in campaign.run_and_render("angle Mira")
    campaign.assert_refused(build_adopt_line("[clock]"), "its own clock").assert_refused(
        build_adopt_line("fields.coins = {}"), "a meaning already"
    )
    campaign.assert_refused("adopt 5e", "its own clock").assert_refused(
        build_adopt_line("extends = 'sunder'"), "played by the rules of murdham"
    )


def test_untrusted_line_cannot_read_rule_file(directory, game):
    campaign = game("freeform", "add Ash")
    for line in ("adopt fishing.toml", "insert 2 -- adopt ./fishing.toml", "new Other --rules ./fishing.toml"):
        with pytest.raises(JournalError, match=r"none is read from here|cannot be put"):
            campaign.journal.run(line)
        with pytest.raises(JournalError, match=r"none is read from here|cannot be put"):
            campaign.journal.play(line)
    assert "angle" in str(campaign.journal.adopt("fishing.toml"))


@pytest.mark.parametrize(
    "name",
    ["../fishing.toml", "{directory}/fishing.toml", "notes.txt", pytest.param("link.toml", marks=requires_symlinks)],
)
def test_script_reads_rule_files_only_from_its_own_directory(directory, name):
    (script_directory := directory / "untrusted").mkdir()
    for file_name in ("notes.txt", "own.toml"):
        (script_directory / file_name).write_text(FISHING, encoding="utf-8")
    if name == "link.toml":
        (script_directory / name).symlink_to(directory / "fishing.toml")
    word = name.format(directory=directory.as_posix())
    for script in (join_words(["new", "A", "--rules", word]), f"new A --rules freeform\n{join_words(['adopt', word])}"):
        (script_directory / "script").write_text(script, encoding="utf-8")
        with pytest.raises(JournalError, match="its own directory"):
            replay(script_directory / "script", "a.db")
    (script_directory / "script").write_text("new A --rules own.toml\nadd Ash\nangle Ash", encoding="utf-8")
    with replay(script_directory / "script", "a.db") as journal:
        assert Campaign(journal).sheet("Ash")["fish"]


def test_help_uses_journal_ruleset(directory, capsys):
    def capture_output(line):
        run_program(line.split())
        return "".join(capsys.readouterr())

    assert "make-camp" in capture_output("--help")
    assert "Example: campaign supply" in capture_output("supply --help")
    capture_output("-j pond.db new Pond --rules ./fishing.toml")
    text = capture_output("--help -j pond.db")
    assert "\n  angle " in text
    assert "make-camp" not in text and "forage" not in text
    assert "angle [OPTIONS] NAME" in capture_output("-j pond.db angle --help")
    assert "Did you mean angle?" in capture_output("-j pond.db angel")
