"""Converting any name to a file name that is valid on Windows, macOS and web servers, and in Obsidian."""

import re
import unicodedata

from campaign_journal.domain.text import collapse_whitespace

MAX_STEM_BYTES = 100  # Windows allows 260 characters for a whole path.
_UNSAFE_CHARACTER_PATTERN = re.compile(r'[\\/:*?"<>|#^\[\]%~]')
_DEVICE_NAME_PATTERN = re.compile(
    r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³])(?= *(?:\.|$))", re.IGNORECASE
)


def make_file_stem(name: str, max_bytes: int = MAX_STEM_BYTES) -> str:
    """Return a safe file stem for `name`, changed as little as possible, since Obsidian shows it as the page's title.

    The stem is truncated to `max_bytes` of UTF-8. A Windows device name then gets a "_", and an empty stem is
    "Unnamed".
    """
    printable = "".join(
        character if character.isprintable() else " " for character in unicodedata.normalize("NFC", name)
    )
    stem = (
        collapse_whitespace(_UNSAFE_CHARACTER_PATTERN.sub(" ", printable))
        .encode()[:max_bytes]
        .decode(errors="ignore")
        .strip(". ")
    )
    device = _DEVICE_NAME_PATTERN.match(stem)
    return f"{device[0]}_{stem[device.end() :]}" if device else stem or "Unnamed"
