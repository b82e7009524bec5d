"""Times once-import on one large collection, from Redis to a durable store, verification too."""

import argparse
import os
import subprocess
import tempfile
import time

from servers import BUILD, MEMORY_ONLY, conda_program, once_server, serving

ADD = {
    "set": "'sadd', 'k', name",
    "sorted set": "'zadd', 'k', math.random() * 1e9, name",
    "list": "'rpush', 'k', name",
}


def measure(kind: str, members: int) -> None:
    with (
        tempfile.TemporaryDirectory(dir=BUILD) as old_folder,
        tempfile.TemporaryDirectory(dir=BUILD) as new_folder,
        serving(conda_program("redis-server"), old_folder, MEMORY_ONLY) as old,
        serving(once_server(), new_folder) as new,
        old.connect() as link,
    ):
        fill = f"for i = 1, {members} do local name = 'member:' .. i redis.call({ADD[kind]}) end"
        link.call("EVAL", fill, 0)
        words = [str(BUILD / "bin" / "once-import"), *(f"127.0.0.1:{s.port}" for s in (old, new))]
        start = time.monotonic()
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.monotonic() - start
            output = process.communicate()[0]
        if status != 0 or b"verified 1 keys" not in output:
            raise RuntimeError(output)
    print(f"{kind} of {members:,}: {seconds:.2f} s, {usage.ru_maxrss >> 10} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=1_000_000)
    members = parser.parse_args().members
    for kind in ADD:
        measure(kind, members)


if __name__ == "__main__":
    main()
