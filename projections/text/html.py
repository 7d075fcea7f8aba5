"""Renders text, with its links and its Markdown, as HTML."""

from collections.abc import Callable
from functools import lru_cache

from markupsafe import Markup, escape

from campaign_journal.domain.links import Link

from .blocks import Block, prepend_spans, split_blocks
from .spans import END_ISOLATE, ISOLATE, InlineCode, Span, StyleMark, WebLink, is_plain_text, split_spans

SECRET_BADGE = Markup('<b class="badge">secret</b>')
_SECRET_TAGS = ("</span>", f'<span class="secret-part">{SECRET_BADGE} ')  # The end, then the start.

type LinkResolver = Callable[[str], str | None]
"""Takes the name in a `[[link]]`, and returns its URL, or None if it has none."""


def linkify_text(text: str, resolve_link: LinkResolver | None = None) -> Markup:
    """Return `text` as escaped HTML, with anchors for its links and URLs, and `<bdi>` around right-to-left text.

    A link for which `resolve_link` gives no URL gets a `data-name` attribute in place of `href`.
    """
    return Markup(render_inline_text(text, resolve_link))


def render_inline_text(text: str, resolve_link: LinkResolver | None = None) -> str:
    """Return the result of `linkify_text` as a plain string."""
    return escape_html(str(text)) if is_plain_text(text) else _render_spans(split_spans(text), resolve_link)


def render_blocks(text: str, resolve_link: LinkResolver | None = None, prefix: str = "") -> Markup:
    """Return `text` as HTML block elements, whose content is as in `linkify_text`. `prefix` starts the first."""
    return Markup(render_text_blocks(text, resolve_link, prefix))


def render_text_blocks(text: str, resolve_link: LinkResolver | None, prefix: str = "") -> str:
    """Return the result of `render_blocks` as a plain string."""
    if not prefix and is_plain_text(text):
        return f"<p>{escape_html(str(text))}</p>"
    blocks = prepend_spans([prefix], split_blocks(text)) if prefix else split_blocks(text)
    if len(blocks) == 1 and blocks[0].tag == "p":
        return f"<p>{_render_spans(blocks[0].spans, resolve_link)}</p>"
    return f'<div class="markdown" dir="auto">{"".join(_render_block(block, resolve_link) for block in blocks)}</div>'


def _render_block(block: Block, resolve_link: LinkResolver | None) -> str:
    tag, spans, children, start = block
    if tag == "li" and [child.tag for child in children] in (["p"], ["p", "ul"], ["p", "ol"]):
        spans, children = children[0].spans, children[1:]
    content = _render_spans(spans, resolve_link) + "".join(_render_block(child, resolve_link) for child in children)
    attributes = f' start="{start}"' if start != 1 else ""
    return "<hr>" if tag == "hr" else f"<{tag}{attributes}>{content}</{tag}>"


def _render_spans(spans: list[Span], resolve_link: LinkResolver | None) -> str:
    pieces = []
    for span in spans:
        if type(span) is str:
            pieces.append(escape_html(span))
        elif type(span) is Link:
            pieces.append(_render_link(span, resolve_link and resolve_link(span.name)))
        else:
            pieces.append(_render_span(span))
    html = "".join(pieces)
    return html if html.isascii() else html.replace(ISOLATE, "<bdi>").replace(END_ISOLATE, "</bdi>")


@lru_cache(maxsize=4096)
def _render_link(link: Link, url: str | None) -> str:
    attribute = f'href="{escape_html(url)}"' if url else f'data-name="{escape_html(link.name)}"'
    return f'<a class="name" {attribute}>{escape_html(link.label)}</a>'


def _render_span(span: Span) -> str:
    if isinstance(span, StyleMark):
        return (_SECRET_TAGS if span.style == "secret" else (f"</{span.style}>", f"<{span.style}>"))[span.is_start]
    if isinstance(span, InlineCode):
        return f"<code>{escape(span.text)}</code>"
    if isinstance(span, WebLink):
        return f'<a href="{escape(span.url)}" rel="noopener noreferrer" target="_blank">{escape(span.label)}</a>'
    return escape(span)


def escape_html(text: str) -> str:
    """Return `text` escaped for HTML. Most text needs no change, and `escape` would still create a `Markup`."""
    return escape(text) if "'" in text or '"' in text or "&" in text or "<" in text or ">" in text else text
