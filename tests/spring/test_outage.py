"""An instance whose once-server stops answering."""

import time

import pytest

from deployments import call
from probes import wait_until
from servers import once_server, serving

from .proxy import proxying
from .shop import UNAVAILABLE, in_background, retry_while


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(once_server(), tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="module")
def proxy(server):
    with proxying(server.port) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def shop(launch, proxy):
    with launch(store=f"once://127.0.0.1:{proxy.port}") as shop:
        yield shop


@pytest.fixture(autouse=True)
def healthy(shop, proxy):
    proxy.loses_requests = proxy.loses_replies = False
    wait_until(shop.is_up)


def state(server, probe):
    """What the server has of the request, or None."""
    fields = call(server, "ONCE.INSPECT", "ann", probe.name)
    return fields and fields[fields.index(b"state") + 1].decode()


def test_an_unanswered_begin_is_a_quick_503_and_is_released(shop, server, proxy, probe, new_probe):
    assert shop.post("plain", new_probe()).status == 200  # Now there is a connection to lose.
    proxy.loses_replies = True
    started = time.monotonic()
    first = in_background(lambda: shop.post("plain", probe))
    wait_until(lambda: state(server, probe) == "running")
    assert first.result().problem == UNAVAILABLE
    assert time.monotonic() - started < 6  # A call waits 2 s for a reply and 2 s to reconnect.
    assert first.result().headers["Retry-After"]
    assert probe.count() == 0

    proxy.loses_replies = False
    wait_until(lambda: state(server, probe) is None)
    again = retry_while([UNAVAILABLE], lambda: shop.post("plain", probe))
    assert (again.status, again.replayed, probe.count()) == (200, False, 1)


def test_an_unanswered_completion_is_logged_and_sent_again(shop, server, proxy, probe):
    with probe.holding():
        first = in_background(lambda: shop.post("plain", probe))
        probe.wait_for()
        proxy.loses_requests = True
    assert first.result().status == 200
    assert state(server, probe) != "done"
    wait_until(lambda: probe.name in shop.log())
    assert shop.send("GET", "/actuator/health", {}).status == 503

    proxy.loses_requests = False
    wait_until(lambda: state(server, probe) == "done")
    assert retry_while([UNAVAILABLE], lambda: shop.post("plain", probe)).replays(first.result())
    assert probe.count() == 1
