"""Draws the charts of docs/performance.md from the results of `./dev bench`."""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

Lines = dict[str, dict[float, float]]

STORES = {
    "once": "once",
    "boost": "Boost concurrent_flat_map",
    "absl": "sharded Abseil",
    "libcuckoo": "libcuckoo",
    "tbb": "oneTBB",
}
COLOURS = ("#c2410c", "#1d4ed8", "#0f766e", "#7e22ce", "#57534e")
MARKERS = "os^Dv"


def short(number: float) -> str:
    if number >= 1e6:
        return f"{number / 1e6:g}M"
    return f"{number / 1e3:g}k" if number >= 1e4 else f"{number:g}"


def draw(
    path: Path, title: str, axes_titles: tuple[str, str], lines: Lines, *, log: bool = False
) -> None:
    """The x values are evenly spaced, in order."""
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    places = sorted({x for points in lines.values() for x in points})
    for (label, points), colour, marker in zip(lines.items(), COLOURS, MARKERS, strict=False):
        xs = sorted(points)
        positions = [places.index(x) for x in xs]
        axes.plot(positions, [points[x] for x in xs], color=colour, marker=marker, label=label)
    axes.set_xticks(range(len(places)), [short(x) for x in places])
    axes.set(xlabel=axes_titles[0], ylabel=axes_titles[1], yscale="log" if log else "linear")
    axes.set_title(title, loc="left")
    if log:
        axes.yaxis.set_major_formatter("{x:g}")
    else:
        axes.set_ylim(bottom=0)
    axes.grid(axis="y", color="#e7e5e4")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, metadata={"Date": None})


def by_store(figures: dict[str, Any], pattern: str, counter: str, scale: float) -> Lines:
    """The pattern's one group is the x value."""
    lines: Lines = {label: {} for label in STORES.values()}
    for row, counters in figures.items():
        if match := re.fullmatch(pattern, row):
            for store, value in counters[counter].items():
                lines[STORES[store]][float(match[1])] = value / scale
    return lines


def threads_of(row: dict[str, Any]) -> str:
    return f"{row['threads']} thread{'s' if row['threads'] > 1 else ''}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("charts", type=Path)
    args = parser.parse_args()
    args.charts.mkdir(exist_ok=True)
    # Text stays text, and equal results give equal files.
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "once"})
    tokens, shards, latency = (
        json.loads((args.results / f"{name}.json").read_text())
        for name in ("tokens", "shards", "latency")
    )

    rate = "million consumes a second"
    draw(
        args.charts / "threads.svg",
        "Consume, with 1M live tokens",
        ("threads", rate),
        by_store(tokens, r"Consume/live:1000000/threads:(\d+)", "items_per_second", 1e6),
    )
    draw(
        args.charts / "live.svg",
        "Consume, on 2 threads",
        ("live tokens", rate),
        by_store(tokens, r"Consume/live:(\d+)/threads:2", "items_per_second", 1e6),
    )
    draw(
        args.charts / "memory.svg",
        "Resident memory",
        ("live tokens", "bytes a token"),
        by_store(tokens, r"Memory/live:(\d+)/threads:1", "bytes_per_token", 1),
    )

    lines: Lines = defaultdict(dict)
    for row in shards["rows"]:
        lines[threads_of(row)][row["shards"]] = row["ops_per_s"] / 1e6
    titles = ("shards", "million operations a second")
    draw(args.charts / "shards.svg", "Consume and issue, with 100k live tokens", titles, lines)

    lines = {
        threads_of(row): {float(name[1:]): micros for name, micros in row["latency_us"].items()}
        for row in latency["rows"]
    }
    title = "Latency of a consume or an issue, with 1M live tokens"
    draw(args.charts / "latency.svg", title, ("percentile", "microseconds"), lines, log=True)


if __name__ == "__main__":
    main()
