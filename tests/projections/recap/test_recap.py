"""What a recap includes, summarizes and omits."""

import json

import pytest
from support.helpers import read_example_script

from campaign_journal.journals import Journal, Refusal, UsageError

FORMATS = ("md", "html", "discord", "text")
PARTY_SCRIPT = "".join(
    f"add {name} str=9 agi=9 wit=9 rations=5 waterskins=5 camping_kits=1\n" for name in ("Mira", "Tor", "Ash")
)
SESSION_SCRIPT = f"{PARTY_SCRIPT}session Outing --date 2027-01-02\n"
TRAVEL_DAY_SCRIPT = "watch travel\nwatch travel\nrest\n"


def render_text_recap(campaign, session=None, gm=False):
    return campaign.journal.recap(session, "text", gm)[0]


@pytest.fixture
def play_example(game):
    def play_script(rules):
        return game(
            rules, "\n".join(line for line in read_example_script(rules).splitlines() if not line.startswith("new "))
        )

    return play_script


def test_header_has_title_date_cast_days_and_places(play_example):
    assert render_text_recap(play_example("murdham"), 2).splitlines()[:7] == [
        "Session 2: What the sexton kept",
        "===============================",
        "",
        "Test",
        "21 November 2026",
        "With Mira, Tor, Ash and Biscuit",
        "Days 3 to 5 · the drowned chapel, the Salt Flats and Oakby",
    ]


def test_routine_days_are_summarized_in_one_sentence(game):
    recap = render_text_recap(game("murdham", f"{SESSION_SCRIPT}{TRAVEL_DAY_SCRIPT * 3}note A tower."))
    assert "Days 1 to 3 · the wilds\n" in recap
    assert "\nThree days on the road, fed and rested.\n" in recap
    assert recap.index("Three days") < recap.index("Day 4") < recap.rindex("A tower.")
    assert "- Mira: rations 5 → 2, water 5 → 2" in recap


def test_route_ends_at_last_arrival(game):
    legs = "".join(f"watch travel --to {place} --wild\nwatch travel\nrest\n" for place in ("Fen", "Moor", "Fen"))
    assert "The companions reach Fen, then Moor, then Fen again." in render_text_recap(
        game("murdham", SESSION_SCRIPT + legs)
    )


def test_hunger_and_death_are_highlighted(game):
    script = f"{SESSION_SCRIPT}{TRAVEL_DAY_SCRIPT * 2}adjust Tor str=1\nrest --skip Tor:eat"
    recap = game("murdham", script).journal.recap()[0]
    assert "Two days on the road, fed and rested." in recap
    assert "Mira rests well. **Tor rests badly: fasting.** **Tor dies, with no STR left.** Ash rests well." in recap
    assert "- **Tor:** dead; STR 9 → 0" in recap


def test_open_items_reflect_end_of_session(play_example):
    campaign = play_example("murdham")
    assert "Mira, Tor and Ash each have 1 advancement to spend." in render_text_recap(campaign, 2)
    assert "The water will last 1 more day." in render_text_recap(campaign, 2)
    assert "to spend" not in render_text_recap(campaign, 3)


def test_sunder_recap_includes_crafting_and_open_items(play_example, game):
    recap = play_example("sunder").journal.recap(1)[0]
    assert "**Lio finishes the rope bridge.**" in recap
    assert "keeps watch" not in recap
    assert "GM's to adjust" not in recap
    script = (
        "add Lio marks=6 nerve=9 heart=9 knacks=weaving\nshort-rest\ncraft Lio net --using weaving --needs 5 --dice 7,2"
    )
    recap = render_text_recap(game("sunder", f"{script}\nend-rest\nadjust Lio marks-4\nlong-rest"))
    for open_item in ("Unfinished: net, 2 of 5.", "A Long Rest is still under way.", "Lio is down to 2 of 6 Marks."):
        assert f"- {open_item}" in recap


@pytest.mark.parametrize("format", FORMATS)
def test_reversed_corrections_give_same_player_recap_as_direct_play(game, format):
    script = f"{SESSION_SCRIPT}forage Mira --dice %s\nwatch wait\nrest\n"
    corrected = game("murdham", script % 3).play("note Oops\nundo\namend 6 --dice 2 --why misread\nundo")
    assert corrected.journal.recap("all", format) == game("murdham", script % 3).journal.recap("all", format)


def test_gm_recap_includes_secrets_reasons_and_later_corrections(play_example):
    campaign = play_example("freeform").play("amend 9 --dice 1,6 --why misread\ninsert 5 -- note Early")
    gm_only_texts = (
        "(secret) The GM rolls 17",
        "(Why: it smelt the lamp)",
        "By entry 19: Entry 9 amended",
        "Why: misread",
        "Entry 20 inserted",
    )
    for expected in gm_only_texts:
        assert expected in render_text_recap(campaign, 1, gm=True)
        assert expected in render_text_recap(campaign, "all", gm=True)
        assert expected not in render_text_recap(campaign, 1)
    assert "By entry 19" in render_text_recap(campaign, 2, gm=True)


def test_whole_campaign_has_chapter_per_session(play_example):
    recap = play_example("murdham").journal.recap("all")[0]
    chapters = [line.split(":")[0] for line in recap.splitlines() if line.startswith("## ")]
    assert chapters[:5] == ["## Prologue", *(f"## Session {n}" for n in range(1, 5))]
    assert recap.count("For next time") == 1


def test_long_message_run_is_sampled_with_highlights(game):
    chat = [f"note --speaker {'AB'[n % 2]} ok {n}" for n in range(200)]
    chat[50] = "note --speaker Sage The gate opens only for those who have lost something."
    chat[90] = "logged-roll --faces d20:20 --total 25 --for stealth --speaker A"
    chat[91] = "logged-roll 2d20kh --faces d20:1,d20:12 --total 12 --speaker B"
    chat[120] = "note The GM sums up."
    recap = render_text_recap(game("freeform", "\n".join(chat)))
    assert "197 messages and 2 rolls, from" in recap
    assert "│ Sage: The gate opens only" in recap
    assert "A rolls a natural 20 (25 in all) for stealth." in recap
    assert "A natural 1!" not in recap
    assert "│ The GM sums up." in recap
    assert recap.count("│") < 12


def test_gm_notes_are_sampled_only_among_many_imported_messages(game):
    notes = "".join(f"note Context {n}.\n" for n in range(40))
    assert render_text_recap(game("freeform", notes + "roll d6\n" * 40)).count("│ Context") == 40
    assert render_text_recap(game("freeform", notes + "note --speaker A hi\n" * 40)).count("│ Context") < 10


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("rules", ["murdham", "sunder", "freeform"])
def test_empty_campaign_shows_placeholder(game, rules, format):
    for session in (None, "all"):
        assert "Nothing has happened yet." in game(rules).journal.recap(session, format, gm=True)[0]


def test_recap_rejects_unknown_format(game):
    journal = game("freeform").journal
    with pytest.raises(UsageError, match="md, html, discord or text"):
        journal.recap(format="pdf")


def test_recap_rejects_unknown_session(game):
    journal = game("freeform").journal
    with pytest.raises(Refusal, match="no game session 3"):
        journal.recap(3)


def test_recap_command_infers_format_and_separates_discord_messages(shell):
    with Journal.create(shell.directory / "campaign.db", "Long", "freeform") as journal:
        journal.play(f"note {'word ' * 300}\n" * 2)
        parts = journal.recap(format="discord")
    assert shell("recap", "-o", "out.html") == "Wrote out.html.\n"
    assert (shell.directory / "out.html").read_text("utf-8").startswith("<!doctype html>")
    assert json.loads(shell("recap", "--format", "discord", "--json"))["parts"] == parts
    assert f"-------- message 2 of 2 --------\n\n{parts[1]}\n" in shell("recap", "--format", "discord")
