"""Runs instances of the example, and sends them requests."""

import base64
import contextlib
import http.client
import json
import re
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

from probes import wait_until
from servers import BUILD, PATIENCE_SECONDS, environment, free_port

from .probe import Probe

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
LEASE_SECONDS = 3
# The small heap shows that a long response is not buffered.
JVM_FLAGS = ("-Xcheck:jni", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
# What the JVM itself prints, for -Xcheck:jni or in a crash. The logger's lines start with a date.
JVM_COMPLAINT = re.compile(r"^(?:WARNING|Warning|FATAL ERROR|# A fatal error).*", re.MULTILINE)
# Every token that a test has seen. No log may have one.
SECRETS: set[str] = set()


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def replayed(self) -> bool:
        return self.headers["Idempotent-Replayed"] == "true"

    @property
    def problem(self) -> tuple[int, str | None]:
        """The status, and the `code` if this is one of once's refusals."""
        is_problem = self.headers.get_content_type() == "application/problem+json"
        return self.status, json.loads(self.body).get("code") if is_problem else None

    def replays(self, first: "Reply") -> bool:
        def essence(reply: Reply) -> object:
            return (
                reply.status,
                reply.body,
                reply.headers["Content-Type"],
                reply.headers["Location"],
            )

        return self.replayed and not first.replayed and essence(self) == essence(first)


RUNNING = (409, "running")
UNKNOWN = (409, "unknown")
UNAVAILABLE = (503, "unavailable")


def headers_for(probe: Probe, caller: str = "ann", role: str = "USER") -> dict[str, str]:
    """The probe's name is the key. routes/Wiring.java takes the password for the caller's role."""
    credentials = base64.b64encode(f"{caller}:{role}".encode()).decode()
    return {
        "Authorization": f"Basic {credentials}",
        "Idempotency-Key": probe.name,
        "Probe": probe.name,
    }


@dataclass(frozen=True)
class Shop:
    port: int
    process: subprocess.Popen[bytes]
    home: Path
    log_file: Path

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def connect(self) -> contextlib.closing[http.client.HTTPConnection]:
        return contextlib.closing(
            http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE_SECONDS)
        )

    def send(
        self, method: str, path: str, headers: Mapping[str, str], body: str | bytes = b""
    ) -> Reply:
        with self.connect() as link:
            link.request(method, path, body.encode() if isinstance(body, str) else body, headers)
            response = link.getresponse()
            return Reply(response.status, response.headers, response.read())

    def post(
        self,
        route: str,
        probe: Probe,
        body: str | bytes = "{}",
        content_type: str = JSON,
        **who: str,
    ) -> Reply:
        """Calls one of the routes in routes/."""
        headers = {**headers_for(probe, **who), "Content-Type": content_type}
        return self.send("POST", f"/test/{route}", headers, body)

    def is_up(self) -> bool:
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(OSError):
            return self.send("GET", "/actuator/health", {}).status == 200
        return False


@contextlib.contextmanager
def running(command: Sequence[object], home: Path, probes: Path) -> Iterator[Shop]:
    """Yields an instance that answers. It fails at the end if the instance's log is not clean."""
    port = free_port()
    home.mkdir(exist_ok=True)
    log_file = home / f"{port}.log"
    words = [*map(str, command), f"--server.port={port}"]
    env = environment({"PROBES": str(probes), "LD_PRELOAD": str(BUILD / "bin" / "libheld_sync.so")})
    with log_file.open("w") as log:
        process = subprocess.Popen(words, cwd=home, env=env, stdout=log, stderr=log)
    shop = Shop(port, process, home, log_file)
    try:
        wait_until(shop.is_up, 2 * PATIENCE_SECONDS)
        yield shop
    finally:
        process.kill()
        process.wait()
    assert not JVM_COMPLAINT.findall(shop.log()), f"the JVM complained in {log_file}"
    assert not any(secret in shop.log() for secret in SECRETS), f"a token is in {log_file}"


def in_background(call: Callable[[], Reply]) -> Future[Reply]:
    pool = ThreadPoolExecutor(1)
    future = pool.submit(call)
    pool.shutdown(wait=False)
    return future


def race(calls: Sequence[Callable[[], Reply]]) -> list[Reply]:
    """Makes all the calls at the same moment."""
    start = threading.Barrier(len(calls))

    def run(call: Callable[[], Reply]) -> Reply:
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def retry_while(problems: Sequence[tuple[int, str]], call: Callable[[], Reply]) -> Reply:
    """Retries as a client would, and returns the first reply that is none of these problems."""
    replies = []

    def answered() -> bool:
        replies.append(call())
        return replies[-1].problem not in problems

    wait_until(answered)
    return replies[-1]
