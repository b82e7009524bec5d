"""How each way for a handler to end is recorded. See Outcomes.java and Later.java in routes/."""

import contextlib
import functools
import time

import pytest

from .shop import (
    JSON,
    LEASE_SECONDS,
    RUNNING,
    SECRETS,
    UNKNOWN,
    headers_for,
    in_background,
    race,
    retry_while,
)

STORED = {
    "plain": 200,
    "created": 201,
    "empty": 204,
    "redirect": 302,
    "flushed": 200,
    "returned-500": 500,
    "sent-404": 404,
    "thrown-409": 409,
    "handled-402": 402,
    "callable": 200,
    "deferred": 200,
    "future": 200,
    "stream": 200,
    "emitter": 200,
}


@pytest.mark.parametrize(("route", "status"), STORED.items())
def test_a_request_runs_until_it_ends_and_then_replays(shop, probe, route, status):
    with probe.holding():
        first = in_background(lambda: shop.post(route, probe))
        probe.wait_for()
        assert shop.post(route, probe).problem == RUNNING
    assert first.result().status == status
    again = shop.post(route, probe)
    assert again.replays(first.result()), (first.result(), again)
    assert probe.count() == 1


@pytest.mark.parametrize("route", [*STORED, "nothing-happened", "thrown-500"])
def test_a_response_does_not_end_before_its_outcome_is_on_disk(shop, probe, disk, route):
    with contextlib.ExitStack() as slow_disk:
        with probe.holding():
            first = in_background(lambda: shop.post(route, probe))
            probe.wait_for()
            slow_disk.enter_context(disk.holding("sync"))
        disk.wait_for("sync")
        with pytest.raises(TimeoutError):
            first.result(timeout=0.2)
    first.result()


def test_fifty_racing_requests_run_once(shop, probe):
    replies = race([functools.partial(shop.post, "plain", probe)] * 50)
    (first,) = (reply for reply in replies if reply.status == 200 and not reply.replayed)
    assert all(r is first or r.problem == RUNNING or r.replays(first) for r in replies)
    assert probe.count() == 1


def test_a_key_is_for_one_caller_and_one_payload(shop, probe):
    first = shop.post("plain", probe)
    assert shop.post("plain", probe, '{"more": 1}').problem == (422, "mismatch")
    assert shop.post("plain?more=1", probe).problem == (422, "mismatch")
    assert shop.post("plain", probe, caller="bob").body != first.body
    assert probe.count() == 2


@pytest.mark.parametrize(
    ("header", "problem"),
    [("Idempotency-Key", (400, "missing")), ("Authorization", (403, "anonymous"))],
)
def test_a_request_needs_a_key_and_a_caller(shop, probe, header, problem):
    headers = headers_for(probe)
    del headers[header]
    assert shop.send("POST", "/test/plain", headers).problem == problem
    assert probe.count() == 0


def test_a_script_gets_a_token_from_the_token_path(shop, probe):
    token = shop.send("GET", "/test/token", headers_for(probe)).text
    SECRETS.add(token)
    headers = {**headers_for(probe), "idempotentToken": token}
    first = shop.send("POST", "/test/issued", headers)
    assert first.status == 200
    assert shop.send("POST", "/test/issued", headers).replays(first)


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ({"body": "{"}, 400),
        ({"body": '{"item": ""}'}, 400),
        ({"content_type": "text/plain"}, 415),
        ({"role": "USER"}, 403),
    ],
    ids=["binding", "validation", "media type", "authorization"],
)
def test_a_refusal_before_the_method_frees_the_key(shop, probe, fault, status):
    good = {"body": '{"item": "Tea"}', "content_type": JSON, "role": "ADMIN"}
    assert shop.post("checked", probe, **{**good, **fault}).status == status
    assert probe.count() == 0
    corrected = shop.post("checked", probe, **good)
    assert (corrected.status, corrected.replayed, probe.count()) == (200, False, 1)


def test_a_listed_exception_frees_the_key(shop, probe):
    replies = [shop.post("nothing-happened", probe) for _ in range(2)]
    assert [(reply.status, reply.replayed) for reply in replies] == [(500, False)] * 2
    assert probe.count() == 2


@pytest.mark.parametrize(
    ("route", "status"),
    [
        ("thrown-500", 500),
        ("handled-502", 502),
        ("rolled-back", 500),
        ("failed-commit", 500),
        ("failed-callable", 500),
        ("failed-future", 500),
    ],
)
def test_any_other_failure_is_unknown_at_once(shop, probe, route, status):
    assert shop.post(route, probe).status == status
    assert shop.post(route, probe).problem == UNKNOWN
    assert probe.count() == 1


def test_a_handler_that_spring_times_out_does_not_run_again(shop, probe):
    assert shop.post("timed-out", probe).status == 503
    assert shop.post("timed-out", probe).problem == UNKNOWN
    assert probe.count() == 1


def test_a_lease_is_renewed_while_its_handler_runs(shop, new_probe):
    probes = {route: new_probe() for route in ("plain", "deferred", "stream")}
    with contextlib.ExitStack() as held:
        firsts = {}
        for route, probe in probes.items():
            held.enter_context(probe.holding())
            firsts[route] = in_background(functools.partial(shop.post, route, probe))
            probe.wait_for()
        deadline = time.monotonic() + 2 * LEASE_SECONDS
        while time.monotonic() < deadline:
            assert [shop.post(*request).problem for request in probes.items()] == [RUNNING] * 3
            time.sleep(0.1)
    for route, probe in probes.items():
        first = firsts[route].result()
        assert shop.post(route, probe).replays(first)


def test_a_client_that_hung_up_gets_the_response_on_its_retry(shop, probe):
    with probe.holding(), shop.connect() as link:
        link.request("POST", "/test/plain", "{}", {**headers_for(probe), "Content-Type": JSON})
        probe.wait_for()
    again = retry_while([RUNNING], lambda: shop.post("plain", probe))
    assert (again.status, again.replayed, probe.count()) == (200, True, 1)


def test_a_listener_runs_once_for_each_event(shop, probe):
    assert [shop.post("event", probe).status for _ in range(3)] == [200] * 3
    assert probe.count() == 1


def test_the_endpoint_that_resolves_requests_is_not_exposed(shop, probe):
    assert shop.send("GET", "/actuator/once", headers_for(probe, role="ADMIN")).status == 404
