"""Detect the secret rows and columns of a spreadsheet. An ambiguous row is treated as secret."""

import re
from collections.abc import Sequence

from campaign_journal.domain.limits import MAX_NAME_LENGTH

from ..log import join_lines
from .cells import ERROR_VALUE

_MARKING_HEADING = re.compile(r"secret|private|hidden|whisper|blind|^[gd]m (?:only|roll)$|^roll mode$")
_AUDIENCE_HEADING = re.compile(r"visibility|audience|who (?:sees|saw|knows)|(?:visible|shown|seen|known) (?:to|by|for)")
_PUBLIC_HEADING = re.compile(r"(?:is |players? )?(?:public|visible|shown|revealed)(?: to (?:players|all))?")
_GM_HEADING = re.compile(r"\b(?:[gd]m|keeper|game ?master|dungeon master)s?\b")

_NO = frozenset(("", "no", "n", "false", "f", "0", "0.0", "-"))
_YES = frozenset(("yes", "y", "true", "t", "1", "1.0", "x", "✓", "✔", "☑"))
_EVERYONE = frozenset(("public", "open", "all", "everyone", "everybody", "players", "party", "table", "publicroll"))

_SECRET = r"secret(?:s|ly)?|hidden|private(?:ly)?|[gd]m[ -]?(?:only|roll|eyes)"
_SECRET_KEYWORD = re.compile(
    rf"(?<![^\W_])(?:{_SECRET}|[gd]m|(?:whisper|blind|self|secret|private|hidden|[gd]m) ?roll(?:result|ed)?)(?![^\W_])"
    r"|(?:^|[(\[\n])(?:whisper|blind)(?:ed)?(?:$|[)\]\n])",  # Only alone: spell names use these words too.
    re.I,
)
_SECRET_TITLE = re.compile(rf"\b(?:{_SECRET})\b|^[gd]m(?:'?s)?(?: rolls| notes)?$", re.I)
_SECRET_VALUE = re.compile(rf"{_SECRET}|[gd]m", re.I)


def is_visibility_heading(heading: str) -> bool:
    """Return whether a column with the normalized `heading` says who can see each row."""
    return any((_MARKING_HEADING.search(heading), _AUDIENCE_HEADING.match(heading), _PUBLIC_HEADING.fullmatch(heading)))


def is_secret_title(title: str) -> bool:
    """Return whether `title`, a sheet name or a title above the header, marks the sheet as secret."""
    return bool(_SECRET_TITLE.search(title))


def _get_public_values(heading: str) -> frozenset[str]:
    if _PUBLIC_HEADING.fullmatch(heading):
        return _YES | _EVERYONE | {"visible"}
    return _EVERYONE | ({"", "visible", "yes"} if _AUDIENCE_HEADING.match(heading) else _NO)


class SecretDetector:
    """Detects secrets in the rows of one sheet. `hidden_columns` are the indexes of its hidden note columns."""

    def __init__(
        self,
        headings: Sequence[str],
        visibility_columns: Sequence[int],
        session_column: int,
        hidden_columns: Sequence[int],
    ) -> None:
        self._public_values = {index: _get_public_values(headings[index]) for index in visibility_columns}
        self._gm_columns = [
            index
            for index, heading in enumerate(headings)
            if _GM_HEADING.search(heading) and index not in visibility_columns
        ]
        self._session_column = session_column
        self._other_columns = [
            index for index in range(len(headings)) if index != session_column and index not in self._gm_columns
        ]
        self._hidden_columns = [index for index in hidden_columns if index not in self._gm_columns]
        self.columns = frozenset((*visibility_columns, *self._gm_columns, *hidden_columns))
        """The indexes of the columns whose text is never public."""

    def is_marked_secret(self, cells: list[str], has_extra_cells: bool) -> bool:
        """Return whether a visibility column in `cells` is not clearly public. Extra cells make it unreliable."""
        return any(has_extra_cells or cells[index].lower() not in words for index, words in self._public_values.items())

    def has_secret_keyword(self, cells: list[str]) -> bool:
        """Return whether any of `cells` has a keyword that makes the row secret.

        In the session column and GM columns, the keyword must be the whole cell: "The Hidden Temple" is public.
        """
        return (
            bool(_SECRET_KEYWORD.search("\n".join([cells[index] for index in self._other_columns])))
            or bool(_SECRET_VALUE.fullmatch(cells[self._session_column]))
            or any(cells[index].lower() in _YES or _SECRET_VALUE.fullmatch(cells[index]) for index in self._gm_columns)
            or any(ERROR_VALUE.fullmatch(cells[index]) for index in self._gm_columns)
        )

    def format_secret_notes(self, cells: list[str], names: Sequence[str]) -> str:
        """Return the text of the secret columns in `cells` as `heading: text` lines, omitting yes/no flags."""
        indexes = [index for index in self._gm_columns if not _is_visibility_flag(cells[index])]
        indexes += [
            index for index in self._public_values if not (_is_visibility_flag(cells[index]) or cells[index].isalpha())
        ]
        indexes += [index for index in self._hidden_columns if cells[index]]
        return join_lines(*(f"{names[index][:MAX_NAME_LENGTH].strip()}: {cells[index]}" for index in indexes))


def _is_visibility_flag(cell: str) -> bool:
    word = cell.lower()
    return (
        word in _NO or word in _YES or word in _EVERYONE or word == "visible" or bool(_SECRET_KEYWORD.fullmatch(word))
    )
