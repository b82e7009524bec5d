"""Runs native-bench: once:// on once-server, beside hiredis on Valkey with appendfsync always.

Prints a Markdown table for TCP and one for Unix sockets. Exits 1 if any ratio is under 1.2x.
"""

import argparse
import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from deployments import valkey_program
from servers import BUILD, once_server, serving
from verdict import missed_target

DURABLE = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")


@contextlib.contextmanager
def durable(program: Path) -> Iterator[tuple[int, str]]:
    """Yields a server's port and the path of its socket."""
    with (
        tempfile.TemporaryDirectory() as short,
        # Not in /tmp, which may be memory, where a sync is free.
        tempfile.TemporaryDirectory(dir=BUILD) as folder,
        serving(program, folder, [*DURABLE, "--unixsocket", f"{short}/socket"]) as server,
    ):
        yield server.port, f"{short}/socket"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--response-bytes", type=int, default=256)
    args = parser.parse_args()
    missed = 0
    with durable(once_server()) as (port, path), durable(valkey_program()) as valkey:
        urls = {"TCP": f"once://127.0.0.1:{port}", "Unix sockets": f"once+unix://{path}"}
        for (kind, url), peer in zip(urls.items(), valkey, strict=True):
            print(f"-- {kind}", flush=True)
            missed |= missed_target("native-bench", url, peer, args.rounds, args.response_bytes)
    return missed


if __name__ == "__main__":
    sys.exit(main())
