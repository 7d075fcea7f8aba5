"""Generates the frozen journals of a new format version (`make freeze`). Those of older formats never change."""

import json
from contextlib import suppress
from random import Random

from support import random_play, rule_file_play
from support.helpers import ROOT, RULESETS, read_example_script

from campaign_journal.journals import Journal, JournalError
from campaign_journal.journals.storage.store import CURRENT_FORMAT

FROZEN_DIRECTORY = ROOT / "tests" / "frozen"
GAMES = (*RULESETS, *(game for game in rule_file_play.GAMES if game != "voyage"))
RARE_EVENT_SCRIPTS = {  # Commands for the events that random play seldom produces.
    "murdham": """
        away Mira Tor Ash
        add Eda str=9 agi=9 wit=9 coins=99 skills=storytelling,farming cooking_kits=1 perishables=6 camping_kits=1
        add Wat str=9 agi=9 wit=9 follows=Eda wage=4 rations=2 omens=0 max_omens=2 camping_kits=1
        add Goat str=9 agi=9 wit=9 animal=yes follows=Eda habitat=marsh
        weather rain
        watch shelter --dice 1,1,1
        weather clear
        rest --perform Eda --milk Goat
        forage Eda --pick water --dice 1
        watch wait
        watch travel --to Crag --wild --guide Eda --dice 1
        go Oakby --town
        rest
        watch hustle Eda
        go Crag --wild
        weather cold
        rest Wat
        rest Eda
        weather clear
        add Una str=9 agi=9 wit=9 skills=bushcraft rations=1 camping_kits=1
        weather rain
        rest
        weather clear
        back Mira Tor Ash
    """,
    "sunder": """
        adjust Lio beats+5 nerve+1 exhaustion=2
        short-rest
        learn Lio Leap --cost 5
        adjust Lio beats=0
        end-rest
        long-rest
        end-rest
        adjust Lio conditions+cursed
        short-rest
        end-rest
        adjust Lio conditions-cursed marks=max exhaustion=6
        adjust Lio exhaustion=0
    """,
}
SHARED_RARE_EVENT_SCRIPT = """
    summary The party went *there* and back.
    note The road was empty. %% They were followed. %%
    track omen --shared --secret --max 6
    adjust party omen+1
    track omen --public
    track plot --secret
    adjust party plot+1
"""


def collect_journal_facts(journal):
    """Return the results that every later release must reproduce for `journal`."""
    report = journal.verify()
    return {
        **{key: report[key] for key in ("entries", "events", "head")},
        "sheet": journal.sheet(),
        "sheet at 30": journal.sheet(at=30),
        "sheet at 30, as recorded": journal.sheet(at=30, as_recorded=True),
        "dice": journal.stats()["dice"],
        "shown to players": len(list(journal.players_view().log("all"))),
    }


def play_sample_campaign(journal, ruleset, seed):
    """Play the example campaign of `ruleset` into `journal`, then random commands and corrections from `seed`."""
    rng = Random(seed)
    journal.play(read_example_script(ruleset) + read_example_script(ruleset).rpartition("# To try: ")[2])
    journal.play(RARE_EVENT_SCRIPTS.get(ruleset, "") + SHARED_RARE_EVENT_SCRIPT)
    journal.run('logged-roll "1d8[fire] + 2" --faces d8:5 --total 7 --speaker Ðís', command_id="frozen")
    journal.seat(journal.load_history().state.get_present_characters()[0].id).run("roll 4d6kh3")
    while journal.head < 420:
        generate_line = (
            random_play.generate_correction
            if rng.random() < 0.15 and journal.head > 120
            else random_play.generate_command
        )
        with suppress(JournalError):
            journal.run(generate_line(ruleset, rng, journal.head))


def has_every_event(journal):
    stored = "".join(journal.export("jsonl"))
    return all(f'"type":"{event.__name__}"' in stored for event in journal.game.ruleset.own_events)


if __name__ == "__main__":
    directory = FROZEN_DIRECTORY / f"format-{CURRENT_FORMAT}"
    directory.mkdir(parents=True)
    for ruleset in GAMES:
        for seed in range(200):
            with Journal.draft(None, ruleset, user="gm", rng=Random(seed)) as journal:
                play_sample_campaign(journal, ruleset, seed)
                if has_every_event(journal):
                    journal.backup(directory / f"{ruleset}.db")
                    (directory / f"{ruleset}.json").write_text(json.dumps(collect_journal_facts(journal)) + "\n")
                    break
        else:
            raise SystemExit(
                f"No campaign of {ruleset} had every event. Add the lines that produce them to RARE_EVENT_SCRIPTS."
            )
