"""Measures durable claims without a pipeline, on a disk whose sync takes 2 ms, beside Redis.

"One sync" is a lone caller's median wait on the same server. Rounds are interleaved and the median
counts. Exits 1 if a target is missed.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from claims import latencies
from load import SYNC_EVERY_WRITE
from servers import BUILD, conda_program, serving

CALLERS = 50
LEAST_RATIO = 1.6
MOST_SYNCS = 1.2
DELAY_SECONDS = 0.002


def measure(program: Path, flags: Sequence[str], args: argparse.Namespace) -> list[float]:
    preload = {"LD_PRELOAD": str(BUILD / "bin" / "libslow_sync.so")}
    with (
        tempfile.TemporaryDirectory(dir=BUILD) as folder,
        serving(program, folder, flags, env=preload) as server,
    ):
        one_sync = statistics.median(latencies(server.port, 1, args.seconds))
        if one_sync < DELAY_SECONDS:
            raise RuntimeError(f"{program.name} syncs by a call that slow_sync.cc does not delay")
        busy = len(latencies(server.port, CALLERS, args.seconds)) / args.seconds
        wait = statistics.median(latencies(server.port, CALLERS, args.seconds, args.rate))
        return [one_sync, busy, wait / one_sync]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="the once-server program")
    parser.add_argument("--rate", type=float, default=2000, help="of the calls at random times")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    redis = conda_program("redis-server")
    rounds = [
        (measure(args.server, (), args), measure(redis, SYNC_EVERY_WRITE, args))
        for _ in range(args.rounds)
    ]
    ours, theirs = (
        [statistics.median(figure) for figure in zip(*side, strict=True)]
        for side in zip(*rounds, strict=True)
    )
    for name, (one_sync, busy, syncs) in {"once": ours, "Redis": theirs}.items():
        print(
            f"{name}: one sync {one_sync * 1000:.2f} ms; {CALLERS} callers {busy:,.0f}/s; "
            f"at {args.rate:,.0f}/s a call waits {syncs:.2f} syncs"
        )
    ratio = ours[1] / theirs[1]
    print(f"{ratio:.2f}x of {LEAST_RATIO}x; {ours[2]:.2f} syncs, of at most {MOST_SYNCS}")
    return int(ratio < LEAST_RATIO or ours[2] > MOST_SYNCS)


if __name__ == "__main__":
    sys.exit(main())
