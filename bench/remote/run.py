"""Runs remote-bench against a Valkey, once-server, and a Valkey cluster with replicas.

Prints a Markdown table for each lone server. Exits 1 if the store is behind raw hiredis anywhere.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/support"))

from certificate import make_certificate
from deployments import cluster, program, valkey_program
from servers import MEMORY_ONLY, free_port, once_server, serving

SERVERS = ("valkey", "once-server", "cluster")


def measure(*words: object) -> int:
    """Returns 1 for a missed target, and raises for a wrong result."""
    result = subprocess.run([str(word) for word in (program("remote-bench"), *words)], check=False)
    if result.returncode != 1:
        result.check_returncode()
    return result.returncode


def sweep(server_program: Path, rounds: int, only: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        tls, tls_port = make_certificate(folder), free_port()
        flags = [*MEMORY_ONLY, *tls.server_flags(tls_port), "--tls-auth-clients", "no"]
        with serving(server_program, folder, flags) as server:
            if not only:
                measure(server.port)
            return measure(server.port, tls_port, tls.cert, rounds, only)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--only", metavar="LOAD", default="", help="see bench/round_trips/loads.h")
    parser.add_argument("--servers", nargs="+", choices=SERVERS, default=SERVERS)
    args = parser.parse_args()
    missed = 0
    for name in args.servers:
        print(f"-- {name}", flush=True)
        if name == "cluster":
            with cluster() as nodes:
                measure(nodes.primaries[0].port)
        else:
            lone = valkey_program() if name == "valkey" else once_server()
            missed |= sweep(lone, args.rounds, args.only)
    return missed


if __name__ == "__main__":
    sys.exit(main())
