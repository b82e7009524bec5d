"""Builds and runs the load generator in resp_load/, for the comparisons with Redis and Valkey."""

import functools
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from servers import BUILD, ROOT, Server, conda_program

SERVER_CPU = ("taskset", "-c", "0")
LOAD_CPU = ("taskset", "-c", "1")
# Log rewrites are off: they would fork onto the peer's one core and slow it unfairly.
SYNC_EVERY_WRITE = (
    *("--appendonly", "yes", "--appendfsync", "always"),
    *("--save", "", "--auto-aof-rewrite-percentage", "0"),
)

Figures = dict[str, float]


def contenders(once_server: Path) -> dict[str, Path]:
    return {
        "once": once_server,
        "redis": conda_program("redis-server"),
        "valkey": conda_program("valkey-server"),
    }


@functools.cache
def generator() -> Path:
    """Built here rather than by CMake, whose benchmarks need every peer's library."""
    folder, program = Path(__file__).with_name("resp_load"), BUILD / "resp_load"
    sources = [*folder.iterdir(), *folder.parent.glob("*.h"), ROOT / "tests/support/random_text.h"]
    changed = max(file.stat().st_mtime for file in sources)
    if not program.exists() or program.stat().st_mtime < changed:
        BUILD.mkdir(parents=True, exist_ok=True)
        compiler = ["g++", "-O2", "-std=c++20", "-Wall", "-Wextra", "-o", str(program)]
        subprocess.run([*compiler, *folder.glob("*.cc"), "-lssl", "-lcrypto"], check=True)
    return program


def drive(
    server: Server, workloads: Sequence[str], pinning: Sequence[str] = LOAD_CPU, **settings: object
) -> list[Figures]:
    """Runs the workloads in order. resp_load/main.cc lists the settings and the figures."""
    settings = {"port": server.port, "pid": server.process.pid, **settings}
    words = [*pinning, str(generator()), *(f"{name}={value}" for name, value in settings.items())]
    return [json.loads(line) for line in subprocess.check_output([*words, *workloads]).splitlines()]
