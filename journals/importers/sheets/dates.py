"""Parse a spreadsheet's dates. Day-first or month-first order is inferred from the whole column."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.text import truncate_text

from ..log import MAX_TIMESTAMP, MIN_TIMESTAMP, parse_timestamp

_CLOCK = re.compile(r"(?<![0-9])([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:\.[0-9]+)?)?\s*(?:([ap])\.?m\b\.?)?", re.I)
_WORDS = re.compile(r"[0-9]+|[^\W\d_]{3,}")
_SERIAL = re.compile(r"[3-5][0-9]{4}(?:\.[0-9]+)?")  # An unformatted serial date.
_EPOCH = re.compile(r"[0-9]{10}(?:\.[0-9]+|[0-9]{3})?")  # Unix time, as dice bots write it.
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_UNAMBIGUOUS_FORMATS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y")
_ORDERS = (("%d %m %Y", "%d %m %y", *_UNAMBIGUOUS_FORMATS), ("%m %d %Y", "%m %d %y", *_UNAMBIGUOUS_FORMATS))


def strip_time_of_day(cell: str) -> str:
    return _CLOCK.sub("", cell).strip()


def parse_timestamps(cells: dict[str, str], date_format: str | None) -> dict[str, float]:
    """Return the timestamp of each date in `cells`, which maps cell text to its first location.

    Raise `Refusal` if the order of day and month is ambiguous and `date_format` is None.
    """
    parsed: dict[str, datetime] = {}
    unparsed: dict[str, str] = {}
    for cell in cells:
        try:
            parsed[cell] = datetime.strptime(cell, date_format) if date_format else datetime.fromisoformat(cell)
        except ValueError, re.error:
            unparsed[cell] = strip_time_of_day(cell)
    days = set(unparsed.values())
    orders: Sequence[Sequence[str]] = [[date_format]] if date_format else _ORDERS
    interpretations = [
        {day: date for day in days if (date := _parse_date(day, order, bool(date_format)))} for order in orders
    ]
    best = max(interpretations, key=len)
    for other in interpretations:
        if other != best and (len(other) == len(best) or other.keys() - best.keys()):
            cell = next(cell for cell, day in unparsed.items() if best.get(day) != other.get(day))
            raise Refusal(
                f'{cells[cell]}: the dates, such as "{truncate_text(cell)}", do not tell whether the day or the month '
                'comes first. Add --date-format "%d/%m/%Y" or --date-format "%m/%d/%Y".'
            )
    for cell, day in unparsed.items():
        if day in best:
            with suppress(OverflowError):
                parsed[cell] = best[day] + _parse_time_of_day(cell)
    times = {}
    for cell, value in parsed.items():
        with suppress(OSError, OverflowError, ValueError):
            if MIN_TIMESTAMP < (timestamp := value.timestamp()) < MAX_TIMESTAMP:
                times[cell] = timestamp
    return times


def _parse_date(text: str, formats: Sequence[str], exact: bool) -> datetime | None:
    if not exact:
        if _EPOCH.fullmatch(text) and (value := parse_timestamp(text)):
            return datetime.fromtimestamp(value)
        if _SERIAL.fullmatch(text):
            return datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86_400))
        words = [word if word.isdecimal() else word[:3].lower() for word in _WORDS.findall(text)]
        text = " ".join(word for word in words if word not in _WEEKDAYS)
    for format in formats:
        with suppress(ValueError, re.error):
            return datetime.strptime(text, format)
    return None


def _parse_time_of_day(cell: str) -> timedelta:
    if not (clock := _CLOCK.search(cell)):
        return timedelta()
    hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "p") if clock[4] else int(clock[1])
    return timedelta(hours=hour, minutes=int(clock[2]), seconds=int(clock[3] or 0))
