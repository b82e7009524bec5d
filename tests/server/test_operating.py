"""What an operator sees and changes in a running server."""

import socket
from pathlib import Path

from probes import metrics, wait_until
from servers import MEMORY_ONLY, PATIENCE_SECONDS, free_port
from wire import Client, Error, encode


def test_maxclients_changes_within_the_limit_on_open_files(start):
    flags = (*MEMORY_ONLY, "--metrics-port", port := free_port())
    server = start(*flags, wrapper=("prlimit", "--nofile=100:100"))
    client = server.connect()
    assert client.call("CONFIG", "SET", "maxclients", 33).text.endswith("try with 32")
    assert client.call("CONFIG", "SET", "maxclients", 1) == "OK"
    turned_away = Client(socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS))
    assert turned_away.read() == Error("ERR max number of clients reached")
    assert metrics(port)["once_max_clients"] == 1
    assert client.call("CONFIG", "SET", "maxclients", 32) == "OK"
    assert server.connect().call("PING") == "PONG"


def test_client_kill_closes_connections_on_every_thread(start):
    server = start(*MEMORY_ONLY)
    operator, *others = (server.connect() for _ in range(5))
    for other in others:
        other.call("MULTI")
    assert operator.call("CLIENT", "KILL", "TYPE", "normal") == 4
    assert [other.read_to_end() for other in others] == [b""] * 4
    assert operator.call("CLIENT", "KILL", "{}:{}".format(*operator.socket.getsockname())) == "OK"
    assert operator.read_to_end() == b""


def test_waitaof_tells_whether_the_store_is_durable(start):
    durable, in_memory = start().connect(), start(*MEMORY_ONLY).connect()
    assert durable.call("WAITAOF", 1, 0, 0) == [1, 0]
    assert durable.call("WAIT", 1, 0) == 0
    assert in_memory.call("WAITAOF", 0, 1, 0) == [0, 0]
    assert "appendonly is disabled" in in_memory.call("WAITAOF", 1, 0, 0).text


def test_the_slow_log_takes_its_settings_from_the_file_and_the_flags(start, tmp_path):
    (file := tmp_path / "once.conf").write_text("slowlog-log-slower-than 0\nslowlog-max-len 9\n")
    client = start(file, *MEMORY_ONLY, "--slowlog-max-len", 1).connect()
    client.call("GET", "token")
    assert [entry[3] for entry in client.call("SLOWLOG", "GET")] == [[b"GET", b"(5 bytes)"]]


def test_a_slow_script_is_found_in_a_busy_pipeline(start):
    flags = (*MEMORY_ONLY, "--busy-reply-threshold", 60, "--metrics-port", port := free_port())
    server = start(*flags)
    client, pings = server.connect(), encode("PING") * 5000

    def pulse_started():
        client.socket.sendall(pings)
        assert {client.read() for _ in range(5000)} == {"PONG"}
        threads = Path(f"/proc/{server.process.pid}/task").glob("*/comm")
        return "once-pulse\n" in [name.read_text() for name in threads]

    wait_until(pulse_started)
    client.socket.sendall(pings + encode("EVAL", "while true do end", 0) + pings)
    assert sum(client.read() != "PONG" for _ in range(10_001)) == 1
    entries = client.call("SLOWLOG", "GET", -1)
    assert any(time >= 50_000 and b"EVAL" in words for _, _, time, words, *_ in entries)
    found = metrics(port)
    assert found["once_command_seconds_count"] > found['once_command_seconds_bucket{le="0.025"}']
    assert found['once_errors_total{code="ERR"}'] == 1
