"""Ways to watch a server from outside."""

import http.client
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from servers import PATIENCE_SECONDS, Server, once_server


class HasProcess(Protocol):
    @property
    def process(self) -> subprocess.Popen[bytes]: ...


def wait_until(condition: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.01)


def http_get(port: int, path: str, method: str = "GET") -> tuple[int, str]:
    link = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
    try:
        link.request(method, path)
        response = link.getresponse()
        return response.status, response.read().decode()
    finally:
        link.close()


def metrics(port: int) -> dict[str, float]:
    lines = http_get(port, "/metrics")[1].splitlines()
    return {line.split()[0]: float(line.split()[1]) for line in lines if not line.startswith("#")}


def resident_bytes(server: HasProcess) -> int:
    pages = Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGESIZE")


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def sanitized() -> bool:
    """Whether once-server has a sanitizer, which makes resident memory meaningless."""
    program = once_server().read_bytes()
    return b"__asan_init" in program or b"__tsan_init" in program
