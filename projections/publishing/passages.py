"""Selecting the passages of a recap to quote on each character, topic and quest page."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import pairwise

from campaign_journal.domain.secret_parts import SECRET_MARK, mark_secret_lines
from campaign_journal.domain.state import State
from campaign_journal.domain.text import normalize_name

from ..recap.model import Chapter, Note, Paragraph, Period, Phrase
from ..search.matching import mentions_name
from ..sentence import capitalize_first
from ..text.markdown_parser import parse_blocks
from ..text.spans import CompositeText, MarkdownText, UserText, iter_links
from .model import make_page_key

# In characters. From a longer note, a page quotes only the paragraphs that mention its topic.
MAX_FULL_QUOTE_LENGTH = 1000
# In characters, over all pages. A paragraph that would pass it is quoted in excerpts, which bounds the site's size.
MAX_TOTAL_QUOTE_LENGTH = 200_000
_WORD_PATTERN = re.compile(r"\w+")
_CHARACTER_OR_LINK = r"(?>\[\[[^\[\]\n]*\]\]|[^\n])"  # A link matches as one unit, so it is never split.
_EXCERPT_PATTERN = re.compile(
    rf"{_CHARACTER_OR_LINK}{{1,300}}?(?:(?<=\w{{4}})[.!?] |$)|{_CHARACTER_OR_LINK}{{1,200}}\w*", re.MULTILINE
)


class PassageCollector:
    """Collects, for each page, the passages that mention its subject."""

    def __init__(self, state: State, page_keys: Mapping[str, str], names: Collection[str]) -> None:
        """`page_keys` maps each normalized name to its page's key. `names` are the names in their original case."""
        self.state, self.page_keys = state, page_keys
        self.periods_by_page: dict[str, list[Period]] = defaultdict(list)  # By page key.
        self.page_keys_by_session: dict[int, set[str]] = defaultdict(set)  # By session number.
        self._mention_finder = MentionFinder({name: page_keys[normalize_name(name)] for name in names})
        self._character_keys = {key for key in page_keys.values() if key.startswith(make_page_key("character", ""))}

    def add_chapter(self, chapter: Chapter, title: str) -> None:
        """Collect the passages of `chapter` for each page, under headings that start with `title`."""
        quotes_by_page: dict[str, dict[str, list[Paragraph]]] = defaultdict(lambda: defaultdict(list))
        for heading, paragraphs in (*chapter.periods, Period("", list(chapter.omitted_notes))):
            for paragraph in paragraphs:
                for page_key, quote in (
                    self._split_note_by_page(paragraph, chapter)
                    if isinstance(paragraph, Note)
                    else self._split_phrases_by_page(paragraph)
                ).items():
                    quotes_by_page[page_key][heading].append(quote)
        for name, text in chapter.changes.items:
            quotes_by_page[self.get_page_key(name, chapter)][""].append([Phrase(f"What changed: {text}.", "summary")])
        self.page_keys_by_session[chapter.session].update(quotes_by_page)
        add_title = cache(lambda heading: CompositeText.from_pieces(title, f" · {heading}" if heading else ""))
        for page_key, headings in quotes_by_page.items():
            for heading, paragraphs in headings.items():
                if not heading and len(headings) > 1:  # With no heading, continue the previous period.
                    self.periods_by_page[page_key][-1].paragraphs.extend(paragraphs)
                else:
                    self.periods_by_page[page_key].append(Period(add_title(heading), paragraphs))

    def get_page_key(self, name: str, chapter: Chapter) -> str:
        """Return the key of the page that `name` referred to in `chapter`, or "".

        Another character may have the name now.
        """
        character_id = chapter.character_ids.get(name)
        return (
            make_page_key("character", self.state.get_name(character_id))
            if character_id
            else self.page_keys.get(normalize_name(name), "")
        )

    def _split_note_by_page(self, note: Note, chapter: Chapter) -> Mapping[str, Note]:
        """Return the part of `note` to quote, by page key. Its speaker's page gets all of it."""
        text_type = type(note.text)
        parts: dict[str, list[str]] = defaultdict(list)
        for paragraph in _split_paragraphs(note.text):
            page_keys = self._find_note_pages(paragraph)
            if len(paragraph) * len(page_keys) <= MAX_TOTAL_QUOTE_LENGTH:
                for page_key in page_keys:
                    parts[page_key].append(paragraph)
                continue
            for excerpt in _split_excerpts(text_type(paragraph)):
                for page_key in self._find_note_pages(excerpt):
                    parts[page_key].append(excerpt.strip())
        quotes_by_page = {
            key: note if (text := "\n\n".join(texts)) == note.text else note._replace(text=text_type(text))
            for key, texts in parts.items()
        }
        if note.character_id:
            return quotes_by_page | {make_page_key("character", self.state.get_name(note.character_id)): note}
        return quotes_by_page | {self.get_page_key(note.speaker, chapter): note}

    def _find_note_pages(self, text: str) -> set[str]:
        linked_keys = self._find_linked_pages(UserText(text))
        return linked_keys | self._mention_finder.find_page_keys(text, linked_keys)

    def _split_phrases_by_page(self, phrases: list[Phrase]) -> Mapping[str, list[Phrase]]:
        """Return the `phrases` to quote, by page key.

        Most generated sentences name a character, so a character's page gets only highlights and explicit links.
        """
        quotes_by_page: dict[str, list[Phrase]] = defaultdict(list)
        for phrase in phrases:
            page_keys = self._find_linked_pages(phrase.text)
            page_keys |= self._mention_finder.find_page_keys(phrase.text, page_keys | self._character_keys)
            if phrase.tone == "moment":
                page_keys |= {
                    make_page_key("character", name) for name in map(self.state.get_name, phrase.character_ids)
                }
            for page_key in page_keys:
                quotes_by_page[page_key].append(phrase)
        # Pages that quote the whole paragraph share its object, so that it is rendered once.
        return {key: phrases if len(quotes) == len(phrases) else quotes for key, quotes in quotes_by_page.items()}

    def _find_linked_pages(self, text: str) -> set[str]:
        return {page_key for link in iter_links(text) if (page_key := self.page_keys.get(normalize_name(link.name)))}


class MentionFinder:
    """Finds the names that a text has outside its links, as `about` does. `page_keys` has each name's page."""

    def __init__(self, page_keys: Mapping[str, str]) -> None:
        # Each spelling of a name is under its rarest word, so that few names are tested.
        self._names_by_word: dict[str, list[tuple[str, str]]] = defaultdict(list)  # With the key of its page.
        spellings = [
            (name, _WORD_PATTERN.findall(text)) for name in page_keys for text in {name, capitalize_first(name)}
        ]
        word_counts = Counter(word for _, words in spellings for word in words)
        for name, words in spellings:
            if words:
                self._names_by_word[min(words, key=word_counts.__getitem__)].append((name, page_keys[name]))
        # Most names are capitalized, so a pattern for only their initials skips most words of a text.
        initials = "".join({word[0] for word in self._names_by_word})
        self._word_pattern = re.compile(rf"[{initials}](?<!\w.)\w*" if initials else "(?!)")

    def find_page_keys(self, text: str, skipped_keys: Collection[str]) -> set[str]:
        """Return the keys, except `skipped_keys`, of the pages whose names `text` mentions."""
        return {
            page_key
            for word in self._names_by_word.keys() & self._word_pattern.findall(text)
            for name, page_key in self._names_by_word[word]
            if page_key not in skipped_keys and mentions_name(text, name)
        }


def _split_paragraphs(text: str) -> list[str]:
    """Return the whole note `text` if it is short, and otherwise its paragraphs and list items.

    A heading stays with the paragraph after it, and each secret part keeps its marks.
    """
    if len(text) <= MAX_FULL_QUOTE_LENGTH:
        return [text]
    if not isinstance(text, MarkdownText):
        return text.split("\n\n")
    lines = (source := mark_secret_lines(text)).split("\n")
    starts, follows_heading = [0], True
    for token in parse_blocks(source):
        is_list = token.type.endswith("list_open")
        if token.map and token.level == (token.type == "list_item_open") and not is_list:
            starts += [token.map[0]] * (not follows_heading)
            follows_heading = token.type == "heading_open"
    return ["\n".join(lines[start:end]).rstrip() for start, end in pairwise([*starts, len(lines)])]


def _split_excerpts(paragraph: str) -> Iterator[str]:
    """Yield `paragraph` in parts of about one sentence, each with the marks of the secret part that it is in."""
    is_secret = False
    for excerpt in _EXCERPT_PATTERN.findall(paragraph):
        yield mark_secret_lines(SECRET_MARK * is_secret + excerpt) if isinstance(paragraph, MarkdownText) else excerpt
        is_secret ^= excerpt.count(SECRET_MARK) % 2 == 1
