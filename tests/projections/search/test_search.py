"""Topics, quests, `about` and `search`."""

from contextlib import suppress
from random import Random

import pytest

from campaign_journal.journals import JournalError, Refusal

FEN_SCRIPT = """add Mira str=9 agi=7 wit=8
session One
go Oakby --town
note "[[Aldith|The reeve]] has a job."
topic Aldith --kind Person --alias "the reeve" "The reeve of [[Oakby]]."
quest "Return the bell" "[[the reeve]] pays."
session Two
watch travel --to "Reed Fen" --wild
adjust Mira health-2 --for "[[Grendel]]'s bite" --why "he serves [[the Drowned Men]]"
"""


def get_topic_names(views):
    return [topic["name"] for topic in views.topics()]


@pytest.fixture
def fen(game):
    return game("murdham", FEN_SCRIPT)


def test_topics_include_links_causes_and_places(fen):
    assert [(topic["name"], topic["kind"], topic["secret"]) for topic in fen.journal.topics()] == [
        ("Aldith", "person", False),
        ("Grendel", "", False),
        ("Oakby", "place", False),
        ("Reed Fen", "place", False),
        ("the Drowned Men", "", True),
    ]
    assert "the Drowned Men" not in get_topic_names(fen.journal.players_view())


def test_about_lists_entries_in_history_order_with_headings(fen):
    fen.play('note "Aldith lies."\nnote Aldithson')
    fen.play("note --speaker Aldith Never.\ninsert 5 -- note [[aldith]]!")
    view = fen.journal.about("THE REEVE")
    assert (view["name"], view["description"]) == ("Aldith", "The reeve of [[Oakby]].")
    assert [entry["entry"] for entry in view["entries"]] == [14, 5, 6, 7, 11, 13]
    assert [(entry["session"], entry["heading"]) for entry in view["entries"][::5]] == [
        (1, "Day 1, morning, Oakby"),
        (2, "Day 1, afternoon, Reed Fen"),
    ]
    with pytest.raises(Refusal, match="Did you mean Aldith"):
        fen.journal.about("Aldoth")


def test_about_resolves_former_character_name(fen):
    fen.play('note "[[Mira]] sings."\nrename Mira Wren\nnote "[[Wren]] stops."')
    view = fen.journal.about("Mira")
    assert (view["name"], view["kind"], view["aliases"]) == ("Wren", "character", ["Mira"])
    assert [entry["entry"] for entry in view["entries"]] == [2, 4, 9, 10, 11, 12, 13]


def test_secret_alias_merges_topics_only_for_gm(fen):
    fen.play("topic Aldith --alias Grendel --secret")
    assert fen.journal.about("Grendel")["name"] == "Aldith"
    assert fen.journal.players_view().about("Grendel")["name"] == "Grendel"
    fen.play("reveal 11")
    assert fen.journal.players_view().about("Grendel")["name"] == "Aldith"
    fen.assert_refused("topic Aldith --alias Mira", "is a character")


@pytest.mark.parametrize("words", ["zoe SOREN", "ZOË søren", "strasse", "l'été", "ΟΔΟΣ", "50%", "(a|b)*"])
def test_search_matches_literal_words_ignoring_case_and_diacritics(game, words):
    campaign = game("freeform", 'note Zoe a b 50\nnote --speaker Søren "Zoë: Straße, l’été, οδός, 50% (a|b)*"')
    assert [entry["entry"] for entry in campaign.journal.search(words)] == [3]


def test_status_lists_quest_until_closed(fen):
    assert fen.journal.status()["lines"][1] == "  Quest: Return the bell"
    fen.assert_refused('quest "return the bell"', "open already").assert_refused("quest Bake --done", "no quest")
    assert "More on “Return the bell”: It is heavy." in fen.run_and_render('quest "return the bell" It is heavy.')
    fen.play("quest ret --failed")
    assert (fen.journal.status()["quests"], fen.journal.quests()[0]["status"]) == ([], "failed")
    fen.play("undo")
    assert fen.journal.about("Return")["status"] == "open"


def test_quest_summary_includes_objective_and_latest_update(game):
    campaign = game("freeform", "quest Bell Find it")

    def play_and_get_summary(line):
        return campaign.play(line).journal.answer("topics").splitlines()[1].strip()

    assert play_and_get_summary("quest Bell It sank.") == "Bell (open): Find it. Latest: It sank."
    assert play_and_get_summary("quest Bell --failed Lost.") == "Bell (failed): Find it. In the end: Lost."
    assert play_and_get_summary("quest Bell") == "Bell (open): Find it"
    assert play_and_get_summary("quest Bell --secret A fake.") == "Bell (open): Find it. Latest: (secret) A fake."


def test_alias_does_not_merge_quests(game):
    campaign = game("freeform", "quest Bell\ntopic Bell --alias Gong\nquest Gong\nquest Gong --done")
    assert [(quest["title"], quest["status"]) for quest in campaign.journal.quests()] == [
        ("Bell", "open"),
        ("Gong", "done"),
    ]


def test_topics_are_grouped_under_kind_headings(game):
    campaign = game(
        "freeform", "".join(f"topic A{kind} --kind {kind}\n" for kind in ("city", "npc", "person", "witch"))
    )
    assert campaign.journal.answer("topics").splitlines()[::2] == ["People", "Cities", "NPCs", "Witches"]


def test_closing_secret_quest_stays_secret(game):
    campaign = game("freeform", "quest Heist --secret\nquest Heist --done")
    players = campaign.journal.players_view()
    assert (players.quests(), len([*players.log()])) == ([], 1)
    campaign.play("reveal 2")
    assert players.status()["quests"] == ["Heist"]
    campaign.play("reveal 3")
    assert (players.status()["quests"], players.quests()[0]["status"]) == ([], "done")


def test_hiding_quest_with_public_outcome_is_refused(game):
    campaign = game("freeform", "quest Heist\nquest Heist --done")
    campaign.assert_refused("amend 2 -- quest Heist --secret", "players have not heard").assert_refused(
        "undo 2", "no longer work"
    )


def test_completion_includes_topics_and_quests(fen):
    assert fen.journal.complete("note They leave [[re") == [
        f"note They leave [[{name}]]" for name in ("Return the bell", "Reed Fen")
    ]
    assert fen.journal.complete("quest R") == ['quest "Return the bell"']
    assert fen.journal.complete('about "the D') == ['about "the Drowned Men"']
    assert fen.journal.seat("Mira").complete('about "the D') == []


def test_search_index_reflects_corrections_across_blocks(game):
    campaign = game("freeform", "note [[Old]]\nnote --secret [[Hidden]]\n" + "roll d6\n" * 250 + "note [[New]]")
    players = campaign.journal.players_view()
    assert get_topic_names(players) == ["New", "Old"]
    campaign.play("amend 2 -- note [[Elder]]\nreveal 3")
    assert get_topic_names(players) == ["Elder", "Hidden", "New"]
    assert [(entry["entry"], entry["text"]) for entry in players.search("elder")] == [(None, "[[Elder]]")]
    assert campaign.journal.verify()["drifted"] == []


WORDS = ("Aldith", "aldith", "Reeve", "Bell", "BELL", "Fen", "Mira")


def generate_line(rng):
    first_name, second_name = rng.choices(WORDS, k=2)
    return rng.choice(
        [
            f"note {first_name} and [[{second_name}]]",
            f"topic {first_name} --kind {rng.choice(['person', 'place'])} --alias {second_name}",
            f"topic {first_name} of [[{second_name}]]",
            f"quest {first_name} for [[{second_name}]]",
            f"quest {first_name} --{rng.choice(['done', 'failed'])}",
        ]
    )


def collect_player_output(journal):
    players = journal.players_view()
    lines = ("status", "topics", "log", *(f"{verb} {word[:3]}" for word in WORDS for verb in ("about", "search")))
    return [players.topics(), players.quests(), players.complete("about "), *map(players.answer, lines)]


@pytest.mark.parametrize("seed", range(6))
def test_player_queries_are_independent_of_secrets(game, seed):
    rng = Random(seed)
    without_secrets, with_secrets = (game("freeform", "add Mira").journal for _ in range(2))
    for _ in range(rng.choice([8, 30, 130])):
        with suppress(JournalError):
            with_secrets.run(f"{generate_line(rng)} --secret")
        with suppress(JournalError):
            line = generate_line(rng)
            without_secrets.run(line)
            public_flag = "" if line.startswith("note") else "--public"
            assert with_secrets.run(f'{line} {public_flag} --why "[[{rng.choice(WORDS)}]]"')
    assert collect_player_output(with_secrets) == collect_player_output(without_secrets)
    assert with_secrets.topics() != without_secrets.topics()


@pytest.mark.parametrize("seed", range(8))
def test_topic_addition_inherits_secrecy_in_script_as_in_single_commands(game, seed):
    rng, names = Random(seed), ["Aldith", "Grendel", "Oakby", "Bell", "Fen"]
    templates = [
        *("topic {0} text --secret", "topic {0} text", "topic {0} --alias {1} --secret", "quest {0} {1}", "undo"),
        *('note "[[{0}]] %%[[{1}]]%%"', 'note "[[{0}]]" --why "[[{1}]]"', 'note "[[{0}]]" --secret'),
    ]
    typed, lines = game("freeform", "note filler\n" * 90).journal, []
    for _ in range(25):
        name, other_name = rng.sample(names, 2)
        line = rng.choice(templates).format(name, other_name)
        was_secret = name in {topic["name"] for topic in typed.topics() if topic["secret"] and not topic["aliases"]}
        with suppress(JournalError):
            receipt = typed.run(line)
            lines.append(line)
            assert not (was_secret and line == f"topic {name} text") or receipt.events[0].secret
    played = game("freeform", "note filler\n" * 90 + "\n".join(lines)).journal
    assert [*played.log("all")] == [*typed.log("all")]


@pytest.mark.parametrize("later_entry_count", [0, 100], ids=["open block", "stored block"])
def test_about_words_entry_of_rule_file_game_as_log_does(game, later_entry_count):
    journal = game("5e", "add Vex class=rogue hp=9\n" + "roll d6\n" * later_entry_count).journal
    for views in (journal, journal.players_view()):
        assert views.about("Vex")["entries"][0]["text"] == "Vex joins the story: class rogue, level 1, HP 9/9."


def test_players_search_of_full_block_matches_search_after_rebuild(game):
    day = """note "Bell one %%hush%%"
note "Bell two"
note "Bell hush" --secret
roll d6 --for "the bell" --why hush
watch travel --to "Bell Fen" --wild
rest
"""
    journal = game("murdham", "add Mira str=9 agi=7 wit=8 rations=50 waterskins=50 camping_kits=1\n" + day * 18).journal
    results = [*journal.players_view().search("bell")]
    journal.rebuild()
    assert results == [*journal.players_view().search("bell")]
    assert len(results) == 4 * 18
    assert "hush" not in str(results)
