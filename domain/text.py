"""Parsing, normalizing and formatting the names, numbers and text that users type."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from copy import replace
from functools import lru_cache

from .errors import Refusal
from .hints import Hint, NameHint, TextHint
from .limits import MAX_NAME_LENGTH, MAX_NUMBER, MAX_TEXT_LENGTH
from .patterns import compile_lazily

DIRECTION_MARKS = "\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
"""Invisible bidirectional controls, which phones and chat programs put around a name and which are pasted with it."""

_DIRECTION_MARK_DELETIONS = dict.fromkeys(map(ord, DIRECTION_MARKS))
_WHOLE_NUMBER = compile_lazily(r"[+-]?[0-9]+")
_ITEM = compile_lazily(r"(?:\([^()]*\)|[^,])+")
_SURROGATE = compile_lazily(r"[\ud800-\udfff]")


@lru_cache(maxsize=16_384)
def normalize_name(name: str) -> str:
    """Return the key by which `name` is compared.

    It ignores letter case, Unicode composition, the style of apostrophes, spacing and direction marks.
    """
    return " ".join(
        unicodedata.normalize("NFC", name.casefold().translate(_DIRECTION_MARK_DELETIONS)).replace("’", "'").split()
    )


def match_prefix(prefix: str, keys: Collection[str]) -> list[str]:
    """Return the one of the normalized `keys` that equals `prefix`, or else all that start with it."""
    key = normalize_name(prefix)
    return [key] if key in keys else [name for name in keys if key and name.startswith(key)]


def build_ambiguity_error(prefix: str, candidates: Iterable[str], description: str = "it") -> Refusal:
    """Return the error for a `prefix` that matches several `candidates`. `description` says what to complete."""
    return Refusal(f'"{prefix}" could be {format_list(candidates, "or")}. Type more of {description}.')


def collapse_whitespace(text: str) -> str:
    """Return `text` stripped, with each run of whitespace, including line breaks, replaced by one space."""
    return " ".join(text.split())


def clean_text(text: str, description: str = "note", limit: int = MAX_TEXT_LENGTH) -> str:
    """Return `text` in NFC, with LF line endings.

    Raise `Refusal`, naming `description`, if it has undecodable bytes or more than `limit` characters.
    """
    if not text.isascii():
        if _SURROGATE.search(text):
            raise Refusal(f"The {description} holds bytes that are not text. Type it again, in UTF-8.")
        text = unicodedata.normalize("NFC", text)
    if len(text) > limit:
        raise Refusal(f"The {description} has {len(text):,} characters, and the limit is {limit:,}. Shorten it.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def clean_label(text: str, description: str = "name") -> str:
    """Return `text` as one line. Raise `Refusal`, naming `description`, if it is empty, too long or undecodable."""
    label = collapse_whitespace(clean_text(text, description, MAX_NAME_LENGTH))
    if not label:
        raise Refusal(f"The {description} is empty. Type at least one character.")
    return label


def parse_integer(word: str) -> int | None:
    """Return the integer in `word`, or None if it is not one. Raise `Refusal` if it exceeds `MAX_NUMBER`."""
    if len(word) < 10 and word.isascii() and word.isdigit():
        return int(word)
    word = word.strip().replace("−", "-")
    if not _WHOLE_NUMBER.fullmatch(word):
        return None
    return check_number_limit(int(word) if len(word) < 20 else MAX_NUMBER + 1)


def check_number_limit(number: int) -> int:
    """Return `number`, or raise `Refusal` if its absolute value exceeds `MAX_NUMBER`."""
    if abs(number) > MAX_NUMBER:
        raise Refusal(f"That number is beyond the limit of ±{MAX_NUMBER:,}. Type a smaller one.")
    return number


def format_range(low: int, high: int) -> str:
    """Return a range as "1 to 6", or as "at least 1" if `high` is `MAX_NUMBER`."""
    return f"at least {low}" if high == MAX_NUMBER else f"{low} to {high}"


def split_items(text: str) -> list[str]:
    """Split `text` at commas, and return the stripped items that are not empty."""
    return [item for piece in text.split(",") if (item := piece.strip())]


def split_sheet_items(text: str) -> list[str]:
    """Split `text` at commas outside parentheses, so that `rope (50 ft., hemp)` is one item."""
    return [item for piece in _ITEM.findall(text) if (item := piece.strip())]


def format_list(items: Iterable[str], conjunction: str = "and", limit: int = 12) -> str:
    """Return `items` as "a, b and c", with `conjunction` before the last. Past `limit`, the last is "N more"."""
    words = list(items)
    if len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1:,} more"]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return `count` and its noun, such as "1 die" or "2 dice". `plural` defaults to `singular` with an "s"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_quantity(amount: int, label: str) -> str:
    """Return `amount` and a `label` that may be plural, which is made singular for 1: "1 ration", "3 health"."""
    if amount == 1 and label.endswith("s") and not label.endswith(("ss", "us", "is")):
        label = re.sub("(?<=[cs]h|ss)es$|(?<=x)es$|s$", "", re.sub("ies$", "y", label))
    return f"{amount} {label}"


def count_utf16_units(text: str) -> int:
    """Return the length of `text` in UTF-16 code units, which is how chat services measure a message."""
    return len(text.encode("utf-16-le")) // 2


def quote_name(name: str) -> str:
    """Return `name` as one word of a suggested command: quoted and escaped, unless it is alphanumeric."""
    return name if name.isalnum() else '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def truncate_text(text: str, limit: int = 80) -> str:
    """Return `text` as one line of at most `limit` characters, ending in an ellipsis if it was truncated."""
    line = collapse_whitespace(text[: limit * 4])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def find_closest_name(word: str, known_names: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the name in `known_names` that is most similar to `word`, or None if no similarity reaches `cutoff`."""
    from difflib import get_close_matches  # Imported here because only error paths need it.

    names_by_key = {normalize_name(name): name for name in known_names}
    matches = get_close_matches(normalize_name(word[:MAX_NAME_LENGTH]), names_by_key, n=1, cutoff=cutoff)
    return names_by_key[matches[0]] if matches else None


def suggest_name(word: str, known_names: Iterable[str], fallback: str | Hint = "", inline: bool = True) -> str | Hint:
    """Return a `NameHint` for the name in `known_names` that is closest to `word`, or `fallback` if none is close."""
    if name := find_closest_name(word, known_names):
        return NameHint(name, inline=inline)
    return fallback and replace(TextHint(fallback) if isinstance(fallback, str) else fallback, inline=inline)


def format_suggestion(word: str, known_names: Iterable[str], fallback: str = "", cutoff: float = 0.6) -> str:
    """Return "Did you mean ...?" as text, for a diagnostic that has no hints, or `fallback` if no name is close."""
    name = find_closest_name(word, known_names, cutoff)
    return str(NameHint(name)) if name else fallback
