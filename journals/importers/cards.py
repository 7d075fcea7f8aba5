"""Determine which parts of a message's HTML players saw.

A virtual tabletop sends the whole message to every client, and hides parts when rendering it. No list of hiding markup
can be complete. Players therefore get only the plain text of a GM's message, plus the title and totals of its cards.
They get all of a player's message except the parts marked as hidden.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from selectolax.lexbor import LexborNode

from .log import ImportedRoll, join_lines
from .markup import extract_text, normalize_whitespace, remove_nodes

_HIDING_WORDS = "gm gmonly dm dmonly keeper owner secret private conceal concealed hidden invisible blind whisper"
_HIDING_WORD_SET = frozenset(_HIDING_WORDS.split())
_HIDING_CLASSES = ("visible-dc", "saveDC", "save-tooltip", "hits-display", "saves-display", "hide-spellcn")
# Visible despite their names: a label without the DC, a roll awaiting its 3D dice, and a revealed secret.
_SHOWN_CLASSES = re.compile(r"\bhidden-dc\b|\binline-dsn-hidden\b|\bsecret revealed\b|\brevealed secret\b")
_HIDING_ATTRIBUTES = frozenset(("hidden", "data-hidden", "data-secret", "data-gm-only"))
_VISIBILITY_ATTRIBUTES = _HIDING_ATTRIBUTES | {"data-visibility", "style"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_COLLAPSIBLE_CLASS = re.compile("dice-tooltip|collaps")  # Any user can expand these.
_CONCEALED_ATTRIBUTE = "data-concealed"  # D&D 5e sets it on the parent of a card's header and description.
_MAX_MATCHES = 50  # Titles or totals checked per card. Each check visits every ancestor.

# Foundry's own markup, which hides nothing.
_PLAIN_CLASS = re.compile(r"fa[a-z]?(-.*)?|(inline|content|entity|table|result)-.*|roll|secret|revealed|flexrow")
_PLAIN_DATA = re.compile(r"data-(id|uuid|type|pack|link|entity|roll|mode|flavor|formula|tooltip.*|(table|result)-id)")
_TITLE_SELECTORS = (
    ":is(.item-name, .title, .card-title, .sheet-title, .sheet-label, caption, h1, h2, h3, h4)"
    ":not(.dice-total, [class*=target])",
    "[class*=header]:not(.part-header)",
)


@lru_cache(maxsize=4096)
def has_hiding_word(names: str) -> bool:
    """Return whether the class or field `names` contain a word that hides content, as `gm-only` does."""
    names = _SHOWN_CLASSES.sub("", names)
    return any(class_name in names for class_name in _HIDING_CLASSES) or not _HIDING_WORD_SET.isdisjoint(
        map(str.lower, _WORD.findall(names))
    )


def _has_hiding_attribute(attributes: dict[str, str | None]) -> bool:
    classes = attributes.get("class") or ""
    if has_hiding_word(classes):
        return True
    if _VISIBILITY_ATTRIBUTES.isdisjoint(attributes):
        return False
    return (
        attributes.get("data-visibility", "all") != "all"
        or any(attributes[name] != "false" for name in _HIDING_ATTRIBUTES.intersection(attributes))
        or bool(_HIDING_STYLE.search(attributes.get("style") or "") and not _COLLAPSIBLE_CLASS.search(classes))
    )


def find_hidden_parts(root: LexborNode) -> list[LexborNode]:
    """Return the outermost nodes under `root` that are marked as hidden, in document order."""
    parts: list[LexborNode] = []
    hidden_ids: set[int] = set()
    concealed_ids: set[int] = set()
    for node in root.traverse():
        attributes = node.attributes
        if _CONCEALED_ATTRIBUTE in attributes:
            concealed_ids.update(child.mem_id for child in node.iter() if child.tag != "header")
        is_hidden = (attributes and _has_hiding_attribute(attributes)) or (
            concealed_ids and node.mem_id in concealed_ids
        )
        if is_hidden and node.mem_id not in hidden_ids:
            parts.append(node)
            hidden_ids.update(descendant.mem_id for descendant in node.traverse())
    return parts


def collect_node_ids(parts: list[LexborNode]) -> set[int]:
    """Return the `mem_id` of every node in `parts`, including descendants."""
    return {node.mem_id for part in parts for node in part.traverse()}


def select_visible(root: LexborNode, selector: str) -> Iterator[LexborNode]:
    """Yield the nodes under `root` that match `selector` and have no hidden ancestor."""
    return filter(_is_visible, root.css(selector)[:_MAX_MATCHES])


def _is_visible(node: LexborNode | None) -> bool:
    child_tag = "header"
    while node is not None and node.tag != "html":
        attributes = node.attributes
        if _has_hiding_attribute(attributes) or (_CONCEALED_ATTRIBUTE in attributes and child_tag != "header"):
            return False
        child_tag, node = node.tag or "", node.parent
    return True


def _are_plain_classes(classes: str) -> bool:
    return all(map(_PLAIN_CLASS.fullmatch, classes.split()))


def _is_plain(node: LexborNode) -> bool:
    """Return whether `node` has no class, ID or attribute that a game system could use to hide it."""
    if not (attributes := node.attributes):
        return "-" not in (node.tag or "") or node.tag == "secret-block"
    classes = attributes.get("class") or ""
    if not _are_plain_classes(classes) or ("id" in attributes and not classes) or _has_hiding_attribute(attributes):
        return False
    return all(_PLAIN_DATA.fullmatch(name) for name in attributes if name.startswith("data-"))


def split_text_and_cards(root: LexborNode) -> tuple[str, list[LexborNode]]:
    """Return the text under `root` that is outside any card, and the card nodes.

    The traversal is iterative, because HTML can nest deeper than Python's recursion limit.
    """
    pieces, cards = [], []
    stack = [root.first_child]
    while stack:
        if (node := stack.pop()) is None:
            continue
        stack.append(node.next)
        if node.tag == "-text":
            pieces.append(node.text_content or "")
        elif node.tag != "-comment":
            stack.append(node.first_child) if _is_plain(node) else cards.append(node)
    return normalize_whitespace("".join(pieces)), cards


def extract_title(root: LexborNode) -> str:
    """Return the first line of plain text in the first visible heading or header under `root`, or ""."""
    titles = (
        split_text_and_cards(node)[0].partition("\n")[0]
        for selector in _TITLE_SELECTORS
        for node in select_visible(root, selector)
    )
    return next(filter(None, titles), "")


def split_hidden_text(root: LexborNode) -> tuple[str, str]:
    """Return the visible text and the hidden text of `root`, and remove the hidden nodes."""
    secret_text = join_lines(*map(extract_text, hidden := find_hidden_parts(root)))
    remove_nodes(hidden)
    return extract_text(root), secret_text


def format_summary(title: str, totals: Sequence[str]) -> str:
    """Return `title` followed by `totals`, as in `Claw: 26`."""
    prefix = title if title.endswith(tuple(":!?.")) else f"{title or 'A roll'}:"
    return f"{prefix} {', '.join(totals)}" if totals else title


def redact_rolls(title: str, rolls: Sequence[ImportedRoll]) -> tuple[str, list[ImportedRoll]]:
    """Return the public summary of a GM's card, and its `rolls` marked as secret.

    If every roll is a single unmodified die, the rolls stay public and the summary is empty.
    """
    if rolls and all(roll.is_single_die and not roll.secret for roll in rolls):
        return "", [roll._replace(purpose=title) for roll in rolls]
    totals = [roll.total for roll in rolls if roll.total and not roll.secret]
    return format_summary(title, totals), [roll._replace(secret=True) for roll in rolls]
