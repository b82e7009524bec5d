"""Runs remote-bench against a Valkey, once-server, and a Valkey cluster with replicas.

Prints a Markdown table for each lone server. Exits 1 if the store is behind raw hiredis anywhere.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from certificate import make_certificate
from deployments import cluster, valkey_program
from servers import MEMORY_ONLY, free_port, once_server, serving
from verdict import missed_target

SERVERS = ("valkey", "once-server", "cluster")


def sweep(server_program: Path, rounds: int, only: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        tls, tls_port = make_certificate(folder), free_port()
        flags = [*MEMORY_ONLY, *tls.server_flags(tls_port), "--tls-auth-clients", "no"]
        with serving(server_program, folder, flags) as server:
            if not only:
                missed_target("remote-bench", server.port)
            return missed_target("remote-bench", server.port, tls_port, tls.cert, rounds, only)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--only", metavar="LOAD", default="", help="see bench/common/round_trips.h")
    parser.add_argument("--servers", nargs="+", choices=SERVERS, default=SERVERS)
    args = parser.parse_args()
    missed = 0
    for name in args.servers:
        print(f"-- {name}", flush=True)
        if name == "cluster":
            with cluster() as nodes:
                missed_target("remote-bench", nodes.primaries[0].port)
        else:
            lone = valkey_program() if name == "valkey" else once_server()
            missed |= sweep(lone, args.rounds, args.only)
    return missed


if __name__ == "__main__":
    sys.exit(main())
