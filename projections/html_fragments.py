"""The HTML of log entries, paragraphs and list items. A document has thousands, for which Jinja macros are too slow.

Every value from a user must pass through a function of `text.html`.
"""

from collections.abc import Callable, Iterable

from markupsafe import Markup

from .pictures import make_picture_link_name
from .recap.model import Note, Paragraph, Period, Section
from .text.escaping import escape_control_characters
from .text.html import SECRET_BADGE, LinkResolver, escape_html, render_inline_text, render_text_blocks
from .text.spans import UserText
from .views.log import Passage, format_line_changes
from .views.state_diff import apply_field_labels
from .wording import Wording

_SECRET_PREFIX = SECRET_BADGE + " "


def render_passage(
    wording: Wording, entry: Passage, resolve_link: LinkResolver | None = None, caller: Callable[[], str] = str
) -> Markup:
    """Return the log `entry` without its heading, with its number, reason and secret badge if it has them.

    The HTML that `caller` returns is appended. In a template, that is the body of a `call` block.
    """
    return Markup(render_passage_text(wording, entry, resolve_link, caller()))


def render_passage_text(wording: Wording, entry: Passage, resolve_link: LinkResolver | None, suffix: str = "") -> str:
    """Return the result of `render_passage` as a plain string, with the HTML `suffix` at the end of its element."""
    parts = ['<div class="passage secret">' if entry["secret"] else '<div class="passage">']
    if entry["entry"]:
        parts.append(f'<span class="number">{entry["entry"]:d}</span>')
    prefix = _SECRET_PREFIX if entry["secret"] else ""
    for line in entry["lines"]:
        parts.append(render_text_blocks(line["text"], resolve_link, prefix))
        prefix = ""
        for text in format_line_changes(wording, line, apply_field_labels):
            parts.append(f'<p class="changes">{render_inline_text(text)}</p>')
    if "pictures" in entry:
        parts += map(render_picture_placeholder, entry["pictures"])
    if entry["why"]:
        reason = render_inline_text(UserText(entry["why"]), resolve_link)
        parts.append(f'<p class="why">{"The GM overrules" if entry["forced"] else "Why"}: {reason}</p>')
    parts.append(f"{suffix}</div>\n")
    return "\n".join(parts)


def render_picture_placeholder(picture_id: str) -> Markup:
    """Return the element whose content the table page replaces with the picture `picture_id`."""
    return Markup('<attached-picture data-key="{}">(picture)</attached-picture>').format(picture_id)


def make_section_anchor(section: Section) -> str:
    """Return the `id` of `section` on a page of the site."""
    return section.title.lower().replace(" ", "-")


def render_section(section: Section, heading_tag: str, resolve_link: LinkResolver, has_anchor: bool = False) -> Markup:
    """Return `section` as a list under a `heading_tag` element, with an `id` if `has_anchor`, or "" if it is empty."""
    if not section.items:
        return Markup()
    title, anchor = map(escape_html, map(escape_control_characters, (section.title, make_section_anchor(section))))
    attribute = f' id="{anchor}"' if has_anchor else ""
    lines = [f'<section class="facts"{attribute}><{heading_tag}>{title}</{heading_tag}>', "<ul>"]
    for item in section.items:
        label = item.label and f"<b>{render_inline_text(item.label, resolve_link)}{item.colon}</b> "
        lines.append(f"<li>{label}{render_inline_text(item.text, resolve_link)}</li>")
    return Markup("\n".join([*lines, "</ul></section>\n"]))


def render_story(periods: Iterable[Period], heading_tag: str, resolve_link: LinkResolver | None) -> Markup:
    """Return the paragraphs of `periods`, with each heading in a `heading_tag` element."""
    parts = []
    for heading, paragraphs in periods:
        parts.append(render_time_heading(heading, heading_tag, resolve_link))
        parts += [render_paragraph(paragraph, resolve_link) for paragraph in paragraphs]
    return Markup("".join(parts))


def render_time_heading(heading: str, tag: str, resolve_link: LinkResolver | None = None) -> str:
    """Return the `heading` of a period as a `tag` element, or "" if it is empty."""
    return heading and f'<{tag} class="time-heading">{render_inline_text(heading, resolve_link)}</{tag}>\n'


def render_paragraph(paragraph: Paragraph, resolve_link: LinkResolver | None) -> str:
    """Return a recap's `paragraph` as an element, followed by the pictures of a note."""
    if isinstance(paragraph, Note):
        return _render_note(paragraph, resolve_link)
    phrases = [f'<span class="{tone}">{render_inline_text(text, resolve_link)}</span> ' for text, tone, _ in paragraph]
    return f"<p>{''.join(phrases)}</p>\n"


def _render_note(note: Note, resolve_link: LinkResolver | None) -> str:
    prefix = _SECRET_PREFIX if note.secret else ""
    if note.speaker:
        prefix = Markup(f"{prefix}<cite>{render_inline_text(note.speaker)}</cite> ")
    html = ""
    if note.text:
        html = f"<blockquote>{render_text_blocks(note.text, resolve_link, prefix)}</blockquote>\n"
        prefix = SECRET_BADGE if note.secret else ""
    for picture_id in note.pictures:
        if resolve_link and (url := resolve_link(make_picture_link_name(picture_id))):
            html += _render_picture(url, prefix)
    return html


def _render_picture(url: str, caption_html: str) -> str:
    """Return the figure of the picture at `url`. A picture in a file of its own links to its full size."""
    image = f'<img src="{escape_html(url)}" alt="Attached picture">'
    content = image if url.startswith("data:") else f'<a href="{escape_html(url)}">{image}</a>'
    return f'<figure class="picture">{caption_html and f"<figcaption>{caption_html}</figcaption>"}{content}</figure>\n'
