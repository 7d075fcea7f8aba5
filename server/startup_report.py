"""The links that `serve` prints, as JSON data and as lines of text."""

from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import Any, TypedDict

from campaign_journal.journals import Journal, JournalError
from campaign_journal.journals.storage import is_postgres_url

from .hosting import CampaignHost, build_campaign_path
from .journal_host import JournalHost
from .key_records import KEY_TABLE, MemoryKeyRecord
from .tokens import GM, PLAYERS, TOKEN_VARIABLES, Principal, TokenManager

MAX_CONCURRENT_READS = 4
STALL_TIMEOUT = 5  # Seconds without any journal being read, after which the remaining ones are reported as busy.


Report = tuple[dict[str, Any], list[str]]


class CampaignLinks(TypedDict):
    url: str
    gm: str
    players: str
    seats: dict[str, str]  # By character name.


def build_startup_report(host: CampaignHost, includes_all_links: bool) -> Report:
    """Return the links of `host`. Only if `includes_all_links` are the journals under the prefix opened, for theirs."""
    token_manager, names = host.token_manager, host.list_names()
    campaigns, errors = _read_hosted_links(host, names) if includes_all_links else ({}, {})
    data: dict[str, Any]
    if isinstance(host, JournalHost):
        journal = root.watcher.journal if (root := host.get_root_campaign()) else None
        links = _build_campaign_links(host.url, token_manager, journal)
        data = dict(links)
        campaigns |= {host.root_name: links} if journal else {}
        rows = [("GM", links["gm"]), ("Spectators", links["players"]), *links["seats"].items()]
        lines = [
            f"Serving {journal.status()['title']}. Ctrl-C stops it."
            if journal
            else "There is no campaign here yet. Open the GM's link to start one. Ctrl-C stops the server.",
            *(f"  {f'{name}:':<12} {link}" for name, link in rows),
        ]
        if names:
            lines.append(f"Under Campaigns, the GM's page also has: {', '.join(names)}.")
    else:
        data = {"url": host.url, "host": _format_link(host.url, token_manager, GM)}
        lines = [
            f"Serving {len(names):,} campaign{'' if len(names) == 1 else 's'}. Ctrl-C stops the server.",
            f"  Host: {data['host']}",
            "The host's page starts and uploads campaigns, and has the link of each one's GM.",
        ]
        if ignored := [f"${variable}" for variable in TOKEN_VARIABLES.values() if host.environment.get(variable)]:
            lines.append(f"Ignoring {' and '.join(ignored)}: each campaign has its own tokens.")
    if isinstance(token_manager.record, MemoryKeyRecord):
        lines.append(f"These links last only until it stops, since {token_manager.key_directory} cannot be written.")
    elif token_manager.key_file and is_postgres_url(host.registry.location):
        lines.append(f"These links work only on this computer's servers, since this role cannot use {KEY_TABLE}.")
    return data | {"campaigns": campaigns, "errors": errors}, lines


def build_revocation_report(host: CampaignHost, name: str, token_manager: TokenManager) -> Report:
    """Return the link that replaces the revoked GM's link of the campaign `name`, or the root's if `name` is empty."""
    link = token_manager.build_link(host.url + build_campaign_path(name), GM)
    if name:
        return {"campaign": name, "gm": link}, [
            f"The GM's link of {name} was revoked. This is the new one:",
            f"  {link}",
        ]
    key, role = ("gm", "GM") if isinstance(host, JournalHost) else ("host", "host")
    return {key: link}, [f"The {role}'s link was revoked. This is the new one:", f"  {link}"]


def _format_link(url: str, token_manager: TokenManager, principal: Principal) -> str:
    """Return the link of `principal`. A token from the environment is not shown, since output may be logged."""
    if principal in token_manager.environment_tokens:
        return f"{url}#token=${token_manager.token_variables[principal]}"
    return token_manager.build_link(url, principal)


def _build_campaign_links(url: str, token_manager: TokenManager, journal: Journal | None) -> CampaignLinks:
    """Return every link of the campaign at `url`. Without a `journal` there are no seats."""
    characters = journal.load_history().state.characters.values() if journal else ()
    return {
        "url": url,
        "gm": _format_link(url, token_manager, GM),
        "players": _format_link(url, token_manager, PLAYERS),
        "seats": {character.name: token_manager.build_link(url, character.id) for character in characters},
    }


def _read_hosted_links(host: CampaignHost, names: list[str]) -> tuple[dict[str, CampaignLinks], dict[str, str]]:
    """Return the links of each of the campaigns `names` of `host`, and the error of each unreadable one, by name."""

    def read_links(name: str) -> CampaignLinks:
        token_manager = host.create_token_manager()
        with host.open_journal(name) as journal:
            token_manager.load_key(journal, name)
            return _build_campaign_links(host.url + build_campaign_path(name), token_manager, journal)

    executor = ThreadPoolExecutor(MAX_CONCURRENT_READS)
    futures = {name: executor.submit(read_links, name) for name in names}
    pending = set(futures.values())
    while pending and (done := wait(pending, STALL_TIMEOUT, FIRST_COMPLETED).done):
        pending -= done
    executor.shutdown(wait=False, cancel_futures=True)
    links, errors = {}, {}
    for name, future in futures.items():
        try:
            if future in pending:
                errors[name] = "It is busy. It will be served as soon as it can be read."
            else:
                links[name] = future.result()
        except JournalError as error:
            errors[name] = str(error)
    return links, errors
