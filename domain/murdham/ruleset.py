"""The Murdham ruleset: its house rules, and the hooks that adapt the shared commands to its sheet."""

from collections.abc import Iterable
from types import MappingProxyType
from typing import Any, override

from ..changes import clamp_to_maximum
from ..errors import Refusal
from ..events import GoodsGiven
from ..fields import Change, Field, require_fields, set_default_value_and_maximum
from ..hints import SyntaxHint
from ..items import Item, parse_items, unpack_item
from ..patterns import compile_lazily
from ..ruleset import HouseRule, Ruleset
from ..state import Character
from ..text import normalize_name, split_sheet_items
from .abilities import MurdhamContext, propagate_ability_change, sync_dead_flag, sync_down_flag
from .afflictions import get_affliction_duration
from .events import EVENTS, AfflictionGained
from .places import get_meeting_place, move_party
from .skills import SHEET_BONUSES, get_repeat_skill_hint
from .state import ABILITIES, FIELDS, MAX_SCORE, MurdhamState, is_down, normalize_item_name
from .turns import close_watch_if_complete, include_eligible_followers

SCORE_FIELDS = (*ABILITIES, *(f"max_{ability}" for ability in ABILITIES))
DEFAULT_OMENS = 2
FIELDS_BY_SUPPLY_NAME = {  # Supplies that have their own fields. The rules do not look for them in `gear`.
    **{f"{kit} kit": f"{kit}_kits" for kit in ("camping", "cooking", "fishing", "trapping")},
    "ration": "rations",
    "perishable": "perishables",
    "perishable ration": "perishables",
    **dict.fromkeys(("waterskin", "water skin"), "waterskins"),
}
_QUANTITY_PREFIX_PATTERN = compile_lazily(r"^(a|\d+x?) ")  # Matches the "2 " of "2 rations".


class Murdham(Ruleset):
    name = "murdham"
    recharge_words = ("rest", "downtime")
    state_type = MurdhamState
    own_events = EVENTS
    own_fields = FIELDS
    house_rules = MappingProxyType(
        {
            "meal_price": HouseRule(2),
            "lodging_price": HouseRule(2),
            "downtime_price": HouseRule(64),
            "downtime_days": HouseRule(4, low=1, high=365),
            "training_price": HouseRule(64),
            "share": HouseRule(True),
            "spoil": HouseRule(True),
            "partial_rest": HouseRule(False),
            "exploding_cold": HouseRule(False),
        }
    )
    aliases = MappingProxyType(
        {
            ("watch", "rest"): "rest",
            ("watch", "resting"): "rest",
            ("watch", "forage"): "forage",
            ("watch", "foraging"): "forage",
        }
    )
    field_synonyms = MappingProxyType(
        {"hp": "health", "strength": "str", "agility": "agi", "gold": "coins", "food": "rations"}
    )
    verb_hints = MappingProxyType(
        dict.fromkeys(("short-rest", "long-rest", "end-rest", "heal", "recover"), "use rest")
        | {"test": "use check", "keep-watch": "use watch guard", "pass": "use watch wait"}
        | dict.fromkeys(("learn", "train", "level"), "use advance")
        | {"buy": "use adjust, as in: adjust NAME coins-4 rations+1", "damage": "use adjust NAME health-AMOUNT"}
    )

    @override
    def build_sheet(self, state: MurdhamState, values: dict[str, Any]) -> dict[str, Any]:
        require_fields(values, *ABILITIES)
        _reject_supplies_in_gear(values.get("gear", ()), "=")
        sheet = dict(values)
        maximums = {ability: values[ability] for ability in ABILITIES}
        maximums |= {"health": values["str"], "mana": 0, "omens": DEFAULT_OMENS, "water": 0}
        for skill in map(normalize_name, values.get("skills", ())):
            if skill in SHEET_BONUSES:
                maximums[SHEET_BONUSES[skill][0]] += SHEET_BONUSES[skill][1]
        if values.get("follows"):
            maximums["omens"] = 0
        for field in FIELDS:
            if field.maximum_field:
                set_default_value_and_maximum(sheet, field, maximums[field.name])
        for score in SCORE_FIELDS:
            if sheet[score] > MAX_SCORE and not values.get("animal"):
                raise Refusal(f"{score}={sheet[score]} is out of range: only with animal=yes can it pass {MAX_SCORE}.")
        sheet |= {"place": get_meeting_place(state), "dead": not all(values[ability] for ability in ABILITIES)}
        return sheet | ({state.get_storage_key("down"): True} if is_down(Character(sheet)) else {})

    @override
    def build_stash_sheet(self, state: MurdhamState, values: dict[str, Any]) -> dict[str, Any]:
        _reject_supplies_in_gear(values.get("gear", ()), "=")
        return {"waterskins": values.get("water", 0), "place": get_meeting_place(state)} | values

    @override
    def get_maximum(self, character: Character, field: Field) -> int:
        limit = super().get_maximum(character, field)
        return min(limit, MAX_SCORE) if field.name in SCORE_FIELDS and not character["animal"] else limit

    @override
    def include_followers(
        self, state: MurdhamState, characters: list[Character], is_returning: bool
    ) -> list[Character]:
        return include_eligible_followers(
            state,
            characters,
            lambda character, _: state.get_absence_reason(character) == ("away" if is_returning else ""),
        )

    @override
    def before_adjust(self, context: MurdhamContext, character: Character, field: Field, change: Change) -> None:
        if field.name == "gear" and change.op != "-":
            _reject_supplies_in_gear(parse_items(change.value, parse_count=len), change.op)  # Counts are ignored.
        elif field.name == "skills" and change.op == "+":
            for skill in field.parse_value(change.value):
                if character.find_item("skills", skill) and (advice := get_repeat_skill_hint(skill)):
                    raise Refusal(f"{character.name} already knows {skill}. {advice}")

    @override
    def after_number_change(self, context: MurdhamContext, character: Character, field: str, amount: int) -> None:
        propagate_ability_change(context, character, field, amount)
        if field == "waterskins" and amount > 0:
            context.emit_dependent_change(character, "water", amount, field)

    @override
    def after_adjust(self, context: MurdhamContext, character: Character, change: Change) -> None:
        if change.field == "follows":
            _reject_follower_cycle(context.state, character)
        elif change.field == "animal" and not character["animal"]:
            for ability in ABILITIES:
                context.emit_dependent_change(
                    character, f"max_{ability}", min(0, MAX_SCORE - character[f"max_{ability}"]), "animal"
                )
                clamp_to_maximum(context, character, f"max_{ability}")
        elif change.field == "afflictions" and change.op != "-":
            for affliction in split_sheet_items(change.value):
                if get_affliction_duration(character, affliction) != "permanent":
                    context.emit(AfflictionGained(who=character.id, affliction=affliction, until="permanent"))
        elif change.field == "dead" and not character["dead"] and not all(character[ability] for ability in ABILITIES):
            raise Refusal(f"{character.name} cannot live with an ability at 0.", "Adjust str, agi or wit.")
        elif change.field in SCORE_FIELDS:
            sync_dead_flag(context, character)
        if change.field in (*SCORE_FIELDS, "health", "max_health", "animal", "dead"):
            sync_down_flag(context, character)

    @override
    def after_give(
        self, context: MurdhamContext, giver: Character, recipient: Character, field: str, goods: Any
    ) -> None:
        if field == "waterskins" and (full_skins := min(goods, giver["water"])) > 0:
            context.emit(GoodsGiven(who=giver.id, to=recipient.id, field="water", amount=full_skins, items=()))

    @override
    def after_return(self, context: MurdhamContext, character: Character) -> None:
        if not character["dead"] and (place := get_meeting_place(context.state, character)) != character["place"]:
            move_party(context, [character], place)

    @override
    def after_roster_change(self, context: MurdhamContext) -> None:
        for character in context.state.characters.values():
            if character["dead"]:
                sync_down_flag(context, character)
        close_watch_if_complete(context)


def _reject_supplies_in_gear(gear: Iterable[Item], operator: str) -> None:
    """Refuse an item of `gear` that has a field of its own. The hint shows that field with `operator`."""
    for item, _ in map(unpack_item, gear):
        name = _QUANTITY_PREFIX_PATTERN.sub("", normalize_item_name(item)).replace("_", " ").replace("-", " ")
        if field := FIELDS_BY_SUPPLY_NAME.get(name.removesuffix("s")):
            raise Refusal(
                f'The rules count "{item}" in {field}, and would not find it in gear.',
                SyntaxHint(f"Type: {field}{operator}1", inline=True),
            )


def _reject_follower_cycle(state: MurdhamState, character: Character) -> None:
    """Refuse if the chain of leaders that starts at `character` returns to `character`."""
    leader = character
    while leader["follows"]:
        leader = state.get_payer(leader)
        if leader is character:
            raise Refusal(f"{character.name} would be their own leader. Choose someone who does not follow them.")
