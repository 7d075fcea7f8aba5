"""Servers of many campaigns on loopback. Import `serve_host` into a test module to use it."""

from contextlib import ExitStack, closing

import pytest
from support.serving import Client, ThreadedServer

from campaign_journal.journals.campaign_registry import JournalAddress, is_registry_location, open_registry
from campaign_journal.server.http_server import create_listener, get_listener_url
from campaign_journal.server.journal_host import JournalHost
from campaign_journal.server.registry_host import RegistryHost
from campaign_journal.server.startup_report import build_startup_report


def connect_to_link(link):
    """Return an API client for the address and the token in `link`."""
    return Client(*link.split("#token="))


class RunningHost:
    """A server for `address` in a thread, as `campaign serve` runs it. The `ExitStack` `stack` stops it."""

    def __init__(self, stack, address, environment, **options):
        listener = stack.enter_context(create_listener("127.0.0.1", 0))
        self.url = get_listener_url(listener)
        self.host = (
            RegistryHost(open_registry(address.location), environment, self.url, **options)
            if is_registry_location(*address)
            else JournalHost(address, environment, self.url)
        )
        stack.enter_context(closing(self.host))
        self.root_link = self.host.token_manager.build_link(self.url, "gm")
        self.http_server = ThreadedServer(self.host, listener)
        stack.callback(self.http_server.stop)

    def list_open_campaigns(self):
        return self.http_server.call_in_loop(self.host.pool.list_open_campaigns)

    def read_links(self):
        """Return what `serve --json` would print now."""
        return build_startup_report(self.host, includes_all_links=True)[0]


@pytest.fixture
def serve_host(tmp_path_factory):
    """Yield a function that starts a server for `-j location -c campaign`. The servers share a state directory."""
    state_environment = {"XDG_STATE_HOME": str(tmp_path_factory.mktemp("state"))}
    with ExitStack() as stack:

        def start_server(location, campaign=None, environment=None, **options):
            address = JournalAddress(location, campaign)
            return RunningHost(stack, address, state_environment | (environment or {}), **options)

        yield start_server
