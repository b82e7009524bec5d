"""The example shop, over HTTP."""

import copy
import http.client
import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit

from deployments import url, valkey

CARD = "4242424242424242"
ANN = "ann@example.com"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class Customer:
    def __init__(self, address):
        self.address = address
        self.cookie = ""
        self.place_order()

    def place_order(self):
        placed = self.call("POST", "/orders", {"Idempotency-Key": str(uuid.uuid4())})
        self.order = json.loads(placed.text)["order"]
        self.token = self.call("GET", "/token").text

    def call(self, method, path, headers=None, body=None):
        connection = http.client.HTTPConnection(urlsplit(self.address).netloc, timeout=60)
        try:
            connection.request(method, path, body, {"Cookie": self.cookie, **(headers or {})})
            response = connection.getresponse()
            response.text = response.read().decode()
            self.cookie = response.getheader("Set-Cookie", self.cookie).split(";")[0]
            return response
        finally:
            connection.close()

    def post(self, path, headers=None, **fields):
        response = self.call("POST", path, FORM | (headers or {}), urlencode(fields))
        return response.status, json.loads(response.text)

    def ask_for_mail(self, email=ANN):
        """Returns its code and the ticket of its link."""
        status, mail = self.post("/sign-in/mail", email=email)
        assert status == 200, mail
        return mail["code"], mail["link"].partition("#")[2]

    def name(self):
        return json.loads(self.call("GET", "/customer").text)["customer"]

    def pay(self, card=CARD):
        headers = {"idempotentToken": self.token, **FORM}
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
        code = here.ask_for_mail()[0]
        first.kill()
        assert there.pay().getheader("Idempotent-Replayed") == "true"
        assert there.status() == {"state": "paid", "charges": 1}
        assert there.post("/sign-in/code", email=ANN, code=code) == (200, {"customer": ANN})


def test_one_mail_signs_in_once_by_its_code_or_its_link(start_shop):
    first = Customer(start_shop("--resend-ms", "0")[1])
    for _ in range(5):
        code, ticket = first.ask_for_mail()
        racers = [Customer(first.address) for _ in range(8)]
        with ThreadPoolExecutor(8) as pool:
            for by_code, by_link in zip(racers[:4], racers[4:], strict=True):
                pool.submit(by_code.post, "/sign-in/code", email=ANN, code=code)
                pool.submit(by_link.post, "/sign-in/link", ticket=ticket)
        assert sorted(racer.name() for racer in racers) == [ANN] + ["guest"] * 7


def test_a_link_survives_a_scanner_and_a_restart_but_not_a_newer_mail(start_shop):
    process, address = start_shop("--resend-ms", "0")
    ann = Customer(address)
    older = ann.ask_for_mail()[1]
    code, ticket = ann.ask_for_mail()
    assert ann.post("/sign-in/link", ticket=older)[0] == 403
    assert ann.post("/sign-in/peek", ticket=ticket) == (200, {"email": ANN})
    assert ann.post("/sign-in/link", {"Sec-Fetch-Site": "cross-site"}, ticket=ticket)[0] == 403
    assert ann.name() == "guest"
    process.kill()
    process.wait()
    ann.address = start_shop()[1]
    assert ann.post("/sign-in/link", ticket=ticket) == (200, {"customer": ANN})
    assert ann.post("/sign-in/code", email=ANN, code=code)[0] == 403


def test_five_wrong_codes_lock_an_address_however_it_is_spelt(start_shop):
    ann = Customer(start_shop("--resend-ms", "0")[1])
    code = ann.ask_for_mail()[0]
    spellings = [ANN, ANN.upper(), ANN.title(), f" {ANN}", f"{ANN} "]
    replies = [ann.post("/sign-in/code", email=email, code="wrong")[1] for email in spellings]
    assert [reply["detail"].removeprefix("That is not the code") for reply in replies[2:]] == [
        ". You have 2 attempts left.",
        ". You have 1 attempt left.",
        ", and it was your last attempt.",
    ]
    locked = {"detail": "Too many wrong codes. Try again in 15 minutes."}
    assert ann.post("/sign-in/code", email=ANN, code=code) == (429, locked)
    assert ann.post("/sign-in/mail", email=ANN)[0] == 429


def test_what_is_not_an_address_or_a_ticket_is_refused(start_shop):
    ann = Customer(start_shop()[1])
    for text in ("", "guest", "@", '"<b>@example.com', "a" * 300 + "@example.com"):
        assert ann.post("/sign-in/mail", email=text)[0] == 400
        assert ann.post("/sign-in/link", ticket=text)[0] == 403
    ann.cookie = f"shop-session={ann.ask_for_mail()[1]}"  # A link is not a session.
    assert ann.name() == "guest"


def test_an_order_is_its_customers_until_they_sign_out(start_shop):
    ann = Customer(start_shop("--bank-ms", "0")[1])
    stranger = Customer(ann.address)
    assert ann.post("/sign-in/code", email=ANN, code=ann.ask_for_mail()[0])[0] == 200
    ann.place_order()
    stranger.order = ann.order
    assert stranger.call("GET", f"/orders/{ann.order}").status == stranger.pay().status == 404
    assert ann.pay().status == 201
    stranger.cookie = ann.cookie
    assert stranger.status() == {"state": "paid", "charges": 1}
    assert ann.post("/sign-out")[0] == 200
    assert ann.name() == stranger.name() == "guest"
