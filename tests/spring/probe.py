"""Watches and holds a handler from outside. routes/Probe.java is the handler's side.

Both sides use files, so a probe outlives `kill -9` and sees every instance.
"""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path

from probes import wait_until


class Probe:
    def __init__(self, folder: Path, name: str = "") -> None:
        self.name = name or str(uuid.uuid4())
        self._file = folder / self.name

    def count(self, step: str = "ran") -> int:
        """How often a handler has reached this step."""
        return self._file.read_text().split().count(step) if self._file.exists() else 0

    def wait_for(self, step: str = "ran") -> None:
        wait_until(lambda: self.count(step))

    @contextlib.contextmanager
    def holding(self, step: str = "ran") -> Iterator[None]:
        """A handler that reaches this step stays there until the block ends."""
        latch = self._file.with_name(f"{self.name}.{step}")
        latch.touch()
        try:
            yield
        finally:
            latch.unlink()
