"""Runs the example shop on a free loopback port."""

import contextlib
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from servers import BUILD

Started = tuple[subprocess.Popen[str], str]


@pytest.fixture
def start_shop(tmp_path: Path) -> Iterator[Callable[..., Started]]:
    """Each call gives a process and its address. All use the same folder."""
    with contextlib.ExitStack() as cleanup:

        def start(*flags: str) -> Started:
            words = [str(BUILD / "bin" / "once-shop"), "--dir", str(tmp_path), "--port", "0"]
            process = subprocess.Popen([*words, *flags], stdout=subprocess.PIPE, text=True)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            assert process.stdout
            return process, process.stdout.readline().split()[-1]

        yield start
