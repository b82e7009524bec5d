"""Measures tickets: in the server beside scripts on Redis and Valkey, and linked in.

Each server gets CPU 0 and the load gets CPU 1. Rounds are interleaved and the median counts.
A ratio is against the better of the two peers. Exits 1 if a target is missed.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from deployments import program
from load import LOAD_CPU, SERVER_CPU, contenders
from servers import MEMORY_ONLY, once_server, serving
from verdict import missed_target

PARTS = ("server", "maps", "revoke", "others")
# Tickets for each subject, and bytes of payload.
SHAPES = ((1, 0), (10, 100))
SPEED_TARGET, MEMORY_TARGET = 2.5, 2


def measure(name: str, server_program: Path, *load: int) -> list[float]:
    """Issues a second, redemptions a second, and bytes for each live ticket."""
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(server_program, folder, MEMORY_ONLY, SERVER_CPU) as server,
    ):
        way = "commands" if name == "once" else "scripts"
        words = [*LOAD_CPU, program("tickets-load"), way, server.port, server.process.pid, *load]
        return [float(figure) for figure in subprocess.check_output(list(map(str, words))).split()]


def missed_in_server(tickets: int, rounds: int) -> bool:
    missed = False
    servers = contenders(once_server())
    for per_subject, payload in SHAPES:
        print(f"{tickets} tickets, {per_subject} for each subject, payloads of {payload} bytes")
        runs = defaultdict(list)
        for _ in range(rounds):
            for name, path in servers.items():
                runs[name].append(measure(name, path, tickets, per_subject, payload))
        for index, figure in enumerate(("issue/s", "redeem/s", "bytes")):
            medians = {name: statistics.median(r[index] for r in runs[name]) for name in runs}
            ours, *peers = medians.values()
            ratio = min(peers) / ours if figure == "bytes" else ours / max(peers)
            target = MEMORY_TARGET if figure == "bytes" else SPEED_TARGET
            missed |= ratio < target
            shown = ", ".join(f"{name} {value:.0f}" for name, value in medians.items())
            print(f"  {figure}: {shown}; {ratio:.2f}x (target {target}x)", flush=True)
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--tickets", type=int, default=1_000_000, help="in the part `server`")
    parser.add_argument("--rounds", type=int, default=3, help="of the part `server`")
    args = parser.parse_args()
    missed = False
    for part in args.parts:
        print(f"-- {part}", flush=True)
        if part == "server":
            missed |= missed_in_server(args.tickets, args.rounds)
        else:
            missed |= missed_target("tickets-bench", part)
    return missed


if __name__ == "__main__":
    sys.exit(main())
