"""Rest Actions. Each is declared and rolled while the rest is open, and `benefits.py` applies it when the rest ends."""

from typing import Annotated, Any, override

from ..arguments import Choice, Flag, Items, Label, Number, Text
from ..command import Command, Who
from ..errors import Refusal, UsageError, attribute_errors_to
from ..hints import CommandHint, OptionHint
from ..state import Character, CharacterRef
from ..text import format_count, normalize_name, quote_name
from .benefits import ON_CREDIT
from .events import RestActionTaken
from .rolls import BaseTestCommand, Potential, require_list_item
from .state import HEALING_POTENTIALS, POTENTIALS, get_declared_actions, is_resting, require_potential
from .status_checks import SunderContext

HealingPotential = Annotated[str, Choice("POTENTIAL", HEALING_POTENTIALS)]
PerkSlot = Annotated[str, Choice("--in POTENTIAL", POTENTIALS, "Whose die the Perk is on. Each may have it once.")]
PERK_PRICES = {
    **dict.fromkeys(("anchor point", "implode", "refresh", "spark"), 2),
    **dict.fromkeys(("cleave", "drive", "momentum", "stabilize"), 3),
    **dict.fromkeys(("reversal", "spite"), 4),
    **dict.fromkeys(("burn", "fracture", "tempt"), 5),
}


def get_resting_actor(context: SunderContext, ref: CharacterRef) -> Character:
    """Return the character `ref`. Refuse unless they are in an open rest."""
    character = context.actor(ref)
    if not context.state.rest:
        raise Refusal("No rest is open.", CommandHint("short-rest, or long-rest", "First"))
    if not is_resting(character):
        raise Refusal(f"{character.name} is not in this rest, and can join the next one.")
    return character


def format_perk_name(character: Character, perk: str, potential: str) -> str:
    """Return `perk` as the sheet lists it: "Drive (nerve)", or "Drive" if `potential` is empty."""
    return f"{perk} ({require_potential(character, potential)})" if potential else perk


def require_not_learned(context: SunderContext, character: Character, field: str, name: str) -> None:
    """Refuse if the list `field` of `character` contains `name`, or they are learning that Perk in this rest."""
    learning = [
        normalize_name(action["subject"]) for action in get_declared_actions(character, "learn") if field == "perks"
    ]
    if character.find_item(field, name) or normalize_name(name) in learning:
        perk_hint = ", or take it for another Potential with --in" if field == "perks" else ""
        context.refuse_unless_kept(
            f"{character.name} already has {name}, or is learning it. Choose another{perk_hint}."
        )


def require_available_beats(context: SunderContext, character: Character, name: str, cost: int) -> None:
    """Refuse if `character` cannot pay `cost` for `name` from the Beats that no `learn` action has reserved."""
    reserved_beats = sum(action["amount"] for action in get_declared_actions(character, "learn"))
    if cost and character["beats"] - reserved_beats < cost:
        reserved_text = f", {reserved_beats} of them promised," if reserved_beats else ""
        context.refuse_unless_kept(
            f"{character.name} has {format_count(character['beats'], 'Beat')}{reserved_text} and {name} costs {cost}."
        )


class RestAction(Command):
    """Base class of the Rest Actions. It checks that the character has an action left, and records the action."""

    seat = "who"

    who: Who

    @override
    def decide(self, context: SunderContext) -> None:
        character = get_resting_actor(context, self.who)
        if character["incapacitated"]:
            context.refuse_unless_kept(f"{character.name} is incapacitated: they rest, but take no Rest Action.")
        allowed = context.rule(f"{context.state.rest}_rest_actions")
        if len(get_declared_actions(character)) >= allowed:
            context.refuse_unless_forced(
                f"{character.name} has no Rest Action left: a {context.state.rest.title()} Rest gives {allowed}.",
                CommandHint("end-rest", "When all are done"),
            )
        if not context.rule("repeat_actions") and get_declared_actions(character, self.verb):
            context.refuse_unless_forced(
                f"By house rule, {character.name} cannot take the same Rest Action twice in one rest."
            )
        context.emit(
            RestActionTaken(who=character.id, action=self.verb, **self._build_action_fields(context, character))
        )

    def _build_action_fields(self, context: SunderContext, character: Character) -> dict[str, Any]:
        """Validate this action, roll its dice, and return the additional fields of its `RestActionTaken` event."""
        return {}


class Relief(RestAction):
    """Rest Action: clear one Stress Track."""

    verb = "relief"
    example = "relief Kael nerve"

    potential: Potential

    @override
    def _build_action_fields(self, context: SunderContext, character: Character) -> dict[str, Any]:
        return {"subject": require_potential(character, self.potential)}


class Recover(RestAction):
    """Rest Action: roll a Volatility Die, and regain so many Resistances."""

    verb = "recover"
    example = "recover Kael heart --into nerve --dice 3"

    potential: HealingPotential
    into: Annotated[tuple[str, ...], Items("--into P,Q", POTENTIALS, "The Potentials to fill, in order.")] = ()

    @override
    def _build_action_fields(self, context: SunderContext, character: Character) -> dict[str, Any]:
        into = tuple(require_potential(character, potential) for potential in self.into)
        face = context.roll(character, "Recover", character[f"{self.potential}.die"])
        return {"subject": self.potential, "amount": face, "into": into}


class Heal(RestAction):
    """Rest Action: regain Marks equal to Tier."""

    verb = "heal"
    example = "heal Kael"


class ItemTestAction(BaseTestCommand, RestAction):
    """Base class of the Rest Actions that make a Test on an item."""

    item: Annotated[str, Label("ITEM", is_variadic=True)]
    using: Annotated[str, Label("--using KNACK", "The Knack that serves.").suggesting(held_in=["knacks"])]
    potential: Annotated[str, Choice("--with POTENTIAL", POTENTIALS, "Finesse, or else Nerve, if not given.")] = ""

    def _roll_item_test(self, context: SunderContext, character: Character, *list_fields: str) -> str:
        """Roll the Test with `using`, which must be in one of `list_fields`, and return its result."""
        potential = self.potential or ("finesse" if "finesse" in character else "nerve")
        return self._roll_test(
            context, character, potential, [require_list_item(character, self.using, *list_fields)]
        ).result


class Repair(ItemTestAction):
    """Rest Action: a Test to restore damaged gear."""

    verb = "repair"
    example = "repair Kael sword --using smithing --dice 3,2"

    item: Annotated[str, Label("ITEM", is_variadic=True).suggesting(held_in=["damaged"])]
    using: Annotated[
        str, Label("--using KNACK", "The Knack or the weapon that serves.").suggesting(held_in=["knacks", "weapons"])
    ]

    @override
    def _build_action_fields(self, context: SunderContext, character: Character) -> dict[str, Any]:
        return {
            "subject": require_list_item(character, self.item, "damaged"),
            "result": self._roll_item_test(context, character, "knacks", "weapons"),
        }


class Craft(ItemTestAction):
    """Rest Action: a Test to make an item, or add to a larger piece."""

    verb = "craft"
    example = "craft Lio net --using weaving --needs 2"

    needs: Annotated[int, Number("--needs N", "The progress that a new piece takes.", low=1)] = 1

    @override
    def _build_action_fields(self, context: SunderContext, character: Character) -> dict[str, Any]:
        return {
            "subject": self.item,
            "amount": self.needs,
            "result": self._roll_item_test(context, character, "knacks"),
        }


class Train(RestAction):
    """Rest Action: Advantage with one Knack until the next rest."""

    verb = "train"
    example = "train Lio weaving"

    knack: Annotated[str, Label("KNACK", is_variadic=True).suggesting(held_in=["knacks"])]

    @override
    def _build_action_fields(self, context: SunderContext, character: Character) -> dict[str, Any]:
        return {"subject": require_list_item(character, self.knack, "knacks")}


class Learn(RestAction):
    """Rest Action: buy a Perk with Beats."""

    verb = "learn"
    example = "learn Kael Drive --in nerve"

    perk: Annotated[str, Label("PERK", is_variadic=True)]
    cost: Annotated[int | None, Number("--cost BEATS", "Its price, if not the book's.")] = None
    slot: PerkSlot = ""

    @override
    def _build_action_fields(self, context: SunderContext, character: Character) -> dict[str, Any]:
        cost = PERK_PRICES.get(normalize_name(self.perk)) if self.cost is None else self.cost
        if cost is None:
            raise UsageError(
                f"{self.perk} is not one of the book's Perks.",
                OptionHint("Give its price: --cost BEATS", ["--cost"], inline=True),
                argument="perk",
            )
        perk = format_perk_name(character, self.perk, self.slot)
        with attribute_errors_to("perk"):
            require_not_learned(context, character, "perks", perk)
            require_available_beats(context, character, perk, cost)
        return {"subject": perk, "amount": cost, "result": ON_CREDIT if context.is_kept else ""}


class KeepWatch(RestAction):
    """Rest Action: keep watch over the camp."""

    verb = "keep-watch"
    example = "keep-watch Kael"


class Prepare(RestAction):
    """Rest Action: 1 Beat, or 2 each for those who prepare together."""

    verb = "prepare"
    example = 'prepare Kael "sharpens blades"'

    text: Annotated[str, Text("TEXT")] = ""
    alone: Annotated[bool, Flag("--alone", "Apart from anyone else who prepares.")] = False

    @override
    def _build_action_fields(self, context: SunderContext, character: Character) -> dict[str, Any]:
        if normalize_name(self.text) in context.state.ids_by_name:
            raise Refusal(
                f"{self.text} is a character.",
                CommandHint(
                    f"prepare {quote_name(self.text)}", "Each prepares in a line of their own, and so earns 2 Beats"
                ),
            )
        return {"subject": self.text, "alone": self.alone}


class Feature(RestAction):
    """Rest Action from a class feature. Its effect is yours to adjust."""

    verb = "feature"
    example = "feature Lio brew"

    action: Annotated[str, Label("ACTION", is_variadic=True).suggesting(held_in=["rest_actions"])]

    @override
    def _build_action_fields(self, context: SunderContext, character: Character) -> dict[str, Any]:
        return {"subject": require_list_item(character, self.action, "rest_actions")}
