"""Interpret Roll20 roll templates. A sheet sends every field and roll, and its template displays a subset."""

import re
from collections.abc import Mapping

from campaign_journal.domain.text import collapse_whitespace

from ..cards import has_hiding_word
from ..log import ImportedRoll, join_lines, mark_discarded

PLAIN_TEMPLATE = "default"  # Roll20's built-in template, which displays every field.
FIFTH_EDITION_TEMPLATES = frozenset(
    ("simple", "simple3D", "atk", "dmg", "atkdmg", "npc", "npcatk", "npcdmg", "npcaction", "npcfullatk")
)
"""The templates of Roll20's D&D 5e sheet."""

_TITLE_FIELDS = ("rname", "name", "title")
_CRITICAL = re.compile(r"cs>=?([0-9]{1,2})")
_DAMAGE_FIELDS = (  # The field names of the roll, its enabling flag, its critical dice and its damage type.
    ("dmg1", "dmg1flag", "crit1", "dmg1type"),
    ("dmg2", "dmg2flag", "crit2", "dmg2type"),
    ("hldmg", "hldmg", "hldmgcrit", "dmg1type"),
    ("globaldamage", "globaldamage", "globaldamagecrit", "globaldamagetype"),
)

Fields = Mapping[str, str]


def get_title(fields: Fields) -> str:
    return next((fields[key] for key in _TITLE_FIELDS if fields.get(key)), "")


def format_fields(fields: Fields, template: str) -> tuple[str, str]:
    """Return the public `fields` and the GM-only ones, each as `key: value` lines."""
    parts: tuple[list[str], list[str]] = [], []
    for key, value in fields.items():
        hidden = template != PLAIN_TEMPLATE and has_hiding_word(key)
        if value and not key.endswith("flag"):
            parts[hidden].append(f"{key}: {value}")
    public_lines, secret_lines = parts
    return join_lines(*public_lines or [key for key, value in fields.items() if not value]), join_lines(*secret_lines)


def merge_check_rolls(first: ImportedRoll, second: ImportedRoll, mode: str) -> ImportedRoll:
    """Merge the d20 rolls `first` and `second`. `first` counts unless `mode` is advantage or disadvantage."""
    low, high = sorted((first, second), key=_get_integer_total)
    kept = {"advantage": high, "disadvantage": low}.get(mode, first)
    faces = [die for roll in (first, second) for die in (roll.faces if roll is kept else mark_discarded(roll.faces))]
    description = f"with {mode}" if mode.endswith("advantage") else f"{second.total} on the second die"
    return kept._replace(faces=tuple(faces), purpose=f"{first.purpose} ({description})".strip())


def _get_integer_total(roll: ImportedRoll) -> int:
    return int(roll.total) if roll.total.removeprefix("-").isdecimal() else 0


def render_fifth_edition(fields: Fields, rolls_by_field: Mapping[str, ImportedRoll]) -> tuple[str, list[ImportedRoll]]:
    """Return the text and the rolls that the 5e sheet displays for `fields`."""
    title = get_title(fields)
    rolls, critical = [], bool(fields.get("crit"))
    if (first := rolls_by_field.get("r1")) and first.faces:
        check, second = first._replace(purpose=title), rolls_by_field.get("r2")
        mode = next((name for name in ("advantage", "disadvantage", "always") if fields.get(name)), "")
        if mode and second and second.faces:
            check = merge_check_rolls(check, second, mode)
        rolls.append(check)
        critical = critical or _is_critical(check) or bool(mode == "always" and second and _is_critical(second))
    for key in ("global", "globalattack"):
        if (bonus := rolls_by_field.get(key)) and bonus.faces:
            rolls.append(bonus._replace(purpose=f"{title}, bonus"))
    for key, flag_key, critical_key, type_key in _DAMAGE_FIELDS:
        for name, description in ((key, "damage"), (critical_key, "critical damage"))[: 1 + critical]:
            if fields.get(flag_key) and (roll := rolls_by_field.get(name)) and (roll.faces or _get_integer_total(roll)):
                rolls.append(
                    roll._replace(
                        purpose=collapse_whitespace(f"{title}, {fields.get(type_key, '').lower()} {description}")
                    )
                )
    save = f"DC {fields.get('savedc', '?')} {fields.get('saveattr', '')} save" if fields.get("save") else ""
    text = join_lines(save, *(fields.get(key, "") for key in ("savedesc", "desc", "description")))
    return join_lines(title, text) if text or not rolls else "", rolls


def _is_critical(check: ImportedRoll) -> bool:
    threshold = int(match[1]) if (match := _CRITICAL.search(check.formula)) else 20
    return any(die[0] == 20 and die[1] >= threshold and not die[2:] for die in check.faces)


def is_gm(speaker: str) -> bool:
    return speaker.endswith("(GM)")


def is_gm_template(template: str, by_gm: bool) -> bool:
    return template not in ("", PLAIN_TEMPLATE) and (by_gm or template.startswith("npc"))
