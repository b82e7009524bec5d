"""Starts many durable servers, leaves them idle, and measures what they cost meanwhile.

Each holds one claim and one open connection. A wakeup is a context switch of any thread.
Exits 1 if a server wakes more than once a second.
"""

import argparse
import contextlib
import sys
import tempfile
import time
from pathlib import Path

from servers import BUILD, serving

SETTLING_SECONDS = 5


def usage(pids: list[int]) -> tuple[float, int]:
    """The CPU seconds and the wakeups of all their threads so far."""
    tasks = [task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()]
    rows = [(task / "schedstat").read_text().split() for task in tasks]
    return sum(int(row[0]) for row in rows) / 1e9, sum(int(row[2]) for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="the once-server program")
    parser.add_argument("--stores", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=BUILD) as parent, contextlib.ExitStack() as stack:
        pids = []
        for _ in range(args.stores):
            server = stack.enter_context(serving(args.server, tempfile.mkdtemp(dir=parent)))
            client = stack.enter_context(server.connect())
            if client.call("SET", "claim", 1, "NX", "EX", 3600) != "OK":
                raise RuntimeError("a fresh claim was refused")
            pids.append(server.process.pid)
        time.sleep(SETTLING_SECONDS)
        before = usage(pids)
        time.sleep(args.seconds)
        cpu, wakeups = ((b - a) / args.seconds for a, b in zip(before, usage(pids), strict=True))
        disk = sum(file.stat().st_blocks * 512 for file in Path(parent).rglob("*"))
    print(
        f"{args.stores} idle stores: {wakeups / args.stores:.2f} wakeups a second each, "
        f"{cpu:.2%} of a core in all, {disk / args.stores / 2**20:.2f} MiB of disk each"
    )
    return int(wakeups > args.stores)


if __name__ == "__main__":
    sys.exit(main())
