"""Finds the JDKs, and builds the example as its user would, with the tests' routes added."""

import re
import shutil
import subprocess
from pathlib import Path

from servers import ROOT


def installed_jdks() -> dict[int, Path]:
    """The `java` of each major version, from the PATH and from where Linux packages put them."""
    default = Path(shutil.which("java") or "java").resolve().parent.parent
    found = {}
    for home in [*Path("/usr/lib/jvm").glob("*"), default]:
        release = home / "release"
        if release.exists() and (match := re.search(r'JAVA_VERSION="(\d+)', release.read_text())):
            found[int(match[1])] = home / "bin" / "java"
    return found


def build(folder: Path, boot: str) -> Path:
    """Returns the jar. It gets `once` only from what `./dev install-java` has installed."""
    shutil.copytree(ROOT / "java" / "example", folder, ignore=shutil.ignore_patterns("target"))
    shutil.copytree(Path(__file__).with_name("routes"), folder / "src/main/java/example/routes")
    pom = folder / "pom.xml"
    text, count = re.subn(
        r"(starter-parent</artifactId>\s*<version>)[^<]+", rf"\g<1>{boot}", pom.read_text()
    )
    assert count == 1
    pom.write_text(text)
    subprocess.run(["mvn", "-B", "-q", "package"], cwd=folder, check=True)
    return folder / "target" / "shop.jar"
