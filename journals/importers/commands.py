"""Convert imported messages to commands within the journal's limits, and report each change that this requires."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from campaign_journal.domain.arguments import LoggedFace
from campaign_journal.domain.dice import expression
from campaign_journal.domain.dice.ambiguities import describe_ambiguity
from campaign_journal.domain.dice.faces import COIN
from campaign_journal.domain.limits import MAX_NAME_LENGTH, MAX_NUMBER, MAX_TEXT_LENGTH
from campaign_journal.domain.text import collapse_whitespace
from campaign_journal.domain.verbs.notes import AttributedCommand, LoggedRoll, Note, Roll
from campaign_journal.projections.text.spans import has_markdown_syntax

from .log import ImportedRoll, ImportWarnings, Message

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_NUMBER = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]{1,30})?")


class CommandBuilder:
    """Builds commands from messages, and adds a warning to `changed` for each value that it alters."""

    def __init__(self, changed: ImportWarnings) -> None:
        self._changed = changed
        self._location = ""

    def build_commands(self, message: Message) -> Iterator[AttributedCommand]:
        """Yield the commands for `message`: its text, its rolls, then its secret text."""
        self._location = message.source_location
        speaker = self.format_label(message.speaker)
        if message.text:
            yield from self._build_notes(message.text, speaker, message.secret)
        for roll in message.rolls:
            yield self._build_roll(roll, speaker, message.secret or roll.secret)
        if message.secret_text:
            yield from self._build_notes(message.secret_text, speaker, True)

    def format_label(self, name: str) -> str:
        """Return `name` on one line, truncated to the maximum name length."""
        return self._truncate_text(collapse_whitespace(name), MAX_NAME_LENGTH, "name")

    def _normalize_text(self, text: str) -> str:
        if text.isascii():
            return text
        text, replacement_count = _SURROGATE.subn("\ufffd", text)
        self._changed.add("invalid characters, replaced with \ufffd", self._location, bool(replacement_count))
        return unicodedata.normalize("NFC", text)

    def _truncate_text(self, text: str, limit: int, field_name: str) -> str:
        text = self._normalize_text(text)
        if len(text) <= limit:
            return text
        self._changed.add(f"a {field_name} of over {limit:,} characters, truncated", self._location)
        return text[: limit - 1] + "…"

    def _build_notes(self, text: str, speaker: str, secret: bool) -> Iterator[Note]:
        text = self._normalize_text(text)
        if len(text) > MAX_TEXT_LENGTH:
            self._changed.add(f"text of over {MAX_TEXT_LENGTH:,} characters, split into several notes", self._location)
        for start in range(0, len(text), MAX_TEXT_LENGTH):
            if (piece := text[start : start + MAX_TEXT_LENGTH]).strip():
                yield Note(text=piece, plain=has_markdown_syntax(piece), speaker=speaker, secret=secret)

    def _build_roll(self, roll: ImportedRoll, speaker: str, secret: bool) -> AttributedCommand:
        formula = self._truncate_text(roll.formula.strip(), MAX_TEXT_LENGTH, "formula")
        total, purpose = roll.total, roll.purpose
        if total and not (_NUMBER.fullmatch(total) and abs(float(total)) <= MAX_NUMBER):
            self._changed.add("a total that is not a number within the limits, kept as text", self._location)
            total, purpose = "", f"{purpose} (total: {total})".strip()
        purpose = self._truncate_text(
            collapse_whitespace(purpose.replace("\n", " · ")), MAX_TEXT_LENGTH, "roll's description"
        )
        if _matches_dice_notation(formula, roll.faces, total):
            dice = tuple([die[1] for die in roll.faces])
            return Roll(formula=formula, dice=dice, purpose=purpose, speaker=speaker, secret=secret)
        faces = tuple(filter(_is_within_limits, roll.faces))[: expression.MAX_DICE]
        if len(faces) < len(roll.faces):
            self._changed.add("dice past the limits of a roll, left out; the total is kept", self._location)
        if not (formula or faces or total or purpose):
            purpose = "something unknown"
        return LoggedRoll(formula=formula, faces=faces, total=total, purpose=purpose, speaker=speaker, secret=secret)


def _is_within_limits(die: LoggedFace) -> bool:
    return COIN <= (die[0] or 0) <= expression.MAX_SIDES and abs(die[1]) <= MAX_NUMBER


@lru_cache(maxsize=16_384)
def _matches_dice_notation(formula: str, faces: tuple[LoggedFace, ...], total: str) -> bool:
    """Return whether evaluating `formula` with `faces` gives `total`, so that `amend --dice` can recalculate it."""
    if not (formula and faces and total) or describe_ambiguity(formula):
        return False
    result = expression.replay_formula(formula, [(die[0], die[1]) for die in faces])
    dropped = [index for index, die in enumerate(faces) if die[2:]]
    return result is not None and str(result.total) == total and dropped in ([], sorted(result.dropped))
