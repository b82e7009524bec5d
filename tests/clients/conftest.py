from collections.abc import Iterator
from pathlib import Path

import pytest

from servers import Server, once_server, serving


@pytest.fixture
def server(tmp_path: Path) -> Iterator[Server]:
    """With the default settings, so it is durable."""
    with serving(once_server(), tmp_path) as running:
        yield running
