"""A new instance starts beside the old one, which then drains and ends."""

import functools
import signal

from probes import wait_until

from .browser import Browser
from .shop import RUNNING, in_background, race


def refuses_connections(shop):
    try:
        with shop.connect() as link:
            link.connect()
    except ConnectionRefusedError:
        return True
    return False


def test_no_request_fails_or_runs_twice(deployment, shop, new_probe):
    old = shop
    done, raced, draining = (new_probe() for _ in range(3))
    first = old.post("plain", done)
    link = Browser(old).ask_for_link()

    new = deployment.start()
    assert new.post("plain", done).replays(first)
    assert Browser(new).follow_link(link)
    assert not Browser(old).follow_link(link)

    replies = race(
        [functools.partial(instance.post, "plain", raced) for instance in (old, new)] * 25
    )
    (winner,) = (reply for reply in replies if reply.status == 200 and not reply.replayed)
    assert all(r is winner or r.problem == RUNNING or r.replays(winner) for r in replies)

    # The new instance has one request open, and a stream of others, while the store changes hands.
    spanning = new_probe()
    with spanning.holding():
        across = in_background(lambda: new.post("plain", spanning))
        spanning.wait_for()
        with draining.holding():
            last = in_background(lambda: old.post("plain", draining))
            draining.wait_for()
            old.process.terminate()
            wait_until(lambda: refuses_connections(old))
            assert new.post("plain", draining).problem == RUNNING
        served = [(done, first), (raced, winner)]
        while old.process.poll() is None:
            probe = new_probe()
            served.append((probe, new.post("plain", probe)))
    assert old.process.returncode == 128 + signal.SIGTERM

    for probe, reply in [*served, (draining, last.result()), (spanning, across.result())]:
        assert reply.status == 200
        assert new.post("plain", probe).replays(reply)
        assert probe.count() == 1
