"""Runs once-server on small, real file systems that fill up. Needs root and loop devices."""

import contextlib
import errno
import itertools
import os
import subprocess
import time

import pytest

from servers import PATIENCE_SECONDS, once_server, serving
from wire import Error, encode

MIB = 1 << 20
VALUE = b"v" * 1000
# Even after btrfs's metadata, this holds all that the manual says a small store may take.
ROOMY = 400 * MIB


@contextlib.contextmanager
def mounted(tmp_path, kind, size, sector=512):
    folder = tmp_path / "volume"
    folder.mkdir()
    with contextlib.ExitStack() as undo:
        if kind == "tmpfs":
            source = ["-t", "tmpfs", "-o", f"size={size}", "tmpfs"]
        else:
            image = tmp_path / "image"
            image.touch()
            undo.callback(image.unlink)
            os.truncate(image, size)
            attach = ["losetup", "--find", "--show", "--sector-size", str(sector), image]
            source = [subprocess.check_output(attach, text=True).strip()]
            undo.callback(subprocess.check_call, ["losetup", "--detach", *source])
            blocks = ["-F", "-b", str(sector)] if sector > 4096 else []
            subprocess.check_call([f"mkfs.{kind}", "-q", *blocks, *source])
        subprocess.check_call(["mount", *source, folder])
        undo.callback(subprocess.check_call, ["umount", folder])
        yield folder


def fill_from_outside(folder):
    with (folder / "filler").open("ab", buffering=0) as filler:
        for size in (MIB, 4096):
            try:
                while True:
                    filler.write(bytes(size))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
            os.sync()


def fill_with_keys(client, command=lambda key: ("SET", key, VALUE)):
    """Returns how many keys it tried. It stops once writes have been refused for a second."""
    keys = itertools.count()
    accepted_at = time.monotonic()
    while True:
        client.socket.sendall(b"".join(encode(*command(next(keys))) for _ in range(200)))
        replies = [client.read() for _ in range(200)]
        if not all(isinstance(reply, Error) for reply in replies):
            accepted_at = time.monotonic()
        elif time.monotonic() < accepted_at + 1:
            time.sleep(0.05)
        # A slow compaction may have made room since those replies.
        elif (status := client.info()["once_write_status"]) != "ok":
            assert "No space left" in status
            return next(keys)
        else:
            assert time.monotonic() < accepted_at + PATIENCE_SECONDS, replies[-1]


def wait_for_writes(server):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with server.connect() as client:
            reply = client.call("SET", "new", 1)
        if reply == "OK":
            return
        assert time.monotonic() < deadline, reply
        time.sleep(0.05)


@pytest.mark.parametrize(("kind", "size"), [("ext4", 100), ("tmpfs", 100), ("btrfs", 200)])
def test_a_disk_full_of_live_keys_takes_consumes_and_is_emptied_by_flushall(tmp_path, kind, size):
    with (
        mounted(tmp_path, kind, size * MIB) as folder,
        serving(once_server(), folder) as server,
        server.connect() as client,
    ):
        # One block each, which is more than the room that is kept.
        tokens = [client.call("ONCE.ISSUE", "owner", 3_600_000) for _ in range(3000)]
        fill_with_keys(client)
        for token in tokens:
            assert client.call("ONCE.CONSUME", token, "owner") == 1
        assert client.call("FLUSHALL") == "OK"
        wait_for_writes(server)


def test_deletes_get_out_of_a_disk_filled_by_a_hash_with_a_long_key(tmp_path):
    name = "k" * 1000  # A snapshot repeats it for each field, and memory holds it once.
    with (
        mounted(tmp_path, "ext4", 60 * MIB) as folder,
        serving(once_server(), folder) as server,
        server.connect() as client,
    ):
        fill_with_keys(client, lambda field: ("HSET", name, field, 1))
        for field in range(3000):  # More blocks than the room that is kept.
            assert client.call("HDEL", name, field) in {0, 1}
        assert client.call("DEL", name) == 1
        wait_for_writes(server)


@pytest.mark.parametrize("clean", [True, False], ids=["stopped", "killed"])
def test_single_deletes_get_out_of_a_full_disk_after_a_restart(tmp_path, clean):
    with mounted(tmp_path, "ext4", 60 * MIB) as folder:
        with serving(once_server(), folder) as server, server.connect() as client:
            keys = fill_with_keys(client)
            if clean:
                assert server.stop() == 0
        fill_from_outside(folder)
        with serving(once_server(), folder) as server, server.connect() as client:
            for key in range(3000):  # More blocks than the room that is kept.
                assert client.call("DEL", key) in {0, 1}
            assert client.call("DEL", *range(keys)) > 0
            wait_for_writes(server)
            assert client.call("DBSIZE") == 1


@pytest.mark.parametrize("kind", ["ext4", "btrfs"])
def test_a_disk_filled_from_outside_serves_reads_and_resumes_when_freed(tmp_path, kind):
    with (
        mounted(tmp_path, kind, ROOMY) as folder,
        serving(once_server(), folder) as server,
        server.connect() as client,
    ):
        for key in range(3000):  # Into log files that were filled with zeros.
            assert client.call("SET", key, VALUE) == "OK"
        fill_from_outside(folder)
        fill_with_keys(client)
        assert client.call("GET", 1) == VALUE
        assert client.call("DEL", 1) == 1
        (folder / "filler").unlink()
        wait_for_writes(server)


def test_a_full_btrfs_whose_log_is_shared_with_a_snapshot_resumes_when_freed(tmp_path):
    with (
        mounted(tmp_path, "btrfs", ROOMY) as folder,
        serving(once_server(), folder) as server,
        server.connect() as client,
    ):
        for key in range(3000):
            assert client.call("SET", key, VALUE) == "OK"
        subprocess.check_call(["btrfs", "-q", "subvolume", "snapshot", folder, folder / "copy"])
        fill_from_outside(folder)
        replies = (client.call("SET", key, VALUE) for key in range(100_000))
        error = next(reply for reply in replies if isinstance(reply, Error))
        assert ".log: No space left" in str(error)
        (folder / "filler").unlink()
        wait_for_writes(server)


def test_a_device_with_sectors_larger_than_a_block_of_the_log_takes_writes(tmp_path):
    with contextlib.ExitStack() as stack:
        try:
            folder = stack.enter_context(mounted(tmp_path, "ext4", 200 * MIB, sector=16384))
        except subprocess.CalledProcessError:
            pytest.skip("this kernel has no ext4 with blocks larger than a page")
        with serving(once_server(), folder) as server, server.connect() as client:
            assert client.call("SET", "key", VALUE) == "OK"
        with serving(once_server(), folder) as server, server.connect() as client:
            assert client.call("GET", "key") == VALUE
