"""Notation that Discord's dice bots read otherwise than we do.

It is refused in a new command. The parser accepts it, so that stored entries and rule files keep their meaning.
"""

from functools import lru_cache

from ..patterns import compile_lazily
from ..text import truncate_text
from .grammar import LABELS, normalize_formula

_STRICT_REROLL = compile_lazily(r"(?P<prefix>\w{0,30}ro)(?P<comparison>[<>])(?P<number>[0-9]{1,9})")
_SIGNED_D20 = compile_lazily(r"\s*(?P<sign>[+-])d20(?![0-9])")


@lru_cache(maxsize=2048)
def describe_ambiguity(formula: str) -> str:
    """Return a message with an unambiguous spelling of each reading of `formula`, or "" if it has one reading."""
    text = LABELS.sub("", normalize_formula(formula))
    if signed := _SIGNED_D20.match(text):
        sign = signed["sign"]
        roll = "d20adv for advantage" if sign == "+" else "d20dis for disadvantage"
        return f"{sign}d20 has two readings. Type {roll}, as Dice Maiden does, or {sign.strip('+')}1d20 for one die."
    if ("ro<" in text or "ro>" in text) and (reroll := _STRICT_REROLL.search(text)):
        prefix, comparison, number = truncate_text(reroll["prefix"]), reroll["comparison"], int(reroll["number"])
        neighbour = number - 1 if comparison == "<" else number + 1
        return (
            f"{prefix}{comparison}{number} has two readings. Type {prefix}{comparison}={neighbour} to keep a {number}, "
            f"as Avrae does, or {prefix}{comparison}={number} to reroll it, as Roll20 does."
        )
    return ""
