"""Published pages: their content, links and file names, and the exclusion of secrets."""

import json
import posixpath
import re
from contextlib import suppress
from pathlib import PurePosixPath
from random import Random
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser
from support.browser import FIND_LAYOUT_FAULTS
from support.directories import read_directory_tree
from support.helpers import requires_permission_bits

from campaign_journal.domain.verbs import Add, Note
from campaign_journal.journals import Journal, JournalError, Refusal, UsageError
from campaign_journal.projections.file_names import make_file_stem

FORMATS = ("site", "obsidian")
SCRIPT_LINES = [
    "add Mira str=9 agi=9 wit=9",
    "add Tor str=9 agi=9 wit=9",
    'session "The bell" --date 2027-01-02',
    "go Oakby --town",
    'note "[[Aldith|The reeve]] will pay to have the bell of Zoë Sø stopped. Map: https://example.org/map"',
    'adjust Tor health-8 --for "[[Aldith]]\'s dog"',
    'session "The fen" --date 2027-01-09',
    'watch travel --to "Reed Fen" --wild',
    'note --by Mira "I do not trust [[aldith]], nor does [[Tor]]."',
    'topic Aldith --kind person "The reeve of [[Oakby]]."',
    'quest "Silence the bell" "Before the new moon."',
    'quest "Find the ferry"',
    'quest "Find the ferry" --done "It was sunk."',
]
SECRET_SCRIPT = """
note --secret "[[The Drowned King]] has [[Aldith]] in thrall. HIDDEN"
roll d20 --secret --by Mira --for "[[HIDDEN]]" --why HIDDEN
topic Aldith --secret --kind HIDDEN "HIDDEN"
topic "Oakby?" --secret "Its file would be called like that of another."
quest "HIDDEN" --secret "Kill [[Aldith]]."
"""


@pytest.fixture
def journal(game):
    return game("murdham", "\n".join(SCRIPT_LINES)).journal


@pytest.fixture
def publish_and_read(tmp_path_factory):
    def read_published_files(journal, *options):
        journal.publish(directory := tmp_path_factory.mktemp("published"), *options)
        return read_directory_tree(directory)

    return read_published_files


def get_linked_paths(path, html):
    """Return the site-relative paths that `html`, the page at `path`, links to."""
    hrefs = {href.attributes["href"] for href in LexborHTMLParser(html).css("main a[href]")}
    directory = PurePosixPath(path).parent
    return {
        re.sub(r"^\w+/\.\./", "", str(directory / unquote(href)))
        for href in hrefs
        if not href.startswith(("#", "https:"))
    }


def test_site_pages_link_in_both_directions(journal, publish_and_read):
    site = publish_and_read(journal)
    links = {path: get_linked_paths(path, text) for path, text in site.items() if path.endswith(".html")}
    pages = {path for path in links if "/" in path}
    assert pages >= {
        *("sessions/session-1.html", "sessions/session-2.html", "characters/mira.html", "characters/tor.html"),
        *("topics/aldith.html", "topics/oakby.html", "topics/reed-fen.html"),
        *("quests/silence-the-bell.html", "quests/find-the-ferry.html"),
    }
    assert links["index.html"] == pages
    for path in pages:
        assert links[path] <= pages
        assert all(path in links[other] for other in links[path]), path


def test_topic_page_quotes_passages_with_headings(journal, publish_and_read):
    page = LexborHTMLParser(publish_and_read(journal)["topics/aldith.html"])
    assert [node.text().strip() for node in page.css("main > h2, main > blockquote, main > p:not([class])")] == [
        "The reeve of Oakby.",
        "Session 1: The bell · Day 1 · Oakby",
        "The reeve will pay to have the bell of Zoë Sø stopped. Map: https://example.org/map",
        "Tor loses 8 health to Aldith's dog.",
        "Session 2: The fen · Day 1 · Reed Fen",
        "Mira I do not trust aldith, nor does Tor.",
        "About Aldith: The reeve of Oakby.",
    ]


def test_unlinked_mention_links_topic_with_session(game, publish_and_read):
    script = 'add A str=9 agi=9 wit=9\ntopic Ash --alias "the smith"\nsession\ngo Oakby --town'
    site = publish_and_read(game("murdham", f"{script}\nnote The smith waves.\nnote ash").journal)
    assert [node.text() for node in LexborHTMLParser(site["topics/ash.html"]).css("blockquote")] == ["The smith waves."]
    assert "A reaches Oakby." in site["topics/oakby.html"]
    assert "topics/ash.html" in get_linked_paths("sessions/session-1.html", site["sessions/session-1.html"])


def test_front_page_lists_quests_sessions_and_topics(journal, publish_and_read):
    page = LexborHTMLParser(publish_and_read(journal)["index.html"])
    lists = {
        node.css_first("h2").text(): [item.text().strip() for item in node.css("li")] for node in page.css(".facts")
    }
    assert next(iter(lists.items())) == ("Open quests", ["Silence the bell: Before the new moon."])
    assert lists["The story so far"][1].startswith("Session 1: The bell: Mira and Tor reach Oakby. The reeve will pay")
    assert "The quest “Find the ferry” is done." in lists["The story so far"][0]
    assert (lists["People"], lists["Quests done"]) == (
        ["Aldith: The reeve of Oakby."],
        ["Find the ferry: It was sunk."],
    )


def test_vault_has_resolvable_wikilinks_and_properties(journal, publish_and_read):
    vault = publish_and_read(journal, "obsidian")
    for path, text in vault.items():
        for target in re.findall(r"\[\[([^]|]+)", text):
            assert posixpath.normpath(f"{PurePosixPath(path).parent}/{target}.md") in vault
    session = vault["Sessions/Session 2 (Test).md"]
    assert '\ndate: 2027-01-09\ncast: ["[[../Characters/Mira|Mira]]", "[[../Characters/Tor|Tor]]"]\n' in session
    assert "I do not trust [[../Topics/Aldith|aldith]], nor does [[../Characters/Tor|Tor]]." in session


@pytest.mark.parametrize("format", FORMATS)
def test_player_copy_is_independent_of_secrets(game, journal, publish_and_read, format):
    with_secrets = game("murdham", "".join(line + SECRET_SCRIPT for line in SCRIPT_LINES)).journal
    assert publish_and_read(with_secrets, format) == publish_and_read(journal, format)
    gm_files = publish_and_read(with_secrets, format, True)
    assert any("drowned" in path.lower() for path in gm_files)
    assert all("For the GM only" in text for path, text in gm_files.items() if path.endswith((".md", ".html")))


def generate_line(rng):
    first_name, second_name = rng.choices(
        ["Ash", "ASH", "Zoë", "Zoe", "CON", "a/b", "a b", "Bell?", "Session 1", "Test"], k=2
    )
    topics = [
        f'note "{first_name} and [[{second_name}]]"',
        f'topic "{first_name}" --kind city --alias "{second_name}"',
        f'topic "{first_name}" "[[{second_name}]]"',
    ]
    return rng.choice([*topics, f'quest "{first_name}" "for [[{second_name}]]"', f'quest "{first_name}" --done'])


@pytest.mark.parametrize("seed", range(4))
def test_player_copy_is_independent_of_corrected_secrets(game, publish_and_read, seed):
    rng = Random(seed)
    without_secrets, with_secrets = (game("freeform", "add Ash").journal for _ in range(2))
    for _ in range(25):
        with suppress(JournalError):
            with_secrets.run(f"{generate_line(rng)} --secret")
            with_secrets.play(
                rng.choice(
                    [
                        "",
                        "undo",
                        f"amend {with_secrets.head} -- {generate_line(rng)} --secret",
                        f"reveal {with_secrets.head}\nundo",
                    ]
                )
            )
        with suppress(JournalError):
            without_secrets.run(line := rng.choice([generate_line(rng)] * 5 + ["session --date 2027-01-02"]))
            public_option = "--public" if line.startswith(("topic", "quest")) else ""
            assert with_secrets.run(f"{line} {public_option} --why [[Why]]")
    for format in FORMATS:
        assert publish_and_read(with_secrets, format) == publish_and_read(without_secrets, format)


def test_publish_refuses_directory_that_contains_journal(tmp_path):
    with (
        Journal.create(tmp_path / "campaign.db", "T", "freeform") as journal,
        pytest.raises(Refusal, match="holds the journal itself"),
    ):
        journal.publish(tmp_path)


def test_gm_copy_over_player_copy_requires_replace(tmp_path):
    with Journal.create(tmp_path / "campaign.db", "T", "freeform") as journal:
        journal.publish(site := tmp_path / "site")
        before = read_directory_tree(site)
        with pytest.raises(Refusal, match="holds the players' copy"):
            journal.publish(site, gm=True)
        assert read_directory_tree(site) == before
        assert journal.publish(site, gm=True, replace=True)["written"]


@requires_permission_bits
def test_player_copy_replacing_gm_copy_equals_fresh_copy(game, tmp_path, publish_and_read):
    journal = game("freeform", "note Open.\nnote --secret [[King]]").journal
    journal.publish(site := tmp_path / "site", gm=True)
    assert not any(path.stat().st_mode & 0o077 for path in site.rglob("*.*"))
    journal.publish(site)
    (other := tmp_path / "other").touch()
    assert read_directory_tree(site) == publish_and_read(journal)
    assert {path.stat().st_mode for path in site.rglob("[!.]*.*")} == {other.stat().st_mode}


@pytest.mark.parametrize("format", FORMATS)
def test_republish_removes_page_that_became_secret(game, tmp_path, publish_and_read, format):
    campaign = game("freeform", 'note Open.\nnote --secret "[[The King]] lives."\nreveal 3')
    campaign.journal.publish(tmp_path, format)
    assert any("king" in path.lower() for path in read_directory_tree(tmp_path))
    campaign.play("undo").journal.publish(tmp_path, format)
    assert read_directory_tree(tmp_path) == publish_and_read(game("freeform", "note Open.").journal, format)


def test_link_resolves_to_renamed_character(game, publish_and_read):
    site = publish_and_read(game("freeform", 'add Tor\nnote "[[Tor]] sings."\nrename Tor Torvald').journal)
    assert "Tor</a> sings." in site["characters/torvald.html"]
    assert not [path for path in site if path.startswith("topics/")]


def test_link_resolves_to_oldest_kept_former_name(game, publish_and_read):
    renames = "".join(f"rename N{index}x N{index + 1}x\n" for index in range(101))
    site = publish_and_read(game("freeform", f'add N0x\n{renames}note "[[N1x]] sings."').journal)
    assert "N1x</a> sings." in site["characters/n101x.html"]


def test_reused_name_does_not_inherit_passages(game, publish_and_read):
    script = "add Tor hp=9\nadjust Tor hp-1\nnote --by Tor Ouch.\nsession\nrename Tor Old\nadd Tor"
    site = publish_and_read(game("freeform", script).journal)
    for passage in ("Ouch.", "hp 9 → 8"):
        assert passage in site["characters/old.html"] and passage not in site["characters/tor.html"]


def test_omitted_messages_are_published_and_searchable(game, publish_and_read):
    site = publish_and_read(game("freeform", "".join(f"note --speaker Bo line{n}x\n" for n in range(40))).journal)
    assert all(f"line{n}x" in site[path] for n in range(40) for path in ("sessions/prologue.html", "search.js"))


@settings(max_examples=200)
@given(st.text(st.one_of(st.sampled_from('./\\: "*?<>|#^[]conulCON1¹'), st.characters(codec="utf-8")), max_size=200))
def test_file_stem_is_safe_for_any_name(name):
    stem = make_file_stem(name)
    assert stem.isprintable() and 0 < len(stem.encode()) <= 101
    assert not re.search(r'[\\/:*?"<>|#^\[\]]|^[. ]|[. ]$', stem)
    assert not re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)[\d¹²³]", stem.split(".")[0].rstrip())


@pytest.mark.parametrize("format", FORMATS)
def test_unsafe_names_get_distinct_pages(game, publish_and_read, format):
    names = [
        "CON",
        "nul.txt",
        "../../up",
        "a/b",
        "a:b",
        "a b",
        "A-b",
        "???",
        "***",
        "é" * 200,
        "é" * 199,
        "<b>x",
        "Test",
    ]
    journal = game("freeform").journal
    for name in names:
        journal.record(Add(name=name))
    journal.record(Note(text=" ".join(f"[[{name}]]" for name in names)))
    files = publish_and_read(journal, format)
    pages = {path.casefold() for path in files if path.lower().startswith("characters/")}
    assert len(pages) == len(names) and all(path.count("/") == 1 for path in pages)
    assert not any(
        re.search(r"(?<!\\)<b>x", text.split("---\n", 2)[-1]) for path, text in files.items() if path != "search.js"
    )
    if format == "site":
        assert get_linked_paths("sessions/prologue.html", files["sessions/prologue.html"]) == pages


def test_publish_rejects_unknown_format(journal, tmp_path):
    with pytest.raises(UsageError, match="site or obsidian"):
        journal.publish(tmp_path, "pdf")


def test_publish_command_reports_file_outcomes(shell):
    with Journal.create(shell.directory / "campaign.db", "Test", "murdham") as journal:
        journal.play("\n".join(SCRIPT_LINES))
        journal.publish(shell.directory / "site")
    (shell.directory / "site/topics/aldith.html").write_text("Mine.", encoding="utf-8")
    assert "Not updated, being edited or someone else's: topics/aldith.html." in shell("publish", "site")
    assert "Test.md" in json.loads(shell("publish", "vault", "--format", "obsidian", "--json"))["written"]


IS_LOADED_JS = "(directory) => location.pathname.split('/').at(-2) === directory && document.readyState === 'complete'"


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_site_search_works_from_file_url_on_phone(journal, tmp_path, request, browser):
    journal.publish(tmp_path)

    def open_path(path):
        url = f"{tmp_path.as_uri()}/{path}"
        if browser == "firefox":
            return request.getfixturevalue("firefox").goto(url, 320, 640)
        return request.getfixturevalue("open_page")(url, viewport={"width": 320, "height": 640})

    for path in ("index.html", "sessions/session-1.html", "characters/tor.html"):
        assert open_path(path).evaluate(FIND_LAYOUT_FAULTS) == []
    page = open_path("search.html?q=ZOE+so+bell")
    assert page.inner_text("#results li:last-child a") == "Session 1: The bell"
    page.fill("input", "aldith")
    for selector, directory in (("#results a", "topics"), ("main a[href*=sessions]", "sessions")):
        page.click(selector)
        page.wait_for_function(IS_LOADED_JS, arg=directory)
    assert page.inner_text("h1") == "Session 1: The bell"
