"""The verbs that read. To add one, declare it here: the command line, `answer`, completion and HTTP then have it.

A query imports its projection when it runs, to keep the other projections out of start-up.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, override

from campaign_journal.domain.arguments import Choice, Flag, Label, Name, Names, Number, TopicName
from campaign_journal.domain.command import GM_ONLY
from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.fields import format_value
from campaign_journal.domain.shared_fields import find_field_owner
from campaign_journal.domain.state import CharacterRef
from campaign_journal.domain.text import normalize_name
from campaign_journal.projections.views import sheets, state_diff
from campaign_journal.projections.views.log import FormattedEntry, LogEntry, format_log, join_log_entries
from campaign_journal.projections.views.log_filter import (
    LOG_SUMMARY,
    build_selected_entries,
    filter_log,
    search_log_summaries,
)
from campaign_journal.projections.visibility import Audience

from ..query_service import ALL_SESSIONS, QueryService
from ..recaps import RECAP_FORMATS, render_recap
from ..rule_updates import find_rules_update, format_rules_update
from .parser import find_verb
from .query import FieldName, PublicQuery, Query, SessionOption, SessionOptions, VerbName

if TYPE_CHECKING:
    from campaign_journal.projections.search import formatting
    from campaign_journal.projections.views import field_history
    from campaign_journal.projections.views.audit import AuditRecord

QUERIES: dict[str, type[Query]] = {}
"""Every query by its verb, in the order in which help lists them."""


def register_query[Q: Query](query_type: type[Q]) -> type[Q]:
    """Add `query_type` to `QUERIES`, and return it."""
    QUERIES[query_type.verb] = query_type
    return query_type


def _resolve_verb(text: str | None, service: QueryService) -> str | None:
    """Return the verb that `text`, the value of `--verb`, names or is an alias of. Return None if it is not given."""
    return find_verb(text.split(), service.ruleset)[0].verb if text else None


class HouseRules(PublicQuery):
    """The current value of each house rule."""

    # Not registered: `rule` with arguments is a command, so `parse_request` selects this query itself.
    verb = example = "rule"

    @override
    def fetch_data(self, service: QueryService) -> dict[str, int]:
        ruleset = service.ruleset
        return {name: ruleset.get_house_rule(service.state, name) for name in ruleset.all_house_rules}

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        return [f"{name}={format_value(value)}" for name, value in self.fetch_data(service).items()]


@register_query
class Status(PublicQuery):
    """The clock, who has yet to act, what is pending, and supplies."""

    verb = example = "status"
    is_cached = True

    @override
    def fetch_data(self, service: QueryService) -> dict[str, Any]:
        view = sheets.build_status_view(service.wording, service.state, service.audience.is_players)
        if not service.audience.is_players and (update := find_rules_update(service.history)):
            view |= {"rules_update": update, "lines": [*view["lines"], f"  {format_rules_update(update)}"]}
        return view

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        return list(self.fetch_data(service)["lines"])


@register_query
class Sheet(PublicQuery):
    """Character sheets, now or at any past entry."""

    verb = "sheet"
    example = "sheet Mira"
    is_cached = True

    names: Annotated[tuple[CharacterRef, ...], Names("NAMES")] = ()
    at: Annotated[int | None, Number("--at N", "Just after entry N, in the corrected history."), GM_ONLY] = None
    as_recorded: Annotated[bool, Flag("--as-recorded", "With --at: as the table saw it then."), GM_ONLY] = False

    @override
    def fetch_data(self, service: QueryService) -> sheets.SheetsView:
        if self.as_recorded and self.at is None:
            raise UsageError("--as-recorded needs an entry: sheet --at 14 --as-recorded")
        state = service.get_state_after(self.at, self.as_recorded).with_later_names(service.state)
        return sheets.build_sheets_view(service.wording, state, self.names)

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        return sheets.format_sheets(service.wording, self.fetch_data(service))


@register_query
class Log(SessionOptions, PublicQuery):
    """The corrected history of the current game session."""

    verb = "log"
    example = "log --all --who Mira"
    paged_key = "entries"
    is_chronological = True

    who: Annotated[str | None, Name("--who NAME", "Only entries about one character or speaker.")] = None
    verb_filter: Annotated[str | None, VerbName("--verb VERB", "Only entries of one verb.")] = None
    grep: Annotated[str | None, Label("--grep TEXT", "Only entries that mention some text, in any case.")] = None

    @override
    def fetch_data(self, service: QueryService) -> dict[str, Iterator[LogEntry]]:
        if not (self._uses_summaries and self.grep):
            state, slots = service.walk_session(self.selected_session)
            verb = _resolve_verb(self.verb_filter, service)
            entries = filter_log(service.wording, state, slots, service.state, who=self.who, verb=verb, text=self.grep)
            return {"entries": entries}
        return {
            "entries": (
                log_entry
                for block, matches in self._search_summaries(service)
                for log_entry in build_selected_entries(service.wording, *service.walk_block(block), matches)
            )
        }

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        if not self._uses_summaries:
            return format_log(service.wording, self.fetch_data(service)["entries"])
        return join_log_entries(entry for _, matches in self._search_summaries(service) for entry in matches.values())

    @property
    def _uses_summaries(self) -> bool:
        """Whether the cached text of the log can answer this query, which would otherwise render every entry."""
        return self.who is None and self.selected_session == ALL_SESSIONS and bool(self.grep or not self.verb_filter)

    def _search_summaries(self, service: QueryService) -> Iterator[tuple[int, dict[int, FormattedEntry]]]:
        summaries = service.read_summaries(LOG_SUMMARY)
        return search_log_summaries(summaries, _resolve_verb(self.verb_filter, service), self.grep or "")


@register_query
class Why(PublicQuery):
    """Each change that made a value what it is."""

    verb = "why"
    example = "why Mira str"
    paged_key = "changes"
    is_chronological = True

    name: Annotated[CharacterRef, Name("NAME")]
    field: Annotated[str, FieldName("FIELD")]

    @override
    def fetch_data(self, service: QueryService) -> field_history.FieldHistory:
        from campaign_journal.projections.block_summaries import format_field_summary_name
        from campaign_journal.projections.views.field_history import deserialize_history_item, may_affect_field

        state = service.state
        field = service.ruleset.get_field(state, normalize_name(self.field))
        character = find_field_owner(state, self.name, field.name, field.shared)
        is_party_field = field.shared and (field.name in state.custom_fields or state.is_party_reference(self.name))
        changed_fields = service.read_summaries("changed")
        blocks = [block for block, changed in changed_fields if may_affect_field(changed, character.id, field)]
        summaries = service.read_summaries(format_field_summary_name(character.id, field), blocks)
        changes = (deserialize_history_item(*step) for _, steps in summaries for step in steps)
        if is_party_field:  # The first character's arrival is listed even if the value stays empty.
            changes = (change for change in changes if change["before"] or change["total"])
        return {
            "name": sheets.PARTY_NAME if is_party_field else character.name,
            "field": field.name,
            "value": field.get_display_value(character, state),
            "changes": changes,
        }

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        from campaign_journal.projections.views.field_history import format_field_history

        return format_field_history(self.fetch_data(service))


@register_query
class Diff(Query):
    """The net change from just after entry A to entry B, or to now.

    On the command line, diff --with FILE compares the sheets with those of another journal or JSONL export.
    """

    verb = "diff"
    example = "diff 14 30"

    a: Annotated[int, Number("A")]
    b: Annotated[int | None, Number("B")] = None

    @override
    def fetch_data(self, service: QueryService) -> state_diff.StateDiff:
        return state_diff.diff_states(service.wording, service.get_state_after(self.a), service.get_state_after(self.b))

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        heading = f"From entry {self.a} to {'now' if self.b is None else f'entry {self.b}'}"
        lines = state_diff.format_state_diff(service.wording, self.fetch_data(service)) or ["No sheet differs."]
        return [heading, *(f"  {line}" for line in lines)]


@register_query
class Audit(SessionOptions, Query):
    """The record as written: who, when, whose dice, and every correction."""

    verb = "audit"
    example = "audit --session 2"
    paged_key = "entries"
    is_chronological = True

    entry: Annotated[int | None, Number("--entry N", "Only entry N and its corrections, from any game session.")] = None
    who: Annotated[str | None, Name("--who NAME", "Only entries about one character or speaker.")] = None
    user: Annotated[str | None, Label("--user USER", "Only entries that one user typed.")] = None
    verb_filter: Annotated[str | None, VerbName("--verb VERB", "Only entries of one verb.")] = None

    @override
    def fetch_data(self, service: QueryService) -> dict[str, Iterator[AuditRecord]]:
        from campaign_journal.projections.views.audit_filter import AuditFilter, iter_correction_history

        verb = _resolve_verb(self.verb_filter, service)
        audit_filter = AuditFilter(service.history, self.who, self.user, verb)
        if self.entry is None:
            records = service.audit_session(self.selected_session, audit_filter.matches_entry)
        else:
            first, last = service.find_entry_range(ALL_SESSIONS if self.session is None else self.selected_session)
            entries = [
                entry for entry in iter_correction_history(service.history, self.entry) if first <= entry.n <= last
            ]
            records = service.audit_entries(entries, audit_filter.matches_entry)
        return {"entries": audit_filter.check_person_exists(records)}

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        from campaign_journal.projections.views.audit import format_audit

        return format_audit(self.fetch_data(service)["entries"])


@register_query
class Stats(SessionOptions, PublicQuery):
    """Dice against expectation, and totals, for the whole campaign."""

    verb = "stats"
    example = "stats --who Mira"

    session: SessionOption = ALL_SESSIONS
    who: Annotated[str | None, Name("--who NAME", "Only one character or speaker.")] = None

    @override
    def fetch_data(self, service: QueryService) -> dict[str, Any]:
        from campaign_journal.projections.views.statistics import StatisticsAccumulator

        statistics = StatisticsAccumulator(service.wording)
        if self.selected_session == ALL_SESSIONS:
            statistics.merge_counts(counts for _, counts in service.read_summaries("tally"))
        else:
            for slot in service.walk_session(self.selected_session)[1]:
                statistics.add_slot(slot)
        return statistics.build_view(service.state, self.who)

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        from campaign_journal.projections.views.statistics import format_statistics

        return format_statistics(self.fetch_data(service))


@register_query
class Recap(SessionOptions, PublicQuery):
    """Tell a game session as a story. It is safe for players."""

    verb = "recap"
    example = "recap --session 3"

    format: Annotated[str | None, Choice("--format FORMAT", RECAP_FORMATS)] = None
    brief: Annotated[bool, Flag("--brief", "Only the brief: at most 150 words.")] = False
    gm: Annotated[bool, Flag("--gm", "Add secrets, reasons and corrections."), GM_ONLY] = False

    @override
    def resolve_audience(self, requester: Audience) -> Audience:
        if self.gm and self.players:
            raise UsageError("Give --gm or --players, not both.")
        return Audience.GM if self.gm and not self.brief else Audience.PLAYERS

    @override
    def fetch_data(self, service: QueryService) -> dict[str, Any]:
        format = "md" if self.format is None else self.format
        return {"format": format, "parts": render_recap(service, self.selected_session, format, self.brief)}

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        parts = render_recap(service, self.selected_session, self.format or "text", self.brief)
        return [line for part in parts for line in part.splitlines()]


@register_query
class About(PublicQuery):
    """All that is known of a person, a place, a quest or a character, in story order."""

    verb = "about"
    example = "about Aldith"

    name: Annotated[str, TopicName("NAME", is_variadic=True)]

    @override
    def fetch_data(self, service: QueryService) -> formatting.TopicDetails:
        return service.create_search_reader().describe_topic(self.name)

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        from campaign_journal.projections.search.formatting import format_topic_details

        return format_topic_details(self.fetch_data(service))


@register_query
class Topics(PublicQuery):
    """The quests, and all that has been linked to, described or visited."""

    verb = example = "topics"

    @override
    def fetch_data(self, service: QueryService) -> dict[str, Any]:
        catalogue = service.create_search_reader().build_catalogue()
        return {"topics": catalogue.list_topics(), "quests": catalogue.list_quests()}

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        from campaign_journal.projections.search.formatting import format_topic_list

        data = self.fetch_data(service)
        return format_topic_list(data["topics"], data["quests"])


@register_query
class Search(PublicQuery):
    """Find what people wrote, whatever its case or accents."""

    verb = "search"
    example = "search drowned bell"
    paged_key = "entries"
    is_chronological = True

    words: Annotated[str, Label("WORDS", is_variadic=True)]

    @override
    def fetch_data(self, service: QueryService) -> dict[str, Iterator[formatting.Mention]]:
        return {"entries": service.create_search_reader().search_text(self.words.replace('"', " ").split())}

    @override
    def render_lines(self, service: QueryService) -> Iterable[str]:
        from campaign_journal.projections.search.formatting import format_mentions

        return format_mentions(self.fetch_data(service)["entries"], "Nothing that was written has all of those words.")
