"""Building the chapter for one game session: its title, cast, periods and net changes."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

from campaign_journal.domain import verbs
from campaign_journal.domain.events import CharacterAdded, SessionBegan, SpokenEvent
from campaign_journal.domain.items import parse_item_counts
from campaign_journal.domain.state import Character, State
from campaign_journal.domain.text import format_list, normalize_name

from ..text.event_renderers import format_session_subtitle
from ..views.log import filter_displayed_changes
from ..views.state_diff import FieldChange, apply_field_labels, diff_character, format_field_change
from ..wording import format_session_name
from .brief import BriefBuilder
from .classification import ClassifiedSlot
from .model import Chapter, ListItem, Period, Phrase, Section
from .periods import PeriodWriter
from .phrasing import lowercase_article
from .style import RecapStyle

EMPTY_CHAPTER_TEXT = "Nothing has happened yet."
QUIET_CHAPTER_TEXT = "Only routine is recorded."
SETUP_COMMANDS = (
    verbs.New,
    verbs.Session,
    verbs.Rule,
    verbs.Adopt,
    verbs.Track,
    verbs.Add,
    verbs.Away,
    verbs.Back,
    verbs.Rename,
    verbs.SyncSheet,
    verbs.Expect,
    verbs.Reveal,
    verbs.Summary,
)
"""The commands that are not play, so a character who is marked away after them has still missed the session."""


class ChapterBuilder:
    """Builds a `Chapter` from the slots of one session, and applies each slot to `state`."""

    def __init__(self, style: RecapStyle, state: State) -> None:
        self.wording, self.state = style.wording, state
        self.initial_state = state.copy()
        self.session_event = SessionBegan(title="", date="")
        self.cast_ids: set[int] = set()
        self.speaker_counts: Counter[str] = Counter()
        self.present_ids: set[int] = set()
        self.has_new_roster = True  # Whether `present_ids` may lack a character who is present now.
        self.has_play = False
        self.brief_builder = BriefBuilder(style, state)
        self.period_writer = PeriodWriter(style, state)

    def add_slot(self, classified: ClassifiedSlot) -> None:
        """Add `classified`, the next slot of the session."""
        prepared = classified.prepared
        needs_attendance = self.has_new_roster or not self.has_play
        if needs_attendance and not prepared.is_secret and type(prepared.slot.command) not in SETUP_COMMANDS:
            self.has_play = True
            self._record_attendance()
        self.period_writer.add_slot(classified)
        self.brief_builder.add_slot(prepared, classified.roles)
        self.cast_ids.update(prepared.character_ids)
        self.has_new_roster |= prepared.changes_roster
        for event in prepared.slot.events:
            if isinstance(event, SpokenEvent) and event.speaker and not event.secret:
                self.speaker_counts[event.speaker] += 1
            elif type(event) is CharacterAdded:  # The baseline for a new character's net change.
                self.initial_state.characters[event.who] = Character(self.state.characters[event.who])
            elif type(event) is SessionBegan:
                self.session_event = event

    def _record_attendance(self) -> None:
        self.present_ids.update(character.id for character in self.state.get_present_characters())
        self.has_new_roster = False

    def build_chapter(self) -> Chapter:
        """Return the chapter for the slots added so far."""
        state, session_event, periods = self.state, self.session_event, self.period_writer.finish_periods()
        self._record_attendance()
        characters = [character.name for character in state.characters.values() if character.id in self.present_ids]
        guests = [
            name for name, _ in self.speaker_counts.most_common() if normalize_name(name) not in state.ids_by_name
        ]
        cast = [*characters, *guests]
        byline = [
            format_long_date(session_event.date),
            f"With {format_list([*characters, *map(lowercase_article, guests)])}" if cast else "",
            # A single period's heading has the same text.
            self.period_writer.session_period.heading if len(periods) > 1 else "",
        ]
        title = format_session_name(state.session) + format_session_subtitle(session_event, state.session)
        return Chapter(
            session=state.session,
            title=title,
            date=session_event.date,
            cast=cast,
            character_ids={
                state.get_name(character_id): character_id for character_id in self.cast_ids | self.present_ids
            },
            places=list(self.period_writer.session_period.places),
            byline=[line for line in byline if line],
            brief=self.brief_builder.build_brief(title),
            periods=periods or [Period("", [[Phrase(QUIET_CHAPTER_TEXT if self.has_play else EMPTY_CHAPTER_TEXT)]])],
            changes=Section("What changed", self._build_change_items()),
            omitted_notes=self.period_writer.omitted_notes,
        )

    def _build_change_items(self) -> list[ListItem]:
        """Return an item for each character who changed during the session, and one for the party's shared fields."""
        state, items, shared_changes = self.state, [], []
        for character in state.characters.values():
            before = self.initial_state.characters[character.id]
            absence = state.get_absence_reason(character)
            changes = filter_displayed_changes(
                self.wording, diff_character(self.wording, self.initial_state, before, state, character)
            )
            shared_changes += [delta for delta in changes if delta["name"] != character.name]
            descriptions = [
                absence != state.get_absence_reason(before) and (absence or "back"),
                before.name != character.name and f"once called {before.name}",
                ", ".join(self._format_changes([delta for delta in changes if delta["name"] == character.name])),
            ]
            if text := "; ".join(description for description in descriptions if description):
                items.append(ListItem(character.name, text))
        return items + (
            [ListItem(shared_changes[0]["name"], ", ".join(self._format_changes(shared_changes)))]
            if shared_changes
            else []
        )

    def _format_changes(self, changes: list[FieldChange]) -> Iterator[str]:
        """Yield the text for each of `changes`, except a maximum whose change equals that of its field."""
        values_by_field = {delta["field"]: (delta["before"], delta["after"]) for delta in changes}
        for (field, values), labelled_delta in zip(
            values_by_field.items(), apply_field_labels(self.wording, changes), strict=True
        ):
            if isinstance(labelled_delta["after"], bool):
                yield f"{'now' if labelled_delta['after'] else 'no longer'} {labelled_delta['field']}"
            elif count_changes := self._format_count_changes(field, *values):
                yield from count_changes
            elif not (field.startswith("max_") and values_by_field.get(field.removeprefix("max_")) == values):
                yield format_field_change(labelled_delta)

    def _format_count_changes(self, field: str, before: object, after: object) -> list[str]:
        """Return texts such as `monk 3 → 4` if `field` is a list that holds no goods and only its counts changed."""
        if not (isinstance(before, list) and isinstance(after, list)):
            return []
        old_counts, new_counts = parse_item_counts(before), parse_item_counts(after)
        definition = self.wording.ruleset.get_fields(self.state).get(field)
        if not definition or definition.goods or old_counts.keys() != new_counts.keys():
            return []
        return [f"{item} {old_counts[item]} → {n}" for item, n in new_counts.items() if n != old_counts[item]]


def format_long_date(iso_date: str) -> str:
    """Return `iso_date` in the form `2 January 2027`, or "" if it is empty."""
    return iso_date and f"{(day := date.fromisoformat(iso_date)).day} {day:%B} {day.year}"
