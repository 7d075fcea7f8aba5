"""Read the `msgdata` variable of a Roll20 chat archive: pages of messages, as base64-encoded JSON."""

import re
from base64 import b64decode
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

from campaign_journal.domain.errors import Refusal

from ...filesystem.progress import ProgressCallback
from ..cards import has_hiding_word, redact_rolls, split_hidden_text
from ..json_values import MALFORMED_DATA_ERRORS, format_json_value, parse_json
from ..log import (
    DAMAGED_MESSAGE,
    DAMAGED_ROLL,
    ImportedRoll,
    Log,
    Message,
    iter_with_progress,
    join_lines,
    parse_timestamp,
)
from ..markup import parse_html, strip_html
from .dice import parse_stored_roll, to_list
from .templates import (
    FIFTH_EDITION_TEMPLATES,
    PLAIN_TEMPLATE,
    format_fields,
    get_title,
    is_gm,
    is_gm_template,
    render_fifth_edition,
)

MSGDATA = re.compile(r"""msgdata\s*=\s*["'](?=[A-Za-z0-9+/"'])""")
PUBLIC_KINDS = frozenset(("general", "rollresult", "emote", "desc", "direct", "advancedroll"))
"""The message types known to be public. Any other type is treated as private."""

_ID_DIGITS = {character: value for value, character in enumerate(f"-{digits}{ascii_uppercase}_{ascii_lowercase}")}
_PLACEHOLDER = re.compile(r"\$\[\[([0-9]{1,6})(?:\.computed)?\]\]")
_FIELD = re.compile(r"\{\{([^={}]*)(?:=((?>\^\{[\w-]*\}|(?!\{\{).)*?))?\}\}", re.S)
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_TRANSLATION_KEY = re.compile(r"\^\{([\w-]*?)(?:-u)?\}")
_TAG = re.compile(r"</[a-z]\w*>|<(?:br|hr|img)\b", re.I)

MessageParts = tuple[str, list[ImportedRoll], str]
"""The public text, rolls and secret text of a message."""


def decode_id_timestamp(message_id: str) -> float | None:
    """Return the timestamp encoded in the first eight characters of `message_id`, or None."""
    if len(message_id) != 20 or not message_id.isascii():
        return None
    milliseconds = 0
    for character in message_id[:8]:
        milliseconds = milliseconds * 64 + _ID_DIGITS.get(character, 0)
    return parse_timestamp(milliseconds)


def read_msgdata(page: str, start: int, log: Log, progress: ProgressCallback) -> None:
    """Append to `log` the messages in the base64 string at index `start` of `page`."""
    try:
        encoded = page[start : page.index(page[start - 1], start)]
        pages = parse_json(b64decode(encoded + "==").decode(errors="replace") or "[]")
        records = [
            item for data_page in (pages if type(pages) is list else [pages]) for item in (data_page or {}).items()
        ]
    except MALFORMED_DATA_ERRORS:
        raise Refusal("The archive's msgdata is truncated or damaged. Let the page load, and save it again.") from None
    # The GM is marked only when speaking as no character.
    gm_ids = {
        format_json_value(record.get("playerid"))
        for _, record in records
        if type(record) is dict and is_gm(format_json_value(record.get("who")))
    }
    for message_id, record in iter_with_progress(records, progress):
        try:
            log.messages.append(
                _build_message(message_id, record, format_json_value(record.get("playerid")) in gm_ids, log)
            )
        except MALFORMED_DATA_ERRORS:
            log.skipped.add(DAMAGED_MESSAGE, f"message {message_id}")


def _build_message(message_id: str, record: dict[str, Any], by_gm: bool, log: Log) -> Message:
    kind, content, speaker = (format_json_value(record.get(key)) for key in ("type", "content", "who"))
    secret = kind not in PUBLIC_KINDS or any(map(record.get, ("target", "whisper", "secret", "hidden")))
    # The newer character sheets keep their rolls by name.
    inline_data = [*to_list(record.get("inlinerolls")), *to_list(record.get("rolls"))]
    inline_rolls = [
        parse_stored_roll(inline_roll.get("expression"), inline_roll.get("results") or {})
        if inline_roll
        else ImportedRoll("", (), "")
        for inline_roll in inline_data
    ]
    text, rolls, secret_text = "", [roll for roll in inline_rolls if roll.faces], ""
    if kind.endswith("rollresult"):
        formula = format_json_value(record.get("origRoll"))
        try:
            rolls.insert(0, parse_stored_roll(_fill_placeholders(formula, inline_rolls), parse_json(content)))
        except MALFORMED_DATA_ERRORS:
            log.skipped.add(DAMAGED_ROLL, f"message {message_id}")
            text = formula
    elif (template := format_json_value(record.get("rolltemplate"))) and (field_pairs := _FIELD.findall(content)):
        raw_fields = {key.strip(): value for key, value in field_pairs}
        text, rolls, secret_text = _render_template(
            template, raw_fields, inline_rolls, not secret and is_gm_template(template, by_gm)
        )
    else:
        text, secret_text = _split_content(_fill_placeholders(content, inline_rolls))
        text = f"{speaker} {text}".strip() if kind == "emote" and text else text
        if secret_text:  # A roll is secret unless its total appears in the public text.
            rolls = [roll._replace(secret=not re.search(rf"\b{re.escape(roll.total)}\b", text)) for roll in rolls]
    timestamp = parse_timestamp(record.get(".priority")) or decode_id_timestamp(message_id)
    return Message(f"roll20/{message_id}", timestamp, speaker, secret, text, tuple(rolls), secret_text)


def _render_template(
    template: str, raw_fields: dict[str, str], inline_rolls: list[ImportedRoll], is_gm_card: bool
) -> MessageParts:
    texts = {key: _split_content(_fill_placeholders(value, inline_rolls)) for key, value in raw_fields.items()}
    fields = {key: parts[0] for key, parts in texts.items()}
    secret_text = join_lines(*(parts[1] for parts in texts.values()))
    roll_indexes = {
        key: [index for index in map(int, _PLACEHOLDER.findall(value)) if index < len(inline_rolls)]
        for key, value in raw_fields.items()
    }
    title = get_title(fields)
    if is_fifth_edition := template in FIFTH_EDITION_TEMPLATES and not raw_fields.keys().isdisjoint(
        ("r1", "dmg1", "description")
    ):
        text, rolls = render_fifth_edition(
            fields, {key: inline_rolls[indexes[0]] for key, indexes in roll_indexes.items() if indexes}
        )
    else:
        text, hidden_fields = format_fields(fields, template)
        secret_text = join_lines(secret_text, hidden_fields)
        hidden_keys = [
            key for key in raw_fields if texts[key][1] or (template != PLAIN_TEMPLATE and has_hiding_word(key))
        ]
        hidden_indexes = {index for key in hidden_keys for index in roll_indexes[key]}
        rolls = [
            roll._replace(purpose=title, secret=index in hidden_indexes)
            for index, roll in enumerate(inline_rolls)
            if roll.faces
        ]
    if not is_gm_card:
        return text, rolls, secret_text
    # For an unknown template, only the first roll is known to be displayed.
    summary, rolls = redact_rolls(
        title,
        [roll._replace(secret=roll.secret or (index > 0 and not is_fifth_edition)) for index, roll in enumerate(rolls)],
    )
    return summary, rolls, join_lines(text * (text != summary), secret_text)


def _fill_placeholders(text: str, rolls: list[ImportedRoll]) -> str:
    return _PLACEHOLDER.sub(lambda match: rolls[int(match[1])].total if int(match[1]) < len(rolls) else "?", text)


def _split_content(content: str) -> tuple[str, str]:
    """Return the visible and hidden text of `content`. Typed text such as `<sighs>` is not treated as HTML."""
    content = _LINK.sub(r"\1", content) if "](" in content else content
    if "^{" in content:
        content = _TRANSLATION_KEY.sub(lambda match: match[1].replace("-", " ").replace("_", " ").capitalize(), content)
    if _TAG.search(content):
        return split_hidden_text(parse_html(content))
    return strip_html(content.replace("<", "&lt;")), ""
