"""A server whose process has limits on its memory, set as `ulimit -d` and `ulimit -v` set them."""

import contextlib
import resource
import subprocess

import pytest

from probes import http_get, sanitized, wait_until
from servers import MEMORY_ONLY, PATIENCE_SECONDS, answers, environment, free_port, once_server
from wire import Error

pytestmark = pytest.mark.skipif(sanitized(), reason="sanitizers cannot run under these limits")

DATA_LIMIT = ("prlimit", f"--data={150_000 << 10}")
ADDRESS_LIMIT = ("prlimit", f"--as={8_000_000 << 10}")
MEGABYTE = b"x" * 1_000_000


def fill(client):
    """Returns how many values were stored before one got OOM."""
    for count in range(1000):
        if (reply := client.call("SET", count, MEGABYTE)) != "OK":
            assert reply.text.startswith("OOM ")
            return count
    pytest.fail("the store never filled up")


@pytest.mark.parametrize(
    ("wrapper", "flags"),
    [
        (DATA_LIMIT, MEMORY_ONLY),
        (DATA_LIMIT, ()),
        (DATA_LIMIT, ("--io-threads", 16)),
        (ADDRESS_LIMIT, ("--maxmemory", "64mb")),
    ],
)
def test_it_starts_under_a_limit_and_refuses_what_does_not_fit(start, wrapper, flags):
    client = start(*flags, wrapper=wrapper).connect()
    token = client.call("ONCE.ISSUE", "ann", 600_000)
    count = fill(client)
    assert client.call("DBSIZE") == count > 10
    assert client.call("ONCE.CONSUME", token, "ann") == 1


def test_a_maxmemory_that_the_process_cannot_have_loses_no_answered_write(start):
    server = start("--maxmemory", "1gb", wrapper=DATA_LIMIT)
    count = fill(server.connect())
    assert server.stop() == 0
    assert start().connect().call("DBSIZE") == count


@pytest.mark.parametrize(
    "script",
    [
        "local t = {} for i = 1, 1e9 do t[i] = {} end",
        "local t = {} for i = 1, 1e9 do pcall(function() t[i] = string.rep(i, 1e5) end) end",
        "local t = {} for i = 1, 1e9 do t[i] = loadstring('--' .. i .. ('\\nf()'):rep(1e4)) end",
        "local s = string.rep('x', 1e6) for i = 1, 1e9 do redis.pcall('set', i, s) end",
        "local s, t = string.rep('x', 1e6), {} for i = 1, 200 do t[i] = s end return t",
    ],
)
def test_a_script_that_runs_out_is_undone(start, script):
    flags = (*MEMORY_ONLY, "--maxmemory", "1gb", "--busy-reply-threshold", 60_000)
    client = start(*flags, wrapper=("prlimit", f"--data={50 << 20}")).connect()
    reply = client.call("EVAL", f"redis.call('set', 'k', 1) {script}", 0)
    assert reply == Error("OOM the server could not allocate memory")
    assert client.call("EVAL", "return redis.call('dbsize')", 0) == 0


def test_it_serves_again_after_a_time_with_no_memory_at_all(start):
    server = start("--metrics-port", port := free_port())
    soft, hard = resource.prlimit(server.process.pid, resource.RLIMIT_DATA)
    assert server.connect().call("SET", "claim", 1, "NX") == "OK"
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (1 << 20, hard))
    clients, refusals = [], 0
    # Each connection keeps what it gets of the memory that the allocator had to spare.
    while refusals < 30:
        assert len(clients) < 900
        clients.append(client := server.connect())
        try:
            for _ in range(20):
                for command in ("SUBSCRIBE", f"{len(clients)} {_}" * 100), ("PING",):
                    if isinstance(client.call(*command), Error):
                        raise ConnectionError
        except ConnectionError:
            refusals += 1
    for command in ("AUTH", "pw"), ("EVAL", "return 1", 0, MEGABYTE), ("PUBLISH", "1 0" * 100, "m"):
        with contextlib.suppress(ConnectionError):
            server.connect().call(*command)
    with contextlib.suppress(ConnectionError):
        http_get(port, "/metrics")

    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (soft, hard))
    wait_until(lambda: answers(server.port))
    assert http_get(port, "/health")[0] == 200
    assert server.connect().call("SET", "claim", 1, "NX") is None
    assert server.stop() == 0


def test_threads_that_cannot_start_are_an_error_that_says_so():
    flags = (*MEMORY_ONLY, "--io-threads", "256", "--port", str(free_port()))
    result = subprocess.run(
        [*DATA_LIMIT, once_server(), *flags],
        env=environment(),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    assert result.returncode == 1
    assert "cannot start the server" in result.stderr


@pytest.mark.parametrize(
    ("flags", "clients", "subscribers"),
    [
        ((), 129, 32),
        (("--maxmemory-clients", "1gb", "--maxmemory-subscribers", "1mb"), 1024, 1),
        (("--maxmemory-clients", "1gb", "--maxmemory-clients", 0), 129, 32),
        (("--client-query-buffer-limit", "1mb"), 32, 32),
        (("--client-output-buffer-limit", "pubsub 1mb 0 0"), 129, 8),
    ],
)
def test_the_default_limits_on_buffers_follow_the_memory_allowed(
    start, flags, clients, subscribers
):
    # A store may use half of this limit, which is 256 MiB.
    client = start(*MEMORY_ONLY, *flags, wrapper=("prlimit", f"--data={512 << 20}")).connect()
    for name, mebibytes in ("maxmemory-clients", clients), ("maxmemory-subscribers", subscribers):
        assert int(client.call("CONFIG", "GET", name)[1]) == mebibytes << 20


@pytest.mark.parametrize("word_bytes", [1000, 1_000_000])
def test_the_least_default_limit_on_buffers_admits_the_largest_command(start, word_bytes):
    flags = (*MEMORY_ONLY, "--client-query-buffer-limit", 36_000_000, "--io-threads", 1)
    client = start(*flags, wrapper=("prlimit", f"--data={512 << 20}")).connect()
    words = [b"x" * word_bytes] * (35_500_000 // word_bytes)
    client.call("COMMAND", "DOCS", *words)
    assert client.call("PING") == "PONG"
