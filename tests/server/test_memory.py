"""The count that maxmemory limits, against what the kernel says the server holds."""

import pytest

from probes import resident_bytes, sanitized
from servers import MEMORY_ONLY
from wire import encode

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


def fill(server, commands):
    """Adds entries until the store refuses one. Parsing each reply would take too long."""
    parts = b"".join(encode(*command) for command in commands).split(b"0" * 12)
    with server.connect() as client:
        for first in range(0, LIMIT // 16, BATCH):
            batch = ((b"%012x" % number).join(parts) for number in range(first, first + BATCH))
            client.socket.sendall(b"".join(batch) + encode("PING"))
            replies = b""
            while not replies.endswith(b"+PONG\r\n"):
                more = client.socket.recv(1 << 20)
                assert more
                replies += more
            if b"-OOM " in replies:
                return
    pytest.fail("the store never filled up")


@pytest.mark.parametrize("kind", ENTRIES)
def test_the_count_of_a_full_store_is_within_a_fifth_of_its_resident_memory(start, kind):
    server = start(*MEMORY_ONLY, "--maxmemory", LIMIT)
    if sanitized(server):
        pytest.skip("sanitizers add to every allocation")
    when_empty = resident_bytes(server)
    fill(server, ENTRIES[kind])
    info = server.connect().info()
    assert int(info["used_memory"]) == pytest.approx(resident_bytes(server) - when_empty, rel=0.2)
    assert info["once_write_status"].startswith("OOM")
