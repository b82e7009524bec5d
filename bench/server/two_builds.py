"""Compares the CPU time of a command in two builds of once-server, to show what a change costs.

Each round starts both builds afresh, in memory and on CPU 0, and alternates short runs between
them. The time is that of all the server's threads. Prints a Markdown table with the median ratio of
neighbouring runs, and its 95% interval. Name one program twice to see the noise.
"""

import argparse
import contextlib
import math
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from load import SERVER_CPU, drive
from servers import MEMORY_ONLY, serving

WORKLOADS = ("issue", "get")
PAIRS_A_ROUND = 4
# Commands in a run, by the depth of the pipeline.
COMMANDS = {1: 20_000, 16: 200_000, 256: 300_000}

Samples = dict[str, tuple[list[float], list[float]]]


def run_round(programs: list[Path], depth: int, nanoseconds: Samples, first: int) -> None:
    flags = (*MEMORY_ONLY, "--io-threads", 1)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        servers = [stack.enter_context(serving(p, folder, flags, SERVER_CPU)) for p in programs]
        for pair in range(first, first + PAIRS_A_ROUND):
            for side in (pair % 2, 1 - pair % 2):
                runs = drive(servers[side], WORKLOADS, tokens=COMMANDS[depth], pipeline=depth)
                for workload, figures in zip(WORKLOADS, runs, strict=True):
                    nanoseconds[workload][side].append(1e9 / figures["ops_per_cpu_s"])
                with servers[side].connect() as client:
                    client.call("FLUSHALL")


def describe_ratio(old: list[float], new: list[float]) -> str:
    """The interval is the sign test's."""
    ratios = sorted(after / before for before, after in zip(old, new, strict=True))
    outside = max(int(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios))) - 1, 0)
    return f"{statistics.median(ratios):.3f} ({ratios[outside]:.3f} to {ratios[-1 - outside]:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("new", type=Path, help="the once-server program")
    parser.add_argument("--old", type=Path, help="the one to compare it with; by default itself")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--depths", type=int, nargs="+", choices=COMMANDS, default=COMMANDS)
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    print("| Workload | Pipeline | Old, ns | New, ns | New / old |\n|---|--:|--:|--:|--:|")
    for depth in args.depths:
        nanoseconds: Samples = defaultdict(lambda: ([], []))
        for number in range(args.rounds):
            run_round([args.old or args.new, args.new], depth, nanoseconds, number)
        for workload, (old, new) in nanoseconds.items():
            medians = f"{statistics.median(old):.1f} | {statistics.median(new):.1f}"
            print(f"| {workload} | {depth} | {medians} | {describe_ratio(old, new)} |", flush=True)


if __name__ == "__main__":
    main()
