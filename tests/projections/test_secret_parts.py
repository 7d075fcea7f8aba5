"""Players get the same output, by every route, whether or not a note has `%%` secret parts."""

import json
from random import Random

import pytest
from selectolax.lexbor import LexborHTMLParser
from support.directories import read_directory_tree

from campaign_journal.domain.secret_parts import remove_secret_parts
from campaign_journal.domain.verbs import Note
from campaign_journal.journals import Refusal
from campaign_journal.journals.feed import FeedCursor, read_feed

PARAGRAPHS = ["[[Ash]] waits.", "**Rain** on [[Oakby|the town]].", "- one\\n- [[goblins]]"]
SECRET_PARTS = [
    "{} %% HIDDEN [[Grey Hand]] %%",
    "%% HIDDEN %%\\n\\n{}",
    "{}\\n\\n%%\\n# HIDDEN\\n\\n[[the goblin]]",
    "{}\\n- %% HIDDEN [[Mira]] %%",
]
QUERIES = ["log --all", "topics", "search HIDDEN", "search a", "about Ash", "status", "recap --all --brief"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A %% x %% b %%y%%.", "A b."),
        ("A\n%% x\n\ny %%\nB", "A\nB"),
        ("A\n\n%% x %%\n\nB", "A\n\nB"),
        ("- a\n- %% x %%\n- b", "- a\n- b"),
        ("> a\n> %% x %%\n> b", "> a\n> b"),
        ("A %% x %%%% y %% b %% z", "A b"),
        ("5% or 10%", "5% or 10%"),
    ],
)
def test_removal_leaves_no_gap(text, expected):
    assert remove_secret_parts(text) == expected


def play_campaign(game, seed, has_secret_parts):
    """Return a journal whose public text depends only on `seed`."""
    rng, journal = Random(seed), game("freeform", "add Mira hp=5\nsession\ntopic Ash").journal

    def add_secret_part(text):
        template = rng.choice(SECRET_PARTS)
        return f'"{template.format(text) if has_secret_parts else text}"'

    for index in range(10):
        verb = rng.choice(["note", "note --by Mira", "note --speaker Vex", "topic Ash", f"quest Q{index}"])
        text = rng.choice(PARAGRAPHS)
        number = journal.run(f"{verb} {add_secret_part(text)}").entry
        if index % 3 == 0:
            journal.run(f"amend {number} -- {verb} {add_secret_part(text + ' Later.')}")
        elif has_secret_parts and index % 3 == 1:
            journal.run(f'amend {number} -- {verb} "{text} %% HIDDEN {index} %%"')
    secret_number = journal.run(f"note --secret {add_secret_part('Told later.')}").entry
    journal.play("session")
    journal.run(f"reveal {secret_number}")
    journal.run("note Oops --by Mira")
    if has_secret_parts:
        journal.run('note "%% HIDDEN %%"')
    return journal


def observe_as_player(journal, directory):
    view, seat = journal.players_view(), journal.seat("Mira")
    service = view.get_query_service()
    _, events = read_feed(service, FeedCursor(1, service.history.read_entry_hash(1)))
    for format in ("site", "obsidian"):
        journal.publish(directory / format, format)
    return [
        [event for _, event in events],
        [str(seat.answer(query)) for query in QUERIES],
        [view.recap("all", format) for format in ("md", "html", "discord", "text")],
        [list(view.log("all")), view.topics(), view.quests(), view.about("Ash")],
        read_directory_tree(directory),
        [seat.run(line).to_json() for line in ("note Mine.", "undo")],
    ]


@pytest.mark.parametrize("seed", range(3))
def test_player_output_is_independent_of_secret_parts(game, tmp_path, seed):
    journal = play_campaign(game, seed, True)
    observations = observe_as_player(journal, tmp_path / "with")
    assert observations == observe_as_player(play_campaign(game, seed, False), tmp_path / "without")
    assert "HIDDEN" not in json.dumps(observations[1:]).replace("search HIDDEN", "")
    assert "HIDDEN" in journal.recap("all", gm=True)[0]


def test_gm_recap_labels_each_line_of_secret_part(game):
    journal = game("freeform", 'note "Open. %% One\\n\\n- two %% Open."').journal
    assert "│ Open. (secret: One)\n│ \n│ - (secret: two) Open." in journal.recap(format="text", gm=True)[0]
    page = LexborHTMLParser(journal.recap(format="html", gm=True)[0])
    assert [node.text() for node in page.css("blockquote .secret-part")] == ["secret One", "secret two"]


def test_topic_linked_only_in_secret_part_stays_secret(game):
    journal = game("freeform", 'topic Ash\nnote "A %% [[Grey Hand]] %%"\ntopic "Grey Hand" A cult.').journal
    assert [topic["name"] for topic in journal.players_view().topics()] == ["Ash"]


def test_seat_cannot_write_secret_part(game):
    with pytest.raises(Refusal, match="Only the GM can write a secret part"):
        game("freeform", "add Mira").journal.seat("Mira").record(Note(text="A %% b %%"))


def test_quest_update_with_only_secret_parts_is_refused(game):
    game("freeform", "quest Bell").assert_refused('quest Bell "%% b %%"', "empty update")


def test_reveal_refuses_note_with_only_secret_parts(game):
    game("freeform", 'note "%% b %%"').assert_refused("reveal 2", "between %% marks")


@pytest.mark.parametrize(
    "line",
    [
        'adjust Mira hp-1 --for "a bribe %% a trap %%"',
        'roll d20 --for "a search %% for nothing"',
        'session "Two%%the betrayal%%"',
        'die Mira "a fall %% pushed %%"',
        'topic Ash --alias "%% the spy %%"',
        'adjust Mira "gear+ring %% cursed %%"',
        'amend 3 --for "a bribe %% a trap %%"',
        'insert 3 -- roll d6 --for "%% a trap %%"',
    ],
)
def test_secret_part_outside_markdown_text_is_refused(game, line):
    game("freeform", "add Mira hp=5\nadjust Mira hp-1").assert_refused(line, "the players would read it")


@pytest.mark.parametrize(
    "line", ['roll d20 --for "100%% sure"', "roll d%%2", 'roll d6 --why "%% a %%"', 'logged-roll d6 --for "%% a %%"']
)
def test_percent_signs_that_start_no_public_secret_part_are_accepted(game, line):
    assert game("freeform", "add Mira").journal.run(line).entry == 3


@pytest.mark.parametrize("name", ["the Grey Hand", "Grey Hands", "Factions/Grey Hand"])
def test_addition_to_variant_of_secret_topic_is_secret(game, name):
    journal = game("freeform", f'topic "Grey Hand" --secret\ntopic "{name}" A cult.').journal
    assert journal.players_view().topics() == []


def test_public_variant_of_secret_topic_stays_public_in_script_export(game):
    journal = game("freeform", "topic goblin --secret\ntopic goblins --public\ntopic goblins Many.").journal
    script = "".join(journal.export("script")).partition("\n")[2]
    for copy in journal, game("freeform", script).journal:
        assert [topic["description"] for topic in copy.players_view().topics()] == ["Many."]


@pytest.mark.parametrize(("option", "expected_names"), [("", []), ("--public", ["Ash"])])
def test_topic_with_only_secret_parts_is_secret_unless_public(game, option, expected_names):
    journal = game("freeform", f'topic Ash {option} "%% the spy %%"').journal
    assert [topic["name"] for topic in journal.players_view().topics()] == expected_names
    assert [topic["secret"] for topic in journal.topics()] == [not expected_names]
