from concurrent.futures import ThreadPoolExecutor

import pytest
import redis


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def client(request, server):
    with redis.Redis("127.0.0.1", server.port, db=1, protocol=request.param) as client:
        yield client


def test_fifty_claims_have_one_winner(client):
    with ThreadPoolExecutor(50) as pool:
        results = list(pool.map(lambda _: client.set("claim", 1, ex=3600, nx=True), range(50)))
    assert (results.count(True), results.count(None)) == (1, 49)


def test_a_lock_is_extended_and_released_only_by_its_holder(client):
    lock, rival = client.lock("lock", timeout=100), client.lock("lock", timeout=100)
    assert lock.acquire(blocking=False)
    assert not rival.acquire(blocking=False)
    assert lock.extend(1000)
    assert client.ttl("lock") > 1000
    assert lock.reacquire()
    assert client.ttl("lock") <= 100

    client.delete("lock")
    assert rival.acquire(blocking=False)
    with pytest.raises(redis.exceptions.LockNotOwnedError):
        lock.release()
    rival.release()
    assert not rival.locked()


def test_optimistic_transactions_lose_no_update(client):
    def increment(pipe):
        count = int(pipe.hget("order", "version") or 0)
        pipe.multi()
        pipe.hset("order", "version", count + 1)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: client.transaction(increment, "order"), range(40)))
    assert client.hgetall("order") == {b"version": b"40"}


def test_a_script_is_loaded_again_after_a_flush_and_publishes(client):
    announce = client.register_script("return redis.call('publish', 'news', cjson.encode(ARGV))")
    with client.pubsub() as subscriber:
        subscriber.subscribe("news")
        assert subscriber.get_message(timeout=60)["type"] == "subscribe"
        for _ in range(2):
            assert announce(args=["paid"]) == 1
            assert subscriber.get_message(timeout=60)["data"] == b'["paid"]'
            client.script_flush()


def test_info_and_scan_are_understood(client):
    client.mset({f"key{i}": i for i in range(100)})
    assert len(set(client.scan_iter("key*"))) == client.info()["db1"]["keys"] == 100
