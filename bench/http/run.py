"""Runs the sweep of middleware_bench, with a Valkey on loopback for its peer.

Prints a Markdown table. Exits 1 if the middleware is behind the peer in any row.
"""

import argparse
import sys
import tempfile

from certificate import make_certificate
from deployments import valkey
from verdict import missed_target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=101)
    parser.add_argument("--only", metavar="LOAD", default="", help="see bench/common/round_trips.h")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, valkey() as server:
        tls = make_certificate(folder)
        words = (server.port, tls.cert, tls.key, args.rounds, args.only)
        return int(missed_target("middleware_bench", *words))


if __name__ == "__main__":
    sys.exit(main())
