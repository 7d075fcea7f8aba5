"""The chi-squared test of a die's face counts."""

from random import Random

import pytest

from campaign_journal.projections.views.chi_squared import run_chi_squared_test


@pytest.mark.parametrize(
    ("face_counts", "statistic", "p_value"),
    [
        ([60, 40], 4.0, 0.0455),
        ([20, 10, 0], 20.0, 0.0),
        ([5, 8, 9, 8, 10, 20], 13.4, 0.0199),
        ([14, 6, 10, 10, 10], 3.2, 0.5249),
        ([5] * 20, 0.0, 1.0),
        ([10**9] + [0] * 19, 19e9, 0.0),
    ],
)
def test_chi_squared_result_matches_reference_values(face_counts, statistic, p_value):
    assert run_chi_squared_test(face_counts) == {
        "chi_squared": statistic,
        "p": p_value,
        "within_chance": p_value >= 0.01,
    }


def test_false_positive_rate_for_fair_dice_is_near_one_percent():
    rng = Random(0)
    samples = [rng.choices(range(20), k=100) for _ in range(2000)]
    results = [run_chi_squared_test([sample.count(face) for face in range(20)]) for sample in samples]
    assert 8 <= sum(not result["within_chance"] for result in results) <= 35
