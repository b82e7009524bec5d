"""Hand-offs through BLPOP on once-server, Redis and Valkey: the median of interleaved rounds."""

import contextlib
import statistics
import subprocess
import tempfile

from durable_server import DURABLE
from servers import BUILD, MEMORY_ONLY, conda_program, once_server, serving

ROUNDS = 3
SECONDS = 0.35


def rate(port: int, rings: int) -> float:
    words = [BUILD / "bin" / "blocking-bench", port, rings, SECONDS]
    return float(subprocess.check_output([str(word) for word in words]))


def main() -> None:
    programs = {
        "once": once_server(),
        "Redis": conda_program("redis-server"),
        "Valkey": conda_program("valkey-server"),
    }
    for mode, flags in ("in memory", MEMORY_ONLY), ("durable", DURABLE):
        with contextlib.ExitStack() as stack:
            ports = {}
            for name, program in programs.items():
                folder = stack.enter_context(tempfile.TemporaryDirectory(dir=BUILD))
                ports[name] = stack.enter_context(serving(program, folder, flags)).port
            for rings in 1, 16:
                rounds = [
                    {n: rate(port, rings) for n, port in ports.items()} for _ in range(ROUNDS)
                ]
                rates = {name: statistics.median(r[name] for r in rounds) for name in ports}
                shown = ", ".join(f"{name} {value / 1000:.1f}" for name, value in rates.items())
                ratio = rates["once"] / max(rates["Redis"], rates["Valkey"])
                print(f"{mode}, {rings} in flight, k/s: {shown}; {ratio:.2f}x", flush=True)


if __name__ == "__main__":
    main()
