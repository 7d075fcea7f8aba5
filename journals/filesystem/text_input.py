"""Reading text files in the encodings in which people save them."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from campaign_journal.domain.errors import Refusal, UsageError

from .paths import Source, get_source_name
from .progress import ProgressCallback, ignore_progress

MAX_FILE_BYTES = 512 * 2**20
JSONL_EXPORT_PREFIX = b'{"n":1,"type":"new",'  # A journal has no limit, so neither has its JSONL export.
WESTERN_CODE_PAGES = ("cp1252",)
"""For scripts. In short text, other code pages are indistinguishable from it: `£5` would become `Ł5`."""
EUROPEAN_CODE_PAGES = ("cp1252", "cp1251", "cp1250")


@contextmanager
def open_text_lines(
    source: Source, progress: ProgressCallback = ignore_progress, code_pages: Sequence[str] = WESTERN_CODE_PAGES
) -> Iterator[Iterator[str]]:
    """Yield an iterator over the lines of `source`, decoded from UTF-8, UTF-16 or one of `code_pages`."""
    name = get_source_name(source)
    try:
        stream_context = nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb")  # noqa: SIM115
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}. Check the name.") from None
    with stream_context as stream:
        size = None if source == "-" else os.fstat(stream.fileno()).st_size
        prefix = stream.read(len(JSONL_EXPORT_PREFIX))
        if prefix == JSONL_EXPORT_PREFIX:
            lines = _decode_export_lines(chain([prefix + stream.readline()], stream))
        else:
            data = _read_all_bytes(prefix, stream, size, name)
            size, lines = len(data), _decode_text_lines(data, name, code_pages)
        yield _track_progress(lines, size, progress)


def read_text(source: Source, max_length: int) -> str:
    """Return the first `max_length` characters of the text file `source`."""
    with open_text_lines(source) as lines:
        return "".join(islice(chain.from_iterable(lines), max_length))


def _read_all_bytes(prefix: bytes, stream: BinaryIO, size: int | None, name: str) -> bytes:
    """Return `prefix` and the rest of `stream`. Raise `Refusal` past `MAX_FILE_BYTES`. `size` is None for a pipe."""
    data = io.BytesIO()
    for chunk in chain([prefix], iter(partial(stream.read, 2**20), b"")):
        data.write(chunk)
        if max(size or 0, data.tell()) > MAX_FILE_BYTES:
            raise Refusal(f"{name} is past the limit of 512 MB for a file. Split it into several.")
    return data.getvalue()


def _decode_export_lines(lines: Iterable[bytes]) -> Iterator[str]:
    """Decode the `lines` of a JSONL export lazily as UTF-8. The hash chain detects any invalid byte."""
    return (line.decode(errors="replace") for line in lines)


def _decode_text_lines(data: bytes, name: str, code_pages: Sequence[str]) -> Iterator[str]:
    """Detect the encoding of `data`, and yield its lines. Raise `UsageError` if it is not text in one encoding."""
    import chardet  # Importing it at module level slows start-up.

    encodings = ["utf-8", "utf-8-sig", "utf-16", *code_pages]
    if not (encoding := chardet.detect(data, max_bytes=len(data) or 1, include_encodings=encodings)["encoding"]):
        raise UsageError(f"{name} is not text. A journal is opened with -j.")
    if not encoding.lower().startswith("utf"):
        _check_not_damaged_utf_8(data, name)
    try:
        yield from io.TextIOWrapper(io.BytesIO(data), encoding)
    except UnicodeError:
        raise UsageError(f"{name} mixes text encodings. Save it again as UTF-8.") from None


def _check_not_damaged_utf_8(data: bytes, name: str) -> None:
    """Raise `UsageError` if `data` has at least as many multi-byte UTF-8 characters as bytes that are invalid UTF-8.

    Reading such a file in a code page would garble those characters. Real code page text has them only by chance.
    """
    try:
        data.decode()
    except UnicodeDecodeError as error:
        valid_text = data.decode(errors="ignore")
        if len(valid_text) - len(valid_text.encode("ascii", "ignore")) >= len(data) - len(valid_text.encode()):
            line_number = data.count(b"\n", 0, error.start) + 1
            raise UsageError(
                f"{name} mixes text encodings: it is UTF-8, but line {line_number} has the invalid byte "
                f"0x{data[error.start]:02X}. Retype that character, and save the file as UTF-8."
            ) from None


def _track_progress(lines: Iterable[str], size: int | None, progress: ProgressCallback) -> Iterator[str]:
    """Yield `lines`, and report the characters read out of `size` to `progress` every 100 lines."""
    character_count = 0
    for index, line in enumerate(lines):
        character_count += len(line)
        if not index % 100:
            progress(character_count, size)
        yield line
