"""once-bench, on the linked-in store, on once-server, and on servers that get it wrong."""

import contextlib
import json
import signal
import socketserver
import subprocess
import threading

import pytest

from probes import wait_until
from servers import BUILD, MEMORY_ONLY, PATIENCE_SECONDS
from wire import Client

PROGRAM = BUILD / "bin" / "once-bench"


def bench(*flags):
    command = [PROGRAM, "--seconds", "0.2", "--live", "200", *map(str, flags)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE_SECONDS * 4, check=False
    )


def rows(*flags):
    done = bench("--json", "-", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["rows"]


def test_a_sweep_runs_every_combination_and_finds_one_winner_for_each_token(tmp_path):
    found = rows(
        *("--threads", "1,4", "--durability", "memory,durable", "--dir", tmp_path, "--pin"),
        *("--duplicates", 0.3, "--zipf", 0.99, "--mix", "spend=0.8,miss=0.1,claim=0.1"),
    )
    assert [(row["store"], row["threads"]) for row in found] == [
        (store, threads) for store in ("memory", "durable") for threads in (1, 4)
    ]
    assert all(row["wrong"] == 0 for row in found)
    assert sum(row["won"] for row in found) > 0
    assert sum(row["refused"] for row in found) > 0
    assert list(tmp_path.iterdir()) == []


def test_a_fixed_rate_is_not_exceeded():
    found = rows("--rate", "100,1000", "--threads", 2)
    assert [row["rate"] for row in found] == [100, 1000]
    assert all(sum(row["ops_by_thread"]) <= row["rate"] * row["seconds"] + 4 for row in found)


def test_the_shards_reported_are_those_in_use():
    (row,) = rows("--shards", 3, "--threads", 1)
    assert row["shards"] == 4


def test_a_low_rate_does_not_outlast_the_run():
    (row,) = rows("--rate", 0.001, "--threads", 2)
    assert row["ops_by_thread"][1] == row["wrong"] == 0


def test_a_server_keeps_its_own_keys_and_none_of_the_run(start):
    server = start(*MEMORY_ONLY)
    with server.connect() as client:
        client.call("SET", "mine", 1)
        done = bench("--url", f"redis://127.0.0.1:{server.port}", "--pipeline", "1,8")
        assert done.returncode == 0, done.stderr
        assert done.stdout.count("\nresp ") == 2
        assert client.call("KEYS", "*") == [b"mine"]


@pytest.mark.parametrize("rate", [0, 0.001])
def test_an_interrupted_sweep_cleans_up_and_reports_what_it_measured(start, rate):
    server = start(*MEMORY_ONLY)
    flags = f"--url redis://127.0.0.1:{server.port} --threads 2,1 --live 200 --seconds 100"
    command = [PROGRAM, *flags.split(), "--rate", str(rate), "--json", "-"]
    with server.connect() as client, subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        wait_until(lambda: client.call("DBSIZE") > 0)
        process.send_signal(signal.SIGINT)
        (row,) = json.loads(process.communicate()[0])["rows"]
        assert (process.returncode, row["threads"], row["wrong"]) == (-signal.SIGINT, 2, 0)
        assert row["seconds"] < 100
        assert client.call("DBSIZE") == 0


@pytest.mark.parametrize("reply_to_del", [b":1\r\n", b":0\r\n"], ids=["two winners", "no winner"])
def test_a_wrong_server_is_caught(reply_to_del):
    class Wrong(socketserver.BaseRequestHandler):
        def handle(self):
            with Client(self.request) as link, contextlib.suppress(OSError):
                while True:
                    self.request.sendall(reply_to_del if link.read()[0] == b"DEL" else b"+OK\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Wrong) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"redis://127.0.0.1:{server.server_address[1]}"
        try:
            done = bench("--url", url, "--threads", 1, "--duplicates", 0.9)
        finally:
            server.shutdown()
    assert done.returncode == 1
    assert "did not have exactly one winner" in done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        ("--threads", 0),
        ("--mix", "read=1"),
        ("--zipf", "nan"),
        ("--url", "http://x"),
        ("--url", ""),
    ],
)
def test_bad_flags_are_refused(flags):
    done = bench(*flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr
