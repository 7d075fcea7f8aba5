"""The page's dialogs: a value's history, a game session, topics, search results, and the links."""

from collections import deque
from collections.abc import Iterable
from ipaddress import ip_address
from itertools import islice
from urllib.parse import urlsplit

import segno
from markupsafe import Markup

from campaign_journal.domain.fields import format_value
from campaign_journal.journals.parsing.queries import About, Search, Why
from campaign_journal.journals.query_service import QueryService, find_session_start, read_session_slots

from ..tokens import GM, PLAYERS, Principal, TokenManager
from .log_window import render_rows
from .rendering import compute_content_key, render_template

PAGE_SIZE = 100


def _take_latest[T](items: Iterable[T], limit: int) -> tuple[list[T], int]:
    """Return the last `limit` of `items`, latest first, and the limit to request next, or 0 if there are no more."""
    latest_items = deque(items, limit + 1)
    return list(reversed(latest_items))[:limit], limit * 5 if len(latest_items) > limit else 0


def render_field_history(service: QueryService, name: str, field: str, limit: int, form: Markup | None) -> Markup:
    """Render the latest `limit` changes to `field` of character `name`, below `form`, which adjusts it."""
    view = service.execute_query(Why(name=name, field=field))
    changes, next_limit = _take_latest(view["changes"], limit)
    label = service.wording.format_label(view["field"])
    return render_template(
        "lookups.html#render_field_history",
        view=view,
        label=label,
        changes=changes,
        next_limit=next_limit,
        form=form,
        format_value=format_value,
    )


def render_session(service: QueryService, number: int | None, page: int) -> Markup:
    """Render page `page`, counted from 0, of game session `number`, or of the current session for None."""
    history, current_number = service.history, service.state.session
    number = current_number if number is None else number
    state, slots = read_session_slots(history, number)
    visible = (slot for slot in slots if any(service.filter_slots([slot])))
    for slot in islice(visible, page * PAGE_SIZE):
        slot.apply(state)
    page_slots, next_slot = list(islice(visible, PAGE_SIZE)), next(visible, None)
    if not next_slot and number < current_number:
        last = find_session_start(history, number + 1) - 1
    else:
        last = next_slot.place[0] - 1 if next_slot else history.head
    entries = (
        list(history.iter_entries(page_slots[0].place[0], max(last, page_slots[-1].place[0]))) if page_slots else []
    )
    keyed_rows = [(compute_content_key(row.html), row) for row in render_rows(service, state, page_slots, entries)]
    context = {"number": number, "last_session": current_number, "page": page, "has_next_page": bool(next_slot)}
    return render_template("lookups.html#render_session", rows=keyed_rows, **context)


def render_quests(service: QueryService) -> Markup:
    """Render the list of quests."""
    quests = service.create_search_reader().build_catalogue().list_quests()
    return render_template("memory.html#render_quests", quests=quests, is_gm=not service.audience.is_players)


def render_topics(service: QueryService) -> Markup:
    """Render the list of topics."""
    topics = service.create_search_reader().build_catalogue().list_topics()
    return render_template("memory.html#render_topics", topics=topics, is_gm=not service.audience.is_players)


def render_subject(service: QueryService, name: str, limit: int) -> Markup:
    """Render the topic, quest or character `name`, with the latest `limit` entries about it."""
    view = service.execute_query(About(name=name))
    mentions, next_limit = _take_latest(view["entries"], limit)
    is_gm = not service.audience.is_players
    return render_template(
        "memory.html#render_subject", view=view, mentions=mentions, next_limit=next_limit, is_gm=is_gm
    )


def render_search(service: QueryService, words: str, limit: int) -> Markup:
    """Render the search form, and the latest `limit` entries that contain all of `words`."""
    matches = service.execute_query(Search(words=words))["entries"] if words.strip(' "') else ()
    mentions, next_limit = _take_latest(matches, limit)
    return render_template("memory.html#render_search", words=words, mentions=mentions, next_limit=next_limit)


def _is_loopback(url: str) -> bool:
    """Return whether the host of `url` is a loopback address."""
    try:
        host = urlsplit(url).hostname or "localhost"
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def render_links(
    service: QueryService,
    token_manager: TokenManager,
    server_url: str,
    page_url: str,
    renewed: Principal | None = None,
    include_inactive: bool = False,
) -> Markup:
    """Render every link with its QR code, on the GM's address `page_url`, or on `server_url` if that is loopback.

    Stashes and dead or retired characters are listed only with `include_inactive`, or as the `renewed` principal.
    """
    state = service.state
    inactive_ids = {
        id
        for id, character in state.characters.items()
        if state.has_flag(character, "stash") or state.get_absence_reason(character) in ("dead", "retired")
    }
    omitted_ids = set() if include_inactive else inactive_ids - {renewed}
    url = server_url if _is_loopback(page_url) else page_url
    names_by_principal: dict[Principal, str] = {
        id: character.name for id, character in state.characters.items() if id not in omitted_ids
    }
    names_by_principal[PLAYERS], names_by_principal[GM] = "Spectators", "The GM"
    link_views = []
    for principal, name in names_by_principal.items():
        link = token_manager.build_link(url, principal)
        qr_code = segno.make_qr(link).svg_data_uri(light="white")
        link_views.append(
            {
                "principal": principal,
                "name": name,
                "url": link,
                "qr": qr_code,
                "is_from_environment": principal in token_manager.environment_tokens,
            }
        )
    return render_template(
        "lookups.html#render_links",
        links=link_views,
        is_loopback=_is_loopback(url),
        renewed_principal=renewed,
        has_inactive=bool(omitted_ids),
    )
