"""Measures the resident memory of small collections in once-server, Redis and Valkey.

Each figure is the growth of a fresh server's resident memory while it takes many keys of one shape,
divided by their number. Exits 1 if once-server takes more than the smaller of the others.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from servers import MEMORY_ONLY, conda_program, serving
from wire import encode

# A command, and the arguments that add one member.
SHAPES: dict[str, tuple[str, Callable[[int], list[object]]]] = {
    "set of texts": ("SADD", lambda i: [f"user:{i:05}"]),
    "set of integers": ("SADD", lambda i: [1000 + 37 * i]),
    "sorted set, small scores": ("ZADD", lambda i: [i / 2, f"user:{i:05}"]),
    "sorted set, times": ("ZADD", lambda i: [1_800_000_000_000 + i, f"user:{i:05}"]),
    "list": ("RPUSH", lambda i: [f"user:{i:05}"]),
    "hash": ("HSET", lambda i: [f"field{i}", i * i]),
}
BATCH = 500
MOST_MEMBERS = 4_000_000
SETTLING_SECONDS = 2


def anonymous_bytes(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("RssAnon"))


def bytes_per_key(program: Path, shape: str, members: int, keys: int) -> float:
    command, member = SHAPES[shape]
    words = [word for i in range(members) for word in member(i)]
    head, tail = encode(command, "key:00000000", *words).split(b"00000000", 1)
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(program, folder, MEMORY_ONLY) as server,
        server.connect() as client,
        client.socket.makefile("rb") as replies,
    ):
        before = anonymous_bytes(server.process.pid)
        for first in range(0, keys, BATCH):
            numbers = range(first, min(first + BATCH, keys))
            client.socket.sendall(b"".join(b"%b%08d%b" % (head, n, tail) for n in numbers))
            expected = b":%d\r\n" % members * len(numbers)
            if replies.read(len(expected)) != expected:
                raise RuntimeError(f"{program.name} did not add every member")
        time.sleep(SETTLING_SECONDS)
        return (anonymous_bytes(server.process.pid) - before) / keys


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="the once-server program")
    parser.add_argument("--keys", type=int, default=1_000_000, help="fewer for the larger shapes")
    parser.add_argument("--members", type=int, nargs="+", default=[1, 8, 128])
    args = parser.parse_args()
    programs = [args.server, conda_program("redis-server"), conda_program("valkey-server")]
    print(f"{'bytes a key':26}members    once   Redis  Valkey   ratio")
    missed = False
    for shape in SHAPES:
        for members in args.members:
            keys = min(args.keys, MOST_MEMBERS // members)
            measure = partial(bytes_per_key, shape=shape, members=members, keys=keys)
            with ThreadPoolExecutor() as pool:
                ours, *peers = pool.map(measure, programs)
            figures = "".join(f"{figure:8.0f}" for figure in (ours, *peers))
            print(f"{shape:26}{members:7}{figures}{ours / min(peers):8.2f}", flush=True)
            missed |= ours > min(peers)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
