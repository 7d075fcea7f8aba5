"""How `stats` counts dropped dice, and when it reports a fairness test."""

from campaign_journal.projections.views.statistics import format_statistics


def compute_statistics(game, *lines):
    return game("freeform", "\n".join(lines)).journal.stats()


def format_logged_roll(speaker, faces, suffix=""):
    """Return a `logged-roll` line with one d20 for each of `faces`. A `suffix` of "x" marks the dice as dropped."""
    return f"logged-roll --speaker {speaker} --faces " + ",".join(f"d20:{face}{suffix}" for face in faces)


def test_dropped_die_counts_as_rolled_but_not_as_natural(game):
    statistics = compute_statistics(
        game, "roll 2d20kl --dice 20,4", "roll 2d20kh --dice 20,1", "logged-roll --faces d20:1x,d20:7"
    )
    assert (statistics["natural_20s"], statistics["natural_1s"]) == (1, 0)
    assert statistics["dice"]["d20"] == {"count": 6, "sum": 53}


def test_fairness_is_reported_for_each_roller_with_enough_rolls(game):
    uniform_faces = [*range(1, 21)] * 5
    statistics = compute_statistics(
        game,
        format_logged_roll("Vex", uniform_faces[:50]),
        format_logged_roll("Vex", uniform_faces[50:], "x"),
        format_logged_roll("Tor", [1, 2, 3, 4] * 25),
        format_logged_roll("Pip", [1] * 99),
    )
    assert [line.strip() for line in format_statistics(statistics) if "chance" in line] == [
        "Vex's d20s lie within chance: fair dice are this uneven about 99 times in 100.",
        "Tor's d20s lie outside chance: fair dice are this uneven less than 1 time in 1,000.",
    ]


def test_fairness_section_is_omitted_with_too_few_rolls(game):
    statistics = compute_statistics(game, format_logged_roll("Pip", [1] * 99))
    assert "cursed" not in "".join(format_statistics(statistics))
