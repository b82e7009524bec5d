"""python-redis-lock, limits and asgi-idempotency-header, each with rivals."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import limits
import pytest
import redis
import redis_lock
from fastapi.responses import JSONResponse
from idempotency_header_middleware import IdempotencyHeaderMiddleware
from idempotency_header_middleware.backends.redis import RedisBackend

from probes import wait_until
from servers import PATIENCE_SECONDS


@pytest.fixture
def client(server):
    with redis.Redis("127.0.0.1", server.port, socket_timeout=PATIENCE_SECONDS) as client:
        yield client


def race(rivals, work):
    start = threading.Barrier(rivals)

    def run(_):
        start.wait()
        return work()

    with ThreadPoolExecutor(rivals) as pool:
        return list(pool.map(run, range(rivals)))


class TestPythonRedisLock:
    def test_holders_lose_no_update(self, client):
        def increment():
            for _ in range(10):
                with redis_lock.Lock(client, "counter"):
                    client.set("count", int(client.get("count") or 0) + 1)

        race(8, increment)
        assert client.get("count") == b"80"

    def test_a_release_wakes_the_longest_waiter(self, client):
        """The lock never expires and the waiters never time out, so only a push can wake them."""
        order = []

        def wait(number):
            with redis_lock.Lock(client, "door"):
                order.append(number)

        with ThreadPoolExecutor(4) as pool, redis_lock.Lock(client, "door"):
            for number in range(4):
                pool.submit(wait, number)
                wait_until(lambda n=number: client.info()["blocked_clients"] == n + 1)
            assert order == []
        assert order == [0, 1, 2, 3]

    def test_a_waiter_gives_up_and_only_the_holder_releases(self, client):
        holder, rival = redis_lock.Lock(client, "job"), redis_lock.Lock(client, "job")
        assert holder.acquire()
        assert not rival.acquire(timeout=1)
        with pytest.raises(redis_lock.NotAcquired):
            rival.release()
        holder.release()
        assert rival.acquire(blocking=False)


@pytest.mark.parametrize("strategy", ["fixed-window", "moving-window", "sliding-window-counter"])
def test_limits_admits_its_rate_and_then_refills(server, strategy):
    storage = limits.storage.storage_from_string(f"redis://127.0.0.1:{server.port}")
    limiter = limits.strategies.STRATEGIES[strategy](storage)
    daily, quick = limits.parse("7/day"), limits.parse("2/second")
    assert race(20, lambda: limiter.hit(daily, "ann")).count(True) == 7
    assert limiter.get_window_stats(daily, "ann").remaining == 0
    assert limiter.hit(daily, "bob", cost=3)
    assert limiter.get_window_stats(daily, "bob").remaining == 4

    start = time.monotonic()
    assert limiter.hit(quick, "ann", cost=2)
    wait_until(lambda: limiter.hit(quick, "ann"))
    assert time.monotonic() - start > 0.9


def test_asgi_idempotency_header_runs_one_of_twenty_and_replays_it(server):
    payments, proceed = [], asyncio.Event()

    async def pay(*request):
        payments.append(1)
        await proceed.wait()
        await JSONResponse({"payment": len(payments)}, 201)(*request)

    async def post(app):
        sent = asyncio.Queue()
        scope = {"type": "http", "method": "POST", "headers": [(b"idempotency-key", b"k1")]}
        await app(scope, None, sent.put)
        return (await sent.get())["status"], (await sent.get())["body"]

    async def main():
        async with redis.asyncio.Redis(host="127.0.0.1", port=server.port) as client:
            app = IdempotencyHeaderMiddleware(pay, RedisBackend(client))
            racing = asyncio.as_completed([post(app) for _ in range(20)], timeout=PATIENCE_SECONDS)
            assert [(await next(racing))[0] for _ in range(19)] == [409] * 19
            proceed.set()
            assert [await next(racing), await post(app)] == [(201, b'{"payment":1}')] * 2

    asyncio.run(main())
    assert payments == [1]
