"""The Sunder ruleset: its house rules, and the hooks that adapt the shared commands to its sheet."""

from types import MappingProxyType
from typing import Any, override

from ..errors import Refusal
from ..events import GoodsGiven, NumberFollowed, TraitSet
from ..fields import Change, Field, require_fields, set_default_value_and_maximum
from ..hints import CommandHint, VerbHint
from ..ruleset import HouseRule, Ruleset
from ..state import Character
from ..text import quote_name
from .events import EVENTS
from .state import (
    DEADLY_EXHAUSTION,
    FIELDS,
    HEALING_POTENTIALS,
    POTENTIALS,
    SunderState,
    compute_mark_limit,
    get_first_level_of_tier,
    get_tier_for_level,
)
from .status_checks import (
    SunderContext,
    apply_exhaustion_effects,
    forfeit_short_rest,
    get_mark_limit,
    sync_incapacitated_flag,
)

DEFAULT_DIE_SIDES = 4


class Sunder(Ruleset):
    name = "sunder"
    recharge_words = ("short-rest", "long-rest")
    state_type = SunderState
    own_events = EVENTS
    own_fields = FIELDS
    house_rules = MappingProxyType(
        {
            "short_rest_actions": HouseRule(2),
            "long_rest_actions": HouseRule(1),
            "short_rest_hours": HouseRule(4),
            "long_rest_hours": HouseRule(10),
            "repeat_actions": HouseRule(True),
            "long_rest_refresh": HouseRule(True),
            "level_price": HouseRule(100),
        }
    )
    aliases = MappingProxyType(
        {
            ("rest", "short"): "short-rest",
            ("short", "rest"): "short-rest",
            ("rest", "long"): "long-rest",
            ("long", "rest"): "long-rest",
            ("rest", "end"): "end-rest",
            ("end", "rest"): "end-rest",
            ("keep", "watch"): "keep-watch",
            ("watch",): "keep-watch",
            ("preparing",): "prepare",
        }
    )
    field_synonyms = MappingProxyType({"hp": "marks", "health": "marks", "xp": "beats", "experience": "beats"})
    verb_hints = MappingProxyType(
        dict.fromkeys(("rest", "downtime"), "use short-rest or long-rest")
        | {"check": "use test", "advance": "use level, learn or buy", "afflict": "use adjust NAME conditions+TEXT"}
    )

    @override
    def build_sheet(self, state: SunderState, values: dict[str, Any]) -> dict[str, Any]:
        require_fields(values, *HEALING_POTENTIALS, *(() if "max_marks" in values else ("marks",)))
        sheet = {"tier": 1} | values
        if (level := values.get(state.get_storage_key("level"))) is not None:
            sheet["tier"] = get_tier_for_level(level)
            if values.get("tier", sheet["tier"]) != sheet["tier"]:
                raise Refusal(f"Level {level} is in Tier {sheet['tier']}, not {values['tier']}. Leave out tier.")
        for name in values:
            _require_score(sheet, name)
        for field in FIELDS:
            if field.maximum_field in sheet or field.name == "marks":
                set_default_value_and_maximum(sheet, field, 0)
        for potential in POTENTIALS:
            if potential in sheet:
                sheet.setdefault(f"{potential}.die", DEFAULT_DIE_SIDES)
                sheet.setdefault(f"{potential}.stress", 0)
                _validate_stress_track(sheet, potential)
        sheet["marks"] = min(sheet["marks"], compute_mark_limit(sheet["max_marks"], sheet.get("exhaustion", 0)))
        if sheet.get("exhaustion") == DEADLY_EXHAUSTION:
            sheet[state.get_storage_key("dead")] = True
        return sheet | {"incapacitated": not sheet["marks"]}

    @override
    def get_maximum(self, character: Character, field: Field) -> int:
        return get_mark_limit(character) if field.name == "marks" else super().get_maximum(character, field)

    @override
    def before_adjust(self, context: SunderContext, character: Character, field: Field, change: Change) -> None:
        if field.name in POTENTIALS and field.name not in character and change.op == "=":
            context.emit(TraitSet(who=character.id, field=f"{field.name}.die", value=DEFAULT_DIE_SIDES))
            for part in ("resistance", "stress"):
                context.emit(NumberFollowed(who=character.id, field=f"{field.name}.{part}", amount=0, cause=field.name))
        elif field.name == "tier" and context.state.get_storage_key("level") in character:
            raise Refusal(
                f"{character.name}'s Tier follows their level.",
                CommandHint(f"adjust {quote_name(character.name)} level=N"),
            )
        elif field.name == context.state.get_storage_key("level") and field.name not in character:
            context.emit(
                NumberFollowed(
                    who=character.id, field=field.name, amount=get_first_level_of_tier(character), cause="tier"
                )
            )
        else:
            _require_score(character, field.name)

    @override
    def after_number_change(self, context: SunderContext, character: Character, field: str, amount: int) -> None:
        potential, _, part = field.partition(".")
        if potential not in POTENTIALS or part not in ("", "resistance", "stress"):
            return
        if not part:
            part, amount = "resistance", max(amount, -max(character[f"{potential}.resistance"], 0))
            context.emit_dependent_change(character, f"{potential}.resistance", amount, potential)
        if not context.is_kept:
            _validate_stress_track(character, potential)
        if (amount > 0) if part == "stress" else (amount < 0):
            forfeit_short_rest(context, character)

    @override
    def after_adjust(self, context: SunderContext, character: Character, change: Change) -> None:
        if change.field == context.state.get_storage_key("level"):
            context.emit_dependent_change(
                character, "tier", get_tier_for_level(character[change.field]) - character["tier"], change.field
            )
        elif change.field in ("exhaustion", "max_marks"):
            apply_exhaustion_effects(context, character)
        elif change.field == context.state.get_storage_key("dead") and character["exhaustion"] == DEADLY_EXHAUSTION:
            raise Refusal(
                f"{character.name} cannot live with Exhaustion {DEADLY_EXHAUSTION}.", "Adjust exhaustion first."
            )
        sync_incapacitated_flag(context, character)

    @override
    def after_give(
        self, context: SunderContext, giver: Character, recipient: Character, field: str, goods: Any
    ) -> None:
        depleted_items = [item for item in goods if not giver.count_item("gear", item)] if field == "gear" else []
        if damaged := tuple(item for item in depleted_items if giver.find_item("damaged", item)):
            context.emit(GoodsGiven(who=giver.id, to=recipient.id, field="damaged", amount=len(damaged), items=damaged))


def _require_score(sheet: dict[str, Any], field: str) -> None:
    """Refuse if `field` belongs to a Potential that has no score on `sheet`."""
    potential = field.partition(".")[0]
    if potential in POTENTIALS and potential not in sheet:
        raise Refusal(f"{potential} is not on this sheet. Give its score first: {potential}=8")


def _validate_stress_track(sheet: dict[str, Any], potential: str) -> None:
    """Refuse if the Stress of `potential` on `sheet` exceeds its remaining Resistances."""
    stress, resistance = sheet[f"{potential}.stress"], sheet[f"{potential}.resistance"]
    if stress > max(resistance, 0):
        raise Refusal(
            f"{potential} would hold {stress} Stress with only {resistance} Resistances left. That is Fallout.",
            VerbHint("Record it with damage or fallout.", ["fallout"], inline=True),
            CommandHint(f"fallout NAME {potential} minor", "For example", inline=True),
        )
