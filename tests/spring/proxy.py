"""A loopback proxy that can lose what passes through it, in either direction."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Link)
        self.port = self.server_address[1]
        self.upstream_port = upstream_port
        self.loses_requests = False
        self.loses_replies = False


class Link(socketserver.BaseRequestHandler):
    server: Proxy

    def handle(self) -> None:
        proxy, client = self.server, self.request
        with socket.create_connection(("127.0.0.1", proxy.upstream_port)) as upstream:
            replies = (upstream, client, lambda: proxy.loses_replies)
            threading.Thread(target=forward, args=replies, daemon=True).start()
            forward(client, upstream, lambda: proxy.loses_requests)


def forward(source: socket.socket, sink: socket.socket, loses: Callable[[], bool]) -> None:
    """TCP leaves no gaps, so a link that has lost anything carries nothing more."""
    broken = False
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            broken = broken or loses()
            if not broken:
                sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def proxying(upstream_port: int) -> Iterator[Proxy]:
    with Proxy(upstream_port) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
