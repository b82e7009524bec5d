"""The shop in spring/, over HTTP, on each generation of Spring Boot and each Redis client."""

import contextlib
import json
import signal
import subprocess
import threading
import time
import urllib.error
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jvm import java_command
from probes import wait_until
from servers import PATIENCE_SECONDS, free_port, once_server, serving

TARGET = Path(__file__).parent / "spring" / "target"
START_SECONDS = 2 * PATIENCE_SECONDS
# Where it is on the class path, Redisson's starter takes Lettuce's place unless it is excluded.
REDISSON_STARTERS = {
    "boot2": "org.redisson.spring.starter.RedissonAutoConfiguration",
    "boot4": "org.redisson.spring.starter.RedissonAutoConfigurationV4",
}


def java(generation, main_class, *arguments):
    return java_command(TARGET / generation, f"once.clients.{main_class}", *arguments)


class Shop:
    """The application and its once-server, as one browser sees them."""

    def __init__(self, client, folder, stack):
        self.client = client
        self.folder = folder
        self.port = free_port()
        self.server_stack = stack.enter_context(contextlib.ExitStack())
        self.server = self.server_stack.enter_context(serving(once_server(), folder))
        self.browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )

    def kill_and_restart_server(self):
        self.server_stack.close()
        restarted = serving(once_server(), self.folder, port=self.server.port)
        self.server = self.server_stack.enter_context(restarted)
        wait_until(self.healthy, START_SECONDS)

    def request(self, path, method="POST", token=""):
        url = f"http://127.0.0.1:{self.port}{path}"
        request = urllib.request.Request(url, method=method, headers={"idempotentToken": token})
        try:
            with self.browser.open(request, timeout=PATIENCE_SECONDS) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def healthy(self):
        with contextlib.suppress(OSError):
            return self.request("/actuator/health", "GET")[0] == 200
        return False

    def token(self, flow):
        if flow == "claim":
            return str(uuid.uuid4())
        status, token = self.request(f"/{flow}/token")
        assert status == 200
        return token

    def pay(self, flow, token):
        return self.request(f"/{flow}/pay?order={token}", token=token)[0]

    def payments(self, token):
        return int(self.request(f"/payments?order={token}", "GET")[1])

    def flows(self):
        return ["claim", "consume", "lock"] if self.client == "redisson" else ["claim", "consume"]


@contextlib.contextmanager
def running_shop(generation, client, folder, more_settings=()):
    with contextlib.ExitStack() as stack:
        shop = Shop(client, folder, stack)
        prefix = "spring.redis" if generation == "boot2" else "spring.data.redis"
        settings = {
            "server.address": "127.0.0.1",
            "server.port": shop.port,
            f"{prefix}.host": "127.0.0.1",
            f"{prefix}.port": shop.server.port,
            "spring.profiles.active": client,
            "management.endpoint.health.show-details": "always",
            **dict(more_settings),
        }
        if client == "lettuce":
            settings["spring.autoconfigure.exclude"] = REDISSON_STARTERS[generation]
        flags = [f"--{name}={value}" for name, value in settings.items()]
        process = stack.enter_context(subprocess.Popen(java(generation, "Application", *flags)))
        stack.callback(process.kill)
        wait_until(lambda: process.poll() is not None or shop.healthy(), START_SECONDS)
        assert process.poll() is None
        yield shop


@pytest.mark.parametrize("generation", REDISSON_STARTERS)
def test_jedis(generation, server):
    subprocess.run(java(generation, "JedisCheck", str(server.port)), check=True, timeout=120)


class Flows:
    """What holds for both clients."""

    @pytest.fixture(scope="class", params=REDISSON_STARTERS)
    @classmethod
    def shop(cls, request, tmp_path_factory):
        with running_shop(request.param, cls.client, tmp_path_factory.mktemp("data")) as shop:
            yield shop

    def test_actuator_health_is_up(self, shop):
        health = json.loads(shop.request("/actuator/health", "GET")[1])
        assert health["components"]["redis"] == {"status": "UP", "details": {"version": "7.2.4"}}

    def test_the_intended_client_is_the_one_in_use(self, shop):
        with shop.server.connect() as link:
            # Of the two, only Lettuce speaks RESP3 by default.
            assert (b"resp=3" in link.call("CLIENT", "LIST")) == (self.client == "lettuce")

    def test_fifty_concurrent_submits_make_one_payment(self, shop):
        start = threading.Barrier(50)

        def submit(flow, token):
            start.wait()
            return shop.pay(flow, token)

        for flow in shop.flows():
            token = shop.token(flow)
            with ThreadPoolExecutor(50) as pool:
                statuses = sorted(pool.map(submit, [flow] * 50, [token] * 50))
            assert statuses == [200] + [409] * 49, flow
            assert shop.payments(token) == 1, flow

    def test_after_a_kill_spent_tokens_are_refused_and_others_work(self, shop):
        spent = {flow: shop.token(flow) for flow in shop.flows()}
        assert {shop.pay(flow, token) for flow, token in spent.items()} == {200}
        unspent = shop.token("consume")
        shop.kill_and_restart_server()
        for flow, token in spent.items():
            assert (shop.pay(flow, token), shop.payments(token)) == (409, 1), flow
        assert shop.pay("consume", unspent) == 200

    def test_the_example_of_once_begin_replays_the_first_response(self, shop):
        def pay(order):
            return shop.request(f"/request/pay?order={order}", token="key")

        assert pay("invalid")[0] == 400
        assert [pay("first"), pay("first")] == [(200, "paid first")] * 2
        assert pay("second")[0] == 422
        assert (shop.payments("first"), shop.payments("second")) == (1, 0)


class TestTheExampleWithoutItsServer:
    """OnceRequests.java with a short timeout, while once-server is paused or restarted."""

    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, tmp_path_factory):
        log = tmp_path_factory.mktemp("log") / "shop.log"
        settings = {"spring.data.redis.timeout": "1s", "lease": 3000, "logging.file.name": log}
        with running_shop("boot4", "lettuce", tmp_path_factory.mktemp("data"), settings) as shop:
            shop.log = log
            wait_until(lambda: cls.pay(shop, "warm")[0] == 200)  # Loads the scripts.
            yield shop

    @staticmethod
    def pay(shop, order):
        return shop.request(f"/request/pay?order={order}", token=f"secret-{order}")

    @staticmethod
    def stored(shop, order):
        with shop.server.connect() as link:
            words = link.call("ONCE.INSPECT", "user_001", f"secret-{order}") or []
        return dict(zip(words[::2], words[1::2], strict=True))

    @contextlib.contextmanager
    def charged(self, shop, order):
        """Holds a payment just after its charge, and expects its response in the end."""
        with ThreadPoolExecutor(1) as pool:
            payment = pool.submit(self.pay, shop, order)
            try:
                wait_until(lambda: shop.payments(order) == 1)
                yield
            finally:
                shop.request("/request/proceed")
            assert payment.result() == (200, f"paid {order}")

    def test_a_begin_that_timed_out_is_released(self, shop):
        shop.server.process.send_signal(signal.SIGSTOP)
        status = self.pay(shop, "paused")[0]
        shop.server.process.send_signal(signal.SIGCONT)
        assert (status, shop.payments("paused")) == (503, 0)
        wait_until(lambda: self.pay(shop, "paused") == (200, "paid paused"))
        assert shop.payments("paused") == 1

    def test_a_completion_is_repeated_until_the_server_is_back(self, shop):
        with self.charged(shop, "held-1"):
            shop.server_stack.close()
        shop.kill_and_restart_server()
        wait_until(lambda: self.pay(shop, "held-1") == (200, "paid held-1"))
        assert shop.payments("held-1") == 1
        assert "ONCE.COMPLETE failed" in shop.log.read_text()
        assert "secret-" not in shop.log.read_text()

    def test_work_that_outlasts_its_lease_stays_running(self, shop):
        with self.charged(shop, "held-2"):
            lease_end = self.stored(shop, "held-2")[b"started"] / 1000 + 3
            wait_until(lambda: time.time() > lease_end + 0.5)
            assert self.stored(shop, "held-2")[b"state"] == b"running"


class TestLettuce(Flows):
    client = "lettuce"


class TestRedisson(Flows):
    client = "redisson"

    def test_a_waiting_lock_wakes_on_unlock(self, shop):
        """The lease is far longer than the test's patience, so only the message can wake it."""
        acquire = "/locks/acquire?name=door&lease=3600&holder="
        assert shop.request(acquire + "1")[0] == 200
        with ThreadPoolExecutor(1) as pool, shop.server.connect() as link:
            waiter = pool.submit(shop.request, acquire + "2")
            # Redisson ignores this message, and tries once more just after it has subscribed.
            wait_until(lambda: link.call("PUBLISH", "redisson_lock__channel:{door}", 7) == 1)
            time.sleep(0.5)
            assert not waiter.done()
            assert shop.request("/locks/release?name=door&holder=1")[0] == 200
            assert waiter.result()[0] == 200
            assert link.call("HKEYS", "door")[0].endswith(b":2")

    def test_the_watchdog_renews_a_lock(self, shop):
        assert shop.request("/locks/acquire?name=job&holder=1&lease=-1")[0] == 200
        with shop.server.connect() as link:
            first_deadline = link.call("PEXPIRETIME", "job")
            wait_until(lambda: link.call("PEXPIRETIME", "job") > first_deadline + 1000)
            assert shop.request("/locks/release?name=job&holder=1")[0] == 200
            assert link.call("EXISTS", "job") == 0
