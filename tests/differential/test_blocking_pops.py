"""Who gets which element, on once-server and on a real Redis, while clients wait."""

import contextlib
import random

import pytest

from probes import wait_until
from servers import MEMORY_ONLY, conda_program, once_server, serving

KEYS = ["a", "b", "c"]
BAD_TIMEOUTS = [
    "",
    "x",
    " 1",
    "1 ",
    "nan",
    "-1",
    "-0.002",
    "-inf",
    "inf",
    "1e99",
    "9223372036854775",
]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with (
        serving(once_server(), tmp_path_factory.mktemp("once"), MEMORY_ONLY) as ours,
        serving(conda_program("redis-server"), tmp_path_factory.mktemp("r"), MEMORY_ONLY) as redis,
    ):
        yield ours, redis


def blocked(link):
    return int(link.info("clients")["blocked_clients"])


def random_writes(rng, number):
    """Each unit fills one list, and no string lasts. docs/redis.md says how the rest differs."""
    key, other = rng.sample(KEYS, 2)
    push = [
        rng.choice(["LPUSH", "RPUSH"]),
        key,
        *(f"{number}.{i}" for i in range(rng.randint(1, 3))),
    ]
    after = rng.choice(
        [["LLEN", key], ["LPOP", key], ["DEL", key], ["SET", key, "v"], ["BRPOP", other, key, 0]]
    )
    script = "redis.pcall(unpack(ARGV)) return redis.pcall('BLPOP', KEYS[1], 0)"
    return rng.choice(
        [
            [push, ["LLEN", key]],
            [push],
            [["DEL", key]],
            [["FLUSHDB"]],
            [["MULTI"], push, after, ["EXEC"], *([["DEL", key]] if after[0] == "SET" else [])],
            [["EVAL", script, 1, rng.choice(KEYS), *push]],
            [["RPUSH", "new", number, -number], [rng.choice(["RENAME", "RENAMENX"]), "new", key]],
            [["SELECT", 1], push, ["FLUSHDB"], ["SELECT", 0]],
        ]
    )


def play(server, seed):
    """Returns every reply. Each wait has a connection of its own, which a last push releases."""
    rng, replies, waiters = random.Random(seed), [], []
    with contextlib.ExitStack() as stack:
        link = stack.enter_context(server.connect())
        link.call("FLUSHALL")
        for number in range(1, 60):
            if rng.random() < 0.4:
                keys = rng.choices(KEYS, k=rng.randint(1, 3))
                pop = [rng.choice(["BLPOP", "BRPOP"]), *keys, "last", 0]
                if link.call("EXISTS", *keys):
                    replies.append(link.call(*pop))
                    continue
                before = blocked(link)
                waiters.append(stack.enter_context(server.connect()))
                waiters[-1].send(*pop)
                wait_until(lambda before=before: blocked(link) == before + 1)
            else:
                replies += [link.call(*words) for words in random_writes(rng, number)]
                replies.append(blocked(link))
        link.call("RPUSH", "last", *range(60))
        return replies + [waiter.read() for waiter in waiters]


@pytest.mark.parametrize("seed", range(20))
def test_waiters_get_the_same_elements(servers, seed):
    assert play(servers[0], seed) == play(servers[1], seed)


@pytest.mark.parametrize("protocol", [2, 3])
def test_timeouts_get_the_same_bytes(servers, protocol):
    received = []
    for server in servers:
        with server.connect() as link:
            link.call("FLUSHALL")
            link.call("HELLO", protocol)
            for timeout in [*BAD_TIMEOUTS, "0.0001", "1e-3", "0x.01"]:
                link.send("BLPOP", "a", timeout)
            for timeout in ["-0", "-0.0001", "+1", "1e15"]:
                link.send("RPUSH", "a", "x")
                link.send("BRPOP", "a", timeout)
            for words in (["MULTI"], ["BLPOP", "a", 0], ["BLPOP", "a", "x"], ["EXEC"], ["QUIT"]):
                link.send(*words)
            received.append(link.read_to_end())
    assert received[0] == received[1]
