"""Replace Foundry links and buttons, such as `@UUID[Actor.x]{Label}` and `[[/save dex 15]]`, with their labels."""

import re
from html import escape, unescape

_BRACKET_CONTENT = r"(?:[^\[\]<>]|\[(?:[^\[\]<>]|\[[^\[\]<>]*\])*\]){0,2000}+"  # Damage nests: (2d6+1[precision])[fire]
_LABEL = r"(?:\{([^{}]*)\})?"
_LINK = re.compile(rf"(?:@|&(?:amp;)?(?=Reference))(\w{{1,30}})\[({_BRACKET_CONTENT})\]{_LABEL}")
_BUTTON = re.compile(rf"\[\[/(\w{{1,30}}) ?({_BRACKET_CONTENT})\]\]{_LABEL}")
_ADJACENT_LINK_BOUNDARY = re.compile(r"(?<=[\]}])(?=@\w{1,30}\[)")
_ID = re.compile(r"(?![A-Z][a-z]+(?:[A-Z][a-z]+)?$)[A-Za-z0-9]{16}")
_DC = re.compile(r"(?:\bdc[:=]|(?<!\S))([0-9]+)(?![^\s|])", re.I)
_CHECKS = frozenset(("check", "save", "skill", "tool", "concentration"))


def replace_links(html: str) -> str:
    """Return `html` with labels in place of links. A DC is marked as GM-only unless its link shows it to all."""
    return _BUTTON.sub(_render_link, _LINK.sub(_render_link, _ADJACENT_LINK_BOUNDARY.sub(" · ", html)))


def _render_link(link: re.Match[str]) -> str:
    kind, target, label = link[1].lower(), unescape(link[2]), link[3]
    if kind not in _CHECKS:
        return label or escape(_get_default_label(kind, target))
    words = [word.rpartition(":")[2].rpartition("=")[2] for word in re.split(r"[|\s]", _DC.sub("", target)) if word]
    label = label or escape(words[0] if words else kind)
    if not (dc := _DC.search(target)):
        return label
    label_with_dc = f"DC {dc[1]} {label}"
    return label_with_dc if "showDC:all" in target else f'{label}<span class="gm-only">{label_with_dc}</span>'


def _get_default_label(kind: str, target: str) -> str:
    """Return a label for `target`. Foundry would show the linked document's name, which the chat does not store."""
    if kind in ("damage", "template", "r", "roll", "gmr", "br", "heal", "attack"):
        return " ".join(part.rpartition(":")[2] for part in target.split("|")[: 2 if kind == "template" else 1])
    last_segment = target.partition("#")[0].rpartition(".")[2]
    return "(a link)" if _ID.fullmatch(last_segment) else last_segment
