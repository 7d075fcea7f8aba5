"""The `stats` view: rolled dice compared with their expected values, and each game's totals."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import Any

from pydantic_core import from_json, to_json

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.dice.faces import format_die_name, get_face_range
from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.events import DiceRolled
from campaign_journal.domain.hints import CommandHint
from campaign_journal.domain.state import State
from campaign_journal.domain.text import (
    build_ambiguity_error,
    format_count,
    match_prefix,
    normalize_name,
    suggest_name,
    truncate_text,
)
from campaign_journal.domain.verbs import Session

from ..wording import Wording
from .chi_squared import format_fairness_result, run_chi_squared_test

MAX_HISTOGRAM_SIDES = 20  # The d100 also has a histogram, in bins of ten.
UNKNOWN_DIE = format_die_name(None)
BAR_WIDTH = 30

type RollerKey = int | str
"""A character's id, or the name of a speaker who has no sheet. The GM is ""."""


class _RollerCounts:
    """The dice counts and game totals of one roller. A die's number of sides is None if it is unknown."""

    COUNTER_NAMES = ("counts", "sums", "faces", "naturals", "totals")

    def __init__(self) -> None:
        self.roll_count = 0
        self.counts: dict[int | None, int] = defaultdict(int)
        self.sums: dict[int | None, int] = defaultdict(int)
        self.faces: dict[tuple[int | None, int], int] = defaultdict(int)
        self.naturals: dict[int, int] = defaultdict(int)  # Kept 20s and 1s. The other counters include dropped dice.
        self.totals: dict[str, int] = defaultdict(int)

    def add_roll(self, faces: Iterable[tuple[int | None, int]], dropped: Container[int]) -> None:
        """Count one roll of (sides, face) pairs. `dropped` holds the indexes of the dice that were discarded."""
        self.roll_count += 1
        for index, (sides, face) in enumerate(faces):
            if face in (20, 1) and sides in (20, None) and index not in dropped:
                self.naturals[face] += 1
            self.counts[sides] += 1
            self.sums[sides] += face
            if max(sides or 0, abs(face)) <= MAX_HISTOGRAM_SIDES:
                self.faces[sides, face] += 1
            elif sides == 100:
                self.faces[sides, -(-face // 10) * 10] += 1

    def merge(self, other: _RollerCounts) -> None:
        """Add the counts of `other` to these."""
        self.roll_count += other.roll_count
        for name in self.COUNTER_NAMES:
            counts = getattr(self, name)
            for key, count in getattr(other, name).items():
                counts[key] += count

    def _build_histogram(self, sides: int | None) -> dict[str, int]:
        """Return the count for each face label of the die with `sides` sides, or {} if that die has no histogram."""
        if sides == 100:
            return {f"{high - 9}–{high}": self.faces.get((100, high), 0) for high in range(10, 101, 10)}
        if sides is None:
            bounds = [face for die_sides, face in self.faces if die_sides is None]
        else:
            bounds = list(get_face_range(sides)) if sides <= MAX_HISTOGRAM_SIDES else []
        faces = range(min(bounds), max(bounds) + 1) if bounds else ()
        return {str(face): self.faces.get((sides, face), 0) for face in faces}

    def build_view(self) -> dict[str, Any]:
        """Return these counts, with their averages, histograms and fairness tests, as JSON values."""
        dice = sorted(sides for sides in self.counts if sides is not None)
        return {
            "rolls": self.roll_count,
            "dice": {format_die_name(sides): {"count": self.counts[sides], "sum": self.sums[sides]} for sides in dice},
            "averages": {
                format_die_name(sides): {
                    "actual": round(self.sums[sides] / self.counts[sides], 2),
                    "expected": sum(get_face_range(sides)) / 2,
                }
                for sides in dice
            },
            "naturals": {"count": self.counts.get(None, 0), "sum": self.sums.get(None, 0)},  # Dice of unknown size.
            "natural_20s": self.naturals.get(20, 0),
            "natural_1s": self.naturals.get(1, 0),
            "histogram": {
                format_die_name(sides): histogram
                for sides in [*dice, None]
                if (histogram := self._build_histogram(sides))
            },
            "chance": {
                format_die_name(sides): result
                for sides in dice
                if (result := run_chi_squared_test([*self._build_histogram(sides).values()]))
            },
            "totals": dict(sorted(self.totals.items())),
        }


class StatisticsAccumulator:
    """Accumulates statistics slot by slot, for `stats` and for recaps. A roll is one roller's dice in one entry."""

    def __init__(self, wording: Wording) -> None:
        self.wording = wording
        self.session_count = 0
        self.counts_by_roller: dict[RollerKey, _RollerCounts] = defaultdict(_RollerCounts)

    def add_slot(self, slot: Slot) -> None:
        """Count the dice and the game totals of `slot`, and the game session if it begins one."""
        self.session_count += type(slot.command) is Session
        rolls: dict[RollerKey, list[tuple[int | None, int]]] = {}
        dropped: Container[int] = ()
        for owner_id, _, sides, face, _ in slot.dice:
            rolls.setdefault(owner_id or "", []).append((sides, face))
        for event in slot.events:
            if type(event) is DiceRolled:
                rolls, dropped = {event.who or event.speaker: list(event.faces)}, event.dropped
            for total, amount in self.wording.get_total_increments(event):
                self.counts_by_roller[event.people()[0]].totals[total] += amount
        for roller, faces in rolls.items():
            self.counts_by_roller[roller].add_roll(faces, dropped)

    def serialize_counts(self) -> dict[str, int]:
        """Return all counts as a flat JSON object, which can be added to others key by key."""
        counts: dict[tuple[Any, ...], int] = {("", "sessions", None): self.session_count}
        for roller, roller_counts in self.counts_by_roller.items():
            counts[roller, "rolls", None] = roller_counts.roll_count
            counts |= {
                (roller, name, key): count
                for name in roller_counts.COUNTER_NAMES
                for key, count in getattr(roller_counts, name).items()
            }
        return {to_json(key).decode(): count for key, count in counts.items()}

    def merge_counts(self, serialized_counts: Iterable[dict[str, int]]) -> None:
        """Add `serialized_counts`: results of `serialize_counts` from other accumulators."""
        total: Counter[str] = Counter()
        for counts in serialized_counts:
            total.update(counts)
        for (roller, name, key), count in zip(map(from_json, total), total.values(), strict=True):
            if name == "sessions":
                self.session_count += count
            elif name == "rolls":
                self.counts_by_roller[roller].roll_count += count
            else:
                getattr(self.counts_by_roller[roller], name)[tuple(key) if isinstance(key, list) else key] += count

    def build_view(self, state: State, who: str | None = None) -> dict[str, Any]:
        """Return the `stats` view of all rollers, or only of the one whose name starts with `who`.

        `state` supplies the characters' names. A speaker with a character's name counts as that character.
        """
        counts_by_name: dict[str, _RollerCounts] = defaultdict(_RollerCounts)
        display_names: dict[str, str] = {}
        for roller, roller_counts in self.counts_by_roller.items():
            character_id = roller if isinstance(roller, int) else state.ids_by_name.get(normalize_name(roller))
            name = state.get_name(character_id) if character_id else str(roller) or "GM"
            counts_by_name[display_names.setdefault(normalize_name(name), name)].merge(roller_counts)
        if who is not None:
            name = _resolve_roller_name(
                who, [*counts_by_name, *(character.name for character in state.characters.values())]
            )
            counts_by_name = {name: counts_by_name[name]}
        combined_counts = _RollerCounts()
        for roller_counts in counts_by_name.values():
            combined_counts.merge(roller_counts)
        ranked = sorted(counts_by_name.items(), key=lambda item: (-item[1].roll_count, normalize_name(item[0])))
        return {
            "sessions": self.session_count,
            **combined_counts.build_view(),
            "people": [{"name": roller_name, **counts.build_view()} for roller_name, counts in ranked],
        }


def summarize_statistics(wording: Wording, state: State, slots: Iterable[Slot]) -> dict[str, int]:
    """Return the serialized statistics of `slots`, as a block summary."""
    accumulator = StatisticsAccumulator(wording)
    for slot in slots:
        accumulator.add_slot(slot)
    return accumulator.serialize_counts()


def _resolve_roller_name(prefix: str, names: list[str]) -> str:
    """Return the one of `names` that `prefix` identifies. Raises `Refusal` if none does, or if several do."""
    normalized_matches = match_prefix(prefix, {normalize_name(name) for name in names})
    matches = {name for name in names if normalize_name(name) in normalized_matches}
    if len(matches) > 1:
        raise build_ambiguity_error(prefix, sorted(matches), "the name")
    if not matches:
        raise Refusal(
            f'No one is called "{prefix}".', suggest_name(prefix, names, CommandHint("stats", "See who rolled with"))
        )
    return matches.pop()


def _format_table(rows: list[list[str]]) -> Iterator[str]:
    """Yield `rows` as aligned lines: the first column left-aligned, and the others right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        yield "  " + "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=False)])


def get_primary_die(view: dict[str, Any]) -> str | None:
    """Return the label of the most rolled die that has a histogram in `view`, or None if no die has one.

    A d20 has ten times the weight of other dice, because damage rolls use many dice at once.
    """
    histograms: dict[str, dict[str, int]] = view["histogram"]
    return max(histograms, key=lambda die: sum(histograms[die].values()) * (10 if die == "d20" else 1), default=None)


def format_statistics(view: dict[str, Any]) -> Iterator[str]:
    """Yield the text lines of `view`: averages, rollers, fairness tests, a histogram and the game's totals."""
    yield f"{format_count(view['rolls'], 'roll')} in {format_count(view['sessions'], 'game session')}"
    if dice := [*view["dice"], *[UNKNOWN_DIE] * bool(view["naturals"]["count"])]:
        rows = [[die, *_format_count_and_average(view, die), _format_expected_average(view, die)] for die in dice]
        yield from _format_table([["die", "rolled", "average", "expected"], *rows])
    die = get_primary_die(view)
    if view["rolls"]:
        yield from ("", "Who rolled", *_format_table(_build_roller_table(view, die)))
    if fairness_lines := list(_format_fairness_results(view, die)):
        yield from ("", "Are the dice cursed?", *(f"  {line}" for line in fairness_lines))
    if die:
        yield from ("", "Naturals, of dice of unknown size" if die == UNKNOWN_DIE else f"Faces of the {die}")
        yield from _format_histogram(view["histogram"][die])
    if view["totals"]:
        yield from ("", "Totals")
        yield from _format_table([[total.replace("_", " "), f"{amount:,}"] for total, amount in view["totals"].items()])


def _format_fairness_results(view: dict[str, Any], die: str | None) -> Iterator[str]:
    """Yield one fairness sentence for each roller: for `die` if it was tested, or else for their primary die.

    Only one die is reported for each, since every additional test raises the chance of a false positive.
    """
    for roller in view["people"]:
        histograms = {tested_die: roller["histogram"][tested_die] for tested_die in roller["chance"]}
        if roller_die := die if die in histograms else get_primary_die({"histogram": histograms}):
            yield format_fairness_result(truncate_text(roller["name"], 30), roller_die, roller["chance"][roller_die])


def _format_count_and_average(roller_view: dict[str, Any], die: str) -> list[str]:
    """Return two table cells for `die` in `roller_view`: the number rolled, and the average face."""
    die_totals = roller_view["naturals"] if die == UNKNOWN_DIE else roller_view["dice"].get(die, {"count": 0})
    return [
        f"{die_totals['count']:,}",
        f"{die_totals['sum'] / die_totals['count']:.2f}" if die_totals["count"] else "-",
    ]


def _format_expected_average(roller_view: dict[str, Any], die: str) -> str:
    return f"{roller_view['averages'][die]['expected']:.1f}" if die in roller_view["averages"] else "-"


def _format_deviation(roller_view: dict[str, Any], die: str) -> str:
    """Return the actual average of `die` minus its expected average, with a sign, or "-" if it was not rolled."""
    average = roller_view["averages"].get(die)
    return f"{average['actual'] - average['expected']:+.2f}" if average else "-"


def _build_roller_table(view: dict[str, Any], die: str | None) -> list[list[str]]:
    """Return a header row and one row for each roller in `view`, with columns for `die` unless it is None."""
    rollers = [roller for roller in view["people"] if roller["rolls"]]
    columns = [
        ["name", *(truncate_text(roller["name"], 30) for roller in rollers)],
        ["rolls", *(f"{roller['rolls']:,}" for roller in rollers)],
    ]
    if die:
        counts, averages = zip(*(_format_count_and_average(roller, die) for roller in rollers), strict=True)
        columns += [["naturals" if die == UNKNOWN_DIE else f"{die}s", *counts], ["average", *averages]]
    if die and die != UNKNOWN_DIE:
        columns.append(
            [f"against {_format_expected_average(view, die)}", *(_format_deviation(roller, die) for roller in rollers)]
        )
    if "d20" in view["dice"] or view["naturals"]["count"]:
        columns += [
            [f"natural {face}s", *(f"{roller[f'natural_{face}s']:,}" for roller in rollers)] for face in (20, 1)
        ]
    return [list(row) for row in zip(*columns, strict=True)]


def _format_histogram(face_counts: dict[str, int]) -> Iterator[str]:
    """Yield one line for each face in `face_counts`: its label, its count, and a bar scaled to `BAR_WIDTH`."""
    max_count = max(*face_counts.values(), 1)
    label_width, count_width = max(map(len, face_counts)), len(f"{max_count:,}")
    for face, count in face_counts.items():
        yield f"  {face:>{label_width}}  {count:>{count_width},}  {'█' * -(-count * BAR_WIDTH // max_count)}".rstrip()
