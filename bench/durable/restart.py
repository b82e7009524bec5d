"""Times a restart, from the program's start to its first answer, beside Redis with the same keys.

once-server is killed and replays what it finds. Redis loads an RDB file, its quickest way.
Rounds are interleaved and the median counts. Exits 1 unless once is three times as fast.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from load import drive
from servers import BUILD, MEMORY_ONLY, conda_program, serving

TARGET = 3


def fill(program: Path, folder: str, tokens: int, *, is_peer: bool) -> None:
    with serving(program, folder, MEMORY_ONLY if is_peer else ()) as server:
        drive(server, ["issue"], tokens=tokens)
        if is_peer:
            with server.connect() as client:
                client.call("SAVE")


def restart_seconds(program: Path, folder: str, tokens: int) -> float:
    start = time.monotonic()
    with serving(program, folder) as server, server.connect() as client:
        seconds = time.monotonic() - start
        if (found := client.call("DBSIZE")) != tokens:
            raise RuntimeError(f"{program.name} came back with {found} of {tokens} tokens")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="the once-server program")
    parser.add_argument("--tokens", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    redis = conda_program("redis-server")
    with (
        tempfile.TemporaryDirectory(dir=BUILD) as our_folder,
        tempfile.TemporaryDirectory(dir=BUILD) as their_folder,
    ):
        fill(args.server, our_folder, args.tokens, is_peer=False)
        fill(redis, their_folder, args.tokens, is_peer=True)
        rounds = [
            (
                restart_seconds(args.server, our_folder, args.tokens),
                restart_seconds(redis, their_folder, args.tokens),
            )
            for _ in range(args.rounds)
        ]
    ours, theirs = (statistics.median(seconds) for seconds in zip(*rounds, strict=True))
    ratio = theirs / ours
    print(f"{args.tokens:,} tokens: once {ours:.2f} s, Redis {theirs:.2f} s")
    print(f"{ratio:.2f}x of {TARGET}x")
    return int(ratio < TARGET)


if __name__ == "__main__":
    sys.exit(main())
