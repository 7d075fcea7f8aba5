"""Recognise a session note, and read its number, date and title."""

import re
from dataclasses import dataclass

from campaign_journal.domain.limits import MAX_NAME_LENGTH
from campaign_journal.domain.links import replace_links_with_labels
from campaign_journal.domain.secret_parts import SECRET_MARK
from campaign_journal.domain.text import collapse_whitespace, normalize_name

from .files import NoteFile
from .properties import Properties

MAX_SESSIONS_IN_NOTE = 5
_NUMBER_KEYS = ("sessionnumber", "sessionnum", "sessionno", "session", "episode")
_DATE_KEYS = ("realworlddate", "realdate", "sessiondate", "dateplayed", "played", "date")
SESSION_KEYS = frozenset((*_NUMBER_KEYS, *_DATE_KEYS))

_SESSION_WORD = r"(?:sessions?|episode|ep\.?|sitzung|séance|sesión|sessão|sessione|sessie|sesja|сессия)"
_NUMBER = r"(?P<number>[0-9]{1,4})(?:[-–&+](?P<last>[0-9]{1,4}))?(?![0-9])(?:[.,][0-9]\b|[a-z]\b)?"
_NAMED_NUMBER = re.compile(rf"(?<![^\W_]){_SESSION_WORD}(?:[ _-]*(?:notes?|log|recap))?[ _#.-]*{_NUMBER}", re.I)
_LEADING_NUMBER = re.compile(rf"^[\W_]*[se]?{_NUMBER}(?![^\W_])", re.I)
_DATE = re.compile(
    r"(?<![0-9])(?:[0-9]{4}([-._ ])[0-9]{1,2}\1[0-9]{1,2}|[0-9]{1,2}([-.])[0-9]{1,2}\2[0-9]{4})(?![0-9])"
)
_DATE_LINE = re.compile(r"^[\W_]*(?:session )?date[*_]*::?[*_ ]*(.+)", re.I | re.M)
_SESSION_LABEL = re.compile(
    rf"[\W\d_]*(?:(?:game )?{_SESSION_WORD}[\W_]*(?:notes?|logs?|recaps?|journals?)?|recaps?)", re.I
)
_PREPARATION = re.compile(r"(?<![^\W_])(?:prep|preparation|planning|plans?|(?:dm|gm)[ _-]notes)(?![^\W_])", re.I)
_PREPARATION_SUFFIX = re.compile(rf"{_PREPARATION.pattern}(?: notes)?[\W_]*$", re.I)
_SEPARATORS = " \t-–—_:.,#"


@dataclass
class SessionHeader:
    """What a session note says about its game session."""

    number: int | None
    session_count: int  # More than 1 for a note such as "Session 8-9".
    campaign: str  # Distinguishes equal numbers in a vault of several campaigns.
    title: str
    date_text: str
    date: str = ""  # `date_text` in ISO 8601, once the dates of all notes have been parsed.


def parse_session_header(
    file: NoteFile, properties: Properties, text: str, tags: list[str], kind: str, is_in_topic_directory: bool
) -> SessionHeader | None:
    """Return the header of the note in `file`, or None if it is not the record of a game session.

    `kind` is the kind that the note declares. A note of preparation is not a record, since it may never be played.
    """
    stem = file.path.stem
    name = _DATE.sub(" ", stem)
    is_labelled = any(_SESSION_LABEL.fullmatch(label.rpartition("/")[2]) for label in (kind, *tags))
    directory_names = [file.directory_name, *file.path.parent.parts]
    is_in_session_directory = bool(_SESSION_LABEL.fullmatch(directory_names[-1]))
    match = _NAMED_NUMBER.search(name)
    prefix = name[: match.start()].rstrip() if match else ""
    if not is_labelled:
        is_preparation = any(map(_PREPARATION.search, [prefix, *file.path.parent.parts, *tags])) or (
            match and _PREPARATION_SUFFIX.match(name[match.end() :].lstrip(f"{_SEPARATORS}("))
        )
        if kind or is_preparation:
            return None
    if is_labelled or is_in_session_directory:
        match = match or _LEADING_NUMBER.search(name)
    elif match and (is_in_topic_directory or prefix[-1:].isalpha()):  # Such as "Loot from session 3".
        match = None
    number_text = properties.get_first_value(*_NUMBER_KEYS)
    is_numbered = re.fullmatch(r"[0-9]{1,4}", number_text) and (is_labelled or not is_in_topic_directory)
    number = int(number_text) if is_numbered else int(match["number"]) if match else None
    date_text = _find_date_text(stem, properties, text)
    has_session_name = is_in_session_directory or _SESSION_LABEL.match(name)
    if number is None and not (date_text and (is_labelled or has_session_name)):
        return None
    session_count = int(match["last"]) - int(match["number"]) + 1 if match and match["last"] else 1
    return SessionHeader(
        number,
        session_count if 1 <= session_count <= MAX_SESSIONS_IN_NOTE else 1,
        normalize_name(properties.get_first_value("campaign")),
        _find_title(name[match.end() :] if match else name, properties, text),
        date_text,
    )


def _find_date_text(stem: str, properties: Properties, text: str) -> str:
    """Return the date in a property, in the file's name or on a "Date:" line near the top of `text`, or ""."""
    in_name, in_text = _DATE.search(stem), _DATE_LINE.search(text[:500])
    return properties.get_first_value(*_DATE_KEYS) or (in_name[0] if in_name else in_text[1] if in_text else "")


def _find_title(name_remainder: str, properties: Properties, text: str) -> str:
    """Return the first title, without "Session N", in a property, the file's name or a first-line heading."""
    heading = text[2:].partition("\n")[0] if text.startswith("# ") else ""
    for candidate in (properties.get_first_value("title"), name_remainder, heading):
        title = _DATE.sub(" ", replace_links_with_labels(re.sub(r"!\[\[.*", "", candidate)))
        if match := _NAMED_NUMBER.search(title):
            title = title[match.end() :]
        title = collapse_whitespace(re.sub(r"^\W*\([^()]*\)\W*$", "", title)).strip(_SEPARATORS)
        if title and not (_SESSION_LABEL.fullmatch(title) or re.search(rf"{SECRET_MARK}|\]\(|\[\[|<", title)):
            return title[:MAX_NAME_LENGTH].strip()
    return ""
