"""A rule file's clock. Time is a number of ticks (hours or watches) since the start of day 1."""

from typing import Any

from ..game_time import TimeScale
from ..text import normalize_name
from .declarations import TomlTable


class Clock:
    """Converts ticks to a day, a time of day and a date, as the `[clock]` table declares."""

    def __init__(self, declaration: TomlTable) -> None:
        self.watches: list[str] = declaration.get("watches", [])
        self.ticks_per_day = len(self.watches) or 24
        self.scale = TimeScale(self.watches, declaration.get("units"))
        start = declaration.get("start", 0)
        self.start_ticks: int = self.watches.index(start) if start in self.watches else start
        self._months: dict[str, int] = declaration.get("months", {})
        self._start_year: int | None = declaration.get("start_year")
        start_month = declaration.get("start_month")
        month_index = [*self._months].index(start_month) if start_month else 0
        self._start_day_of_year = sum([*self._months.values()][:month_index]) + declaration.get("start_date", 1) - 1

    def get_time(self, ticks: int, minutes: int = 0) -> dict[str, Any]:
        """Return the time after `ticks` and `minutes`, by part.

        The parts are `day`, `hour` or `watch`, `minute` unless it is 0, and any of `date`, `month` and `year`.
        """
        days, tick_of_day = divmod(ticks, self.ticks_per_day)
        time: dict[str, Any] = {"day": days + 1}
        if self.watches:
            time["watch"] = self.watches[tick_of_day]
        else:
            time["hour"] = tick_of_day
        if minutes:
            time["minute"] = minutes
        return time | self._compute_date(days) if self._months else time

    def _compute_date(self, elapsed_days: int) -> dict[str, Any]:
        years, day = divmod(elapsed_days + self._start_day_of_year, sum(self._months.values()))
        months = iter(self._months.items())
        month, length = next(months)
        while day >= length:
            day -= length
            month, length = next(months)
        year = {} if self._start_year is None else {"year": self._start_year + years}
        return {"date": day + 1, "month": month, **year}

    def get_choices(self) -> dict[str, list[str]]:
        """Return the normalized values that `watch` and `month` can take, for those that this clock has."""
        names = {"watch": self.watches, "month": [*self._months]}
        return {part: [*map(normalize_name, values)] for part, values in names.items() if values}

    def convert_ticks(self, previous: Clock | None, ticks: int) -> int:
        """Return the ticks on this clock that equal `ticks` on the `previous` one, or the start if there was none."""
        return ticks * self.ticks_per_day // previous.ticks_per_day if previous else self.start_ticks
