"""Determine the speaker of each Fantasy Grounds line, and which parts of it players saw."""

import re
from collections import Counter
from typing import NamedTuple

from ..cards import redact_rolls
from ..log import UNKNOWN_SPEAKER, Message, find_leading_name
from .rolls import has_dice, read_roll

# The default theme's colors. In any theme, the commonest color of rolls is also a system color.
_SYSTEM_COLORS, _EMOTE_COLOR, _CHAT_COLOR = {"660066", "FDFDFD"}, "880000", "000000"
_NOTICE = re.compile(
    r"Copyright|\bcopyright of\b|\b[vV](?:ersion)? ?[0-9]+\.[0-9]|\bruleset\b|\(LINK\)|^Extension\b|^Campaign saved"
    r"|^'.*' (?:connected|disconnected|connection lost)"
)

_NAME = r"(?:[^\s\[\]:>][^\[\]:>\n]{0,59}?|\[[^\[\]\n]{1,60}\])"
_LANGUAGE = r"(?: \[[^\[\]]{1,40}\]){0,9}?"
_MOOD = r" \((?:[^()\n]|\([^()\n]{0,80}\)){1,80}\)"
_WHISPER = re.compile(rf"\s*(?:({_NAME}){_LANGUAGE})? ?-> ?((?:[^\[\]:\n]|\[[^\[\]\n]*\])++)(?<=\S):\s*(.*)", re.S)
_SPEECH = re.compile(rf"({_NAME})??({_MOOD})?({_LANGUAGE})(?<=\S):(?: (.*))?", re.S)
_HIDDEN = re.compile(r"\[(?:TOWER|GM|SECRET|w)\]")
_TRANSLATION = "[Translation] "
# Only a player speaks out of character, rolls in the dice tower, or exchanges whispers with the GM.
_PLAYER_LINE = re.compile(rf" \(({_NAME})\): |({_NAME})(?:: \[TOWER\]| -> GM:)| -> ({_NAME}): ")

_TAG = re.compile(r" ?\[((?:[^\[\]]|\[[^\[\]]*\])*+)\]")
_DC = re.compile(r" ?[(\[]vs\.? (?:DC|AC) [0-9]+[)\]]")
_STATISTIC = re.compile(r" ?\(?(?:\b(?:DC|AC) ?[0-9]+|(?<!\w)[+-][0-9]+|\b[0-9]*d[0-9][0-9d+-]*)\)?")
_SYSTEM_TAG = re.compile(r"\[[A-Z]{3}")
_KIND = re.compile(r"\[([A-Z]+)")
_GM_ONLY_ROLL = re.compile(r"\[(?:SAVE VS|EFFECT|TABLE|RECHARGE)\b")  # Even the total of these is secret.
_RESULT = re.compile(r"\[?(?:Attack|Damage|Save|Heal|Recovery|Concentration|Temporary hit points)\b[^>]*\] ->")
_PUBLIC_TAG = re.compile(
    r"-?[0-9]+|(?:at|to|for|vs) .*|(?:CRITICAL |AUTOMATIC )?(?:HIT|MISS|SUCCESS|FAILURE)|(?:Attack|Damage|Save|Heal).*"
)
_AWARD = re.compile(r"\[(?:PARTY|[0-9]+ [A-Z]{2}\b[^\[\]]*)\] ->")


class CampaignSettings(NamedTuple):
    """What the campaign's `db.xml` says. The defaults apply if it is missing."""

    player_characters: frozenset[str] = frozenset()
    shows_gm_rolls: bool = False  # The option "Chat: Show GM rolls".


class ProgramStart(NamedTuple):
    """A "Session started" line."""

    label: str  # The date and time, as written.
    timestamp: float | None
    line_number: int  # -1 for the lines before the first start.


class Line(NamedTuple):
    location: str
    start: ProgramStart
    color: str
    text: str
    roll: str | None


class MessageBuilder:
    """Converts lines to messages. Pass them in order, because a result inherits the secrecy of the previous roll."""

    def __init__(self, lines: list[Line], settings: CampaignSettings) -> None:
        roll_colors = Counter(line.color for line in lines if line.roll is not None and line.color != _CHAT_COLOR)
        self._system_colors = _SYSTEM_COLORS | {color for color, _ in roll_colors.most_common(1)}
        self._speech_matches = {line.text: _SPEECH.fullmatch(line.text) for line in lines}
        self._names = settings.player_characters | {
            match[1] for match in self._speech_matches.values() if match and match[1]
        }
        self._translated_texts = {
            line.text.rpartition(_TRANSLATION)[2].strip() for line in lines if _TRANSLATION in line.text
        }
        player_lines = () if settings.player_characters else (_PLAYER_LINE.match(line.text) for line in lines)
        self._likely_players = {name for match in player_lines if match for name in match.groups() if name} - {"GM"}
        self._settings = settings
        self._follows_secret = False

    def get_skip_reason(self, line: Line) -> str | None:
        """Return the reason for not importing `line`, or None."""
        if line.roll is not None or _WHISPER.fullmatch(line.text):
            return None
        if line.text.strip() in self._translated_texts:
            return "the foreign-language copy of a translated line"
        has_no_speaker = line.color == _EMOTE_COLOR or not self._speech_matches[line.text]
        return "a system notice" if has_no_speaker and _NOTICE.search(line.text) else None

    def build_message(self, line: Line) -> Message:
        """Return the message for `line`, without an ID or a timestamp."""
        if whisper := _WHISPER.fullmatch(line.text):
            text = f"(To {whisper[2]}) {whisper[3]}".strip()
            if line.roll is not None and has_dice(line.roll):
                return Message("", None, whisper[1] or "", True, text, (read_roll(line.roll, ""),))
            return Message("", None, whisper[1] or "", True, _append_fixed_result(text, line.roll))
        if self._speech_matches[line.text] or line.roll is not None:
            message = self._build_speaker_message(line)
            self._follows_secret = not message.is_public
            return message
        return self._build_speakerless_message(line, line.text.strip())

    def _build_speaker_message(self, line: Line) -> Message:
        speech = self._speech_matches[line.text]
        name, mood, language, text = speech.groups("") if speech else ("", "", "", line.text)
        if not name:  # An out-of-character line has the form " (Oda): …".
            name, mood = mood.strip()[1:-1], ""
        elif line.color in self._system_colors and (line.roll is not None or text.startswith("[")):
            name, mood = name + mood, ""  # In a roll, parentheses are part of the name, not a mood.
        text = f"{mood} {text}".strip()
        message = Message("", None, name.strip(), bool(_HIDDEN.search(line.text)))
        is_gm_speaker = message.speaker not in self._settings.player_characters and not message.secret
        if line.roll is None:
            is_foreign = language.strip() not in ("", "[Common]")
            is_system_text = _SYSTEM_TAG.search(text) or (line.color in self._system_colors and text.startswith("["))
            if not message.secret and (is_foreign or (is_gm_speaker and is_system_text)):
                return message._replace(secret_text=f"{language} {text}".strip())
            return message._replace(text=text)
        public_text = text if message.secret else _DC.sub("", text)
        secret_text = "" if public_text == text else text
        if not has_dice(line.roll):
            if is_gm_speaker:
                return message._replace(secret_text=_append_fixed_result(text, line.roll))
            return message._replace(text=_append_fixed_result(public_text, line.roll), secret_text=secret_text)
        if not is_gm_speaker:
            return message._replace(rolls=(read_roll(line.roll, public_text),), secret_text=secret_text)
        roll = read_roll(line.roll, text)
        shows_total = self._settings.shows_gm_rolls or message.speaker in self._likely_players
        if not shows_total or _GM_ONLY_ROLL.search(text):
            return message._replace(rolls=(roll._replace(secret=True),))
        kind = match[1].lower() if (match := _KIND.match(text)) else ""
        summary, rolls = redact_rolls(f"{_STATISTIC.sub('', _TAG.sub('', public_text))} {kind}".strip(), [roll])
        return message._replace(text=summary, rolls=tuple(rolls))

    def _build_speakerless_message(self, line: Line, text: str) -> Message:
        """Return the message for narration, an emote or system text. System text is mostly secret."""
        if _RESULT.match(text):
            public_text = "" if self._follows_secret else _TAG.sub(_keep_public_tag, _DC.sub("", text))
            return Message("", None, "", False, public_text, secret_text="" if public_text == text else text)
        is_system_text = line.color in self._system_colors or text.startswith("[") or "] -> [" in text
        if is_system_text and not _AWARD.match(text):
            return Message("", None, "", False, secret_text=text)
        name = find_leading_name(text, self._names)
        if line.color == _EMOTE_COLOR and not name:  # It may be an unrecognised system notice.
            return Message("", None, UNKNOWN_SPEAKER, False, secret_text=text)
        return Message("", None, name, False, text)


def _keep_public_tag(tag: re.Match[str]) -> str:
    return tag[0] if _PUBLIC_TAG.fullmatch(tag[1]) and not re.search(r"\b[AD]C ?[0-9]", tag[1]) else ""


def _append_fixed_result(text: str, result: str | None) -> str:
    """Return `text` followed by the number in `result`, a result with no dice such as ` = 6`."""
    number = (result or "").rpartition("=")[2].strip()
    return f"{text}: {number}" if text and number else text or number
