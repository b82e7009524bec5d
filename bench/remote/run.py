#!/usr/bin/env python3
"""Runs remote-bench against a Valkey, once-server, and a Valkey cluster with replicas."""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/support"))

from deployments import cluster, program, valkey
from servers import MEMORY_ONLY, Server, once_server, serving


def measure(title: str, server: Server, *words: str) -> None:
    print(title, flush=True)
    subprocess.run([program("remote-bench"), str(server.port), *words], check=True)


def main() -> None:
    with valkey() as server:
        measure("Valkey", server)
    with tempfile.TemporaryDirectory() as data, serving(once_server(), data, MEMORY_ONLY) as server:
        measure("once-server, in memory", server)
    with cluster() as nodes:
        measure("Valkey Cluster, three primaries with replicas", nodes.primaries[0], "cluster")


if __name__ == "__main__":
    main()
