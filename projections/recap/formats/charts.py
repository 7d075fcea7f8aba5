"""The geometry of the HTML recap's small charts."""

from itertools import groupby
from typing import Any, NamedTuple

from ...views.statistics import get_primary_die
from ..style import Gauge

WIDTH, HEIGHT = 100, 24
MAX_CHARTS_PER_CHARACTER = 4

type GaugeSeries = list[tuple[int, Gauge]]
"""Each step at which a gauge changed, with its new value. Step N is the state after the recap's Nth entry."""


class Chart(NamedTuple):
    """The SVG geometry and caption of one gauge's step chart."""

    label: str
    path: str  # SVG path data.
    left: int
    floor: str  # The y coordinate of the value 0.
    value: str  # The final value, such as `1 of 5`.
    trend_text: str  # Such as `from 5, lowest 0`.


class Histogram(NamedTuple):
    """The frequency of each face of `die`."""

    die: str
    bars: list[tuple[str, int, int]]  # The face, its count, and the bar's height in percent.
    expected: int | None  # The height of a fair die's bars, if its size is known.


def build_charts(gauges: dict[str, GaugeSeries], step_count: int, death_step: int | None) -> list[Chart]:
    """Return charts for the first `MAX_CHARTS_PER_CHARACTER` of `gauges` whose value or maximum is ever nonzero.

    If `death_step` is not None, the lines end there, and the first chart's line drops to 0.
    """
    nonzero_gauges = [
        (label, series) for label, series in gauges.items() if any(gauge != Gauge(0) for _, gauge in series)
    ]
    charts = [
        _build_chart(label, series, step_count, step_count if death_step is None else death_step)
        for label, series in nonzero_gauges[:MAX_CHARTS_PER_CHARACTER]
    ]
    if charts and death_step is not None:
        vital_chart = charts[0]
        path = f"{vital_chart.path}V{vital_chart.floor}" if death_step else f"M0 {vital_chart.floor}"
        charts[0] = vital_chart._replace(path=f"{path}H{WIDTH}", value="†", trend_text=f"{vital_chart.value} at death")
    return charts


def _build_chart(label: str, series: GaugeSeries, step_count: int, last_step: int) -> Chart:
    values = [gauge.value for _, gauge in series]
    bottom, top = min(0, *values), max(0, *values, *(gauge.maximum for _, gauge in series))

    def scale_x(step: int) -> int:
        return min(step, last_step) * WIDTH // step_count if step_count else 0

    def scale_y(value: int) -> str:
        return f"{(top - value) * HEIGHT / (top - bottom):.3g}"

    # To bound the path's size, each column keeps only its minimum, its maximum and its last value.
    segments = []
    for column, points in groupby(series[1:], lambda point: scale_x(point[0])):
        column_values = [gauge.value for _, gauge in points]
        stops = [min(column_values), max(column_values), column_values[-1]] if len(column_values) > 1 else column_values
        segments.append(f"H{column}{''.join(f'V{scale_y(value)}' for value in stops)}")
    left, final_value, maximum = scale_x(series[0][0]), values[-1], series[-1][1].maximum
    path = f"M{left} {scale_y(values[0])}{''.join(segments)}H{scale_x(last_step) if step_count else WIDTH}"
    return Chart(
        label,
        path,
        left,
        scale_y(0),
        f"{final_value:,} of {maximum:,}" if maximum else f"{final_value:,}",
        _describe_trend(values),
    )


def _describe_trend(values: list[int]) -> str:
    """Return the initial value and the extremes of `values` as text, so that the chart needs no tooltip."""
    endpoints = (values[0], values[-1])
    words = [f"from {values[0]:,}"] if values[0] != values[-1] else []
    words += [
        f"{word} {value:,}"
        for word, value in (("lowest", min(values)), ("highest", max(values)))
        if value not in endpoints
    ]
    return ", ".join(words) or "throughout"


def build_histogram(stats: dict[str, Any]) -> Histogram | None:
    """Return the histogram of the die that `stats` charts, or None if there is no such die."""
    if not (die := get_primary_die(stats)):
        return None
    faces: dict[str, int] = stats["histogram"][die]
    max_count = max(*faces.values(), 1)
    expected = round(100 * sum(faces.values()) / len(faces) / max_count) if die in stats["dice"] else None
    return Histogram(die, [(face, count, round(100 * count / max_count)) for face, count in faces.items()], expected)
