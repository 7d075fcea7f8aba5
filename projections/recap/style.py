"""The hooks by which a ruleset controls its recaps: highlights, routine activity, charts and open items."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, ClassVar, Literal

from msgspec import Struct

from campaign_journal.domain import events
from campaign_journal.domain.effects.events import (
    EffectEnded,
    EffectReverted,
    EffectRevised,
    EffectStarted,
    ResourceRecharged,
)
from campaign_journal.domain.events import Event
from campaign_journal.domain.fields import MONEY_FIELD_NAMES, Field
from campaign_journal.domain.state import Character

from ..sentence import Sentence
from ..text.event_renderers import get_field_unit
from ..wording import Wording
from .routine import ActivityTotal, RoutineActivity, summarize_totals

type Prominence = Literal["unsaid", "plain", "moment"]
type Role = Literal["", "wound", "down", "up", "action", "use", "check", "advancement", "fate"]
SheetChange = events.NumberAdjusted | events.ListAdjusted | events.GoodsGiven

OMITTED_EVENTS = (
    events.CampaignStarted,
    events.SessionBegan,
    events.SummaryWritten,
    events.CounterDeclared,
    events.SourceRecorded,
    events.SecretStateOpened,
    events.SecretStateClosed,
    events.TraitSet,
    EffectStarted,
    EffectEnded,
    ResourceRecharged,
    EffectRevised,
    EffectReverted,
)
HIGHLIGHTED_EVENTS = (events.CharacterRetired, events.CharacterDied, events.CharacterRevived)
VITAL_FIELD_NAMES = ("hp", "health", "hit_points", "hitpoints", "life", "vitality")


class Gauge(Struct, frozen=True):
    """The value of a charted field, with its maximum."""

    value: int
    maximum: int = 0  # 0 if it has no maximum.


class RecapStyle:
    """A ruleset's choices for its recaps.

    The defaults suit a game with no clock and no rules of its own. A method that takes `event` and `state` receives the
    state just after that event.
    """

    money_fields: tuple[str, ...] = MONEY_FIELD_NAMES
    """The names of the fields that pay for purchases."""

    charted_fields: tuple[str, ...] = ()
    """The fields to chart after the vital one. If empty, the user-defined counters are charted."""

    list_verbs: ClassVar[Mapping[str, tuple[str, str]]] = {
        "conditions": ("is now|are now", "is no longer|are no longer"),
        "afflictions": ("is afflicted with|are afflicted with", "is rid of|are rid of"),
        **dict.fromkeys(("skills", "spells", "languages"), ("learns|learn", "loses|lose")),
    }
    """For each list field that holds no goods, the `singular|plural` verbs for gaining and for losing an item."""

    def __init__(self, wording: Wording) -> None:
        self.wording = wording

    def get_prominence(self, event: Event, state: Any, verb: str) -> Prominence:
        """Return how the recap shows `event`, which the command `verb` produced.

        "moment" highlights its sentence, "plain" includes it, and "unsaid" passes it to `get_routine_activities`.
        """
        if verb == "split" and type(event) is not events.SharedOut:
            return "unsaid"
        if type(event) is events.NumberAdjusted:
            if self.is_major_damage(state, event.who, event.field, event.amount):
                return "moment"
            return "plain" if event.amount else "unsaid"
        if type(event) is events.ListAdjusted:
            return "plain" if event.gained or event.lost else "unsaid"
        if type(event) is events.GoodsGiven:
            return "plain" if self.wording.ruleset.get_field(state, event.field).goods else "unsaid"
        if type(event) is events.CharacterReturned and state.get_absence_reason(state.characters[event.who]):
            return "unsaid"  # Returning does not revive a dead character.
        if type(event) is events.TraitSet and verb in ("adjust", "sync-sheet"):
            kind = self.wording.ruleset.get_field(state, event.field).kind
            return "plain" if kind == "person" or (kind == "text" and event.value) else "unsaid"
        if type(event) is events.QuestMoved:
            return "moment" if event.status else "plain"
        if type(event) is events.TopicDescribed:
            return "plain" if event.text or event.pictures else "unsaid"
        if type(event) in OMITTED_EVENTS:
            return "unsaid"
        return "moment" if type(event) in HIGHLIGHTED_EVENTS else "plain"

    def get_role(self, event: Event, state: Any, verb: str) -> Role:
        """Return the part that `event` plays in a fight and in the brief, or "" if it plays none.

        A "wound" begins or continues a fight, and "down" and "up" are a fall and a recovery. A fight reports only the
        cost of an "action" or of the "use" of an item. A "check" is omitted in a fight, and elsewhere unless its entry
        has a cause. The brief reports each "advancement", and the sentence of each "fate", such as a death.
        """
        if type(event) is events.NumberAdjusted and event.amount < 0 and self.is_health_field(state, event.field):
            return "wound"
        return "fate" if type(event) in HIGHLIGHTED_EVENTS else ""

    def is_health_field(self, state: Any, field: str) -> bool:
        """Return whether a loss of `field` is a wound: it is the vital field, or has a name such as `hp`."""
        return field in VITAL_FIELD_NAMES or field == self.resolve_vital_field(state)

    def is_resource(self, field: Field) -> bool:
        """Return whether `field` is a number that a character spends, such as spell slots, and that is not goods."""
        is_spent = "slot" in field.name or field.recharge or field.is_personal or (field.spent and not field.goods)
        return bool(is_spent or get_field_unit(field) == "charge")

    def get_losses(self, event: Event, state: Any) -> Iterable[tuple[str, str, int]]:
        """Return what `event` adds to the cost of a fight: a field, an item or "", and a positive amount for each."""
        if type(event) is events.NumberAdjusted and event.amount < 0:
            field = self.wording.ruleset.get_field(state, event.field)
            is_supply = field.goods and (field.spent or (field.name.endswith("s") and not field.name.endswith("ss")))
            if (
                self.is_health_field(state, field.name)
                or self.is_resource(field)
                or is_supply
                or field.verb
                or field.unit
            ):
                yield field.name, "", -event.amount
        elif type(event) is events.ListAdjusted and self.wording.ruleset.get_field(state, event.field).goods:
            yield from ((event.field, item, event.counts.get(item, 1)) for item in event.lost)

    def is_major_damage(self, state: Any, character_id: int, field: str, amount: int) -> bool:
        """Return whether adding `amount` to `field` left the vital field at 0, or took at least half its maximum."""
        if amount >= 0 or field != self.resolve_vital_field(state):
            return False
        character = state.characters[character_id]
        return bool(not character[field] or -2 * amount >= character.get(f"max_{field}", 0) > 0)

    def get_sheet_changes(self, event: Event, state: Any) -> list[SheetChange]:
        """Return the changes to net in place of the sentence for `event`.

        If there are none, it keeps its sentence.
        """
        if not isinstance(event, SheetChange):
            return []
        spec = state.custom_fields.get(event.field, ())
        return [] if "shared" in spec or "secret" in spec else [event]

    def get_routine_activities(self, event: Event, state: Any, verb: str) -> Iterable[RoutineActivity]:
        """Return the routine activities to count for `event`, whose prominence is "unsaid"."""
        return ()

    def preserves_event_order(self, event: Event) -> bool:
        """Return whether the routine of `event` follows its entry's earlier sentences. Otherwise it precedes them."""
        return False

    def summarize_routine(
        self, totals: dict[ActivityTotal, list[int]], state: Any, day_count: int
    ) -> Iterable[Sentence]:
        """Return the sentences for routine that spans `day_count` days. `totals` maps each total to character ids."""
        return summarize_totals(totals, state)

    def get_vital_field(self, state: Any) -> str:
        """Return the name of the field that damage reduces, or "" if there is none.

        By default it is a counter with a name such as `hp`, since any other counter may count upwards, as stress does.
        """
        return next((name for name in VITAL_FIELD_NAMES if name in state.counters), "")

    def resolve_vital_field(self, state: Any) -> str:
        """Return the vital field that the rule file in force names, or else the result of `get_vital_field`."""
        rulebook = self.wording.ruleset.rulebook
        return (rulebook and rulebook.recap.vital) or self.get_vital_field(state)

    def get_gauges(self, character: Character, state: Any) -> dict[str, Gauge]:
        """Return the values to chart for `character`, by label."""
        names = self.charted_fields or [
            name
            for name in state.counters
            if not ("shared" in state.custom_fields[name] or name.startswith("max_") or name.endswith("_mod"))
        ]
        return {
            label: Gauge(character.get(name, 0), character.get(maximum_name, 0))
            for label, name, maximum_name in _list_gauge_fields(self.wording, self.resolve_vital_field(state), *names)
        }

    def get_open_items(self, state: Any) -> Iterable[str]:
        """Return a sentence for each unresolved item to list under "For next time"."""
        field = self.resolve_vital_field(state)
        for character in state.get_present_characters():
            value, maximum = character.get(field, 0), character.get(f"max_{field}", 0)
            if maximum and 2 * value <= maximum:
                yield f"{character.name} is down to {value} of {maximum} {self.wording.format_label(field)}."
        yield from self.wording.build_status(state)[0].get("pending", ())


@lru_cache(maxsize=64)
def _list_gauge_fields(wording: Wording, *names: str) -> list[tuple[str, str, str]]:
    """Return the label, the name and the name of the maximum for each distinct field in `names` except ""."""
    return [(wording.format_label(name), name, f"max_{name}") for name in dict.fromkeys(names) if name]
