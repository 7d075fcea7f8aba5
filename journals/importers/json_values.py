"""Parse another program's JSON, and read typed values from it, with errors that name the invalid key."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.limits import MAX_NUMBER
from campaign_journal.domain.text import truncate_text

Record = dict[str, Any]
MALFORMED_DATA_ERRORS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""The exceptions that malformed JSON from another tool can cause in a reader."""

_DECODER = json.JSONDecoder(strict=False)


def parse_json(text: str) -> Any:
    """Parse the JSON in `text`, ignoring a byte order mark and a trailing comma."""
    return _DECODER.decode(text.strip("\ufeff \n,"))


def format_json_value(value: object) -> str:
    """Return `value` as text. None becomes "", and 7.0 becomes "7"."""
    return "" if value is None else str(value).removesuffix(".0") if type(value) is float else str(value)


def get_nested(record: Any, *keys: str) -> Any:
    """Return the value at the path `keys` in `record`, or None if the path does not exist."""
    for key in keys:
        if type(record) is not dict:
            return None
        record = record.get(key)
    return record


def get_value(record: Any, path: str) -> Any:
    """Return the value at the dotted `path` in `record`, or None if the path does not exist."""
    return get_nested(record, *path.split("."))


def get_text(record: Any, path: str) -> str:
    """Return the value at `path` as stripped text, or "" if it is missing."""
    return format_json_value(get_value(record, path)).strip()


def get_integer(record: Any, path: str, default: int | None = 0) -> int:
    """Return the number at `path`, rounded down, or `default` if it is missing, null or blank.

    Raise `ValueError` if the value is not a number, or if it is missing and `default` is None.
    """
    value = get_value(record, path)
    if value is None or value == "":
        if default is None:
            raise ValueError(f"{path} is missing")
        return default
    try:
        if abs(number := float(value)) <= MAX_NUMBER:
            return int(number // 1)
    except MALFORMED_DATA_ERRORS:
        pass
    raise ValueError(f'{path} is "{truncate_text(str(value))}", which is not a number within the limits')


def get_records(record: Any, path: str) -> list[Record]:
    """Return the objects in the list or mapping at `path`. Raise `ValueError` if it holds anything else."""
    value = get_value(record, path) or []
    records = list(value.values()) if type(value) is dict else value
    if type(records) is not list or any(type(element) is not dict for element in records):
        raise ValueError(f"{path} is not a list of objects")
    return records


@contextmanager
def refuse_malformed_data(description: str) -> Iterator[None]:
    """Convert an exception that malformed data causes in the block to a `Refusal` about `description`."""
    try:
        yield
    except MALFORMED_DATA_ERRORS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise Refusal(f"{description} is damaged: {cause}. Export it again.") from None
