"""The brief, fights, folded routine, a field's own words, and sentences that must be true."""

from contextlib import suppress
from random import Random

import pytest
from support.helpers import read_example_script, remove_brief

from campaign_journal.journals import Journal, JournalError
from campaign_journal.journals.parsing.tokenizer import join_words
from campaign_journal.projections.text.inflection import conjugate_verb

PARTY_SCRIPT = 'add Al hp=40 gp=50 slots1=3 gear="torch:3,potion of healing"\nadd Bo hp=8 gp=5\nsession S\n'


def render_story(campaign):
    return remove_brief(campaign.journal.recap(format="text")[0]).partition("What changed")[0]


def render_brief(campaign, format="text", gm=False):
    (text,) = campaign.journal.recap(format=format, gm=gm, brief=True)
    return text


def test_brief_gives_every_note_a_sentence_before_any_gets_two(game):
    filler = " ".join(["and on"] * 11)
    script = "".join(f'note "Door {number} opens onto the dark. It goes on {filler}."\n' for number in range(7))
    brief = render_brief(game("freeform", f"session\n{script}"))
    assert all(f"Door {number} opens" in brief for number in range(7))
    assert 0 < brief.count(filler) < 7
    assert len(brief.split()) <= 150


def test_sentences_of_one_subject_are_joined():
    with Journal.draft(None, "murdham") as journal:
        journal.play(read_example_script("murdham"))
        text = journal.recap(1, "text")[0]
    assert "Tor forages, and finds a beast's trail, then tracks it down and butchers the marsh boar" in text


def test_sunder_overflow_sentence_omits_arithmetic():
    with Journal.draft(None, "sunder") as journal:
        journal.play(read_example_script("sunder"))
        text = journal.recap(2, "text")[0]
    assert "Lio is overwhelmed by Tether Stress from what was behind the third door" in text
    assert "Major Fallout in Tether, losing 3 Marks and gaining the Condition “afraid”." in text


def test_brief_reports_main_facts_in_story_order(game):
    script = (
        'quest Bell\nquest Debt\ngo the Stair\nnote "[[Aldith]] bars the way."\ndamage Bo 8 --for "a crab"\n'
        "heal Bo 2\nquest Bell --done\nlevel-up Al\ntopic Snik --kind person"
    )
    assert render_brief(game("5e", PARTY_SCRIPT + script)).splitlines()[-1] == (
        "Al and Bo reach the Stair. Aldith bars the way. Bo goes down to a crab, but gets up again. "
        "The quest “Bell” is done. Al reaches level 2. Also in the story: Snik. Still open: “Debt”."
    )


def test_brief_of_long_session_fits_limits_and_keeps_deaths(game):
    script = "".join(
        f'go Place {n}\nnote "[[Person {n}]] says {"*@word* " * 20}."\nquest "Task {n}" Go.\n' for n in range(30)
    )
    campaign = game("5e", f"{PARTY_SCRIPT}die Bo drowned\n{script}")
    assert len(render_brief(campaign).split()) <= 150
    assert "Bo dies: drowned." in render_brief(campaign, "discord")


def test_brief_names_party_after_note(game):
    campaign = game("5e", f'{PARTY_SCRIPT}add Cy hp=9\nnote "Bats swarm."\ndamage party 1 --for bites')
    assert "Bats swarm. The companions are hurt by bites." in render_brief(campaign)


@pytest.mark.parametrize("preceding_note_count", [3, 11, 30])
def test_brief_keeps_first_note_and_note_after_death(game, preceding_note_count):
    filler = f"note The road goes {'on and ' * 8}on.\n"
    script = f"note Ann hires them.\n{filler * preceding_note_count}die Bo\nnote The ogre flees {'far ' * 15}away.\n"
    brief = render_brief(game("5e", PARTY_SCRIPT + script + filler * 9))
    assert "Ann hires them." in brief
    assert "Bo dies. The ogre flees" in brief


@pytest.mark.parametrize("note_index", [1, 4, 7])
def test_brief_prefers_note_with_link(game, note_index):
    notes = [f"note The road goes {'on and ' * 12}on."] * 12
    notes[note_index] = f"note [[Ann]] confesses {'again and ' * 12}again."
    assert "Ann confesses" in render_brief(game("5e", PARTY_SCRIPT + "\n".join(notes)))


@pytest.mark.parametrize(
    ("script", "expected_ending"),
    [
        ("quest Bell Find it.", "begins: Find it."),
        ("quest Bell Find it.\ngo Fen", "Still open: “Bell”."),
        ("quest Debt\nquest Bell Find it.", "Still open: “Bell” and “Debt”."),
    ],
)
def test_brief_does_not_repeat_quest_that_just_began(game, script, expected_ending):
    assert render_brief(game("5e", PARTY_SCRIPT + script)).rstrip().endswith(expected_ending)


@pytest.mark.parametrize("rules", ["5e", "cairn", "freeform", "mausritter", "murdham", "sunder"])
def test_example_briefs_fit_word_limit(game, rules):
    lines = [line for line in read_example_script(rules).splitlines() if not line.startswith("new ")]
    journal = game(rules, "\n".join(lines)).journal
    for session in (1, 2):
        assert 10 < len(journal.recap(session, "text", brief=True)[0].split()) <= 150


@pytest.mark.parametrize("seed", range(4))
def test_secrets_do_not_shape_brief(game, seed):
    rng = Random(seed)
    public_lines = ("go Fen", "go Moor", "damage Bo 3 --for bees", "heal Bo 3", 'note "[[Ann]] waves."', "quest Bell")
    secret_lines = (
        'note --secret "[[Spy]] lies."',
        "quest Plot Hush. --secret",
        "adjust Al doom+1",
        "roll d20 --secret",
    )
    plain, secretive = game("5e", PARTY_SCRIPT), game("5e", f"{PARTY_SCRIPT}track doom --secret")
    for line in rng.choices(public_lines, k=15):
        for campaign, typed_line in ((plain, line), (secretive, line), (secretive, rng.choice(secret_lines))):
            with suppress(JournalError):
                campaign.journal.run(typed_line)
    assert render_brief(secretive, gm=True) == render_brief(plain)
    assert render_story(secretive) == render_story(plain)
    assert render_brief(plain).splitlines()[-1] in secretive.journal.recap(format="text", gm=True)[0]


def test_latest_summary_replaces_brief_of_its_session(game, tmp_path):
    journal = game("5e", f"{PARTY_SCRIPT}go Fen\nsummary First.\nsummary We got wet.\nsession\ngo Moor").journal
    assert "We got wet." in journal.recap(1, brief=True)[0]
    assert "We got wet." in journal.recap(1, "html")[0].partition("full-log")[2]
    assert "First." not in journal.recap(1)[0]
    assert "We got wet." not in journal.recap(2)[0]
    journal.publish(tmp_path / "site")
    assert "We got wet." in (tmp_path / "site/index.html").read_text("utf-8")


@pytest.mark.parametrize(("text", "message"), [("word " * 151, "151 words"), ("a %% b %%", "public"), ('" "', "empty")])
def test_invalid_summary_is_refused(game, text, message):
    with pytest.raises(JournalError, match=message):
        game("freeform").journal.run(f"summary {text}")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "roll d20 --by Al --for initiative --dice 9\ncast Al 1 sleep\ndamage Al 5 --for wolves\nsave Bo dex\n"
            'damage Bo 8 --for "a troll"\nuse Al "potion of healing"\nheal Bo 3',
            "Al is hurt by wolves, and Bo by a troll, at a cost of 13 HP, a level 1 slot and a potion of healing. "
            "Bo goes down to a troll and comes round.",
        ),
        (
            'damage Al,Bo 10 --for "a fireball"',
            "Al and Bo are hurt by a fireball, at a cost of 18 HP. Bo goes down.",
        ),
        ("check Al stealth\nadjust Al gp-2 slots1-1 gear-torch\npass 10m", "Only routine is recorded."),
        ('check Al stealth --dc 5 --dice 19 --for "the gate"', "Al succeeds at Stealth (the gate)."),
        ('adjust Al gear-torch --for "lighting it"', "Al lights a torch."),
        ('adjust Al gear-torch --for "the river"', "Al parts with a torch (the river)."),
        ("adjust Al gp-12.25", "Al parts with 12 gp, 2 sp and 5 cp."),
        ("adjust Al gp+12.5", "Al gains 12 gp and 5 sp."),
        ("adjust Al gp-15 sp+3", "Al parts with 15 gp and gains 3 sp."),
        ("adjust Al max_hp+2 hp+2", "Al raises their maximum HP by 2."),
        ("damage Al 9\nnote Later.\nadjust Al max_hp+2 hp+5", "Al raises their maximum HP by 2 and regains 5 HP."),
        ('heal Al 3 --for "a prayer"', "Al regains no HP (a prayer)."),
        (
            'track pearl --recharge dawn\nadd Cy hp=5 pearl=1 gear="pearl of power"\nnote Go.\nadjust Cy pearl-1',
            "Cy uses their pearl of power.",
        ),
        ("track surge --recharge dawn\nadd Cy hp=5 surge=1\nnote Go.\nadjust Cy surge-1", "Cy uses surge."),
        ("track ki --recharge dawn\nadd Cy hp=5 ki=3\nnote Go.\nadjust Cy ki-1", "Cy spends 1 ki."),
        ("split 11 gp", "Al and Bo share 11 gp."),
        ("split 10 gp --from Al", "Al and Bo share 10 gp."),
        ("split 10 gp Bo --from Al", "Bo receives 10 gp."),
        ("split 1 xp", "A sum of 1 XP is split 2 ways."),
        (
            "check Al stealth --dc 5 --dice 19 --for gate\ncheck Al arcana --dc 5 --dice 19 --for rune",
            "Al succeeds at Stealth (gate), then succeeds at Arcana (rune).",
        ),
        ("adjust Al gp-1.25", "Only routine is recorded."),
        ('track stress --max 9\nadjust Al stress+1 --for "the dark"', "Al gains 1 stress from the dark."),
        ('adjust Al xp+50 --for "the riddle"', "Al gains 50 XP for the riddle."),
        ("add Cy hp=9\ngive Al Bo gp=10\ngive Al Cy gp=20", "Al hands 10 gp to Bo, and 20 gp to Cy."),
        ("die Bo holding the door", "Bo dies, holding the door."),
        ("die Bo crushed by a bell", "Bo dies, crushed by a bell."),
        ("die Bo lightning strike", "Bo dies: lightning strike."),
        ('note --speaker "The hangman" Next.', "With Al, Bo and the hangman"),
        ('use Al "potion of healing"', "Al drinks a potion of healing."),
        ('damage Al 40\nnote Later.\nuse Al "potion of healing" --heal 4', "Al is given a potion of healing"),
        ("die Bo\ngive Bo Al all", "Al takes 5 gp from Bo's body."),
        ("die Bo\ngive Al Bo gp=2", "Al leaves 2 gp with Bo's body."),
        ("damage Bo 8\ngive Bo Al gp=5", "Al takes 5 gp from Bo."),
        ("die Bo\nadjust Bo gp-5 gear+shroud --for burial", "Bo loses 5 gp, and gains a shroud (burial)."),
        ("track oil --unit flask --verb burn\nadjust Al oil=5\nnote Dark.\nadjust Al oil-2", "Al burns 2 oil flasks."),
        (
            "track wand --max 7\nadjust Al wand=7\nnote Go.\nadjust Al wand-3 --for sleep",
            "spends 3 wand charges on sleep",
        ),
    ],
)
def test_story_sentence(game, script, expected):
    assert expected in render_story(game("5e", PARTY_SCRIPT + script))


@pytest.mark.parametrize(
    ("rules", "sheets", "line"),
    [
        ("5e", ("hp=40", "hp=2"), "damage Al,Bo 10"),
        ("5e", ("hp=2", "hp=40"), "damage Al,Bo 10"),
        ("cairn", ("str=9 dex=9 wil=9 hp=6", "str=9 dex=9 wil=9 hp=3"), "damage Al,Bo 3"),
        ("mausritter", ("str=1 dex=9 wil=9 hp=1", "str=9 dex=9 wil=9 hp=6"), "damage Al,Bo 3"),
        ("murdham", ("str=9 agi=9 wit=9", "str=2 agi=9 wit=9"), "adjust Al,Bo health-4"),
    ],
)
def test_cause_is_reported_for_each_victim(game, rules, sheets, line):
    story = render_story(game(rules, f"add Al {sheets[0]}\nadd Bo {sheets[1]}\nsession\n{line} --for lava"))
    explained = " ".join(sentence for sentence in story.splitlines()[-2].split(". ") if "lava" in sentence)
    assert "Al" in explained and "Bo" in explained


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("away Bo\nnote Shopping.", "Al"),
        ("away Bo\nadjust Bo xp+5", "Al"),
        ("note Hello.\naway Bo", "Al and Bo"),
        ("note --secret Hello.\naway Bo", "Al"),
        ("die Bo\nsession\ngive Bo Al all", "Al"),
    ],
)
def test_cast_lists_present_characters(game, script, expected):
    assert f"\nWith {expected}\n" in game("5e", PARTY_SCRIPT + script).journal.recap(format="text", gm=True)[0]


@pytest.mark.parametrize(("face", "is_reported"), [(1, False), (2, False), (4, True), (6, True)])
def test_cairn_story_reports_only_bad_weather(game, face, is_reported):
    campaign = game("cairn", "session")
    assert "The weather is" in campaign.run_and_render(f"weather spring --dice {face}")
    assert ("The weather is" in render_story(campaign)) == is_reported


def test_changes_show_class_levels(game):
    campaign = game("5e", "add Al class=monk level=3 hp=20\nsession\nlevel-up Al")
    assert "monk 3 → 4" in campaign.journal.recap(format="text")[0]


def test_dice_section_requires_remarkable_rolls(game):
    campaign = game("freeform", "roll d20 --dice 9\n" * 25)
    assert "The dice" not in campaign.journal.recap()[0]
    assert "with two natural 20s" in campaign.play("session\n" + "roll d20 --dice 20\n" * 2).journal.recap()[0]


def test_rule_file_unit_and_verb_appear_in_receipt(game):
    rules = 'name = "oil"\n[fields]\noil = { default = 3, unit = "flask", verb = "burns" }'
    campaign = game("freeform", f"{join_words(['adopt', '--text', rules])}\nadd Al")
    assert "Al burns 2 oil flasks." in str(campaign.journal.run("adjust Al oil-2"))


def test_receipt_uses_label_for_spell_slots(game):
    assert "level 1 slots 3 → 2" in str(game("5e", PARTY_SCRIPT).journal.run("cast Al 1 sleep"))


@pytest.mark.parametrize(
    "forms", [("lights", "light"), ("uses up", "use up"), ("carries", "carry"), ("tosses", "toss")]
)
def test_verb_is_conjugated_from_either_form(forms):
    assert conjugate_verb(forms[0]) == conjugate_verb(forms[1]) == forms
