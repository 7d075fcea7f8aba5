"""Game time as a number of time units since the start of day 1, and the parsing and formatting of durations.

A time unit is a minute on a clock of hours, and a watch on a clock of watches. A tick is an hour or a watch.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from .errors import Refusal
from .limits import MAX_NUMBER
from .patterns import compile_lazily
from .text import find_closest_name, format_count, format_list, normalize_name, truncate_text

MINUTES_PER_HOUR = 60
DAWN_HOUR = 6
_DAWN_WATCH_NAMES = ("dawn", "morning")
_TERM = compile_lazily(r"([0-9]{1,7}(?:\.[0-9]{1,4})?) ?([^\W\d_]*)(?:,? (?:and )?)?")
_ABBREVIATIONS = {"m": "minute", "min": "minute", "h": "hour", "hr": "hour", "d": "day", "watches": "watch"}
BUILT_IN_UNIT_NAMES = (*_ABBREVIATIONS, "minute", "hour", "watch", "day", "week")


class TimeScale:
    """The units of a clock of `watches`, or of hours if that is empty.

    `custom_units` maps the name of a game's own unit, such as "turn", to its duration, such as "10m".
    """

    def __init__(self, watches: Sequence[str] = (), custom_units: Mapping[str, str] | None = None) -> None:
        self.has_minutes = not watches
        self.tick_length = 1 if watches else MINUTES_PER_HOUR
        self.day_length = (len(watches) or 24) * self.tick_length
        names = [*map(normalize_name, watches)]
        dawn_watch = next((names.index(name) for name in _DAWN_WATCH_NAMES if name in names), 0)
        self._dawn = dawn_watch if watches else DAWN_HOUR * MINUTES_PER_HOUR
        self._display_units = {"day": self.day_length} | ({"watch": 1} if watches else {"hour": 60, "minute": 1})
        self._unit_lengths = self._display_units | {"week": 7 * self.day_length, "": self.tick_length}
        self._unit_lengths |= {name: self.parse_duration(text) for name, text in (custom_units or {}).items()}

    def parse_duration(self, text: str) -> int:
        """Return the time units in `text`, such as `3` (ticks), `2d` or `1h30m`. Raise `Refusal` if it is invalid."""
        normalized = normalize_name(text)
        terms = _TERM.findall(normalized)
        if not terms or _TERM.sub("", normalized) or (len(terms) > 1 and not all(unit for _, unit in terms)):
            raise self._build_duration_error(text)
        duration = sum(Decimal(count) * self._get_unit_length(unit, text) for count, unit in terms)
        if not duration or duration % 1:
            raise self._build_duration_error(text)
        return self.check_time_limit(int(duration))

    def check_time_limit(self, time: int) -> int:
        """Return `time`, in time units, or raise `Refusal` if it exceeds `MAX_NUMBER` ticks."""
        if time > MAX_NUMBER * self.tick_length:
            raise Refusal("That is more time than the clock can hold. Type less.")
        return time

    def _get_unit_length(self, unit: str, text: str) -> int:
        """Return the time units in one `unit`, which may be abbreviated or plural. `text` is for the error message."""
        singular = unit.removesuffix("s") or unit
        name = _ABBREVIATIONS.get(unit) or _ABBREVIATIONS.get(singular, singular)
        for candidate in (unit, name, unit.removesuffix("es") or unit):
            if candidate in self._unit_lengths:
                return self._unit_lengths[candidate]
        if name in BUILT_IN_UNIT_NAMES:
            raise self._build_duration_error(text, f"This game's clock has no {_pluralize_unit(name)}. ")
        closest = find_closest_name(unit, filter(None, self._unit_lengths))
        raise self._build_duration_error(text, f"Did you mean {_pluralize_unit(closest)}? " if closest else "")

    def _build_duration_error(self, text: str, hint: str = "") -> Refusal:
        examples = "3 for three hours, 10m, 1h30m" if self.has_minutes else "3 for three watches"
        return Refusal(f'"{truncate_text(text)}" is not a length of time. {hint}Type {examples}, or 2d for two days.')

    def format_duration(self, duration: int) -> str:
        """Return `duration`, in time units, as text such as "1 day, 2 hours and 5 minutes"."""
        parts = []
        for name, length in self._display_units.items():
            count, duration = divmod(duration, length)
            parts += [format_count(count, name, _pluralize_unit(name))] if count else []
        return format_list(parts)

    def get_next_dawn(self, time: int) -> int:
        """Return the time of the first dawn after `time`: 06:00, or the start of the morning watch."""
        return time + (self._dawn - time - 1) % self.day_length + 1


HOURS = TimeScale()


def _pluralize_unit(name: str) -> str:
    return f"{name}es" if name.endswith("ch") else f"{name}s"


def format_time_of_day(clock: Mapping[str, int]) -> str:
    """Return the `hour` and any `minute` of `clock` as HH:MM."""
    return f"{clock['hour']:02}:{clock.get('minute', 0):02}"
