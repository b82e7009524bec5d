"""A customer who uses the example's own pages, with a cookie and the forms' hidden fields."""

import re
from collections.abc import Mapping
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit

from .probe import Probe
from .shop import FORM, JSON, SECRETS, Reply, Shop


def hidden_fields(page: Reply) -> dict[str, str]:
    tags = re.findall(r"<input[^>]*>", page.text)
    inputs = [dict(re.findall(r'(\w+)="([^"]*)"', tag)) for tag in tags]
    fields = {i["name"]: i["value"] for i in inputs if i.get("type") == "hidden"}
    SECRETS.update(fields.values())
    return fields


class Browser:
    def __init__(self, shop: Shop) -> None:
        self.shop = shop
        self._cookies = SimpleCookie()

    def send(self, method: str, path: str, headers: Mapping[str, str], body: str = "") -> Reply:
        cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in self._cookies.items())
        reply = self.shop.send(method, path, {**headers, "Cookie": cookies}, body)
        for line in reply.headers.get_all("Set-Cookie", []):
            self._cookies.load(line)
        return reply

    def get(self, path: str) -> Reply:
        return self.send("GET", path, {"Accept": "text/html"})

    def form(self, path: str = "/") -> dict[str, str]:
        return hidden_fields(self.get(path))

    def submit(self, path: str, fields: Mapping[str, str]) -> Reply:
        return self.send(
            "POST", path, {"Content-Type": FORM, "Accept": "text/html"}, urlencode(fields)
        )

    def ask_for_link(self, name: str = "ann") -> str:
        """Returns the token of the link in the mail."""
        assert self.submit("/ott/generate", {**self.form("/login"), "username": name}).status == 302
        link = urlsplit((self.shop.home / "mail.txt").read_text().split()[-1])
        assert (link.netloc, link.path) == (f"127.0.0.1:{self.shop.port}", "/login/ott")
        token = link.query.removeprefix("token=")
        SECRETS.add(token)
        return token

    def follow_link(self, token: str) -> bool:
        """Opens the link and presses its button. Returns whether that signed the customer in."""
        self.submit("/login/ott", {**self.form(f"/login/ott?token={token}"), "token": token})
        return self.get("/").status == 200

    def sign_in(self, name: str = "ann") -> "Browser":
        assert self.follow_link(self.ask_for_link(name))
        return self

    def pay(self, probe: Probe, euros: int = 5) -> Reply:
        headers = {"Idempotency-Key": probe.name, "Probe": probe.name, "Content-Type": JSON}
        headers["X-CSRF-TOKEN"] = self.form()["_csrf"]
        return self.send("POST", "/payments", headers, f'{{"euros": {euros}}}')

    def paid(self) -> int:
        """The total of the customer's payments, as the database has it."""
        return int(self.send("GET", "/payments/total", {}).text)
