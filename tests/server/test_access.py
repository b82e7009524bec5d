"""Passwords, protected mode, the Unix socket and stray HTTP."""

import socket
import stat

import pytest

from servers import MEMORY_ONLY
from wire import Client

# Reserved for documentation, so no machine can listen on it, whatever the guard does.
ELSEWHERE = "192.0.2.1"


def connect_unix(path):
    link = socket.socket(socket.AF_UNIX)
    link.connect(str(path))
    return Client(link)


@pytest.mark.parametrize("source", ["flag", "file", "environment"])
def test_a_password_is_needed_and_never_shown(start, tmp_path, source):
    (tmp_path / "secret").write_bytes(b"open sesame\r\n")
    flags, env = {
        "flag": (("--requirepass", "open sesame"), {}),
        "file": (("--requirepass-file", tmp_path / "secret"), {}),
        "environment": ((), {"ONCE_REQUIREPASS": "open sesame"}),
    }[source]
    server = start(*flags, env=env)
    client = server.connect()
    assert client.call("SET", "k", "v").text.startswith("NOAUTH")
    assert client.call("AUTH", "open sesam").text.startswith("WRONGPASS")
    assert client.call("AUTH", "open sesame") == "OK"
    assert client.call("GET", "k") is None
    assert "sesam" not in f"{client.call('CONFIG', 'GET', '*')}{client.info()}{server.log()}"


def test_an_empty_secret_is_an_error_rather_than_no_password(run, tmp_path):
    (tmp_path / "secret").write_text("\n")
    for result in (run("--requirepass-file", "secret"), run(env={"ONCE_REQUIREPASS": ""})):
        assert result.returncode == 1
        assert "must hold one line" in result.stderr


def test_listening_beyond_loopback_without_a_password_is_refused_with_the_fix(run, tmp_path):
    result = run("--bind", "127.0.0.1", ELSEWHERE)
    assert result.returncode == 1
    assert all(fix in result.stderr for fix in (ELSEWHERE, "--requirepass", "--protected-mode no"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("address", ["0.0.0.0", "*", "::", "-::*", "0", ELSEWHERE])
def test_a_password_or_consent_lifts_protected_mode(run, address):
    def accepted(*flags):
        return run("--test-config", "--bind", address, *flags).returncode == 0

    assert not accepted()
    assert not accepted("--requirepass", "")
    assert accepted("--requirepass", "pw")
    assert accepted("--protected-mode", "no")


def test_loopback_needs_no_password(run):
    assert run("--test-config", "--bind", "127.0.0.2 -::1 localhost").returncode == 0


@pytest.mark.parametrize(("flags", "mode"), [((), 0o600), (("--unixsocketperm", 660), 0o660)])
def test_the_unix_socket_serves_with_its_mode_and_is_removed(start, tmp_path, flags, mode):
    path = tmp_path / "s"
    server = start("--unixsocket", path, *flags)
    assert stat.S_IMODE(path.stat().st_mode) == mode
    assert connect_unix(path).call("PING") == "PONG"
    assert server.stop() == 0
    assert not path.exists()


def test_only_an_abandoned_socket_is_replaced(start, run, tmp_path):
    path, other = tmp_path / "s", tmp_path / "file"
    other.write_text("precious")
    server = start(*MEMORY_ONLY, "--unixsocket", path)
    assert [run(*MEMORY_ONLY, "--unixsocket", p).returncode for p in (path, other)] == [1, 1]
    assert (other.read_text(), connect_unix(path).call("PING")) == ("precious", "PONG")
    server.process.kill()
    server.process.wait()
    start(*MEMORY_ONLY, "--unixsocket", path)
    assert connect_unix(path).call("PING") == "PONG"


@pytest.mark.parametrize("method", [b"POST", b"GET", b"PUT"])
def test_an_http_request_is_closed_and_runs_nothing(start, method):
    server = start(*MEMORY_ONLY)
    browser = server.connect()
    browser.socket.sendall(method + b" / HTTP/1.1\r\nHost: localhost\r\n\r\nSET k v\r\n")
    assert browser.read_to_end() == b""
    assert server.connect().call("DBSIZE") == 0
