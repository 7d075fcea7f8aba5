"""Convert HTML to plain text. For speed, the parser library does the tree traversal."""

import re
from html import unescape

from selectolax.lexbor import LexborHTMLParser, LexborNode

# The separators are whitespace, because the parser would move any other text out of a table.
# The source's own newlines and tabs are replaced with spaces first.
_LINE_SEPARATOR, _CELL_SEPARATOR = "\n", "\t"
_BLOCK_TAGS = (
    "div|p|li|h[1-6r]|section|header|footer|br|tr|[oud]l|dt|table|caption|details|summary|blockquote|pre|article"
)
_CELL_TAGS = "t[dh]|dd|button|label"
_BLOCK_BOUNDARY = re.compile(rf"<(?=/?(?:{_BLOCK_TAGS}|{_BLOCK_TAGS.upper()})[ />])")  # Twice as fast as `re.I`.
_NEXT_TAG = r"/(?:span|a)> *<(?:span(?! style)|a class(?![^<>]*+><i [^<>]*+></i></a>))"  # Skips icon-only links.
_CELL_BOUNDARY = re.compile(
    rf"<(?=/?(?:{_CELL_TAGS}|{_CELL_TAGS.upper()})[ >]|{_NEXT_TAG}|(?<=[0-9]<)span class|(?<=[a-z]<)/strong>[A-Z])"
)
_REDUNDANT_SEPARATOR = re.compile(r"(?<=[:;,]) ·(?= )| ·(?= \()| · (?=[.,;)](?!\w))")
_INVISIBLE_TAGS = ["script", "style", "template", "select", "svg"]


def parse_html(html: str) -> LexborNode:
    """Parse `html`, with separators inserted between its blocks and cells, and return the body node."""
    html = _BLOCK_BOUNDARY.sub(
        f"{_LINE_SEPARATOR}<", html.replace("\r", " ").replace(_LINE_SEPARATOR, " ").replace(_CELL_SEPARATOR, " ")
    )
    page = LexborHTMLParser("<body>" + _CELL_BOUNDARY.sub(f"{_CELL_SEPARATOR}<", html))
    page.strip_tags(_INVISIBLE_TAGS, recursive=True)
    assert page.body is not None
    return page.body


def extract_text(node: LexborNode) -> str:
    """Return the text of `node`, with one line per block and ` · ` between adjacent cells or tags."""
    return normalize_whitespace(node.text())


def extract_single_line(node: LexborNode) -> str:
    """Return the text of `node` on one line."""
    return extract_text(node).replace("\n", " ")


def strip_html(html: str) -> str:
    """Return the text of `html`, which may contain no tags."""
    return (
        extract_text(parse_html(html))
        if "<" in html
        else normalize_whitespace(unescape(html).replace(_CELL_SEPARATOR, " "))
    )


def normalize_whitespace(text: str) -> str:
    """Collapse the whitespace in `text`, drop empty lines, and render cell separators."""
    lines = filter(None, map(str.strip, text.split(_LINE_SEPARATOR)))
    return "\n".join([_join_cells(line) if _CELL_SEPARATOR in line else " ".join(line.split()) for line in lines])


def _join_cells(line: str) -> str:
    cells = [" ".join(words) for cell in line.split(_CELL_SEPARATOR) if (words := cell.split())]
    return _REDUNDANT_SEPARATOR.sub("", " · ".join(cells))


def remove_nodes(nodes: list[LexborNode]) -> None:
    """Remove `nodes`, which must be in document order, from their tree. Descendants are removed first."""
    for node in reversed(nodes):
        node.decompose()
