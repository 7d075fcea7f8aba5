"""The skills that the journal applies automatically, and the benefit that each gives."""

from typing import Literal

from ..state import Character
from ..text import normalize_name
from .state import divide_rounding_up, normalize_item_name

type Benefit = Literal[
    "forages twice",
    "tracks without a roll",
    "is never lost",
    "keeps the weather off",
    "recovers from a bad rest",
    "regains an omen",
    "milks",
    "performs",
]
SKILLS_BY_BENEFIT: dict[Benefit, str] = {
    "forages twice": "bushcraft",
    "is never lost": "bushcraft",
    "keeps the weather off": "bushcraft",
    "tracks without a roll": "hunt",
    "recovers from a bad rest": "frugal",
    "regains an omen": "lucky",
    "milks": "farming",
    "performs": "storytelling",
}
FORAGE_BONUSES = {"fruit": ("farming", 2), "fish": ("fishing", 4), "critters": ("hunt", 3)}
BUTCHERING_SKILL = "farming"
DISCOUNT_SKILL, DISCOUNTED_SERVICES = "bargaining", ("meal", "lodging", "downtime")
SHEET_BONUSES = {"lucky": ("omens", 1), "sorcery": ("mana", 1), "tough": ("health", 3)}
REPEATABLE_SKILLS = ("saint", "witchcraft")

AUTOMATED_SKILLS = frozenset(
    {
        *SKILLS_BY_BENEFIT.values(),
        *(skill for skill, _ in FORAGE_BONUSES.values()),
        BUTCHERING_SKILL,
        DISCOUNT_SKILL,
        *SHEET_BONUSES,
    }
)


def get_skill_for_benefit(character: Character, benefit: Benefit) -> str:
    """Return the skill that gives `benefit` if `character` has it, otherwise ""."""
    return SKILLS_BY_BENEFIT[benefit] if character.find_item("skills", SKILLS_BY_BENEFIT[benefit]) else ""


def apply_forage_bonus(character: Character, result: str, base_amount: int) -> tuple[int, str]:
    """Return the perishables that forage `result` yields, and the skill that raised `base_amount`, or ""."""
    skill, increased_amount = FORAGE_BONUSES.get(result, ("", 0))
    return (increased_amount, skill) if character.find_item("skills", skill) else (base_amount, "")


def apply_butchering_bonus(character: Character, base_amount: int) -> tuple[int, str]:
    """Return the perishables that butchering yields, and the skill that doubled `base_amount`, or ""."""
    return (2 * base_amount, BUTCHERING_SKILL) if character.find_item("skills", BUTCHERING_SKILL) else (base_amount, "")


def apply_bargaining_discount(payer: Character, service: str, base_price: int) -> tuple[int, str]:
    """Return the price of `service` for `payer`, and the skill that lowered `base_price`, or ""."""
    price = (
        divide_rounding_up(base_price, 2)
        if service in DISCOUNTED_SERVICES and payer.find_item("skills", DISCOUNT_SKILL)
        else base_price
    )
    return price, DISCOUNT_SKILL if price < base_price else ""


def is_automated_skill(skill: str) -> bool:
    """Return whether the journal applies the effects of `skill` automatically."""
    return normalize_name(skill) in AUTOMATED_SKILLS


def get_repeat_skill_hint(skill: str) -> str:
    """Return a hint on learning `skill` a second time, or "" if it can be learned only once."""
    name = normalize_item_name(skill)
    if name not in REPEATABLE_SKILLS:
        return ""
    return f'It is taken once for each power, so name the new one with it, as in "{name} (fog)".'
