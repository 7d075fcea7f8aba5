"""The recap style of rule-file games, in which each step declares whether it is highlighted, omitted or counted."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, override

from campaign_journal.domain.events import Event, ListAdjusted, NumberAdjusted
from campaign_journal.domain.payments import CoinsExchanged
from campaign_journal.domain.purse import Purse
from campaign_journal.domain.rule_files.events import Outcome, RulesAdopted, TimePassed
from campaign_journal.domain.state import Character
from campaign_journal.domain.text import collapse_whitespace

from ...recap.phrasing import add_article
from ...recap.routine import ARRIVAL, ActivityTemplate, ActivityTotal, RoutineActivity
from ...recap.style import Gauge, Prominence, RecapStyle, Role, SheetChange
from ...sentence import Sentence

STEP_ROLES: dict[str, Role] = {role: role for role in ("wound", "down", "up", "action", "use", "check")}
HIGHLIGHTED_ROLES = ("down", "up")


class RuleFileRecap(RecapStyle):
    """A decorator of the `RecapStyle` `base` that adds the rule file in force. Every game has one, as any may adopt."""

    def __init__(self, base: RecapStyle) -> None:
        super().__init__(base.wording)
        self._base, rulebook = base, base.wording.ruleset.rulebook
        charts = rulebook.recap.charts if rulebook else ()
        gauges = (
            [name for name, field in rulebook.visible_fields.items() if field.maximum_field and not field.optional]
            if rulebook
            else []
        )
        self.charted_fields = base.charted_fields = (*base.charted_fields, *(charts or gauges[:4]))
        self._purse = rulebook.purse if rulebook else Purse(())
        self.money_fields = (*base.money_fields, *self._purse.coins)
        self.list_verbs = base.list_verbs  # type: ignore[misc]

    @override
    def get_gauges(self, character: Character, state: Any) -> dict[str, Gauge]:
        """Return the values to chart. A coin stands for the whole purse, so that making change is no gain or loss."""
        totals = {
            name: self._purse.compute_total(character, name)
            for name in self.charted_fields
            if name in self._purse.coins
        }
        return self._base.get_gauges(Character(character, **totals) if totals else character, state)

    @override
    def get_vital_field(self, state: Any) -> str:
        return self._base.resolve_vital_field(state)

    @override
    def is_major_damage(self, state: Any, character_id: int, field: str, amount: int) -> bool:
        return self._base.is_major_damage(state, character_id, field, amount)

    @override
    def get_open_items(self, state: Any) -> Iterable[str]:
        return self._base.get_open_items(state)

    @override
    def summarize_routine(
        self, totals: dict[ActivityTotal, list[int]], state: Any, day_count: int
    ) -> Iterable[Sentence]:
        return self._base.summarize_routine(totals, state, day_count)

    @override
    def get_prominence(self, event: Event, state: Any, verb: str) -> Prominence:
        if type(event) is not Outcome:
            is_initial_rules = type(event) is RulesAdopted and not state.title
            is_omitted = is_initial_rules or type(event) in (TimePassed, CoinsExchanged)
            return "unsaid" if is_omitted else self._base.get_prominence(event, state, verb)
        if event.recap == "moment" or event.recap in HIGHLIGHTED_ROLES:
            return "moment"
        if not event.say or event.place or (event.recap and event.recap not in STEP_ROLES):
            return "unsaid"
        is_major_damage = event.gains and any(self.is_major_damage(state, *gain) for gain in event.gains)
        return "moment" if event.kind == "advancement" or is_major_damage else "plain"

    @override
    def get_role(self, event: Event, state: Any, verb: str) -> Role:
        if type(event) is not Outcome:
            return self._base.get_role(event, state, verb)
        if event.kind == "advancement":
            return "advancement"
        is_wound = event.gains and any(
            amount < 0 and self.is_health_field(state, field) for _, field, amount in event.gains
        )
        # A fight drops the sentence of a wound, unless that is highlighted.
        can_fold = is_wound and (event.recap == "moment" or self.get_sheet_changes(event, state))
        return STEP_ROLES.get(event.recap) or ("wound" if can_fold else "")

    @override
    def get_losses(self, event: Event, state: Any) -> Iterable[tuple[str, str, int]]:
        if type(event) is not Outcome:
            return self._base.get_losses(event, state)
        changes = _convert_to_sheet_changes(event, state) if event.gains or event.moves else ()
        return [loss for change in changes for loss in self._base.get_losses(change, state)]

    @override
    def get_sheet_changes(self, event: Event, state: Any) -> list[SheetChange]:
        """Return the sheet changes to sum.

        They include those of a "wound" or "use" step with no `story`, and of a step that changes only the vital field
        and reports only one number.
        """
        if type(event) is NumberAdjusted and state.rulebook and event.field in state.rulebook.shared_keys:
            return []  # A shared field belongs to no single character.
        if type(event) is not Outcome:
            return self._base.get_sheet_changes(event, state)
        if event.story or not (event.gains or event.moves):
            return []
        if event.recap in ("wound", "use"):
            return _convert_to_sheet_changes(event, state)
        vital = self.get_vital_field(state)
        has_one_number = len(event.values) == 1 and event.values[0].isdecimal()
        only_vital = has_one_number and all(field == vital for _, field, _ in event.gains)
        is_plain = only_vital and not (event.recap or event.kind or event.moves or event.sets)
        return _convert_to_sheet_changes(event, state) if is_plain else []

    @override
    def preserves_event_order(self, event: Event) -> bool:
        return type(event) is Outcome

    @override
    def get_routine_activities(self, event: Event, state: Any, verb: str) -> Iterable[RoutineActivity]:
        if type(event) is not Outcome:
            return self._base.get_routine_activities(event, state, verb)
        if event.recap == "skip":
            return ()
        if not event.recap or event.recap in STEP_ROLES:
            return [RoutineActivity(character_id, ARRIVAL, event.place) for character_id in event.who if event.place]
        template = _parse_activity_template(event.recap)
        if verb == "pass" and not template.verb and "day" not in event.recap:
            return ()  # The headings of the periods show the time.
        character_ids = event.who if template.verb else (0,)
        return [RoutineActivity(character_id, template, amount=event.amount) for character_id in character_ids]


def _convert_to_sheet_changes(outcome: Outcome, state: Any) -> list[SheetChange]:
    """Return the changes of `outcome` to each character's own visible numbers and lists, as separate events."""
    changes: list[SheetChange] = [
        ListAdjusted(
            who=who, field=field, gained=(item,) * (count > 0), lost=(item,) * (count < 0), counts={item: abs(count)}
        )
        for who, field, item, count in outcome.moves
    ]
    changes += [
        NumberAdjusted(who=who, field=field, amount=amount, asked=amount, rolled=None)
        for who, field, amount in outcome.gains
    ]
    shared_keys = state.rulebook.shared_keys if state.rulebook else ()
    return [change for change in changes if not change.field.startswith("_") and change.field not in shared_keys]


@lru_cache(maxsize=256)
def _parse_activity_template(text: str) -> ActivityTemplate:
    """Return the `ActivityTemplate` for `text`, a step's `fold` sentence."""
    # Imported here so that games without a rule file start without the template parser.
    from campaign_journal.domain.rule_files.templates import Placeholder, split_fold

    def format_singular(placeholder: Placeholder) -> str:
        return add_article(placeholder.singular) if placeholder.singular else "" if placeholder.name == "times" else "1"

    def format_plural(placeholder: Placeholder) -> str:
        if placeholder.plural:
            return f"{{count}} {placeholder.plural}"
        return "{times}" if placeholder.name == "times" else "{figure}"

    verb_forms, predicate = split_fold(collapse_whitespace(text).removesuffix("."))
    return ActivityTemplate(
        verb_forms, collapse_whitespace(predicate.render_text(format_singular)), predicate.render_text(format_plural)
    )
