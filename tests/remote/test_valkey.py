"""Logging in to one server, judging it, and living through its troubles."""

import signal

import pytest

from certificate import make_certificate
from deployments import DOCUMENTED_RIGHTS, await_replica, call, driver, url, valkey
from probes import wait_until
from servers import free_port


def greeting(address, *tls_files):
    with driver(address, *tls_files) as store:
        return store.greeting


def commands_run(server, name):
    with server.connect() as client:
        stats = client.info("commandstats").get(f"cmdstat_{name}", "calls=0")
    return int(stats.split(",")[0].removeprefix("calls="))


def test_logs_in_with_only_the_documented_rights():
    with valkey() as server, server.connect() as admin:
        admin.call("ACL", "SETUSER", "shop", "on", ">s3/cr@t", "~once:*", *DOCUMENTED_RIGHTS)
        admin.call("CONFIG", "SET", "requirepass", "hunter2")
        place = f"127.0.0.1:{server.port}"
        with driver(f"redis://shop:s3%2Fcr%40t@{place}/3") as store:
            assert store.one("spend", store.one("issue")) == "won"
            assert store.many("consume-many", [store.one("issue")] * 2) == ["won", "refused"]
        assert set(admin.info("keyspace")) == {"db3"}
        assert greeting(f"redis://:hunter2@{place}") == "connected"
        assert greeting(f"redis://:hunter2@{place}/99").startswith("INVALID_ARGUMENT")
        for login in ("", ":hunter3@", "shop:hunter2@"):
            refusal = greeting(f"redis://{login}{place}")
            assert refusal.startswith("UNAUTHENTICATED")
            assert "hunter" not in refusal


def test_errors_leave_out_what_the_server_quotes():
    with valkey("--rename-command", "AUTH", "") as server:
        assert "hunter2" not in greeting(f"redis://:hunter2@127.0.0.1:{server.port}")
        with driver(url(server)) as store:
            token = store.one("issue")
            call(server, "ACL", "SETUSER", "default", "resetkeys")
            refusal = store.one("consume", token)
            assert refusal.startswith("PERMISSION_DENIED")
            assert token not in refusal


def test_tls_checks_the_server_and_presents_a_certificate(tmp_path):
    tls, port = make_certificate(tmp_path), free_port()
    cert, key = tls.cert, tls.key
    with valkey(*tls.server_flags(port)) as server:
        with driver(f"rediss://127.0.0.1:{port}", cert, cert, key) as store:
            tokens = store.many("issue", ["ann"] * 1000)
            assert call(server, "CLIENT", "KILL", "TYPE", "normal") >= 1
            assert store.many("consume-many", tokens) == ["won"] * 1000
        assert "not trusted" in greeting(f"rediss://127.0.0.1:{port}")
        assert "hostname mismatch" in greeting(f"rediss://localhost:{port}", cert, cert, key)
        assert greeting(f"rediss://127.0.0.1:{port}", cert).startswith("UNAVAILABLE")
        assert greeting(f"redis://127.0.0.1:{port}").startswith("UNAVAILABLE")


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-ttl"])
def test_an_evicting_server_is_refused(policy):
    with valkey("--maxmemory", "100mb", "--maxmemory-policy", policy) as server:
        refusal = greeting(url(server))
    assert refusal.startswith("FAILED_PRECONDITION")
    assert f"is {policy} and must be noeviction" in refusal


def test_a_server_that_turns_to_evicting_is_refused_until_it_turns_back():
    with valkey() as server, driver(url(server)) as store:
        call(server, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
        wait_until(lambda: store.one("issue").startswith("FAILED_PRECONDITION"))
        assert store.one("claim", "k").startswith("FAILED_PRECONDITION")
        call(server, "CONFIG", "SET", "maxmemory-policy", "noeviction")
        assert store.one("claim", "k") == "won"


def test_a_full_server_refuses_new_entries_but_consumes_and_completes():
    with valkey() as server, driver(url(server)) as store, driver(url(server)) as worker:
        token, other = store.many("issue", ["ann"] * 2)
        assert worker.one("run-slowly", "order") == "working"
        call(server, "CONFIG", "SET", "maxmemory", 1)
        assert store.one("issue").startswith("RESOURCE_EXHAUSTED")
        assert store.one("run", "new").startswith("RESOURCE_EXHAUSTED")
        assert store.one("spend", other) == "won"
        assert store.one("consume", token) == "won"
        worker.one("finish")
        (key,) = call(server, "KEYS", "*order")
        assert call(server, "TTL", key) > 0  # Only a done request has one.


def test_a_full_server_still_redeems_revokes_and_counts_failures():
    with valkey() as server, driver(url(server)) as store:
        redeemed, revoked = store.many("ticket", ["ann"] * 2)
        assert store.one("code", "ann") == "won"
        call(server, "CONFIG", "SET", "maxmemory", 1)
        assert store.one("ticket", "ann").startswith("RESOURCE_EXHAUSTED")
        assert store.many("guess", ["ann"] * 2) == ["4", "3"]
        assert store.many("redeem", [redeemed] * 2) == ["won", "refused"]
        assert store.one("revoke", "ann") == "OK"
        assert store.one("redeem", revoked) == "refused"


def test_tickets_work_between_processes_and_show_nothing_of_their_subject():
    with valkey() as server, driver(url(server)) as store, driver(url(server)) as other:
        assert other.one("redeem", "A" * 40) == "refused"
        assert other.one("guess", "ann") == "0"
        assert call(server, "DBSIZE") == 0
        tickets = store.many("ticket", ["ann"] * 20)
        assert len({ticket[:2] for ticket in tickets}) > 10
        assert other.many("redeem", tickets) == ["won"] * 20


def test_issue_consume_and_claim_are_one_command_each():
    with valkey() as server, driver(url(server)) as store:
        store.one("consume", store.one("issue"))
        call(server, "CONFIG", "RESETSTAT")
        assert store.many("consume", store.many("issue", ["ann"] * 50)) == ["won"] * 50
        assert store.one("claim", "k") == "won"
        counts = [commands_run(server, name) for name in ("set", "evalsha", "eval", "wait")]
        assert counts == [51, 50, 0, 0]


def test_a_restart_that_loses_everything_costs_no_call_and_no_fence():
    port = free_port()
    with valkey(port=port) as server, driver(url(server)) as store:
        before = int(store.one("lock", "job"))
        server.stop()
        assert greeting(url(server)).startswith("UNAVAILABLE")
        with valkey(port=port):
            assert int(store.one("lock", "job")) > before


def test_fences_rise_when_the_clock_is_behind_the_counter():
    with valkey() as server, driver(url(server)) as store:
        ahead = int(store.one("lock", "job")) + 3600 * 10**6
        call(server, "SET", *call(server, "KEYS", "*fence"), ahead)
        assert store.many("lock", ["job"] * 2) == [str(ahead + 1), str(ahead + 2)]


def test_no_win_is_reported_before_the_replica_has_it():
    with valkey() as primary, valkey("--replicaof", "127.0.0.1", primary.port) as replica:
        await_replica(primary)
        assert "is a replica" in greeting(url(replica))
        with driver(url(primary), timeout_ms=2000) as store:
            spent, lost, kept = store.many("issue", ["ann"] * 3)
            assert store.one("consume", spent) == "won"
            assert call(replica, "DBSIZE") == 2
            assert store.one("run-slowly", "order") == "working"

            replica.process.send_signal(signal.SIGSTOP)
            assert "0 of 1 replicas acknowledged" in store.one("finish")
            assert "0 of 1 replicas acknowledged" in store.one("consume", lost)
            replica.process.send_signal(signal.SIGCONT)
            assert store.one("consume", kept) == "won"
            # Once the replica was known to be stalled, no more writes were sent.
            assert store.many("consume", [lost, spent]) == ["won", "refused"]


def test_a_replica_added_later_is_waited_for():
    with (
        valkey() as primary,
        driver(url(primary)) as store,
        valkey("--replicaof", "127.0.0.1", primary.port),
    ):
        wait_until(lambda: store.one("issue") and commands_run(primary, "wait"))
