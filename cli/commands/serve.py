"""The `serve` command, which serves one journal, or every campaign of a directory or a database, over HTTP."""

import os
import sys
from contextlib import closing, suppress
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any

import click

from campaign_journal.domain.errors import UsageError, build_missing_extra_error
from campaign_journal.journals.campaign_registry import JournalAddress, is_registry_location, open_registry

from ..context import CliContext, declare_command
from ..output import print_result

if TYPE_CHECKING:
    from campaign_journal.server.tokens import TokenManager


@declare_command("serve --host 0.0.0.0 --port 8020", "serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets phones on your network in.")
@click.option("--port", default=8020, show_default=True, type=click.IntRange(0, 65535), help="0 takes any free one.")
def serve_journal(cli_context: CliContext, host: str, port: int) -> None:
    """Serve the table page and the HTTP API, until Ctrl-C.

    It prints a link for the GM, one for spectators and one for each character. They survive a restart.
    With no journal yet, the GM starts a campaign from the page.
    If -j is a directory, or a PostgreSQL URL with no -c, it serves every campaign there, and prints the host's link.
    """
    try:
        from campaign_journal.server.http_server import create_listener, get_listener_url, serve_until_interrupted
        from campaign_journal.server.journal_host import JournalHost
        from campaign_journal.server.registry_host import RegistryHost
        from campaign_journal.server.startup_report import build_revocation_report, build_startup_report
    except ImportError:
        raise build_missing_extra_error("serve", "server") from None

    def print_report(data: dict[str, Any], lines: list[str]) -> None:
        print_result(cli_context.json, data, lines)
        sys.stdout.flush()

    def print_new_link(name: str, token_manager: TokenManager) -> None:
        with suppress(OSError):  # A closed standard output must not fail the request that revoked the link.
            print_report(*build_revocation_report(campaign_host, name, token_manager))

    if not host.strip():  # An unset shell variable must not bind the server to every interface.
        raise UsageError("--host is empty. Leave it out, or for every network type: --host 0.0.0.0")
    address = JournalAddress(cli_context.location, cli_context.campaign)
    with create_listener(host, port) as listener:
        url = get_listener_url(listener)
        campaign_host = (
            RegistryHost(open_registry(address.location, user=cli_context.user), os.environ, url)
            if is_registry_location(*address)
            else JournalHost(address, os.environ, url, user=cli_context.user)
        )
        with closing(campaign_host):
            data, lines = build_startup_report(campaign_host, includes_all_links=cli_context.json)
            if ip_address(listener.getsockname()[0]).is_loopback:
                lines.append("Only this computer can open them. For phones on your network: serve --host 0.0.0.0")
            else:
                lines.append("This is plain HTTP. Beyond a network that you trust, put a TLS proxy in front of it.")
            print_report(data, lines)
            campaign_host.on_gm_token_change = print_new_link
            serve_until_interrupted(campaign_host, listener)
