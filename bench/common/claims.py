"""Times small claims, one at a time on each connection, against any RESP server on loopback."""

import random
import selectors
import socket
import time
import uuid


def latencies(port: int, connections: int, seconds: float, rate: float = 0) -> list[float]:
    """With a `rate`, calls come at random times. Without one, each follows the last answer."""
    selector = selectors.SelectSelector()  # Its timeout is finer than epoll's millisecond.
    idle = [socket.create_connection(("127.0.0.1", port), 5) for _ in range(connections)]
    for link in idle:
        selector.register(link, selectors.EVENT_READ, link)
    sent: dict[socket.socket, float] = {}
    samples = []
    due = time.perf_counter()
    end = due + seconds
    while (now := time.perf_counter()) < end or sent:
        while idle and due <= now < end:
            link = idle.pop()
            sent[link] = time.perf_counter()
            link.sendall(f"SET claim:{uuid.uuid4()} 1 NX EX 600\r\n".encode())
            due += random.expovariate(rate) if rate else 0
        for key, _ in selector.select(max(due - now, 0) if idle and now < end else 1):
            if key.data.recv(64) != b"+OK\r\n":
                raise RuntimeError("a fresh claim was refused")
            samples.append(time.perf_counter() - sent.pop(key.data))
            idle.append(key.data)
    for link in idle:
        link.close()
    return samples
