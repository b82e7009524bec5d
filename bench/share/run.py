"""Runs share-bench: the holder beside Store::Open, a guest beside Valkey, and the handover.

Prints a Markdown table for each. Exits 1 if a target is missed.
"""

import argparse
import sys

from deployments import valkey_program
from durable_server import durable
from verdict import missed_target

PARTS = ("holder", "guest", "handover")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--handovers", type=int, default=5)
    parser.add_argument("--entries", type=int, default=1_000_000)
    args = parser.parse_args()
    missed = 0
    for part in args.parts:
        print(f"-- {part}", flush=True)
        if part == "guest":
            with durable(valkey_program()) as (_, socket):
                missed |= missed_target("share-bench", part, args.rounds, socket)
        elif part == "holder":
            missed |= missed_target("share-bench", part, args.rounds)
        else:
            missed |= missed_target("share-bench", part, args.handovers, args.entries)
    return missed


if __name__ == "__main__":
    sys.exit(main())
