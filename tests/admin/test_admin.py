"""once-admin as an operator runs it, on servers and on stopped folders."""

import json
import os
import subprocess
import time
import uuid

import pytest

from certificate import make_certificate
from deployments import call, driver, program, url
from servers import MEMORY_ONLY, PATIENCE_SECONDS, environment, free_port, once_server, serving
from wire import Error, encode

HOSTILE = b'\x1b[2J\n"\\\x00\xff\xc2\x9b\xf0\x9f\x98\x80'


def admin(store, *words, status=0, typed="", env=None):
    place = f"once://127.0.0.1:{store.port}" if hasattr(store, "port") else store
    result = subprocess.run(
        [str(word) for word in (program("once-admin"), place, *words)],
        input=typed,
        env=environment(env),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    assert result.returncode == status, result
    assert all(c == "\n" or " " <= c <= "~" for c in result.stdout + result.stderr)
    return result


def report(store, *words, **settings):
    return json.loads(admin(store, "--json", *words, **settings).stdout)


def many(server, commands):
    commands = list(commands)
    replies = []
    with server.connect() as client:
        for at in range(0, len(commands), 1000):
            batch = commands[at : at + 1000]
            client.socket.sendall(b"".join(encode(*words) for words in batch))
            replies += [client.read() for _ in batch]
    return replies


def begin(scope, key, *options):
    return ("ONCE.BEGIN", scope, key, "fingerprint", "the-attempt", *options)


def done(scope, key, *options):
    return [begin(scope, key, *options), ("ONCE.COMPLETE", scope, key, "the-attempt", "receipt")]


def lost(scope, key):
    return [begin(scope, key, "NOTE", "a note"), ("ONCE.ABANDON", scope, key, "the-attempt")]


def issue(server, owner="ann"):
    return call(server, "ONCE.ISSUE", owner, 3_600_000)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def server(tmp_path):
    with serving(once_server(), tmp_path) as running:
        yield running


def test_unknown_is_the_whole_list_and_an_alert(server):
    assert report(server, "unknown") == {"requests": [], "unknown": 0}
    many(server, (words for n in range(2500) for words in lost("ann", n)))
    listed = report(server, "unknown", status=1)["requests"]
    assert sorted(int(request["key"]) for request in listed) == list(range(2500))
    assert report(server, "status")["unknown_requests"] == 2500


def test_resolving_needs_the_fence_and_a_response_is_shown_only_on_request(server):
    many(server, lost("ann", "k") + lost("ann", "again"))
    fence = report(server, "inspect", "ann", "k")["fence"]
    assert not report(server, "resolve", "ann", "k", fence + 1, "retry", status=1)["resolved"]
    admin(server, "resolve", "ann", "k", fence, "done", "-", typed="a secret")
    assert call(server, *begin("ann", "k")) == [b"done", b"a secret"]
    assert "a secret" not in admin(server, "inspect", "ann", "k").stdout
    assert report(server, "inspect", "ann", "k", "--response")["response"] == "a secret"
    fence = report(server, "inspect", "ann", "again")["fence"]
    admin(server, "resolve", "ann", "again", fence, "retry")
    assert report(server, "inspect", "ann", "again", status=1) == {"state": "absent"}


def test_any_text_is_escaped_and_can_be_given_back(server):
    many(server, lost(HOSTILE, "k"))
    scope = report(server, "unknown", status=1)["requests"][0]["scope"]
    assert scope.encode(errors="surrogateescape") == HOSTILE
    shown = admin(server, "top").stdout.split('scope="')[1].split('" entries=')[0]
    purged = report(server, "purge", "--scope", shown, "--escaped", "--yes")
    assert purged["unknown_dropped"] == 1


def test_the_request_commands_take_a_redis_url_and_the_others_do_not(server):
    with driver(url(server)) as client:
        assert client.one("run", "k") == "won"
    assert report(url(server), "inspect", "ann", "k")["state"] == "done"
    admin(url(server), "inspect", "ann", "k", "--key-prefix", "other:", status=1)
    assert report(url(server), "unknown")["unknown"] == 0
    assert not report(url(server), "resolve", "ann", "k", 1, "retry", status=1)["resolved"]
    assert "once://" in admin(url(server), "top", status=2).stderr


@pytest.mark.parametrize("filler", ["tokens", "requests"])
def test_top_and_purge_free_a_full_store(tmp_path, filler):
    with serving(once_server(), tmp_path, ["--maxmemory", "1mb"]) as server:
        kept = issue(server, "another long owner")
        many(server, [*done("ann", "k"), begin("careless", "running", "LEASE", 600_000)])
        if filler == "tokens":
            many(server, [("ONCE.ISSUE", "a careless client", 3_600_000)] * 25_000)
        else:
            many(server, (words for n in range(8000) for words in done("careless", n)))
        assert "OOM" in report(server, "status", status=1)["problem"]

        largest = report(server, "top", "--limit", 1)["largest"]
        assert [group["kind"] for group in largest] == [filler]
        name = next(name for name in ("scope", "owner", "owner_hash") if name in largest[0])
        purged = report(server, "purge", "--" + name.replace("_", "-"), largest[0][name], "--yes")
        assert sum(purged[n] for n in purged if n != "dry_run") == largest[0]["entries"]
        assert report(server, "status")["healthy"]
    with serving(once_server(), tmp_path) as server:
        assert (report(server, "status")["requests"], report(server, "status")["tokens"]) == (2, 1)
        assert call(server, "ONCE.CONSUME", kept, "another long owner") == 1


def test_purge_says_what_may_run_again_and_asks(server):
    many(server, done("ann", "k") + done("anna", "k"))
    for typed in "", "no\n":
        asked = admin(server, "purge", "--scope", "ann", typed=typed, status=2).stderr
        assert all(words in asked for words in ("1 done", "will run again"))
    assert report(server, "purge", "--scope", "ann", "--dry-run")["done_dropped"] == 1
    assert call(server, *begin("ann", "k"))[0] == b"done"
    admin(server, "purge", "--scope", "ann", typed="yes\n")
    assert call(server, *begin("ann", "k"))[0] == b"started"
    assert call(server, *begin("anna", "k"))[0] == b"done"


def test_purging_tokens_takes_one_owner_or_all(server):
    for owner in "ann", "an owner of many bytes", "bob", "bob":
        issue(server, owner)
    many(server, done("bob", "k"))
    for what, count in (["--owner", "an owner of many bytes"], 1), (["--all-tokens"], 3):
        assert report(server, "purge", *what, "--yes")["tokens_dropped"] == count
    assert call(server, *begin("bob", "k"))[0] == b"done"


def test_a_restore_is_never_worse_than_starting_empty(server, tmp_path):
    token, released, running, spent = (issue(server) for _ in range(4))
    hosted = f"once:{{abc}}t:{uuid.uuid4()}"
    ticket = call(server, "ONCE.TICKET.ISSUE", "reset", "ann", 3_600_000)
    code = call(server, "ONCE.CODE.ISSUE", "login", "ann")[1]
    many(server, done("ann", "k") + done("ann", spent, "ISSUED"))
    many(
        server, [begin("ann", released, "ISSUED"), ("ONCE.RELEASE", "ann", released, "the-attempt")]
    )
    fence = call(server, *begin("ann", running, "ISSUED", "LEASE", 3_600_000))[1]
    call(server, "ONCE.RECORD.CREATE", "order", "cart")
    call(server, "ONCE.LOCK.ACQUIRE", "lock", "holder", 3_600_000)
    # A counter far ahead of the clock shows that the backup's own highest number is heeded.
    highest = time.time_ns() // 1000 + 2**40
    call(server, "SET", "far:{000}fence", highest)
    admin(server, "adopt", "far:")
    many(server, [("SET", key, "1", "EX", 3600) for key in ("claim:1", "permit:1", hosted)])
    call(server, "HSET", "claim:2", "field", "value")

    backup = tmp_path / "backup"
    assert report(server, "backup", backup)["point_in_time"]
    assert backup.stat().st_mode & 0o777 == 0o600
    for live in token, released, hosted[-36:].encode():
        assert live not in backup.read_bytes()
        assert uuid.UUID(live.decode()).bytes not in backup.read_bytes()
    (new := tmp_path / "new").mkdir()
    patterns = ["--keep-keys", "claim:*", "--keep-keys", "once:*"]
    restored = report(new / "once-data", "restore", backup, *patterns)
    assert [restored[n] for n in ("done_requests", "unknown_requests", "keys")] == [2, 1, 2]
    assert all(words in restored["warning"] for words in ("after the backup", "can run again"))
    assert (new / "once-data").stat().st_mode & 0o777 == 0o700
    assert report(tmp_path / "bare", "restore", backup)["keys"] == 0

    with serving(once_server(), new) as after:
        assert call(after, *begin("ann", "k")) == [b"done", b"receipt"]
        assert call(after, *begin("ann", spent, "ISSUED")) == [b"done", b"receipt"]
        assert call(after, *begin("ann", running, "ISSUED")) == [b"unknown"]
        assert call(after, "ONCE.RELEASE", "ann", running, "the-attempt") == 0
        admin(after, "resolve", "ann", running.decode(), fence, "retry")
        for gone in token, released, running:
            assert call(after, *begin("ann", gone, "ISSUED")) == [b"invalid"]
        assert call(after, "ONCE.TICKET.REDEEM", "reset", ticket) == [b"invalid"]
        assert call(after, "ONCE.CODE.VERIFY", "login", "ann", code) == [b"invalid"]
        assert call(after, "ONCE.RECORD.GET", "order") is None
        assert call(after, "ONCE.LOCK.ACQUIRE", "lock", "other", 1000) > highest + 2**36
        assert sorted(call(after, "KEYS", "*")) == [b"claim:1", b"claim:2"]
        assert 3000 < call(after, "TTL", "claim:1") <= 3600


def test_a_restore_treats_the_state_of_redis_clients_like_the_servers_own(server, tmp_path):
    with driver(url(server)) as client:
        token = client.one("issue", "ann")
        assert client.many("run", ["k"]) + client.many("claim", ["claim:1", "other"]) == ["won"] * 3
    # The same request as a client stores it while it runs: stage 1, with a lease of an hour.
    (key,) = call(server, "KEYS", "once:*q:*")
    value = call(server, "GET", key)
    lease_end = (time.time_ns() // 10**6 + 3_600_000).to_bytes(8, "little")
    call(server, "SET", "running" + key.decode(), b"\1" + value[1:24] + lease_end + value[32:])

    admin(server, "backup", backup := tmp_path / "backup")
    (new := tmp_path / "new").mkdir()
    restored = report(new / "once-data", "restore", backup, "--keep-keys", "claim:*")
    assert [restored[n] for n in ("done_requests", "unknown_requests", "keys")] == [1, 1, 1]
    with serving(once_server(), new) as after, driver(url(after)) as client:
        assert client.one("run", "k") == "refused"
        assert client.many("claim", ["claim:1", "other"]) == ["refused", "won"]
        assert client.one("consume", token) == "refused"
        assert report(url(after), "unknown", "--key-prefix", "runningonce:", status=1)["unknown"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write in another user's folder")
def test_root_may_not_restore_a_store_that_its_service_could_not_open(server, tmp_path):
    admin(server, "backup", backup := tmp_path / "backup")
    (home := tmp_path / "home").mkdir()
    os.chown(home, 12345, 12345)
    for folder in home / "once-data", f"{home}/once-data/":
        assert "sudo -u '#12345'" in admin(folder, "restore", backup, status=2).stderr
    assert list(home.iterdir()) == []


def test_fences_start_above_the_clock(server, tmp_path):
    admin(server, "backup", tmp_path / "backup")
    now = time.time_ns() // 1000
    assert report(tmp_path / "new", "restore", tmp_path / "backup")["fences_start_above"] > now


def test_a_bad_backup_or_target_is_refused_and_nothing_changes(server, tmp_path_factory):
    many(server, (words for n in range(2000) for words in done("ann", n)))
    folder = tmp_path_factory.mktemp("backups")
    admin(server, "backup", backup := folder / "backup")
    whole = backup.read_bytes()
    damaged = [whole[:size] for size in (0, 100, *range(4096, len(whole), 4096), len(whole) - 1)]
    for at in 0, 8, 30, 4096, 4200, len(whole) // 2, len(whole) - 1:
        damaged.append(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    for content in *damaged, whole + bytes(4096):
        (bad := folder / "bad").write_bytes(content)
        assert "not a usable backup" in admin(folder / "new", "restore", bad, status=2).stderr
        assert sorted(path.name for path in folder.iterdir()) == ["backup", "bad"]

    before = files(folder)
    assert "not empty" in admin(folder, "restore", backup, status=2).stderr
    assert "not empty" in admin(bad, "restore", backup, status=2).stderr
    assert "exists" in admin(server, "backup", bad, status=2).stderr
    assert files(folder) == before
    (empty := folder / "empty").mkdir()
    assert "no store" in admin(empty, "status", status=2).stderr  # Looking must leave it empty.
    assert report(f"{empty}/", "restore", backup)["done_requests"] == 2000


def test_a_backup_that_cannot_be_written_leaves_no_file(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups")
    words = [program("once-admin"), f"once://127.0.0.1:{server.port}", "backup", folder / "backup"]
    result = subprocess.run(["prlimit", "--fsize=4096", *words], capture_output=True, check=False)
    assert (result.returncode, list(folder.iterdir())) == (2, [])


def test_one_backup_runs_at_a_time_and_ends_with_its_connection(server, tmp_path):
    with server.connect() as first:
        assert first.call("ONCE.ADMIN", "BACKUP", 0)[0] == 1
        assert "another backup" in admin(server, "backup", tmp_path / "backup", status=2).stderr
    admin(server, "backup", tmp_path / "backup")


def test_a_stopped_folder_takes_every_command(server, tmp_path):
    fence = many(server, lost("ann", "k"))[0][1]
    issue(server)
    with driver(url(server)) as client:
        client.one("run", "hosted")
    data = tmp_path / "once-data"
    assert "once:// URL" in admin(data, "status", status=2).stderr
    server.stop()

    assert "once-data" in admin(tmp_path, "status", status=2).stderr
    admin(tmp_path / "absent", "status", status=2)
    assert not (tmp_path / "absent").exists()
    assert not report(data, "status")["serving"]
    assert len(report(data, "top")["kinds"]) == 3
    assert report(data, "unknown", status=1)["unknown"] == 1
    admin(data, "resolve", "ann", "k", fence, "done", "receipt")
    assert report(data, "adopt", "once:")["moved"] == 1
    assert report(data, "inspect", "ann", "hosted")["state"] == "done"
    assert report(data, "purge", "--all-tokens", "--yes")["tokens_dropped"] == 1
    admin(data, "backup", tmp_path / "backup")
    assert not report(data, "check")["damaged"]
    assert not report(data, "salvage")["salvaged"]
    with serving(once_server(), tmp_path) as again:
        assert call(again, *begin("ann", "k")) == [b"done", b"receipt"]


def test_salvage_asks_first(server, tmp_path):
    for n in range(5):
        call(server, "SET", f"claim-{n}", "1")
    server.stop()
    data = tmp_path / "once-data"
    log = next(path for path, content in files(data).items() if b"claim-2" in content)
    log.write_bytes(log.read_bytes().replace(b"claim-2", b"CLAIM-2"))
    before = files(data)
    assert log.name in report(data, "check", status=1)["damage"]
    assert "won again" in admin(data, "salvage", status=2).stderr
    assert files(data) == before
    salvaged = report(data, "salvage", typed="yes\n")
    assert (salvaged["entries_kept"], salvaged["entries_dropped"]) == (2, 2)
    admin(data, "check")


def test_adopting_lasts_and_running_it_again_revives_nothing(server, tmp_path):
    with driver(url(server)) as old:
        tokens = old.many("issue", ["ann"] * 500)
        assert set(old.many("run", [str(n) for n in range(500)])) == {"won"}
        fence = int(old.one("lock"))
    with driver(url(server) + "/3") as other:
        other.one("claim")
    call(server, "SET", "once:mine", "1")
    adopted = report(server, "adopt", "once:")
    assert (adopted["moved"], adopted["in_other_databases"], adopted["left"]) == (1000, 1, 0)
    server.process.kill()
    server.process.wait()
    with (
        serving(once_server(), tmp_path) as again,
        driver(f"once://127.0.0.1:{again.port}") as new,
    ):
        assert set(new.many("consume", tokens)) == {"won"}
        assert report(again, "adopt", "once:", "--database", 3)["moved"] == 1
        assert report(again, "adopt", "once:")["moved"] == 0
        assert set(new.many("consume", tokens)) == {"refused"}
        assert set(new.many("run", [str(n) for n in range(500)])) == {"refused"}
        assert int(new.one("lock")) > fence
        assert sorted(call(again, "KEYS", "*")) == [b"ann", b"once:mine"]


def test_adopting_the_wrong_prefix_or_database_is_no_success(server):
    with driver(url(server) + "/3") as old:
        old.one("claim")
    assert report(server, "adopt", "once:", status=1)["in_other_databases"] == 1
    assert report(server, "adopt", "once", "--database", 3, status=1)["with_other_prefixes"] == 1
    assert report(server, "adopt", "once:", "--database", 3)["moved"] == 1


def test_adopting_overwrites_nothing_and_names_what_it_leaves(server):
    token = uuid.uuid4()
    with driver(url(server)) as old:
        old.many("run", ["both", "old"])
        old.one("claim", f"once:{{000}}t:{token}")
    many(server, [*done("ann", "both"), ("SET", "once:{000}q:3:ann:bad", "bytes")])
    for moved in 1, 0:
        adopted = report(server, "adopt", "once:", status=1)
        assert (adopted["moved"], adopted["left"], len(adopted["left_keys"])) == (moved, 3, 3)
    assert call(server, *begin("ann", "both")) == [b"done", b"receipt"]
    assert report(server, "status")["tokens"] == 0


def test_adopting_works_on_a_full_store(tmp_path):
    with serving(once_server(), tmp_path, [*MEMORY_ONLY, "--maxmemory", "1mb"]) as server:
        keys = (f"once:{{000}}t:{uuid.uuid4()}" for _ in range(25_000))
        replies = many(server, (("SET", key, "ann", "EX", 600) for key in keys))
        assert isinstance(replies[-1], Error)
        assert report(server, "adopt", "once:")["moved"] == replies.count("OK")


def test_a_password_is_needed_and_never_shown(tmp_path):
    certificate, port = make_certificate(tmp_path), free_port()
    flags = ["--requirepass", "s3cr@t", *certificate.server_flags(port), "--tls-auth-clients", "no"]
    with serving(once_server(), tmp_path, flags) as server:
        with server.connect() as client:
            for words in ("TOP", 0), ("BACKUP", 0), ("PURGE", 0, "DROP", "TOKENS"):
                assert client.call("ONCE.ADMIN", *words).text.startswith("NOAUTH")
        admin(server, "status", status=2)
        env = {"ONCE_PASSWORD": "s3cr@t"}
        admin(url(server), "unknown", env=env)
        admin(f"onces://127.0.0.1:{port}", "top", "--tls-ca-file", certificate.cert, env=env)
        for scheme in "once://", "redis://", "onse://", "once:/", "":
            wrong = f"{scheme}:hunter2@127.0.0.1:{server.port}"
            for words in (wrong, "unknown"), (wrong, "check"), ("status", wrong):
                assert "hunter2" not in admin(*words, status=2).stderr


def test_the_server_command_cannot_hide_in_a_script_or_a_transaction(server):
    with server.connect() as client:
        assert isinstance(client.call("EVAL", "return redis.call('ONCE.ADMIN','TOP',0)", 0), Error)
        client.call("MULTI")
        assert isinstance(client.call("ONCE.ADMIN", "PURGE", 0, "DROP", "TOKENS"), Error)


def test_the_server_command_can_be_removed(tmp_path):
    with serving(once_server(), tmp_path, ["--rename-command", "ONCE.ADMIN", ""]) as server:
        token = issue(server)
        for words in ["top"], ["backup", tmp_path / "backup"], ["purge", "--all-tokens", "--yes"]:
            assert "unknown command" in admin(server, *words, status=2).stderr
        assert call(server, "ONCE.CONSUME", token, "ann") == 1


@pytest.mark.parametrize(
    "line",
    [
        "",
        "stats",
        "status now",
        "status --limit 3",
        "top --limit many",
        "purge --yes",
        "purge --yes --scope",
        "purge --yes --scope=",
        "purge --yes --all-tokens --owner ann",
        "purge --yes --owner ann --owner bob",
        "purge --yes --owner-hash 12",
        "resolve ann k 1 done",
        "backup -",
        "adopt once: --database 16",
        "check",
    ],
)
def test_a_bad_command_line_changes_nothing(server, line):
    token = issue(server)
    assert admin(server, *line.split(), status=2).stdout == ""
    assert call(server, "ONCE.CONSUME", token, "ann") == 1
