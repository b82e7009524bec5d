"""The example shop, over HTTP and in a browser."""

import copy
import http.client
import json
import os
import shutil
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from deployments import url, valkey

CARD = "4242424242424242"


class Customer:
    def __init__(self, address):
        self.address = address
        placed = self.call("POST", "/orders", {"Idempotency-Key": str(uuid.uuid4())})
        self.order = json.loads(placed.text)["order"]
        self.token = self.call("GET", "/token").text

    def call(self, method, path, headers=None, body=None):
        connection = http.client.HTTPConnection(urlsplit(self.address).netloc, timeout=60)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def pay(self, card=CARD):
        form = "application/x-www-form-urlencoded"
        headers = {"idempotentToken": self.token, "Content-Type": form}
        return self.call("POST", f"/orders/{self.order}/pay", headers, f"card={card}")

    def pay_patiently(self):
        while '"code":"running"' in (response := self.pay()).text:
            pass
        return response

    def status(self):
        return json.loads(self.call("GET", f"/orders/{self.order}").text)


def test_twenty_submits_make_one_charge_and_nineteen_replays(start_shop):
    customer = Customer(start_shop()[1])
    assert customer.status() == {"state": "unpaid", "charges": 0}
    with ThreadPoolExecutor(20) as pool:
        responses = list(pool.map(lambda _: customer.pay_patiently(), range(20)))
    assert {(r.status, r.text) for r in responses} == {(201, f'{{"paid":"{customer.order}"}}')}
    assert sum(r.getheader("Idempotent-Replayed") == "true" for r in responses) == 19
    assert customer.status() == {"state": "paid", "charges": 1}


def test_a_corrected_form_pays_and_a_second_tab_does_not(start_shop):
    customer = Customer(start_shop("--bank-ms", "0")[1])
    assert customer.pay("1234").status == 400
    assert customer.pay().status == 201
    customer.token = customer.call("GET", "/token").text
    assert customer.pay().status == 409
    assert customer.status() == {"state": "paid", "charges": 1}


def test_a_kill_in_mid_payment_never_charges_twice(start_shop):
    process, address = start_shop("--bank-ms", "600000", "--lease-ms", "1500")
    customer = Customer(address)
    with ThreadPoolExecutor(1) as pool:
        interrupted = pool.submit(customer.pay)
        while customer.status()["charges"] == 0 and not interrupted.done():
            time.sleep(0.01)
        process.kill()
        process.wait()
        assert isinstance(interrupted.exception(), ConnectionError)

    process, customer.address = start_shop()
    retry = customer.pay_patiently()
    assert (retry.status, json.loads(retry.text)["code"]) == (409, "unknown")
    assert customer.status() == {"state": "unpaid", "charges": 1}
    assert json.loads(customer.call("POST", "/reconcile").text) == {"resolved": 1}

    process.kill()
    process.wait()
    customer.address = start_shop()[1]
    receipt = customer.pay()
    assert (receipt.status, receipt.getheader("Idempotent-Replayed")) == (201, "true")
    assert json.loads(receipt.text) == {"paid": customer.order}
    assert customer.status() == {"state": "paid", "charges": 1}


def test_two_shops_on_one_remote_store_make_one_charge(start_shop):
    with valkey() as store:
        first, address = start_shop("--store", url(store))
        here = Customer(address)
        there = copy.copy(here)
        there.address = start_shop("--store", url(store))[1]
        with ThreadPoolExecutor(20) as pool:
            responses = list(pool.map(Customer.pay_patiently, [here, there] * 10))
        assert {(r.status, r.text) for r in responses} == {(201, f'{{"paid":"{here.order}"}}')}
        assert sum(r.getheader("Idempotent-Replayed") == "true" for r in responses) == 19
        first.kill()
        assert there.pay().getheader("Idempotent-Replayed") == "true"
        assert there.status() == {"state": "paid", "charges": 1}


def test_the_page_shows_one_charge_and_the_replays(start_shop, tmp_path):
    address = start_shop()[1]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 800, "height": 760})
        page.goto(address)
        expect(page.locator("#state")).to_have_text("unpaid")
        page.get_by_role("button", name="Send twenty submits at once").click()
        expect(page.locator("#state")).to_have_text("paid")
        page.screenshot(path=os.environ.get("ONCE_SCREENSHOT", tmp_path / "checkout.png"))
        shown = [page.inner_text(f"#{name}") for name in ("submits", "charges", "replays")]
        assert shown == ["20", "1", "19"]
        browser.close()
