"""The 5e character that the Foundry and D&D Beyond readers both build, and its conversion to sheet fields."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import tomli

from campaign_journal.domain.text import format_list, normalize_name

from ...rule_files import read_shipped_file
from .model import FieldValue, ImportedCharacter, Resource

GAME = "5e"
ABILITIES = ("str", "dex", "con", "int", "wis", "cha")
COINS = ("cp", "sp", "ep", "gp", "pp")
SPELL_LEVELS = range(1, 10)
CONDITIONS = (
    *("blinded", "charmed", "deafened", "exhaustion", "frightened", "grappled", "incapacitated", "invisible"),
    *("paralyzed", "petrified", "poisoned", "prone", "restrained", "stunned", "unconscious"),
)
"""In the order of D&D Beyond's IDs, from 1."""
PROFICIENT, EXPERT = 1, 2  # Multipliers of the proficiency bonus.
SHORT_REST, LONG_REST, DAWN = "short-rest", "long-rest", "dawn"

_DEFAULT_HIT_DIE = 8
_PACT_SLOT_THRESHOLDS = (1, 2, 11, 17)  # The class levels that add a slot.
_RATIONS = re.compile(r"rations?(?: ?\((?:1 day|legacy)\)|, 1 day)*")


class ClassLevels(NamedTuple):
    """The levels that a character has in one class."""

    name: str
    levels: int
    hit_die: int
    spent_hit_dice: int


class Slots(NamedTuple):
    remaining: int = 0
    maximum: int = 0


@dataclass
class FifthEditionCharacter:
    """The final values of a 5e character. A value that is None could not be derived."""

    name: str
    source_id: str
    classes: list[ClassLevels] = field(default_factory=list)  # The starting class is first.
    scores: dict[str, int] = field(default_factory=dict)
    hp: int = 0
    max_hp: int = 0
    armor_class: int | None = None
    saves: list[str] = field(default_factory=list)
    skills: dict[str, float] = field(default_factory=dict)  # The proficiency multiplier of each skill.
    slots: dict[int, Slots] = field(default_factory=dict)  # By spell level.
    pact_slots: Slots = field(default_factory=Slots)
    pact_level: int = 0
    bonus_targets: list[str] = field(default_factory=list)  # The rolls that have a bonus which a sheet cannot store.
    gear: Counter[str] = field(default_factory=Counter)
    resources: list[Resource] = field(default_factory=list)
    other_values: dict[str, FieldValue] = field(default_factory=dict)  # Fields that need no conversion.
    warnings: list[str] = field(default_factory=list)

    @property
    def level(self) -> int:
        return sum(entry.levels for entry in self.classes)

    @property
    def proficiency_bonus(self) -> int:
        return (self.level + 7) // 4

    def get_modifier(self, ability: str) -> int:
        return (self.scores[ability] - 10) // 2

    def to_imported_character(self) -> ImportedCharacter:
        """Return the character with its values under the field names of the 5e rule file."""
        rations = Counter(
            {name: count for name, count in self.gear.items() if _RATIONS.fullmatch(normalize_name(name))}
        )
        values: dict[str, FieldValue] = {
            **self._build_class_values(),
            **self.scores,
            "max_hp": self.max_hp,
            "hp": max(0, min(self.hp, self.max_hp)),
            "saves": self.saves,
            "skills": [skill for skill, multiplier in self.skills.items() if multiplier >= PROFICIENT],
            "expertise": [skill for skill, multiplier in self.skills.items() if multiplier >= EXPERT],
            **self._build_slot_values(),
            **self.other_values,
            "rations": rations.total(),
            "gear": self.gear - rations,
        }
        if self.armor_class is not None:
            values["ac"] = self.armor_class
        warnings = list(self.warnings)
        if targets := format_list(dict.fromkeys(self.bonus_targets)):
            warnings.append(f"Bonuses to {targets} are not on the sheet. Add them with --bonus.")
        if any(0 < multiplier < PROFICIENT for multiplier in self.skills.values()):
            warnings.append("Half proficiency is not on the sheet. Add it to a check with --bonus.")
        for entry in self.classes[1:]:
            rules_die = _read_rule_table("class_traits").get(entry.name, {}).get("hit_die", _DEFAULT_HIT_DIE)
            if rules_die != entry.hit_die:
                warnings.append(
                    f"The Hit Dice of {entry.name} are d{entry.hit_die} in the source, but d{rules_die} here."
                )
        return ImportedCharacter(self.name, self.source_id, values, self.resources, list(dict.fromkeys(warnings)))

    def _build_class_values(self) -> dict[str, FieldValue]:
        if not self.classes:
            return {}
        return {
            "classes": ",".join(f"{entry.name}:{entry.levels}" for entry in self.classes),
            "class": self.classes[0].name,
            "level": self.level,
            "hit_die": self.classes[0].hit_die,
            "hit_dice": sum(max(0, entry.levels - entry.spent_hit_dice) for entry in self.classes),
        }

    def _build_slot_values(self) -> dict[str, FieldValue]:
        slots_by_field = {f"slots{level}": slots for level, slots in self.slots.items()}
        values: dict[str, FieldValue] = {"pact_level": self.pact_level} if self.pact_slots.maximum else {}
        for name, (remaining, maximum) in (slots_by_field | {"pact_slots": self.pact_slots}).items():
            if maximum > 0:
                values |= {f"max_{name}": maximum, name: max(0, min(remaining, maximum))}
        return values


@cache
def _read_rule_table(name: str) -> Any:
    """Return the rows of the table `name` in the 5e rule file."""
    return tomli.loads(read_shipped_file(GAME))["tables"][name]["rows"]


def count_spell_slots(caster_level: int, spell_level: int) -> int:
    """Return the number of slots of `spell_level` that a full or multiclass caster of `caster_level` has."""
    rows = _read_rule_table("spell_slots")
    return int(rows.get(str(caster_level), rows["20"])[spell_level - 1])


def calculate_pact_magic(class_level: int) -> tuple[int, int]:
    """Return the number and the spell level of the Pact Magic slots at `class_level`."""
    return sum(threshold <= class_level for threshold in _PACT_SLOT_THRESHOLDS), min(5, (class_level + 1) // 2)
