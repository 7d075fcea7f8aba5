"""Parse `chatlog.html`. It has one record per line, no message IDs, and timestamps only at program starts."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

from ...filesystem.progress import ProgressCallback
from ..log import DAMAGED_MESSAGE, Log, iter_with_progress
from .messages import CampaignSettings, Line, MessageBuilder, ProgramStart

CHATLOG_FILE_NAME = "chatlog.html"
DATABASE_FILE_NAME = "db.xml"
_PROGRAM_START = re.compile(r"<b>(?:Session|Chat log) started(?: at ([^<]*)|[^<]*)</b>")
_ANCHOR_DATE = re.compile(r'<a name="([0-9-]+)"')
_TIME_FORMATS = (
    "%Y-%m-%d / %H:%M",
    "%Y-%m-%d / %H:%M:%S",
    "%d.%m.%Y / %H:%M:%S",
    "%d.%m.%Y / %H:%M",
    "%Y-%m-%d",
    "%d.%m.%Y",
)
_RECORD = re.compile(r'<font color="#+(\w*)">(.*?)</font>\s*(?:\[([^<>]*)\])?\s*(?:<br ?/?>)?')
_FILLER = re.compile(r"(?:<a href=[^<>]*>\(LINK\)</a>)?(?:<br ?/?>)?")


def is_chatlog(first_lines: list[str]) -> bool:
    """Return whether `first_lines` contain a Fantasy Grounds record or program start."""
    return any(_PROGRAM_START.search(line) or _RECORD.fullmatch(line.strip()) for line in first_lines)


def read_chatlog(source: list[str], path: Path | None, progress: ProgressCallback) -> Log:
    """Read the lines in `source`, using the `db.xml` beside `path` if there is one."""
    log = Log("fantasy-grounds", title=path.resolve().parent.name if path and path.name == CHATLOG_FILE_NAME else "")
    lines = list(_parse_lines(source, log))
    builder = MessageBuilder(lines, _read_campaign_settings(path, log))
    occurrences: Counter[str] = Counter()
    for line in iter_with_progress(lines, progress):
        # A line's ID is a hash of its content, plus the number of identical lines since the program start.
        occurrences[digest := sha256(repr((line.start.label, line.text, line.roll)).encode()).hexdigest()[:32]] += 1
        if reason := builder.get_skip_reason(line):
            log.skipped.add(reason, line.location)
        else:
            message_id = f"fantasy-grounds/{digest}/{occurrences[digest]}"
            start = line.start
            undated_start = start.line_number if start.timestamp is None else 0
            message = builder.build_message(line)
            log.messages.append(
                message._replace(
                    id=message_id, timestamp=start.timestamp, undated_start=undated_start, location=line.location
                )
            )
    return log


def _parse_lines(source: list[str], log: Log) -> Iterator[Line]:
    start = ProgramStart("", None, -1)
    for number, line in enumerate(map(str.strip, source), 1):
        if record := _RECORD.fullmatch(line):
            text = unescape(record[2]).replace("\r", "\n").replace("\xa0", " ").rstrip()
            yield Line(f"line {number}", start, record[1].upper(), text, record[3])
        elif match := _PROGRAM_START.search(line):
            label = start.label if match[1] is None else match[1].strip()
            dates = [(match[1] or "").strip(), *_ANCHOR_DATE.findall(line)]
            start = ProgramStart(label, next(filter(None, map(_parse_start_time, dates)), None), number)
        elif not _FILLER.fullmatch(line):
            log.skipped.add(DAMAGED_MESSAGE, f"line {number}")


def _parse_start_time(text: str) -> float | None:
    for format in _TIME_FORMATS:
        with suppress(OSError, OverflowError, ValueError):
            return datetime.strptime(text, format).timestamp()
    return None


def _read_campaign_settings(chatlog: Path | None, log: Log) -> CampaignSettings:
    """Read the `db.xml` beside `chatlog`. If that fails, add a warning to `log` and return the defaults."""
    if not (chatlog and (database_path := chatlog.with_name(DATABASE_FILE_NAME)).is_file()):
        problem = "The campaign's db.xml is not beside the log"
    else:
        try:
            root = ElementTree.parse(database_path)
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            problem = f"{database_path} cannot be read ({error})"
        else:
            names = {(name.text or "").strip() for name in root.iterfind("charsheet/*/name")}
            return CampaignSettings(frozenset(names - {""}), root.findtext("options/REVL") == "on")
    log.warnings.append(
        f"{problem}. Without it, no speaker is known to be a player character, so players get only the "
        "totals of those who act as players. For their full rolls, import the campaign's directory into a new journal."
    )
    return CampaignSettings()
