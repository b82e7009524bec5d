"""Runs tokens-bench, and prints each figure beside the best peer's.

Every sample has a process of its own, so that no store inherits another's heap. Rounds are
interleaved and the median counts.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from servers import BUILD

PROGRAM = BUILD / "bin" / "tokens-bench"
PARTS = {
    "tokens": "^(Consume|Steady|Memory|Level|Longest)",
    "sizes": "^Sizes",
    "shapes": "^(Keys|LongOwners|MostlyMisses|Huge)",
}
COUNTERS = (
    *("items_per_second", "bytes_per_token", "longest_ms", "seconds_to_reclaim"),
    *("late_over_early_speed", "late_over_early_memory"),
)
# These take too long to repeat.
ONE_ROUND = re.compile("^(Memory|Level|Huge)")
# The peers have no batch call, so their single calls stand in.
PEERS_ROW = {"ConsumeMany": "Consume"}

# Row, then counter, then store. A row is a benchmark's name without the store.
Figures = dict[str, dict[str, dict[str, float]]]


def run(*flags: str) -> str:
    return subprocess.check_output([PROGRAM, *flags], text=True)


def outclassed(store: str, samples: dict[str, list[float]]) -> bool:
    """Whether a peer is so far behind another that more rounds could not make it the best."""
    rates = {name: max(values) for name, values in samples.items() if name != "once"}
    return store in rates and rates[store] * 1.3 < max(rates.values())


def measure(pattern: str, only: str, rounds: int) -> Figures:
    names = run("--benchmark_list_tests", f"--benchmark_filter={pattern}").split()
    names = [name for name in names if re.search(only, name)]
    # Sorting by all but the store puts the stores of one row next to each other in time.
    names.sort(key=lambda name: name.split("/")[:1] + name.split("/")[2:])
    samples: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", file=sys.stderr, flush=True)
        for name in names:
            workload, store, *arguments = name.split("/iterations")[0].split("/")
            row = "/".join([workload, *arguments])
            rates = samples.get((row, "items_per_second"), {})
            if number > 0 and (ONE_ROUND.match(name) or outclassed(store, rates)):
                continue
            report = json.loads(run("--benchmark_format=json", f"--benchmark_filter=^{name}$"))
            for counter, value in report["benchmarks"][0].items():
                if counter in COUNTERS:
                    samples[row, counter][store].append(value)
    figures: Figures = defaultdict(dict)
    for (row, counter), stores in samples.items():
        figures[row][counter] = {name: statistics.median(values) for name, values in stores.items()}
    return figures


def show(figures: Figures) -> None:
    for row, counters in figures.items():
        workload, _, arguments = row.partition("/")
        peers_row = figures.get(f"{PEERS_ROW.get(workload, workload)}/{arguments}", {})
        for counter, stores in counters.items():
            peers = {k: v for k, v in peers_row.get(counter, {}).items() if k != "once"}
            rate = counter == "items_per_second"
            scale, unit = (1e6, "M/s") if rate else (1, counter)
            line = f"{row:42}{stores['once'] / scale:9.3f} {unit}"
            if peers:
                best = (max if rate else min)(peers, key=peers.__getitem__)
                ratio = stores["once"] / peers[best]
                line += f"  {best:>10}{peers[best] / scale:9.3f}{ratio:7.2f}x"
            print(line)


def show_median_over_sizes(figures: Figures) -> None:
    ratios: dict[str, list[float]] = defaultdict(list)
    for row, counters in figures.items():
        if row.startswith("Sizes/"):
            rates = counters["items_per_second"]
            ratios[row.rpartition("/")[2]].append(rates["once"] / rates["boost"])
    for threads, values in ratios.items():
        print(f"median of {len(values)} sizes, {threads}: {statistics.median(values):.2f}x Boost")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("results", type=Path, help="the folder for PART.json")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the matching rows")
    args = parser.parse_args()
    figures = measure(PARTS[args.part], args.only, args.rounds)
    (args.results / f"{args.part}.json").write_text(json.dumps(figures, indent=1))
    show(figures)
    show_median_over_sizes(figures)


if __name__ == "__main__":
    main()
