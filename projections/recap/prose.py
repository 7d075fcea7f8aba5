"""Merging generated sentences and grouping them into paragraphs."""

from collections.abc import Callable, Iterator
from itertools import chain, filterfalse

from msgspec import Struct
from msgspec.structs import replace

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.patterns import compile_lazily
from campaign_journal.domain.state import State

from ..sentence import Sentence, format_sentence_line, mark_secret_sentence
from ..text.spans import UserText
from ..wording import build_subject
from .model import Note, Paragraph, Phrase, Tone
from .phrasing import PARTY_SUBJECT, PRONOUN_SUBJECT, build_group_subject, format_frequency

MAX_PARAGRAPH_LENGTH = 300  # In characters. Beyond it, the next entry starts a new paragraph.
MAX_JOINED_LENGTH = 160  # In characters, of the verb phrases that share one subject.
_CLAUSE_BOUNDARY_PATTERN = compile_lazily(r"[,:;.!?] | and ")
_CLOSED_PHRASE_PATTERN = compile_lazily(r"[:;.!?] |, then ")  # A later clause could be misread as part of it.
_STATE_VERBS = ("is ", "are ", "has ", "have ", "can ")
NO_CHARACTER = 0  # Stands in for the subject of a sentence that has none.


class Statement(Struct, frozen=True):
    """A sentence, with the attributes that control how it is merged with its neighbours."""

    sentence: Sentence
    tone: Tone = "plain"
    character_ids: tuple[int, ...] = ()  # Its subjects. If empty, it is not merged with statements about others.
    is_standalone: bool = False  # Whether it forms its own paragraph.
    repeat_count: int = 1  # The number of consecutive occurrences.


def render_reason(slot: Slot) -> list[Statement]:
    """Return the `why` of `slot` as an aside, or an empty list if it has none. Slots redacted for players have none."""
    if not slot.command.why:
        return []
    label = "Overruled" if slot.command.force else "Why"
    return [Statement(Sentence("({label}: {why})", label=label, why=UserText(slot.command.why.strip())), "aside")]


def mark_secret(statement: Statement) -> Statement:
    """Return `statement` as an aside with the prefix "(secret)"."""
    return Statement(mark_secret_sentence(statement.sentence), "aside", is_standalone=statement.is_standalone)


def append_cause(statements: list[Statement], cause: str) -> list[Statement]:
    """Return `statements` with `cause` appended to the first, which states the action, and to its duplicates."""
    return [
        _with_cause(statement, cause)
        if cause
        and statement.sentence.predicate == statements[0].sentence.predicate
        and not statement.sentence.contains_user_text(cause)
        else statement
        for statement in statements
    ]


def explain_statements(statements: list[Statement], cause: str, explained_ids: set[int]) -> list[Statement]:
    """Return `statements`, with `cause` appended to the first about each character who is not in `explained_ids`.

    The characters are added to `explained_ids`. A statement with no subject gets `cause` only if it is the first.
    """
    for statement in statements:
        if statement.sentence.contains_user_text(cause):  # Its renderer has included the cause.
            explained_ids.update(statement.character_ids, [NO_CHARACTER])
    explained = []
    for statement in statements:
        is_explained = explained_ids.issuperset(statement.character_ids or [NO_CHARACTER])
        explained_ids.update(statement.character_ids, [NO_CHARACTER])
        explained.append(statement if is_explained else _with_cause(statement, cause))
    return explained


def _with_cause(statement: Statement, cause: str) -> Statement:
    return replace(statement, sentence=statement.sentence.with_parenthetical(UserText(cause)))


def merge_duplicate_statements(state: State, statements: list[Statement]) -> list[Statement]:
    """Return one statement for each distinct predicate in `statements`, with the subjects of its duplicates combined.

    If a sentence cannot agree with a plural subject, "The same goes for …" follows it.
    """
    if len(statements) == 1:
        return [_with_group_subject(state, statements[0])]
    by_predicate: dict[object, list[Statement]] = {}
    for statement in statements:
        by_predicate.setdefault(statement.sentence.predicate, []).append(statement)
    merged = []
    for first, *duplicates in by_predicate.values():
        statement = first
        other_ids: tuple[int, ...] = ()
        if duplicates:
            all_ids = dict.fromkeys(chain.from_iterable(duplicate.character_ids for duplicate in duplicates))
            statement = replace(first, tone=_get_merged_tone(first, *duplicates))
            other_ids = tuple(filterfalse(first.character_ids.__contains__, all_ids))
            if first.sentence.has_plural_form:
                statement, other_ids = replace(statement, character_ids=first.character_ids + other_ids), ()
        merged.append(_with_group_subject(state, statement))
        if other_ids:
            sentence = Sentence("The same goes for {who}.").with_subject(build_group_subject(state, other_ids))
            merged.append(Statement(sentence, first.tone))
    return merged


def _with_group_subject(state: State, statement: Statement) -> Statement:
    """Return `statement` with the subject for its `character_ids` in `state`."""
    subject = build_group_subject(state, statement.character_ids)
    if subject == statement.sentence.subject:
        return statement
    return replace(statement, sentence=statement.sentence.with_subject(subject))


def _get_merged_tone(*statements: Statement) -> Tone:
    return "moment" if any(statement.tone == "moment" for statement in statements) else statements[0].tone


class ParagraphBuilder:
    """Collects notes and statements, and groups them into paragraphs."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.drafts: list[Note | list[Statement]] = []

    def append_content(self, content: Note | list[Statement]) -> None:
        """Append a note as its own paragraph, or non-empty statements to the last paragraph if they may continue it."""
        if isinstance(content, Note):
            self.drafts.append(content)
            return
        last = self.drafts[-1] if self.drafts else None
        if isinstance(last, list) and not (content[0].is_standalone or last[-1].is_standalone):
            if merged := self._merge_statements(last[-1], content[0]):
                last[-1:] = [merged, *content[1:]]
                return
            if sum([len(str(statement.sentence)) for statement in last]) <= MAX_PARAGRAPH_LENGTH:
                last += content
                return
        self.drafts.append(list(content))

    def _merge_statements(self, first: Statement, second: Statement) -> Statement | None:
        """Return `first` and `second` as one statement, or None if their tones or predicates prevent that.

        Different subjects are combined (`Mira and Tor join the story`). The same subject increments `repeat_count`.
        """
        if first.tone != second.tone or first.sentence.predicate != second.sentence.predicate:
            return None
        if first.sentence.subject == second.sentence.subject and _is_simple_clause(second.sentence.verb_phrase):
            return replace(first, repeat_count=first.repeat_count + 1)
        if (
            first.repeat_count > 1
            or not (first.sentence.has_plural_form and first.character_ids and second.character_ids)
            or {*first.character_ids} & {*second.character_ids}
        ):
            return None
        character_ids = first.character_ids + second.character_ids
        sentence = first.sentence.with_subject(build_subject(self.state, character_ids))
        return Statement(sentence, first.tone, character_ids)

    def build_paragraphs(self) -> list[Paragraph]:
        """Return the paragraphs for all content appended so far."""
        return [draft if isinstance(draft, Note) else list(_build_phrases(draft)) for draft in self.drafts]


def _is_simple_clause(phrase: str) -> bool:
    return bool(phrase) and not _CLAUSE_BOUNDARY_PATTERN.search(phrase)


def _choose_simple_conjunction(first: str, second: str, first_tone: Tone) -> str:
    """Return " and " if the verb phrases `first` and `second` are simple clauses with different verbs, or else ""."""
    are_simple = _is_simple_clause(first) and _is_simple_clause(second)
    return " and " if are_simple and first.split()[:1] != second.split()[:1] else ""


def _choose_compound_conjunction(first: str, second: str, first_tone: Tone) -> str:
    """Return the text that joins the verb phrase `second` to `first`, or "" if the result would be hard to read.

    A highlight, such as a death, ends its sentence.
    """
    if first_tone == "moment" or _CLOSED_PHRASE_PATTERN.search(first) or len(first) + len(second) > MAX_JOINED_LENGTH:
        return ""
    if second.startswith(_STATE_VERBS):
        return "" if ", " in first or ", and " in second else ", and "
    return ", then "


def _join_same_subject(
    paragraph: list[Statement], choose_conjunction: Callable[[str, str, Tone], str]
) -> list[Statement]:
    """Return `paragraph` with adjacent sentences of one subject joined, where `choose_conjunction` gives a conjunction.

    For example: `Vex loses 17 HP and falls unconscious.`
    """
    statements = paragraph[:1]
    for statement in paragraph[1:]:
        earlier, subject = statements[-1], statement.sentence.subject
        if (
            earlier.sentence.subject == subject
            and (not statement.character_ids or {*earlier.character_ids} <= {*statement.character_ids})
            and (first := earlier.sentence.verb_phrase)
            and (second := statement.sentence.verb_phrase)
            and (conjunction := choose_conjunction(first, second, earlier.tone))
        ):
            sentence = Sentence("{who} {first}" + conjunction + "{second}.", first=first, second=second)
            character_ids = statement.character_ids or earlier.character_ids
            statements[-1] = Statement(
                sentence.with_subject(subject), _get_merged_tone(earlier, statement), character_ids
            )
        else:
            statements.append(statement)
    return statements


def _count_repeats(statement: Statement) -> Statement:
    """Return `statement` with its `repeat_count` in its text."""
    phrase, frequency = statement.sentence.verb_phrase, format_frequency(statement.repeat_count)
    sentence = Sentence("{who} {phrase}, {frequency}.", phrase=phrase, frequency=frequency)
    return replace(statement, sentence=sentence.with_subject(statement.sentence.subject))


def _build_phrases(paragraph: list[Statement]) -> Iterator[Phrase]:
    """Yield a phrase for each sentence of `paragraph`, with "they" where the previous sentence began with the party."""
    previous_was_party = False
    statements = [_count_repeats(statement) if statement.repeat_count > 1 else statement for statement in paragraph]
    for choose_conjunction in (_choose_simple_conjunction, _choose_compound_conjunction):
        if len(statements) > 1:
            statements = _join_same_subject(statements, choose_conjunction)
    for statement in statements:
        sentence = statement.sentence
        is_party = sentence.subject == PARTY_SUBJECT and sentence.starts_with_subject
        if is_party and previous_was_party:
            sentence = sentence.with_subject(PRONOUN_SUBJECT)
        yield Phrase(format_sentence_line(sentence), statement.tone, statement.character_ids)
        previous_was_party = is_party
