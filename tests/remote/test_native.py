"""once:// between real processes: one state, the wrong server, logins, and restarts."""

import contextlib
import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from certificate import make_certificate
from deployments import call, driver, restarted, valkey
from probes import wait_until
from servers import free_port, once_server, serving


def native(server):
    return f"once://127.0.0.1:{server.port}"


def greeting(address, *tls_files):
    with driver(address, *tls_files) as store:
        return store.greeting


def count(server, field):
    with server.connect() as client:
        return int(client.info("once")[f"once_{field}"])


def test_commands_and_the_library_see_one_state(tmp_path):
    with serving(once_server(), tmp_path) as server, driver(native(server)) as store:
        assert call(server, "ONCE.CONSUME", store.one("issue"), "ann") == 1
        assert store.one("consume", call(server, "ONCE.ISSUE", "ann", 60_000).decode()) == "won"
        assert store.one("claim", "order") == "won"
        assert call(server, "GET", "order") == b"1"
        fence = call(server, "ONCE.LOCK.ACQUIRE", "job", "mine", 60_000)
        assert store.one("lock", "job") == "refused"
        assert call(server, "ONCE.LOCK.RELEASE", "job", "mine") == 1
        assert int(store.one("lock", "job")) > fence
        assert store.one("run", "pay") == "won"
        call(server, "FLUSHALL")
        assert call(server, "ONCE.BEGIN", "ann", "pay", "", "mine") == [b"done", b"paid"]
        assert store.one("run", "pay") == "refused"


def test_another_kind_of_server_is_a_clear_error(tmp_path):
    older = ["--rename-command", "ONCE.HELLO", ""]
    with valkey() as other, serving(once_server(), tmp_path, older) as old:
        for server in (other, old):
            refusal = greeting(native(server))
            assert refusal.startswith("FAILED_PRECONDITION")
            assert "needs once-server 0.2.0 or later" in refusal
        assert call(other, "DBSIZE") == 0


def test_logs_in_over_each_kind_of_socket(tmp_path):
    tls, port, path = make_certificate(tmp_path), free_port(), tmp_path / "s"
    flags = [*tls.server_flags(port), "--unixsocket", path, "--requirepass", "s3/cr@t"]
    with serving(once_server(), tmp_path, flags) as server:
        for scheme, place, files in (
            ("once", f"127.0.0.1:{server.port}", ()),
            ("onces", f"127.0.0.1:{port}", (tls.cert, tls.cert, tls.key)),
            ("once+unix", path, ()),
        ):
            with driver(f"{scheme}://:s3%2Fcr%40t@{place}", *files) as store:
                assert store.one("spend", store.one("issue")) == "won"
            for login in ("", ":hunter2@"):
                refusal = greeting(f"{scheme}://{login}{place}", *files)
                assert refusal.startswith("UNAUTHENTICATED")
                assert "hunter2" not in refusal
        assert "not trusted" in greeting(f"onces://127.0.0.1:{port}")


def work(address, name, stop, with_tokens):
    """Runs requests until told to stop, and returns the result of each call."""
    results = []
    with driver(address) as store:
        for batch in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            results += store.many("run", [f"{name}-{batch}-{i}" for i in range(20)])
            tokens = store.many("issue", ["ann"] * 20)
            results += store.many("spend", tokens[:10])
            if with_tokens:
                results += store.many("consume", tokens[10:15])
                results += store.many("consume-many", tokens[15:])
    return results


@pytest.mark.parametrize("scheme", ["once", "once+unix"])
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_restarts_under_load_leave_no_request_unknown(tmp_path, scheme, ending):
    path, stop = tmp_path / "s", threading.Event()
    # A server that stops in good order leaves no call in doubt, so consumes must all win too.
    with_tokens = ending == signal.SIGTERM
    with contextlib.ExitStack() as servers, ThreadPoolExecutor() as pool:
        server = servers.enter_context(serving(once_server(), tmp_path, ["--unixsocket", path]))
        address = native(server) if scheme == "once" else f"once+unix://{path}"
        workers = [pool.submit(work, address, name, stop, with_tokens) for name in "abc"]
        try:
            wait_until(lambda: b"connected_clients:4" in call(server, "INFO", "clients"))
            for _ in range(12):
                wait_until(lambda: count(server, "issued") >= 20)  # noqa: B023
                server.process.send_signal(ending)
                server.process.wait()
                server = servers.enter_context(restarted(server))
        finally:
            stop.set()
        results = [result for worker in workers for result in worker.result()]
        assert set(results) == {"won"}
        assert count(server, "requests") == len(results) * 30 // (40 if with_tokens else 30)
        assert count(server, "unknown_requests") == 0


def test_work_that_spans_a_restart_completes(tmp_path):
    with serving(once_server(), tmp_path) as server, driver(native(server)) as store:
        assert store.one("run-slowly", "pay") == "working"
        server.process.kill()
        server.process.wait()
        with restarted(server):
            assert store.one("go-on") == "won"


def test_a_stopped_server_gives_a_timeout_and_the_begin_is_taken_back(tmp_path):
    with (
        serving(once_server(), tmp_path) as server,
        driver(native(server), timeout_ms=500) as store,
    ):
        token = store.one("issue")
        server.process.send_signal(signal.SIGSTOP)
        os.waitpid(server.process.pid, os.WUNTRACED)
        assert store.one("spend", token).endswith("within 500 ms; the write may have happened")
        server.process.send_signal(signal.SIGCONT)
        wait_until(lambda: count(server, "consumed") == 1)
        wait_until(lambda: call(server, "ONCE.INSPECT", "ann", token) is None)
        assert store.one("spend", token) == "won"
