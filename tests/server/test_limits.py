"""Each row of the table of limits in docs/operations.md."""

import contextlib
import resource
import time

import pytest

from probes import cpu_seconds, metrics, resident_bytes, sanitized, wait_until
from servers import MEMORY_ONLY, answers, free_port
from wire import Error, encode

MIB = 1 << 20
KEY_BYTES = 64 << 10
VALUE_BYTES = 64 * MIB


@pytest.fixture
def serve(start):
    """A server on one thread, where clients could stall each other, and its metrics."""

    def launch(*flags, threads=1):
        port = free_port()
        server = start(*MEMORY_ONLY, "--metrics-port", port, "--io-threads", threads, *flags)
        return server, lambda name: metrics(port)[f"once_{name}"]

    return launch


def send_until_closed(client, data):
    with contextlib.suppress(ConnectionError):
        client.socket.sendall(data)


def test_a_word_may_reach_its_limit_and_no_further(serve):
    server, _ = serve("--proto-max-bulk-len", "1mb")
    client = server.connect()
    assert client.call("SET", "k", "x" * MIB) == "OK"
    client.socket.sendall(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$%d\r\n" % (MIB + 1))
    assert client.read_to_end() == b"-ERR Protocol error: invalid bulk length\r\n"
    assert server.connect().call("STRLEN", "k") == MIB


def test_a_key_may_reach_its_limit_and_no_further(serve):
    client = serve()[0].connect()
    assert client.call("SET", "k" * KEY_BYTES, "v") == "OK"
    assert isinstance(client.call("SET", "k" * (KEY_BYTES + 1), "v"), Error)
    assert client.call("DBSIZE") == 1


def test_a_value_may_reach_its_limit_and_no_further_even_if_words_may(serve):
    client = serve("--proto-max-bulk-len", "512mb")[0].connect()
    assert client.call("SET", "k", bytes(VALUE_BYTES)) == "OK"
    assert isinstance(client.call("SET", "k", bytes(VALUE_BYTES + 1)), Error)
    assert client.call("STRLEN", "k") == VALUE_BYTES


def test_too_many_words_are_refused_from_the_header(serve):
    client = serve()[0].connect()
    client.socket.sendall(b"*%d\r\n" % (MIB + 1))
    assert client.read_to_end() == b"-ERR Protocol error: invalid multibulk length\r\n"


def test_a_command_past_the_input_limit_runs_nothing(serve):
    server, _ = serve("--client-query-buffer-limit", "1mb")
    client = server.connect()
    send_until_closed(client, encode("MSET", *["x" * 100_000] * 12))
    assert b"+OK" not in client.read_to_end()
    assert server.connect().call("DBSIZE") == 0


@pytest.mark.parametrize("header", [b"*11\r\n", b"*2\r\n$4\r\nAUTH\r\n$16385\r\n"])
def test_little_is_taken_before_the_password(serve, header):
    client = serve("--requirepass", "pw")[0].connect()
    client.socket.sendall(header)
    assert client.read_to_end().startswith(b"-ERR Protocol error: unauthenticated")


def test_a_client_past_maxclients_is_told_and_a_place_is_reused(serve):
    server, metric = serve("--maxclients", 3, threads=2)
    wait_until(lambda: metric("clients") == 0)
    clients = [server.connect() for _ in range(3)]
    assert [client.call("PING") for client in clients] == ["PONG"] * 3
    assert server.connect().read_to_end() == b"-ERR max number of clients reached\r\n"
    assert clients[0].info()["rejected_connections"] == "1"
    clients.pop().close()
    wait_until(lambda: answers(server.port))


def test_a_transaction_past_its_limit_is_aborted(serve):
    client = serve("--client-transaction-limit", "1mb")[0].connect()
    client.call("MULTI")
    replies = [client.call("SET", key, "x" * 400_000) for key in "abc"]
    assert replies[:2] == ["QUEUED", "QUEUED"]
    assert isinstance(replies[2], Error)
    assert client.call("EXEC").text.startswith("EXECABORT")
    assert client.call("DBSIZE") == 0


def test_a_slow_reader_is_paused_holds_up_nobody_and_loses_nothing(serve):
    server, metric = serve("--client-output-buffer-limit", "normal 1mb 0 0")
    slow, other = server.connect(), server.connect()
    slow.call("SET", "big", "x" * 100_000)
    slow.socket.sendall((encode("GET", "big") + encode("INCR", "n")) * 500)
    wait_until(lambda: metric("client_memory_bytes") >= MIB)
    assert int(other.call("GET", "n")) < 500
    assert metric("client_memory_bytes") < 2 * MIB
    for count in range(1, 501):
        assert (len(slow.read()), slow.read()) == (100_000, count)
    wait_until(lambda: metric("client_memory_bytes") == 0)


def test_a_large_value_that_waits_to_be_sent_outlives_its_key(serve):
    server, _ = serve()
    slow, other = server.connect(), server.connect()
    value = b"0123456789" * 2 * MIB
    slow.call("SET", "big", value)
    slow.socket.sendall(encode("GETDEL", "big") + encode("INCR", "n"))
    wait_until(lambda: other.call("GET", "n") == b"1")
    other.call("SET", "big", "y" * len(value))
    assert (slow.read() == value, slow.read()) == (True, 1)


def test_large_values_in_a_transaction_arrive_in_place_or_not_at_all(serve):
    client = serve()[0].connect()
    client.call("MSET", "a", "a" * MIB, "b", "b" * MIB)
    reads = encode("MULTI") + encode("GET", "a") + encode("PING") + encode("GET", "b")
    client.socket.sendall(reads + encode("EXEC"))
    assert [client.read() for _ in range(5)][-1] == [b"a" * MIB, "PONG", b"b" * MIB]
    client.socket.sendall(reads + encode("SET", "k" * (KEY_BYTES + 1), "v") + encode("EXEC"))
    assert isinstance([client.read() for _ in range(6)][-1], Error)
    assert client.call("PING") == "PONG"


def test_a_whole_pipeline_may_be_written_before_any_reply_is_read(serve):
    client = serve()[0].connect()
    client.socket.sendall(encode("ECHO", "x" * 10_000) * 3000)
    assert all(len(client.read()) == 10_000 for _ in range(3000))


def test_a_client_that_never_reads_is_closed(serve):
    server, metric = serve("--stall-timeout", 1)
    client = server.connect()
    client.call("SET", "big", "x" * 100_000)
    client.socket.sendall(encode("GET", "big") * 300)
    wait_until(lambda: metric("clients") == 0)


def test_a_client_that_sends_a_byte_at_a_time_holds_up_nobody(serve):
    server, _ = serve()
    slow, other = server.connect(), server.connect()
    for byte in encode("SET", "k", "v"):
        assert other.call("GET", "k") is None
        slow.socket.sendall(bytes([byte]))
    assert slow.read() == "OK"


@pytest.mark.parametrize("kind", ["input", "output", "transaction"])
def test_the_largest_clients_are_closed_when_all_together_hold_too_much(serve, kind):
    server, metric = serve("--maxmemory-clients", "8mb", threads=2)
    modest = server.connect()
    modest.call("SET", "big", "x" * MIB)
    load = {
        "input": encode("ECHO", "x" * 3 * MIB)[:-1],
        "output": encode("GET", "big") * 14,
        "transaction": encode("MULTI") + encode("SET", "k", "x" * MIB) * 3,
    }[kind]
    greedy = [server.connect() for _ in range(6)]
    for client in greedy:
        send_until_closed(client, load)
    wait_until(lambda: metric("evicted_clients_total") > 0)
    wait_until(lambda: metric("client_memory_bytes") <= 8 * MIB)
    assert modest.call("PING") == "PONG"


@pytest.mark.parametrize(
    "flags",
    [("--client-output-buffer-limit", "pubsub 1mb 0 0"), ("--maxmemory-subscribers", "1mb")],
)
def test_a_subscriber_that_falls_behind_is_closed_and_the_others_go_on(serve, flags):
    server, metric = serve(*flags, threads=2)
    stuck, keen, publisher = (server.connect() for _ in range(3))
    stuck.call("SUBSCRIBE", "flood")
    keen.call("SUBSCRIBE", "news")
    assert any(publisher.call("PUBLISH", "flood", "x" * 100_000) == 0 for _ in range(250))
    wait_until(lambda: metric("clients") == 2)
    assert publisher.call("PUBLISH", "news", "hello") == 1
    assert keen.read() == [b"message", b"news", b"hello"]


def test_a_script_past_its_time_is_stopped_and_undone(serve):
    client = serve("--busy-reply-threshold", 50)[0].connect()
    script = "redis.call('SET', KEYS[1], 1) while true do end"
    assert isinstance(client.call("EVAL", script, 1, "k"), Error)
    assert client.call("GET", "k") is None


def test_login_has_a_deadline(serve):
    server, _ = serve("--requirepass", "pw", "--login-timeout", 1)
    member = server.connect()
    member.call("AUTH", "pw")
    assert server.connect().read_to_end() == b""
    assert member.call("PING") == "PONG"


def test_the_idle_timeout_spares_subscribers(serve):
    server, _ = serve("--timeout", 1)
    subscriber = server.connect()
    subscriber.call("SUBSCRIBE", "c")
    assert server.connect().read_to_end() == b""
    assert subscriber.call("PING") == [b"pong", b""]


def test_maxclients_leaves_open_files_for_the_journal(start):
    server = start(wrapper=("prlimit", "--nofile=100"))
    assert "maxclients is lowered to 32" in server.log()
    first, *rest = (server.connect() for _ in range(120))
    assert rest[-1].read() == Error("ERR max number of clients reached")
    assert first.call("SET", "k", "v") == "OK"


def test_running_out_of_file_descriptors_neither_spins_nor_crashes(serve):
    server, _ = serve()
    if sanitized():
        pytest.skip("UndefinedBehaviorSanitizer itself needs a free descriptor")
    member = server.connect()
    assert member.call("PING") == "PONG"
    usual = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    waiting = server.connect()
    wait_until(lambda: "Too many open files" in server.log())
    before = cpu_seconds(server)
    time.sleep(0.5)
    assert cpu_seconds(server) - before < 0.1
    assert member.call("PING") == "PONG"
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, usual)
    assert waiting.call("PING") == "PONG"


def test_an_idle_connection_takes_under_10_kib_even_after_large_commands(serve):
    server, _ = serve()
    if sanitized():
        pytest.skip("sanitizers keep freed memory")

    def used_connection():
        client = server.connect()
        assert len(client.call("ECHO", "x" * 100_000)) == 100_000
        return client

    clients = [used_connection()]
    before = resident_bytes(server)
    clients += [used_connection() for _ in range(500)]
    assert (resident_bytes(server) - before) / 500 < 10 * 1024
