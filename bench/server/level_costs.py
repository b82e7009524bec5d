"""Measures costs that must not grow with what the server holds, beside Redis.

Each row is measured on a new server in memory, first with little and then with much of the thing
that it names. The server gets CPU 0 and the load gets CPU 1. Rounds are interleaved and the median
counts. Prints a Markdown table. Exits 1 if a cost of once-server passes its row's bound.
"""

import argparse
import contextlib
import os
import resource
import statistics
import sys
import tempfile
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from load import SERVER_CPU, drive
from servers import MEMORY_ONLY, Server, conda_program, free_port, serving
from wire import Client, Error, encode

SCRIPT_LIMIT_MS = 200

Costs = dict[str, float]  # In microseconds, by what was timed.


@dataclass(frozen=True)
class Subject:
    server: Server
    client: Client
    metrics_port: int | None  # None for Redis.


def pipeline(client: Client, commands: Iterable[bytes], reply_lines: int = 1) -> float:
    """Sends the commands, and returns the mean seconds that one took once it was encoded."""
    waited, count = 0.0, 0
    remaining = iter(commands)
    while batch := list(islice(remaining, 1000)):
        request, replies = b"".join(batch), b"\n"
        start = time.perf_counter()
        client.socket.sendall(request)
        while replies.count(b"\n") <= len(batch) * reply_lines:
            if not (more := client.socket.recv(1 << 20)):
                raise ConnectionError("the server closed the connection")
            replies += more
        waited += time.perf_counter() - start
        count += len(batch)
        if b"\n-" in replies:
            raise RuntimeError(f"the server refused a command: {replies[:200]!r}")
    return waited / count


def microseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1e6


def median_of_calls(action: Callable[[], object]) -> float:
    return statistics.median(microseconds(action) for _ in range(9))


def monitoring(subject: Subject, count: int, lease_ms: int) -> Costs:
    """Redis has no requests, so it gets as many keys."""
    client = subject.client
    if subject.metrics_port is None:
        drive(subject.server, ["claim"], tokens=count)
        return {"INFO": median_of_calls(lambda: client.call("INFO"))}
    begin = encode("ONCE.BEGIN", "scope", "THE-KEY", "fingerprint", "attempt", "LEASE", lease_ms)
    begins = (begin.replace(b"THE-KEY", b"%07d" % n) for n in range(count))
    pipeline(client, begins, reply_lines=4)
    time.sleep(0.01)

    def fetch(path: str) -> None:
        with urllib.request.urlopen(f"http://127.0.0.1:{subject.metrics_port}{path}") as page:
            page.read()

    costs = {
        "first INFO": microseconds(lambda: client.call("INFO")),
        "INFO": median_of_calls(lambda: client.call("INFO")),
        "/metrics": median_of_calls(lambda: fetch("/metrics")),
        "/health": median_of_calls(lambda: fetch("/health")),
        "ONCE.UNKNOWN": median_of_calls(lambda: subject.client.call("ONCE.UNKNOWN", 0)),
    }
    if int(client.info()["once_unknown_requests"]) != (count if lease_ms == 1 else 0):
        raise RuntimeError("INFO gave the wrong count of unknown requests")
    return costs


def watchers(subject: Subject, count: int) -> Costs:
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            if (reply := stack.enter_context(subject.server.connect()).call("WATCH", "k")) != "OK":
                raise RuntimeError(f"WATCH answered {reply}")
        return {"SET": pipeline(subject.client, [encode("SET", "k", "v")] * 20_000) * 1e6}


def watches(subject: Subject, count: int) -> Costs:
    with contextlib.ExitStack() as stack:
        # Redis reads a client's list of watches for each one that it adds, so the lists are short.
        for first in range(0, count, 250):
            keys = (f"watched:{n}" for n in range(first, min(first + 250, count)))
            if (
                reply := stack.enter_context(subject.server.connect()).call("WATCH", *keys)
            ) != "OK":
                raise RuntimeError(f"WATCH answered {reply}")
        sets = (encode("SET", f"other:{n}", "v") for n in range(50_000))
        return {"SET": pipeline(subject.client, sets) * 1e6}


def distinct_scripts(subject: Subject, count: int) -> Costs:
    scripts = (encode("EVAL", f"return redis.call('set', 'k', {n})", 0) for n in range(count))
    return {"EVAL": pipeline(subject.client, scripts) * 1e6}


def flush(subject: Subject, count: int) -> Costs:
    """The PINGs go on while the memory is freed."""
    drive(subject.server, ["claim"], tokens=count)
    with subject.server.connect() as other:
        other.call("PING")
        subject.client.send("FLUSHALL", "ASYNC")
        end, longest = time.monotonic() + 0.5, 0.0
        while time.monotonic() < end:
            longest = max(longest, microseconds(lambda: other.call("PING")))
    if (subject.client.read(), subject.client.call("DBSIZE")) != ("OK", 0):
        raise RuntimeError("FLUSHALL left keys behind")
    return {"longest PING": longest}


def slow_scripts(subject: Subject, count: int) -> Costs:
    """Each script takes two thirds of the limit. Redis lets a script run past its limit."""
    client, script, sample = subject.client, "for i = 1, tonumber(ARGV[1]) do end", 1_000_000
    per_step = median_of_calls(lambda: client.call("EVAL", script, 0, sample)) / sample
    steps = int(SCRIPT_LIMIT_MS * 1000 * 2 / 3 / per_step)
    for words in [("MULTI",), *[("EVAL", script, 0, steps)] * count]:
        if isinstance(reply := client.call(*words), Error):
            raise RuntimeError(reply.text)
    return {"EXEC": microseconds(lambda: client.call("EXEC"))}


@dataclass(frozen=True)
class Row:
    what: str
    measure: Callable[[Subject, int], Costs]
    few: int
    many: int
    bound: float  # In microseconds, with many.


ROWS = {
    "unknown": Row("unknown requests", lambda s, n: monitoring(s, n, 1), 1000, 1_000_000, 5000),
    "running": Row(
        "running requests", lambda s, n: monitoring(s, n, 3_600_000), 1000, 1_000_000, 5000
    ),
    "watchers": Row("watchers of the key", watchers, 1, 9000, 1),
    "watches": Row("watches of other keys", watches, 1, 1_000_000, 1),
    "scripts": Row("distinct scripts", distinct_scripts, 2000, 200_000, 14),
    "flush": Row("keys under FLUSHALL ASYNC", flush, 1000, 5_000_000, 10_000),
    "multi": Row("slow scripts in one MULTI", slow_scripts, 1, 3, SCRIPT_LIMIT_MS * 1100),
}


def measure(program: Path, row: Row, count: int, *, is_peer: bool) -> Costs:
    metrics_port = None if is_peer else free_port()
    flags: list[object] = [*MEMORY_ONLY, "--io-threads", 1]
    flags += ["--busy-reply-threshold", SCRIPT_LIMIT_MS]
    if metrics_port is not None:
        flags += ["--metrics-port", metrics_port]
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(program, folder, flags, SERVER_CPU) as server,
        server.connect() as client,
    ):
        return row.measure(Subject(server, client, metrics_port), count)


def compare(row: Row, once_server: Path, rounds: int) -> bool:
    """Prints the row's lines, and returns whether it kept its bound."""
    runs = {
        "few": (once_server, row.few),
        "many": (once_server, row.many),
        "redis": (conda_program("redis-server"), row.many),
    }
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for run, (program, count) in runs.items():
            for timed, cost in measure(program, row, count, is_peer=run == "redis").items():
                samples[timed][run].append(cost)
    kept = True
    for timed, by_run in samples.items():
        medians = {run: statistics.median(costs) for run, costs in by_run.items()}
        cells = " | ".join(f"{medians[run]:,.2f}" if run in medians else "" for run in runs)
        over = medians["many"] > row.bound
        note = f" (over {row.bound:,} µs)" if over else ""
        print(f"| {timed}{note} | {row.few:,} and {row.many:,} {row.what} | {cells} |", flush=True)
        kept = kept and not over
    return kept


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="the once-server program")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS, metavar="ROW")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    os.sched_setaffinity(0, {1})
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    print("| Cost | Among | once with few, µs | once with many, µs | Redis with many, µs |")
    print("|---|---|--:|--:|--:|")
    kept = [compare(ROWS[name], args.server, args.rounds) for name in args.only]
    return int(not all(kept))


if __name__ == "__main__":
    sys.exit(main())
