"""Parsing `[[NAME]]` links in text."""

import pytest

from campaign_journal.domain.links import Link, find_links, replace_links_with_labels, split_links


def test_split_links_parses_name_with_label():
    text = "Ask [[ Old  Aldith |the reeve]] of [[Oakby]]."
    assert list(split_links(text)) == ["Ask ", Link("Old Aldith", "the reeve"), " of ", Link("Oakby", "Oakby"), "."]
    assert replace_links_with_labels(text) == "Ask the reeve of Oakby."


def test_heading_link_resolves_to_page_name():
    assert find_links("[[Karn#Gate]] [[Karn#Gate|it]] [[Room #3]] [[Orc#2]] [[C#]]") == [
        *(Link("Karn", "Karn, Gate"), Link("Karn", "it")),
        *(Link(name, name) for name in ("Room #3", "Orc#2", "C#")),
    ]


@pytest.mark.parametrize("text", ["[[A|]]", "[[[A]]]", "[[x [[A]]", r"[[A\|A]]"])
def test_irregular_link_syntax_is_parsed(text):
    assert find_links(text) == [Link("A", "A")]


@pytest.mark.parametrize("text", ["[[]]", "[[ ]]", "[[|a]]", "[[a\nb]]", "[a]", "[[a]", f"[[{'a' * 201}]]", "[[" * 999])
def test_invalid_link_syntax_stays_text(text):
    assert list(split_links(text)) == [text]
