"""The median time of each feature through each interface, on realistic campaigns.

It prints Markdown. The arguments are game session counts. Each interface gets its own copy of the journal. A cell is
empty if the interface does not offer the feature.
"""

import asyncio
import os
import re
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path
from uuid import uuid4

import httpx
from bot import start_simulated_bot
from measuring import CAMPAIGN, compile_source, format_duration, print_table, time_command
from PIL import Image
from prompt import start_prompt, wait_for_prompt
from realistic_campaign import NAMES, create_realistic_journal

from campaign_journal.journals import Journal
from campaign_journal.journals.importers import import_files
from server import GM_TOKEN, PLAYER_TOKEN, open_connections, serve_journal

ROUND_COUNT = 7
WRITES = {  # In the order in which they run. `{n}` is the number of the round's first entry.
    "a check": "check Vex stealth --dc 12 --dice 9",
    "an effect": "adjust Vex ac+2 --duration 10m",
    "time that ends it": "pass 20m",
    "a secret field": "adjust party doom+1",
    "coins": "split 101 gp",
    "a party's rest": "short-rest",
    "a Markdown note": 'note "The **bell** of [[Oakby]]. %% It is cracked. %%"',
    "a new topic": 'topic "Reeve {n}" --kind person "Keeps the bell."',
    "a recent `amend`": "amend {n} --dice 15 --keep",
    "`undo` of a range": "undo {n}..{last}",
}
QUERIES = {  # Each line, with its HTTP route.
    "status": "status",
    "sheet Vex": "sheet?names=Vex",
    "why party doom": "why?name=party&field=doom",
    "search cracked": "search?words=cracked",
    "topics": "topics",
    "audit --who Vex": "audit?who=Vex",
    "recap --brief": "recap?brief=true",
}
FILE_FEATURES = {  # Each line, with the interfaces that offer it. `write_input_files` writes the files.
    "`merge` of 100 entries": ("merge {directory}/copy.db", "Library Command Prompt Page"),
    "`fork` at the last entry": ("fork {head} {directory}/fork.db", "Library Command Prompt"),
    "attaching a picture": ("note --attach {directory}/map.jpg", "Library Command Prompt Page"),
    "a player reads that picture": ("picture {picture_id}", "Library HTTP Page"),  # No such verb exists.
    "`import` of 5 changed sheets": ("import {directory}/party.csv", "Library Command Prompt Page"),
    "`import` of 20 new notes": ("import {directory}/notes", "Library Command Prompt Page"),
}
UPLOAD_KINDS = {"copy.db": "merge", "map.jpg": "pictures", "party.csv": "characters", "notes": "notes"}


@asynccontextmanager
async def open_library(path):
    """Yield an async function that runs a line on the journal at `path`. The other interfaces do the same."""
    with Journal.open(path) as journal:

        async def run_line(line):
            match shlex.split(line):
                case ["merge", source]:
                    journal.merge(source)
                case ["fork", entry, target]:
                    journal.fork(int(entry), target)
                case ["note", "--attach", source]:
                    journal.attach("note", Path(source))
                case ["picture", picture_id]:
                    journal.players_view().load_picture(picture_id)
                case ["import", source]:
                    import_files([source], path)
                case _ if line in QUERIES:
                    journal.answer(line)
                case _:
                    str(journal.run(line))

        yield run_line


@asynccontextmanager
async def open_command(path):
    async def run_line(line):
        time_command(CAMPAIGN, "-j", path, *shlex.split(line))

    yield run_line


@asynccontextmanager
async def open_prompt(path):
    async def run_line(line):
        child.send(f"{line}\r")
        wait_for_prompt(child)

    with start_prompt(path) as child:
        wait_for_prompt(child)
        yield run_line


@asynccontextmanager
async def open_http(path):
    async def run_line(line):
        if line.startswith("picture"):
            await fetch_picture(gm, line)
        elif line in QUERIES:
            await gm.send(f"/api/{QUERIES[line]}")
        else:
            await gm.send("/api/commands", {"line": line})

    with serve_journal((path,)) as (address, _):
        async with open_connections(address, 1) as (gm,):
            yield run_line


async def fetch_picture(connection, line):
    """Request the picture whose id ends `line`, with the players' token."""
    await connection.send(f"/api/picture?id={line.split()[-1]}", token=PLAYER_TOKEN)


def upload_files(client, source):
    """Upload the file or directory `source` as the Manage dialog does: once to preview it, and again to confirm."""
    files = [("files", (file.name, file.read_bytes())) for file in (source.iterdir() if source.is_dir() else [source])]
    url = f"/api/page/upload?kind={UPLOAD_KINDS[source.name]}"
    preview = re.search(r'name="_preview" value="(.*?)"', client.post(url, files=files).text)[1]
    client.post(url, files=files, data={"_preview": preview})


@asynccontextmanager
async def open_page(path):
    async def run_line(line):
        if line.startswith("picture"):
            await fetch_picture(gm, line)
            return
        if (source := Path(line.split()[-1])).name in UPLOAD_KINDS:
            upload_files(client, source)
        else:
            await gm.send("/api/page/line", {"fields": {"line": [line]}, "id": uuid4().hex, "write": True})
        await gm.send("/api/table")  # What the page shows after it.

    options = {"headers": {"Authorization": f"Bearer {GM_TOKEN}"}, "timeout": None, "trust_env": False}
    with (
        serve_journal((path,)) as (address, _),
        httpx.Client(base_url=f"http://{address[0]}:{address[1]}", **options) as client,
    ):
        async with open_connections(address, 1) as (gm,):
            yield run_line


@asynccontextmanager
async def open_bot(path):
    async def run_line(line):
        result = await gm.slash(channel, "do", line=line)
        if line.startswith(("amend", "undo")):  # A correction is previewed first.
            await gm.click(result.response, label="Confirm")

    with Journal.open(path) as journal:
        async with start_simulated_bot(journal) as (channel, gm, _):
            yield run_line


INTERFACES = {
    "Library": open_library,
    "Command": open_command,
    "Prompt": open_prompt,
    "HTTP": open_http,
    "Page": open_page,
    "Bot": open_bot,
}


async def time_features(open_interface, path):
    """Return the median seconds of each of `WRITES` and `QUERIES` through `open_interface`, by name."""
    with Journal.open(path) as journal:
        first_entries = range(journal.head + 1, journal.head + 1 + ROUND_COUNT * len(WRITES), len(WRITES))
    times = defaultdict(list)
    async with open_interface(path) as run_line:
        for n in first_entries:
            for name, template in (WRITES | {f"`{line}`": line for line in QUERIES}).items():
                start = time.perf_counter()
                await run_line(template.format(n=n, last=n + len(WRITES) - 2))
                times[name].append(time.perf_counter() - start)
    with Journal.open(path) as journal:
        assert journal.head == first_entries.stop - 1, f"{open_interface.__name__} did not record every write."
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def write_input_files(journal, directory):
    """Write the files of `FILE_FEATURES` to `directory`, all new to `journal`. Return the values for their lines."""
    head = journal.head
    journal.backup(directory / "copy.db")
    with Journal.open(directory / "copy.db") as copy:
        copy.play("\n".join(f"check {name} stealth" for name in NAMES * 20))
    journal.run("note The copies diverge.")
    Image.effect_noise((64, 48), 64).resize((2048, 1536)).convert("RGB").save(directory / "map.jpg")
    (directory / "party.csv").write_text("\n".join(["Name,Gold", *(f"{name},{head}" for name in NAMES)]))
    (directory / "notes").mkdir()
    for index in range(20):
        (directory / "notes" / f"Ferry {head}-{index}.md").write_text(f"[[Oakby]] owes {head + index} gp. " * 20)
    [picture_id] = journal.attach("note", directory / "map.jpg", dry_run=True).events[0].pictures
    return {"directory": directory, "head": head, "picture_id": picture_id}


async def time_file_features(interface, path):
    """Return the median seconds of each of `FILE_FEATURES` that the interface named `interface` offers, by name."""
    times = defaultdict(list)
    async with INTERFACES[interface](path) as run_line:
        for _ in range(ROUND_COUNT):
            with Journal.open(path) as journal, tempfile.TemporaryDirectory() as directory:
                values = write_input_files(journal, Path(directory))
                for name, (template, interfaces) in FILE_FEATURES.items():
                    if interface in interfaces.split():
                        head, start = journal.head, time.perf_counter()
                        await run_line(template.format(**values))
                        times[name].append(time.perf_counter() - start)
                        has_written = Path(directory, "fork.db").exists() if "fork" in name else journal.head > head
                        assert has_written or template.startswith("picture"), f"{interface} failed at {name}."
                    elif "--attach" in template:  # The picture must exist to be read.
                        journal.attach("note", Path(directory, "map.jpg"))
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def main(session_counts):
    compile_source()
    for session_count in session_counts:
        with tempfile.TemporaryDirectory() as directory:
            os.environ["XDG_STATE_HOME"] = directory
            path = create_realistic_journal(Path(directory), session_count)
            columns = []
            for interface, open_interface in INTERFACES.items():
                copy_path = shutil.copy(path, path.with_stem(interface))
                times = asyncio.run(time_features(open_interface, copy_path))
                columns.append(times | asyncio.run(time_file_features(interface, copy_path)))
        rows = (
            [name, *(format_duration(times[name]) if name in times else "" for times in columns)] for name in columns[0]
        )
        print_table(f"Each interface, after {session_count} game sessions", ["Feature", *INTERFACES], rows)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [2, 200])
