"""once-bench, on the linked-in store, on once-server, and on servers that get it wrong."""

import contextlib
import html.parser
import json
import re
import signal
import socket
import socketserver
import subprocess
import threading

import pytest

from probes import wait_until
from servers import BUILD, MEMORY_ONLY, PATIENCE_SECONDS
from wire import Client, encode

PROGRAM = BUILD / "bin" / "once-bench"


def bench(*flags):
    command = [PROGRAM, *map(str, flags)]
    for flag, usual in (("--seconds", "0.05"), ("--live", "200")):
        if flag not in flags:
            command += [flag, usual]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE_SECONDS * 4, check=False
    )


def report(*flags):
    done = bench("--json", "-", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def rows(*flags):
    return report(*flags)["rows"]


@contextlib.contextmanager
def stand_in(info="", config=None, reply_to_del=None):
    """Yields the address of a server that describes itself as told.

    With no `config` it refuses CONFIG. `reply_to_del` replaces its answer to DEL.
    """
    keys = set()

    def answer(command, *words):
        match command:
            case b"INFO":
                return encode(info).removeprefix(b"*1\r\n")
            case b"CONFIG":
                name = words[1].decode()
                return encode(name, config[name]) if config else b"-NOPERM not allowed\r\n"
            case b"SET":
                keys.add(words[0])
            case b"DEL":
                with contextlib.suppress(KeyError):
                    keys.remove(words[0])
                    return reply_to_del or b":1\r\n"
                return reply_to_del or b":0\r\n"
        return b"+OK\r\n"

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with Client(self.request) as link, contextlib.suppress(OSError):
                while True:
                    self.request.sendall(answer(*link.read()))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs).get("class")))

    def handle_data(self, data):
        self.text += data


def test_a_sweep_runs_every_combination_and_finds_one_winner_for_each_token(tmp_path):
    found = rows(
        *("--threads", "1,4", "--durability", "memory,durable", "--dir", tmp_path, "--pin"),
        *("--duplicates", 0.3, "--zipf", 0.99, "--mix", "spend=0.8,miss=0.1,claim=0.1"),
        *("--repeats", 1, "--seconds", 0.2),
    )
    assert [(row["store"], row["threads"]) for row in found] == [
        (store, threads) for store in ("memory", "durable") for threads in (1, 4)
    ]
    assert all(row["wrong"] == 0 for row in found)
    assert sum(row["won"] for row in found) > 0
    assert sum(row["refused"] for row in found) > 0
    assert list(tmp_path.iterdir()) == []


def test_a_fixed_rate_is_not_exceeded():
    found = rows("--rate", "100,1k", "--threads", 2, "--seconds", 0.2)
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
        assert done.stdout.count("\nonce-server ") == 2
        assert client.call("KEYS", "*") == [b"mine"]


def test_a_once_url_measures_the_servers_own_tokens(start, tmp_path):
    server = start(*MEMORY_ONLY, "--unixsocket", tmp_path / "s")
    urls = [f"once://127.0.0.1:{server.port}", f"once+unix://{tmp_path}/s"]
    with server.connect() as client:
        client.call("SET", "mine", 1)
        flags = ("--pipeline", "1,8", "--mix", "spend=4,miss,claim", "--repeats", 1)
        found = rows("--url", urls[0], "--url", urls[1], *flags)
        assert [row["address"] for row in found] == sorted(urls * 2, key=urls.index)
        info = client.info("once")
        assert int(info["once_issued"]) == int(info["once_consumed"]) >= 4 * 200
        assert client.call("KEYS", "*") == [b"mine"]


def test_a_once_url_that_reaches_redis_is_refused_before_anything_runs():
    with stand_in("redis_version:8.2.1\r\n") as address:
        done = bench("--url", f"once://{address}")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"once-bench: once://{address}: ")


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
    with stand_in(reply_to_del=reply_to_del) as address:
        flags = ("--threads", 1, "--duplicates", 0.9, "--seconds", 0.2)
        done = bench("--url", f"redis://{address}", *flags)
    assert done.returncode == 1
    assert "did not have exactly one winner" in done.stderr


def test_servers_and_the_linked_in_store_are_compared_in_one_run(start):
    server = start()
    ours = f"redis://127.0.0.1:{server.port}"
    with stand_in("redis_version:7.0.15\r\naof_enabled:0\r\n", {"save": ""}) as address:
        theirs = f"redis://{address}"
        found = report("--url", theirs, "--url", ours, "--linked", "--threads", 1)
    assert [(r["name"], r["version"], r["durability"], r["address"]) for r in found["rows"]] == [
        ("Redis", "7.0.15", "memory", theirs),
        ("once-server", found["version"], "durable", ours),
        ("once", found["version"], "memory", None),
    ]
    for row in found["rows"]:
        speeds = sorted(row["ops_per_s_by_repeat"])
        assert (len(speeds), row["ops_per_s"]) == (5, speeds[2])
        spread = (speeds[-1] - speeds[0]) / speeds[2]
        assert row["spread"] == pytest.approx(spread, rel=0.1, abs=0.1)
    assert ["Redis 7.0.15 (memory)" in text for text in found["verdicts"]] == [True] * 2
    assert "differ in durability" in found["warnings"][0]


def test_shards_vary_only_for_the_linked_in_store(start):
    url = f"redis://127.0.0.1:{start(*MEMORY_ONLY).port}"
    found = report("--url", url, "--shards", "3,4,1k", "--threads", 1, "--repeats", 3)
    assert [row["shards"] for row in found["rows"]] == [None, 4, 1024]
    assert re.search("Keep the default of 1024 shards|Use 4 shards", found["verdicts"][-1])


@pytest.mark.parametrize(
    ("info", "config", "label"),
    [
        ("redis_version:8.2.1 aof_enabled:1", {"appendfsync": "always"}, "Redis 8.2.1 durable"),
        ("redis_version:8.2.1 aof_enabled:1", {"appendfsync": "no"}, "Redis 8.2.1 appendfsync no"),
        ("redis_version:8.2.1 aof_enabled:1", None, "Redis 8.2.1 appendfsync unknown"),
        ("redis_version:8.2.1 aof_enabled:0", {"save": "3600 1"}, "Redis 8.2.1 snapshots"),
        ("redis_version:7.2.4 valkey_version:9.0.0 aof_enabled:0", None, "Valkey 9.0.0 no log"),
        ("", None, "RESP server  unknown"),
    ],
)
def test_a_server_is_labelled_by_what_it_says(info, config, label):
    with stand_in(info.replace(" ", "\r\n"), config) as address:
        (row,) = rows("--url", f"redis://{address}", "--threads", 1)
    assert f"{row['name']} {row['version']} {row['durability']}" == label


def test_sizes_take_a_suffix():
    found = rows("--live", "1.1k,0.02M,300", "--threads", 1)
    assert [row["live"] for row in found] == [1100, 20_000, 300]


def test_a_rate_that_was_not_kept_is_flagged():
    found = report("--rate", "0,0.001,9G", "--threads", 1)
    assert [row["rate_kept"] for row in found["rows"]] == [None, True, False]
    (warning,) = found["warnings"]
    assert "The rate of 9G a second was not kept" in warning


def test_the_columns_line_up_whatever_their_width(start):
    url = f"redis://127.0.0.1:{start(*MEMORY_ONLY).port}"
    flags = ("--rate", "0,9876543210", "--zipf", 0.123456, "--threads", 1, "--repeats", 2)
    head, *lines = bench("--url", url, "--linked", *flags).stdout.split("\n\n")[1].splitlines()

    def edges(line):
        cells = list(re.finditer(r"\S+( \S+)*", line))
        return [cell.start() for cell in cells[:3]] + [cell.end() for cell in cells[3:]]

    assert [edges(line) for line in lines] == [edges(head)] * 4
    # The stores that had the same load are next to each other.
    assert [line.split()[0] for line in lines] == ["once-server", "once"] * 2
    assert [" NO " in line for line in lines] == [False, False, True, True]


def test_what_a_server_says_stays_text_and_its_password_stays_hidden(tmp_path):
    page, data = tmp_path / "run.html", tmp_path / "run.json"
    version = '<script>"\\&lt;</script>'
    with stand_in(f"redis_version:{version}\x1b\né\r\n") as address:
        url = f"redis://me:hunter,2@{address}/3"
        flags = ("--threads", "1,2", "--repeats", 1, "--html", page, "--json", data)
        done = bench("--url", url, "--linked", *flags)
    assert done.returncode == 0, done.stderr
    for text in (done.stdout, done.stderr, page.read_text(), data.read_text()):
        assert text == done.stderr or f"redis://{address}/3" in text
        assert "hunter" not in text
        assert "\x1b" not in text
    assert json.loads(data.read_text())["rows"][0]["version"] == f"{version}????"
    parsed = Page(page.read_text())
    assert f"Redis {version}????" in parsed.text
    assert "script" not in dict(parsed.tags)
    assert parsed.tags.count(("span", "bar")) >= parsed.tags.count(("span", "span")) == 4


def test_a_server_that_is_out_of_reach_is_named_before_anything_runs(start, tmp_path):
    page = tmp_path / "earlier.html"
    page.write_text("earlier")
    address = f"127.0.0.1:{start(*MEMORY_ONLY, '--requirepass', 'right').port}"
    for login in ("", ":hunter2@"):
        done = bench("--url", f"redis://{login}{address}", "--linked", "--html", page)
        assert (done.returncode, done.stdout, page.read_text()) == (2, "", "earlier")
        assert done.stderr.startswith(f"once-bench: redis://{address}: ")
        assert "hunter2" not in done.stderr


def test_a_failed_run_keeps_what_was_measured_before_it(start):
    good = f"redis://127.0.0.1:{start(*MEMORY_ONLY).port}"
    with stand_in(reply_to_del=b"-READONLY no\r\n") as address:
        done = bench("--url", good, "--url", f"redis://{address}", "--json", "-")
    assert done.returncode == 2
    assert f"once-bench: redis://{address}: " in done.stderr
    assert [row["address"] for row in json.loads(done.stdout)["rows"]] == [good]


@pytest.mark.parametrize(
    "flags",
    [
        ("--threads", 0),
        ("--mix", "read=1"),
        ("--zipf", "nan"),
        ("--live", "1.5"),
        ("--live", "1MB"),
        ("--live", "M"),
        ("--live", "2G"),
        ("--url", "http://:hunter2@x"),
        ("--url", ""),
        ("redis://:hunter2@x",),
        ("--threads", "redis://:hunter2,b@x"),
        ("--json", "-", "--html", "-"),
        ("--html", "/dev/null/page.html"),
    ],
)
def test_bad_flags_are_refused(flags):
    done = bench(*flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("once-bench: ")
    assert "hunter2" not in done.stderr
