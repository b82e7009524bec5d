"""Soaks a durable once-server on loopback, checking every reply and watching its memory.

Most connections run mixed commands with pauses between them, and now and then vanish in the middle
of a pipeline. One in a hundred reads large replies slowly. Exits 1 if a reply is wrong, memory does
not stay level, or an idle connection takes more than 10 KiB.
"""

import argparse
import asyncio
import random
import resource
import statistics
import sys
import tempfile
import time
import uuid

from probes import resident_bytes
from servers import PATIENCE_SECONDS, Server, once_server, serving
from wire import encode

TURNS_PER_SECOND = 1500  # Of all connections together.
MAX_IDLE_BYTES = 10 * 1024
MIB = 1 << 20
BIG = b"x" * 50_000
COMPARE_AND_DELETE = (
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0"
)

# A command's words, and the exact reply.
Step = tuple[tuple[object, ...], bytes]
OK, NIL, ONE, ZERO = b"+OK\r\n", b"$-1\r\n", b":1\r\n", b":0\r\n"


def bulk(value: bytes) -> bytes:
    return b"$%d\r\n%b\r\n" % (len(value), value)


def mixed_steps(key: str) -> list[Step]:
    """One of the usual jobs, on a key of its own. What it leaves behind expires within seconds."""
    value = random.randbytes(random.choice([1, 36, 2000]))
    store: Step = (("SET", key, value, "EX", 300), OK)
    soon = random.randint(1, 2000)
    jobs: list[list[Step]] = [
        [(("SET", f"{key}:{i}", value, "PX", soon), OK) for i in range(10)],
        [
            (("SET", key, 1, "EX", 300, "NX"), OK),
            (("SET", key, 1, "EX", 300, "NX"), NIL),
            (("PEXPIRE", key, soon), ONE),
        ],
        [store, (("GETDEL", key), bulk(value)), (("GETDEL", key), NIL)],
        [store, *((("EVAL", COMPARE_AND_DELETE, 1, key, value), won) for won in (ONE, ZERO))],
        [(("HSET", key, "f", value), ONE), (("HGET", key, "f"), bulk(value)), (("DEL", key), ONE)],
        [
            store,
            (("MULTI",), OK),
            (("UNLINK", key), b"+QUEUED\r\n"),
            (("PUBLISH", key, value), b"+QUEUED\r\n"),
            (("EXEC",), b"*2\r\n:1\r\n:0\r\n"),
        ],
    ]
    return random.choice(jobs)


class Link:
    checked = 0  # Replies, on all links.

    def __init__(self, port: int) -> None:
        self.port = port

    async def open(self) -> None:
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        await self.expect([(("PING",), b"+PONG\r\n")])

    async def expect(self, steps: list[Step], pause: float = 0) -> None:
        self.writer.write(b"".join(encode(*words) for words, _ in steps))
        for words, wanted in steps:
            if pause:
                await asyncio.sleep(pause)
            async with asyncio.timeout(PATIENCE_SECONDS):
                found = await self.reader.readexactly(len(wanted))
            if found != wanted:
                raise AssertionError(f"{words[0]} answered {found[:80]!r}, not {wanted[:80]!r}")
            Link.checked += 1

    async def spend_token(self) -> None:
        self.writer.write(encode("ONCE.ISSUE", "ann", 300_000))
        token = (await self.reader.readexactly(len(bulk(bytes(36)))))[5:-2]
        tries = [("bob", ZERO), ("ann", ONE), ("ann", ZERO)]
        await self.expect([(("ONCE.CONSUME", token, who), reply) for who, reply in tries])

    async def see_expiry(self, key: str) -> None:
        await self.expect([(("SET", key, 1, "PX", 20), OK)])
        await asyncio.sleep(0.1)
        await self.expect([(("GET", key), NIL)])

    async def vanish(self, key: str) -> None:
        """Leaves with replies unread, a transaction open and a command half sent."""
        opening = encode("GET", "big") * 5 + encode("MULTI") + encode("SET", key, 1)
        self.writer.write(opening + encode("EXEC")[:-3])
        self.writer.transport.abort()
        await self.open()
        await self.expect([(("EXISTS", key), ZERO)])


async def work(link: Link, slow: bool, pause: float, until: float) -> None:
    while time.monotonic() + (wait := random.uniform(0, 2 * pause)) < until:
        await asyncio.sleep(wait)
        key, roll = f"idempotent:{uuid.uuid4()}", random.random()
        if slow:
            await link.expect([(("GET", "big"), bulk(BIG))] * 100, pause=0.05)
        elif roll < 0.03:
            await link.vanish(key)
        elif roll < 0.1:
            await link.see_expiry(key)
        elif roll < 0.3:
            await link.spend_token()
        else:
            await link.expect(mixed_steps(key))


async def watch_memory(server: Server, until: float) -> list[int]:
    samples = []
    while (left := until - time.monotonic()) > 0:
        samples.append(resident_bytes(server))
        if len(samples) % 30 == 0:
            progress = f"{Link.checked:,} replies, {samples[-1] / MIB:.0f} MiB"
            print(f"{left:.0f} s to go: {progress}", flush=True)
        await asyncio.sleep(1)
    return samples


async def soak(server: Server, connections: int, seconds: int) -> bool:
    with server.connect() as client:
        client.call("SET", "big", BIG)
    before = resident_bytes(server)
    links = [Link(server.port) for _ in range(connections)]
    for link in links:
        await link.open()
    idle_bytes = (resident_bytes(server) - before) / connections

    pause, until = connections / TURNS_PER_SECOND, time.monotonic() + seconds
    async with asyncio.TaskGroup() as tasks:
        watcher = tasks.create_task(watch_memory(server, until))
        for number, link in enumerate(links):
            tasks.create_task(work(link, number % 100 == 0, pause, until))
    for link in links:
        link.writer.close()

    # The first third is for warming up.
    samples = watcher.result()
    third = len(samples) // 3
    early, late = (statistics.median(part) for part in (samples[third:-third], samples[-third:]))
    print(f"{Link.checked:,} replies, all right, on {connections:,} connections in {seconds} s")
    print(f"resident: {early / MIB:.1f} MiB in the middle third, {late / MIB:.1f} MiB in the last")
    print(f"an idle connection takes {idle_bytes:,.0f} bytes")
    return idle_bytes <= MAX_IDLE_BYTES and late <= 1.1 * early + 8 * MIB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--connections", type=int, default=10_000)
    args = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    if args.seconds < 3 or not 0 < args.connections <= most_files - 1000:
        parser.error(f"needs at least 3 seconds, and 1 to {most_files - 1000} connections")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # A connection that vanishes may be replaced before the server has noticed.
    flags = ("--maxclients", args.connections + 500)
    with tempfile.TemporaryDirectory() as folder, serving(once_server(), folder, flags) as server:
        passed = asyncio.run(soak(server, args.connections, args.seconds))
        return int(server.stop() != 0 or not passed)


if __name__ == "__main__":
    sys.exit(main())
