"""Node's and Go's clients, each under its own test runner, and Redis's command-line tools."""

import csv
import os
import re
import subprocess
from pathlib import Path

import pytest

from servers import conda_program

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("node", "node --test ioredis.test.js"),
        ("node", "node --test node-redis.test.js"),
        ("node", "node --test redis-semaphore.test.js"),
        ("go", "go test -count=1 -vet=off ."),
    ],
)
def test_client_library(server, pytestconfig, folder, command):
    env = os.environ | {"REDIS_URL": f"redis://127.0.0.1:{server.port}"}
    if pytestconfig.getoption("--against-redis"):
        env["REAL_REDIS"] = "1"
    subprocess.run(command.split(), cwd=HERE / folder, env=env, check=True, timeout=300)


def run_tool(server, name, *words, stdin=""):
    command = [conda_program("redis-server", name), "-h", "127.0.0.1", "-p", str(server.port)]
    result = subprocess.run(
        [*command, *words], input=stdin, capture_output=True, text=True, check=True, timeout=120
    )
    assert result.stderr == ""
    return result.stdout


def test_redis_cli(server):
    assert run_tool(server, "redis-cli", stdin="SET k v EX 300 NX\nGET k\n") == "OK\nv\n"
    assert run_tool(server, "redis-cli", "-3", "--scan") == "k\n"
    assert "errors: 0, replies: 2" in run_tool(
        server, "redis-cli", "--pipe", stdin="INCR n\r\nINCR n\r\n"
    )
    assert run_tool(server, "redis-cli", "EVAL", "return redis.call('get', 'n')", "0") == "2\n"


def test_redis_cli_finds_the_largest_key_of_each_type(server):
    writes = "SET s v\nHSET h f v\nSADD t m\nZADD z 1 m\nRPUSH l e\n"
    run_tool(server, "redis-cli", stdin=writes)
    report = run_tool(server, "redis-cli", "--memkeys")
    sizes = dict(re.findall(r"Biggest +(\w+) found \S+ has (\d+) bytes", report))
    assert sizes.keys() == {"string", "hash", "set", "zset", "list"}
    assert all(int(size) > 0 for size in sizes.values())


def test_redis_benchmark(server):
    words = ["-t", "ping,set,get,incr,mset", "-n", "2000", "--csv"]
    rows = csv.DictReader(run_tool(server, "redis-benchmark", *words).splitlines())
    tests = [row["test"].split()[0] for row in rows]
    assert tests == ["PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "MSET"]
    with server.connect() as client:
        assert client.call("GET", "counter:__rand_int__") == b"2000"
