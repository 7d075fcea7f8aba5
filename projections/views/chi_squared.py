"""Pearson's chi-squared test of whether the rolled faces of a die are consistent with a fair die."""

import math
from collections.abc import Sequence
from typing import Any

MIN_EXPECTED_COUNT = 5  # Expected rolls of each face. The test is not valid with fewer.
SIGNIFICANCE_LEVEL = 0.01  # At the usual 0.05, one in four groups of six players would get a false positive.


def run_chi_squared_test(face_counts: Sequence[int]) -> dict[str, Any] | None:
    """Test `face_counts`, the number of rolls of each face, against a uniform distribution.

    Returns `chi_squared`, `within_chance`, and `p`: the probability that a fair die is at least this uneven. Returns
    None if there are fewer than two faces, or fewer than `MIN_EXPECTED_COUNT` rolls for each face on average.
    """
    if len(face_counts) < 2 or (expected := sum(face_counts) / len(face_counts)) < MIN_EXPECTED_COUNT:
        return None
    statistic = sum((count - expected) ** 2 for count in face_counts) / expected
    p_value = _compute_upper_tail(statistic / 2, len(face_counts) - 1)
    return {"chi_squared": round(statistic, 2), "p": round(p_value, 4), "within_chance": p_value >= SIGNIFICANCE_LEVEL}


def _compute_upper_tail(half_statistic: float, degrees_of_freedom: int) -> float:
    """Return the chi-squared distribution's probability above 2 * `half_statistic`, computed as a finite sum."""
    parity = degrees_of_freedom % 2
    powers = (step + parity / 2 for step in range(degrees_of_freedom // 2))
    terms = (half_statistic**power * math.exp(-half_statistic) / math.gamma(power + 1) for power in powers)
    return parity * math.erfc(math.sqrt(half_statistic)) + sum(terms)


def format_fairness_result(roller_name: str, die_label: str, result: dict[str, Any]) -> str:
    """Return a sentence that explains `result`, from `run_chi_squared_test`, for one roller's die."""
    percentage = min(round(100 * result["p"]), 99)
    if result["within_chance"]:
        frequency = "1 time" if percentage == 1 else f"{percentage} times"
        return f"{roller_name}'s {die_label}s lie within chance: fair dice are this uneven about {frequency} in 100."
    denominator = "1,000" if result["p"] < 0.001 else "100"
    return (
        f"{roller_name}'s {die_label}s lie outside chance: fair dice are this uneven less than 1 time in {denominator}."
    )
