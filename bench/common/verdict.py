"""Runs a benchmark program that holds its own figures to a target."""

import subprocess

from deployments import program


def missed_target(name: str, *arguments: object) -> bool:
    """Exit code 1 means a missed target. Any other failure, such as a wrong result, raises."""
    result = subprocess.run([program(name), *map(str, arguments)], check=False)
    if result.returncode != 1:
        result.check_returncode()
    return result.returncode == 1
