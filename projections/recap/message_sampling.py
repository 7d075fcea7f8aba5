"""Rendering runs of chat messages and plain rolls: a short run in full, and a long one as a summary with samples."""

import copy
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.events import DiceRolled, NoteWritten, SpokenEvent
from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_count, format_list, truncate_text

from ..sentence import Sentence, Subject, to_sentence
from ..text.event_renderers import get_note_text, get_speaker_name, has_end_punctuation
from ..text.spans import CompositeText, UserText
from ..wording import RenderContext, Wording, build_purpose_sentence
from .model import Note
from .phrasing import format_count_in_words, format_natural_counts
from .prose import Statement, mark_secret, render_reason

MAX_UNSAMPLED_ENTRIES = 15  # A run with more candidate entries is sampled.
MAX_SAMPLES = 10
IDEAL_MESSAGE_LENGTH = 300  # In characters. A longer message is more often a pasted rule than dialogue.
MAX_QUOTE_LENGTH = 600
MAX_PURPOSE_LENGTH = 120  # Some game systems send a whole rule with each roll.


class Message(Struct, frozen=True):
    """The parts of a note or a roll that are buffered until its run ends. A run can have 100,000 entries."""

    event: SpokenEvent
    annotations: list[Statement]  # Statements for the entry's cause and reason.

    @property
    def is_plain_roll(self) -> bool:
        """Whether it is a public roll with no reason, which a fight may absorb."""
        return type(self.event) is DiceRolled and not (self.event.secret or self.annotations)

    @property
    def is_natural(self) -> bool:
        return bool(get_natural_face(self.event))

    @property
    def is_routine_roll(self) -> bool:
        """Whether it is a plain roll with no purpose and no natural 20 or 1, which tells a reader nothing."""
        return self.is_plain_roll and not (vars(self.event)["purpose"] or self.is_natural)


def extract_message(slot: Slot) -> Message | None:
    """Return the message of `slot` if its only event is a note or a plain roll, otherwise None."""
    event = slot.events[0] if len(slot.events) == 1 else None
    if not isinstance(event, SpokenEvent):
        return None
    # A roll's event includes its purpose.
    cause = slot.command.purpose if type(event) is NoteWritten else ""
    annotations = [Statement(build_purpose_sentence(cause))] if cause else []
    return Message(event, annotations + render_reason(slot))


def get_natural_face(event: object) -> int | None:
    """Return 20 or 1 if `event` is a roll in which a kept d20 shows that face, otherwise None.

    As in `stats`, a die of unknown size counts as a d20.
    """
    if type(event) is not DiceRolled:
        return None
    faces = [face for sides, face in event.counted_faces if sides in (20, None)]
    return 20 if 20 in faces else 1 if 1 in faces else None


def render_messages(
    wording: Wording, state: State, messages: list[Message], omitted_notes: list[Note]
) -> Iterator[Note | list[Statement]]:
    """Yield the paragraphs for a run of `messages`, sampling it if it has too many candidates.

    Notes that sampling omits or truncates are appended to `omitted_notes`. Other messages are always rendered in full.
    """
    candidate_indexes = _find_sampling_candidates(messages) if len(messages) > MAX_UNSAMPLED_ENTRIES else []
    summarized_indexes = set(candidate_indexes) if len(candidate_indexes) > MAX_UNSAMPLED_ENTRIES else set()
    sample_indexes = _select_samples(messages, candidate_indexes) if summarized_indexes else set()
    for index, message in enumerate(messages):
        if summarized_indexes and index == candidate_indexes[0]:
            summary = _summarize_messages(
                [messages[candidate_index].event for candidate_index in candidate_indexes], state
            )
            yield [Statement(to_sentence(f"{summary} Among them:" if sample_indexes else summary))]
        if index in sample_indexes or not (index in summarized_indexes or message.is_routine_roll):
            yield from _render_message(wording, state, message, truncate=index in summarized_indexes)
        if (
            index in summarized_indexes
            and type(event := message.event) is NoteWritten
            and (index not in sample_indexes or len(event.text) > MAX_QUOTE_LENGTH)
        ):
            omitted_notes.append(build_note(event, state))


def build_note(event: NoteWritten, state: State) -> Note:
    """Return the paragraph that quotes `event`, whose speaker is named as in `state`."""
    return Note(get_note_text(event), get_speaker_name(event, state), event.secret, event.who or 0, event.pictures)


def _find_sampling_candidates(messages: list[Message]) -> list[int]:
    """Return the sorted indexes of the `messages` that sampling may omit.

    These are rolls, and notes by speakers who have no sheet, unless they have a cause, a reason or a picture. Secret
    messages are included only if there are more than `MAX_UNSAMPLED_ENTRIES` of them.
    """
    public_indexes: list[int] = []
    secret_indexes: list[int] = []
    gm_note_indexes: list[int] = []
    secret_gm_note_indexes: list[int] = []
    for index, message in enumerate(messages):
        event = message.event
        if message.annotations or (type(event) is NoteWritten and event.pictures):
            continue
        if type(event) is DiceRolled or event.speaker:
            (secret_indexes if event.secret else public_indexes).append(index)
        elif not event.who:
            (secret_gm_note_indexes if event.secret else gm_note_indexes).append(index)
    # An imported log also has messages with no speaker. Only their number distinguishes them from the GM's notes.
    public_note_count = sum(type(messages[index].event) is NoteWritten for index in public_indexes)
    includes_gm_notes = public_note_count > MAX_UNSAMPLED_ENTRIES and len(gm_note_indexes) > MAX_UNSAMPLED_ENTRIES
    if (
        len(secret_gm_note_indexes) > MAX_UNSAMPLED_ENTRIES
        and sum(bool(message.event.speaker) for message in messages) > MAX_UNSAMPLED_ENTRIES
    ):
        secret_indexes += secret_gm_note_indexes
    return sorted(
        public_indexes
        + gm_note_indexes * includes_gm_notes
        + secret_indexes * (len(secret_indexes) > MAX_UNSAMPLED_ENTRIES)
    )


def _render_message(
    wording: Wording, state: State, message: Message, truncate: bool
) -> Iterator[Note | list[Statement]]:
    event, annotations = message.event, message.annotations
    if type(event) is NoteWritten:
        note = build_note(event, state)
        if truncate and len(note.text) > MAX_QUOTE_LENGTH:
            note = note._replace(text=type(note.text)(f"{note.text[:MAX_QUOTE_LENGTH]}…"))
        yield note
        if annotations:
            yield annotations
        return
    if truncate and type(event) is DiceRolled:
        event = copy.replace(event, purpose=truncate_text(event.purpose, MAX_PURPOSE_LENGTH))
    face = get_natural_face(event)
    if face and type(event) is DiceRolled:
        sentence = Sentence(
            "{who} rolls a natural {face}{total}{purpose}" + ("" if has_end_punctuation(event.purpose) else "."),
            face=face,
            total="" if event.total in (None, face) else f" ({event.total} in all)",
            purpose=event.purpose and CompositeText.from_pieces(" for ", UserText(event.purpose)),
        ).with_subject(Subject(get_speaker_name(event, state) or "The GM"))
    else:
        sentence = RenderContext(wording, state, event.people(), brief=True).render_event(event)
    statement = Statement(sentence, "moment" if face else "plain", event.people())
    yield [mark_secret(statement) if event.secret else statement, *annotations]


def _select_samples(messages: list[Message], candidate_indexes: list[int]) -> set[int]:
    """Return the indexes to show: up to `MAX_SAMPLES` natural 20s and 1s, and the best message of each partition.

    Partitioning `candidate_indexes` spreads the samples over the whole run.
    """
    natural_indexes = [index for index in candidate_indexes if get_natural_face(messages[index].event)]
    sample_indexes = {
        max(partition, key=lambda index: _score_roll(messages[index].event))
        for partition in _partition_indexes(natural_indexes, MAX_SAMPLES)
    }
    selected_texts: set[str] = set()
    for partition in _partition_indexes(candidate_indexes, min(MAX_SAMPLES, 4 + len(candidate_indexes) // 50)):
        texts_by_index = {
            candidate_index: event.text
            for candidate_index in partition
            if type(event := messages[candidate_index].event) is NoteWritten and event.text not in selected_texts
        }
        if texts_by_index:
            sample_indexes.add(
                index := max(
                    texts_by_index, key=lambda candidate_index: _score_message(texts_by_index[candidate_index])
                )
            )
            selected_texts.add(texts_by_index[index])
        elif (
            sample_indexes.isdisjoint(partition)
            and _score_roll(
                messages[
                    index := max(partition, key=lambda candidate_index: _score_roll(messages[candidate_index].event))
                ].event
            )[0]
        ):
            sample_indexes.add(index)
    return sample_indexes


def _partition_indexes(indexes: list[int], limit: int) -> list[list[int]]:
    """Split `indexes` into at most `limit` consecutive lists of nearly equal length."""
    partition_count = min(limit, len(indexes))
    return [
        indexes[part * len(indexes) // partition_count : (part + 1) * len(indexes) // partition_count]
        for part in range(partition_count)
    ]


def _score_roll(event: SpokenEvent) -> tuple[bool, float]:
    """Return a sort key that ranks rolls with a purpose highest, and then by total. A note gets `(False, 0)`."""
    return (bool(event.purpose), event.total or 0) if type(event) is DiceRolled else (False, 0)


def _score_message(text: str) -> float:
    """Return a score for `text` that ranks complete sentences on few lines above pasted item cards and tables."""
    length = len(text) if len(text) <= IDEAL_MESSAGE_LENGTH else IDEAL_MESSAGE_LENGTH**2 / len(text)
    return length * (2 if has_end_punctuation(text) else 1) / (1 + text.count("\n"))


def _summarize_messages(events: list[SpokenEvent], state: State) -> str:
    roll_count = sum(type(event) is DiceRolled for event in events)
    amounts = [
        format_count(count, noun)
        for count, noun in ((len(events) - roll_count, "message"), (roll_count, "roll"))
        if count
    ]
    speaker_counts = Counter(get_speaker_name(event, state) or "the GM" for event in events)
    top_speakers = format_list(name for name, _ in speaker_counts.most_common(3))
    source = f"led by {top_speakers}" if len(speaker_counts) > 3 else f"from {top_speakers}"
    face_counts = Counter(map(get_natural_face, events))
    extras = format_natural_counts(face_counts[20], face_counts[1])
    extras += (
        [format_count_in_words(secret_count, "secret")]
        if (secret_count := sum(event.secret for event in events))
        else []
    )
    return f"The table is busy: {format_list(amounts)}, {source}{f', with {format_list(extras)}' if extras else ''}."
