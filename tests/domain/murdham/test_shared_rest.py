"""Rests in one watch have the same outcome as a single `rest`, in any order and grouping."""

import shutil
from random import Random

import pytest
from support.freeze import FROZEN_DIRECTORY

from campaign_journal.journals import Forbidden, Journal

ABILITIES = "str=9 agi=9 wit=9"
PAIR = f"add Mira {ABILITIES}\nadd Tor {ABILITIES} perishables=3 waterskins=2 camping_kits=2\n"
SKILLS = ("bushcraft", "frugal", "lucky", "bargaining", "farming", "storytelling")
SUPPLIES = ("rations", "perishables", "waterskins", "camping_kits", "cooking_kits")
WEATHERS = ("clear", "rain", "hot", "cold")


def create_setup_script(rng, names):
    """Return a script that adds a random party, with followers, animals and a stash, in one or two places."""
    lines = ["add Cart --stash rations=5 water=5"]
    for index, name in enumerate(names):
        fields = [f"{ability}={rng.choice((1, 5, 8, 8))} max_{ability}=9" for ability in ("str", "agi", "wit")]
        fields += [f"{supply}={rng.choice((0, 0, 1, 3))}" for supply in SUPPLIES]
        fields += [f"coins={rng.choice((0, 2, 4, 7, 30))} health={rng.randint(1, 5)} omens=0 max_omens=2"]
        fields += [f"skills={','.join(rng.sample(SKILLS, rng.randint(0, 3)))}"]
        if index and rng.random() < 0.4:
            fields.append(f"follows={rng.choice(names[:index])} wage=1 animal={rng.choice(('yes', 'no'))}")
        lines += [f"add {name} {' '.join(fields)}", f"afflict {name} cramp --until rest"]
    lines += [f"weather {rng.choice(WEATHERS)}", f"rule partial_rest={rng.choice(('yes', 'no'))}"]
    lines += [f"go Oakby {' '.join(rng.sample(names, rng.choice((1, len(names)))))} --town"] * rng.randint(0, 1)
    return "\n".join(lines)


def get_outcome(campaign):
    sheet = campaign.journal.sheet()
    return sheet["clock"], sheet["characters"]


def create_fixed_dice_runner(campaign, faces):
    """Return a function that runs a line, with each character's dice all showing that character's entry in `faces`."""

    def run_line(line):
        dice = [] if "--dice" in line else campaign.journal.run(f"{line} --dry-run").to_json()["dice"]
        campaign.journal.run(line + "".join(f" --dice {die['who']}:{faces[die['who']]}" for die in dice))

    return run_line


@pytest.mark.parametrize("seed", range(60))
def test_rests_in_any_grouping_match_single_rest(game, seed):
    rng = Random(seed)
    names = [f"P{index}" for index in range(rng.randint(2, 6))]
    setup = create_setup_script(rng, names) + f'\nadd Scout {ABILITIES} gear="warm clothes"'
    combined, separate = game("murdham", setup), game("murdham", setup)
    faces = {name: rng.randint(1, 4) for name in names}
    options = {
        name: rng.choice(("", "", f"--skip {name}:sleep", f"--skip {name}:eat", f"--restore {name}:wit"))
        for name in names
    }
    if storytellers := [name for name in names if "storytelling" in combined.sheet(name)["skills"]]:
        options[storytellers[0]] += f" --perform {storytellers[0]}"
    flags = rng.choice(("", "", "--camp", "--no-share"))
    can_forage = combined.sheet("Scout")["place"] == "the wilds"
    scout_line = rng.choice(
        ("watch guard Scout", f"forage Scout --dice {rng.choice((2, 6))}" if can_forage else "watch wait Scout")
    )

    def format_rest(group):
        return f"rest {' '.join(group)} --alone {flags} {' '.join(options[name] for name in group)}"

    for line in (scout_line, format_rest(names)):
        create_fixed_dice_runner(combined, faces)(line)
    groups = {}
    for name in rng.sample(names, len(names)):
        groups.setdefault(rng.randrange(len(names)), []).append(name)
    lines = [scout_line, *map(format_rest, groups.values())]
    for line in rng.sample(lines, len(lines)):
        create_fixed_dice_runner(separate, faces)(line)

    assert get_outcome(separate) == get_outcome(combined)
    assert separate.journal.verify()["drifted"] == []
    assert get_outcome(replay_export(game, separate)) == get_outcome(combined)


def replay_export(game, campaign):
    script = "".join(campaign.journal.export("script"))
    return game("murdham", script.partition("\n")[2])


def test_seat_receipts_report_the_pending_rest_then_the_outcome(game):
    campaign = game("murdham", PAIR)
    first = str(campaign.journal.seat("Mira").run("rest"))
    assert "Mira settles down to rest until the watch ends.\n  Still to act: Tor." in first
    assert campaign.journal.status()["resting"] == ["Mira"]
    assert "Mira rests well: Tor's perishable ration" in str(campaign.journal.seat("Tor").run("rest"))


def test_recap_of_separate_rests_matches_one_rest(game):
    recaps = [game("murdham", PAIR + lines).journal.recap(format="text") for lines in ("rest", "rest Tor\nrest Mira")]
    assert recaps[0] == recaps[1]


def test_recap_includes_cause_of_pending_rest(game):
    recap = game("murdham", PAIR + 'rest Mira --for "a fever"\nrest Tor').journal.recap(format="text")[0]
    assert "Mira settles down to rest until the watch ends (a fever)." in recap


def test_correction_of_a_supply_reaches_a_companion(game):
    campaign = game("murdham", PAIR + "rest Mira\nrest Tor\nexpect Mira str=9")
    campaign.play("insert 4 -- adjust Tor perishables=1\nexpect Mira str=8\nundo\nexpect Mira str=9")


def test_undo_of_the_last_action_makes_the_rest_pending_again(game):
    campaign = game("murdham", PAIR + "rest Mira\nwatch guard Tor\nexpect Mira str=8")
    campaign.play("undo\nexpect Mira str=9\nrest Tor\nexpect Mira str=9\nexpect watch=afternoon")


def test_cold_die_is_typed_by_the_resting_character(game):
    game("murdham", PAIR + "weather cold\nrest Mira --dice 3\nrest Tor --dice 1\nexpect Mira health=6")


def test_milking_includes_an_animal_that_began_to_rest_earlier(game):
    campaign = game("murdham", f"add Goat {ABILITIES} animal=yes\nadd Nan {ABILITIES} skills=farming\n{PAIR}")
    campaign.play("adjust Tor perishables=0\nrest Goat\nrest Nan --milk Goat\nrest\nexpect Nan str=9")


def test_second_storyteller_in_one_camp_is_refused(game):
    campaign = game("murdham", PAIR + "adjust party skills+storytelling\nrest Mira --perform Mira")
    campaign.assert_refused("rest Tor --perform Tor", "Mira already performs")


@pytest.mark.parametrize("line", ["away Tor", "die Tor", "go Far Mira --wild", "downtime Tor --force --why so"])
def test_pending_rest_is_resolved_when_no_one_can_join(game, line):
    campaign = game("murdham", PAIR + "adjust Tor coins=64\nadjust Mira mana=0 max_mana=6 rations=9\nrest Mira")
    assert "Mira rests badly" in campaign.run_and_render(line)
    assert campaign.journal.status()["resting"] == []


def test_character_who_dies_during_a_pending_rest_shares_nothing(game):
    game("murdham", PAIR + "rest Tor\ndie Tor\nrest Mira\nexpect Mira str=8\nexpect Tor perishables=3")


def test_no_share_neither_gives_nor_takes(game):
    game("murdham", PAIR + "rest Tor --no-share\nrest Mira\nexpect Mira str=8\nexpect Tor str=9")


def test_seat_cannot_end_the_rest_early(game):
    with pytest.raises(Forbidden, match="--now"):
        game("murdham", PAIR).journal.seat("Mira").run("rest --now")


def test_rest_stored_by_an_earlier_release_exports_as_immediate(tmp_path):
    with Journal.open(shutil.copy(FROZEN_DIRECTORY / "format-1" / "murdham-skills.db", tmp_path)) as journal:
        assert "\nrest Osric --now\n" in "".join(journal.export("script"))
