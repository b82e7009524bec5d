"""The program with its file and flags. config_test.cc covers the syntax and each setting."""

import hashlib
import re

from probes import wait_until
from servers import ROOT


def test_it_starts_from_a_redis_file_and_names_what_it_ignores_once(start, tmp_path):
    (tmp_path / "extra.conf").write_text("maxclients 77\ntimeout 5\n")
    (tmp_path / "redis.conf").write_bytes(
        b"\xef\xbb\xbf# Saved on Windows\r\n\r\nMAXMEMORY 256MB\r\nhz 10\r\nhz 20\r\n"
        b"daemonize yes\r\ninclude %b/ex*.conf\r\n" % bytes(tmp_path)
    )
    server = start(tmp_path / "redis.conf", "--timeout", 99)
    client = server.connect()
    for name, value in [("maxmemory", 256 << 20), ("maxclients", 77), ("timeout", 99)]:
        assert client.call("CONFIG", "GET", name)[1] == b"%d" % value
    assert re.findall(r"only tune Redis: (.*)", server.log()) == ["daemonize hz"]


def test_an_unsafe_directive_stops_the_start_with_its_line_and_reason(run, tmp_path):
    (tmp_path / "redis.conf").write_text("# A cache\n\nmaxmemory-policy allkeys-lru\n")
    result = run("redis.conf")
    assert result.returncode == 1
    assert "redis.conf:3: maxmemory-policy: once-server never evicts" in result.stderr
    assert not (tmp_path / "once-data").exists()


def test_a_file_that_cannot_be_read_is_named(run, tmp_path):
    (tmp_path / "loop.conf").write_text("include loop.conf\n")
    (tmp_path / "wide.conf").write_text("port 1\n", encoding="utf-16")
    (tmp_path / "huge.conf").write_text("# filler\n" * 500_000)
    for name, cause in [
        ("absent.conf", "No such file"),
        ("loop.conf", "include itself"),
        ("wide.conf", "UTF-16"),
        ("huge.conf", "larger than"),
        (".", "Is a directory"),
    ]:
        result = run(name)
        assert (result.returncode, name in result.stderr, cause in result.stderr) == (1, True, True)


def test_version_and_test_config_exit_without_making_a_store(run, tmp_path):
    assert re.fullmatch(r"once-server \d+\.\d+\.\d+\n", run("--version").stdout)
    assert run("--test-config").returncode == 0
    assert run("--test-config", "--maxmemory", "lots").returncode == 1
    assert list(tmp_path.iterdir()) == []


def test_every_setting_in_the_help_is_in_the_manual(run):
    names = re.findall(r"^  --([a-z-]+)", run("--help").stdout, re.MULTILINE)
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert "requirepass" in names
    assert [name for name in names if not re.search(rf"`(--)?{name}[ `]", manual)] == []


def test_a_rewritten_file_gives_its_password_and_removes_its_commands(start, tmp_path):
    digest = hashlib.sha256(b"pw").hexdigest()
    (tmp_path / "redis.conf").write_text(
        f'rename-command FLUSHALL ""\nuser default on sanitize-payload #{digest} ~* &* +@all\n'
    )
    server = start(tmp_path / "redis.conf", "--appendonly no", "--save ''")
    client = server.connect()
    assert client.call("GET", "k").text.startswith("NOAUTH")
    for wrong in "", digest:
        assert client.call("AUTH", wrong).text.startswith("WRONGPASS")
    assert client.call("AUTH", "pw") == "OK"
    assert client.call("FLUSHALL").text.startswith("ERR unknown command")
    assert client.info()["aof_enabled"] == "0"


def test_the_log_names_each_command_that_scripts_miss_once(start):
    server = start()
    client = server.connect()
    token = client.call("ONCE.ISSUE", "ann", 60_000)
    for name in "xadd", token, "XADD", "pfadd":
        client.call("EVAL", "redis.pcall(ARGV[1], 'k')", 0, name)
    assert server.stop() == 0
    assert re.findall(r"a script called ([A-Z]+),", server.log()) == ["XADD", "PFADD"]
    assert token.decode() not in server.log()


def test_an_unknown_request_is_forgotten_after_the_lifetime_that_is_set(start):
    client = start("--unknown-request-lifetime", 1).connect()
    assert client.call("CONFIG", "GET", "unknown-request-lifetime")[1] == b"1"
    client.call("ONCE.BEGIN", "ann", "key", "fingerprint", "attempt", "LEASE", 1)
    assert client.info()["once_requests"] == "1"
    wait_until(lambda: client.info()["once_requests"] == "0")
