"""Rendering the events of an entry, and sorting them by how a recap reports them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from campaign_journal.domain import events
from campaign_journal.domain.state import State

from ..views.log import RenderedEvent, render_events
from .fights import Report
from .message_sampling import Message, extract_message
from .net_changes import restate_share
from .prepared_slot import ROSTER_EVENTS, PreparedSlot
from .prose import Statement, mark_secret
from .routine import RoutineActivity
from .style import Prominence, RecapStyle, Role

STANDALONE_EVENTS = (events.QuestMoved, events.TopicDescribed)


class EventRun(Struct, frozen=True):
    """Consecutive events of one entry, of which all or none change the roster, and how they are reported."""

    events: Sequence[events.Event]
    changes_roster: bool
    activities: list[RoutineActivity] = []
    reports: list[Report] = []
    trailing_activities: list[RoutineActivity] = []  # Those that must follow the reports.
    omitted: list[Statement] = []  # Written only if the entry has a cause and no other output.


class ClassifiedSlot(Struct, frozen=True):
    """A slot with its `message` if it is a note or a plain roll, and otherwise with its events in `runs`."""

    prepared: PreparedSlot
    message: Message | None
    runs: list[EventRun] = []
    roles: dict[int, Role] = {}  # Of the reported public events that have one, by `id(event)`.


class SlotClassifier:
    """Classifies consecutive slots, and applies each to `state`."""

    def __init__(self, style: RecapStyle, state: State) -> None:
        self._style, self._state = style, state
        self._prominence: Prominence = "plain"  # Of the event that was applied last.

    def classify_slot(self, prepared: PreparedSlot) -> ClassifiedSlot:
        """Return the classification of `prepared`, which is the next slot."""
        style, state, slot = self._style, self._state, prepared.slot
        classified = ClassifiedSlot(prepared, extract_message(slot))
        if classified.message:
            return classified
        if prepared.changes_roster:
            for changes_roster, group in groupby(slot.events, lambda event: type(event) in ROSTER_EVENTS):
                classified.runs.append(EventRun([*group], changes_roster))
        else:
            classified.runs.append(EventRun(slot.events, False))

        def needs_sentence(event: events.Event) -> bool:
            self._prominence = style.get_prominence(event, state, prepared.verb)
            return self._prominence != "unsaid" or prepared.cause != ""

        rendered_events = render_events(style.wording, state, slot.events, (), True, prepared.cause, needs_sentence)
        for run in classified.runs:
            self._fill_run(run, classified, rendered_events)
        return classified

    def _fill_run(self, run: EventRun, classified: ClassifiedSlot, rendered_events: Iterator[RenderedEvent]) -> None:
        """Take the events of `run` from `rendered_events`. Add them to its lists, and their roles to `classified`."""
        style, state, prepared = self._style, self._state, classified.prepared
        verb, cause, is_secret = prepared.verb, prepared.cause, prepared.is_secret
        has_check = False
        for event in run.events:
            _, subjects, sentence = next(rendered_events)
            is_secret |= type(event) is events.SecretStateOpened
            if self._prominence == "unsaid":
                if sentence and cause:
                    run.omitted.append(Statement(sentence, "plain", tuple(subjects)))
                for activity in style.get_routine_activities(event, state, verb):
                    is_trailing = (
                        run.reports
                        and style.preserves_event_order(event)
                        and all(earlier.template != activity.template for earlier in run.activities)
                    )
                    (run.trailing_activities if is_trailing else run.activities).append(activity)
            elif sentence:
                statement = Statement(sentence, self._prominence, tuple(subjects), type(event) in STANDALONE_EVENTS)
                if is_secret:
                    run.reports.append(Report(mark_secret(statement) if prepared.is_secret else statement, []))
                    continue
                if type(event) is events.SharedOut:
                    statement = restate_share(statement, event, prepared.slot, style.wording, state)
                if role := style.get_role(event, state, verb):
                    classified.roles[id(event)] = role
                if role != "check" or cause:
                    has_check |= role == "check"
                    changes = style.get_sheet_changes(event, state)
                    run.reports.append(Report(statement, changes, role, [*style.get_losses(event, state)]))
        if has_check and any(report.role not in ("check", "") or report.changes for report in run.reports):
            run.reports[:] = [report for report in run.reports if report.role != "check"]
