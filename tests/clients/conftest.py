import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import pytest

from servers import Server, conda_program, once_server, serving

Serve = Callable[..., AbstractContextManager[Server]]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--against-redis",
        action="store_true",
        help="make the fixtures `serve` and `server` start a real Redis, to check a test itself",
    )


@pytest.fixture(scope="session")
def serve(request: pytest.FixtureRequest) -> Serve:
    """Starts a durable server, given a folder and perhaps a port."""
    if request.config.getoption("--against-redis"):
        durable = ["--appendonly", "yes", "--appendfsync", "always"]
        return functools.partial(serving, conda_program("redis-server"), flags=durable)
    return functools.partial(serving, once_server())


@pytest.fixture
def server(serve: Serve, tmp_path: Path) -> Iterator[Server]:
    with serve(tmp_path) as running:
        yield running
