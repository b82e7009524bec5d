"""Restarts of the real server that need much data, or a time namespace."""

import re
from pathlib import Path

import pytest

from probes import sanitized
from servers import once_server, serving
from wire import encode

LIMIT = 48 << 20
BATCH = 2000
DAY_SECONDS = 86_400

# How many short-lived entries to write, and the commands for one. A number replaces the zeros.
ID = "0" * 12
HISTORIES = {
    "keys": (3_000_000, [("SET", ID, 1, "PX", 100)]),
    "keys that get their deadline later": (1_500_000, [("SET", ID, 1), ("PEXPIRE", ID, 100)]),
    "hashes": (600_000, [("HSET", ID, "field", 1), ("PEXPIRE", ID, 100)]),
}


def write(client, count, commands):
    parts = b"".join(encode(*command) for command in commands).split(ID.encode())
    for first in range(0, count, BATCH):
        batch = ((b"%012x" % number).join(parts) for number in range(first, first + BATCH))
        client.socket.sendall(b"".join(batch) + encode("PING"))
        replies = b""
        while not replies.endswith(b"+PONG\r\n"):
            more = client.socket.recv(1 << 20)
            assert more
            replies += more
        assert b"-" not in replies


def peak_resident_bytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) << 10


@pytest.mark.parametrize("history", HISTORIES)
def test_recovery_stays_within_the_memory_limit(tmp_path, history):
    flags = ("--maxmemory", LIMIT, "--io-threads", 2)
    with serving(once_server(), tmp_path, flags) as server, server.connect() as client:
        if sanitized():
            pytest.skip("sanitizers add to every allocation")
        assert client.call("SET", "claim", 1, "EX", DAY_SECONDS) == "OK"
        write(client, *HISTORIES[history])
    with serving(once_server(), tmp_path, flags) as server, server.connect() as client:
        assert client.call("GET", "claim") == b"1"
        assert peak_resident_bytes(server) <= LIMIT * 1.2 + (16 << 20)


def in_time_namespace(offset_seconds):
    unshare = ("unshare", "--map-root-user", "--time", "--fork", "--kill-child")
    return (*unshare, f"--boottime={offset_seconds}") if offset_seconds else ()


@pytest.mark.parametrize(("before", "after"), [(0, 2), (2, 0), (2, 4)])
def test_a_claim_holds_when_the_boot_clock_moves_by_days(tmp_path, before, after):
    claim = ("SET", "claim", 1, "NX", "EX", DAY_SECONDS)
    for days, reply in ((before, "OK"), (after, None)):
        wrapper = in_time_namespace(days * DAY_SECONDS)
        with serving(once_server(), tmp_path, (), wrapper) as server, server.connect() as client:
            assert client.call(*claim) == reply
            client.send("SHUTDOWN")
            assert server.process.wait() == 0
