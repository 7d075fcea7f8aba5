"""Recognise formats that cannot be imported safely, and describe how to get a supported one."""

import re

FOUNDRY_HINT = (
    "Stop Foundry, and import the world's directory: Data/worlds/NAME in its user data directory. "
    "For a hosted game, download the world and unzip it."
)
ROLL20_HINT = (
    'In Roll20, choose "View all chat entries for this game" and "Show on One Page", and save the page as HTML.'
)
_XLSX_HINT = "Its hidden rows and columns cannot be detected, so save a copy as .xlsx, with no password."

_BY_SIGNATURE = {
    b"%PDF": f"a PDF, which marks no whisper. {ROLL20_HINT}",
    b"bplist00": f"a Safari web archive. {ROLL20_HINT} In Safari, that format is called Page Source.",
    b"SQLite format 3\0": "an SQLite database. If it is a journal, open it with -j, or export it and replay that.",
    b"\xd0\xcf\x11\xe0": f"an old Excel workbook (.xls), or one with a password. {_XLSX_HINT}",
    b"\x1f\x8b": "compressed with gzip. Unpack it, and import what was in it.",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it, and import what was in it.",
    b"Rar!\x1a": "a RAR archive. Unpack it, and import what was in it.",
}
_BY_MEMBER = {
    "xl/workbook.xml": None,
    "content.xml": None,
    "xl/workbook.bin": f"a binary Excel workbook (.xlsb). {_XLSX_HINT}",
    "word/document.xml": f"a Word document, which marks no whisper. {ROLL20_HINT}",
    "Index/Document.iwa": "a Numbers or Pages document. In Numbers, choose File, Export To, Excel.",
}
_FOUNDRY_EXPORT = r"(?m)\A\s*\[[^\[\]\n]*[0-9][:.][0-9]{2}[^\[\]\n]*\] .*\n(?:(?:.*\n)*?-{27}$|[^\[\n].*\n?\Z)"
_BY_TEXT = {
    _FOUNDRY_EXPORT: (
        f'the text of Foundry\'s "Export Chat Log". It marks no whisper, so it cannot be made safe. {FOUNDRY_HINT}'
    ),
    r"(?m)(?:^|: ?)rolling [^\n]{1,200}\n+\(": (
        f"chat that was copied from Roll20 as text, which loses what was private. {ROLL20_HINT}"
    ),
    r"""class=["'][^"']*\bchat-message\b[^<>]*data-message-id=""": (
        f"a page saved from Foundry, which shows whatever the GM saw. {FOUNDRY_HINT}"
    ),
    r"\A\s*<\?xml[^<>]*>\s*<root\b[^<>]*\brelease=": "a Fantasy Grounds database. Import the chatlog.html beside it.",
    r'\A\s*\[\s*\{[^\0]*?"(?:whisper|speaker)"\s*:': (
        f"a list of Foundry messages, as modules export them. {FOUNDRY_HINT}"
    ),
    r'\A\{"n":1,"type":"new",': "a journal's own export. Make a journal of it with: campaign replay FILE",
}


def describe_by_signature(prefix: bytes) -> str | None:
    """Return a description of the unsupported format whose files start like `prefix`, or None."""
    return next((description for signature, description in _BY_SIGNATURE.items() if prefix.startswith(signature)), None)


def describe_by_members(names: list[str]) -> str | None:
    """Return a description of the zip archive with the member `names`, or None if it is a workbook."""
    default = "a zip archive. Unzip it, and import the world's directory or the file that was in it."
    return next((description for name, description in _BY_MEMBER.items() if name in names), default)


def describe_by_text(prefix: str) -> str | None:
    """Return a description of the unsupported text format that `prefix` matches, or None."""
    return next((description for pattern, description in _BY_TEXT.items() if re.search(pattern, prefix)), None)
