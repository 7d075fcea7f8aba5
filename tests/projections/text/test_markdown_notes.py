"""Notes are rendered as Markdown in every format, and their markup is inert."""

import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from campaign_journal.domain.verbs import Note
from campaign_journal.journals.importers.commands import CommandBuilder
from campaign_journal.journals.importers.log import ImportWarnings, Message
from campaign_journal.projections.recap import model
from campaign_journal.projections.recap.formats.markdown import MarkdownRenderer
from campaign_journal.projections.text.html import render_blocks
from campaign_journal.projections.text.spans import MarkdownText

NOTE = "# Mill\n\n**Bold [[Ash|one]]** and _soft_ `a*b`\nnext\n\n3. x\n   - y\n4. [map](https://example.org/m)"


@pytest.fixture
def journal(game):
    journal = game("freeform").journal
    journal.record(Note(text=NOTE))
    return journal


def render_markdown_file(markdown):
    return LexborHTMLParser(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))


@pytest.mark.parametrize(("format", "selector"), [("md", "blockquote"), ("html", "blockquote"), ("html", "#log")])
def test_note_markup_becomes_elements(journal, format, selector):
    text = journal.recap(format=format)[0]
    root = (render_markdown_file(text) if format == "md" else LexborHTMLParser(text)).css_first(selector)
    texts = [root.css_first(tag).text() for tag in ("h3", "em", "code", "ol[start='3'] ul li", "a[href^=https]")]
    assert texts == ["Mill", "soft", "a*b", "y", "map"]
    assert root.css_first("strong").text().startswith("Bold ")


def test_text_recap_has_structure_without_markup(journal):
    expected = "│ Mill\n│ \n│ Bold one and soft a*b\n│ next\n│ \n│ 3. x\n│    - y\n│ 4. map (https://example.org/m)\n"
    assert expected in journal.recap(format="text")[0]


def test_discord_recap_uses_discord_markup(journal):
    (message,) = journal.recap(format="discord")
    assert "> **Mill**\n> \n> **Bold one** and *soft* `a*b`\n" in message
    assert "> 4. map (<https://example.org/m>)" in message


def test_brief_has_no_markup_symbols(journal):
    assert "Mill: Bold one and soft" in journal.recap(format="text")[0]


def test_discord_split_continues_styles(game):
    journal = game("freeform").journal
    journal.record(Note(text=f"*A **{'word ' * 900}end** b*"))
    lines = [line for part in journal.recap(format="discord") for line in part.splitlines() if line.startswith(">")]
    assert len(lines) > 2
    assert all(re.fullmatch(r"> \*(A )?\*\*[a-z ]+\*\*( b)?\*", line) for line in lines)


def test_deeply_nested_note_keeps_its_text():
    assert "bottom" in render_blocks(MarkdownText("> " * 30 + "bottom"))


@pytest.mark.parametrize("speaker", ["Vex", ""])
def test_imported_chat_stays_plain(game, speaker):
    journal, text = game("freeform").journal, "- *waves*, 100%% sure"
    message = Message(id="1", timestamp=None, speaker=speaker, text=text, secret=False)
    for command in CommandBuilder(ImportWarnings()).build_commands(message):
        journal.record(command)
    assert LexborHTMLParser(journal.recap(format="html")[0]).css_first("blockquote").text().endswith(text)


FRAGMENTS = [
    *("<img src=x>", "<script>", "![a](https://example.org/p.png)", "![a](p.png)", "[a](javascript:x)", "<file:///x>"),
    *(
        "[a](data:image/png;base64,AA)",
        "[a](//example.org)",
        "[r]: vbscript:x\n",
        "[r]",
        "<a@example.org>",
        "&lt;b&gt;",
    ),
    *(
        "[[A]]",
        "![[A]]",
        "[",
        "]",
        "(",
        ")",
        "!",
        "*",
        "**",
        "`",
        "\\",
        "%%",
        "\n",
        "\n\n",
        "- ",
        "> ",
        "```",
        " ",
        "a",
    ),
]


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=14).map("".join).map(MarkdownText))
def test_note_cannot_add_html_or_unsafe_link(text):
    markdown = MarkdownRenderer().render_note(model.Note(text, "", False))
    for page in (LexborHTMLParser(render_blocks(text)), render_markdown_file(markdown)):
        assert not page.css("img, script, b:not(.badge), [src]")
        assert all(re.match("https://|mailto:|[^:/]*$", node.attributes["href"]) for node in page.css("a[href]"))


def test_note_command_does_not_import_parser(tmp_path):
    program = (
        "import sys; from campaign_journal.journals import Journal\n"
        "with Journal.draft(None, 'freeform') as journal:\n"
        "    journal.play('new Test --rules freeform'); print(journal.run('note **a** %% b %%'))\n"
        "assert 'markdown_it' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path, capture_output=True)
