"""Measures the commands on collections beside Redis and Valkey, in one run.

small   Each command goes once to each of many collections of about eight members, in pipelines
        of 32. It must be twice as fast as on the better peer, in no more memory.
large   Commands go to one collection of 1,000 members, and to one of 1,000,000. On the larger,
        none may be slower than on the better peer.

Each server gets CPU 0 and the load gets CPU 1. Every reply is checked. Exits 1 if a target is
missed. Run it as `./dev bench collections`.
"""

import argparse
import contextlib
import re
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from load import SERVER_CPU, Figures, contenders, drive
from servers import MEMORY_ONLY, Server, serving

TARGET = 2
NAMES = [f"user:{number * 7_654_321 % 10**8:08}" for number in range(1, 11)]
*FIRST, EXTRA, OTHER = NAMES
TIMES = [1_800_000_000_000 + 250 * step for step in range(10)]
FILL = "fill"


def spread(*columns: list[int] | list[str]) -> str:
    return " ".join(str(word) for row in zip(*columns, strict=False) for word in row)


# Each type's commands run in this order, with the key after the command's name.
SMALL = {
    "set": [
        f"SADD {spread(FIRST)}",
        f"SADD {EXTRA}",
        f"SISMEMBER {FIRST[4]}",
        f"SMISMEMBER {FIRST[2]} {OTHER} {FIRST[6]}",
        "SCARD",
        "SMEMBERS",
        "SSCAN 0",
        f"SREM {FIRST[4]}",
        "SPOP",
    ],
    "zset": [
        f"ZADD {spread(TIMES, FIRST)}",
        f"ZADD {TIMES[8]} {EXTRA}",
        f"ZSCORE {FIRST[4]}",
        f"ZMSCORE {FIRST[2]} {OTHER} {FIRST[6]}",
        f"ZINCRBY 300.5 {FIRST[3]}",
        "ZCARD",
        f"ZCOUNT {TIMES[2]} ({TIMES[6]}",
        f"ZRANK {FIRST[4]}",
        f"ZREVRANK {FIRST[4]}",
        "ZRANGE 0 -1 WITHSCORES",
        "ZREVRANGE 0 2",
        f"ZRANGEBYSCORE {TIMES[2]} +inf LIMIT 0 3",
        f"ZREVRANGEBYSCORE {TIMES[6]} -inf LIMIT 0 3",
        "ZSCAN 0",
        f"ZREM {FIRST[4]}",
        f"ZREMRANGEBYSCORE -inf {TIMES[1]}",
        "ZREMRANGEBYRANK 0 0",
        "ZPOPMIN",
        "ZPOPMAX",
    ],
    "list": [
        f"RPUSH {spread(FIRST)}",
        f"RPUSH {EXTRA}",
        f"LPUSH {OTHER}",
        "LLEN",
        "LINDEX 4",
        "LRANGE 0 -1",
        f"LSET 2 {EXTRA}",
        f"LREM 1 {FIRST[4]}",
        "LTRIM 0 7",
        "LPOP",
        "RPOP",
    ],
    "hash": [
        f"HSET {spread(FIRST, list(range(8)))}",
        "HVALS",
        "HSCAN 0",
        f"HSTRLEN {FIRST[4]}",
        f"HINCRBYFLOAT {FIRST[4]} 0.1",
    ],
    "string": ["SET 10.5", "INCRBYFLOAT 0.1", "APPEND ,12345", "TOUCH"],
}

# The first fills the collection. {n} is the number of a member, {i} is new each time, and # is any
# number. Commands that are joined by a semicolon leave the size as it was, and count as one.
LARGE = {
    "set": {
        "SADD big m{n}": ":1",
        "SISMEMBER big m{n}": ":1",
        "SREM big m{n};SADD big m{n}": ":1 :1",
        "SPOP big;SADD big m0{i}": "$# m# :1",
    },
    "zset": {
        "ZADD big {n} m{n}": ":1",
        "ZSCORE big m{n}": "$# #",
        "ZRANK big m{n}": ":#",
        "ZCOUNT big {n} +inf": ":#",
        "ZRANGE big {n} {n}": "*1 $# m#",
        "ZRANGEBYSCORE big {n} +inf LIMIT 0 1": "*1 $# m#",
        "ZREM big m{n};ZADD big {n} m{n}": ":1 :1",
        "ZINCRBY big {n} m{n}": "$# #",
        "ZPOPMIN big;ZADD big {i} m0{i}": "*2 $# m# $# # :1",
    },
    "list": {
        "RPUSH big m{n}": ":#",
        "LINDEX big {n}": "$# m#",
        "LSET big {n} m{i}": "+OK",
        "LPOP big;RPUSH big m{i}": "$# m# :#",
        "LPUSH big m{i};LTRIM big 0 -2": ":# +OK",
    },
}
SIZES = 1_000, 1_000_000


@contextlib.contextmanager
def started(program: Path) -> Iterator[Server]:
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(program, folder, [*MEMORY_ONLY, "--io-threads", "1"], SERVER_CPU) as server,
    ):
        yield server


def small_workloads(redis: Path, steps: list[str]) -> list[str]:
    """Gives each step the reply that Redis has for it."""
    workloads = []
    with started(redis) as server:
        for step in steps:
            name, *arguments = step.split()
            with server.connect() as client:
                client.send(name, "k", *arguments)
                client.send("QUIT")
                reply = client.read_to_end().decode().removesuffix("+OK\r\n")
            if name == "SPOP":
                reply = re.sub(r":\d+", ":#", reply)
            workloads.append(" ".join([name, "{key}", *arguments]) + ">" + reply)
    return workloads


def median(rows: list[Figures], figure: str) -> float:
    return statistics.median(row[figure] for row in rows)


def heading(title: str, programs: dict[str, Path], rest: str) -> None:
    print(f"{title:36}" + "".join(f"{name:>11}" for name in programs) + rest)


def line(title: str, values: list[float], rest: str) -> None:
    print(f"{title:36}" + "".join(f"{value:11,.0f}" for value in values) + rest, flush=True)


def measure_small(programs: dict[str, Path], kind: str, keys: int, rounds: int) -> bool:
    workloads = small_workloads(programs["redis"], SMALL[kind])
    samples: dict[tuple[str, str], list[Figures]] = defaultdict(list)
    for _ in range(rounds):
        for name, program in programs.items():
            with started(program) as server:
                idle, fill, *rows = drive(server, ["PING>+PONG\r\n", *workloads], tokens=keys)
            samples[name, FILL].append({"bytes": fill["bytes_per_token"] - idle["bytes_per_token"]})
            for step, row in zip(SMALL[kind][1:], rows, strict=True):
                samples[name, step].append(row)

    heading(f"{kind}: commands a second", programs, "   ratio  by server CPU")
    met = True
    for step in SMALL[kind][1:]:
        rates, by_cpu = (
            [median(samples[name, step], figure) for name in programs]
            for figure in ("ops_per_s", "ops_per_cpu_s")
        )
        ratio = rates[0] / max(rates[1:])
        # The two ratios part if the load generator, and not the server, sets the pace.
        line(step.split()[0], rates, f"{ratio:7.2f}x {by_cpu[0] / max(by_cpu[1:]):7.2f}x")
        met &= ratio >= TARGET
    sizes = [median(samples[name, FILL], "bytes") for name in programs]
    line("resident bytes a key", sizes, f"{min(sizes[1:]) / max(sizes[0], 1):7.2f}x")
    return met and sizes[0] <= min(sizes[1:])


def measure_large(programs: dict[str, Path], kind: str, commands: int) -> bool:
    fill, *workloads = (
        f"{step}>" + "".join(f"{word}\r\n" for word in reply.split())
        for step, reply in LARGE[kind].items()
    )
    rows: dict[tuple[str, int], list[Figures]] = {}
    member_bytes = []
    for name, program in programs.items():
        with started(program) as server:
            for size in SIZES:
                with server.connect() as client:
                    client.call("DEL", "big")
                [idle] = drive(server, ["PING>+PONG\r\n"], tokens=1)
                [full] = drive(server, [fill], tokens=size, members=size)
                rows[name, size] = drive(server, workloads, tokens=commands, members=size)
            member_bytes.append(full["bytes_per_token"] - idle["bytes_per_token"] / SIZES[1])

    heading(f"{kind} of {SIZES[1]:,}: nanoseconds", programs, f"   times that of {SIZES[0]:,}")
    met = True
    for index, step in enumerate(list(LARGE[kind])[1:]):
        small, large = (
            [1e9 / rows[n, size][index]["ops_per_s"] for n in programs] for size in SIZES
        )
        growth = "".join(f"{b / a:7.1f}" for a, b in zip(small, large, strict=True))
        line(" and ".join(re.findall("(?:^|;)([A-Z]+)", step)), large, growth)
        met &= large[0] <= min(large[1:])
    line("resident bytes a member", member_bytes, "")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("server", type=Path, help="the once-server program")
    parser.add_argument("--only", choices=["small", "large"])
    parser.add_argument("--types", nargs="+", choices=SMALL, default=list(SMALL))
    parser.add_argument("--keys", type=int, default=100_000, help="and commands in each step")
    parser.add_argument("--rounds", type=int, default=3, help="of `small`; the median counts")
    args = parser.parse_args()
    programs = contenders(args.server)
    met = []
    if args.only != "large":
        met += [measure_small(programs, kind, args.keys, args.rounds) for kind in args.types]
    if args.only != "small":
        met += [measure_large(programs, kind, args.keys) for kind in args.types if kind in LARGE]
    print("every target is met" if all(met) else "a target is missed")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
