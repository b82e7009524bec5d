"""Runs a server that syncs every write before it answers."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from servers import BUILD, serving

DURABLE = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")


@contextlib.contextmanager
def durable(program: Path) -> Iterator[tuple[int, str]]:
    """Yields a server's port and the path of its socket."""
    with (
        tempfile.TemporaryDirectory() as short,
        # Not in /tmp, which may be memory, where a sync is free.
        tempfile.TemporaryDirectory(dir=BUILD) as folder,
        serving(program, folder, [*DURABLE, "--unixsocket", f"{short}/socket"]) as server,
    ):
        yield server.port, f"{short}/socket"
