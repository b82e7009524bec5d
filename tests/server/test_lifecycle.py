"""Starting, stopping and restarting the program."""

import resource
import signal
import socket

import pytest

from probes import wait_until
from servers import MEMORY_ONLY, PATIENCE_SECONDS
from wire import encode


def test_a_token_is_issued_consumed_and_then_refused(start):
    client = start().connect()
    token = client.call("ONCE.ISSUE", "ann", 60_000)
    assert [client.call("ONCE.CONSUME", token, "ann") for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("flags", [(), ("--appendonly", "no"), ("--save", "")])
def test_it_is_durable_unless_both_flags_say_otherwise(start, tmp_path, flags):
    server = start(*flags)
    assert server.connect().call("SET", "claim", 1, "NX") == "OK"
    wait_until(lambda: f"127.0.0.1:{server.port}; durable, data in {tmp_path}" in server.log())
    server.process.kill()
    server.process.wait()
    assert start(*flags).connect().call("SET", "claim", 1, "NX") is None


def test_memory_only_says_so_and_writes_nothing(start, tmp_path):
    server = start(*MEMORY_ONLY)
    client = server.connect()
    assert client.call("SET", "k", "v") == "OK"
    assert client.call("CONFIG", "GET", "appendonly") == [b"appendonly", b"no"]
    assert server.stop() == 0
    assert "in memory only" in server.log()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, "SHUTDOWN"])
def test_stopping_answers_exactly_the_commands_that_ran(start, how):
    server = start()
    client, idle = server.connect(), server.connect()
    client.socket.sendall(encode("INCR", "n") * 5000)
    assert client.read() == 1
    if how == "SHUTDOWN":
        server.connect().send(how)
    else:
        server.process.send_signal(how)
    answered = 1 + client.read_to_end().count(b"\r\n")
    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert idle.read_to_end() == b""
    assert start().connect().call("GET", "n") == b"%d" % answered


def test_stopping_delivers_a_backlog_of_replies(start):
    server = start(*MEMORY_ONLY, "--shutdown-timeout", 60)
    client = server.connect()
    client.call("SET", "big", "x" * 100_000)
    client.socket.sendall(encode("GET", "big") * 200)
    client.read()
    server.process.terminate()
    wait_until(lambda: "stopping" in server.log())
    client.send("PING")  # Input that will never be read must not cost the replies.
    assert all(len(client.read()) == 100_000 for _ in range(199))
    assert server.process.wait(PATIENCE_SECONDS) == 0


def test_a_client_that_never_reads_cannot_prevent_the_stop(start):
    server = start(*MEMORY_ONLY, "--shutdown-timeout", 1)
    client = server.connect()
    client.call("SET", "big", "x" * 100_000)
    client.socket.sendall(encode("GET", "big") * 200)
    client.read()
    assert server.stop() == 0


def test_a_client_that_stops_sending_still_gets_its_replies(start):
    client = start().connect()
    client.socket.sendall(encode("INCR", "n") * 3 + b"*1\r\n$4\r\nPI")
    client.socket.shutdown(socket.SHUT_WR)
    assert client.read_to_end() == b":1\r\n:2\r\n:3\r\n"


def test_sighup_is_ignored(start):
    server = start(*MEMORY_ONLY)
    server.process.send_signal(signal.SIGHUP)
    assert server.connect().call("PING") == "PONG"
    assert server.stop() == 0


def test_a_second_server_on_the_folder_or_the_port_is_refused(start, run):
    server = start()
    same_folder, same_port = run(), run(*MEMORY_ONLY, "--port", server.port)
    assert (same_folder.returncode, same_port.returncode) == (1, 1)
    assert "once-data" in same_folder.stderr
    assert f"127.0.0.1:{server.port}: Address already in use" in same_port.stderr


def test_a_missing_dir_is_not_taken_for_an_empty_store(run, tmp_path):
    result = run("--dir", "typo")
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "dir typo: No such file" in result.stderr


@pytest.mark.parametrize("name", ["dump.rdb", "appendonlydir", "appendonly.aof"])
def test_a_first_start_beside_redis_data_needs_consent(start, run, tmp_path, name):
    (tmp_path / name).touch()
    result = run()
    assert result.returncode == 1
    assert all(word in result.stderr for word in (name, "once-import", "docs/migrating.md"))
    assert not (tmp_path / "once-data").exists()
    assert start("--ignore-redis-data", "yes").stop() == 0
    assert start().stop() == 0


def test_check_and_salvage_lead_on_from_damage(start, run, tmp_path):
    assert run("--check").returncode == 1
    server = start()
    client = server.connect()
    token = client.call("ONCE.ISSUE", "ann", 600_000)
    for value in ("needle-in-the-journal", "later", "last"):
        client.call("SET", value, value)
    assert server.stop() == 0
    assert run("--check", "--dir", tmp_path).returncode == 0

    [file] = [f for f in (tmp_path / "once-data").iterdir() if b"needle" in f.read_bytes()]
    file.write_bytes(file.read_bytes().replace(b"needle", b"noodle"))
    for result in (run("--check"), run()):
        assert result.returncode == 1
        assert file.name in result.stderr
        assert "--salvage" in result.stderr
    assert run("--salvage").returncode == 0
    client = start().connect()
    assert client.call("ONCE.CONSUME", token, "ann") == 0
    assert client.call("GET", "last") == b"last"


def test_systemd_hears_when_it_is_ready_and_when_it_stops(start, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(PATIENCE_SECONDS)
        server = start(env={"NOTIFY_SOCKET": str(tmp_path / "notify")})
        assert manager.recv(64) == b"READY=1"
        assert server.stop() == 0
        assert manager.recv(64) == b"STOPPING=1"


def test_a_full_disk_refuses_writes_and_loses_nothing_answered(start):
    server = start()
    client = server.connect()
    assert client.call("SET", "answered", 1) == "OK"
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 16, resource.RLIM_INFINITY))
    assert any(client.call("SET", key, "x" * 100_000) != "OK" for key in range(1000))
    wait_until(lambda: "refusing writes" in server.log())
    server.stop()
    assert start().connect().call("GET", "answered") == b"1"
