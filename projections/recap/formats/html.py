"""Rendering a recap as one self-contained HTML file."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import batched

from markupsafe import Markup
from msgspec import Struct

from campaign_journal.domain.state import State
from campaign_journal.domain.text import normalize_name

from ...html_fragments import render_passage_text
from ...pictures import parse_picture_link_name
from ...templating import get_template_environment
from ...text.escaping import escape_control_characters
from ...text.html import LinkResolver, escape_html, render_inline_text
from ...views.log import Passage, build_log_lines, format_log_heading
from ...views.sheets import build_sheets_view
from ...wording import Wording
from ..model import DICE_TITLE, Recap
from ..prepared_slot import BATCH_SIZE, PreparedSlot, SlotBatch
from ..style import RecapStyle
from .charts import HEIGHT, WIDTH, build_charts, build_histogram
from .timeline import Timeline


class _LogItem(Struct, frozen=True):
    """One entry of the full log. Its links are resolved after the last slot, when the topics have their anchors."""

    session: int
    heading: str  # Empty unless it differs from the last one.
    time_after: str  # The game time, as HTML. It is for recap.js.
    passage: Passage


class HtmlRenderer:
    """Collects the log and the timeline of the slots that follow `state`, and renders them with their recap."""

    def __init__(self, style: RecapStyle, state: State) -> None:
        self._wording, self._state, self._timeline = style.wording, state.copy(), Timeline(style, state.copy())
        self._log_items: list[_LogItem] = []
        self._clock = state.get_clock()  # After the last slot.
        self._time = self._format_time()
        self._last_heading = ""

    def observe_batches(self, batches: Iterable[SlotBatch]) -> Iterator[SlotBatch]:
        """Yield each of `batches` after adding its slots."""
        for batch in batches:
            for prepared in batch:
                self._timeline.add_slot(prepared)
            self._log_items += map(self._build_log_item, batch)
            yield batch

    def _build_log_item(self, prepared: PreparedSlot) -> _LogItem:
        """Apply `prepared` to the state, and return its item."""
        wording, state, slot = self._wording, self._state, prepared.slot
        heading = format_log_heading(wording, self._clock, wording.get_location(state, prepared.character_ids))
        if heading == self._last_heading:
            heading = ""
        self._last_heading = heading or self._last_heading
        passage: Passage = {
            "entry": slot.n or None,
            "lines": build_log_lines(wording, state, slot, prepared.character_ids),
            "secret": prepared.is_secret,
            "forced": slot.command.force,
            "why": slot.command.why,
        }
        if prepared.picture_ids:
            passage["pictures"] = prepared.picture_ids
        if (clock := state.get_clock()) != self._clock:
            self._clock = clock
            self._time = self._format_time()
        return _LogItem(state.session, heading, self._time, passage)

    def _format_time(self) -> str:
        return escape_html(escape_control_characters(self._wording.format_time(self._clock)))

    def _render_log(self, resolve_link: LinkResolver) -> Iterator[Markup]:
        """Yield the log's HTML in chunks, since each copy of the whole would take fresh memory."""
        for items in batched(self._log_items, BATCH_SIZE, strict=False):
            yield Markup("".join([_render_log_item(self._wording, item, resolve_link) for item in items]))

    def render_document(self, recap: Recap, get_picture_url: Callable[[str], str | None]) -> str:
        """Return the HTML document for `recap`, which was built from the observed slots.

        `get_picture_url` returns the `data:` URL for a picture's id, or None to leave the picture out.
        """
        wording, state, timeline = self._wording, self._state, self._timeline
        timeline.complete_lists()
        macros = vars(get_template_environment().get_template("parts.html").module)
        anchors = {
            normalize_name(alias): f"#name-{number}"
            for number, (topic, _) in enumerate(recap.topic_references, 1)
            for alias in (topic["name"], *topic["aliases"])
        }

        @cache
        def resolve_link(name: str) -> str | None:
            picture_id = parse_picture_link_name(name)
            return get_picture_url(picture_id) if picture_id else anchors.get(normalize_name(name))

        character_charts = [
            (character.name, state.get_absence_reason(character), gauge_charts)
            for card_index, character in enumerate(state.characters.values())
            if (
                gauge_charts := build_charts(
                    timeline.gauges[card_index], timeline.step_count, timeline.death_steps.get(card_index)
                )
            )
        ]
        sheets = build_sheets_view(wording, state)["characters"]
        template = get_template_environment().get_template("recap.html")
        return template.render(
            recap=recap,
            href=resolve_link,
            render_session_links=_render_session_links,
            log=self._render_log(resolve_link),
            entry_count=timeline.step_count,
            cards=Markup().join(macros["render_sheet_card"](wording, sheet) for sheet in sheets),
            charts=character_charts,
            width=WIDTH,
            height=HEIGHT,
            dice_title=DICE_TITLE,
            histogram=build_histogram(recap.stats),
            data=timeline.get_script_data(),
        )


def _render_log_item(wording: Wording, item: _LogItem, resolve_link: LinkResolver) -> str:
    heading = item.heading and f'<p class="time-heading">{render_inline_text(item.heading)}</p>'
    passage = render_passage_text(wording, item.passage, resolve_link)
    return f'<li data-session="{item.session}" data-after="{item.time_after}">{heading}{passage}</li>\n'


def _render_session_links(sessions: list[int]) -> Markup:
    return Markup("".join([f'<a href="#session-{session:d}">{session:d}</a> ' for session in sessions]))
