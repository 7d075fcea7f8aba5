"""Repeats a secret of an earlier game session in the chapter of the session in which it was revealed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from campaign_journal.domain.corrections.history import History, Slot, get_state_before_slot
from campaign_journal.domain.events import NoteWritten
from campaign_journal.domain.state import State
from campaign_journal.domain.verbs import Session

from ..sentence import format_sentence_line
from ..views.log import render_events
from ..visibility import Audience
from ..wording import Wording, format_session_name
from .chapter import EMPTY_CHAPTER_TEXT
from .link_binding import LinkBinder
from .message_sampling import build_note
from .model import Chapter, Paragraph, Period, Phrase


class RevealCollector:
    """Collects the secrets of `history` that each session reveals, as `audience` sees them."""

    def __init__(self, wording: Wording, history: History, audience: Audience, binder: LinkBinder) -> None:
        self._wording, self._history, self._audience, self._binder = wording, history, audience, binder
        # By the session of the reveal, and then by the session of the secret.
        self._paragraphs: dict[int, dict[int, list[Paragraph]]] = defaultdict(lambda: defaultdict(list))

    def observe_slots(self, session: int, slots: Iterable[Slot]) -> Iterator[Slot]:
        """Yield the unfiltered `slots`, and collect what they reveal. `session` is the one in progress before them."""
        for slot in slots:
            session += type(slot.command) is Session
            if slot.revealed_entry and (secret := self._history.get_slot(slot.revealed_entry)):
                self._add_secret(secret, session)
            yield slot

    def _add_secret(self, secret: Slot, session: int) -> None:
        state = get_state_before_slot(self._history, secret)
        if state.session == session:  # The chapter has it already.
            return
        for slot in self._binder.bind_slots(state.copy(), self._audience.filter_slots(self._history, [secret])):
            self._paragraphs[session][state.session].append(self._build_paragraph(state, slot))

    def _build_paragraph(self, state: State, slot: Slot) -> Paragraph:
        if slot.events and type(event := slot.events[0]) is NoteWritten:
            return build_note(event, state)._replace(secret=False, pictures=())
        rendered_events = render_events(self._wording, state, slot.events, brief=True, purpose=slot.command.purpose)
        return [Phrase(format_sentence_line(sentence)) for _, _, sentence in rendered_events if sentence]

    def extend_chapter(self, chapter: Chapter) -> Chapter:
        """Return `chapter` with a last period for each earlier session whose secrets it reveals."""
        periods = [
            Period(f"Now revealed, from {format_session_name(session)}", paragraphs)
            for session, paragraphs in sorted(self._paragraphs[chapter.session].items())
        ]
        is_empty = chapter.periods[0].paragraphs == [[Phrase(EMPTY_CHAPTER_TEXT)]]
        return chapter._replace(periods=periods if is_empty else [*chapter.periods, *periods]) if periods else chapter
