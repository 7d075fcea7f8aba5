"""Read a character from the JSON that D&D Beyond serves. It stores choices and modifiers, and no totals."""

import math
import re
from typing import Any

from campaign_journal.domain.text import normalize_name

from ..characters.fifth_edition import (
    ABILITIES,
    COINS,
    CONDITIONS,
    EXPERT,
    PROFICIENT,
    SPELL_LEVELS,
    ClassLevels,
    FifthEditionCharacter,
    Slots,
    calculate_pact_magic,
    count_spell_slots,
)
from ..characters.model import ImportedCharacter
from ..json_values import Record, get_integer, get_records, get_text, get_value
from .armor_class import calculate_armor_class
from .items import read_items
from .modifiers import Modifiers, get_customizations, list_features

_ABILITY_NAMES = ("strength", "dexterity", "constitution", "intelligence", "wisdom", "charisma")
_SKILLS_BY_ID = dict(
    enumerate(
        (
            *("athletics", "acrobatics", "sleight_of_hand", "stealth", "arcana", "history", "investigation", "nature"),
            *("religion", "animal_handling", "insight", "medicine", "perception", "survival", "deception"),
            *("intimidation", "performance", "persuasion"),
        ),
        start=2,
    )
)
_MULTIPLIERS_BY_TYPE = {"half-proficiency": 0.5, "proficiency": PROFICIENT, "expertise": EXPERT}
_MULTIPLIERS_BY_OVERRIDE = {1: 0, 2: 0.5, 3: PROFICIENT, 4: EXPERT}
_SKILL_PROFICIENCY, _SAVE_PROFICIENCY = 26, 41  # Values of `typeId` in `characterValues`.
_ROUND_UP = 2  # A value of `multiClassSpellSlotRounding`.
_DEFAULT_SCORE_MAXIMUM = 20

_STATED_MAXIMUM = re.compile(r"maximum (?:is now|of) ([0-9]{2})|\+([0-9]) to (?:score )?maximum", re.I)


def find_character(document: Any) -> Record | None:
    """Return the D&D Beyond character in the parsed JSON `document`, or None if it holds none."""
    candidates = (document, get_value(document, "data"), get_value(document, "character"))
    return next((record for record in candidates if type(record) is dict and "baseHitPoints" in record), None)


def read_character(record: Record) -> ImportedCharacter:
    """Return the character in `record`. Raise one of `MALFORMED_DATA_ERRORS` if it is damaged."""
    return _CharacterReader(record).read().to_imported_character()


class _CharacterReader:
    """Derives the totals of the character in `record`."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._character = FifthEditionCharacter(get_text(record, "name"), get_text(record, "id"))
        self._modifiers = Modifiers(record)
        self._classes = self._modifiers.classes

    def read(self) -> FifthEditionCharacter:
        character = self._character
        character.classes = [
            ClassLevels(
                normalize_name(entry["definition"]["name"]),
                get_integer(entry, "level", None),
                get_integer(entry, "definition.hitDice", None),
                get_integer(entry, "hitDiceUsed"),
            )
            for entry in self._classes
        ]
        character.scores = {ability: self._calculate_score(stat_id) for stat_id, ability in enumerate(ABILITIES, 1)}
        character.max_hp = self._calculate_max_hp()
        character.hp = character.max_hp - get_integer(self._record, "removedHitPoints")
        character.armor_class = calculate_armor_class(self._record, self._modifiers, character)
        self._read_proficiencies()
        self._read_slots()
        self._read_status()
        read_items(self._record, character)
        return character

    def _get_stat(self, key: str, stat_id: int, default: int | None = 0) -> int:
        entry = next((entry for entry in get_records(self._record, key) if entry.get("id") == stat_id), {})
        return get_integer({key: entry}, f"{key}.value", default)

    def _calculate_score(self, stat_id: int) -> int:
        if override := self._get_stat("overrideStats", stat_id):
            return override
        subtype = f"{_ABILITY_NAMES[stat_id - 1]}-score"
        bonuses = self._modifiers.find_by_type("bonus", subtype)
        if self._has_background_scores():  # They replace those of a 2014 species.
            bonuses = [modifier for modifier in bonuses if modifier["category"] != "race"]
        maximum = _DEFAULT_SCORE_MAXIMUM
        for modifier in self._modifiers.find_by_type("bonus", "ability-score-maximum"):
            if modifier.get("statId") == stat_id:
                value = get_integer(modifier, "value")
                maximum = max(maximum, value) if value > _DEFAULT_SCORE_MAXIMUM else maximum + value
        for modifier in bonuses:
            if match := _STATED_MAXIMUM.search(get_text(modifier, "restriction")):
                maximum = max(maximum, int(match[1] or _DEFAULT_SCORE_MAXIMUM + int(match[2])))
        base = self._get_stat("stats", stat_id, None)
        total = base + sum(get_integer(modifier, "value") for modifier in bonuses)
        if total > (maximum := max(maximum, base)):
            ability = ABILITIES[stat_id - 1].upper()
            self._character.warnings.append(f"{ability} adds up to {total}, and is clamped to {maximum}.")
        minimums = [get_integer(modifier, "value") for modifier in self._modifiers.find_by_type("set", subtype)]
        return max([min(total, maximum) + self._get_stat("bonusStats", stat_id), *minimums])

    def _has_background_scores(self) -> bool:
        """Return whether the character has chosen the ability scores of a 2024 background."""
        feat_ids = {
            feat_id
            for granted in get_records(self._record, "background.definition.grantedFeats")
            for feat_id in granted.get("featIds") or ()
        }
        bonuses = self._modifiers.find_by_type("bonus", *(f"{name}-score" for name in _ABILITY_NAMES))
        return any(modifier["category"] == "feat" and modifier.get("componentId") in feat_ids for modifier in bonuses)

    def _calculate_max_hp(self) -> int:
        record, character = self._record, self._character
        if override := get_integer(record, "overrideHitPoints"):
            return override
        total = get_integer(record, "baseHitPoints", None) + get_integer(record, "bonusHitPoints")
        for modifier in self._modifiers.find_by_type("bonus", "hit-points-per-level"):
            granting_class = self._modifiers.find_granting_class(modifier) if modifier["category"] == "class" else None
            total += get_integer(modifier, "value") * get_integer(granting_class, "level", character.level)
        for modifier in self._modifiers.find_by_type("bonus", "hit-points"):
            if not (modifier.get("dice") or modifier.get("restriction")):  # Those are healing.
                total += get_integer(modifier, "value")
        return max(1, total + character.get_modifier("con") * character.level)

    def _read_proficiencies(self) -> None:
        character = self._character
        overrides = get_customizations(self._record, _SKILL_PROFICIENCY)
        for skill_id, skill in _SKILLS_BY_ID.items():
            multipliers = [
                multiplier
                for modifier_type, multiplier in _MULTIPLIERS_BY_TYPE.items()
                if self._modifiers.find_by_type(modifier_type, skill.replace("_", "-"), "ability-checks")
            ]
            override = get_integer(overrides.get(str(skill_id)), "value")
            character.skills[skill] = _MULTIPLIERS_BY_OVERRIDE.get(override, max(multipliers, default=0))
        overrides = get_customizations(self._record, _SAVE_PROFICIENCY)
        for stat_id, (ability, name) in enumerate(zip(ABILITIES, _ABILITY_NAMES, strict=True), 1):
            is_proficient = bool(self._modifiers.find_by_type("proficiency", f"{name}-saving-throws", "saving-throws"))
            if (
                _MULTIPLIERS_BY_OVERRIDE.get(get_integer(overrides.get(str(stat_id)), "value"), is_proficient)
                >= PROFICIENT
            ):
                character.saves.append(ability)
        subtypes = (
            *("saving-throws", "ability-checks"),
            *(f"{name}-{suffix}" for name in _ABILITY_NAMES for suffix in ("saving-throws", "ability-checks")),
            *(skill.replace("_", "-") for skill in _SKILLS_BY_ID.values()),
        )
        bonuses = self._modifiers.find_by_type("bonus", *subtypes)
        character.bonus_targets = [modifier["subType"].replace("-", " ") for modifier in bonuses]

    def _read_slots(self) -> None:
        character, casters, pact_class_level = self._character, [], 0
        for entry in self._classes:
            if get_value(entry, "definition.canCastSpells") or get_value(entry, "subclassDefinition.canCastSpells"):
                if any(feature.get("name") == "Pact Magic" for feature in list_features(entry)):
                    pact_class_level += get_integer(entry, "level")
                elif any(_get_class_slots(entry)):
                    casters.append(entry)
        if len(casters) == 1:
            maximums = _get_class_slots(casters[0])
        else:
            caster_level = sum(map(_calculate_caster_level, casters))
            maximums = [count_spell_slots(caster_level, level) for level in SPELL_LEVELS]
        used = {entry.get("level"): get_integer(entry, "used") for entry in get_records(self._record, "spellSlots")}
        for level, maximum in zip(SPELL_LEVELS, maximums, strict=False):
            character.slots[level] = Slots(maximum - used.get(level, 0), maximum)
        maximum, character.pact_level = calculate_pact_magic(pact_class_level)
        used = {entry.get("level"): get_integer(entry, "used") for entry in get_records(self._record, "pactMagic")}
        character.pact_slots = Slots(maximum - used.get(character.pact_level, 0), maximum)

    def _read_status(self) -> None:
        record, is_dying = self._record, self._character.hp <= 0
        names_by_id = dict(enumerate(CONDITIONS, 1))
        conditions = {names_by_id.get(entry["id"], ""): entry for entry in get_records(record, "conditions")}
        self._character.other_values = {
            "temp_hp": get_integer(record, "temporaryHitPoints"),
            "xp": get_integer(record, "currentXp"),
            "inspiration": bool(record.get("inspiration")),
            "exhaustion": get_integer(conditions.pop("exhaustion", None), "level"),
            "conditions": [name for name in conditions if name],
            "death_successes": is_dying * get_integer(record, "deathSaves.successCount"),
            "death_failures": is_dying * get_integer(record, "deathSaves.failCount"),
            **{coin: get_integer(record, f"currencies.{coin}") for coin in COINS},
        }


def _get_class_slots(class_entry: Record) -> list[int]:
    """Return the number of slots of each spell level that `class_entry` alone gives."""
    table = get_value(class_entry, "definition.spellRules.levelSpellSlots")
    return [int(count) for count in table[get_integer(class_entry, "level")]] if table else []


def _calculate_caster_level(class_entry: Record) -> int:
    rules = class_entry["definition"]["spellRules"]
    level = get_integer(class_entry, "level") / (get_integer(rules, "multiClassSpellSlotDivisor") or 1)
    return math.ceil(level) if rules.get("multiClassSpellSlotRounding") == _ROUND_UP else math.floor(level)
