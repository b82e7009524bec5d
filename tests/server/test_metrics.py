import socket

from probes import http_get, metrics, wait_until
from servers import MEMORY_ONLY, PATIENCE_SECONDS, free_port
from wire import Client, Error


def test_the_counters_follow_the_commands(start):
    client = start("--metrics-port", port := free_port()).connect()
    tokens = [client.call("ONCE.ISSUE", "ann", 600_000) for _ in range(3)]
    for _ in range(3):
        client.call("ONCE.CONSUME", tokens[0], "ann")
    found = metrics(port)
    assert [found[f"once_{name}_total"] for name in ("issued", "consumed", "refused")] == [3, 1, 2]
    assert found['once_entries{kind="token"}'] == 2
    assert found["once_sync_seconds_count"] == found['once_sync_seconds_bucket{le="+Inf"}'] >= 4
    assert found["once_durable"] == found["once_writable"] == 1


def test_health_fails_while_a_full_store_refuses_writes(start):
    server = start(*MEMORY_ONLY, "--maxmemory", "16mb", "--metrics-port", port := free_port())
    client = server.connect()
    token = client.call("ONCE.ISSUE", "ann", 600_000)
    assert http_get(port, "/health") == (200, "ok\n")
    replies = (client.call("SET", key, "x" * 3000) for key in range(10_000))
    assert next(reply for reply in replies if isinstance(reply, Error)).text.startswith("OOM")
    status, reason = http_get(port, "/health")
    assert (status, reason[:3]) == (503, "OOM")
    assert metrics(port)["once_refused_for_space_total"] == 1
    assert client.call("ONCE.CONSUME", token, "ann") == 1
    wait_until(lambda: "refusing writes: OOM" in server.log())
    client.call("FLUSHALL")
    wait_until(lambda: http_get(port, "/health")[0] == 200)


def test_only_get_and_head_of_the_two_paths_are_served(start):
    start(*MEMORY_ONLY, "--metrics-port", port := free_port())
    assert http_get(port, "/health?from=probe") == (200, "ok\n")
    assert http_get(port, "/health", "HEAD") == (200, "")
    assert http_get(port, "/")[0] == 404
    assert http_get(port, "/health", "DELETE")[0] == 405


def test_silent_and_oversized_requests_do_not_keep_out_a_probe(start):
    start(*MEMORY_ONLY, "--metrics-port", port := free_port())
    address = ("127.0.0.1", port)
    callers = [Client(socket.create_connection(address, PATIENCE_SECONDS)) for _ in range(40)]
    callers[-1].socket.sendall(b"GET /" + b"x" * 20_000)
    assert http_get(port, "/health")[0] == 200
    assert callers[0].read_to_end() == callers[-1].read_to_end() == b""


def test_health_fails_when_the_limit_leaves_room_for_nothing(start):
    server = start(*MEMORY_ONLY, "--maxmemory", 1, "--metrics-port", port := free_port())
    assert server.connect().call("SET", "k", "v").text.startswith("OOM")
    assert http_get(port, "/health")[0] == 503
