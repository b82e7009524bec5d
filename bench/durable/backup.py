"""Measures what once-admin's backup costs the clients of a durable server with 10M entries.

Each load runs in short stretches: before the backup, for as long as it lasts, and after it. The
median of the stretches' p99 counts. Exits 1 if a backup more than doubles it.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from load import drive
from servers import BUILD, Server, serving

TARGET = 2
QUIET_STRETCHES = 4
# Each load's workload, connections, pipeline, and the size of a stretch.
LOADS = {
    "1 writer": ("claim", 1, 1, 1_500),
    "50 writers": ("claim", 50, 1, 25_000),
    "50 running requests": ("request", 50, 1, 12_000),
    "50 pipelining writers": ("claim", 50, 32, 150_000),
}


def stretch(server: Server, load: str) -> float:
    workload, connections, pipeline, tokens = LOADS[load]
    figures = drive(
        server, [workload], (), connections=connections, pipeline=pipeline, tokens=tokens
    )
    return figures[0]["p99_ms"]


def compare(admin: Path, server: Server, load: str, file: Path) -> float:
    quiet = [stretch(server, load) for _ in range(QUIET_STRETCHES)]
    during = []
    start = time.monotonic()
    words = [str(admin), f"once://127.0.0.1:{server.port}", "backup", str(file)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as backup:
        while backup.poll() is None:
            during.append(stretch(server, load))
        if backup.returncode != 0:
            raise RuntimeError(backup.communicate()[1])
    seconds, megabytes = time.monotonic() - start, file.stat().st_size / 1e6
    quiet += [stretch(server, load) for _ in range(QUIET_STRETCHES)]
    file.unlink()
    # The backup ended during the last stretch.
    slowed, usual = statistics.median(during[:-1]), statistics.median(quiet)
    print(
        f"{load}: p99 {usual:.2f} ms, and {slowed:.2f} ms in a backup (worst stretch "
        f"{max(during):.2f}): {slowed / usual:.2f}x; {megabytes:.0f} MB in {seconds:.1f} s",
        flush=True,
    )
    return slowed / usual


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="the once-server program, beside once-admin")
    parser.add_argument("--entries", type=int, default=10_000_000)
    parser.add_argument("--only", choices=LOADS, action="append")
    args = parser.parse_args()
    admin = args.server.with_name("once-admin")
    with tempfile.TemporaryDirectory(dir=BUILD) as folder, serving(args.server, folder) as server:
        drive(server, ["claim"], (), tokens=1, ballast=args.entries)
        ratios = [compare(admin, server, load, Path(folder, "copy")) for load in args.only or LOADS]
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
