"""Allocation of food, drink and beds to resting characters, from the land, an inn or their supplies."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from ..state import Character
from .abilities import MurdhamContext
from .events import BillPaid, KitPitched, LivedOffTheLand, MealEaten, WaterDrunk
from .skills import apply_bargaining_discount
from .state import NEEDS, RestPlan
from .weather import get_water_requirement

# Pairs of a need and a supply field, in order of use. Perishables come first because they spoil.
SUPPLIES = (("eat", "perishables"), ("eat", "rations"), ("drink", "water"), ("sleep", "camping_kits"))
MEAL_NEEDS = {"eat", "drink"}
NEEDS_BY_SERVICE = {"meal": MEAL_NEEDS, "lodging": {"sleep"}}  # The services of an inn.


def get_service_price(context: MurdhamContext, character: Character, service: str) -> tuple[int, str]:
    """Return the price of `service` for the payer of `character`, and the skill that lowered it, or ""."""
    return apply_bargaining_discount(context.state.get_payer(character), service, context.rule(f"{service}_price"))


def pay_for_service(context: MurdhamContext, character: Character, service: str) -> None:
    """Charge the payer of `character` for `service`. Refuse if the payer has too few coins."""
    payer = context.state.get_payer(character)
    price, skill = get_service_price(context, character, service)
    if price and payer["coins"] < price:
        context.refuse_unless_kept(f"{payer.name} is {price - payer['coins']}ʂ short of the {price}ʂ for {service}.")
    context.emit(BillPaid(who=character.id, payer=payer.id, service=service, coins=price, skill=skill))


def compute_shortfalls(context: MurdhamContext, guests: list[Character], services: Collection[str]) -> dict[int, int]:
    """Return, by payer id, the coins that each payer lacks for `services` for their `guests`. 0 or less is enough."""
    totals: Counter[int] = Counter()
    for character in guests:
        totals[context.state.get_payer(character).id] += sum(
            get_service_price(context, character, service)[0] for service in services
        )
    return {payer_id: total - context.state.characters[payer_id]["coins"] for payer_id, total in totals.items()}


def get_solvent_payer_ids(context: MurdhamContext, guests: list[Character]) -> set[int]:
    """Return the ids of the payers who can afford a meal and a bed for all of their `guests`."""
    return {id for id, shortfall in compute_shortfalls(context, guests, NEEDS_BY_SERVICE).items() if shortfall <= 0}


class ProvisionAllocator:
    """Meets the needs of resting characters. `unmet_needs` holds the remaining needs by character id."""

    def __init__(self, context: MurdhamContext, plans: Mapping[int, RestPlan]) -> None:
        self.context = context
        self.plans = plans
        self.unmet_needs = {
            character_id: set(NEEDS).difference(plan["skipped"], plan["prepaid"])
            for character_id, plan in plans.items()
        }
        for character_id, needs in self.unmet_needs.items():
            if context.state.characters[character_id]["animal"]:
                needs.discard("sleep")
        self.kits_in_use: dict[int, int] = {}

    def allocate_provisions(self, party: list[Character]) -> None:
        """Meet the needs of `party` from the land or an inn, then from their own supplies, then from shared ones."""
        state, may_share = self.context.state, self.context.rule("share")
        camps = defaultdict(list)
        for character in party:
            camps[character["place"]].append(character)
            if state.can_graze(character):
                self._meet_needs_from_land(character, MEAL_NEEDS, "grazing")
            if self.uses_inn(character):
                self._meet_needs_in_town(character)
            if "_spring" in character:
                self._meet_needs_from_land(character, {"drink"}, "spring")
        for companions in camps.values():
            for need, supply in SUPPLIES:
                needy = [character for character in companions if need in self.unmet_needs[character.id]]
                if (remaining := self._use_own_supply(needy, need, supply)) and may_share:
                    self._share_supply(companions, remaining, need, supply)

    def uses_inn(self, character: Character) -> bool:
        """Return whether `character` is in a town and has not chosen to camp."""
        return not self.plans[character.id]["camp"] and self.context.state.get_region(character)["town"]

    def pay_in_full(self, character: Character) -> list[str]:
        """Buy each service that `character` needs, and return the needs that the services meet."""
        services = [service for service, needs in NEEDS_BY_SERVICE.items() if needs <= self.unmet_needs[character.id]]
        for service in services:
            pay_for_service(self.context, character, service)
        return [need for service in services for need in sorted(NEEDS_BY_SERVICE[service])]

    def _meet_needs_from_land(self, character: Character, needs: set[str], source: str) -> None:
        if self.unmet_needs[character.id] & needs:
            self.unmet_needs[character.id] -= needs
            self.context.emit(LivedOffTheLand(who=character.id, source=source))

    def _meet_needs_in_town(self, character: Character) -> None:
        """Buy the services that `character` needs.

        If the payer cannot afford all, use the character's own supplies first, then buy what is affordable.
        """
        unmet_needs, payer = self.unmet_needs[character.id], self.context.state.get_payer(character)
        offers = [
            (service, needs, get_service_price(self.context, character, service)[0])
            for service, needs in NEEDS_BY_SERVICE.items()
            if needs <= unmet_needs
        ]
        if payer["coins"] < sum(price for _, _, price in offers):
            has_meal = (character["perishables"] > 0 or character["rations"] > 0) and (
                character["water"] > 0 or "_spring" in character
            )
            if has_meal and unmet_needs >= MEAL_NEEDS and "_spring" in character:
                self._meet_needs_from_land(character, {"drink"}, "spring")
            for need, supply in SUPPLIES:
                if need in unmet_needs and (need == "sleep" or (has_meal and offers[0][0] == "meal")):
                    self._use_own_supply([character], need, supply)
        for service, needs, price in offers:
            if needs <= unmet_needs and max(payer["coins"], 0) >= price:
                pay_for_service(self.context, character, service)
                unmet_needs -= needs

    def _use_own_supply(self, needy: list[Character], need: str, supply: str) -> list[Character]:
        """Meet `need` for each of `needy` who holds enough of `supply`, and return the others."""
        remaining = []
        for character in needy:
            available_amount = character[supply] and self._get_available_amount(character, supply)
            if available_amount and available_amount >= (amount := self._get_required_amount(character, need)):
                self.unmet_needs[character.id].remove(need)
                for _ in range(amount):
                    self._consume_supply(character, need, supply, character)
            else:
                remaining.append(character)
        return remaining

    def _share_supply(self, companions: list[Character], needy: list[Character], need: str, supply: str) -> None:
        """Meet `need` for those of `needy` who share, from their own `supply` and then that of `companions` who share.

        A partial amount is not used.
        """
        sharers = [character for character in companions if character[supply] > 0 and self.plans[character.id]["share"]]
        if not sharers:
            return
        givers = self._iter_givers(sharers, supply)
        remaining = sum([self._get_available_amount(character, supply) for character in sharers])
        for character in needy:
            amount = self._get_required_amount(character, need)
            if self.plans[character.id]["share"] and remaining >= amount:
                remaining -= amount
                self.unmet_needs[character.id].remove(need)
                for _ in range(amount):
                    giver = character if self._get_available_amount(character, supply) else next(givers)
                    self._consume_supply(character, need, supply, giver)

    def _get_required_amount(self, character: Character, need: str) -> int:
        """Return how many units of a supply `character` requires to meet `need`."""
        return get_water_requirement(self.context.state, character) if need == "drink" else 1

    def _iter_givers(self, companions: list[Character], supply: str) -> Iterator[Character]:
        """Yield each of `companions` repeatedly, for as long as they have `supply` available."""
        for giver in companions:
            while self._get_available_amount(giver, supply):
                yield giver

    def _get_available_amount(self, character: Character, supply: str) -> int:
        """Return the amount of `supply` that `character` holds, less any camping kits in use. 0 for a debt."""
        amount: int = character[supply] - (self.kits_in_use.get(character.id, 0) if supply == "camping_kits" else 0)
        return amount if amount > 0 else 0

    def _consume_supply(self, character: Character, need: str, supply: str, giver: Character) -> None:
        """Emit the event in which `character` uses one unit of `supply` that belongs to `giver`."""
        if need == "eat":
            self.context.emit(MealEaten(who=character.id, giver=giver.id, food=supply))
        elif need == "drink":
            self.context.emit(WaterDrunk(who=character.id, giver=giver.id))
        else:
            self.kits_in_use[giver.id] = self.kits_in_use.get(giver.id, 0) + 1
            self.context.emit(KitPitched(who=character.id, giver=giver.id))
