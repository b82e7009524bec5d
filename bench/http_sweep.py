"""Runs the sweep of middleware_bench, with a Valkey on loopback for its peer.

Prints a Markdown table. Exits 1 if the middleware is behind the peer in any row.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/support"))

from certificate import make_certificate
from deployments import program, valkey


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=101)
    parser.add_argument("--only", metavar="LOAD", default="", help="see bench/round_trips/loads.h")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, valkey() as server:
        tls = make_certificate(folder)
        words = map(str, [server.port, tls.cert, tls.key, args.rounds, args.only])
        result = subprocess.run([program("middleware_bench"), *words], check=False)
    if result.returncode != 1:
        result.check_returncode()  # A wrong result must not pass for a missed target.
    return result.returncode


if __name__ == "__main__":
    sys.exit(main())
