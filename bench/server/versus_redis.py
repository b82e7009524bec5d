"""Measures once-server beside Redis and Valkey in one run, and holds it to the target ratios.

Each server gets CPU 0 and the load gets CPU 1. Rounds are interleaved and the median counts.
A ratio is against the better of the two peers. Exits 1 if a target is missed.
Run it as `./dev bench-redis SUITE`.
"""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from load import SERVER_CPU, SYNC_EVERY_WRITE, contenders, drive
from servers import BUILD, MEMORY_ONLY, serving

# These spend the tokens of an issue that runs before them.
AFTER_ISSUE = {"del", "script", "watch"}
# The peers do these jobs with other commands.
ON_PEERS = {"request": "set-request"}


@dataclass(frozen=True)
class Suite:
    durable: bool
    tokens: int
    pipeline: int
    targets: dict[str, float]

    def workloads(self) -> list[str]:
        named = [figure for figure in self.targets if figure not in ("issue", "bytes")]
        return ["issue", *named] if AFTER_ISSUE.intersection(named) else named


SUITES = {
    "pipelined": Suite(False, 1_000_000, 32, {"issue": 4.5, "del": 3, "claim": 4.5, "bytes": 2.5}),
    "scripted": Suite(False, 1_000_000, 32, {"script": 3.25}),
    "locks": Suite(False, 300_000, 32, {"lock": 2}),
    "transactions": Suite(False, 500_000, 32, {"watch": 2}),
    "requests": Suite(False, 500_000, 32, {"request": 2}),
    # The kernel bounds this one: a server that does no work at all reaches about 1.25 times Redis.
    "unpipelined": Suite(False, 100_000, 1, {"issue": 1.15, "del": 1.1, "claim": 1.15}),
    "durable": Suite(True, 1_000_000, 32, {"issue": 3.5, "del": 2.5, "claim": 3.5}),
    "durable-requests": Suite(True, 500_000, 32, {"request": 2}),
    "durable-unpipelined": Suite(True, 100_000, 1, {"issue": 1.2, "del": 1.2, "claim": 1.2}),
}


def measure(program: Path, suite: Suite, *, is_peer: bool) -> dict[str, float]:
    durable_flags = SYNC_EVERY_WRITE if is_peer else ()
    flags = [*(durable_flags if suite.durable else MEMORY_ONLY), "--io-threads", "1"]
    figures = suite.workloads()
    workloads = [ON_PEERS.get(figure, figure) for figure in figures] if is_peer else figures
    with (
        # Not in /tmp, which may be memory, where a sync is free.
        tempfile.TemporaryDirectory(dir=BUILD) as folder,
        serving(program, folder, flags, SERVER_CPU) as server,
    ):
        rows = drive(server, workloads, tokens=suite.tokens, pipeline=suite.pipeline)
    rates = {figure: row["ops_per_s"] for figure, row in zip(figures, rows, strict=True)}
    return rates | {"bytes": rows[0]["bytes_per_token"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="the once-server program")
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--rounds", type=int, help="default: 3, or 7 without a pipeline")
    parser.add_argument("--tokens", type=int, help="fewer than the suite's, for a quick look")
    args = parser.parse_args()
    suite = replace(SUITES[args.suite], tokens=args.tokens or SUITES[args.suite].tokens)
    programs = contenders(args.server)
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(args.rounds or (3 if suite.pipeline > 1 else 7)):
        for name, program in programs.items():
            for figure, value in measure(program, suite, is_peer=name != "once").items():
                samples[name, figure].append(value)

    print(f"{'':8}" + "".join(f"{name:>12}" for name in programs))
    ratios = {}
    for figure in suite.targets:
        ours, *theirs = (statistics.median(samples[name, figure]) for name in programs)
        ratios[figure] = min(theirs) / max(ours, 1) if figure == "bytes" else ours / max(theirs)
        print(f"{figure:8}" + "".join(f"{value:12,.0f}" for value in (ours, *theirs)))
    targets = suite.targets.items()
    print(", ".join(f"{figure} {ratios[figure]:.2f}x of {want}x" for figure, want in targets))
    return int(any(ratios[figure] < want for figure, want in targets))


if __name__ == "__main__":
    sys.exit(main())
