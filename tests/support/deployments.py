"""Valkey deployments on loopback, and processes that use them through once::Connect."""

import contextlib
import functools
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from probes import wait_until
from servers import MEMORY_ONLY, Server, conda_program, free_port, once_server, serving
from wire import Error

SLOTS = 16384
# Those of the ACL line in docs/valkey.md.
DOCUMENTED_RIGHTS = (
    *("+info", "+select", "+wait", "+asking", "+cluster|slots", "+scan", "+eval", "+evalsha"),
    *("+time", "+get", "+mget", "+set", "+del", "+persist", "+pexpireat", "+pexpiretime"),
)


def program(name: str) -> Path:
    return once_server().with_name(name)


def url(server: Server) -> str:
    return f"redis://127.0.0.1:{server.port}"


def call(server: Server, *words: object) -> Any:  # noqa: ANN401
    with server.connect() as client:
        reply = client.call(*words)
    assert not isinstance(reply, Error), reply
    return reply


@functools.cache
def valkey_program() -> Path:
    """Valkey, or the server that ONCE_TEST_VALKEY names, such as a Redis."""
    return Path(os.environ.get("ONCE_TEST_VALKEY") or conda_program("valkey-server"))


@contextlib.contextmanager
def valkey(*flags: object, port: int | None = None) -> Iterator[Server]:
    all_flags = [*MEMORY_ONLY, "--repl-diskless-sync-delay", 0, *flags]
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(valkey_program(), folder, all_flags, port=port) as server,
    ):
        yield server


@contextlib.contextmanager
def restarted(server: Server, *flags: object) -> Iterator[Server]:
    """Starts a server that has ended again, with its port, its folder and more flags."""
    words = server.process.args
    assert isinstance(words, list)
    with serving(words[0], words[-1], [*words[1:-6], *flags], port=server.port) as again:
        yield again


def await_replica(primary: Server) -> None:
    with primary.connect() as client:
        wait_until(lambda: "state=online" in client.info("replication").get("slave0", ""))
        client.call("PUBLISH", "nudge", "")  # A cluster lists no replica that has had no data.
        wait_until(lambda: client.call("WAIT", 1, 100) == 1)


def epoch_known_to(node: Server) -> int:
    return int(call(node, "CLUSTER", "INFO").split(b"cluster_current_epoch:")[1].split()[0])


@dataclass
class Cluster:
    """Three primaries, each with the replica of the same index."""

    primaries: list[Server]
    replicas: list[Server]

    def form(self) -> None:
        nodes = self.primaries + self.replicas
        for i, primary in enumerate(self.primaries):
            call(primary, "CLUSTER", "SET-CONFIG-EPOCH", i + 1)
            call(primary, "CLUSTER", "ADDSLOTSRANGE", i * SLOTS // 3, (i + 1) * SLOTS // 3 - 1)
        for i, node in enumerate(nodes):
            bus_port = call(node, "CONFIG", "GET", "cluster-port")[1]
            for other in nodes[:i]:
                call(other, "CLUSTER", "MEET", "127.0.0.1", node.port, bus_port)
        ids = [call(node, "CLUSTER", "MYID") for node in nodes]
        wait_until(lambda: all(i in call(n, "CLUSTER", "NODES") for n in nodes for i in ids))
        for primary, replica in zip(self.primaries, self.replicas, strict=True):
            call(replica, "CLUSTER", "REPLICATE", call(primary, "CLUSTER", "MYID"))
        for primary in self.primaries:
            await_replica(primary)
        wait_until(lambda: all(self._formed(node) for node in nodes))

    @staticmethod
    def _formed(node: Server) -> bool:
        has_replicas = [len(row) == 4 for row in call(node, "CLUSTER", "SLOTS")] == [True] * 3
        return has_replicas and b"cluster_state:ok" in call(node, "CLUSTER", "INFO")

    def slot_of(self, token: str) -> int:
        return int(call(self.primaries[0], "CLUSTER", "KEYSLOT", token[:3]))

    def first_owner(self, slot: int) -> Server:
        return next(p for i, p in enumerate(self.primaries) if slot < (i + 1) * SLOTS // 3)

    @contextlib.contextmanager
    def moving(self, slot: int) -> Iterator[Callable[[int], bool]]:
        """Hands a slot to the next primary. Yields a function that moves up to so many keys."""
        source = self.first_owner(slot)
        target = self.primaries[self.primaries.index(source) - 2]
        source_id, target_id = (call(node, "CLUSTER", "MYID") for node in (source, target))
        call(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
        call(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)

        def move(count: int) -> bool:
            if keys := call(source, "CLUSTER", "GETKEYSINSLOT", slot, count):
                call(source, "MIGRATE", "127.0.0.1", target.port, "", 0, 60_000, "KEYS", *keys)
            return bool(keys)

        yield move
        while move(100):
            pass
        # The target must pick an epoch above all others, or the source's last claim beats its own
        # and each then names the other as the owner, for good.
        wait_until(lambda: len({epoch_known_to(node) for node in self.primaries}) == 1)
        for node in (target, source):
            call(node, "CLUSTER", "SETSLOT", slot, "NODE", target_id)


@contextlib.contextmanager
def cluster() -> Iterator[Cluster]:
    flags = ["--cluster-enabled", "yes", "--cluster-node-timeout", 3000]
    flags += ["--repl-ping-replica-period", 1]
    with contextlib.ExitStack() as stack:
        nodes = [
            stack.enter_context(valkey(*flags, "--cluster-port", free_port())) for _ in range(6)
        ]
        formed = Cluster(nodes[:3], nodes[3:])
        formed.form()
        yield formed


class Driver:
    """A running tests/remote/driver. `greeting` is "connected", or why it is not."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin
        assert process.stdout
        self._input, self._output = process.stdin, process.stdout
        self.greeting = self._output.readline().strip()

    def many(self, verb: str, words: Sequence[str]) -> list[str]:
        print(verb, *words, file=self._input, flush=True)
        return self._output.readline().strip().split("\t")

    def one(self, verb: str, word: str = "ann") -> str:
        return self.many(verb, [word])[0]


@contextlib.contextmanager
def driver(address: str, *tls_files: Path, timeout_ms: int = 30_000) -> Iterator[Driver]:
    words = [str(word) for word in (program("remote_driver"), address, timeout_ms, *tls_files)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield Driver(child)
        finally:
            child.kill()
