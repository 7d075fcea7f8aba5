"""`Sentence`: a template, its values and a subject, kept apart until the sentence is converted to text."""

from functools import lru_cache
from typing import override

from msgspec import Struct

from campaign_journal.domain.links import Link
from campaign_journal.domain.patterns import compile_lazily

from .text.spans import CompositeText, UserText, collapse_span_whitespace, get_pieces

_PLACEHOLDER_PATTERN = compile_lazily(r"\{([^{}]*)\}")


class Subject(Struct, frozen=True):
    """The grammatical subject of a sentence: the text for `{who}`, and its grammatical number."""

    text: str
    is_plural: bool = False
    is_name: bool = True  # If false, `text` is capitalized at the start of a sentence.


NO_SUBJECT = Subject("")


class Sentence:
    """A sentence template and its values: `Sentence("{who} {spends|spend} the watch {doing}.", doing="on the road")`.

    `{who}` is the subject, and `{singular|plural}` selects the form that agrees with it. Give both forms for every verb
    or for none: a recap merges such a sentence for all the characters to whom it applies. Users' text goes in `values`,
    never in `template`. A value may be a nested `Sentence`, which shares the subject, a `Link`, or `UserText`, whose
    links are rendered as hyperlinks. `str()` returns the finished text and keeps it, so do not change a
    sentence after that.
    """

    __slots__ = ("_predicate", "_text", "subject", "template", "values")

    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        self.values = values
        self.subject = NO_SUBJECT
        self._text: str | None = None
        self._predicate: tuple[str | Link, ...] | None = None

    def with_subject(self, subject: Subject) -> Sentence:
        """Return this sentence with `subject` as its subject."""
        if subject == self.subject:
            return self
        copy = object.__new__(Sentence)
        copy.template, copy.values, copy.subject = self.template, self.values, subject
        copy._text, copy._predicate = None, self._predicate
        return copy

    def with_parenthetical(self, text: str) -> Sentence:
        """Return a copy of this sentence with `text` in parentheses before its final period."""
        body = self.template.removesuffix(".")
        copy = Sentence(body + " ({_aside})" + self.template[len(body) :], **self.values, _aside=text)
        copy.subject = self.subject
        return copy

    def contains_user_text(self, text: str) -> bool:
        """Return whether `text` occurs in a value that holds a user's text."""
        for value in self.values.values():
            if isinstance(value, (CompositeText, UserText)) and text in value:
                return True
            if isinstance(value, Sentence) and value.contains_user_text(text):
                return True
        return False

    @property
    def verb_phrase(self) -> str:
        """The text without its subject and final period, or "" unless the template or a plain value has both."""
        prefix, pieces = f"{self.subject.text} ", [*get_pieces(str(self))]
        if not (self.subject.text and type(pieces[-1]) is str and pieces[-1].endswith(".")):
            return ""
        pieces[-1], start = pieces[-1][:-1], ""
        while pieces and type(pieces[0]) is str:
            start += str(pieces.pop(0))
        # In "Mira and Tor pass", the subject of the event is only the first of the names.
        if not start.startswith((prefix, capitalize_first(prefix))) or start.startswith("and ", len(prefix)):
            return ""
        return CompositeText.from_pieces(start[len(prefix) :], *pieces)

    @property
    def has_plural_form(self) -> bool:
        """Whether the template has a `{singular|plural}` placeholder, and so accepts a plural subject."""
        return _parse_template(self.template).has_plural_form

    @property
    def starts_with_subject(self) -> bool:
        return self.template.startswith("{who} ")

    @property
    def predicate(self) -> tuple[str | Link, ...]:
        """The rendered pieces without the subject: equal for sentences that differ only in their subjects."""
        if self._predicate is None:
            self._predicate = tuple(self._list_pieces(NO_SUBJECT))
        return self._predicate

    def _list_pieces(self, subject: Subject) -> list[str | Link]:
        """Return the template's literal text and the value of each placeholder, using `subject` for `{who}`."""
        template, values = _parse_template(self.template), self.values
        pieces: list[str | Link] = [*template.pieces[subject.is_plural]]
        for index, name in template.placeholders:  # From the last, because a nested sentence shifts later indexes.
            if name == "who":
                pieces[index] = subject.text
            elif isinstance(value := values[name], (str, Link)):
                pieces[index] = value
            else:
                pieces[index : index + 1] = value._list_pieces(subject) if isinstance(value, Sentence) else [str(value)]
        return pieces

    @override
    def __str__(self) -> str:
        if self._text is None:
            pieces = self._list_pieces(self.subject)
            if not self.subject.is_name and self.template.startswith("{who}"):
                pieces[1] = capitalize_first(self.subject.text)
            self._text = CompositeText.from_pieces(*pieces)
        return self._text

    @override
    def __repr__(self) -> str:
        return f"Sentence({self.template!r}, **{self.values!r})"


def to_sentence(rendered: Sentence | str) -> Sentence:
    """Return `rendered` if it is a `Sentence`, or else a `Sentence` with that text and no subject."""
    if isinstance(rendered, Sentence):
        return rendered
    return (
        Sentence("{text}.", text=rendered[:-1])
        if type(rendered) is str and rendered.endswith(".")
        else Sentence("{text}", text=rendered)
    )


def format_sentence_line(sentence: Sentence) -> str:
    """Return the text of `sentence` as one line."""
    return collapse_span_whitespace(str(sentence))


def mark_secret_sentence(sentence: Sentence) -> Sentence:
    """Return `sentence` with the prefix "(secret)", and without a subject by which a recap could merge it."""
    return Sentence("(secret) {said}", said=str(sentence))


class _ParsedTemplate(Struct, frozen=True):
    """A template as a list of pieces: literal text at even indexes, and a placeholder or a verb at odd indexes."""

    pieces: tuple[list[str], list[str]]  # With the singular verbs, and with the plural verbs.
    placeholders: list[tuple[int, str]]  # The index and the name of each, in reverse order.
    has_plural_form: bool


@lru_cache(maxsize=4096)
def _parse_template(template: str) -> _ParsedTemplate:
    singular = _PLACEHOLDER_PATTERN.split(template)
    plural, placeholders = [*singular], []
    for index in reversed(range(1, len(singular), 2)):
        if "|" in singular[index]:
            singular[index], plural[index], *_ = singular[index].split("|")
        else:
            placeholders.append((index, singular[index]))
    return _ParsedTemplate((singular, plural), placeholders, has_plural_form=len(placeholders) < len(singular) // 2)


def capitalize_first(text: str) -> str:
    """Return `text` with its first character in upper case and the rest unchanged."""
    return text[:1].upper() + text[1:]
