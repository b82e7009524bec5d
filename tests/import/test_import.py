"""once-import, from a real Redis to a durable once-server."""

import os
import signal
import subprocess
import threading

import pytest

from certificate import make_certificate
from deployments import call, cluster, url, valkey
from probes import wait_until
from servers import MEMORY_ONLY, conda_program, free_port, once_server, serving

SECRET = "5f2b8c1e-token"
ADD = {
    "hash": "'hset', KEYS[1], name, i",
    "set": "'sadd', KEYS[1], name",
    "zset": "'zadd', KEYS[1], (i % 1000) / 7, name",
    "list": "'rpush', KEYS[1], name",
}


@pytest.fixture
def old(tmp_path_factory):
    flags = [*MEMORY_ONLY, "--databases", 20]
    folder = tmp_path_factory.mktemp("old")
    with serving(conda_program("redis-server"), folder, flags) as server, server.connect() as link:
        link.address = f"127.0.0.1:{server.port}"
        yield link


@pytest.fixture
def new(tmp_path):
    with serving(once_server(), tmp_path) as server, server.connect() as link:
        link.address = f"127.0.0.1:{server.port}"
        yield link


def run_import(*words, wrapper=(), **env):
    command = [*wrapper, once_server().with_name("once-import"), *words]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    assert SECRET not in result.stdout + result.stderr
    return result


def fill(link, kind, key, count, width=1):
    script = f"""for i = 1, ARGV[1] do
        local name = ('m'):rep(ARGV[2]) .. i
        redis.call({ADD[kind]})
    end"""
    assert link.call("EVAL", script, 1, key, count, width) is None


def contents(link, key):
    match link.call("TYPE", key):
        case "set":
            return set(link.call("SMEMBERS", key))
        case "zset":
            words = link.call("ZRANGE", key, 0, -1, "WITHSCORES")
            return list(zip(words[::2], map(float, words[1::2]), strict=True))
        case "list":
            return link.call("LRANGE", key, 0, -1)
    words = link.call("HGETALL", key)
    return dict(zip(words[::2], words[1::2], strict=True))


def test_the_cut_over_keeps_claims_through_a_kill(old, tmp_path):
    assert old.call("SET", SECRET, 1, "EX", 3600, "NX") == "OK"
    with serving(once_server(), tmp_path) as server:
        words = (old.address, f"redis://127.0.0.1:{server.port}")
        assert run_import("--dry-run", *words).returncode == 0
        result = run_import(*words)
        assert result.returncode == 0, result.stderr
        assert "copied and verified 1 keys" in result.stdout
        assert "copying: 0 of about 1 keys" in result.stderr
    with serving(once_server(), tmp_path) as server, server.connect() as link:
        assert link.call("SET", SECRET, 1, "EX", 3600, "NX") is None


def test_strings_and_hashes_keep_their_bytes_databases_and_ttls(old, new):
    binary = bytes(range(256))
    many = [word for i in range(30_000) for word in (f"field {i}", "v" * 50)]
    old.call("MSET", binary, binary, "", "", *(i for i in range(5000) for _ in "kv"))
    old.call("SELECT", 15)
    old.call("SET", "token", "owner", "EX", 300)
    old.call("HSET", "lock", binary, "", *many)
    old.call("EXPIRE", "lock", 600)
    changes = old.info()["rdb_changes_since_last_save"]

    assert run_import(old.address, new.address).returncode == 0
    assert old.info()["rdb_changes_since_last_save"] == changes
    assert new.call("DBSIZE") == 5002
    assert new.call("MGET", binary, "", 4999) == [binary, b"", b"4999"]
    assert new.call("TTL", binary) == -1
    new.call("SELECT", 15)
    assert 200 < new.call("TTL", "token") <= 310
    assert 500 < new.call("TTL", "lock") <= 610
    assert (new.call("HLEN", "lock"), new.call("HGET", "lock", binary)) == (30_001, b"")


def test_collections_of_every_size_keep_their_members_order_and_ttls(old, new):
    binary = bytes(range(256))
    for link in (old, new):
        link.call("SELECT", 3)
    old.call("SADD", "integers", *range(-200, 200))
    old.call("SADD", "odd set", binary, "")
    old.call("RPUSH", "odd list", "", binary, "", 1, 1)
    old.call("ZADD", "odd zset", "-inf", "", "inf", binary, 5e-324, "a", 1e23, "b", "-0", "c")
    for kind in ADD:
        # Around the size of the first page, and past that of a piece.
        for count in (1, 127, 128, 129, 256, 20_000):
            fill(old, kind, f"{kind} {count}", count, width=60)
            old.call("EXPIRE", f"{kind} {count}", 600)
        fill(old, kind, f"lasting {kind}", 20_000, width=60)

    result = run_import(old.address, new.address)
    assert result.returncode == 0, result.stderr
    assert set(new.call("KEYS", "*")) == set(old.call("KEYS", "*"))
    for key in old.call("KEYS", "*"):
        assert contents(new, key) == contents(old, key), key
        assert abs(new.call("TTL", key) - old.call("TTL", key)) < 60, key


@pytest.mark.parametrize("kind", ["set", "zset", "list"])
def test_a_large_collection_is_read_in_pages(old, new, kind):
    fill(old, kind, "large", 3000, width=10_000)
    assert old.call("CONFIG", "SET", "client-output-buffer-limit", "normal 8mb 0 0") == "OK"
    assert "verified 1 keys" in run_import(old.address, new.address).stdout


@pytest.mark.parametrize("kind", ADD)
def test_a_collection_that_does_not_fit_leaves_nothing(old, tmp_path, kind):
    fill(old, kind, SECRET, 4000, width=10_000)
    small = serving(once_server(), tmp_path, ["--maxmemory", "24mb"])
    with small as server, server.connect() as new:
        new.call("SET", SECRET, "as it was")
        result = run_import("--merge", old.address, f"127.0.0.1:{server.port}")
        assert (result.returncode, "OOM" in result.stderr) == (1, True), result.stderr
        assert (new.call("DBSIZE"), new.call("GET", SECRET)) == (1, b"as it was")


def test_a_killed_import_leaves_no_part_of_a_collection_under_its_name(old, new):
    fill(old, "list", "queue", 400_000, width=100)
    command = [once_server().with_name("once-import"), old.address, new.address]
    with subprocess.Popen(command) as process:
        wait_until(lambda: new.call("DBSIZE") > 0)
        process.kill()
    wait_until(lambda: new.info()["connected_clients"] == "1")
    (key,) = new.call("KEYS", "*")
    assert key.startswith(b"once-import:partial:") or new.call("LLEN", "queue") == 400_000


def test_connections_that_the_old_server_closes_as_idle_are_opened_again(old, tmp_path):
    old.call("SELECT", 3)
    fill(old, "list", "queue", 400_000, width=100)
    old.call("CONFIG", "SET", "timeout", 1)
    with serving(once_server(), tmp_path) as server, server.connect() as new:
        new.call("SELECT", 3)
        command = [once_server().with_name("once-import"), old.address, f"127.0.0.1:{server.port}"]
        with subprocess.Popen(command) as process:
            wait_until(lambda: old.call("PING") and new.call("DBSIZE") > 0)
            server.process.send_signal(signal.SIGSTOP)
            try:
                wait_until(lambda: old.info()["connected_clients"] == "1")
                assert process.poll() is None
            finally:
                server.process.send_signal(signal.SIGCONT)
        assert (process.returncode, new.call("LLEN", "queue")) == (0, 400_000)


def pause_while_paging(old, port):
    """Starts an import of strings and a long list, and holds it up in the middle of the list."""
    fill(old, "list", "queue", 600_000, width=100)
    old.call("MSET", *range(6_000))
    command = [once_server().with_name("once-import"), old.address, f"127.0.0.1:{port}"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: b"cmdstat_lrange" in old.call("INFO", "commandstats"))
    old.call("CLIENT", "PAUSE", 3_000)
    return process


def test_writes_do_not_wait_on_a_connection_that_the_new_server_closes_as_idle(old, tmp_path):
    with serving(once_server(), tmp_path, ["--timeout", 1]) as server:
        with pause_while_paging(old, server.port) as process:
            assert process.wait() == 0, process.stderr.read()
        with server.connect() as new:
            assert (new.call("DBSIZE"), new.call("LLEN", "queue")) == (3_001, 600_000)


def test_a_new_server_that_restarts_is_noticed(old, tmp_path):
    with serving(once_server(), tmp_path, MEMORY_ONLY) as server:
        process = pause_while_paging(old, server.port)
    with serving(once_server(), tmp_path, MEMORY_ONLY, port=server.port), process:
        assert process.wait() != 0
        assert "TO: the server has restarted" in process.stderr.read()


def test_collections_that_expire_between_their_pages_are_no_failure(old, new):
    for i in range(40):
        fill(old, "list", i, 10_000)
    for i in range(40):
        old.call("PEXPIRE", i, 20 + 5 * i)
    result = run_import(old.address, new.address)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("write", ["'set', i", "'hset', i, 'f'"])
def test_large_values_are_read_a_few_at_a_time(old, new, write):
    fill = f"local v = ('v'):rep(2^20) for i = 1, 100 do redis.call({write}, v) end"
    old.call("EVAL", fill, 0)
    assert old.call("CONFIG", "SET", "client-output-buffer-limit", "normal 16mb 0 0") == "OK"
    result = run_import(old.address, new.address, wrapper=["prlimit", f"--data={48 << 20}"])
    assert "copied and verified 100 keys" in result.stdout, result.stderr


def test_a_value_past_the_limit_is_named_as_the_cause(old, new):
    old.call("SETRANGE", SECRET, 64 << 20, "x")
    assert "limit is 64 MiB" in run_import(old.address, new.address).stderr


def test_keys_that_expire_meanwhile_are_no_failure(old, new):
    old.call("EVAL", "for i = 1, 20000 do redis.call('set', i, 1, 'px', 1 + i % 1500) end", 0)
    result = run_import(old.address, new.address)
    assert result.returncode == 0, result.stderr


def test_a_dry_run_names_what_is_missing_and_writes_nothing(old, new):
    old.call("SET", "k", "v")
    old.call("XADD", SECRET, "*", "f", "v")
    old.call("CLIENT", "NO-EVICT", "on")
    old.call("CONFIG", "GET", "save")
    old.call("SELECT", 17)
    old.call("SET", "far", "v")
    result = run_import("--dry-run", old.address, new.address)
    assert result.returncode == 1
    assert sorted(line for line in result.stdout.splitlines() if "unsupported" in line) == [
        "unsupported command: client|no-evict, called 1 times",
        "unsupported command: xadd, called 1 times",
        "unsupported database: 17, with 1 keys",
        "unsupported type: stream, 1 keys in database 0",
    ]
    assert run_import("--dry-run", "--skip-unsupported", old.address, new.address).returncode == 0
    assert new.call("DBSIZE") == 0


def test_other_types_are_left_behind_only_on_request(old, new):
    old.call("SET", "k", "v")
    old.call("XADD", "stream", "*", "f", "v")
    assert "--skip-unsupported" in run_import(old.address, new.address).stderr
    assert new.call("DBSIZE") == 0
    result = run_import("--skip-unsupported", old.address, new.address)
    assert "copied and verified 1 keys; left behind 1" in result.stdout
    assert new.call("KEYS", "*") == [b"k"]


def test_fields_that_would_lose_their_ttls_are_refused(old, new):
    old.call("HSET", "h", "f", "v")
    assert old.call("HEXPIRE", "h", 300, "FIELDS", 1, "f") == [1]
    assert "HPERSIST" in run_import("--skip-unsupported", old.address, new.address).stderr
    assert new.call("DBSIZE") == 0


def test_valkeys_fields_with_ttls_are_refused_too(new):
    with valkey() as server, server.connect() as old:
        old.call("HSET", "h", "f", "v")
        assert old.call("HEXPIRE", "h", 300, "FIELDS", 1, "f") == [1]
        assert "HPERSIST" in run_import(f"127.0.0.1:{server.port}", new.address).stderr
        assert new.call("DBSIZE") == 0
        old.call("HPERSIST", "h", "FIELDS", 1, "f")
        assert run_import(f"127.0.0.1:{server.port}", new.address).returncode == 0


def test_a_server_that_may_evict_gets_a_warning(old, new):
    def warned(memory, policy):
        old.call("CONFIG", "SET", "maxmemory", memory, "maxmemory-policy", policy)
        return "may evict" in run_import("--dry-run", old.address, new.address).stdout

    assert warned("1gb", "volatile-lru")
    assert not warned("1gb", "noeviction")
    assert not warned(0, "volatile-lru")


def test_a_second_import_does_not_revive_a_spent_token(old, new):
    old.call("MSET", "spent", 1, "other", 1)
    run_import(old.address, new.address)
    assert new.call("DEL", "spent") == 1
    assert "TO has keys already" in run_import(old.address, new.address).stderr
    assert new.call("EXISTS", "spent") == 0


def test_merging_replaces_shared_keys_and_keeps_the_rest(old, new):
    old.call("HSET", "h", "f", "old")
    new.call("HSET", "h", "g", "new")
    new.call("SET", "mine", 1)
    assert run_import("--merge", old.address, new.address).returncode == 0
    assert (new.call("HGETALL", "h"), new.call("GET", "mine")) == ([b"f", b"old"], b"1")


@pytest.mark.parametrize(
    ("write", "flags"), [("DEL", []), ("INCR", []), ("PERSIST", []), ("INCR", ["--merge"])]
)
def test_a_writer_that_still_runs_fails_the_verification(old, new, write, flags):
    """As soon as a key has been copied, it changes in the old server."""
    old.call("EVAL", "for i = 1, 100000 do redis.call('set', i, 1, 'ex', 600) end", 0)
    finished = threading.Event()

    def change_copied_keys():
        while not finished.is_set():
            for key in new.call("SCAN", 0, "COUNT", 100)[1]:
                old.call(write, key)

    writer = threading.Thread(target=change_copied_keys)
    writer.start()
    result = run_import(*flags, old.address, new.address)
    finished.set()
    writer.join()
    assert result.returncode == 1
    assert "Do not switch" in result.stderr
    # After a merge, that would destroy the keys that only the new server has.
    assert ("FLUSHALL" in result.stderr) == (not flags)


def test_swapped_arguments_leave_the_old_server_alone(old, new):
    new.call("SET", "k", "v")
    assert "TO is not a once-server" in run_import(new.address, old.address).stderr
    assert old.call("DBSIZE") == 0


def test_passwords_come_from_the_url_or_the_environment(old, new):
    old.call("CONFIG", "SET", "requirepass", SECRET)
    assert "FROM: " in run_import(old.address, new.address).stderr
    assert "FROM: " in run_import(f"redis://:x{SECRET}@{old.address}", new.address).stderr
    assert run_import(f"redis://:{SECRET}@{old.address}", new.address).returncode == 0
    assert run_import(old.address, new.address, ONCE_FROM_PASSWORD=SECRET).returncode == 0


def test_only_the_documented_commands_are_needed(old, new):
    rights = ["+info", "+select", "+scan", "+type", "+get", "+hgetall", "+pttl"]
    old.call("ACL", "SETUSER", "reader", "on", ">pass", "~*", *rights)
    old.call("SET", "k", "v")
    old.call("HSET", "h", "f", "v")
    words = (f"redis://reader:pass@{old.address}", new.address)
    assert "verified 2 keys" in run_import(*words).stdout
    old.call("ACL", "SETUSER", "reader", "+sscan", "+zrange", "+lrange")
    for kind in ("set", "zset", "list"):
        fill(old, kind, kind, 1000)
    assert "verified 5 keys" in run_import("--merge", *words).stdout


def test_tls_works_or_names_what_is_missing(new, tmp_path_factory):
    tls, port = make_certificate(tmp_path_factory.mktemp("tls")), free_port()
    identity = ["--tls-cert-file", tls.cert, "--tls-key-file", tls.key]
    trust = ["--tls-ca-file", tls.cert]
    plain, secure = (f"127.0.0.1:{port}", new.address), (f"rediss://127.0.0.1:{port}", new.address)
    with valkey(*tls.server_flags(port)) as server:
        call(server, "SET", "k", "v")
        assert "start it with rediss://" in run_import(*plain).stderr
        assert "neither FROM nor TO starts with rediss://" in run_import(*trust, *plain).stderr
        assert "certificate is not trusted" in run_import(*secure).stderr
        assert "--tls-cert-file" in run_import(*trust, *secure).stderr
        assert "verified 1 keys" in run_import(*trust, *identity, *secure).stdout


def test_one_node_stands_for_its_whole_cluster(new):
    keys = [form.format(i) for i in range(30) for form in ("{}", "a{{{}}}b", "{{}}{}", "}}{{{}")]
    with cluster() as old:
        slots = {key: call(old.primaries[0], "CLUSTER", "KEYSLOT", key) for key in keys}
        for key in keys:
            call(old.first_owner(slots[key]), "SET", key, 1)
        result = run_import(url(old.replicas[0]), new.address)
        assert f"copied and verified {len(keys)} keys" in result.stdout, result.stderr
        assert new.call("EXISTS", *keys) == len(keys)

        new.call("FLUSHALL")
        with old.moving(slots[keys[0]]):
            assert "moving keys" in run_import(url(old.primaries[0]), new.address).stderr
        assert new.call("DBSIZE") == 0


def test_keys_that_are_evicted_meanwhile_fail_the_import(old, new):
    old.call("EVAL", "local v = ('v'):rep(2^12) for i = 1, 4000 do redis.call('set', i, v) end", 0)
    # So little room is left that the replies to the import push keys out.
    memory = int(old.info()["used_memory"]) + (256 << 10)
    old.call("CONFIG", "SET", "maxmemory", memory, "maxmemory-policy", "allkeys-random")
    result = run_import(old.address, new.address)
    assert result.returncode == 1
    assert "FROM evicted" in result.stderr


def test_merging_imports_a_cluster_primary_by_primary(new):
    keys = [f"{i:03}" for i in range(30)]
    with cluster() as old:
        for key in keys:
            call(old.first_owner(old.slot_of(key)), "SET", key, 1)
        assert "is a replica" in run_import("--merge", url(old.replicas[0]), new.address).stderr
        assert new.call("DBSIZE") == 0
        for primary in old.primaries:
            assert run_import("--merge", url(primary), new.address).returncode == 0
        assert new.call("EXISTS", *keys) == len(keys)

        slot = old.slot_of(keys[0])
        target = old.primaries[old.primaries.index(old.first_owner(slot)) - 2]
        with old.moving(slot) as move:
            move(1)
            assert "moving keys" in run_import("--merge", url(target), new.address).stderr


def test_a_sentinel_is_not_taken_for_an_empty_server(new, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentinel")
    (folder / "sentinel.conf").touch()
    flags = [folder / "sentinel.conf", "--sentinel"]
    with serving(conda_program("redis-server"), folder, flags) as sentinel:
        assert "FROM is a Sentinel" in run_import(url(sentinel), new.address).stderr


def test_bad_usage_is_explained(old, new):
    assert run_import("--help").stdout.startswith("usage:")
    assert run_import(old.address).returncode == 2
    assert "--force is unknown" in run_import("--force", old.address, new.address).stderr
    assert "name none" in run_import(f"{old.address}/2", new.address).stderr
