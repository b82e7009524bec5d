"""Runs the C++ behaviour suite against real servers. ctest runs it on the other stores."""

import os
import subprocess

from deployments import cluster, program, url, valkey
from servers import once_server, serving


def run_suite(address, tests):
    result = subprocess.run(
        [program("remote_test"), f"--gtest_filter={tests}", "--gtest_brief=1"],
        env={**os.environ, "ONCE_TEST_URLS": address},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout
    assert "PASSED  ] 0 tests" not in result.stdout


def test_a_durable_once_server(tmp_path):
    with serving(once_server(), tmp_path) as server:
        run_suite(url(server), "Each/*")


def test_a_valkey():
    with valkey() as server:
        run_suite(url(server), "Each/*")


def test_a_cluster_with_replicas():
    # The network tests need a lone server to stand in front of.
    with cluster() as nodes:
        run_suite(url(nodes.replicas[0]), "Each/*Behaviour.*")
