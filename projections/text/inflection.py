"""English plural forms of nouns, and present forms of verbs."""

import re
from functools import lru_cache

from campaign_journal.domain.patterns import compile_lazily

_HEAD_NOUN_END_PATTERN = compile_lazily(r" (?:of|in|with|for|from|to) | [(+0-9]|$")
_PLURAL_RULES = (
    (r"(?<!hu)(?<!sha)(?<!talis)man$", "men"),
    (r"(?<=ni|wi)fe$|(?:(?<=l)|(?<=[eo]a)|(?<=thie))f$", "ves"),
    (r"tooth$", "teeth"),
    (r"(?<=[^aeiou])y$", "ies"),
    (r"(?:(?<=[cs]h|[su]s)|(?<=[xz]))(?<!fish)$", "es"),
    (r"(?<!s)(?<!fish)(?<!deer)(?<!sheep)(?<!people)$", "s"),
)


def conjugate_verb(phrase: str) -> tuple[str, str]:
    """Return the singular and plural forms of `phrase`, which may be either: ("uses up", "use up")."""
    verb, space, rest = re.sub("[{}|]", "", phrase).partition(" ")
    if verb.endswith("s") and not verb.endswith(("ss", "us")):
        singular, plural = verb, re.sub(r"(?<=\w\w)ies$", "y", verb)
        plural = re.sub(r"(?:(?<=[cs]h|ss|.x|.o)es|s)$", "", plural)
    else:
        singular, plural = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"([cs]h|[sxzo])$", r"\1e", verb)) + "s", verb
    return singular + space + rest, plural + space + rest


@lru_cache(maxsize=1024)
def pluralize_noun(noun: str) -> str:
    """Return the plural of `noun`: "torches", "cities", "potions of healing". A plural is returned unchanged."""
    head = _HEAD_NOUN_END_PATTERN.split(noun, 1)[0]
    forms = (re.sub(ending, form, head) for ending, form in _PLURAL_RULES)
    return next((form for form in forms if form != head), head) + noun[len(head) :]
