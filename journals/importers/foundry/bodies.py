"""Split the content or flavor of a Foundry message into public and secret parts."""

from typing import NamedTuple

from selectolax.lexbor import LexborNode

from ..cards import collect_node_ids, extract_title, find_hidden_parts, select_visible, split_text_and_cards
from ..log import join_lines
from ..markup import extract_text, parse_html, remove_nodes, strip_html
from .links import replace_links
from .rolls import unescape_attribute

_INLINE_ROLL_SELECTOR = ".inline-roll[data-roll]:not(.roll)"  # Inline links with the class `roll` are buttons.
_OUTCOME_SELECTOR = ".result-details, .degree-of-success, .outcome"
_HIDDEN_TOTAL_ATTRIBUTE = 'data-hide="true"'  # Warhammer's card for a monster.


class Body(NamedTuple):
    """The parsed content or flavor of a message."""

    public_text: str = ""
    secret_text: str = ""
    inline_rolls: tuple[tuple[str, bool], ...] = ()  # The JSON of each roll, and whether it is secret.
    hides_total: bool = False
    card: LexborNode | None = None  # The root node, if `public_text` omits a GM's card.

    def get_title(self) -> str:
        return extract_title(self.card) if self.card else ""

    def get_totals(self) -> list[str]:
        return self._select_visible_text(".dice-total")

    def get_outcomes(self) -> list[str]:
        return self._select_visible_text(_OUTCOME_SELECTOR)

    def _select_visible_text(self, selector: str) -> list[str]:
        parts = select_visible(self.card, selector) if self.card and not self.hides_total else ()
        return list(filter(None, (split_text_and_cards(part)[0].replace("\n", " ") for part in parts)))


def read_body(html: str, is_from_player: bool, has_rolls: bool = False) -> Body:
    """Parse `html`. Unless `is_from_player`, its cards are secret. With `has_rolls`, dice tooltips are dropped."""
    html = replace_links(html) if "[" in html else html
    if "<" not in html:
        return Body(html if html.isdecimal() or not html else strip_html(html))
    root = parse_html(html)
    if has_rolls and "tooltip-part" in html:  # These faces are in the message's rolls.
        remove_nodes(root.css(".tooltip-part"))
    public_text, secret_parts = ("", find_hidden_parts(root)) if is_from_player else split_text_and_cards(root)
    inline_rolls = _extract_inline_rolls(root, secret_parts) if "data-roll=" in html else ()
    hides_total = _HIDDEN_TOTAL_ATTRIBUTE in html or bool(
        secret_parts and "dice-total" in html and _has_no_visible_total(root)
    )
    secret_text = join_lines(
        *[extract_text(part) for part in secret_parts if not (is_from_player and _is_button_group(part))]
    )
    if is_from_player:
        remove_nodes(secret_parts)
        return Body(extract_text(root), secret_text, inline_rolls, hides_total)
    return Body(public_text, secret_text, inline_rolls, hides_total, root if secret_parts else None)


def _has_no_visible_total(root: LexborNode) -> bool:
    return next(select_visible(root, ".dice-total"), None) is None


def _is_button_group(part: LexborNode) -> bool:
    """Return whether `part` is a button or a group of buttons, whose labels are not worth importing."""
    return part.tag == "button" or "buttons" in (part.attributes.get("class") or "")


def _extract_inline_rolls(root: LexborNode, secret_parts: list[LexborNode]) -> tuple[tuple[str, bool], ...]:
    secret_ids = collect_node_ids(secret_parts)
    return tuple(
        (unescape_attribute(link.attrs["data-roll"] or ""), link.mem_id in secret_ids)
        for link in root.css(_INLINE_ROLL_SELECTOR)
    )
