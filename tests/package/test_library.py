"""The installed library, in projects whose compiler or dependencies differ from its own.

It also checks what a project compiles when it fetches the library, and what it exports.
"""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from servers import BUILD, ROOT, conda_program

HERE = Path(__file__).parent
HEADERS = ["store.h", "token.h", "http.h", "server.h", "remote.h", "recovery.h"]


def run(*words, succeeds=True):
    """Returns everything that the command printed."""
    result = subprocess.run(
        [str(word) for word in words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert (result.returncode == 0) == succeeds, result.stdout
    return result.stdout


def conda_prefix(package):
    return conda_program(package).parents[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--component", "development", "--prefix", folder)
    return folder


def only_error(prefix, header, *flags):
    source = prefix / "main.cc"
    source.write_text(f"#include <once/{header}>\n")
    output = run("c++", "-fsyntax-only", "-I", prefix / "include", *flags, source, succeeds=False)
    errors = [line for line in output.splitlines() if "error" in line]
    assert len(errors) == 1, output
    return errors[0]


@pytest.mark.parametrize("header", HEADERS)
def test_compiling_as_cxx17_gives_one_error_that_asks_for_cxx20(prefix, header):
    assert "once needs C++20" in only_error(prefix, header, "-std=c++17")


@pytest.mark.parametrize("header", HEADERS)
def test_compiling_with_another_abseil_gives_one_error_that_says_so(prefix, header):
    flags = ["-std=c++20", "-isystem", conda_prefix("libabseil") / "include"]
    assert "once was built with another Abseil" in only_error(prefix, header, *flags)


def test_finding_the_package_with_another_abseil_names_both_versions(prefix, tmp_path):
    abseil = conda_prefix("libabseil") / "lib" / "cmake" / "absl"
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-Dabsl_DIR={abseil}"]
    output = run("cmake", "-S", HERE / "consumer", "-B", tmp_path, *options, succeeds=False)
    assert output.count("CMake Error") == 1
    message = r"once was built with Abseil \d+, but this project has Abseil \d+"
    assert re.search(message, " ".join(output.split()))


def test_the_adapter_passes_its_tests_with_the_current_cpp_httplib(prefix, tmp_path):
    # The header alone, since conda-forge's OpenSSL lies beside it.
    shutil.copy(conda_prefix("cpp-httplib") / "include" / "httplib.h", tmp_path)
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DHTTPLIB_INCLUDE_DIR={tmp_path}"]
    run("cmake", "-S", HERE / "own_httplib", "-B", tmp_path / "build", *options)
    run("cmake", "--build", tmp_path / "build")
    output = run(tmp_path / "build" / "middleware_test")
    assert "OK ] MiddlewareTest.AFileIsSentOnce" in output


def test_a_shared_library_exports_no_internals_and_shares_a_store(prefix, tmp_path):
    # With no optimization, the project's own code holds a copy of each inline function.
    run("cmake", "-S", HERE / "plugin", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    run(tmp_path / "host")
    exported = run("nm", "--dynamic", "--demangle", "--defined-only", tmp_path / "libplugin.so")
    assert "UseEveryPart" in exported
    internal = r"once::(internal|journal)\b"
    assert [line for line in exported.splitlines() if re.search(internal, line)] == []


def test_a_project_that_fetches_once_compiles_only_what_it_links(tmp_path):
    options = ["-DONCE_GIT_URL=unused", f"-DFETCHCONTENT_SOURCE_DIR_ONCE={ROOT}"]
    options += ["-DONCE_SERVER=ON", "-DONCE_REMOTE=ON"]
    options += ["-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON"]  # Only once-bench needs it.
    run("cmake", "-S", HERE / "consumer", "-B", tmp_path, "-G", "Ninja", *options)

    def compiled_for(goal):
        commands = run("ninja", "-C", tmp_path, "-t", "commands", goal)
        return set(re.findall(r"-o \S*CMakeFiles/(once[\w-]*)\.dir/", commands))

    assert compiled_for("all") == {"once"}
    assert "once_server" in compiled_for("once-server")
