"""What a native library must get right inside a JVM. The routes are in routes/Hazards.java."""

import contextlib
import functools
import zipfile
from urllib.parse import urlencode

import pytest

from .building import installed_jdks
from .shop import FORM, in_background

ONE_CARRIER = [f"-Djdk.virtualThreadScheduler.{name}=1" for name in ("parallelism", "maxPoolSize")]


def test_no_carrier_is_pinned_during_a_sync(launch, disk, new_probe, tmp_path):
    """With one carrier, a virtual thread that waited in native code would stop all the others."""
    jdk = max(installed_jdks())
    if jdk < 21:
        pytest.skip("virtual threads need JDK 21 or later")
    with launch(jdk=jdk, store=str(tmp_path), flags=ONE_CARRIER) as shop:
        ending, beginning = new_probe(), [new_probe() for _ in range(4)]
        with contextlib.ExitStack() as slow_disk:
            with ending.holding():
                waiting = [in_background(lambda: shop.post("plain", ending))]
                ending.wait_for()
                slow_disk.enter_context(disk.holding("sync"))
            disk.wait_for("sync")
            for probe in beginning:
                waiting.append(in_background(functools.partial(shop.post, "plain", probe)))
                probe.wait_for("arrived")
            for _ in range(20):
                assert shop.post("thread", new_probe()).text.startswith("VirtualThread")
            assert not any(reply.done() for reply in waiting)
            assert not any(probe.count() for probe in beginning)
        assert [reply.result().status for reply in waiting] == [200] * 5


def test_a_closed_store_throws(shop, probe, tmp_path):
    thrown = shop.post("closed-store", probe, urlencode({"dir": tmp_path}), FORM).text
    assert thrown.split() == ["OnceException"] * 3


def test_a_guard_that_is_collected_leaves_its_request_unknown(shop, probe):
    assert shop.post("collected-guard", probe).text == "UNKNOWN"


def test_a_class_loader_may_go_with_its_store_open(shop, jar, probe, tmp_path):
    with zipfile.ZipFile(jar) as archive:
        (name,) = (name for name in archive.namelist() if "/once-java-" in name)
        library = archive.extract(name, tmp_path)
    form = urlencode({"library": library, "dir": tmp_path / "store"})
    for _ in range(2):  # The second loader can open the folder only if the first has let it go.
        assert shop.post("class-loader", probe, form, FORM).text == "true"
    assert shop.post("plain", probe).status == 200
