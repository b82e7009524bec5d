import contextlib
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from servers import PATIENCE_SECONDS, Server, environment, free_port, once_server, serving


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Callable[..., Server]]:
    """Starts once-server with the given flags, on two threads and in the test's folder."""
    with contextlib.ExitStack() as stack:

        def launch(
            *flags: object, wrapper: tuple[str, ...] = (), env: dict[str, str] | None = None
        ) -> Server:
            threads = () if "--io-threads" in flags else ("--io-threads", 2)
            server = serving(once_server(), tmp_path, (*flags, *threads), wrapper, env=env)
            return stack.enter_context(server)

        yield launch


@pytest.fixture
def run(tmp_path: Path) -> Callable[..., subprocess.CompletedProcess[str]]:
    """Runs once-server in the test's folder, with flags that should make it exit."""

    def execute(
        *flags: object, env: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        port = () if "--port" in flags else ("--port", free_port())
        return subprocess.run(
            [str(word) for word in (once_server(), *flags, *port)],
            cwd=tmp_path,
            env=environment(env),
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )

    return execute
