"""The scaling of consecutive corrections, and the cost of a seat's calls: python benchmarks/corrections.py"""

from measuring import format_duration, measure_cpu_time, print_table

from campaign_journal.journals import Journal

SETUP_SCRIPT = "new Fen --rules freeform\nadd Mira hp=1\nnote first"
SCRIPT_BUILDERS = {
    "N/10 amends that each change 100 entries": lambda n: (
        ["adjust Mira max_hp=9"]
        + ["adjust Mira hp=max", "adjust Mira hp=0"] * 50
        + [f"amend 4 max_hp={10 + index}" for index in range(n // 10)]
    ),
    "N entries, then N undos": lambda n: ["adjust Mira hp+1"] * n + ["undo"] * n,
    "the same, then N redos": lambda n: ["adjust Mira hp+1"] * n + ["undo"] * n + ["redo"] * n,
    "N amends of one entry, then N undos": lambda n: [f"amend 3 -- note {index}" for index in range(n)] + ["undo"] * n,
}
CALLS = {
    "a seat's roll": lambda journal, seat: seat.answer("roll d20"),
    "a seat's roll and its undo": lambda journal, seat: (seat.answer("roll d20"), seat.answer("undo")),
    "a seat's completion": lambda journal, seat: seat.complete("adjust Mira h"),
    "a preview, confirmed": lambda journal, seat: journal.run(
        "roll d6", confirm=journal.run("roll d6 --dry-run").preview
    ),
    "`can_undo`, with nothing to undo": lambda journal, seat: seat.can_undo(),
}


def time_script(lines):
    """Return the CPU seconds that `lines` take on a new journal."""
    with Journal.draft(None, "freeform") as journal:
        journal.play(SETUP_SCRIPT)
        return measure_cpu_time(lambda: journal.play(lines))


def time_seat_call(call, journal):
    """Return the mean CPU seconds of `call(journal, seat)` over 100 calls."""
    seat = journal.seat("Mira")
    return measure_cpu_time(lambda: [call(journal, seat) for _ in range(100)]) / 100


if __name__ == "__main__":
    rows = (
        [name, *(format_duration(time_script(lines(n))) for n in (40, 400))] for name, lines in SCRIPT_BUILDERS.items()
    )
    print_table("Runs of corrections in one script: CPU time", ["Run", "N = 40", "N = 400"], rows)
    with Journal.draft(None, "freeform") as journal:
        journal.play(SETUP_SCRIPT + "\nadjust Mira hp+1" * 10_000)
        rows = ([name, format_duration(time_seat_call(call, journal))] for name, call in CALLS.items())
        print_table("Calls at 10,000 entries: CPU time", ["Call", "Each"], rows)
