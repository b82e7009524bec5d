"""Processes race for the same tokens while the cluster changes under them."""

import contextlib
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from deployments import call, cluster, driver, url
from probes import wait_until

# One racer for each way to use a token up, and a second of the plainest.
VERBS = ("consume", "consume", "consume-many", "spend")
LAP = 50


@pytest.fixture
def nodes():
    with cluster() as formed:
        yield formed


def issue(nodes, count):
    with driver(url(nodes.primaries[0])) as store:
        return store.many("issue", ["ann"] * count)


def race(nodes, tokens, disturb):
    """Returns each token's results. `disturb(number, tokens, start)` starts each lap."""
    laps = [tokens[i : i + LAP] for i in range(0, len(tokens), LAP)]
    results = {}
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(VERBS)) as pool:
        stores = [stack.enter_context(driver(url(nodes.primaries[0]))) for _ in VERBS]
        start = threading.Barrier(len(VERBS) + 1)

        def run(store, verb, lap):
            start.wait()
            return store.many(verb, lap)

        for number, lap in enumerate(laps):
            runs = [pool.submit(run, *racer, lap) for racer in zip(stores, VERBS, strict=True)]
            try:
                disturb(number, lap, start.wait)
            except BaseException:
                start.abort()
                raise
            results.update(zip(lap, zip(*(r.result() for r in runs), strict=True), strict=True))
    return results


def redirects(nodes):
    counts = Counter()
    for node in nodes.primaries:
        with node.connect() as client:
            for name, value in client.info("errorstats").items():
                counts[name.removeprefix("errorstat_")] += int(value.removeprefix("count="))
    return counts


def test_each_token_has_one_winner_while_slots_move(nodes):
    moved = set()

    def move_slots(_, lap, start):
        slots = {nodes.slot_of(token) for token in lap[::10]} - moved
        moved.update(slots)
        with contextlib.ExitStack() as stack:
            for slot in slots:
                stack.enter_context(nodes.moving(slot))(1)
            start()

    results = race(nodes, issue(nodes, 1000), move_slots)
    assert Counter(tuple(sorted(result)) for result in results.values()) == {
        ("refused", "refused", "refused", "won"): 1000
    }
    assert redirects(nodes)["ASK"] > 0
    assert redirects(nodes)["MOVED"] > 0


def writes_to(server):
    with server.connect() as client:
        return int(client.info("persistence")["rdb_changes_since_last_save"])


@pytest.mark.parametrize("cut_off", [False, True], ids=["healthy", "cut-off"])
def test_no_token_has_two_winners_when_a_primary_is_killed(nodes, cut_off):
    victim = nodes.primaries[0]  # Also the only node that the racers were told of.

    def kill(number, lap, start):
        if number != 10:
            start()
            return
        if cut_off:  # From its replica, so the failover will bring its last tokens back.
            call(nodes.replicas[0], "CONFIG", "SET", "masterauth", "wrong")
            call(victim, "CLIENT", "KILL", "TYPE", "replica")
            doomed = next(t for t in lap if nodes.first_owner(nodes.slot_of(t)) is victim)
            with driver(url(victim), timeout_ms=2000) as newcomer:  # Never saw the replica fed.
                assert "0 of 1 replicas acknowledged" in newcomer.one("consume", doomed)
        before = writes_to(victim)
        start()
        wait_until(lambda: writes_to(victim) > before)
        time.sleep(0.2 if cut_off else 0)
        victim.process.kill()

    tokens = issue(nodes, 1000)
    with driver(url(victim)) as survivor:
        fences = survivor.many("lock", [f"job{i}" for i in range(20)])
        results = race(nodes, tokens, kill)
        assert call(nodes.replicas[0], "ROLE")[0] == b"master"
        second_chances = survivor.many("consume-many", tokens)
        later_fences = survivor.many("lock", [f"job{i}" for i in range(20)])

    winners = Counter()
    for token, again in zip(tokens, second_chances, strict=True):
        outcomes = (*results[token], again)
        winners[outcomes.count("won")] += 1
        # A token goes unwon only if someone was told that a write may have happened.
        assert "won" in outcomes or any("may have happened" in text for text in outcomes)
    print("tokens by their number of winners:", dict(winners))
    assert set(winners) <= {0, 1}
    assert winners[0] <= LAP
    assert all(int(new) > int(old) for old, new in zip(fences, later_fences, strict=True))


def test_a_half_moved_slot_a_stalled_replica_and_an_evicting_one(nodes):
    first, second = issue(nodes, 2)
    with driver(url(nodes.primaries[0]), timeout_ms=2000) as store:
        with nodes.moving(nodes.slot_of(first)) as move:
            move(100)
            assert store.many("consume", [first] * 2) == ["won", "refused"]
            assert store.one("spend", first).startswith("UNAVAILABLE")
        assert store.one("spend", first) == "refused"

        for replica in nodes.replicas:
            replica.process.send_signal(signal.SIGSTOP)
        outcome = store.one("consume", second)
        for replica in nodes.replicas:
            replica.process.send_signal(signal.SIGCONT)
        assert "0 of 1 replicas acknowledged" in outcome

    call(nodes.replicas[2], "CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    wait_until(lambda: all(len(row) == 4 for row in call(nodes.primaries[0], "CLUSTER", "SLOTS")))
    with driver(url(nodes.primaries[0])) as store:
        assert f"{nodes.replicas[2].port}: the server may evict keys" in store.greeting
