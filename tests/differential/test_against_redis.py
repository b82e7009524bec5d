"""Sends the same bytes to once-server and to a real Redis 8, and expects the same bytes back.

ONCE_SEEDS sets how many random sequences run. A failure names its seed.
"""

import collections
import contextlib
import itertools
import os
import re
import socket
import subprocess
import time

import pytest

from random_commands import FAR_SECONDS, TTL_STEP_SECONDS, Commands
from servers import MEMORY_ONLY, PATIENCE_SECONDS, conda_program, once_server, serving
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


def settle(name, reply):
    """Removes what may differ between two real Redis servers: order, the time, and identity."""
    head, items = reply
    if head.startswith((b"-", b"+")):
        return reply
    match name:
        case "KEYS" | "HKEYS":
            return head, sorted(items)
        case "HGETALL":
            return head, sorted(pairs(items))
        case "SCAN":
            return head, [items[0], settle("KEYS", items[1])]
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
            self.queued.append(name)
        elif name == "MULTI" and head == b"+OK\r\n":
            self.queued = []
        elif name == "EXEC" and items:
            return head, [settle(*each) for each in zip(self.queued, items, strict=True)]
        return settle(name, (head, items))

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
    # Given GET and a digest of the wrong length, it sends two replies to the one command.
    return {"SET", "GET"} <= options and options & {"IFDEQ", "IFDNE"}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_commands_get_the_same_replies(ports, seed):
    commands = Commands(seed)
    history = collections.deque(maxlen=25)
    with contextlib.ExitStack() as stack:
        links = {
            role: [stack.enter_context(contextlib.closing(Link(port))) for port in ports]
            for role in ("first", "second", "listener")
        }

        def compare(role, *pipeline):
            listens = role == "listener"
            for link in links[role]:
                link.send(*pipeline, *([CATCH_UP] if listens else []))
            for words in pipeline:
                history.append(f"{role}: {[word[:50] for word in words]}")
                ours, theirs = (
                    link.catch_up() if listens else link.reply_to(words) for link in links[role]
                )
                assert ours == theirs, "\n".join([f"seed {seed}, after:", *history])

        for role in "first", "second":
            compare(role, ["HELLO", str(2 + seed % 2)], ["FLUSHALL"])
        if seed % 2:
            for link in links["listener"]:
                link.send(["HELLO", "3"])
                link.read()
        for _ in range(PIPELINES_A_SEED):
            role = commands.random.choice(["first", "first", "second", "listener"])
            if role == "listener":
                compare(role, commands.for_listener())
            else:
                pipeline = [commands.for_store() for _ in range(commands.random.randint(1, 40))]
                compare(role, *itertools.filterfalse(differs_on_purpose, pipeline))
        # A server may notice a closed connection late, and count it among the next subscribers.
        compare("listener", ["RESET"])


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
