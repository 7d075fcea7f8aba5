"""Builds the recap of a game session for one audience, and renders it in a format."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.text import format_list, truncate_text
from campaign_journal.domain.verbs import Session

from .query_service import ALL_SESSIONS, QueryService, SessionSelector, read_session_slots
from .writer import pause_garbage_collection

if TYPE_CHECKING:
    from campaign_journal.domain.corrections.history import Slot
    from campaign_journal.projections.recap.model import ListItem, Recap
    from campaign_journal.projections.recap.prepared_slot import SlotBatch
    from campaign_journal.projections.views.audit import AuditRecord

RECAP_FORMATS = ("md", "html", "discord", "text")


@pause_garbage_collection()
def render_recap(service: QueryService, session: SessionSelector, format: str, is_brief: bool = False) -> list[str]:
    """Return the recap of `session` in `format`: one text for each message in `discord`, and otherwise one text.

    If `is_brief`, return only the title and the brief of each game session.
    """
    if format not in RECAP_FORMATS:
        raise UsageError(f'There is no recap format "{truncate_text(format)}". Use {format_list(RECAP_FORMATS, "or")}.')
    corrections = None if service.audience.is_players else _find_session_corrections(service, session)
    walk = _SessionWalk(service, session)
    if format == "html" and not is_brief:
        return [_render_html_recap(walk, corrections)]
    model = walk.build_model(walk.batches, corrections, includes_net_changes=not is_brief)
    if is_brief:
        model = model._replace(is_brief=True, closing_sections=[])
    # Each format is imported on demand, to keep start-up short.
    if format == "html":
        from campaign_journal.projections.templating import get_template_environment

        return [get_template_environment().get_template("brief.html").render(recap=model)]
    if format == "discord":
        from campaign_journal.projections.recap.formats.discord import DiscordRenderer

        return DiscordRenderer().render_recap(model)
    if format == "md":
        from campaign_journal.projections.recap.formats.markdown import MarkdownRenderer

        return MarkdownRenderer().render_recap(model)
    from campaign_journal.projections.recap.formats.text import TextRenderer

    return TextRenderer().render_recap(model)


def build_recap_model(
    service: QueryService,
    session: SessionSelector,
    corrections: Iterable[AuditRecord] | None,
    includes_net_changes: bool = True,
) -> Recap:
    """Return the format-independent recap of `session`. `corrections` are audit records, or None for players.

    Unless `includes_net_changes`, its closing sections omit the net effect of corrections on the sheets.
    """
    walk = _SessionWalk(service, session)
    return walk.build_model(walk.batches, corrections, includes_net_changes)


class _SessionWalk:
    """One pass over `batches`, the visible slots of `session` with their links bound. `state` precedes them."""

    def __init__(self, service: QueryService, session: SessionSelector) -> None:
        from campaign_journal.projections.recap.link_binding import LinkBinder  # Kept out of start-up.
        from campaign_journal.projections.recap.prepared_slot import prepare_batches
        from campaign_journal.projections.recap.reveals import RevealCollector
        from campaign_journal.projections.views.statistics import StatisticsAccumulator

        self.service, self._session = service, session
        self.style = service.game.get_effective_game(service.state).recap
        state, slots = read_session_slots(service.history, session)
        self.state = state = service.filter_start_state(state)
        self._binder = LinkBinder(service.state, lambda: service.create_search_reader().build_catalogue())
        self._reveals = RevealCollector(service.wording, service.history, service.audience, self._binder)
        self._session_starts: list[int] = []
        slots = self._reveals.observe_slots(state.session, self._record_session_starts(slots))
        self._statistics = StatisticsAccumulator(self.style.wording)
        slots = self._count_dice(service.filter_slots(slots))
        self.batches = prepare_batches(self._binder.bind_slots(state.copy(), slots))

    def _count_dice(self, slots: Iterator[Slot]) -> Iterator[Slot]:
        """Yield the visible `slots`, and add them to `_statistics`. The whole campaign's counts are already stored."""
        if self._session == ALL_SESSIONS:
            self._statistics.merge_counts(counts for _, counts in self.service.read_summaries("tally"))
            yield from slots
            return
        for slot in slots:
            self._statistics.add_slot(slot)
            yield slot

    def _record_session_starts(self, slots: Iterable[Slot]) -> Iterator[Slot]:
        for slot in slots:
            if type(slot.command) is Session:
                self._session_starts.append(slot.place[0])
            yield slot

    def build_model(
        self, batches: Iterable[SlotBatch], corrections: Iterable[AuditRecord] | None, includes_net_changes: bool = True
    ) -> Recap:
        """Return the result of `build_recap_model`. `batches` must yield all of `self.batches`."""
        from campaign_journal.projections.recap.build import build_recap  # Kept out of start-up.
        from campaign_journal.projections.recap.corrections import iter_net_change_items

        service = self.service
        net_change_items: Iterable[ListItem] = ()
        if includes_net_changes:  # `build_recap` iterates after the last slot, when `_session_starts` is complete.
            first, last = service.find_entry_range(self._session)
            net_change_items = iter_net_change_items(
                service.wording, service.history, first, last, self._session_starts
            )
        is_whole_campaign, load_catalogue = self._session == ALL_SESSIONS, self._binder.load_catalogue
        recap = build_recap(
            self.style,
            self.state,
            batches,
            is_whole_campaign,
            self._statistics,
            load_catalogue,
            corrections,
            net_change_items,
        )
        return recap._replace(chapters=[*map(self._reveals.extend_chapter, recap.chapters)])


def _render_html_recap(walk: _SessionWalk, corrections: Iterable[AuditRecord] | None) -> str:
    """Return the HTML recap. Its story and its log share the slots of `walk`, which are decoded once."""
    from campaign_journal.projections.recap.formats.html import HtmlRenderer  # Kept out of start-up.

    from .pictures.embedding import build_data_url

    renderer = HtmlRenderer(walk.style, walk.state)
    model = walk.build_model(renderer.observe_batches(walk.batches), corrections)
    return renderer.render_document(model, partial(build_data_url, walk.service.history.reader))


def _find_session_corrections(service: QueryService, session: SessionSelector) -> Iterator[AuditRecord]:
    """Return the audit records of the corrections written during `session`, and of later ones that changed it."""
    history = service.history
    if session == ALL_SESSIONS:
        numbers = {*history.list_corrections()}
    else:
        numbers = {slot.n for slot in read_session_slots(history, session)[1] if len(slot.place) > 1}  # Inserts.
        for record in service.audit_session(session):
            numbers.update(record["corrected_by"], [record["entry"]] if "correction" in record["tags"] else [])
    return service.audit_entries(map(history.get_entry, sorted(numbers)))
