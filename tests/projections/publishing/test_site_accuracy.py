"""The site attributes each passage to the right page, labels the GM's secrets, and finds what a reader types."""

import pytest
from selectolax.lexbor import LexborHTMLParser
from support.directories import read_directory_tree


@pytest.fixture
def publish_script(game, tmp_path):
    def read_page_texts(script, gm=False):
        game("freeform", script).journal.publish(tmp_path, gm=gm)
        files = read_directory_tree(tmp_path).items()
        return {path: LexborHTMLParser(text).css_first("main").text() for path, text in files if path.endswith("html")}

    return read_page_texts


@pytest.mark.parametrize("link", ["People/goblin", "goblin#^k3", "goblin's", "Goblins", "the goblins'", "goblin.md"])
def test_link_variant_leads_to_existing_topic(publish_script, link):
    pages = publish_script(f'note "[[{link}]] ahead. [[#Loot]] ![[a.png|90]] [[b.pdf]]"\ntopic goblin Small.')
    assert [path for path in pages if path.startswith("topics/")] == ["topics/goblin.html"]
    assert "ahead. Loot a.png b.pdf" in pages["topics/goblin.html"]


@pytest.mark.parametrize(
    ("name", "text", "is_quoted"),
    [
        ("goblin", "Goblin tracks.", True),
        ("old mill", "Old mill ahead.", True),
        ("Éowyn", "We ask (Éowyn).", True),
        ("St. Ives", "To St. Ives!", True),
        ("Ash", "An ash tree.", False),
        ("Ash", "McAsh and Ashby wait.", False),
        ("Ash", "[[Oak|Ash]] waits.", False),
    ],
)
def test_topic_page_quotes_only_whole_unlinked_mentions(publish_script, name, text, is_quoted):
    pages = publish_script(f'topic "{name}"\nnote "{text} MARKER"')
    assert ("MARKER" in pages[f"topics/{name.lower().replace(' ', '-')}.html"]) == is_quoted


def test_described_variant_stays_separate_topic(game):
    journal = game("freeform", 'topic Reed\ntopic "the Reeds"\nnote [[the Reeds]] [[AC/DC]]').journal
    assert [topic["name"] for topic in journal.topics()] == ["AC/DC", "Reed", "the Reeds"]


def test_public_variant_does_not_disclose_secret_topic(game):
    journal = game("freeform", "topic goblin --secret\nnote [[goblins]]\ntopic goblin HIDDEN").journal
    assert [topic["name"] for topic in journal.players_view().topics()] == ["goblins"]


def test_topic_page_quotes_whole_paragraphs_of_long_note(publish_script):
    filler = "Rain falls. " * 100
    text = f"Dr. [[Marn]] is in. He spies.\\n\\n{filler}\\n\\n## [[Marn]]\\n\\nTall.\\n\\n- Rope\\n- Marn's hat"
    page = publish_script(f'note "{text}\\n\\n%% Plan:\\n\\nMarn dies. %%"', gm=True)["topics/marn.html"]
    assert "Dr. Marn is in. He spies.MarnTall.Marn's hatsecret Marn dies." in page


REUSED_NAME_SCRIPT = """
add Mira
note "[[Mira]] sings. OLD"
note "Mira naps. OLD"
note --by Mira OLD
topic Mira "A bard. OLD"
rename Mira "Old Mira"
add Mira
note "[[Mira]] fights. NEW"
"""


def test_reused_name_leaves_old_notes_on_renamed_page(publish_script):
    pages = publish_script(REUSED_NAME_SCRIPT)
    old_page, new_page = pages["characters/old-mira.html"], pages["characters/mira.html"]
    assert (old_page.count("OLD"), old_page.count("NEW")) == (5, 0)
    assert (new_page.count("OLD"), new_page.count("NEW")) == (0, 1)


def test_about_reused_name_lists_only_own_entries(game):
    journal = game("freeform", REUSED_NAME_SCRIPT).journal
    old_text, new_text = (str(journal.about(name)) for name in ("Old Mira", "Mira"))
    assert (old_text.count("OLD"), "NEW" in old_text, "OLD" in new_text, "NEW" in new_text) == (5, False, False, True)


def test_gm_copy_labels_secret_attributes(publish_script):
    script = "topic Ash --kind person\ntopic Ash --secret --kind vampire --alias Grey\nquest Bell\n"
    pages = publish_script(f"{script}quest Bell --failed --secret\nnote --secret --speaker Imp Hi", gm=True)
    assert "Person (secret: vampire)\nAlso known as Grey (secret)" in pages["topics/ash.html"]
    assert "Open (secret: failed)" in pages["quests/bell.html"]
    assert all(text in pages["index.html"] for text in ("Ash (secret: vampire)", "Bell (secret: failed)"))
    assert "With Imp" not in pages["sessions/prologue.html"]


def test_reveal_appears_in_its_own_session(publish_script):
    pages = publish_script("session\nclue: note --secret The butler.\nsession\nreveal clue\nsession")
    assert "Now revealed, from Session 1\nThe butler." in pages["sessions/session-2.html"]
    assert "butler" not in pages["sessions/session-3.html"]


def test_front_page_has_dice_of_logged_rolls(publish_script):
    rolls = "".join(f"logged-roll --speaker Vex --faces d20:{face} --total {face}\n" for face in range(1, 21))
    assert "20 rolls" in publish_script(rolls)["index.html"]


def test_search_finds_passage_and_opens_at_it(game, tmp_path, open_page):
    filler = "note Rain falls.\n" * 40
    script = f'session Fen\n{filler}note "[[Aldith|the reeve]] has a **silver** bell"\n{filler}quest Ferry Sunk.'
    game("freeform", script).journal.publish(tmp_path)
    page = open_page(f"{tmp_path.as_uri()}/search.html")
    for query in ("aldith silver", "fen silver", '"silver bell"', "“bell”?"):
        page.fill("input", query)
        assert "the reeve has a silver bell" in page.inner_text("#results")
    page.click("#results a")
    page.wait_for_url("**/sessions/*")  # The browser scrolls to the fragment only after the stylesheet has loaded.
    page.wait_for_function("() => document.querySelector(':target').getBoundingClientRect().top < 100")
    assert "silver" in page.inner_text(":target")


def test_reload_of_long_recap_keeps_position(game, tmp_path, open_page):
    journal = game("freeform", "session\nnote Rain falls.\n" * 30).journal
    (path := tmp_path / "recap.html").write_text(journal.recap("all", "html")[0], encoding="utf-8")
    page = open_page(path.as_uri(), viewport={"width": 360, "height": 640})
    page.click("#contents summary")
    page.click("#contents a[href='#session-12']")
    page.reload()
    page.wait_for_function("() => Math.abs(document.querySelector('#session-12').getBoundingClientRect().top) < 60")
