"""Runs native-bench: once:// on once-server, beside hiredis on Valkey with appendfsync always.

Prints a Markdown table for TCP and one for Unix sockets. Exits 1 if any ratio is under 1.2x.
"""

import argparse
import sys

from deployments import valkey_program
from durable_server import durable
from servers import once_server
from verdict import missed_target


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
