"""Measures once-server beside Redis and Valkey on loads that it was not tuned for.

Every run starts a new server, in memory, on CPU 0. The load gets CPU 1, and unless a row says
otherwise it has 50 connections with pipelines of 32. Rounds are interleaved and the median counts.
Prints a Markdown table. Exits 1 if small values run at less than twice the better peer's rate,
or large ones at less than its rate.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

from certificate import make_certificate
from load import LOAD_CPU, SERVER_CPU, Figures, contenders, drive
from servers import MEMORY_ONLY, free_port, serving

BOTH_CPUS = ("taskset", "-c", "0,1")


@dataclass(frozen=True)
class Row:
    title: str
    # Workloads of bench/common/resp_load/workloads.h. One in brackets only prepares for the next.
    steps: str
    settings: dict[str, object] = field(default_factory=dict)
    tokens: int = 200_000
    target: float = 2
    threads: int = 1
    tls: bool = False
    by_default: bool = True


ROWS = {
    "uuid": Row("UUIDs", "claim del [issue] script"),
    "upper-case": Row("Upper-case UUIDs", "claim del", {"shape": "upper-case"}),
    "dashless": Row("Dashless UUIDs", "claim del", {"shape": "dashless"}),
    "ulid": Row("ULIDs", "claim del", {"shape": "ulid"}),
    "numeric": Row("Numeric order ids", "claim del", {"shape": "numeric"}),
    "java": Row("Java-serialized keys", "claim del [issue] script", {"shape": "java"}),
    "prefixes": Row("A prefix for each key", "claim del", {"shape": "prefixes"}),
    "owners": Row("36-byte owners", "issue script", {"value": "owner"}),
    "1k": Row("1 KiB values", "issue get", {"value": 1 << 10}, tokens=100_000, target=1),
    "1m": Row(
        "1 MiB values, no pipeline",
        "issue get",
        {"value": 1 << 20, "pipeline": 1, "connections": 8},
        tokens=200,
        target=1,
    ),
    "ttls": Row("TTLs from 1 ms to 30 days", "mixed-ttls", tokens=300_000),
    "hot": Row("One hot key", "hot-issue hot-claim"),
    "misses": Row("95% misses", "[issue] misses"),
    "scan": Row("A full SCAN under load", "[issue] scan"),
    "flushall": Row("FLUSHALL under load", "flushall"),
    "tls": Row("TLS", "claim del", tls=True),
    "threads": Row("2 threads, sharing 2 CPUs with the load", "claim del", threads=2),
    # Takes minutes, and a peer needs about 4 GB.
    "30m": Row(
        "30M live entries", "claim del", {"ballast": 30_000_000}, 1_000_000, by_default=False
    ),
}


@dataclass(frozen=True)
class Result:
    row: str
    title: str
    workload: str
    peer: str
    ratio: float
    target: float
    medians: dict[str, Figures]


def measure(program: Path, row: Row, threads: int) -> dict[str, Figures]:
    server_cpus, load_cpus = (SERVER_CPU, LOAD_CPU) if row.threads == 1 else (BOTH_CPUS, BOTH_CPUS)
    steps = row.steps.split()
    settings = {"tokens": row.tokens, **row.settings}
    flags: list[object] = [*MEMORY_ONLY, "--io-threads", threads]
    with tempfile.TemporaryDirectory() as folder:
        if row.tls:
            port = free_port()
            flags += [*make_certificate(folder).server_flags(port), "--tls-auth-clients", "no"]
            settings |= {"port": port, "tls": 1}
        with serving(program, folder, flags, server_cpus) as server:
            figures = drive(server, [step.strip("[]") for step in steps], load_cpus, **settings)
    return {step: one for step, one in zip(steps, figures, strict=True) if step[0] != "["}


def compare(name: str, programs: dict[str, Path], rounds: int) -> list[Result]:
    row = ROWS[name]
    entrants = [(server, program, row.threads) for server, program in programs.items()]
    if row.threads > 1:
        # A peer's extra threads spin, which can cost it more than they gain on so few CPUs.
        entrants += [(f"{peer}, 1 thread", program, 1) for peer, program, _ in entrants[1:]]
    samples: dict[str, dict[str, list[Figures]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for server, program, threads in entrants:
            for workload, figures in measure(program, row, threads).items():
                samples[workload][server].append(figures)

    results = []
    for workload, by_server in samples.items():
        medians = {
            server: {figure: statistics.median(run[figure] for run in runs) for figure in runs[0]}
            for server, runs in by_server.items()
        }
        best, peer = max((m["ops_per_s"], s) for s, m in medians.items() if s != "once")
        ratio = medians["once"]["ops_per_s"] / best
        results.append(Result(name, row.title, workload, peer, ratio, row.target, medians))
    return results


def table_line(result: Result) -> str:
    ours, theirs = (result.medians[server]["ops_per_s"] for server in ("once", result.peer))
    missed = f" (under {result.target}x)" if result.ratio < result.target else ""
    return (
        f"| {result.title} | {result.workload} | {ours:,.0f} | {theirs:,.0f} | {result.peer} "
        f"| {result.ratio:.2f}x{missed} |"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="the once-server program")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", metavar="ROW,...", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    args = parser.parse_args()
    names = args.only.split(",") if args.only else [n for n, row in ROWS.items() if row.by_default]
    if unknown := [name for name in names if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}; the rows are {', '.join(ROWS)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    programs = contenders(args.server)
    print("| Load | Workload | once, ops/s | Better peer, ops/s | Peer | Ratio |")
    print("|---|---|--:|--:|---|--:|")
    results = []
    for name in names:
        for result in compare(name, programs, args.rounds):
            print(table_line(result), flush=True)
            results.append(result)
    if args.json:
        args.json.write_text(json.dumps([asdict(result) for result in results], indent=2) + "\n")
    return int(any(result.ratio < result.target for result in results))


if __name__ == "__main__":
    sys.exit(main())
