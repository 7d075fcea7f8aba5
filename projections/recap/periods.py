"""Rendering the entries of one game session as paragraphs, grouped into periods of one or more days."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_list

from ..sentence import Sentence
from ..wording import Wording
from . import message_sampling
from .classification import ClassifiedSlot, EventRun
from .fights import MAX_ADJACENT_ENTRIES, BufferedEntry, Fight, Report, can_occur_in_fight, find_fight
from .model import Note, Period
from .net_changes import NetChanges
from .prepared_slot import PreparedSlot
from .prose import (
    NO_CHARACTER,
    ParagraphBuilder,
    Statement,
    append_cause,
    explain_statements,
    merge_duplicate_statements,
    render_reason,
)
from .routine import RoutineActivity, sum_activities
from .style import RecapStyle, SheetChange

CORRECTED_STATEMENT = Statement(Sentence("(Corrected.)"))


class PeriodDraft:
    """A period under construction. `paragraph_builder` stays empty while the period has only routine activity."""

    def __init__(self, wording: Wording, state: State) -> None:
        clock = state.get_clock()
        self.first_day = self.last_day = clock.get("day")
        self.date = wording.format_date(clock)
        self.places: dict[str, None] = {}
        self.paragraph_builder = ParagraphBuilder(state)
        self.activities: list[RoutineActivity] = []

    def merge_period(self, later_period: PeriodDraft) -> None:
        """Extend this period with the days, places and routine activities of `later_period`."""
        self.last_day = later_period.last_day
        self.places.update(later_period.places)
        self.activities += later_period.activities

    @property
    def heading(self) -> str:
        """The days, date and places of the period, or "" if the game has no clock."""
        if self.first_day is None:
            return ""
        days_text = (
            f"Day {self.first_day}" if self.first_day == self.last_day else f"Days {self.first_day} to {self.last_day}"
        )
        days_text += self.date and f" ({'' if self.first_day == self.last_day else 'from '}{self.date})"
        return f"{days_text} · {format_list(self.places, limit=6)}" if self.places else days_text


class PeriodWriter:
    """Builds the periods of a session from its slots, and applies each slot to `state`.

    Messages, fights, routine activities and sheet changes are each buffered until their run ends.
    """

    def __init__(self, style: RecapStyle, state: State) -> None:
        self.style, self.wording, self.state = style, style.wording, state
        self.periods: list[Period] = []
        self.session_period = PeriodDraft(self.wording, state)
        self.current_day = PeriodDraft(self.wording, state)
        # The days just before `current_day`, if they had only routine activity.
        self.routine_period: PeriodDraft | None = None
        self.pending_messages: list[message_sampling.Message] = []
        self.omitted_notes: list[Note] = []
        self.net_changes = NetChanges(style, state)
        self.buffered_entries: list[BufferedEntry] = []
        self._is_after_fight = False  # Whether only a death has followed the last fight, so that its rolls continue.
        self._is_corrected = False  # Whether the current slot has yet to be marked as corrected.

    def add_slot(self, classified: ClassifiedSlot) -> None:
        """Write or buffer `classified`, the next slot of the session."""
        prepared, message = classified.prepared, classified.message
        if self.state.get_clock().get("day") != self.current_day.last_day:
            self._end_day()
            self.current_day = PeriodDraft(self.wording, self.state)
        self._is_corrected = prepared.slot.mark == "edited"
        if not message:
            self._add_runs(prepared, classified.runs)
            if prepared.picture_ids:
                self._write_content(Note("", "", prepared.is_secret, pictures=tuple(prepared.picture_ids)))
        elif message.is_plain_roll and not self._is_corrected:
            self.buffered_entries.append(BufferedEntry(message=message))
        else:
            self._flush_fight()
            self._is_after_fight = False
            self._add_message(message)
        if self._is_corrected:
            self._flush_fight()
            self._write_statements([CORRECTED_STATEMENT])
        if prepared.character_ids and (place := self.wording.get_location(self.state, prepared.character_ids)):
            self.current_day.places[place] = None

    def _add_message(self, message: message_sampling.Message) -> None:
        self._flush_net_changes()
        self.pending_messages.append(message)

    def _add_runs(self, prepared: PreparedSlot, runs: list[EventRun]) -> None:
        """Apply `runs`, the events of `prepared`, and write or buffer them with its cause and its reason."""
        is_cause_reported = False
        for run in runs:
            if run.changes_roster:  # Flush while `the companions` still refers to the same characters.
                self._flush_buffers()
            for event in run.events:
                event.apply(self.state)
            if run.reports or run.activities:
                self._add_run(prepared.verb, run, "" if run.changes_roster and is_cause_reported else prepared.cause)
                is_cause_reported = True
            elif run is runs[-1] and run.omitted and not (is_cause_reported or prepared.is_secret):
                self._flush_fight()
                self._write_statements(append_cause(run.omitted, prepared.cause))
        if reason_statements := render_reason(prepared.slot):
            self._flush_fight()
            self._write_statements(reason_statements)

    def _add_run(self, verb: str, run: EventRun, cause: str) -> None:
        """Buffer `run`, of a command `verb`, if it could be part of a fight. Otherwise end the fight, and report it."""
        is_scene_change = run.activities or run.trailing_activities or (cause and verb == "check")
        if not is_scene_change and all(can_occur_in_fight(self.style, report) for report in run.reports):
            self.buffered_entries.append(BufferedEntry(run.reports, cause, is_corrected=self._is_corrected))
            self._is_corrected = False
            return
        self._flush_fight()
        self._is_after_fight = self._is_after_fight and any(report.role == "fate" for report in run.reports)
        # Drop an activity of amount 0 ("in vain") if the same entry reports another result for its character.
        activities = [
            activity
            for activity in run.activities
            if activity.amount
            or all(activity.character_id not in report.statement.character_ids for report in run.reports)
        ]
        self._add_activities(activities, "" if run.reports else cause)
        self._add_reports(run.reports, cause)
        self._add_activities(run.trailing_activities, "")

    def _flush_fight(self) -> None:
        """Report the buffered entries: those that form a fight in summary, and the others one by one."""
        if not self.buffered_entries:
            return
        entries, self.buffered_entries = self.buffered_entries, []
        if indexes := find_fight(entries):
            self._add_entries(entries[: indexes.start])
            fight = Fight(self.style, self.state, fight_entries := entries[indexes.start : indexes.stop])
            is_corrected = any(entry.is_corrected for entry in fight_entries)
            self._write_statements([*fight.build_statements(), *[CORRECTED_STATEMENT] * is_corrected])
            entries = fight.remainder + entries[indexes.stop :]
        self._is_after_fight = (bool(indexes) or self._is_after_fight) and len(entries) <= MAX_ADJACENT_ENTRIES
        self._add_entries(entries)

    def _add_entries(self, entries: Iterable[BufferedEntry]) -> None:
        for entry in entries:
            if not entry.message:
                self._add_reports(entry.reports, entry.cause)
            elif not self._is_after_fight or entry.message.is_natural:
                self._add_message(entry.message)
            if entry.is_corrected:
                self._write_statements([CORRECTED_STATEMENT])

    def _add_activities(self, activities: list[RoutineActivity], cause: str) -> None:
        """Buffer `activities`. If they have a `cause`, write them at once, and do not sum them with the routine."""
        if not activities:
            return
        self._flush_messages()
        self._flush_net_changes()
        if cause:
            self._write_content(append_cause(self._summarize_activities(activities, day_count=1), cause))
        else:
            self.current_day.activities += activities

    def _add_reports(self, reports: Sequence[Report], cause: str) -> None:
        """Buffer or write the `reports` of one entry, giving its `cause` once for each character."""
        self._flush_messages()
        explained_ids: set[int] = set()
        for has_sheet_changes, group_iterator in groupby(reports, lambda report: bool(report.changes)):
            group = [*group_iterator]
            statements = [report.statement for report in group]
            if has_sheet_changes:
                self._add_sheet_changes(group, cause, reports)
                explained_ids.update(*[statement.character_ids for statement in statements], [NO_CHARACTER])
            else:
                statements = explain_statements(statements, cause, explained_ids) if cause else statements
                self._write_statements(merge_duplicate_statements(self.state, statements))

    def _write_statements(self, statements: list[Statement]) -> None:
        """Write the buffered messages and sheet changes, and then `statements`."""
        self._flush_messages()
        self._flush_net_changes()
        self._write_content(statements)

    def _add_sheet_changes(self, reports: list[Report], cause: str, entry_reports: Sequence[Report]) -> None:
        """Buffer the changes of `reports`, which are among `entry_reports`.

        If any of them is a highlight, write the changes at once, without netting them with others.
        """
        changes: list[SheetChange] = []
        highlighted_ids: set[int] = set()
        is_use = False
        for report in reports:
            changes += report.changes
            is_use |= report.role == "use"
            if report.statement.tone == "moment":
                highlighted_ids.update(report.statement.character_ids)
        revived_ids = [
            character_id
            for report in entry_reports
            if report.role == "up"
            for character_id in report.statement.character_ids
        ]
        if highlighted_ids or cause != self.net_changes.cause:
            self._flush_net_changes()
        self.net_changes.cause = cause
        self.net_changes.add_changes(changes, is_use, revived_ids)
        if highlighted_ids:
            self._write_content(self.net_changes.flush_statements(highlighted_ids))

    def _write_content(self, content: Note | list[Statement]) -> None:
        """Write the summary of pending routine activity, then append `content`. Do nothing if `content` is empty."""
        if not content:
            return
        self._flush_routine_period()
        day = self.current_day
        if day.activities:
            if isinstance(content, Note) or content[0].is_standalone:
                self._flush_activities(day)
            else:
                content = self._take_routine_summary(day) + content
        day.paragraph_builder.append_content(content)

    def _flush_activities(self, period: PeriodDraft) -> None:
        """Write the summary of the buffered activities of `period`."""
        if summary := self._take_routine_summary(period):
            period.paragraph_builder.append_content(summary)

    def _take_routine_summary(self, period: PeriodDraft) -> list[Statement]:
        """Remove the buffered activities of `period`, and return their summary."""
        activities, period.activities = period.activities, []
        day_count = (period.last_day or 0) - (period.first_day or 0) + 1
        return self._summarize_activities(activities, day_count) if activities else []

    def _summarize_activities(self, activities: list[RoutineActivity], day_count: int) -> list[Statement]:
        return [*map(Statement, self.style.summarize_routine(sum_activities(activities), self.state, day_count))]

    def _flush_net_changes(self) -> None:
        if self.net_changes.amounts_by_character:
            self._write_content(self.net_changes.flush_statements())

    def _flush_messages(self) -> None:
        if not self.pending_messages:
            return
        messages, self.pending_messages = self.pending_messages, []
        for paragraph in message_sampling.render_messages(self.wording, self.state, messages, self.omitted_notes):
            self._write_content(paragraph)

    def _flush_routine_period(self) -> None:
        if self.routine_period:
            self._close_period(self.routine_period)
            self.routine_period = None

    def _flush_buffers(self) -> None:
        """Write the buffered entries, messages, sheet changes and routine activities."""
        self._flush_fight()
        self._flush_messages()
        self._flush_net_changes()
        self._flush_routine_period()
        self._flush_activities(self.current_day)

    def _end_day(self) -> None:
        self._flush_fight()
        self._flush_messages()
        self._flush_net_changes()
        if self.current_day.paragraph_builder.drafts:
            self._close_period(self.current_day)
        elif self.routine_period:
            self.routine_period.merge_period(self.current_day)
        elif self.current_day.activities:
            self.routine_period = self.current_day

    def _close_period(self, period: PeriodDraft) -> None:
        self._flush_activities(period)
        self.session_period.merge_period(period)
        if period.paragraph_builder.drafts:
            self.periods.append(Period(period.heading, period.paragraph_builder.build_paragraphs()))

    def finish_periods(self) -> list[Period]:
        """Flush all buffers, and return the periods of the session."""
        self._end_day()
        self._flush_routine_period()
        return self.periods
