"""Every format escapes users' text, and Discord messages fit the length limit."""

import json
import re
from random import Random

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from campaign_journal.domain.verbs import Add, Note, Roll, Session

NAME = 'Ka\'ri: "Red" | Ðís *x*'
LINES = [
    "</script><b>bold</b> &amp; <!-- no -->",
    "# heading #tag",
    "- item",
    "1. first",
    "---",
    "===",
    "    indented",
    "> quote `code` _a_ ~~b~~ \\",
    "[not a wiki]] ![x](y) ==mark== %%hide%% $x$ ^id",
    "a | b",
    ":-- | --:",
    ":smile: ftp://example.org/a_b_c javascript:alert(1)",
    "@everyone @here <@123> <@&4> ||spoiler||",
]


@pytest.fixture
def journal(game):
    journal = game("freeform").journal
    journal.record(Session(title=NAME, date="2027-01-02"))
    journal.record(Add(name=NAME))
    journal.record(Note(text="\n".join(LINES), plain=True, by=NAME))
    journal.record(Roll(formula="d20", purpose=LINES[0], by=NAME, dice=(20,)))
    return journal


def unescape_discord(message):
    return re.sub(r"\\(.)|\*\*|\u200b", lambda match: match[1] or "", message)


def test_markdown_displays_text_literally(journal):
    _, front_matter, body = journal.recap()[0].split("---\n", 2)
    properties = dict(line.split(": ", 1) for line in front_matter.splitlines())
    assert (json.loads(properties["title"]), json.loads(properties["cast"])) == (f"Session 1: {NAME}", [NAME])
    page = LexborHTMLParser(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(body))
    assert page.css_first("h1").text() == f"Session 1: {NAME}"
    quote = page.css_first("blockquote")
    assert quote.text().strip().replace("\xa0", " ") == f"{NAME}: " + "\n".join(LINES)
    assert {node.tag for node in quote.css("*")} <= {"blockquote", "p", "strong", "br", "span"}
    assert LINES[0] in page.css("p > strong")[-1].text()


def test_markdown_escapes_obsidian_and_github_extensions(journal):
    body = journal.recap()[0].split("\n# ", 1)[1]
    assert not re.search(r"\[\[|==|%%|(?<!\\)[$^]|(?<!\\)#tag|:smile:|(?<!\\)://", body)


def test_html_and_text_display_text_literally(journal):
    page = LexborHTMLParser(journal.recap(format="html")[0])
    assert page.css_first("blockquote").text() == f"{NAME} " + "\n".join(LINES)
    assert len(page.css("script")) == 2
    assert json.loads(page.css_first("#sheets").text())["cards"][0][0] == ["name", NAME]
    assert f"│ {NAME}: " + "\n│ ".join(LINES) in journal.recap(format="text")[0]


def test_discord_mentions_are_neutralized(journal):
    (message,) = journal.recap(format="discord")
    assert not re.search("@[^\u200b]", message)
    assert f"> {NAME}: " + "\n> ".join(LINES) in unescape_discord(message)


@pytest.mark.parametrize("format", ["md", "html", "discord", "text"])
def test_control_characters_are_escaped(game, format):
    journal = game("freeform").journal
    journal.record(Add(name="\x1b[2Jx"))
    journal.record(Note(text="\x1b[31mred\x07 \u202e"))
    recap = journal.recap(format=format)[0]
    assert "x1b" in recap
    assert not set("\x1b\x07\u202e") & set(recap)


@pytest.mark.parametrize(
    "words",
    [["Fen. ", "reed ", "bell\n"], ["🎲"], ["*", "\\", "x"], ["@everyone"], ["- ", "1. ", "# "], ["🎲*", "a b"]],
)
def test_discord_split_preserves_text_within_limit(game, words):
    journal = game("freeform").journal
    long_text = "".join(Random(1).choices(words, k=4000)).strip()
    journal.record(Note(text=long_text, plain=True))
    journal.record(Roll(formula="d20", purpose=long_text, dice=(20,)))  # A highlight, so it is bold.
    parts = journal.recap(format="discord")
    assert len(parts) > 2
    for part in parts:
        assert 0 < len(part.encode("utf-16-le")) // 2 <= 2000
        assert not re.search("@[^\u200b]", part)
        assert re.findall(r"\\.|\*\*", part).count("**") % 2 == 0
    posted = "".join(unescape_discord(re.sub("(?m)^> ", "", part)) for part in parts)
    assert "".join(posted.split()).count("".join(long_text.split())) == 2


def test_discord_split_keeps_paragraphs_and_headings_intact(game):
    sessions = "".join(f"session S{n} --date 2027-01-02\nnote {'word ' * 60}end.\n" for n in range(30))
    parts = game("freeform", sessions).journal.recap("all", "discord")
    assert not any(part.splitlines()[-1].startswith("#") for part in parts)
    assert sum(part.count(f"> {'word ' * 60}end.") for part in parts) == 30


TEXT_WITH_LINKS = (
    "Ask [[Aldith|the reeve]] of [[Oakby]] (see https://example.org/a_b_(c)?d=1&e, or www.example.org/@here)."
)
URLS = ["https://example.org/a_b_(c)?d=1&e", "https://www.example.org/@here"]


def parse_markdown(markdown):
    return LexborHTMLParser(MarkdownIt("commonmark").render(markdown.split("---\n", 2)[2]))


def test_links_and_urls_render_in_every_format(game):
    journal = game("freeform").journal
    journal.record(Note(text=TEXT_WITH_LINKS))
    markdown = journal.recap()[0]
    assert "> Ask [[Aldith|the reeve]] of [[Oakby]] (see " in markdown
    assert [anchor.attributes["href"] for anchor in parse_markdown(markdown).css("blockquote a")] == URLS

    page = LexborHTMLParser(journal.recap(format="html")[0])
    for selector in ("blockquote", "#log"):
        reeve, _, *url_anchors = page.css(f"{selector} a")
        assert (reeve.text(), page.css_first(reeve.attributes["href"]).text().strip()) == ("the reeve", "Aldith")
        assert [anchor.attributes["href"] for anchor in url_anchors] == URLS

    assert (
        f"> Ask the reeve of Oakby (see <{URLS[0]}>, or <https://www.example.org/%40here>)."
        in journal.recap(format="discord")[0]
    )
    assert f"│ Ask the reeve of Oakby (see {URLS[0]}, or www.example.org/@here)." in journal.recap(format="text")[0]


@pytest.mark.parametrize(
    "text",
    [
        "[[<b>x</b>]]",
        "[[a|<img src=x>]]",
        "[[a]](javascript:alert(1))",
        "![[a]]",
        "![[*a*]]",
        'http://a.b/"><b>',
        "[[a\\]]b",
    ],
)
def test_link_cannot_inject_markup(game, text):
    journal = game("freeform").journal
    journal.record(Note(text=text))
    markdown = journal.recap()[0]
    assert not re.search(r"(?<!\\)!\[", markdown)
    for page in (parse_markdown(markdown), LexborHTMLParser(journal.recap(format="html")[0])):
        assert {node.tag for node in page.css("blockquote *")} <= {"p", "a"}
        assert not page.css('a[href^="javascript"]')


def test_character_name_is_not_linkified(game):
    journal = game("freeform").journal
    journal.record(Add(name="[[Tor]] www.example.org"))
    assert "[[" not in journal.recap()[0].split("---\n", 2)[2]
    assert not LexborHTMLParser(journal.recap(format="html")[0]).css("main a")


def test_discord_split_keeps_url_intact(game):
    journal = game("freeform").journal
    url = f"https://example.org/{'a' * 900}"
    journal.record(Note(text=f"{'x' * 700} {url} " * 4))
    assert "".join(journal.recap(format="discord")).count(f"<{url}>") == 4
