"""BLPOP and BRPOP over sockets, on two threads: timers, and every way for a waiter to go."""

import resource
import socket
import struct
import time

import pytest

from probes import cpu_seconds, wait_until
from servers import MEMORY_ONLY
from wire import encode


def blocked(link):
    return int(link.info("clients")["blocked_clients"])


def waiter(server, link, *words):
    """A new client that is in the queue. Connections alternate between the threads."""
    before = blocked(link)
    client = server.connect()
    client.send(*(words or ("BLPOP", "q", 0)))
    wait_until(lambda: blocked(link) == before + 1)
    return client


@pytest.fixture
def server(start):
    return start(*MEMORY_ONLY)


@pytest.fixture
def link(server):
    with server.connect() as client:
        yield client


def test_waiters_of_both_threads_are_served_in_order(server, link):
    clients = [waiter(server, link) for _ in range(6)]
    assert link.call("CLIENT", "LIST").count(b"flags=b") == 6
    link.call("RPUSH", "q", *range(6))
    assert [client.read()[1] for client in clients] == [b"%d" % i for i in range(6)]


def test_each_wait_of_a_pipeline_gets_its_own_timeout(server, link):
    patient = waiter(server, link, "BLPOP", "q", 3600)
    start = time.monotonic()
    link.socket.sendall(encode("BLPOP", "q", 0.05) * 3 + encode("PING"))
    assert [link.read() for _ in range(4)] == [None, None, None, "PONG"]
    assert time.monotonic() - start >= 0.15
    link.call("RPUSH", "q", "x")
    assert patient.read() == [b"q", b"x"]


def close(client):
    client.close()


def reset(client):
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()


def half_close(client):
    client.socket.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("leave", [close, reset, half_close])
def test_a_waiter_that_leaves_just_before_a_push_takes_nothing(server, link, leave):
    for _ in range(10):
        first, second = waiter(server, link), waiter(server, link)
        first.send("SET", "ran", 1)
        leave(first)
        link.call("RPUSH", "q", "x")
        assert second.read() == [b"q", b"x"]
        assert leave is not half_close or first.read_to_end() == b""
    assert link.call("DBSIZE") == 0


def test_a_waiter_is_seen_to_leave_behind_a_long_pipeline(server, link):
    client = waiter(server, link)
    client.socket.sendall(encode("PING") * 500_000)
    client.close()
    wait_until(lambda: blocked(link) == 0)


def test_a_waiter_is_closed_once_its_pipeline_is_past_the_input_limit(start):
    server = start(*MEMORY_ONLY, "--client-query-buffer-limit", "1mb")
    link = server.connect()
    within, past = waiter(server, link), waiter(server, link)
    fitting = encode("PING") * (2**20 // len(encode("PING")))
    within.socket.sendall(fitting)
    past.socket.sendall(fitting + encode("PING"))
    assert b"past client-query-buffer-limit" in past.read_to_end()
    link.call("RPUSH", "q", "x", "y")
    assert [within.read(), within.read(), link.call("LPOP", "q")] == [[b"q", b"x"], "PONG", b"y"]


def test_a_killed_waiter_takes_nothing(server, link):
    for _ in range(4):
        victim = server.connect()
        number = victim.call("CLIENT", "ID")
        victim.send("BLPOP", "q", 0)
        wait_until(lambda: blocked(link) == 1)
        link.socket.sendall(encode("CLIENT", "KILL", "ID", number) + encode("RPUSH", "q", "x"))
        assert [link.read(), link.read(), link.call("LPOP", "q")] == [1, 1, b"x"]
        assert victim.read_to_end() == b""


def test_a_waiter_that_is_killed_just_after_a_push_still_gets_its_element(start):
    server = start()
    link = server.connect()
    for _ in range(4):
        victim = server.connect()
        number = victim.call("CLIENT", "ID")
        victim.send("BLPOP", "q", 0)
        wait_until(lambda: blocked(link) == 1)
        link.socket.sendall(encode("RPUSH", "q", "x") + encode("CLIENT", "KILL", "ID", number))
        assert [link.read(), link.read()] == [1, 1]
        assert victim.read_to_end() == encode("q", "x")


def test_a_waiter_outlasts_the_idle_timeout_and_costs_no_cpu(start):
    server = start(*MEMORY_ONLY, "--timeout", 1)
    link = server.connect()
    client = waiter(server, link, "BLPOP", "q", 3600)
    before = cpu_seconds(server)
    assert link.read_to_end() == b""
    assert cpu_seconds(server) - before < 0.5
    server.connect().call("RPUSH", "q", "x")
    assert client.read() == [b"q", b"x"]


def test_stopping_ends_a_wait_without_a_reply(start):
    server = start("--shutdown-timeout", 3600)
    client = waiter(server, server.connect())
    client.send("SET", "ran", 1)
    assert (server.stop(), client.read_to_end()) == (0, b"")
    assert start().connect().call("DBSIZE") == 0


def test_an_element_that_was_handed_over_stays_popped_after_a_kill(start):
    server = start()
    link = server.connect()
    client = waiter(server, link)
    link.send("RPUSH", "q", "x", "y")
    assert client.read() == [b"q", b"x"]
    server.process.kill()
    server.process.wait()
    assert start().connect().call("LRANGE", "q", 0, -1) == [b"y"]


def test_one_push_serves_ten_thousand_waiters(start):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    count = min(10_000, most_files - 500)
    server = start(*MEMORY_ONLY, "--maxclients", count + 10)
    link = server.connect()
    clients = []
    for i in range(count):
        clients.append(server.connect())
        clients[-1].send("BLPOP", f"own {i}", "q", 3600)
        if i % 200 == 0:  # Or the listener's backlog overflows.
            link.call("PING")
    wait_until(lambda: blocked(link) == count)
    link.call("RPUSH", "q", *range(count))
    assert sorted(int(client.read()[1]) for client in clients) == list(range(count))
    assert blocked(link) == 0
    for client in clients:
        client.close()
