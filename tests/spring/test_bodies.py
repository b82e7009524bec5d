"""Forms, uploads, streams and text. The routes are in routes/Bodies.java."""

import hashlib
import http.client
import io
import subprocess
from urllib.parse import urlencode

import pytest

from deployments import program

from .shop import FORM, SECRETS, Reply, headers_for

TEXT = "text/plain;charset=UTF-8"
AWKWARD = "Zoë \U0001f375 \0 end"


def multipart(boundary, file, **fields):
    parts = [f'name="{name}"\r\n\r\n{value}'.encode() for name, value in fields.items()]
    parts.append(b'name="file"; filename="a.bin"\r\nContent-Type: image/png\r\n\r\n' + file)
    start = f"--{boundary}\r\nContent-Disposition: form-data; ".encode()
    body = b"".join(start + part + b"\r\n" for part in parts) + f"--{boundary}--\r\n".encode()
    return body, f"multipart/form-data; boundary={boundary}"


def test_a_handler_reads_its_form(shop, probe):
    first = shop.post("form", probe, urlencode({"item": AWKWARD}), FORM)
    assert first.text == AWKWARD
    assert shop.post("form", probe, urlencode({"item": AWKWARD}), FORM).replays(first)
    assert shop.post("form", probe, "item=Tea", FORM).problem == (422, "mismatch")


def test_an_upload_counts_by_its_parts_and_not_by_its_boundary(shop, probe):
    file = bytes(range(256)) * 2000
    first = shop.post("upload", probe, *multipart("one", file, item="Tea"))
    assert first.text == f"Tea {hashlib.md5(file).hexdigest()}"
    assert shop.post("upload", probe, *multipart("two", file, item="Tea")).replays(first)
    for changed in (multipart("one", file + b"!", item="Tea"), multipart("one", file, item="Jam")):
        assert shop.post("upload", probe, *changed).problem == (422, "mismatch")
    assert probe.count() == 1


def test_an_upload_may_carry_its_token_in_a_field(shop, probe):
    token = shop.send("GET", "/test/token", headers_for(probe)).text
    SECRETS.add(token)
    first = shop.post("issued", probe, *multipart("one", b"1", idempotentToken=token))
    assert first.status == 200
    assert shop.post("issued", probe, *multipart("two", b"1", idempotentToken=token)).replays(first)


def test_a_stream_reaches_the_client_while_its_handler_runs(shop, probe):
    with shop.connect() as link:
        with probe.holding():
            link.request("POST", "/test/stream", headers=headers_for(probe))
            response = link.getresponse()
            assert response.read(4) == b"head"
        assert response.read().startswith(b" and tail")


def test_a_response_of_twice_the_heap_passes_through_and_is_not_kept(shop, probe):
    with shop.connect() as link:
        link.request("POST", "/test/huge", headers=headers_for(probe))
        response = link.getresponse()
        assert sum(map(len, iter(lambda: response.read(1 << 20), b""))) == 256 << 20
    again = shop.send("POST", "/test/huge", headers_for(probe))
    assert (again.status, again.replayed, again.body) == (200, True, b"")
    assert again.headers["Idempotent-Body-Omitted"] == "true"
    assert probe.count() == 1


def served_by_cc(store, route, probe, body, content_type):
    words = [program("spring_peer"), store, f"/test/{route}", probe.name, content_type]
    request = f"{AWKWARD}\n".encode() + (body if isinstance(body, bytes) else body.encode())
    output = io.BytesIO(subprocess.check_output(words, input=request))
    return Reply(int(output.readline()), http.client.parse_headers(output), output.read())


@pytest.mark.parametrize(
    "request_",
    [
        ("echo?q=%F0%9F%8D%B5", AWKWARD, TEXT),
        ("form", urlencode({"item": AWKWARD}), FORM),
        ("upload", *multipart("one", b"\0\x01", item=AWKWARD)),
    ],
    ids=["text", "form", "multipart"],
)
def test_a_response_from_either_language_replays_in_the_other(shop, store, new_probe, request_):
    route, *body = request_
    probe = new_probe()
    first = served_by_cc(store, route, probe, *body)
    assert first.status == 201
    assert shop.post(route, probe, *body, caller=AWKWARD).replays(first)
    assert probe.count() == 0

    probe = new_probe()
    first = shop.post(route, probe, *body, caller=AWKWARD)
    assert first.text.startswith(AWKWARD)
    assert served_by_cc(store, route, probe, *body).replays(first)
