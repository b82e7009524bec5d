"""Runs once-server, Redis or Valkey on a free loopback port, for tests and benchmarks.

with serving(once_server(), folder, MEMORY_ONLY) as server, server.connect() as client:
    assert client.call("SET", "k", "v") == "OK"
"""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wire import Client

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ONCE_BUILD", ROOT / "build"))
MEMORY_ONLY = ("--appendonly", "no", "--save", "")
PATIENCE_SECONDS = 60


def once_server() -> Path:
    return BUILD / "bin" / "once-server"


def conda_program(package: str, program: str | None = None) -> Path:
    """A program from conda-forge, such as redis-server or valkey-server, installed on first use."""
    script = 'source .dev/lib.sh && conda_prefix "$1"'
    prefix = subprocess.check_output(["bash", "-c", script, "-", package], cwd=ROOT, text=True)
    return Path(prefix.strip()) / "bin" / (program or package)


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """The caller's environment, less what would give a server a password or a service manager."""
    unwanted = ("ONCE_REQUIREPASS", "NOTIFY_SOCKET")
    return {**{k: v for k, v in os.environ.items() if k not in unwanted}, **(extra or {})}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def answers(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 5) as link:
        link.sendall(b"*1\r\n$4\r\nPING\r\n")
        return link.recv(64).startswith((b"+PONG", b"-NOAUTH"))
    return False


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen[bytes]
    log_file: Path

    def connect(self) -> Client:
        return Client(socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS))

    def log(self) -> str:
        """Everything the server has printed so far."""
        return self.log_file.read_text(errors="replace")

    def stop(self) -> int:
        """Asks the server to finish, and returns its exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)


@contextlib.contextmanager
def serving(
    program: Path,
    folder: Path | str,
    flags: Sequence[object] = (),
    wrapper: Sequence[str] = (),
    *,
    port: int | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[Server]:
    """Yields a server that answers, with its data in `folder`, and leaves it with SIGKILL."""
    port = port or free_port()
    # The flags come first because a configuration file has to.
    words = [*wrapper, program, *flags, "--bind", "127.0.0.1", "--port", port, "--dir", folder]
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        process = subprocess.Popen(
            [str(word) for word in words], stdout=log, stderr=log, env=environment(env)
        )
        server = Server(port, process, Path(log.name))
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not answers(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{program.name} did not start:\n{server.log()}")
                time.sleep(0.01)
            yield server
        finally:
            process.kill()
            process.wait()
            if "Sanitizer" in server.log():
                raise RuntimeError(server.log())
