"""Replicas that join, leave and stall. No answer may be ahead of one that could take over."""

import contextlib
import signal

import pytest

from deployments import (
    DOCUMENTED_RIGHTS,
    await_replica,
    call,
    cluster,
    driver,
    restarted,
    url,
    valkey,
)
from probes import wait_until

TIMEOUT_MS = 2000  # The default.
# A replica with these flags takes minutes to load what `fill` writes.
SLOW_LOADING = ("--key-load-delay", 20_000, "--loading-process-events-interval-bytes", 1024)
UNACKNOWLEDGED = "0 of 1 replicas acknowledged"


def info(server, section):
    with server.connect() as client:
        return client.info(section)


def fill(primary, tag=""):
    script = "for i = 1, 5000 do redis.call('SET', KEYS[1] .. i, redis.sha1hex(i)) end"
    call(primary, "EVAL", script, 1, f"{{{tag}}}")


def await_loading(primary, replica):
    wait_until(lambda: "state=online" in info(primary, "replication").get("slave0", ""))
    wait_until(lambda: info(replica, "persistence")["loading"] == "1")


def finish_loading(primary, replica):
    call(replica, "CONFIG", "SET", "key-load-delay", 0)
    await_replica(primary)


def spend_some(store):
    """Returns tokens of every primary, each issued and consumed with no error."""
    tokens = store.many("issue", ["ann"] * 30)
    assert store.many("consume", tokens) == ["won"] * 30, tokens
    return tokens


@contextlib.contextmanager
def stalled(server):
    server.process.send_signal(signal.SIGSTOP)
    yield
    server.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def pair():
    with valkey() as primary, valkey("--replicaof", "127.0.0.1", primary.port) as replica:
        await_replica(primary)
        yield primary, replica


def test_a_replica_that_loads_its_first_copy_costs_no_error_and_then_counts_at_once():
    with valkey() as primary, valkey(*SLOW_LOADING) as replica:
        fill(primary)
        call(replica, "REPLICAOF", "127.0.0.1", primary.port)
        await_loading(primary, replica)
        with driver(url(primary), timeout_ms=TIMEOUT_MS) as store:
            spent = spend_some(store)
            finish_loading(primary, replica)
            with stalled(replica):
                assert UNACKNOWLEDGED in store.one("issue")
        primary.process.kill()
        call(replica, "REPLICAOF", "NO", "ONE")
        with driver(url(replica)) as store:
            assert set(store.many("consume", spent)) == {"refused"}


def test_a_replica_that_goes_away_costs_no_error():
    with pair() as (primary, replica), driver(url(primary), timeout_ms=TIMEOUT_MS) as store:
        spend_some(store)
        replica.stop()
        spend_some(store)


@pytest.mark.parametrize("full", [False, True], ids=["with-room", "full"])
def test_no_read_refusal_or_replay_is_answered_before_the_replica_has_it(full):
    with pair() as (primary, replica), contextlib.ExitStack() as stack:
        call(primary, "ACL", "SETUSER", "shop", "on", ">pw", "~once:*", *DOCUMENTED_RIGHTS)
        address = f"redis://shop:pw@127.0.0.1:{primary.port}"

        def connect():
            return stack.enter_context(driver(address, timeout_ms=1000))

        writer, worker = connect(), connect()
        token, kept = writer.many("issue", ["ann"] * 2)
        assert worker.one("run-slowly", "order") == "working"
        questions = [("consume", token), ("claim", "k"), ("get", "k"), ("run", "order")]
        with stalled(replica):
            assert UNACKNOWLEDGED in writer.one("consume", token)
            assert UNACKNOWLEDGED in connect().one("claim", "k")
            assert UNACKNOWLEDGED in worker.one("finish")
            for question in questions:
                assert UNACKNOWLEDGED in connect().one(*question), question

        def contents():
            keys = sorted(call(primary, "KEYS", "*"))
            return [(k, call(primary, "GET", k), call(primary, "PEXPIRETIME", k)) for k in keys]

        # The worker repeats its completion in the background, which changes the request.
        [order] = call(primary, "KEYS", "*:order")
        wait_until(lambda: call(primary, "GET", order).endswith(b"paid"))
        call(primary, "PERSIST", *call(primary, "KEYS", f"*{kept}"))
        before = contents()
        if full:
            call(primary, "CONFIG", "SET", "maxmemory", 1)
            del questions[1]  # A full server refuses every SET.
        reader = stack.enter_context(driver(address))
        answers = [reader.one(*question) for question in questions]
        assert answers[-3:] == ["refused", "1", "refused"]
        assert reader.one("consume-as-bob", kept) == "refused"
        assert contents() == before


def test_a_begin_that_no_replica_acknowledged_is_released():
    with pair() as (primary, replica), driver(url(primary), timeout_ms=1000) as store:

        def begun():
            return call(primary, "KEYS", "*order*")

        def begin_unacknowledged(number):
            # A begin is sent without a read only if the store guesses the time well.
            store.one("get", "k")
            with stalled(replica):
                assert UNACKNOWLEDGED in store.one("run", f"order{number}")
                return begun()

        number = next(n for n in range(20) if begin_unacknowledged(n))
        wait_until(lambda: not begun(), 10)
        assert store.one("run", f"order{number}") == "won"


def listed_replicas(nodes):
    rows = call(nodes.primaries[0], "CLUSTER", "SLOTS")
    return sum(len(row) - 3 for row in rows)


def test_restarting_a_clusters_replica_costs_no_error_and_loses_nothing():
    with cluster() as nodes, driver(url(nodes.primaries[1]), timeout_ms=TIMEOUT_MS) as store:
        primary, replica = nodes.primaries[0], nodes.replicas[0]
        tag = next(t for t in "abcdef" if nodes.first_owner(nodes.slot_of(t)) is primary)
        spent = spend_some(store)
        # With a snapshot it tells the cluster an offset, and so is listed while it has no primary.
        await_replica(primary)
        call(replica, "SAVE")
        replica.stop()
        spent += spend_some(store)

        call(primary, "ACL", "SETUSER", "copier", "on", ">right", "+@all")
        with restarted(replica, "--masteruser", "copier", "--masterauth", "wrong") as replica:
            wait_until(lambda: listed_replicas(nodes) == 3)
            spent += spend_some(store)

            call(replica, "CONFIG", "SET", *(str(w).removeprefix("--") for w in SLOW_LOADING))
            call(primary, "CONFIG", "SET", "repl-backlog-size", "16kb")
            fill(primary, tag)
            fill(primary, tag)  # The replica is now further behind than the backlog goes.
            call(replica, "CONFIG", "SET", "masterauth", "right")
            await_loading(primary, replica)
            spent += spend_some(store)

            finish_loading(primary, replica)
            spent += spend_some(store)
            primary.process.kill()
            wait_until(lambda: call(replica, "ROLE")[0] == b"master")
            with driver(url(replica)) as survivor:
                assert set(survivor.many("consume", spent)) == {"refused"}


def test_nothing_is_spent_while_a_replica_that_is_locked_out_could_be_elected():
    with cluster() as nodes, driver(url(nodes.primaries[0]), timeout_ms=TIMEOUT_MS) as store:
        primary, replica = nodes.primaries[0], nodes.replicas[0]
        tokens = store.many("issue", ["ann"] * 60)
        token = next(t for t in tokens if nodes.first_owner(nodes.slot_of(t)) is primary)
        call(replica, "CONFIG", "SET", "masterauth", "wrong")
        call(primary, "CLIENT", "KILL", "TYPE", "replica")
        with driver(url(primary), timeout_ms=TIMEOUT_MS) as newcomer:
            refusal = newcomer.one("consume", token)
        assert UNACKNOWLEDGED in refusal
        assert "may have happened" not in refusal
        call(replica, "CONFIG", "SET", "masterauth", "")
        await_replica(primary)
        assert store.one("consume", token) == "won"


def first_token(nodes, store):
    """A live token of the first primary."""
    tokens = store.many("issue", ["ann"] * 60)
    return next(t for t in tokens if nodes.first_owner(nodes.slot_of(t)) is nodes.primaries[0])


def assert_nothing_is_spent(primary, token):
    with driver(url(primary), timeout_ms=TIMEOUT_MS) as newcomer:
        refusal = newcomer.one("consume", token)
    assert "replicas acknowledged" in refusal
    assert call(primary, "KEYS", f"*{token}")


def test_a_stale_replica_counts_although_another_acknowledges():
    with cluster() as nodes, driver(url(nodes.primaries[0])) as store:
        primary, stale, second = nodes.primaries[0], nodes.replicas[0], nodes.replicas[1]
        for node in nodes.replicas:
            call(node, "CONFIG", "SET", "cluster-allow-replica-migration", "no")
        token = first_token(nodes, store)
        call(second, "CLUSTER", "REPLICATE", call(primary, "CLUSTER", "MYID"))
        wait_until(lambda: len(min(call(primary, "CLUSTER", "SLOTS"))) == 5)
        call(stale, "CONFIG", "SET", "masterauth", "wrong")
        call(stale, "CLIENT", "KILL", "TYPE", "master")
        wait_until(lambda: info(primary, "replication")["connected_slaves"] == "1")
        assert_nothing_is_spent(primary, token)


def test_a_stale_replica_counts_while_it_waits_for_a_new_copy():
    with cluster() as nodes, driver(url(nodes.primaries[0])) as store:
        primary = nodes.primaries[0]
        token = first_token(nodes, store)
        call(primary, "CONFIG", "SET", "repl-diskless-sync-delay", 1000)
        call(primary, "CONFIG", "SET", "repl-backlog-size", "16kb")
        call(nodes.replicas[0], "CONFIG", "SET", "masterauth", "wrong")
        call(primary, "CLIENT", "KILL", "TYPE", "replica")
        fill(primary, token[:3])
        fill(primary, token[:3])
        call(nodes.replicas[0], "CONFIG", "SET", "masterauth", "")
        wait_until(lambda: "wait_bgsave" in info(primary, "replication").get("slave0", ""))
        assert_nothing_is_spent(primary, token)


def test_a_replica_that_refuses_connections_counts_if_most_primaries_do_too():
    # This is how a partition looks from the smaller side, if the firewall rejects packets.
    with cluster() as nodes, driver(url(nodes.primaries[0])) as store:
        primary = nodes.primaries[0]
        token = first_token(nodes, store)
        call(primary, "CONFIG", "SET", "cluster-node-timeout", 600_000)
        for node in nodes.primaries[1:] + nodes.replicas:
            node.stop()
        assert_nothing_is_spent(primary, token)
