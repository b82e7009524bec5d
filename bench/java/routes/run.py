"""Loads a Spring Boot route with wrk: unguarded, behind Redis through Lettuce, and behind once.

Prints Markdown tables. Exits 1 if once misses a target, or if its memory grows.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from load import SYNC_EVERY_WRITE
from probes import http_get, resident_bytes, wait_until
from servers import BUILD, MEMORY_ONLY, PATIENCE_SECONDS, conda_program, free_port, serving

HERE = Path(__file__).parent
MIB = 1 << 20
# A heap that is touched at the start cannot pass for a leak, nor hide one, in resident memory.
JVM_FLAGS = ("-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch", "-XX:+UseParallelGC")
COMMON_FLAGS = (
    "--server.address=127.0.0.1",
    "--server.tomcat.max-keep-alive-requests=-1",
    "--spring.main.banner-mode=off",
    "--logging.level.root=error",
)
# Each side of once, with its peer and the ratio that it must reach on the trivial route.
TARGETS = {"once": ("Redis", 1.45), "once, durable": ("Redis, durable", 1.5)}
SIDES = ("unguarded", "Redis", "once", "Redis, durable", "once, durable")
SIZES = {"100 B": 100, "10 KiB": 10 << 10, "1 MiB": MIB, "10 MiB": 10 * MIB}


@dataclass(frozen=True)
class Shape:
    request_bytes: int = 0
    response_bytes: int = 2

    @property
    def connections(self) -> int:
        return 32 if max(self.request_bytes, self.response_bytes) < MIB else 4


@dataclass(frozen=True)
class Jvm:
    process: subprocess.Popen[bytes]
    ports: Mapping[str, int]

    def ask(self, side: str, path: str) -> int:
        return int(http_get(self.ports[side], path)[1])

    def is_up(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError("the application did not start")
        with contextlib.suppress(OSError):
            return all(self.ask(side, "/runs") == 0 for side in self.ports)
        return False

    def load(self, side: str, shape: Shape, seconds: int) -> tuple[int, float]:
        """Returns the number of requests, and their rate. Each must have run and succeeded."""
        runs_before = self.ask(side, "/runs")
        words = [
            *("wrk", "-t1", f"-c{shape.connections}", f"-d{seconds}", "--timeout=30"),
            *("-s", HERE / "load.lua", f"http://127.0.0.1:{self.ports[side]}", "--"),
            *(str(uuid.uuid4())[:24], shape.request_bytes, shape.response_bytes),
        ]
        output = subprocess.check_output([str(word) for word in words])
        requests, microseconds, failures = map(int, output.split()[-3:])
        runs = self.ask(side, "/runs") - runs_before
        if failures or not 0 < requests <= runs:
            raise RuntimeError(f"{side}: of {requests} requests, {failures} failed and {runs} ran")
        return requests, requests / microseconds * 1e6


@contextlib.contextmanager
def started(sides: Sequence[str], keep: str) -> Iterator[Jvm]:
    with contextlib.ExitStack() as stack:

        def folder() -> str:
            # The build folder is on a real disk, which /tmp may not be.
            return stack.enter_context(tempfile.TemporaryDirectory(dir=BUILD))

        def flags_of(side: str) -> list[str]:
            durable = side.endswith("durable")
            if side.startswith("once"):
                store = f"--once.dir={folder()}" if durable else "--once.in-memory=true"
                sizes = "--once.http.max-response-size=11MB"  # It keeps all that Redis keeps.
                return ["once", store, sizes, f"--once.http.keep={keep}"]
            if side.startswith("Redis"):
                flags = SYNC_EVERY_WRITE if durable else MEMORY_ONLY
                redis = stack.enter_context(serving(conda_program("redis-server"), folder(), flags))
                return ["redis", f"--url=redis://127.0.0.1:{redis.port}", f"--keep={keep}"]
            return [side]

        ports = {side: free_port() for side in sides}
        applications = [
            "\n".join([*flags_of(side), *COMMON_FLAGS, f"--server.port={port}"])
            for side, port in ports.items()
        ]
        words = ["java", *JVM_FLAGS, "-jar", str(HERE / "target" / "routes.jar"), *applications]
        jvm = Jvm(stack.enter_context(subprocess.Popen(words)), ports)
        stack.callback(jvm.process.kill)
        wait_until(jvm.is_up, 2 * PATIENCE_SECONDS)
        yield jvm


def medians(jvm: Jvm, shape: Shape, rounds: int) -> dict[str, float]:
    """Each round gives every side one second, and starts with another side."""
    rates: dict[str, list[float]] = {side: [] for side in SIDES}
    for i in range(rounds):
        for j in range(len(SIDES)):
            side = SIDES[(i + j) % len(SIDES)]
            rates[side].append(jvm.load(side, shape, 1)[1])
    return {side: statistics.median(samples) for side, samples in rates.items()}


def compare(
    shapes: Mapping[str, Shape], keep: str, args: argparse.Namespace
) -> list[dict[str, float]]:
    """Prints a row for each shape, and returns the ratios of once to its peers."""
    all_ratios = []
    with started(SIDES, keep) as jvm:
        medians(jvm, next(iter(shapes.values())), args.warm_up)
        print(f"| Requests a second | {' | '.join(SIDES)} | Ratio | Ratio, durable |")
        print("|---|" + "--:|" * (len(SIDES) + 2))
        for name, shape in shapes.items():
            rates = medians(jvm, shape, args.rounds)
            ratios = {side: rates[side] / rates[peer] for side, (peer, _) in TARGETS.items()}
            cells = [f"{rate:,.0f}" for rate in rates.values()]
            cells += [f"{ratio:.2f}x" for ratio in ratios.values()]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
            all_ratios.append(ratios)
    return all_ratios


def trivial(args: argparse.Namespace) -> bool:
    (ratios,) = compare({"A trivial route": Shape()}, "24h", args)
    return all(ratios[side] >= target for side, (_, target) in TARGETS.items())


def bodies(args: argparse.Namespace) -> bool:
    """There is no target. Responses are kept briefly, since they would fill the machine."""
    shapes = {f"A request of {name}": Shape(request_bytes=size) for name, size in SIZES.items()}
    shapes |= {f"A response of {name}": Shape(response_bytes=size) for name, size in SIZES.items()}
    compare(shapes, "2s", args)
    return True


def memory(args: argparse.Namespace) -> bool:
    """Memory is level if it grows by under 32 MiB of resident and 4 MiB of heap after the first
    fifth of the requests, in which the JIT compiler and the table reach their sizes."""
    print("| Requests | Heap after a collection, MiB | Resident, MiB |\n|--:|--:|--:|")
    samples, served = [], 0
    with started(list(TARGETS), "2s") as jvm:
        for fifth in range(1, 6):
            while served < args.requests * fifth // 5:
                served += sum(jvm.load(side, Shape(100, 100), 2)[0] for side in TARGETS)
            heap, resident = jvm.ask("once", "/heap") / MIB, resident_bytes(jvm) / MIB
            print(f"| {served:,} | {heap:.1f} | {resident:,.0f} |", flush=True)
            samples.append((heap, resident))
    return samples[-1][0] - samples[0][0] < 4 and samples[-1][1] - samples[0][1] < 32


def main() -> int:
    suites = {suite.__name__: suite for suite in (trivial, bodies, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=suites, default=suites)
    parser.add_argument("--warm-up", type=int, default=10, help="rounds that are not counted")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--requests", type=int, default=10_000_000, help="for the suite memory")
    args = parser.parse_args()
    if min(args.warm_up, args.rounds, args.requests) < 1:
        parser.error("every count must be at least 1")
    missed = [name for name in args.only if not suites[name](args)]
    if missed:
        print("Missed:", *missed)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
