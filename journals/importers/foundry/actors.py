"""Derive a character from a dnd5e actor. Foundry stores inputs, such as hit point rolls, and few totals."""

import math
import re
from typing import Any

from ..characters.fifth_edition import (
    ABILITIES,
    COINS,
    CONDITIONS,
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
from .effects import ActorValues, get_effect_name, get_system_data
from .items import read_items

FORMAT, LABEL = "foundry", "Foundry"
_SKILLS_BY_KEY = {
    "acr": "acrobatics",
    "ani": "animal_handling",
    "arc": "arcana",
    "ath": "athletics",
    "dec": "deception",
    "his": "history",
    "ins": "insight",
    "itm": "intimidation",
    "inv": "investigation",
    "med": "medicine",
    "nat": "nature",
    "prc": "perception",
    "prf": "performance",
    "per": "persuasion",
    "rel": "religion",
    "slt": "sleight_of_hand",
    "ste": "stealth",
    "sur": "survival",
}
_DIVISORS_BY_PROGRESSION = {"full": 1, "half": 2, "artificer": 2, "third": 3}
_ACTOR_ID = re.compile(r"Actor\.(\w{16})")


def find_actor(document: Any) -> Record | None:
    """Return the Foundry actor in the parsed JSON `document`, or None if it holds none."""
    for record in (document, get_value(document, "actor")):
        if (
            type(record) is dict
            and {"name", "type", "items"} <= record.keys()
            and ("system" in record or "data" in record)
        ):
            return record
    return None


def is_dnd5e_actor(actor: Record) -> bool:
    """Return whether `actor` has the structure of the dnd5e system, and names no other system."""
    system_id = get_text(actor, "_stats.systemId") or get_text(actor, "flags.exportSource.system")
    system = get_system_data(actor)
    return system_id == "dnd5e" if system_id else "abilities" in system and "spells" in system


def read_actor(actor: Record) -> ImportedCharacter:
    """Return the character in `actor`. Raise one of `MALFORMED_DATA_ERRORS` if it is damaged."""
    return _ActorReader(actor).read().to_imported_character()


def _create_slug(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name.lower().replace("'", "")))


def _get_identifier(item: Record) -> str:
    """Return the identifier of a class, subclass or species, which is not translated."""
    return get_text(get_system_data(item), "identifier") or _create_slug(get_text(item, "name"))


def _find_advancements(item: Record, advancement_type: str) -> list[Record]:
    return [
        entry for entry in get_records(get_system_data(item), "advancement") if entry.get("type") == advancement_type
    ]


def _read_class_levels(item: Record) -> ClassLevels:
    system = get_system_data(item)
    die = get_text(system, "hd.denomination") or get_text(system, "hitDice") or "d6"
    spent = get_integer(system, "hd.spent") or get_integer(system, "hitDiceUsed")
    return ClassLevels(_get_identifier(item), get_integer(system, "levels", 1), int(die.rpartition("d")[2]), spent)


class _ActorReader:
    """Derives the totals of `actor`, in the order in which they depend on each other."""

    def __init__(self, actor: Record) -> None:
        exported_id = _ACTOR_ID.search(get_text(actor, "_stats.exportSource.uuid"))
        self._actor = actor
        self._character = FifthEditionCharacter(
            get_text(actor, "name"), exported_id[1] if exported_id else get_text(actor, "_id")
        )
        self._values = ActorValues(actor, self._character.warnings)
        self._system = self._values.system
        self._items = get_records(actor, "items")
        self._class_items = sorted(
            (item for item in self._items if item.get("type") == "class"),
            key=lambda item: item.get("_id") != get_value(self._system, "details.originalClass"),
        )

    def read(self) -> FifthEditionCharacter:
        character = self._character
        character.classes = [_read_class_levels(item) for item in self._class_items]
        self._define_level_references()
        self._read_abilities()
        self._read_skills()
        self._read_hit_points()
        self._read_slots()
        self._read_status()
        character.armor_class = calculate_armor_class(self._items, self._values)
        read_items(self._items, self._values, character)
        return character

    def _define_level_references(self) -> None:
        """Define the references that depend only on levels, such as `@prof` and `@scale.CLASS.NAME`."""
        character, references = self._character, self._values.references
        levels = {entry.name: entry.levels for entry in character.classes}
        references |= {"details.level": character.level} | {
            f"classes.{name}.levels": level for name, level in levels.items()
        }
        references["prof"] = references["attributes.prof"] = character.proficiency_bonus
        for item in self._items:
            identifier = _get_identifier(item)
            level = levels.get(get_text(get_system_data(item), "classIdentifier") or identifier, character.level)
            for advancement in _find_advancements(item, "ScaleValue"):
                name = get_text(advancement, "configuration.identifier") or _create_slug(
                    get_text(advancement, "title") or get_text(advancement, "name")
                )
                scale = get_value(advancement, "configuration.scale") or {}
                step: Record = {}
                for step_level in sorted(filter(str.isdecimal, scale), key=int):
                    if int(step_level) <= level:
                        step |= {key: value for key, value in (scale[step_level] or {}).items() if value is not None}
                path = f"scale.{identifier}.{name}"
                references |= {f"{path}.{key}": value for key, value in step.items()}
                references[path] = step.get("value") if step else 0

    def _read_abilities(self) -> None:
        character, values = self._character, self._values
        for ability in ABILITIES:
            path = f"abilities.{ability}"
            base = get_integer(self._system, f"{path}.value", None)
            character.scores[ability] = values.references[f"{path}.value"] = values.calculate_integer(
                f"{path}.value", base
            )
            values.references[f"{path}.mod"] = character.get_modifier(ability)
            if values.calculate_number(f"{path}.proficient") >= PROFICIENT:
                character.saves.append(ability)
        if self._has_flag("diamondSoul"):
            character.saves = list(ABILITIES)

    def _has_flag(self, name: str) -> bool:
        path = f"flags.dnd5e.{name}"
        return bool(get_value(self._actor, path)) or self._values.has_changes(path)

    def _read_skills(self) -> None:
        character, values = self._character, self._values
        minimum = 0.5 if self._has_flag("jackOfAllTrades") else 0
        character.skills = {
            skill: max(minimum, values.calculate_number(f"skills.{key}.value")) for key, skill in _SKILLS_BY_KEY.items()
        }
        paths_by_label = {
            "saving throws": ("bonuses.abilities.save", "rolls.ability.save.bonus"),
            "ability checks": ("bonuses.abilities.check", "bonuses.abilities.skill", "rolls.ability.check.bonus"),
            **{
                f"{key.upper()} saves": (f"abilities.{key}.bonuses.save", f"abilities.{key}.save.roll.bonus")
                for key in ABILITIES
            },
            **{
                skill: (f"skills.{key}.bonuses.check", f"skills.{key}.roll.bonus")
                for key, skill in _SKILLS_BY_KEY.items()
            },
        }
        character.bonus_targets = [
            label
            for label, paths in paths_by_label.items()
            if any(values.get_overridden_text(path).strip("+0 ") for path in paths)
        ]

    def _read_hit_points(self) -> None:
        character, values = self._character, self._values
        character.hp = get_integer(self._system, "attributes.hp.value")
        if get_text(self._system, "attributes.hp.max"):
            maximum = get_integer(self._system, "attributes.hp.max")
        else:
            maximum = sum(map(self._calculate_class_hit_points, self._class_items))
            maximum += values.calculate_integer("attributes.hp.bonuses.level") * character.level
            maximum += values.calculate_integer("attributes.hp.bonuses.overall")
        maximum = values.calculate_integer("attributes.hp.max", maximum)
        if temporary_maximum := values.calculate_integer("attributes.hp.tempmax"):
            character.warnings.append(f"Maximum HP includes a temporary {temporary_maximum:+}.")
        character.max_hp = maximum + temporary_maximum
        if character.max_hp < 1:
            character.max_hp = max(1, character.hp)
            character.warnings.append(f"Maximum HP cannot be derived, and is set to {character.max_hp}.")
        elif character.hp > character.max_hp:
            character.warnings.append(
                f"HP is {character.hp}, above the derived maximum of {character.max_hp}. Check the maximum."
            )

    def _calculate_class_hit_points(self, item: Record) -> int:
        entry, advancements = _read_class_levels(item), _find_advancements(item, "HitPoints")
        choices = get_value(advancements[0], "value") or {} if advancements else {}
        named_amounts = {"max": entry.hit_die, "avg": entry.hit_die // 2 + 1}
        amounts = [named_amounts.get(choice) or get_integer(choices, level) for level, choice in choices.items()]
        if len(amounts) != entry.levels:
            self._character.warnings.append(
                f"Foundry has HP for {len(amounts)} levels of {entry.name}, not {entry.levels}. Check the maximum."
            )
        return sum(max(1, amount + self._character.get_modifier("con")) for amount in amounts)

    def _get_progression(self, class_item: Record) -> str:
        """Return the spellcasting progression of `class_item`. That of its subclass takes precedence."""
        subclasses = [
            item
            for item in self._items
            if item.get("type") == "subclass"
            and get_text(get_system_data(item), "classIdentifier") == _get_identifier(class_item)
        ]
        for item in (*subclasses, class_item):
            spellcasting = get_system_data(item).get("spellcasting")
            progression = spellcasting if type(spellcasting) is str else get_text(spellcasting, "progression")
            if progression == "half" and get_text(get_system_data(item), "source.rules") == "2024":
                return "artificer"  # The 2024 rules round a half caster's level up.
            if progression not in ("", "none"):
                return progression
        return ""

    def _read_slots(self) -> None:
        character = self._character
        progressions = [
            (self._get_progression(item), entry)
            for item, entry in zip(self._class_items, character.classes, strict=True)
        ]
        casters = [
            (progression, entry.levels)
            for progression, entry in progressions
            if progression in _DIVISORS_BY_PROGRESSION
        ]
        caster_level = 0
        for progression, levels in casters:
            share = levels / _DIVISORS_BY_PROGRESSION[progression]
            rounds_up = progression == "artificer" or (len(casters) == 1 and share >= 1)
            caster_level += math.ceil(share) if rounds_up else math.floor(share)
        character.slots = {
            level: self._read_slot_count(f"spells.spell{level}", count_spell_slots(caster_level, level))
            for level in SPELL_LEVELS
        }
        maximum, pact_level = calculate_pact_magic(
            sum(entry.levels for progression, entry in progressions if progression == "pact")
        )
        character.pact_slots, character.pact_level = self._read_slot_count("spells.pact", maximum), max(1, pact_level)
        for progression, entry in progressions:
            if progression not in ("", "pact", *_DIVISORS_BY_PROGRESSION):
                character.warnings.append(
                    f'The slots of {entry.name} are left out: "{progression}" is a custom progression.'
                )

    def _read_slot_count(self, path: str, derived_maximum: int) -> Slots:
        maximum = get_integer(self._system, f"{path}.override", derived_maximum)
        return Slots(
            get_integer(self._system, f"{path}.value"), self._values.calculate_integer(f"{path}.override", maximum)
        )

    def _read_status(self) -> None:
        system, is_dying = self._system, self._character.hp <= 0
        effects = {status: effect for effect in self._values.effects for status in effect.get("statuses") or ()}
        exhaustion = effects.pop("exhaustion", None)
        self._character.other_values = {
            "temp_hp": get_integer(system, "attributes.hp.temp"),
            "xp": get_integer(system, "details.xp.value"),
            "inspiration": bool(get_value(system, "attributes.inspiration")),
            "exhaustion": get_integer(exhaustion, "system.level") or get_integer(system, "attributes.exhaustion"),
            "conditions": [status for status in effects if status in CONDITIONS],
            "concentration": get_effect_name(effects.get("concentrating", {})).partition(":")[2].strip(),
            "death_successes": is_dying * get_integer(system, "attributes.death.success"),
            "death_failures": is_dying * get_integer(system, "attributes.death.failure"),
            **{coin: self._count_coins(coin) for coin in COINS},
        }

    def _count_coins(self, coin: str) -> int:
        """Return the number of `coin` on the actor and in its containers."""
        return sum(get_integer(get_system_data(holder), f"currency.{coin}") for holder in (self._actor, *self._items))
