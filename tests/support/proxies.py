"""Loopback proxies between a browser and a test's own server: an unreliable network, and nginx."""

import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from threading import Thread

import pytest
from support.postgres import find_free_port
from support.waiting import wait_until

NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen 127.0.0.1:PORT TLS; LOCATIONS }
}
"""
TLS_DIRECTIVES = "ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem"


class UnreliableProxy:
    """A TCP proxy to `port`. A dropped connection stays open but relays nothing, as when a phone leaves the network."""

    def __init__(self, port):
        self.is_up = True
        self._active_sockets, self._sockets = set(), []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/"
        Thread(target=self._accept_connections, args=(port,), daemon=True).start()

    def _accept_connections(self, port):
        with suppress(OSError):
            while True:
                socket_pair = self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                self._sockets += socket_pair
                if self.is_up:
                    self._active_sockets.update(socket_pair)
                for pair in (socket_pair, socket_pair[::-1]):
                    Thread(target=self._relay_data, args=pair, daemon=True).start()

    def _relay_data(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if source in self._active_sockets:
                    sink.sendall(data)
            if source in self._active_sockets:
                sink.shutdown(socket.SHUT_WR)

    def drop_connections(self, stay_down=False):
        """Stop relaying on the open connections and, if `stay_down`, on new ones until `is_up` is set."""
        self.is_up = not stay_down
        self._active_sockets = set()

    def close(self):
        for open_socket in (self._listener, *self._sockets):
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)
            open_socket.close()


@contextmanager
def run_nginx(directory, locations, use_tls=False):
    """Run nginx in `directory` with the `locations` blocks, and yield its URL. `use_tls` is self-signed.

    Skip the test if nginx is not installed.
    """
    executable = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin") or pytest.skip("there is no nginx")
    port, config = find_free_port(), directory / "nginx.conf"
    if use_tls:
        openssl = shutil.which("openssl") or pytest.skip("there is no openssl")
        arguments = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem"
        subprocess.run([openssl, *arguments.split()], cwd=directory, check=True, capture_output=True)
    text = NGINX_CONFIG.replace("PORT", str(port)).replace("TLS", TLS_DIRECTIVES if use_tls else "")
    config.write_text(text.replace("LOCATIONS", locations), encoding="utf-8")
    with subprocess.Popen([executable, "-p", directory, "-c", config, "-e", "stderr"]) as process:
        try:
            wait_until(lambda: (directory / "nginx.pid").exists() or process.poll() is not None)
            assert process.poll() is None
            yield f"{'https' if use_tls else 'http'}://127.0.0.1:{port}/"
        finally:
            process.kill()
