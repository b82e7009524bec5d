"""Checks that the includes of src/ point one way, that only the engine reaches the table, and that
nothing uses a hash table of Abseil's."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The folders of src/, lowest first. A file may include from its own folder, from any folder on an
# earlier line, and from include/once. Each folder in programs/ counts as a folder of its own.
LAYERS = (
    ("base",),
    ("table", "journal"),
    ("rules",),
    ("engine",),
    ("durable",),
    ("api",),
    ("testing",),
    ("resp",),
    ("server",),
    ("http",),
    ("remote",),
    ("share",),
    ("programs", "jni"),
)
# Every other folder reaches entries through a Transaction or one of the engine's shortcuts.
MAY_CALL_TABLE = ("table", "engine", "durable")

HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer}
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')
TABLE_CALL = re.compile(r"\btable\(\)")
ABSEIL_TABLE = re.compile(r"\babsl::(flat|node)_hash_")


def home(path: Path) -> tuple[str, ...]:
    """The folder that a file belongs to, given its path from src/."""
    return path.parts[:2] if path.parts[0] == "programs" else path.parts[:1]


def included_home(src: Path, file: Path, name: str) -> tuple[str, ...] | None:
    """The folder of the header that `file` includes as `name`, or None if it is not in src/."""
    for folder in (file.parent, src):
        header = Path(os.path.normpath(folder / name))
        if header.is_file() and header.is_relative_to(src):
            return home(header.relative_to(src))
    return None


def faults_of_line(src: Path, file: Path, line: str) -> Iterator[str]:
    ours = home(file.relative_to(src)) if file.is_relative_to(src) else None
    code = line.partition("//")[0]
    if ABSEIL_TABLE.search(code):
        yield "use a standard container, since Abseil's is corrupt once it has failed to grow"
    if TABLE_CALL.search(code) and not (ours and ours[0] in MAY_CALL_TABLE):
        yield f"only {', '.join(MAY_CALL_TABLE)} may call table()"
    include = INCLUDE.match(line)
    theirs = included_home(src, file, include[1]) if include else None
    if theirs is None or theirs == ours:
        return
    if ours is None:
        yield "a public header may not include from src/"
    elif HEIGHT.get(theirs[0], len(LAYERS)) >= HEIGHT[ours[0]]:
        yield f"{'/'.join(ours)} may not include from {'/'.join(theirs)}"


def faults(root: Path) -> Iterator[str]:
    src = root / "src"
    for file in sorted([*src.rglob("*.h"), *src.rglob("*.cc"), *root.glob("include/**/*.h")]):
        name = file.relative_to(root)
        if file.is_relative_to(src) and name.parts[1] not in HEIGHT:
            yield f"{name}: its folder needs a place in LAYERS, in .ci/layers.py"
            continue
        for number, line in enumerate(file.read_text().splitlines(), start=1):
            for fault in faults_of_line(src, file, line):
                yield f"{name}:{number}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parents[1])) or None)
