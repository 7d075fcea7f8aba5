"""Servers on loopback for tests, and a client for them. Import `serve` into a test module to use it."""

import asyncio
import json
import re
from contextlib import ExitStack, contextmanager
from random import Random
from threading import Event, Thread
from types import SimpleNamespace
from typing import override

import httpx
import pytest
from support.waiting import TIMEOUT, wait_until
from websockets.sync.client import connect

from campaign_journal.journals import Journal
from campaign_journal.server.app import create_app
from campaign_journal.server.http_server import Server, create_listener, get_listener_url
from campaign_journal.server.tokens import TokenManager

TOKENS = SimpleNamespace(gm="the-game-masters-token", player="the-token-of-the-players")
TOKEN_ENVIRONMENT = {"CAMPAIGN_GM_TOKEN": TOKENS.gm, "CAMPAIGN_PLAYER_TOKEN": TOKENS.player}
PARTY = "new Fen --rules murdham\nadd Mira str=9 agi=7 wit=8 fishing_kits=1\nadd Tor str=11 agi=8 wit=5\n"
PARTY_5E = """new Salt --rules 5e
add Oda class=wizard level=3 hp=17 str=8 int=17 skills=arcana
add Vex class=rogue hp=9
"""


class Client(httpx.Client):
    """An HTTP client for the API at `url` that sends `token`, if there is one."""

    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # A request fails if its connection is closed just as it is reused: by the server, after five idle seconds, or
        # by another thread, when the pool has too many idle ones.
        limits = httpx.Limits(keepalive_expiry=2, max_keepalive_connections=None)
        super().__init__(
            base_url=f"{url}api/", headers=headers, timeout=TIMEOUT, limits=limits, trust_env=False, verify=False
        )

    def get_json(self, path, expected_status=200, **params):
        """GET `path` with `params`, assert `expected_status`, and return the decoded body."""
        response = self.get(path, params=params)
        assert response.status_code == expected_status, response.text
        return response.json()

    def post_command(self, line=None, expected_status=200, **body):
        """POST `line` and `body` to /api/commands, assert `expected_status`, and return the decoded response."""
        response = self.post("commands", json=body if line is None else {"line": line, **body})
        assert response.status_code == expected_status, response.text
        return response.json()

    def post_form(self, path, expected_status=200, write=True, **fields):
        """POST `fields` to page route `path` as the page does, assert `expected_status`, and return the HTML."""
        form_data = {name: value if isinstance(value, list) else [str(value)] for name, value in fields.items()}
        response = self.post(f"page/{path}", json={"fields": form_data, "write": write})
        assert response.status_code == expected_status, response.text
        return response.text

    @contextmanager
    def open_feed(self, last_id=None):
        """Open the feed, resuming after `last_id`. Yield an iterator of its events, each a dict of its fields."""

        def parse_events(lines):
            while block := list(iter(lines.__next__, "")):
                fields = dict(line.split(": ", 1) for line in block if not line.startswith(":"))
                yield fields | {"data": json.loads(fields["data"])} if fields else {"event": "heartbeat"}

        with self.stream("GET", "events", headers={"Last-Event-ID": last_id} if last_id else {}) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            yield parse_events(response.iter_lines())


class ThreadedServer(Server):
    """Serves `app` on `listener` in a thread, until `stop` is called.

    It omits the sleeps of 0.1 seconds in uvicorn's main loop and shutdown, which would add a minute to the suite.
    """

    def __init__(self, app, listener):
        super().__init__(app)
        self._loop, self._stop_event = None, Event()
        self._thread = Thread(target=self.run, args=([listener],), daemon=True)
        self._thread.start()
        wait_until(lambda: self._loop or not self._thread.is_alive())

    @override
    async def main_loop(self):
        await self.on_tick(0)  # Sets the default response headers.
        self._loop = asyncio.get_running_loop()
        await asyncio.to_thread(self._stop_event.wait)

    @override
    async def shutdown(self, sockets=None):
        shutdown_task = asyncio.create_task(super().shutdown(sockets))
        while not shutdown_task.done():
            await asyncio.wait([shutdown_task], timeout=0.005)
            if not (self.server_state.connections or self.server_state.tasks):
                break

    def call_in_loop(self, function):
        """Return `function()`, called in the event loop's thread, where it can read the application's state."""

        async def call_function():
            return function()

        return asyncio.run_coroutine_threadsafe(call_function(), self._loop).result(TIMEOUT)

    def stop(self):
        self._stop_event.set()
        self._thread.join()


class RunningServer:
    """A server for `journal` in a thread, with clients for the GM, a spectator and an anonymous user."""

    def __init__(self, stack, journal, environment):
        self.journal = journal
        self._stack, self._environment = stack, environment
        self.port = 0
        self.start()
        self.gm, self.player, self.anonymous = (
            stack.enter_context(Client(self.url, token))
            for token in (*map(self.links.get_token, ("gm", "players")), None)
        )

    def _find_principal(self, name):
        return name if name in ("gm", "players") else self.journal.load_history().state.find_character(name).id

    def get_link(self, name):
        """Return the link of `name`, which is "gm", "players" or a character's name."""
        return self.links.build_link(self.url, self._find_principal(name))

    def create_seat_client(self, name):
        """Return a client with the token of character `name`."""
        return self._stack.enter_context(Client(self.url, self.links.get_token(self._find_principal(name))))

    def open_live_socket(self, stack, name):
        """Return the page's WebSocket, authenticated as `name`. The `ExitStack` `stack` closes it."""
        socket = stack.enter_context(connect(f"ws{self.url[4:]}api/live", proxy=None))
        socket.send(self.links.get_token(self._find_principal(name)))
        return socket

    def start(self):
        listener = create_listener("127.0.0.1", self.port)
        self.url, self.port = get_listener_url(listener), listener.getsockname()[1]
        self.links = TokenManager(self._environment)
        self.app = create_app(self.journal, self.links, self.url)
        self._server = ThreadedServer(self.app, listener)
        self._stack.callback(self._server.stop)

    def stop(self):
        self._server.stop()


@pytest.fixture
def serve(tmp_path_factory):
    """Yield a function that starts a server: for a new journal from `script`, or for the open `journal`."""
    state_directory = tmp_path_factory.mktemp("state")
    with ExitStack() as stack:

        def start_server(script=PARTY, journal=None, tokens=TOKEN_ENVIRONMENT, **journal_options):
            if journal is None:
                path = tmp_path_factory.mktemp("served") / "campaign.db"
                with Journal.draft(path, re.search(r"--rules (\w+)", script)[1], rng=Random(1)) as draft:
                    draft.play(script)
                journal = Journal.open(path, user="gm", rng=Random(1), **journal_options)
            return RunningServer(
                stack, stack.enter_context(journal), {"XDG_STATE_HOME": str(state_directory), **tokens}
            )

        yield start_server


@contextmanager
def run_serve_command(shell, *args, env=None):
    """Run `campaign serve` in a subprocess. Yield the process and the links that it printed."""
    env = {"XDG_STATE_HOME": f"{shell.directory}-state"} | (env or {})
    with shell.start_process(*args, "serve", "--port", 0, "--json", env=env, text=True) as process:
        try:
            yield process, json.loads(process.stdout.readline() or pytest.fail(process.stderr.read()))
        finally:
            process.kill()
