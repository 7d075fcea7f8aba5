"""Convert Foundry chat records to messages."""

from collections.abc import Iterable
from typing import Any

from ..cards import format_summary, redact_rolls
from ..json_values import MALFORMED_DATA_ERRORS, Record, format_json_value, get_nested
from ..log import DAMAGED_MESSAGE, DAMAGED_ROLL, ImportedRoll, Log, Message, join_lines, parse_timestamp
from .bodies import Body, read_body
from .participants import UNNAMED_USER_PREFIX, Participants, has_actor
from .rolls import RollData, decode_roll, read_roll

_MANUAL_ROLL_CLASSES = ("Roll", "BasicRoll")  # `BasicRoll` is D&D 5e's class.
# D&D 5e draws the rolls of these message types only for users who can observe the actor that each roll belongs to.
_OBSERVER_ONLY_TYPES = ("rest", "turn")
_TIME_PASSED_TYPE = "timePassed"  # Holds the recharge rolls of every actor in the world, whoever posted it.


def read_records(records: Iterable[Record], participants: Participants, log: Log) -> None:
    """Append a message to `log` for each chat record in `records`, and count the rest as skipped."""
    for record in records:
        if "timestamp" not in record and not ("content" in record and "speaker" in record):
            log.skipped.add("not a chat message", _format_location(record))
            continue
        try:
            log.messages.append(_build_message(record, participants, log))
        except MALFORMED_DATA_ERRORS:
            log.skipped.add(DAMAGED_MESSAGE, _format_location(record))
    if not participants.names and any(
        message.speaker.startswith(UNNAMED_USER_PREFIX) or message.has_secret_part for message in log.messages
    ):
        log.warnings.append(
            "The world's users.db, or users directory, is not beside the chat. Without it, users are named by ID, "
            "and every card is treated as the GM's."
        )


def _format_location(record: Record) -> str:
    return f"message {record['_id']}"


def _build_message(record: Record, participants: Participants, log: Log) -> Message:
    """Convert `record` to a message, keeping secret every part that players did not see."""
    html = format_json_value(record.get("content"))
    stored = record.get("rolls") or record.get("roll") or []
    stored_rolls = stored if type(stored) is list else [stored]
    has_known_author = participants.has_known_author(record)
    secret = _is_secret(record, participants, has_rolls=bool(stored_rolls) or "dice-" in html)
    # If the author is unknown, a roll with no actor and no card is treated as a player's.
    is_from_player = (
        secret
        or participants.is_from_player(record)
        or bool(stored_rolls and not (has_known_author or has_actor(record) or "<" in html))
    )
    flavor = read_body(format_json_value(record.get("flavor")), is_from_player)
    content = read_body(html, is_from_player, bool(stored_rolls))
    parsed_rolls = [
        parsed
        for roll_data in stored_rolls
        if (parsed := _try_parse_roll(roll_data, flavor.public_text, html, record, log))
    ]
    undisplayed_rolls = []
    if not _displays_rolls(record, participants):
        undisplayed_rolls, parsed_rolls = [roll._replace(secret=True) for _, roll in parsed_rolls], []
    hides_total = bool(content.hides_total or get_nested(record, "flags", "midi-qol", "GMOnlyAttackRoll"))
    rolls = [roll._replace(secret=True) if hides_total else roll for _, roll in parsed_rolls]
    text, secret_text = content.public_text, join_lines(flavor.secret_text, content.secret_text)
    if rolls and (text in [roll.total for roll in rolls] or text == _sum_totals(rolls)):
        text = ""  # Foundry stores the total as the content of a roll-only message.
    inline_rolls = _parse_inline_rolls(flavor, content, rolls, record, log)
    hides_breakdown = any(_hides_breakdown(roll_data, record, is_from_player) for roll_data, _ in parsed_rolls)
    if not secret and (flavor.card or content.card or hides_breakdown):
        title = flavor.public_text or flavor.get_title() or content.get_title()
        summary, rolls = redact_rolls(title, rolls) if rolls else (format_summary(title, content.get_totals()), [])
        rolls = [roll._replace(purpose=title) for roll in rolls]
        outcomes = content.get_outcomes() if rolls and not has_known_author else []
        text = join_lines(summary * (summary not in text), *outcomes, text)
        public_lines = {*text.split("\n"), title, *(roll.total for roll in rolls if not roll.secret)}
        if public_lines.issuperset(secret_text.split("\n")):
            secret_text = ""  # The card contains nothing beyond its public summary.
    elif not rolls:
        text = join_lines(flavor.public_text, text)
    if not (text or rolls or inline_rolls or secret_text):
        text = format_json_value(get_nested(record, "system", "item", "name"))  # The card is rendered from data.
    message_id, timestamp = f"foundry/{record['_id']}", parse_timestamp(record.get("timestamp"))
    all_rolls = (*rolls, *inline_rolls, *undisplayed_rolls)
    return Message(message_id, timestamp, participants.get_speaker(record), secret, text, all_rolls, secret_text)


def _is_secret(record: Record, participants: Participants, has_rolls: bool) -> bool:
    """Return whether all of `record` is secret: a whisper, a blind roll, a foreign language or a concealed NPC."""
    if record.get("whisper") or record.get("blind") or not participants.is_in_common_language(record):
        return True
    is_concealable = has_rolls or has_actor(record)
    return participants.conceals_gm_rolls and is_concealable and not participants.is_from_player(record)


def _displays_rolls(record: Record, participants: Participants) -> bool:
    """Return whether Foundry showed players any part of the rolls that are attached to `record`."""
    message_type = record.get("type")
    return message_type != _TIME_PASSED_TYPE and (
        message_type not in _OBSERVER_ONLY_TYPES or participants.is_from_player(record)
    )


def _hides_breakdown(roll_data: RollData, record: Record, is_from_player: bool) -> bool:
    """Return whether players may have seen only the total of `roll_data`. A manual `/roll` is shown in full."""
    breakdown = get_nested(roll_data, "options", "showBreakdown")  # Set by Pathfinder 2e.
    is_fully_shown = breakdown or roll_data.get("class", "Roll") in _MANUAL_ROLL_CLASSES
    return breakdown is False or not (
        is_from_player or (is_fully_shown and not (has_actor(record) and record.get("flavor")))
    )


def _sum_totals(rolls: list[ImportedRoll]) -> str:
    return str(sum(int(roll.total) for roll in rolls if roll.total.isdecimal()))


def _try_parse_roll(
    stored: Any, purpose: str, html: str, record: Record, log: Log
) -> tuple[RollData, ImportedRoll] | None:
    """Return the data and the parsed form of `stored`. If it is malformed, count it as skipped and return None."""
    try:
        return (roll_data := decode_roll(stored)), read_roll(roll_data, purpose, html)
    except MALFORMED_DATA_ERRORS:
        log.skipped.add(DAMAGED_ROLL, _format_location(record))
        return None


def _parse_inline_rolls(
    flavor: Body, content: Body, rolls: list[ImportedRoll], record: Record, log: Log
) -> list[ImportedRoll]:
    """Return the inline rolls of `flavor` and `content`, except duplicates of the attached `rolls`."""
    parsed_rolls = [
        (_try_parse_roll(roll_data, flavor.public_text, "", record, log), secret)
        for roll_data, secret in flavor.inline_rolls + content.inline_rolls
    ]
    attached = {roll[:3] for roll in rolls} if parsed_rolls else ()
    return [
        parsed[1]._replace(secret=secret) for parsed, secret in parsed_rolls if parsed and parsed[1][:3] not in attached
    ]
