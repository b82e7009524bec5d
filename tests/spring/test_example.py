"""The example's own pages: the sign-in link, the order form and the payment."""

import functools
import json
import uuid

import pytest

from .browser import Browser
from .shop import RUNNING, UNKNOWN, in_background, race, retry_while


@pytest.fixture
def ann(shop):
    return Browser(shop).sign_in()


def test_a_link_signs_in_once_however_often_it_is_opened(shop):
    token = Browser(shop).ask_for_link()
    assert Browser(shop).get(f"/login/ott?token={token}").status == 200  # A mail scanner.
    assert Browser(shop).follow_link(token)
    assert not Browser(shop).follow_link(token)


def test_a_made_up_link_does_not_sign_in(shop):
    assert not Browser(shop).follow_link("A" * 32)


def test_fifty_racing_submits_place_one_order(ann):
    item = str(uuid.uuid4())
    submit = functools.partial(ann.submit, "/orders", {**ann.form(), "item": item})
    replies = race([submit] * 50)
    assert {reply.status for reply in replies} == {302}
    assert sum(not reply.replayed for reply in replies) == 1
    assert ann.get("/").text.count(item) == 1


def test_a_refused_form_may_be_corrected_and_then_not_changed(ann):
    item, form = str(uuid.uuid4()), ann.form()
    assert ann.submit("/orders", {**form, "item": " "}).status == 400
    assert ann.submit("/orders", {**form, "item": item}).status == 302
    assert ann.submit("/orders", {**form, "item": item + "!"}).problem == (422, "mismatch")
    assert ann.get("/").text.count(item) == 1


def test_a_form_belongs_to_its_customer(shop, ann):
    bob = Browser(shop).sign_in("bob")
    form = {**bob.form(), "idempotentToken": ann.form()["idempotentToken"], "item": "Tea"}
    assert bob.submit("/orders", form).problem == (409, "invalid")


def test_an_item_stays_text(ann):
    assert ann.submit("/orders", {**ann.form(), "item": "<b>Tea</b> 🍵"}).status == 302
    assert "&lt;b&gt;Tea&lt;/b&gt; 🍵" in ann.get("/").text


def test_a_payment_completes_only_after_its_commit(ann, probe):
    before = ann.paid()
    with probe.holding("committing"):
        first = in_background(lambda: ann.pay(probe))
        probe.wait_for("committing")
        assert ann.pay(probe).problem == RUNNING
        assert ann.paid() == before
    assert first.result().status == 201
    assert ann.pay(probe).replays(first.result())
    assert ann.paid() == before + 5


def test_a_bad_amount_may_be_corrected(ann, probe):
    assert ann.pay(probe, euros=-5).status == 400
    assert ann.pay(probe).status == 201


def test_after_kill_9_the_database_says_which_payments_happened(deployment, shop, ann, new_probe):
    before = ann.paid()
    done, committed, uncommitted, other = (new_probe() for _ in range(4))
    first = ann.pay(done, 1)
    link = Browser(shop).ask_for_link()
    with committed.holding("committed"), uncommitted.holding("committing"), other.holding():
        cut_off = [
            in_background(lambda: ann.pay(committed, 10)),
            in_background(lambda: ann.pay(uncommitted, 100)),
            in_background(lambda: shop.post("plain", other)),
        ]
        committed.wait_for("committed")
        uncommitted.wait_for("committing")
        other.wait_for()
        shop.process.kill()
        shop.process.wait()
    assert all(isinstance(reply.exception(), ConnectionError) for reply in cut_off)

    ann = Browser(deployment.start(shop.home))
    assert ann.follow_link(link)
    assert ann.paid() == before + 11
    assert ann.pay(done, 1).replays(first)

    resolved = retry_while([RUNNING, UNKNOWN], lambda: ann.pay(committed, 10))
    assert (resolved.status, resolved.replayed) == (201, True)
    assert json.loads(resolved.body)["euros"] == 10
    rerun = retry_while([RUNNING, UNKNOWN], lambda: ann.pay(uncommitted, 100))
    assert (rerun.status, rerun.replayed) == (201, False)
    assert ann.paid() == before + 111

    # The database knows nothing of this one, so it must not run again.
    assert retry_while([RUNNING], lambda: ann.shop.post("plain", other)).problem == UNKNOWN
    assert other.count() == 1
