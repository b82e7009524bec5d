"""The check of the layers, on small trees."""

import pytest
from layers import faults

HEADERS = ["base", "table", "engine", "resp/commands", "programs/one", "programs/two"]


def faults_with(root, path, line):
    files = {f"src/{folder}/a.h": "" for folder in HEADERS} | {"include/once/a.h": "", path: line}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return list(faults(root))


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("src/engine/b.cc", '#include "table/a.h"'),
        ("src/base/b.cc", '#include "once/a.h"'),
        ("src/resp/b.cc", '#include "resp/commands/a.h"'),
        ("src/programs/one/b.cc", '#include "programs/one/a.h"'),
        ("src/durable/b.cc", "engine.table().shards();"),
        ("src/resp/b.cc", "command_table();  // Not table()."),
    ],
)
def test_what_the_layers_allow_passes(tmp_path, path, line):
    assert faults_with(tmp_path, path, line) == []


@pytest.mark.parametrize(
    ("path", "line", "reason"),
    [
        ("src/base/b.cc", '#include "engine/a.h"', "base may not include from engine"),
        ("src/base/b.cc", '#include "../engine/a.h"', "base may not include from engine"),
        ("src/base/b.cc", "#include <engine/a.h>", "base may not include from engine"),
        ("src/journal/b.h", '#include "table/a.h"', "journal may not include from table"),
        ("src/programs/one/b.cc", '#include "programs/two/a.h"', "from programs/two"),
        ("include/once/b.h", '#include "base/a.h"', "a public header"),
        ("src/resp/b.cc", "engine->table().shards();", "may call table()"),
        ("src/engine/b.h", "absl::flat_hash_map<int, int> a;", "use a standard container"),
        ("src/new/b.cc", "", "needs a place in LAYERS"),
    ],
)
def test_what_the_layers_forbid_is_reported_with_its_file(tmp_path, path, line, reason):
    (fault,) = faults_with(tmp_path, path, line)
    assert fault.startswith(path)
    assert reason in fault
