"""Kills once-server with SIGKILL under load, and holds it to what it had answered."""

import contextlib
import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

from servers import BUILD, PATIENCE_SECONDS, once_server, serving
from wire import encode

VOLATILE_WRITES = {"LD_PRELOAD": str(BUILD / "bin" / "libvolatile_writes.so")}
CLIENTS = 4
# Enough history to bring on compactions, so that some kills land in one.
BALLAST = b"x" * 200_000


@dataclass
class Ledger:
    """What one client was told. A token whose consume went unanswered is in neither list."""

    claimed: list[str] = field(default_factory=list)
    unspent: list[str] = field(default_factory=list)
    spent: list[str] = field(default_factory=list)


def load(server, ledger, answered):
    with contextlib.suppress(ConnectionError), server.connect() as client:
        while True:
            keys = [f"claim:{uuid.uuid4()}" for _ in range(4)]
            tokens = [ledger.unspent.pop() for _ in ledger.unspent[:3]]
            commands = [
                *(("SET", key, 1, "EX", 3600, "NX") for key in keys),
                *(("ONCE.CONSUME", token, "owner") for token in tokens),
                *[("ONCE.ISSUE", "owner", 3_600_000)] * 4,
                ("SET", "ballast", BALLAST if random.random() < 0.1 else b""),
            ]
            client.socket.sendall(b"".join(encode(*command) for command in commands))
            for key in keys:
                assert client.read() == "OK"
                ledger.claimed.append(key)
            for token in tokens:
                assert client.read() == 1
                ledger.spent.append(token)
            for _ in range(4):
                ledger.unspent.append(client.read().decode())
            assert client.read() == "OK"
            answered.set()


def replies(client, commands):
    found = []
    for start in range(0, len(commands), 1000):
        batch = commands[start : start + 1000]
        client.socket.sendall(b"".join(encode(*command) for command in batch))
        found += [client.read() for _ in batch]
    return found


def audit(server, ledgers):
    def consumes(tokens):
        return [("ONCE.CONSUME", token, "owner") for token in tokens]

    with server.connect() as client:
        for ledger in ledgers:
            claims = [("SET", key, 1, "NX") for key in ledger.claimed]
            assert "OK" not in replies(client, claims), "an answered claim was lost"
            assert 1 not in replies(client, consumes(ledger.spent)), "a spent token came back"
            assert 0 not in replies(client, consumes(ledger.unspent)), "an issued token was lost"
            ledger.spent += ledger.unspent
            ledger.unspent.clear()


def kill_repeatedly(folder, kills, env):
    pauses = random.Random(kills)
    ledgers = []
    for _ in range(kills):
        with (
            ThreadPoolExecutor(CLIENTS) as pool,
            serving(once_server(), folder, ("--io-threads", 2), env=env) as server,
        ):
            audit(server, ledgers[-CLIENTS:])
            ledgers += [Ledger() for _ in range(CLIENTS)]
            answered = threading.Event()
            clients = [pool.submit(load, server, each, answered) for each in ledgers[-CLIENTS:]]
            assert answered.wait(PATIENCE_SECONDS)
            time.sleep(pauses.uniform(0, 0.08))
        for client in clients:
            client.result()
    with serving(once_server(), folder) as server:
        audit(server, ledgers)


@pytest.mark.parametrize("env", [{}, VOLATILE_WRITES], ids=["plain", "volatile writes"])
def test_a_hundred_kills_lose_no_claim_and_revive_no_token(tmp_path, env):
    kill_repeatedly(tmp_path, 100, env)


def test_it_would_notice_if_the_sync_were_taken_out(tmp_path):
    # If the marker had moved before the kill, the server itself notices and does not start.
    with pytest.raises((AssertionError, RuntimeError), match=r"was lost|came back|had been synced"):
        kill_repeatedly(tmp_path, 3, {**VOLATILE_WRITES, "SKIP_SYNCS": "1"})
