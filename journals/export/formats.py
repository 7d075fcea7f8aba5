"""The script and CSV exports of a history."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import zip_longest

from pydantic_core import to_json

from campaign_journal.domain.corrections.history import Slot, is_hidden
from campaign_journal.domain.dice.faces import format_die_name, group_by_owner
from campaign_journal.domain.events import SecretStateClosed, SecretStateOpened
from campaign_journal.domain.state import State
from campaign_journal.domain.text import count_utf16_units
from campaign_journal.domain.verbs import Session
from campaign_journal.domain.verbs.attachments import get_attachments
from campaign_journal.projections.visibility import Audience

from ..parsing.formatter import format_command
from ..parsing.scripts import format_picture_line
from ..storage.mapper import get_initial_format
from ..storage.migrations import Format1ScriptAdapter
from ..storage.picture_transfer import PictureLoader
from ..storage.stored_history import StoredHistory
from .script_commands import ScriptCommandAdapter

CSV_COLUMNS = "entry session time at by verb event character field amount text dice secret why data for".split()  # noqa: SIM905

MAX_CELL_LENGTH = 32_767  # Excel's limit, in UTF-16 code units.
CHUNK_LENGTH = 16_000  # In characters. Encoding and escaping can double it.

_FORMULA_PREFIXES = "-=+@＝＋－＠"
# A spreadsheet that splits on ; or on tabs sees no quotes, and so also starts a row at each new line.
_CELL_START = re.compile(rf'([;\t\r\n][\s"]*+)([{_FORMULA_PREFIXES}])?')
_FORMULA_START = re.compile(rf'[\t\r\n]|[" \t\r\n]*+\s*+[{_FORMULA_PREFIXES}]')


def export_script(history: StoredHistory) -> Iterator[str]:
    """Yield the lines of a script that replays to the state of `history`.

    It has full names, every die and every picture. It has no entry numbers, so lines can be added or removed.
    """
    state = history.ruleset.state_type()
    labels: dict[int, str] = {}  # The label of each revealed secret, by entry number.
    picture_loader = PictureLoader(history.reader)
    initial_format = get_initial_format(history.reader.read_first_row())
    adapter = Format1ScriptAdapter(history.ruleset) if initial_format == 1 else None
    command_adapter = ScriptCommandAdapter(history.ruleset, initial_format)
    for slot in (command_adapter.adapt_slot(slot, state) for slot in history.iter_slots() if slot.stands):
        command = slot.get_command_with_dice()
        if picture_ids := get_attachments(command):
            yield from map(format_picture_line, picture_loader.iter_new_pictures(picture_ids))
        if slot.revealed_entry:
            command = command.model_copy(update={"entry": labels[slot.revealed_entry]})
        line = format_command(command, history.ruleset, state)
        if slot.secret and not is_hidden(history, slot):
            labels[slot.n] = f"secret-{len(labels) + 1}"
            line = f"{labels[slot.n]}: {line}"
        yield f"\n{line}\n" if type(command) is Session else f"{line}\n"
        slot.apply(state)
        for adjustment in adapter.get_adjustments(slot, state) if adapter else ():
            yield f"{format_command(adjustment, history.ruleset, state)}\n"


def _escape_formula(cell: object) -> object:
    """Return `cell` with an apostrophe before any text that a spreadsheet would evaluate as a formula."""
    if not isinstance(cell, str) or not cell:
        return cell
    text = _CELL_START.sub(_escape_cell_start, cell) if ";" in cell or not cell.isprintable() else cell
    return f"'{text}" if _FORMULA_START.match(cell) else text


def _escape_cell_start(start: re.Match[str]) -> str:
    return f"{start[1]}'{start[2]}" if start[2] else start[0]


def _split_long_cells(row: list[object]) -> Iterator[list[object]]:
    """Yield `row`, escaped. A cell that Excel could not hold continues in further rows, whose `event` says so."""
    cells = [*map(_escape_formula, row)]
    chunks = {
        column: [text[start : start + CHUNK_LENGTH] for start in range(0, len(text), CHUNK_LENGTH)]
        for column, text in enumerate(row)
        if isinstance(text, str)
        and len(text) > CHUNK_LENGTH
        and count_utf16_units(str(cells[column])) > MAX_CELL_LENGTH
    }
    if not chunks:
        yield cells
    for texts in zip_longest(*chunks.values(), fillvalue=""):
        for column, text in zip(chunks, texts, strict=True):
            cells[column] = _escape_formula(text)
        yield cells
        labels = {"entry": row[0], "event": "(continued)", "secret": row[CSV_COLUMNS.index("secret")]}
        cells = [labels.get(name, "") for name in CSV_COLUMNS]


def export_csv(history: StoredHistory) -> Iterator[str]:
    """Yield `history` as CSV, with one row for each event. The byte order mark makes Excel read it as UTF-8."""
    wording, state = history.game.get_effective_game(history.state).wording, history.ruleset.state_type()
    buffer = io.StringIO()
    csv_writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    yield "\ufeff" + ",".join(CSV_COLUMNS) + "\r\n"
    for slot in Audience.GM.filter_slots(history, history.iter_slots()):
        time, dice = wording.format_time(state.get_clock()), _format_dice(slot, state)
        is_secret = slot.secret
        for event in slot.events:
            event.apply(state)
            if type(event) in (SecretStateOpened, SecretStateClosed):
                is_secret = True
                continue
            event_fields, subject = vars(event), event.people()[:1]
            row = [
                *(slot.n, state.session, time, slot.at, slot.by, slot.command.verb, event.get_type_name()),
                state.get_name(subject[0]) if subject else event_fields.get("speaker", ""),
                *(event_fields.get("field", ""), event_fields.get("amount", ""), wording.render_event(event, state)),
                *(
                    dice,
                    "yes" if is_secret else "",
                    slot.command.why,
                    to_json(event_fields).decode().replace(";", r"\u003b"),
                    slot.command.purpose,
                ),
            ]
            csv_writer.writerows(_split_long_cells(row))
            dice = ""
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def _format_dice(slot: Slot, state: State) -> str:
    """Return the dice of `slot` as `d6:3 d20:9`, or as `Mira: d6:3 d20:9, Tor: d6:2` for several characters."""
    faces_by_owner = {
        owner: " ".join(f"{format_die_name(die.sides)}:{die.face}" for die in dice)
        for owner, dice in group_by_owner(slot.dice).items()
    }
    return ", ".join(
        f"{state.get_name(owner)}: {faces}" if owner and len(faces_by_owner) > 1 else faces
        for owner, faces in faces_by_owner.items()
    )


EXPORTERS: dict[str, Callable[[StoredHistory], Iterator[str]]] = {
    "script": export_script,
    "csv": export_csv,
}
