"""One build of the example, on the Boot, the JDK and the store that the options name."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from deployments import cluster, url

from .building import build, installed_jdks
from .probe import Probe
from .shop import JVM_FLAGS, LEASE_SECONDS, Shop, running


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--boot", default="4.2.0", help="the version of Spring Boot")
    parser.addoption("--jdk", default="17", help="a major version, or newest")
    parser.addoption("--store", default="folder", choices=["folder", "cluster"])


@pytest.fixture(scope="session")
def jar(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build(tmp_path_factory.mktemp("build") / "shop", pytestconfig.getoption("boot"))


@pytest.fixture(scope="session")
def jdk(pytestconfig: pytest.Config) -> int:
    wanted, installed = pytestconfig.getoption("jdk"), installed_jdks()
    version = max(installed) if wanted == "newest" else int(wanted)
    assert version in installed, f"JDK {version} is not among {installed}"
    return version


@pytest.fixture(scope="session")
def store(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """A folder or a URL."""
    if pytestconfig.getoption("store") == "folder":
        yield str(tmp_path_factory.mktemp("store"))
    else:
        with cluster() as nodes:
            yield url(nodes.primaries[0])


@pytest.fixture(scope="session")
def probe_folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("probes")


@pytest.fixture
def new_probe(probe_folder: Path) -> Callable[[], Probe]:
    return functools.partial(Probe, probe_folder)


@pytest.fixture
def probe(probe_folder: Path) -> Probe:
    return Probe(probe_folder)


@pytest.fixture
def disk(probe_folder: Path, store: str) -> Probe:
    """Its step "sync" holds the syncs of every instance; see held_sync.cc."""
    if "://" in store:
        pytest.skip("the application makes no syncs of its own")
    (probe_folder / "disk").unlink(missing_ok=True)
    return Probe(probe_folder, "disk")


@dataclass
class Launcher:
    jar: Path
    jdk: int
    store: str
    probe_folder: Path
    folders: pytest.TempPathFactory

    def __call__(
        self, *, home: Path | None = None, store: str = "", jdk: int = 0, flags: Sequence[str] = ()
    ) -> contextlib.AbstractContextManager[Shop]:
        """Starts an instance. Its database and its mail are in `home`."""
        store, jdk = store or self.store, jdk or self.jdk
        properties = [
            f"--once.{'url' if '://' in store else 'dir'}={store}",
            f"--once.http.lease={LEASE_SECONDS}s",
            "--once.token-path=/test/token",
            f"--spring.threads.virtual.enabled={str(jdk >= 21).lower()}",
        ]
        command = [installed_jdks()[jdk], *JVM_FLAGS, *flags, "-jar", self.jar, *properties]
        return running(command, home or self.folders.mktemp("home"), self.probe_folder)


@pytest.fixture(scope="session")
def launch(
    jar: Path, jdk: int, store: str, probe_folder: Path, tmp_path_factory: pytest.TempPathFactory
) -> Launcher:
    return Launcher(jar, jdk, store, probe_folder, tmp_path_factory)


@dataclass
class Deployment:
    """The instances that the tests share, since a JVM is slow to start."""

    launch: Launcher
    cleanup: contextlib.ExitStack
    newest: Shop | None = None

    def start(self, home: Path | None = None) -> Shop:
        self.newest = self.cleanup.enter_context(self.launch(home=home))
        return self.newest


@pytest.fixture(scope="session")
def deployment(launch: Launcher) -> Iterator[Deployment]:
    with contextlib.ExitStack() as cleanup:
        yield Deployment(launch, cleanup)


@pytest.fixture
def shop(deployment: Deployment) -> Shop:
    return deployment.newest or deployment.start()
