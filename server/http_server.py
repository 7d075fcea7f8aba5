"""Opens a listening socket, and runs the application on it with uvicorn."""

import errno
import signal
import socket
import sys
import warnings
from contextlib import suppress
from ipaddress import ip_address
from typing import override

import anyio.to_thread
import ifaddr
import uvicorn
from fastapi import FastAPI
from pydantic.warnings import UnsupportedFieldAttributeWarning

from campaign_journal.journals import UsageError

from .hosting import CampaignHost
from .rate_limits import MAX_PLAYER_BODY_SIZE

SHUTDOWN_TIMEOUT = 5  # Seconds for requests to finish at shutdown.
MAX_WORKER_THREADS = 10_000  # Each link has its own limit. A low total would let one locked campaign stall the rest.
# Seconds. While one campaign's thread computes, each I/O call of another waits this long for the GIL.
THREAD_SWITCH_INTERVAL = 0.0002
# Windows has no `strerror` text for these.
_BIND_ERROR_MESSAGES = {errno.EADDRINUSE: "It is already in use", errno.EACCES: "Permission denied"}


def create_listener(host: str, port: int) -> socket.socket:
    """Return a TCP socket that listens on `host` and `port`, or raise `UsageError`."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError, ValueError) as error:
        cause = _BIND_ERROR_MESSAGES.get(getattr(error, "errno", 0), "No such address")
        raise UsageError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port.") from None
    # Connections inherit it. Without it, a keep-alive response waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _find_lan_address() -> str:
    """Return this host's IPv4 address, or its name if it has none.

    Phones often cannot resolve a host name. 192.168.* is preferred, since phones are likelier to be on a home network
    than on a VPN.
    """
    addresses = [
        ip_address(address.ip)
        for adapter in ifaddr.get_adapters()
        for address in adapter.ips
        if isinstance(address.ip, str)
    ]
    routable_addresses = [str(address) for address in addresses if not (address.is_loopback or address.is_link_local)]
    return min(routable_addresses, key=lambda address: not address.startswith("192.168."), default=socket.gethostname())


def get_listener_url(listener: socket.socket) -> str:
    """Return the URL at which other devices reach `listener`."""
    host, port = listener.getsockname()[:2]
    host = _find_lan_address() if host == "0.0.0.0" else socket.gethostname() if host == "::" else host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


class Server(uvicorn.Server):
    """A uvicorn server that closes the application's feeds before it shuts down."""

    def __init__(self, app: FastAPI | CampaignHost) -> None:
        # No access log: a query can hold the GM's search for a secret, or a token that was put there by mistake.
        super().__init__(
            uvicorn.Config(
                app,
                access_log=False,
                log_level="warning",
                lifespan="off",
                ws="websockets-sansio",
                ws_max_size=MAX_PLAYER_BODY_SIZE,
                ws_ping_interval=SHUTDOWN_TIMEOUT,
                timeout_graceful_shutdown=SHUTDOWN_TIMEOUT,
            )
        )
        self._app = app
        self._close_feeds = app.close_feeds if isinstance(app, CampaignHost) else app.state.close

    @override
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = MAX_WORKER_THREADS
        if isinstance(self._app, CampaignHost):
            self._app.change_listener.start()
        await super().startup(sockets)

    @override
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._close_feeds()
        await super().shutdown(sockets)


def serve_until_interrupted(app: FastAPI | CampaignHost, listener: socket.socket) -> None:
    """Serve `app` on `listener` until SIGINT or SIGTERM."""
    # uvicorn raises the signal again once it has stopped, and the journal has still to be closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.setswitchinterval(THREAD_SWITCH_INTERVAL)
    # FastAPI hides this warning with `catch_warnings`, which fails when two threads open campaigns at once.
    warnings.simplefilter("ignore", UnsupportedFieldAttributeWarning)
    with suppress(KeyboardInterrupt):
        Server(app).run([listener])
