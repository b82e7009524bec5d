"""The data folder: a wrong one, a missing one, and one that changes under the server."""

import resource
import shutil

import pytest

from probes import http_get, metrics, wait_until
from servers import free_port, once_server, serving
from wire import Error


@pytest.fixture
def stored(start, tmp_path):
    """The folder of a stopped server that holds one claim."""
    server = start()
    assert server.connect().call("SET", "claim", 1, "NX") == "OK"
    assert server.stop() == 0
    return tmp_path / "once-data"


@pytest.mark.parametrize("action", [(), ("--check",), ("--salvage",), ("--test-config",)])
def test_a_dir_that_is_itself_a_store_is_refused(stored, run, tmp_path, action):
    library = shutil.copytree(stored, tmp_path / "tokens")
    for folder, advice in (stored, f"Use --dir {tmp_path}\n"), (library, "symbolic link"):
        before = sorted(folder.iterdir())
        result = run("--dir", folder, *action)
        assert result.returncode == 1
        assert "is itself a store" in result.stderr
        assert advice in result.stderr
        assert sorted(folder.iterdir()) == before


def test_a_store_elsewhere_is_served_through_a_symbolic_link(stored, start, tmp_path):
    stored.symlink_to(stored.rename(tmp_path / "tokens"))
    assert start().connect().call("SET", "claim", 1, "NX") is None


def test_a_store_that_is_already_inside_another_still_opens(stored, tmp_path):
    outer = shutil.copytree(stored, tmp_path / "tokens")
    stored.rename(outer / "once-data")
    with serving(once_server(), outer) as server:
        assert server.connect().call("SET", "claim", 1, "NX") is None


def test_must_exist_refuses_to_make_a_store(run, tmp_path):
    result = run("--must-exist")
    assert result.returncode == 1
    assert "--must-exist no" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_marker_lets_only_the_first_start_make_a_store(start, run, tmp_path):
    marker = tmp_path / "made"
    assert start("--store-marker", marker).stop() == 0
    shutil.rmtree(tmp_path / "once-data")
    result = run("--store-marker", marker)
    assert (result.returncode, f"remove {marker}" in result.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == [marker]


def test_the_log_info_and_metrics_tell_a_new_store_from_a_recovered_one(start):
    for recovered, words in enumerate(["(a new, empty store)", "(recovered)"]):
        server = start(
            "--must-exist", ["no", "yes"][recovered], "--metrics-port", port := free_port()
        )
        assert server.connect().info()["once_recovered"] == str(recovered)
        assert metrics(port)["once_recovered"] == recovered
        assert server.stop() == 0
        assert f"once-data {words}" in server.log()


def test_a_renamed_session_survives_a_crash(start):
    server = start()
    client = server.connect()
    for command in "HSET s1 a 1", "PEXPIRE s1 900000", "SET s2 old", "RENAME s1 s2":
        client.call(*command.split())
    server.process.kill()
    server.process.wait()
    client = start().connect()
    assert client.call("HGETALL", "s2") == [b"a", b"1"]
    assert 0 < client.call("PTTL", "s2") <= 900_000
    assert client.call("EXISTS", "s1") == 0


def test_a_second_server_is_refused_when_the_lock_file_is_gone(start, run, tmp_path):
    client = start().connect()
    assert client.call("SET", "claim", 1, "NX") == "OK"
    (tmp_path / "once-data" / "lock").unlink()
    result = run()
    assert result.returncode == 1
    assert "once-data" in result.stderr
    assert client.call("SET", "claim", 1, "NX") is None


def test_health_and_writes_fail_once_the_folder_is_gone(start, tmp_path):
    server = start("--metrics-port", port := free_port())
    client = server.connect()
    assert client.call("SET", "first", 1, "NX") == "OK"
    shutil.rmtree(tmp_path / "once-data")
    # It takes at most a second, and no write need reveal it. The rest is for a busy machine.
    wait_until(lambda: http_get(port, "/health")[0] == 503, seconds=3)
    assert isinstance(client.call("SET", "second", 1, "NX"), Error)
    wait_until(lambda: "refusing writes" in server.log())


def test_a_compaction_that_fails_shows_in_the_log_info_and_metrics(start):
    server = start("--metrics-port", port := free_port())
    client = server.connect()
    for key in range(20):
        assert client.call("SET", key, "x" * (1 << 20)) == "OK"
    # The log's files fit under this limit, and a snapshot does not.
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10 << 20, resource.RLIM_INFINITY))
    for size in 1 << 20, 1 << 15, 1 << 10:
        assert any(client.call("SET", "k", "x" * size) != "OK" for _ in range(1000))
    wait_until(lambda: "cannot compact" in server.log())
    assert "snapshot" in client.info()["once_compaction_status"]
    found = metrics(port)
    assert found["once_failed_compactions_total"] >= found["once_compaction_failing"] == 1
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_until(lambda: "compacting works again" in server.log())
