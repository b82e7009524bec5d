"""The count that maxmemory limits, against what the kernel says the server holds."""

import contextlib
import random

import pytest

from probes import resident_bytes, sanitized, wait_until
from servers import MEMORY_ONLY
from wire import encode

pytestmark = pytest.mark.skipif(sanitized(), reason="sanitizers add to every allocation")

# Large enough that the few MiB of buffers and partly used huge pages do not decide the result.
LIMIT = 64 << 20
BATCH = 2000
HOUR_MS = 3_600_000

# The commands that make one entry. `fill` puts a number in place of the twelve zeros.
ID = "0f8fad5b-d9cb-469f-a165-000000000000"
ENTRIES = {
    "token": [("ONCE.ISSUE", "ann", HOUR_MS)],
    "packed key": [("SET", f"idempotent:{ID}", 1, "PX", HOUR_MS)],
    "boxed key": [("SET", f"{ID}:order", "x" * 100, "PX", HOUR_MS)],
    "large value": [("SET", ID, "x" * 5000)],
    "hash": [("HSET", ID, "holder", 1, "note", "x" * 20)],
    "request": [
        ("ONCE.BEGIN", "ann", ID, "fingerprint", "attempt"),
        ("ONCE.COMPLETE", "ann", ID, "attempt", "x" * 200),
    ],
}


def fits(client, encoded_commands):
    """Runs them, and says whether none got OOM. Parsing each reply would take too long."""
    client.socket.sendall(b"".join(encoded_commands) + encode("PING"))
    replies = b""
    while not replies.endswith(b"+PONG\r\n"):
        more = client.socket.recv(1 << 20)
        assert more
        replies += more
    return b"-OOM " not in replies


def fill(server, commands):
    """Adds entries until the store refuses one."""
    parts = b"".join(encode(*command) for command in commands).split(b"0" * 12)
    with server.connect() as client:
        for first in range(0, LIMIT // 16, BATCH):
            batch = ((b"%012x" % number).join(parts) for number in range(first, first + BATCH))
            if not fits(client, batch):
                return
    pytest.fail("the store never filled up")


@pytest.mark.parametrize("kind", ENTRIES)
def test_the_count_of_a_full_store_is_within_a_fifth_of_its_resident_memory(start, kind):
    server = start(*MEMORY_ONLY, "--maxmemory", LIMIT)
    when_empty = resident_bytes(server)
    fill(server, ENTRIES[kind])
    info = server.connect().info()
    assert int(info["used_memory"]) == pytest.approx(resident_bytes(server) - when_empty, rel=0.2)
    assert info["once_write_status"].startswith("OOM")


def expect_resident_memory_within(server, limit):
    """Gaps are closed in the background, which may take a moment."""
    allowed = 1.2 * limit + (16 << 20)
    with contextlib.suppress(TimeoutError):
        wait_until(lambda: resident_bytes(server) <= allowed, seconds=10)
    assert resident_bytes(server) <= allowed


def test_hashes_that_are_cut_down_give_back_their_memory(start):
    server = start(*MEMORY_ONLY, "--maxmemory", limit := 16 << 20)
    names = [f"field{number}" for number in range(100)]
    grow = encode("HSET", ID, *(word for name in names for word in (name, "value")))
    parts = (grow + encode("HDEL", ID, *names[1:])).split(b"0" * 12)
    assert fits(server.connect(), ((b"%012x" % number).join(parts) for number in range(10_000)))
    expect_resident_memory_within(server, limit)


def test_a_store_full_of_hashes_that_have_just_grown_is_within_its_limit(start):
    server = start(*MEMORY_ONLY, "--maxmemory", LIMIT)
    fill(server, [("HSET", ID, *(word for number in range(130) for word in (number, "value")))])
    expect_resident_memory_within(server, LIMIT)


def test_values_whose_sizes_keep_changing_stay_within_the_limit(start):
    server = start(*MEMORY_ONLY, "--maxmemory", LIMIT)
    client, keys, generator = server.connect(), [], random.Random(1)
    for size in 5000, 11_000, 23_000, 47_000, 95_000:
        first = len(keys)
        while True:
            keys += [f"{size}:{number}" for number in range(len(keys), len(keys) + 50)]
            if not fits(client, (encode("SET", key, b"x" * size) for key in keys[-50:])):
                break
        expect_resident_memory_within(server, LIMIT)
        # Those that stay are scattered, so the gaps between them are too small for the next size.
        client.call("DEL", *(key for key in keys[first:] if generator.random() < 0.8))


def test_the_buffers_of_clients_that_have_gone_are_given_back(start):
    server = start(*MEMORY_ONLY)
    unfinished = encode("SET", "k", b"x" * (1 << 20))[:-2]
    leaving, staying = [], []
    for _ in range(200):
        leaving.append(server.connect())
        leaving[-1].socket.sendall(unfinished)
        # Each of these holds a little memory between two large buffers.
        staying += [server.connect(), server.connect()]
        assert [client.call("PING") for client in staying[-2:]] == ["PONG"] * 2
    wait_until(lambda: resident_bytes(server) > 200 << 20)
    for client in leaving:
        client.close()
    expect_resident_memory_within(server, 2 * (32 << 20))
