"""once-server has its own matcher for Lua's patterns, so it is held against Redis's."""

import random

from servers import MEMORY_ONLY, conda_program, serving

PIECES = r"a b 1 . %a %A %d %s %. [ab] [^a] [a-c] [%d-] * + - ? ( ) () (a*) (.) %1 %2 ^ $ [ ] %"
SCRIPT = """
local subject, pattern, replacement, start = unpack(ARGV)
local function show(...)
  local values = {...}
  for i = 1, select('#', ...) do values[i] = tostring(values[i]):gsub('^user_script:%d+: ', '') end
  return table.concat(values, '|')
end
local function all()
  local found = {}
  for first, second in subject:gmatch(pattern) do found[#found + 1] = show(first, second) end
  return table.concat(found, ',')
end
return {show(pcall(string.find, subject, pattern, start)),
        show(pcall(string.match, subject, pattern)),
        show(pcall(string.gsub, subject, pattern, replacement)),
        show(pcall(all))}
"""


def test_random_patterns_match_as_in_redis(server, tmp_path_factory):
    pieces = [*PIECES.split(), "%b()", "%f[%w]"]
    dice = random.Random(1)
    with (
        serving(conda_program("redis-server"), tmp_path_factory.mktemp("r"), MEMORY_ONLY) as redis,
        redis.connect() as theirs,
        server.connect() as ours,
    ):
        for _ in range(5000):
            words = (
                "".join(dice.choices("aab1 ().", k=dice.randrange(8))),
                "".join(dice.choices(pieces, k=dice.randrange(6))),
                dice.choice(["x", "%0", "<%1>", "%2", "%%", "%", ""]),
                dice.randrange(-4, 10),
            )
            expected = theirs.call("EVAL", SCRIPT, 0, *words)
            assert len(expected) == 4
            assert ours.call("EVAL", SCRIPT, 0, *words) == expected, words
