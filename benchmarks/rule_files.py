"""Rule-file games compared with Murdham: the CPU cost of replaying an entry, and of a single command."""

import resource
import statistics
import sys
import tempfile
from pathlib import Path

from campaigns import generate_campaign_script
from measuring import BARE_IMPORTS, CAMPAIGN, compile_source, measure_cpu_time, print_table, time_command

from campaign_journal.journals import replay

GAMES = ("murdham", "5e", "cairn", "mausritter")
COMMAND_TEMPLATES = ("adjust Mira gear+rope", "{own}", "undo", "status", "sheet", "log", "recap")
GAME_COMMANDS = {
    "murdham": "check Mira wit",
    "5e": "check Mira dex",
    "cairn": "save Mira dex",
    "mausritter": "save Mira dex",
}


def get_children_cpu_time():
    """Return the CPU seconds that terminated child processes have used."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(size, rounds):
    compile_source()
    with tempfile.TemporaryDirectory() as name:
        directory, replays = Path(name), {game: [] for game in GAMES}
        for game in GAMES * 3:
            source, journal = directory / f"{game}.journal", directory / f"{game}.db"
            source.write_text("\n".join(generate_campaign_script(game, size)) + "\n", encoding="utf-8")
            journal.unlink(missing_ok=True)
            replays[game].append(measure_cpu_time(lambda: replay(source, journal).close()) / size)  # noqa: B023
        rows = (
            [game, f"{min(samples) * 1e6:.0f} µs", f"{min(samples) / min(replays['murdham']):.2f}"]
            for game, samples in replays.items()
        )
        print_table(f"Replaying {size:,} entries: CPU time for each", ["Game", "Time", "Against Murdham"], rows)
        import_times, times = [], {(verb, game): [] for verb in COMMAND_TEMPLATES for game in GAMES}
        for _ in range(rounds):
            for verb in COMMAND_TEMPLATES:
                import_times.append(time_command(*BARE_IMPORTS, clock=get_children_cpu_time))
                for game in GAMES:
                    words = verb.format(own=GAME_COMMANDS[game]).split()
                    times[verb, game].append(
                        time_command(CAMPAIGN, "-j", directory / f"{game}.db", *words, clock=get_children_cpu_time)
                    )
        import_time = statistics.median(import_times)
        rows = (
            [
                f"`{verb}`".replace("`{own}`", "a verb of the game"),
                *(f"{statistics.median(times[verb, game]) / import_time:.2f}" for game in GAMES),
            ]
            for verb in COMMAND_TEMPLATES
        )
        print_table(
            f"One-shot commands: CPU time, in multiples of the bare imports ({import_time * 1000:.0f} ms)",
            ["Command", *GAMES],
            rows,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:] or (10_050, 11)))
