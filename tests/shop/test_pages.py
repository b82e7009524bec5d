"""The example shop in a browser, on a desktop and on a phone.

Screenshots go to the folder that ONCE_SCREENSHOTS names, if it is set.
"""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(params=[1280, 390])
def page(request, browser, start_shop):
    with browser.new_context(viewport={"width": request.param, "height": 760}) as context:
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(start_shop("--resend-ms", "0")[1])
        expect(page.locator("#state")).to_have_text("unpaid")
        yield page
        assert errors == []


def check_layout(page, name):
    width = page.viewport_size["width"]
    if folder := os.environ.get("ONCE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert len({number.bounding_box()["y"] for number in page.locator("dd").all()}) <= 1


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_twenty_submits_show_one_charge_and_a_reload_shows_that_order(page):
    order = page.inner_text("#order")
    press(page, "Send twenty submits at once")
    expect(page.locator("#state")).to_have_text("paid")
    assert page.locator("dd").all_inner_texts() == ["20", "1", "19"]

    page.get_by_label("Card number").fill("4242424242424242")
    press(page, "Pay")
    expect(page.locator("#replays")).to_have_text("20")
    page.get_by_label("Card number").fill("1111 2222 3333 4444")
    press(page, "Pay")
    expect(page.locator("#message")).to_contain_text("with another card. This card was not charged")
    check_layout(page, "paid")

    page.reload()
    expect(page.get_by_text("This order is paid.")).to_be_visible()
    expect(page.locator("#form")).to_be_hidden()
    assert (page.inner_text("#order"), page.inner_text("#charges")) == (order, "1")
    check_layout(page, "reloaded")

    page.get_by_role("link", name="New order").click()
    expect(page.locator("#state")).to_have_text("unpaid")
    assert page.inner_text("#order") != order


def test_a_shopper_signs_in_with_the_code_and_then_with_a_link(page):
    email = "ann.with.quite.a.long.name@a-rather-long-domain.example.com"
    page.get_by_label("e-mail address").fill(email)
    press(page, "Send me a code")
    page.get_by_label("Code", exact=True).fill("12345")
    press(page, "Sign in")
    expect(page.locator("#account-message")).to_contain_text("You have 4 attempts left.")
    check_layout(page, "mail")
    used_link = page.locator("#mail-link").evaluate("link => link.href")
    page.get_by_label("Code", exact=True).fill(page.inner_text("#mail-code"))
    press(page, "Sign in")
    expect(page.locator("#customer")).to_have_text(email)
    press(page, "Pay")
    expect(page.locator("#state")).to_have_text("paid")
    check_layout(page, "signed-in")
    own_order = page.url

    press(page, "Sign out")
    expect(page.locator("#mail-form")).to_be_visible()
    page.goto(used_link)
    expect(page.locator("#message")).to_contain_text("expired or has been used")
    page.goto(own_order)
    expect(page.locator("#message")).to_contain_text("you are not signed in as its customer")
    check_layout(page, "not-yours")
    page.get_by_label("e-mail address").fill(email)
    press(page, "Send me a code")
    expect(page.locator("#mail")).to_be_visible()
    page.get_by_label("Code", exact=True).fill(page.inner_text("#mail-code"))
    press(page, "Sign in")
    expect(page.get_by_text("This order is paid.")).to_be_visible()
    press(page, "Sign out")

    page.get_by_label("e-mail address").fill(email)
    press(page, "Send me a code")
    page.get_by_role("link", name="sign in with this link").click()
    expect(page.locator("strong#email")).to_have_text(email)
    page.reload()  # A mail scanner has opened the link once already.
    expect(page.locator("strong#email")).to_have_text(email)
    check_layout(page, "link")
    press(page, "Sign in")
    expect(page.locator("#customer")).to_have_text(email)
