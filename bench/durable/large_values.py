"""Times small durable claims while another client overwrites large values, beside Redis.

The other client writes as fast as it is answered. Rounds are interleaved and the median counts.
Exits 1 if the claims' 99th percentile is more than twice that of a Redis that rewrites its log, as
it does by default and as once does. A Redis whose log only grows is shown too.
"""

import argparse
import itertools
import os
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from claims import latencies
from load import SYNC_EVERY_WRITE
from servers import BUILD, conda_program, serving
from wire import Client, encode

MOST_RATIO = 2


def overwrite(port: int, pipeline: int, args: argparse.Namespace) -> float:
    """Returns the megabytes written in a second."""
    value = os.urandom(args.bytes)
    commands = [encode("SET", f"large:{key}", value) for key in range(args.keys)]
    start = time.perf_counter()
    with Client(socket.create_connection(("127.0.0.1", port), 60)) as client:
        for sent, command in enumerate(itertools.cycle(commands), 1):
            client.socket.sendall(command)
            if sent % pipeline != 0:
                continue
            if any(client.read() != "OK" for _ in range(pipeline)):
                raise RuntimeError("a write was refused")
            if (seconds := time.perf_counter() - start) > args.seconds:
                return float(sent * args.bytes / seconds / 1e6)
    raise ValueError("there must be at least one key")


def measure(
    program: Path, flags: Sequence[str], pipeline: int, args: argparse.Namespace
) -> list[float]:
    with (
        tempfile.TemporaryDirectory(dir=BUILD) as folder,
        serving(program, folder, flags) as server,
        ProcessPoolExecutor(1) as pool,
    ):
        speed = pool.submit(overwrite, server.port, pipeline, args)
        waits = latencies(server.port, 50, args.seconds, args.rate)
        return [statistics.quantiles(waits, n=100)[-1] * 1000, max(waits) * 1000, speed.result()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="the once-server program")
    parser.add_argument("--bytes", type=int, default=100_000, help="of each large value")
    parser.add_argument("--keys", type=int, default=2000, help="how many large values there are")
    parser.add_argument("--pipelines", type=int, nargs="+", default=[1, 16])
    parser.add_argument("--rate", type=float, default=500, help="of the claims")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    redis = conda_program("redis-server")
    sides = {
        "once": (args.server, ()),
        "Redis": (redis, (*SYNC_EVERY_WRITE, "--auto-aof-rewrite-percentage", "100")),
        "Redis with no rewrites": (redis, SYNC_EVERY_WRITE),
    }
    ratios = []
    for pipeline in args.pipelines:
        rounds = [
            [measure(program, flags, pipeline, args) for program, flags in sides.values()]
            for _ in range(args.rounds)
        ]
        p99s = []
        for name, side in zip(sides, zip(*rounds, strict=True), strict=True):
            p99, most, speed = (statistics.median(figure) for figure in zip(*side, strict=True))
            print(f"{name}: p99 {p99:.1f} ms, at most {most:.0f} ms, beside {speed:.0f} MB/s")
            p99s.append(p99)
        ratios.append(p99s[0] / p99s[1])
        print(f"pipelines of {pipeline}: {ratios[-1]:.2f}x of at most {MOST_RATIO}x")
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
