"""Follows docs/tutorial.md. It builds the checkout's last commit, and needs git and curl.

CMake reads further settings from the environment, such as absl_DIR, CXXFLAGS and LDFLAGS.
"""

import os
import re
import shlex
import subprocess

import pytest

from servers import ROOT, free_port

PAGE = (ROOT / "docs" / "tutorial.md").read_text()
EXAMPLE = ROOT / "docs" / "examples" / "tutorial"
LISTINGS = {"CMakeLists.txt": "cmake", "main.cc": "cpp"}
STOP_THE_SHOP_ON_EXIT = "trap 'kill $(jobs -p) 2>/dev/null' EXIT"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def bash(script, folder):
    """Returns what the script wrote to standard output."""
    environment = {**os.environ, "no_proxy": "127.0.0.1"}
    result = subprocess.run(
        ["bash", "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(("name", "language"), LISTINGS.items())
def test_the_listing_is_the_examples_file(name, language):
    assert blocks(language) == [(EXAMPLE / name).read_text()]


def test_the_commands_build_a_shop_that_answers_as_the_page_shows(tmp_path):
    port = str(free_port())
    for name, language in LISTINGS.items():
        (tmp_path / name).write_text(blocks(language)[0].replace("8080", port))

    (build,) = blocks("sh")
    bash("set -e\n" + build.replace("/path/to/once", shlex.quote(str(ROOT))), tmp_path)

    install, *session = blocks("console")
    assert install.startswith("$ sudo apt install")
    lines = "".join(session).replace("8080", port).splitlines()
    commands = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    shown = [line for line in lines if not line.startswith("$ ")]
    assert bash("\n".join([STOP_THE_SHOP_ON_EXIT, *commands]), tmp_path).splitlines() == shown
