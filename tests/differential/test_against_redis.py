"""Sends the same bytes to once-server and to a real Redis 8, and expects the same bytes back.

ONCE_SEEDS sets how many random sequences run. A failure names its seed.
"""

import collections
import contextlib
import itertools
import os
import random
import re
import socket
import struct
import subprocess
import time

import pytest

from random_commands import EXTREMES, FAR_SECONDS, RELAYS, TTL_STEP_SECONDS, Commands
from servers import MEMORY_ONLY, PATIENCE_SECONDS, ROOT, conda_program, once_server, serving
from wire import encode

SEEDS = int(os.environ.get("ONCE_SEEDS", "100"))
PIPELINES_A_SEED = 200
CATCH_UP = ["PING", "caught up"]


@pytest.fixture(scope="module")
def ports(tmp_path_factory):
    with (
        serving(once_server(), tmp_path_factory.mktemp("once"), MEMORY_ONLY) as ours,
        serving(conda_program("redis-server"), tmp_path_factory.mktemp("r"), MEMORY_ONLY) as redis,
    ):
        with redis.connect() as client:
            assert client.info("server")["redis_version"].startswith("8.")
        yield ours.port, redis.port


def pairs(items):
    return list(zip(items[::2], items[1::2], strict=True))


def command_in(words):
    """The words of the command itself, if a script only passes them on."""
    return words[3:] if words[0] == "EVAL" and words[1] in RELAYS else words


def settle(words, reply):
    """Removes what may differ between two real Redis servers: order, the time, and identity."""
    name, (head, items) = command_in(words)[0].upper(), reply
    if head.startswith((b"-", b"+")):
        return reply
    match name:
        case "KEYS" | "HKEYS" | "HVALS" | "SMEMBERS" | "SPOP":
            return head, sorted(items)
        case "HGETALL":
            return head, sorted(pairs(items))
        case "SCAN" | "SSCAN" | "HSCAN":
            with_values = name == "HSCAN" and "NOVALUES" not in words
            return head, [items[0], settle(["HGETALL" if with_values else "KEYS"], items[1])]
        case "ZSCAN":
            # In its large encoding, Redis writes these scores with more digits than elsewhere.
            page = [(member, float(score[0].split()[1])) for member, score in pairs(items[1][1])]
            return head, [items[0], sorted(page)]
        case "ROLE":
            return head, [items[0], items[2]]
        case "HELLO":
            own = (b"$7\r\nversion\r\n", b"$2\r\nid\r\n", b"$7\r\nmodules\r\n")
            return head, [key if key[0] in own else (key, value) for key, value in pairs(items)]
        case "TTL" | "PTTL" | "EXPIRETIME" | "PEXPIRETIME" if int(head[1:]) > 0:
            seconds = int(head[1:]) / (1000 if name.startswith("P") else 1)
            deadline = seconds + time.time() if name.endswith("TTL") else seconds
            if deadline < FAR_SECONDS - TTL_STEP_SECONDS:
                return "steps left", round((deadline - time.time()) / TTL_STEP_SECONDS)
            if name.endswith("TTL"):
                return "steps past the far deadline", round(deadline / TTL_STEP_SECONDS)
    return reply


class Link:
    """A connection whose replies are trees of the exact bytes: (head, elements)."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)
        self.input = self.socket.makefile("rb")
        self.queued = []

    def close(self):
        self.input.close()
        self.socket.close()

    def send(self, *commands):
        encoded = (encode(*(word.encode("latin-1") for word in words)) for words in commands)
        self.socket.sendall(b"".join(encoded))

    def read(self):
        head = self.input.readline()
        assert head, "the server closed the connection"
        count = int(head[1:]) if head[:1] in b"$=*~>%" else -1
        if head[:1] in b"$=":
            return (head + self.input.read(count + 2) if count >= 0 else head), []
        return head, [self.read() for _ in range(count * (2 if head[:1] == b"%" else 1))]

    def reply_to(self, words):
        name, (head, items) = words[0].upper(), self.read()
        if head == b"+QUEUED\r\n":
            self.queued.append(words)
        elif name == "MULTI" and head == b"+OK\r\n":
            self.queued = []
        elif name == "EXEC" and items:
            return head, [settle(*each) for each in zip(self.queued, items, strict=True)]
        return settle(words, (head, items))

    def catch_up(self):
        """Reads messages and confirmations, however many, up to the reply to CATCH_UP."""
        replies = [self.read()]
        while CATCH_UP[1] not in repr(replies[-1]):
            replies.append(self.read())
        return replies


def differs_on_purpose(words):
    options = {word.upper() for word in words}
    # Redis leaves out WRONGPASS when other replies are waiting to be sent.
    if any(a.upper() == "AUTH" and b != "default" for a, b in itertools.pairwise(words[:-1])):
        return True
    # It cuts the index of an LSET down to 32 bits, and so writes where it should refuse.
    if "LSET" in options and options & set(EXTREMES):
        return True
    # Given GET and a digest of the wrong length, it sends two replies to the one command.
    return {"SET", "GET"} <= options and options & {"IFDEQ", "IFDNE"}


def compare_random_commands(ports, seed, pipelines):
    """Returns each command that got a reply other than an error or QUEUED."""
    commands = Commands(seed, large=seed % 4 >= 2)
    history = collections.deque(maxlen=25)
    answered = []
    with contextlib.ExitStack() as stack:
        links = {
            role: [stack.enter_context(contextlib.closing(Link(port))) for port in ports]
            for role in ("first", "second", "listener")
        }

        def compare(role, *pipeline):
            listens = role == "listener"
            pipeline = list(itertools.filterfalse(differs_on_purpose, pipeline))
            for link in links[role]:
                link.send(*pipeline, *([CATCH_UP] if listens else []))
            for words in pipeline:
                history.append(f"{role}: {[word[:50] for word in words[:12]]}")
                ours, theirs = (
                    link.catch_up() if listens else link.reply_to(words) for link in links[role]
                )
                assert ours == theirs, "\n".join([f"seed {seed}, after:", *history])
                if not str(ours[0]).startswith(("b'-", 'b"-', "b'+QUEUED")):
                    answered.append(command_in(words))

        for role in "first", "second":
            compare(role, ["HELLO", str(2 + seed % 2)], ["FLUSHALL"])
        if seed % 2:
            for link in links["listener"]:
                link.send(["HELLO", "3"])
                link.read()
        for _ in range(pipelines):
            role = commands.random.choice(["first", "first", "second", "listener"])
            if role == "listener":
                compare(role, commands.for_listener())
                continue
            compare(role, *(commands.for_store() for _ in range(commands.random.randint(1, 40))))
            if commands.random.random() < 0.3:
                compare(role, *commands.watched(), *commands.watched())
            if commands.random.random() < 0.05:
                keys = commands.hash_key, commands.list_key, commands.set_key, commands.zset_key
                key = commands.random.choice(keys)()
                compare(role, ["DISCARD"], ["PEXPIRE", key, "1"])
                time.sleep(0.003)
                # DBSIZE counts an expired key until it is reclaimed or replaced.
                compare(role, commands.on_collection(key), ["APPEND", key, ""], ["DEL", key])
        # A server may notice a closed connection late, and count it among the next subscribers.
        compare("listener", ["RESET"])
    return answered


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_commands_get_the_same_replies(ports, seed):
    compare_random_commands(ports, seed, PIPELINES_A_SEED)


def commands_with_keys(port):
    with contextlib.closing(Link(port)) as link:
        link.send(["COMMAND"])
        rows = [row for _, row in link.read()[1]]
    return {row[0][0].split()[1].decode().upper() for row in rows if row[3][0] != b":0\r\n"}


def documented_options():
    """Pairs of a command and an option, from the manual's table."""
    table = (ROOT / "docs/redis.md").read_text().split("| Command | Options |\n")[1]
    for row in table.split("\n\n")[0].splitlines():
        yield from itertools.product(*(re.findall("`([A-Z]+)`", c) for c in row.split("|")[1:3]))


def test_no_command_on_keys_and_none_of_its_options_is_left_out(ports):
    answered = compare_random_commands(ports, -1, 10 * PIPELINES_A_SEED)
    names = commands_with_keys(ports[0]) & commands_with_keys(ports[1])
    assert len(names) > 80
    assert names - {words[0] for words in answered} == set()
    options = {(name, option) for name, option in documented_options() if name in names}
    assert len(options) > 50
    assert options - {(words[0], word) for words in answered for word in words} == set()


def test_floats_get_the_same_digits(ports):
    draw = random.Random(1)
    numbers = [2.0**exponent for exponent in range(-1074, 1024)]
    numbers += struct.unpack("10000d", draw.randbytes(80_000))
    numbers += [draw.random() * 10 ** draw.randint(-25, 25) for _ in range(10_000)]
    numbers += [round(draw.uniform(-2e9, 2e9), draw.randrange(8)) for _ in range(10_000)]
    with contextlib.closing(Link(ports[0])) as ours, contextlib.closing(Link(ports[1])) as theirs:
        for start in range(0, len(numbers), 100):
            pipeline = [
                words
                for number in map(repr, numbers[start : start + 100])
                for words in (
                    ["DEL", "z", "n"],
                    ["ZINCRBY", "z", number, "m"],
                    ["INCRBYFLOAT", "n", number],
                    ["INCRBYFLOAT", "n", "0.1"],
                )
            ]
            ours.send(*pipeline)
            theirs.send(*pipeline)
            for words in pipeline:
                assert ours.read() == theirs.read(), words


@pytest.mark.parametrize(
    "sent",
    [
        b"*x\r\n",
        b"*+1\r\n",
        b"*3000000000\r\n",
        b"*1\r\nPING\r\n",
        b"*1\r\n$-1\r\n",
        b"*1\r\n$04\r\n",
        b"*1\r\n$600000000\r\n",
        b"*-5\r\n*0\r\n\r\n\nPING\r\nQUIT\r\n",
        b'ECHO "open\r\n',
        b"ECHO 'closed'early\r\n",
        b'ECHO "\\x41\\x4\\n\\q\\""\r\nECHO a\'b\\\'\\n c\'\r\n \tECHO\t""  \nQUIT\r\n',
        b"PING\r\n*1\r\n!\r\nPING\r\n",
        b"AUTH nobody secret\r\nQUIT\r\n",
        b"QUIT\r\nPING\r\n",
        b"POST / HTTP/1.1\r\nHost: x\r\n\r\nPING\r\n",
        b"NOSUCH " + b"word " * 50 + b"\r\n" + b"n" * 200 + b"\r\nQUIT\r\n",
    ],
    ids=lambda sent: repr(sent[:24]),
)
def test_odd_input_gets_the_same_bytes_and_the_connection_ends(ports, sent):
    received = []
    for port in ports:
        with contextlib.closing(Link(port)) as link:
            link.socket.sendall(sent)
            received.append(link.input.read())
    assert received[0] == received[1]


def test_a_file_that_redis_has_rewritten_gives_the_same_password_and_commands(tmp_path):
    (file := tmp_path / "redis.conf").write_text(
        'requirepass old\nrename-command FLUSHALL ""\nrename-command SETEX hush\n'
    )
    with serving(conda_program("redis-server"), tmp_path, (file,)) as redis:
        client = redis.connect()
        client.call("AUTH", "old")
        assert client.call("ACL", "SETUSER", "default", "resetpass", ">new") == "OK"
        assert client.call("CONFIG", "REWRITE") == "OK"
    commands = ["GET k", "AUTH old", "AUTH new", "FLUSHALL", "SETEX k 9 v", "hush k 9 v", "HUSH k"]
    replies = []
    for program in once_server(), conda_program("redis-server"):
        with serving(program, tmp_path, (file,)) as server, server.connect() as client:
            replies.append([client.call(*command.split()) for command in commands])
    assert replies[0] == replies[1]
    assert replies[0][2] == "OK"


def test_every_command_of_redis_may_be_named_in_rename_command(ports, tmp_path):
    with contextlib.closing(Link(ports[1])) as link:
        link.send(["COMMAND", "LIST"])
        names = [head.split()[1].decode() for head, _ in link.read()[1] if b"|" not in head]
    (file := tmp_path / "redis.conf").write_text("".join(f'rename-command {n} ""\n' for n in names))
    result = subprocess.run(
        [once_server(), file, "--test-config"], capture_output=True, check=False
    )
    assert (len(names) > 200, result.stderr) == (True, b"")


SERVER_COMMANDS = """
    ROLE; READONLY; WAIT 0 0; WAIT -1 0; WAIT 1 1; WAIT x 0; WAIT 0 x; WAIT 0 -1;
    WAIT 0 9223372036854775807; WAITAOF 0 0 0; WAITAOF 0 1 1; WAITAOF 1 0 0; WAITAOF 2 0 0;
    WAITAOF x 0 0; WAITAOF 0 -1 0; WAITAOF 0 x 0; WAITAOF 1 0 -1;
    PUBSUB CHANNELS; PUBSUB CHANNELS n*; PUBSUB CHANNELS x*; PUBSUB Channels a b; PUBSUB NUMSUB;
    PUBSUB NUMSUB news other; PUBSUB NUMPAT; PUBSUB NUMPAT x;
    CLIENT KILL; CLIENT KILL nowhere:1; CLIENT KILL ID 0; CLIENT KILL ID x; CLIENT KILL ID 9 x;
    CLIENT KILL ID 99999999; CLIENT KILL TYPE x; CLIENT KILL TYPE replica; CLIENT KILL USER x;
    CLIENT KILL SKIPME x; CLIENT KILL MAXAGE 0; CLIENT KILL MAXAGE x; CLIENT KILL MAXAGE 99999;
    CLIENT KILL LADDR nowhere:1; CLIENT KILL a b; CLIENT KILL USER default TYPE pubsub;
    MEMORY USAGE; MEMORY USAGE none; MEMORY USAGE none SAMPLES; MEMORY USAGE none SAMPLES -1;
    MEMORY USAGE none SAMPLES x; MEMORY USAGE none SAMPLES 1 SAMPLES 0;
    SLOWLOG RESET; SLOWLOG GET 0; SLOWLOG GET -2; SLOWLOG GET x; SLOWLOG GET 1 2; SLOWLOG LEN x;
    CONFIG SET maxmemory; CONFIG SET maxmemory 1gb x; CONFIG SET maxmemory x;
    CONFIG SET maxmemory 1gb MAXMEMORY 1gb; CONFIG SET maxclients 0; CONFIG SET maxclients x;
    CONFIG SET slowlog-max-len 5 slowlog-log-slower-than -2; CONFIG GET slowlog-max-len;
    CONFIG SET slowlog-max-len -1; CONFIG SET maxmemory 3G maxclients 500; CONFIG GET maxmemory;
    CONFIG GET maxclients; CONFIG GET slowlog-log-slower-than;
    CONFIG RESETSTAT; GET; NOSUCH; EVALSHA x 0; INFO errorstats
"""


@pytest.mark.parametrize("protocol", ["2", "3"])
def test_commands_about_the_server_get_the_same_replies(ports, protocol):
    replies = []
    for port in ports:
        with contextlib.closing(Link(port)) as link, contextlib.closing(Link(port)) as listener:
            listener.send(["SUBSCRIBE", "news"], ["PSUBSCRIBE", "n*"], CATCH_UP)
            listener.catch_up()
            commands = [["HELLO", protocol], *map(str.split, SERVER_COMMANDS.split(";"))]
            link.send(*commands)
            replies.append([(words, link.reply_to(words)) for words in commands])
    assert replies[0] == replies[1]


@pytest.mark.parametrize("flag", ["--bigkeys", "--memkeys"])
def test_redis_cli_finds_the_largest_key(tmp_path, flag):
    with serving(once_server(), tmp_path, MEMORY_ONLY) as server, server.connect() as client:
        client.call("MSET", "small", "v", "large", "v" * 5000)
        cli = conda_program("redis-server", "redis-cli")
        report = subprocess.check_output([cli, "-p", str(server.port), flag], text=True)
    assert re.search(r'Biggest string found "large" has 5\d{3} bytes', report)
