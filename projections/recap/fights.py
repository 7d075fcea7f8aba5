"""Finding a fight in a run of entries, and reporting it as who was hurt by what, who went down, and what it cost."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from campaign_journal.domain.events import ListAdjusted, NumberAdjusted
from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_list

from ..sentence import Sentence
from ..text.spans import CompositeText
from .message_sampling import Message
from .phrasing import build_group_subject, format_amount, format_cause, format_count_in_words
from .prose import Statement, append_cause
from .style import RecapStyle, Role, SheetChange

MAX_ADJACENT_ENTRIES = 8  # How far a fight extends before its first wound and after its last.
MAX_UNSUMMARIZED_SIZE = 4  # In entries, of which each wound counts twice.
MAX_LISTED_CAUSES = 5
MAX_LISTED_COSTS = 8

type Wound = tuple[int, str]
"""A character id, and the cause of their wound or ""."""


class Report(Struct, frozen=True):
    """One event as a recap would report it outside a fight."""

    statement: Statement
    changes: list[SheetChange]  # If there are any, they are netted in place of `statement`.
    role: Role = ""
    losses: Sequence[tuple[str, str, int]] = ()  # The result of `RecapStyle.get_losses`.


class BufferedEntry(Struct, frozen=True):
    """An entry that may turn out to be part of a fight: its `reports`, or else a plain roll's `message`."""

    reports: Sequence[Report] = ()
    cause: str = ""
    message: Message | None = None
    is_corrected: bool = False

    @property
    def has_wound(self) -> bool:
        return "wound" in [report.role for report in self.reports]

    @property
    def is_prelude(self) -> bool:
        """Whether it belongs to a fight that it directly precedes: it has no cause, or only spends numbers."""
        return not self.cause or all(report.losses and not report.losses[0][1] for report in self.reports)

    @property
    def is_aftermath(self) -> bool:
        """Whether it belongs to a fight that it directly follows."""
        return not self.cause or any(report.role == "up" for report in self.reports)


def can_occur_in_fight(style: RecapStyle, report: Report) -> bool:
    """Return whether a fight continues past `report`. Payments, loot and ordinary sentences end it."""
    if not report.changes:
        return report.role not in ("", "advancement", "fate") or (
            not report.role and report.statement.tone == "moment" and not report.statement.is_standalone
        )
    return all(
        (type(change) is NumberAdjusted and change.field not in style.money_fields)
        or (type(change) is ListAdjusted and (not change.gained or change.field in style.list_verbs))
        for change in report.changes
    )


def find_fight(entries: Sequence[BufferedEntry]) -> range:
    """Return the indexes of the `entries` that form a fight. The range is empty if plain sentences are as short."""
    wound_indexes = [index for index, entry in enumerate(entries) if entry.has_wound]
    if not wound_indexes:
        return range(0)
    start, stop = wound_indexes[0], wound_indexes[-1] + 1
    while start > max(0, wound_indexes[0] - MAX_ADJACENT_ENTRIES) and entries[start - 1].is_prelude:
        start -= 1
    while stop < min(len(entries), wound_indexes[-1] + 1 + MAX_ADJACENT_ENTRIES) and entries[stop].is_aftermath:
        stop += 1
    wounds = {
        (report.statement.character_ids, entry.cause)
        for entry in entries[start:stop]
        for report in entry.reports
        if report.role == "wound"
    }
    is_long = stop - start + len(wound_indexes) > MAX_UNSUMMARIZED_SIZE
    return range(start, stop) if is_long or (len(wounds) > 1 and any(cause for _, cause in wounds)) else range(0)


class Fight:
    """The summary of `entries`, which `find_fight` selected.

    `remainder` has the entries that must still be reported: lasting changes that are no cost, and natural 20s and 1s.
    """

    def __init__(self, style: RecapStyle, state: State, entries: Sequence[BufferedEntry]) -> None:
        self._style, self._state = style, state
        self._wounds: dict[Wound, None] = {}
        self._costs: Counter[tuple[str, str]] = Counter()  # By field and item.
        self._highlights: list[Statement] = []
        self._has_several_causes = len({entry.cause for entry in entries if entry.has_wound}) > 1
        self.remainder: list[BufferedEntry] = []
        for entry in entries:
            if entry.message and entry.message.is_natural:
                self.remainder.append(entry)
            for report in entry.reports:
                self._add_report(report, entry)

    def _add_report(self, report: Report, entry: BufferedEntry) -> None:
        statement, style = report.statement, self._style
        if report.losses:
            self._costs.update({(field, item): amount for field, item, amount in report.losses})
        if report.role == "wound":
            self._wounds.update(dict.fromkeys((character_id, entry.cause) for character_id in statement.character_ids))
        if report.role == "down":
            # The sentence of the wounds has already named a sole cause.
            cause = entry.cause if entry.has_wound and self._has_several_causes else ""
            fall = Sentence("{who} {goes|go} down{cause}.", cause=format_cause("to", cause))
            self._highlights.append(replace(statement, sentence=fall.with_subject(statement.sentence.subject)))
        elif not report.changes and statement.tone == "moment" and report.role != "action":
            self._highlights += append_cause([statement], "" if entry.has_wound or report.role else entry.cause)
        elif lasting_changes := [
            change
            for change in report.changes
            if change.field != "conditions"
            and not style.is_health_field(self._state, change.field)
            and all(change.field != field for field, _, _ in report.losses)
        ]:
            self.remainder.append(
                BufferedEntry([Report(replace(statement, tone="plain"), lasting_changes)], entry.cause)
            )

    def build_statements(self) -> list[Statement]:
        """Return one statement of the wounds and the cost, followed by the falls and other highlights in order."""
        costs = format_list(self._format_costs(), limit=MAX_LISTED_COSTS)
        victims = tuple(dict.fromkeys(victim for victim, _ in self._wounds))
        return [Statement(build_wound_sentence(self._state, self._wounds, costs), "plain", victims), *self._highlights]

    def _format_costs(self) -> Iterator[str]:
        """Yield each cost as a noun phrase: health first, and spell slots of all levels together."""
        style, state = self._style, self._state
        slot_counts = [amount for (field, _), amount in self._costs.items() if "slot" in field]
        for field, item in sorted(self._costs, key=lambda key: not style.is_health_field(state, key[0])):
            if "slot" not in field or len(slot_counts) == 1:
                yield format_amount(style.wording, state, field, item, self._costs[field, item])
        if len(slot_counts) > 1:
            yield format_count_in_words(sum(slot_counts), "spell slot")


def build_wound_sentence(state: State, wounds: Iterable[Wound], costs: str = "") -> Sentence:
    """Return a sentence that says who was hurt by what. `wounds` must not be empty."""
    (first_ids, first_causes), *other_groups = _group_wounds(wounds)
    pieces = [_format_causes(first_causes)]
    for index, (character_ids, causes) in enumerate(other_groups, 1):
        names = build_group_subject(state, character_ids).text
        pieces += [", and " if index == len(other_groups) else ", ", names, _format_causes(causes) or " too"]
    return Sentence(
        "{who} {is|are} hurt{causes}{costs}.",
        causes=CompositeText.from_pieces(*pieces),
        costs=costs and f", at a cost of {costs}",
    ).with_subject(build_group_subject(state, first_ids))


def _format_causes(causes: Sequence[str]) -> str:
    return format_cause("by", format_list(causes, limit=MAX_LISTED_CAUSES))


def _group_wounds(wounds: Iterable[Wound]) -> list[tuple[tuple[int, ...], tuple[str, ...]]]:
    """Return (character ids, causes) pairs in which each cause hit each character, in as few pairs as are found.

    Those whose wounds have no cause are last, with no causes.
    """
    causes_by_victim: dict[int, list[str]] = {}
    victims_by_cause: dict[str, list[int]] = {}
    for victim, cause in wounds:
        causes_by_victim.setdefault(victim, []).extend([cause] if cause else [])
        victims_by_cause.setdefault(cause, []).append(victim)
    victims_by_cause[""] = [victim for victim, causes in causes_by_victim.items() if not causes]
    by_causes: dict[frozenset[str], list[int]] = {}
    for victim, causes in causes_by_victim.items():
        by_causes.setdefault(frozenset(causes), []).append(victim)
    by_victims: dict[tuple[int, ...], list[str]] = {}
    for cause, victims in victims_by_cause.items():
        if victims:
            by_victims.setdefault(tuple(sorted(victims)), []).extend([cause] if cause else [])
    candidates = (
        [(victims, tuple(causes)) for victims, causes in by_victims.items()],
        [(tuple(sorted(victims)), tuple(causes_by_victim[victims[0]])) for victims in by_causes.values()],
    )
    shortest = min(candidates, key=lambda groups: sum(len(victims) + 2 * len(causes) for victims, causes in groups))
    return sorted(shortest, key=lambda group: not group[1])
