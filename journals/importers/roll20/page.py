"""Read a Roll20 chat archive, which stores its messages as `msgdata`, as rendered HTML, or as both."""

import re
from email import message_from_bytes
from itertools import pairwise
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from ...filesystem.progress import ProgressCallback
from ..cards import collect_node_ids, find_hidden_parts, redact_rolls
from ..log import UNKNOWN_SPEAKER, ImportedRoll, Log, Message, find_leading_name, iter_with_progress, join_lines
from ..markup import extract_single_line, extract_text, parse_html, remove_nodes
from .dice import parse_rendered_roll, parse_tooltip_roll
from .msgdata import MSGDATA, PUBLIC_KINDS, decode_id_timestamp, read_msgdata
from .templates import FIFTH_EDITION_TEMPLATES, is_gm, is_gm_template, merge_check_rolls

_MESSAGE_WITH_ID = re.compile(r"""<div\s[^<>]*?data-messageid=["']?([-\w]+)["'\s>]""")
_ANY_MESSAGE = re.compile(r"""<div [^<>]*?class=["']message\s[^<>]*>""")
_PRIVATE = re.compile("private|whisper|secret|hidden|gmroll")
_ADDRESS = re.compile(r"\((To|From) (.*)\)")
_TEMPLATE = re.compile(r"sheet-rolltemplate-([\w-]+)")
_AVATAR = re.compile(r"""class=["']avatar["'][^<>]*>\s*<img[^<>]*?src=["']([^"']+)""")
_METADATA_CLASSES = frozenset(("by", "tstamp", "avatar", "flyout", "formula", "rolled"))
_TITLE_SELECTOR = "caption, :not(.sheet-save) > .sheet-label, .sheet-title, .sheet-header"
_MODIFIER = re.compile(r" ?\([+-]?[0-9]*\)$")  # The 5e sheet puts it after the title.


class RenderedMessage(NamedTuple):
    """A message parsed from HTML, before its speaker is resolved."""

    message: Message
    heading: str | None  # None means the same speaker as the previous message.
    kinds: list[str]  # CSS classes. "you" marks messages from the user who saved the page.
    avatar: str
    template: str
    title: str


def is_archive(page: str) -> bool:
    return bool(MSGDATA.search(page) or _MESSAGE_WITH_ID.search(page))


def extract_mhtml_page(mhtml: str) -> str:
    """Return the HTML page in the MIME document `mhtml`, or "" if it has none."""
    for part in message_from_bytes(mhtml.encode()).walk():
        if part.get_content_type() == "text/html" and isinstance(page := part.get_payload(decode=True), bytes):
            return page.decode(errors="replace")
    return ""


def read_page(page: str, progress: ProgressCallback) -> Log:
    """Read the messages in the HTML `page`, preferring their `msgdata` versions."""
    log = Log("roll20")
    if data := MSGDATA.search(page):
        read_msgdata(page, data.end(), log, progress)
    msgdata_ids = {message.id for message in log.messages}
    # Each message is parsed separately, so that an unclosed tag cannot merge a whisper into a public message.
    starts = [(match.start(), f"roll20/{match[1]}") for match in _MESSAGE_WITH_ID.finditer(page)]
    spans = [
        (message_id, start, end)
        for (start, message_id), (end, _) in pairwise([*starts, (len(page), "")])
        if message_id not in msgdata_ids
    ]
    rendered_messages = [
        _parse_rendered_message(message_id, page[start:end])
        for message_id, start, end in iter_with_progress(spans, progress)
    ]
    saved_by_gm = any("you" in rendered.kinds and is_gm(rendered.heading or "") for rendered in rendered_messages)
    for rendered, speaker in zip(rendered_messages, _resolve_speakers(rendered_messages), strict=True):
        log.messages.append(
            _redact_message(rendered, speaker, by_gm=is_gm(speaker) or (saved_by_gm and "you" in rendered.kinds))
        )
    without_id = sum("data-messageid" not in tag for tag in _ANY_MESSAGE.findall(page))
    log.skipped.add("no message id, as with Roll20's own notices", count=without_id)
    return log


def _resolve_speakers(rendered_messages: list[RenderedMessage]) -> list[str]:
    """Return the speaker of each message. A public message never inherits a name that appeared only in private."""
    public_names = {
        rendered.heading for rendered in rendered_messages if rendered.heading and not rendered.message.secret
    }
    names_by_avatar = {
        rendered.avatar: rendered.heading
        for rendered in rendered_messages
        if rendered.avatar and rendered.heading and not rendered.message.secret
    }
    speakers = []
    last = last_public = ""
    for rendered in rendered_messages:
        speaker = last if rendered.heading is None else rendered.heading
        address = _ADDRESS.fullmatch(speaker)
        last = speaker or last
        if "emote" in rendered.kinds and not speaker:  # Its text begins with the name.
            speaker = (
                find_leading_name(rendered.message.text, public_names)
                or names_by_avatar.get(rendered.avatar)
                or UNKNOWN_SPEAKER
            )
        elif rendered.message.secret:
            speaker = address[2] if address and address[1] == "From" else speaker
        elif speaker:
            speaker = last_public = speaker if speaker in public_names else last_public if address else UNKNOWN_SPEAKER
        speakers.append(speaker)
    return speakers


def _redact_message(rendered: RenderedMessage, speaker: str, by_gm: bool) -> Message:
    message = rendered.message._replace(speaker=speaker)
    if message.secret or not is_gm_template(rendered.template, by_gm):
        return message
    summary, rolls = redact_rolls(rendered.title, message.rolls)
    return message._replace(text=summary, rolls=tuple(rolls), secret_text=join_lines(message.text, message.secret_text))


def _parse_rendered_message(message_id: str, html: str) -> RenderedMessage:
    root = parse_html(html).css_first("div")
    assert root is not None
    kinds = [name for name in _get_classes(root) if not name.startswith("player-")]
    template = match[1] if "sheet-rolltemplate-" in html and (match := _TEMPLATE.search(html)) else ""
    heading = "" if "emote" in kinds or "desc" in kinds else None  # These name no speaker.
    formula = total = None
    dice: list[tuple[str, str, bool]] = []
    inline_nodes: list[LexborNode] = []
    metadata_nodes: list[LexborNode] = []
    for part in root.traverse():  # With so few nodes, this is faster than a CSS selector.
        names = _get_classes(part)
        if "inlinerollresult" in names:
            inline_nodes.append(part)
        elif "diceroll" in names:
            size = next((name[1:] for name in names if name[0] == "d" and name[1:].isdecimal()), "")
            dice.append((size, "", "dropped" not in names))
        elif "didroll" in names and dice:
            dice[-1] = (dice[-1][0], extract_single_line(part), dice[-1][2])
        elif not _METADATA_CLASSES.isdisjoint(names):
            metadata_nodes.append(part)
            if "by" in names:
                heading = extract_single_line(part).removesuffix(":")
            elif "rolled" in names:
                total = extract_single_line(part)
            elif "formula" in names and formula is None:
                formula = extract_single_line(part)
    remove_nodes(metadata_nodes)
    hidden = [part for child in root.iter() for part in find_hidden_parts(child)]
    rolls = _parse_inline_rolls(inline_nodes, hidden, template)
    secret_text = join_lines(*map(extract_text, hidden))
    remove_nodes(hidden)
    text, purpose = extract_text(root), _extract_title(root) if rolls or template else ""
    rolls = [roll._replace(purpose=f"{purpose} {roll.purpose}".strip()) for roll in rolls]
    if formula is not None or total is not None:
        rolls.insert(0, parse_rendered_roll(formula or "", dice, total or ""))
        text = text.removesuffix("=").strip()
    secret = (
        PUBLIC_KINDS.isdisjoint(kinds)
        or bool(_PRIVATE.search(" ".join(kinds)) or _ADDRESS.fullmatch(heading or ""))
        or (formula or "").startswith("(To GM)")
    )
    message = Message(
        message_id, decode_id_timestamp(message_id.removeprefix("roll20/")), "", secret, text, tuple(rolls), secret_text
    )
    avatar = _AVATAR.search(html)
    return RenderedMessage(message, heading, kinds, avatar[1] if avatar else "", template, purpose)


def _get_classes(node: LexborNode | None) -> list[str]:
    return (node.attributes.get("class") or "").split() if node else []


def _extract_title(root: LexborNode) -> str:
    title = root.css_first(_TITLE_SELECTOR)
    return _MODIFIER.sub("", extract_single_line(title)) if title else ""


def _parse_inline_rolls(nodes: list[LexborNode], hidden: list[LexborNode], template: str) -> list[ImportedRoll]:
    hidden_ids = collect_node_ids(hidden)
    rolls, is_discarded = [], []
    for node in nodes:
        attributes = node.attributes
        if roll := parse_tooltip_roll(
            attributes.get("original-title") or attributes.get("title") or "", extract_single_line(node)
        ):
            rolls.append(roll._replace(secret=node.mem_id in hidden_ids))
            is_discarded.append("sheet-grey" in _get_classes(node.parent))
    return _merge_d20_pair(rolls, is_discarded) if template in FIFTH_EDITION_TEMPLATES else rolls


def _merge_d20_pair(rolls: list[ImportedRoll], is_discarded: list[bool]) -> list[ImportedRoll]:
    """Merge the two copies of a check that the 5e sheet renders. `is_discarded` has a flag for each of `rolls`."""
    if not rolls or rolls[0].faces[0][0] != 20:
        return rolls
    second_index = next((index for index, roll in enumerate(rolls) if index and roll.formula == rolls[0].formula), 0)
    if not second_index:
        return rolls
    first, second = rolls[0], rolls[second_index]
    first_is_higher = first.faces[0][1] > second.faces[0][1]
    if is_discarded[0] == is_discarded[second_index]:
        mode = "always"
    else:
        mode = "disadvantage" if is_discarded[0] == first_is_higher else "advantage"
    return [merge_check_rolls(first, second, mode), *rolls[1:second_index], *rolls[2 * second_index :]]
