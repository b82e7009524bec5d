"""Starts the Java programs of the tests."""

from pathlib import Path


def java_command(target: Path, main_class: str, *arguments: str) -> list[str]:
    """`target` is a folder in which Maven has left `classes` and the file `classpath`."""
    class_path = f"{target / 'classes'}:{(target / 'classpath').read_text()}"
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return ["java", *quick_start, "-cp", class_path, main_class, *arguments]
