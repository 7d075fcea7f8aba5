"""What a rule file can say, played as a table would."""

import pytest
from support.helpers import build_adopt_line
from support.rule_file_play import format_rules_argument

CREW = "add Ash grip=3 coins=1\nadd Bo\n"


@pytest.fixture
def voyage(game):
    return game("freeform", f"adopt {format_rules_argument('voyage')}\n{CREW}")


def test_derived_fields_follow_sheet_and_house_rules(voyage):
    voyage.play("""
        expect Ash way=2 max_way=10 way_reset=2
        adjust Ash way=max
        adjust Ash soaked=yes burdens+debt
        expect Ash woes=2 way=8 max_way=8 way_reset=0
        rule grace=2
        expect Ash way_reset=2
        adjust Ash soaked=no way+5
        expect Ash way=9
        adjust Ash way-99
        expect Ash way=-6
        add Cy soaked=yes
        expect Cy way=3 max_way=9
    """)
    voyage.assert_refused("adjust Ash woes=0", "kept by the rules").assert_refused("add Di way=11", "out of range")


def test_shared_field_has_one_value(voyage):
    voyage.play("""
        adjust Ash stores-1
        expect Bo stores=4
        adjust party stores-1
        add Cy
        expect Cy stores=3
        away Cy
        pass 1d
        expect Cy stores=1
        lookout --dice 1,2
        expect Cy omens="a wreck"
        add Di stores=5
        expect Ash stores=5
        undo
    """)
    assert voyage.journal.status()["pending"] == ["The stores are down to 1."]
    assert [*voyage.journal.why("Cy", "stores")["changes"]][-1]["rule"] == "Bo eats."


def test_procedure_compares_action_die_with_challenge_dice(voyage):
    assert "Ash dares with grip, and wins: 7 against 6 and 2." in voyage.run_and_render("dare Ash grip --dice 4,6,2")
    assert "scrapes through" in voyage.run_and_render("dare Ash stores --dice 1,6,2")
    assert "loses 4 way" in voyage.run_and_render("dare Ash grip --dice 1,9,9,4")
    voyage.play("expect Ash way=-1 soaked=yes").assert_refused("dare Ash grip --burn", "no way to burn", "--force")
    assert "scrapes through" in voyage.run_and_render("dare Ash grip --dice 1,2,3")  # The 1 is cancelled.
    voyage.play("adjust Ash way=9\ndare Ash grip --burn --dice 2,8,8\nexpect Ash way=2")


def test_ordered_choices_follow_correction(voyage):
    voyage.play("""
        adjust party hp-2 soaked=yes
        anchor --pick "dry off,mend,plan" --dice 1,9,2
        expect Bo soaked=no hp=3 stores=4
        amend 6 --dice 6,9,2
        expect Bo soaked=no hp=4 way=2
    """)


def test_passing_days_advances_calendar_through_day_ends(voyage):
    voyage.play('expect day=1 date=3 month="High Sun" year=311\npass 5d\nexpect date=3 month="High Sun" year=312')
    voyage.play("expect Ash hp=3\nexpect Bo hp=2")
    assert "As day 7 ends: Ash starves.\n" in (receipt := voyage.run_and_render("pass 2d"))
    assert "Bo dies" in receipt
    assert voyage.journal.status()["lines"][0] == "Test · Day 8 (2 Thaw 313), day"


def test_user_text_is_not_interpreted_as_template(voyage):
    assert "Ash makes Bo {who} @hp {0}, with 5 coins in hand." in voyage.run_and_render(
        "promote Ash Bo {who} @hp {0} --pay 3"
    )
    voyage.play('expect Bo rank="{who} @hp {0}" gear="tin whistle:3"\npromote Bo Ash --dice 2\nexpect Ash rank=bosun')


def test_named_table_rows_are_looked_up_by_text_field(voyage):
    voyage.play("""
        adjust Bo rank="First Mate"
        add Cy rank="x + 100"
        add Di burdens=debt
        pay-day --docking debt
        pay-day
        expect Bo coins=18
        expect Cy coins=0
        expect Di coins=1
    """).assert_refused("adjust Bo burdens+dett", "Did you mean debt?").assert_refused(
        "add Ed burdens=dett", "Did you mean debt?"
    )
    assert [*voyage.journal.why("Di", "coins")["changes"]][-1]["rule"] == "A change to coins comes from pay-day."


def test_shared_change_is_rendered_once(voyage):
    assert voyage.run_and_render("adjust party stores-1").count(" loses ") == 1
    assert "The party loses 1 store" in voyage.journal.recap(format="text")[0]
    assert voyage.run_and_render("anchor").count("The party: stores 4 → 3") == 1
    assert voyage.journal.recap(format="text")[0].count("stores 5 → 3") == 1
    assert "maximum way 10 → 9" in voyage.run_and_render("adjust Bo soaked=yes")
    voyage.assert_refused("anchor --pick mend,mend", "mend twice")


def test_recap_keeps_step_order(game):
    steps = "{ say = '{who} sets out.' }, { say = 'x', fold = '{who} {reaches|reach} {times inn|inns}.' }"
    table = game("freeform", build_adopt_line(f"procedures.trek.steps = [{steps}]") + "\nadd Ash\ntrek")
    assert "sets out, then reaches an inn." in table.journal.recap(format="text")[0]


SCORE = """
fields = { stress = { max = 9 }, marked = { kind = "flag" }, heat = { shared = true } }
tables.luck.rows = { "1–3" = 6, "4–6" = 1 }
always = [{ if = "@stress = 9", retire = true }, { if = "@stress = 9", adjust = "stress=0" }]
procedures.push.steps = [{ table = "luck", adjust = "stress+@result marked=true" }, { say = "Up {gained.stress}." }]
"""


def test_always_step_retires_character_at_maximum(game):
    table = game("freeform", f"{build_adopt_line(SCORE)}\nadd Ash\npush --dice 2")
    assert ("Sheet", "stress 6/9") in table.journal.wording.build_sheet_rows(table.sheet("Ash"))
    assert "Up 3." in table.run_and_render("push --dice 3")
    table.play("expect Ash retired=yes stress=9 marked=yes\namend 5 --dice 4\nexpect Ash retired=no stress=7")


def test_fold_without_noun_uses_digits(game):
    rules = """name = "naps"
[fields]
grit = {}
[procedures.nap]
steps = [{ adjust = "grit+2", say = "{who} naps.", fold = "{who} {regains|regain} {gained.grit} grit." }]"""
    table = game("freeform", f"{build_adopt_line(rules)}\nadd Vex\nnap\nnap")
    assert "regains 4 grit" in table.journal.recap(format="text")[0]


def test_why_names_source_of_shared_change(game):
    table = game("freeform", f"{build_adopt_line(SCORE)}\nadd Ash\nadd Bo\nadjust Ash heat+2")
    assert [*table.journal.why("Bo", "heat")["changes"]][-1]["rule"] == "The party gains 2 heat."


def test_procedure_without_sentence_gets_default(voyage):
    assert "Sulk: Ash and Bo." in voyage.run_and_render("sulk party")
    assert voyage.run_and_render("roll-on sighting --dice 6,6").endswith("The sighting table gives 12: a sail.")


def test_procedure_class_can_be_recorded(voyage):
    dare = voyage.journal.ruleset.commands["dare"]
    receipt = voyage.journal.record(dare(who="Ash", dice=(6, 1, 1), **{"with": "grip"}))
    assert receipt.to_json()["verb"] == "dare"
    assert [row["entry"] for row in voyage.journal.log(verb="dare")] == [receipt.entry]
    voyage.assert_refused("dare Ash wit", "grip or stores").assert_refused("dare Ash", "needs WITH", code=2)


def test_outcome_kinds_appear_in_stats_and_csv(game):
    table = game("mausritter", "add Pip str=8 dex=8 wil=8 hp=3 xp=1000\nforage --dice 3\nlong-rest\nlevel-up Pip")
    totals = {"watches": 2, "forage_rolls": 1, "food_found": 3, "meals": 1, "rests": 1, "advancements": 1}
    assert table.journal.stats()["totals"] == totals
    assert all(f"{kind}Outcome" in "".join(table.journal.export("csv")) for kind in ("Watch", "Meal", "Advancement"))


def test_recap_folds_routine_steps(game):
    table = game("cairn", "add Wren str=8 dex=8 wil=8 hp=3 rations=2\nadd Holt str=8 dex=8 wil=8 hp=3 rations=2")
    table.play(
        "session\ntravel\ntravel\nmake-camp\ntravel\ntravel --to Ashby\nmake-camp\nnote Dawn.\ndamage Holt 9 --dice 20"
    )
    [recap] = table.journal.recap(format="md")
    assert "four watches on the road" in recap
    assert "make camp twice" in recap
    assert "eats" not in recap
    assert "**Holt loses 3 HP and 6 STR" in recap
    assert "Holt has critical damage" in recap.partition("For next time")[2]


@pytest.mark.parametrize(
    ("steps", "limit"),
    [
        ("{ times = 101, say = 'x' }", "at most 100 times"),
        ("{ times = 100, use = 'a' }", "200,000 steps"),
        ("{ times = 100, use = 'hoard' }", "1,000 things"),
        ("{ times = 100, roll = '1000d6' }", "10,000 dice"),
        ("{ for = 'party', pass_days = 10_000_000 }", "200,000 steps"),
        ("{ for = 'party', pass_days = 1_000_000_000 }", "more time than the clock"),
        ("{ let = { x = '1 / (@party_size - 1)' } }", "divides by zero"),
    ],
)
def test_procedure_past_limit_is_refused(game, steps, limit):
    routines = "a = [{ times = 100, use = 'b' }]\nb = [{ times = 100, let = { y = 1 } }]"
    routines += "\nhoard = [{ times = 100, roll = 'd1000000', adjust = 'gear+coin{roll}' }]"
    text = f"day_ends = [{{ stop = true }}]\n[clock]\n[routines]\n{routines}\n[procedures.go]\nsteps = [{steps}]"
    game("freeform", f"{build_adopt_line(text)}\nadd Ash").assert_refused("go", limit)


@pytest.mark.parametrize(
    ("declarations", "line", "location", "subject"),
    [
        ("day_ends = [{ adjust = 'fatigue+10/@speed' }]", "pass 1d", "day_ends, step 1, adjust", "Tor"),
        ("always = [{ if = '@fatigue and 10/@speed' }]", "adjust Tor fatigue=1", "always, step 1, if", "Tor"),
        ("procedures.go.steps = [{ roll = 'd{speed}' }]", "go", "procedures.go, step 1, roll", "Tor"),
        ("procedures.go.steps = [{ for = 'party', pass = '1/@party.speed' }]", "go", "go, step 1, pass", "the party"),
        ("procedures.go.steps = [{ use = 'r' }]\nroutines.r = [{ let.x = '1/@speed' }]", "go", "routines.r, ", "Tor"),
        ("fields.pace.formula = '1/(@speed-1)'", "adjust Tor speed=1", "fields.pace.formula", "Tor"),
        ("fields.pace.max = '1/(@speed-1)'", "add Ana speed=1", "fields.pace.max", "Ana"),
    ],
)
def test_failed_formula_error_names_location_and_character(game, declarations, line, location, subject):
    rules = f"clock = {{}}\nfields.speed = {{}}\nfields.fatigue = {{}}\n{declarations}"
    game("freeform", f"{build_adopt_line(rules)}\nadd Tor").assert_refused(
        line, location, "speed", f"fails for {subject}."
    )


def test_failed_formula_at_adopt_names_character(game):
    rules = "fields.speed = {}\nfields.pace.formula = '1/@speed'"
    game("freeform", "add Tor").assert_refused(
        build_adopt_line(rules), '"1/@speed" (fields.pace.formula) fails for Tor.'
    )


def test_derived_field_follows_field_selected_by_placeholder(game):
    rules = "[fields]\nlevel = { default = 1 }\nslots1 = {}\nslots2 = {}\nready = { formula = '@slots{level}' }"
    game("freeform", f"{build_adopt_line(rules)}\nadd Tor").play("adjust Tor slots1=3\nexpect Tor ready=3")


def test_failed_reminder_is_reported_once_in_status(game):
    rules = """
        [fields]
        hp = {}
        [[reminders]]
        if = "10 / @hp > 1"
        say = "{who} is weak."
        [[reminders]]
        if = "@hp = 0"
        say = "{who} is down."
    """
    campaign = game("freeform", "add Ash\nadd Bo hp=2\nadd Cy")
    campaign.journal.run(build_adopt_line(rules))
    error, *reminders = campaign.journal.status()["pending"]
    assert error.startswith('A reminder cannot be shown. The formula "10 / @hp > 1" (reminders')
    assert error.endswith("fails for Ash. That divides by zero: @hp is 0.")
    assert reminders == ["Ash is down.", "Bo is weak.", "Cy is down."]


@pytest.mark.parametrize("field", ["stores", "fate"])
def test_split_refuses_shared_field(voyage, field):
    voyage.play("track fate --shared").assert_refused(f"split 4 {field}", "cannot be split", f"adjust party {field}+4")


def test_formula_reading_later_field_through_sheet_is_refused(game):
    rules = 'name = "g"\n[fields]\na = { formula = "@sheet.b" }\nb = { formula = "1" }'
    game("freeform").assert_refused(build_adopt_line(rules), "Move it above a")
