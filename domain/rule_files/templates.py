"""Parsing the `{placeholders}` in a rule file's text.

A sentence formats values for reading. Elsewhere (a formula, a field name, an item, a table name) a placeholder is
substituted as plain text before that text is parsed, as in `d{hit_die}` or `slots{level}`.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from msgspec import Struct

from ..dice import grammar
from ..patterns import compile_lazily
from ..text import collapse_whitespace, normalize_name

SUBSTITUTION = compile_lazily(rf"\{{({grammar.NAME})\}}")
_BRACES = compile_lazily(r"\{([^{}]*)\}")
_PLACEHOLDER = compile_lazily(rf"(\+?)({grammar.NAME})(?: ([^|]+)\|([^|]+))?")
_VERB_FORMS = compile_lazily(r"[^|\s]*\|[^|\s]*")
_FOLD_SUBJECT = compile_lazily(r"\{who\} \{([^{}|\s]+\|[^{}|\s]+)\} ")
_MEMBER_ACCESS = compile_lazily(rf"{grammar.REFERENCE.pattern}\.\Z")


class Placeholder(Struct, frozen=True):
    """A value in a sentence: `{hp}`, `{+bonus}` with its sign, or `{days day|days}` with its noun."""

    is_signed: bool
    name: str
    singular: str
    plural: str

    def format_number(self, value: int) -> str:
        """Return `value` with the sign or the noun that this placeholder asks for."""
        number = f"{value:+}" if self.is_signed else f"{value:,}"
        return f"{number} {self.singular if value == 1 else self.plural}" if self.singular else number


class SubjectPlaceholder(Struct, frozen=True):
    """The text between the braces of `{who}`, or of a verb that agrees with it, such as `{rests|rest}`."""

    text: str


class InvalidPlaceholder(Struct, frozen=True):
    """Text between braces that is not a placeholder."""

    text: str


class SentenceTemplate(Struct, frozen=True):
    """A parsed sentence: literal text and placeholders, in order."""

    parts: tuple[str | Placeholder | SubjectPlaceholder | InvalidPlaceholder, ...]
    placeholders: tuple[Placeholder, ...]

    def render_text(
        self, format_placeholder: Callable[[Placeholder], str], subject: str = "", is_plural: bool = False
    ) -> str:
        """Return the plain sentence, with `subject` for `{who}` and the verb forms that `is_plural` selects."""

        def render_part(part: object) -> str:
            match part:
                case Placeholder():
                    return format_placeholder(part)
                case SubjectPlaceholder(text):
                    return subject if text == "who" else text.split("|")[is_plural]
                case InvalidPlaceholder(text):
                    return f"{{{text}}}"
            return str(part)

        return "".join(map(render_part, self.parts))

    def number_placeholders(self) -> str:
        """Return the sentence as `Outcome.say` stores it, with `{0}`, `{1}` and so on in place of its values."""
        indexes = iter(range(len(self.placeholders)))
        return "".join(
            part if isinstance(part, str) else f"{{{next(indexes) if isinstance(part, Placeholder) else part.text}}}"
            for part in self.parts
        )


class Substitution(Struct, frozen=True):
    """`{name}` outside a sentence. `is_member` is true after a name and a dot, as in `@wages.{trade}`."""

    name: str
    is_member: bool


class TextTemplate(Struct, frozen=True):
    """Parsed text whose placeholders are substituted before it is used."""

    source: str
    parts: tuple[str | Substitution, ...]
    substitutions: tuple[Substitution, ...]

    def render_text(self, get_value: Callable[[str], str]) -> str:
        """Return the text with `get_value(name)` for each placeholder. A member's value becomes an identifier."""
        return "".join(
            [
                part
                if isinstance(part, str)
                else to_identifier(get_value(part.name))
                if part.is_member
                else get_value(part.name)
                for part in self.parts
            ]
        )


@lru_cache(maxsize=4096)
def parse_sentence(text: str) -> SentenceTemplate:
    """Return the template for the sentence `text`."""
    parts = tuple(_parse_placeholder(piece) if index % 2 else piece for index, piece in enumerate(_BRACES.split(text)))
    return SentenceTemplate(parts, tuple(part for part in parts if isinstance(part, Placeholder)))


def _parse_placeholder(text: str) -> Placeholder | SubjectPlaceholder | InvalidPlaceholder:
    if text == "who" or _VERB_FORMS.fullmatch(text):
        return SubjectPlaceholder(text)
    if match := _PLACEHOLDER.fullmatch(text):
        return Placeholder(bool(match[1]), match[2].lower(), match[3] or "", match[4] or "")
    return InvalidPlaceholder(text)


def split_fold(text: str) -> tuple[str, SentenceTemplate]:
    """Split a `fold` into the verb forms after its opening `{who}` ("" if it has none), and the rest of it."""
    text = collapse_whitespace(text)
    subject = _FOLD_SUBJECT.match(text)
    return (subject[1], parse_sentence(text[subject.end() :])) if subject else ("", parse_sentence(text))


def parse_text_template(text: str) -> TextTemplate:
    """Return the template for `text`, which is a formula, a field name, a value or a table name."""
    pieces = SUBSTITUTION.split(text)  # Joined, they have no braces, so both keys in `@table.{a}.{b}` follow a name.
    parts = tuple(
        Substitution(piece.lower(), bool(_MEMBER_ACCESS.search("".join(pieces[:index])))) if index % 2 else piece
        for index, piece in enumerate(pieces)
        if piece
    )
    return TextTemplate(text, parts, tuple(part for part in parts if isinstance(part, Substitution)))


@lru_cache(maxsize=4096)
def to_identifier(text: str) -> str:
    """Return the single word by which a formula refers to the item or choice `text`, such as `lamp_oil`."""
    return re.sub(r"\W", "", re.sub("[ -]", "_", normalize_name(text))) or "_"
