"""Lua's struct library, on seeded random formats, against that of a real Redis."""

import random
import re

import pytest

from servers import MEMORY_ONLY, conda_program, once_server, serving
from wire import Error

CASES = 3000
# Redis reads a signed integer of 0 bytes or more than 8 with an undefined shift.
INTEGERS = [*"bBhHlLTiI", *(f"i{n}" for n in range(1, 9)), *(f"I{n}" for n in (0, 1, 3, 8, 9, 32))]
CONTROLS = [*"<> x!", "!1", "!2", "!4", "!16"]
TEXTS = ["s", "c", "c0", "c2", "c5", "Bc0"]
BAD = ["!3", "!0", "I33", "c2147483648", "q", "?", "\0"]
NUMBERS = [0, 1, -1, 2, 127, 128, -129, 513, 65536, 2**31, 2**53, -(2**63), 2**63, 1.75, -0.5, 1e10]
STRINGS = ["", "a", "hello", "a\0b", "\xff\xfe", "3", "a longer text"]

# Numbers come back as their bytes, so that no digit is lost. The sign of a NaN is not compared.
SHOW = """local function show(...)
  local shown = {...}
  for i, value in ipairs(shown) do
    if type(value) == 'number' then shown[i] = {value ~= value or struct.pack('>d', value)} end
  end
  return shown
end """
PACK = """local values = {}
for i = 2, #ARGV do values[i - 1] = tonumber(ARGV[i]) or ARGV[i] end
return show(struct.pack(ARGV[1], unpack(values)))"""
UNPACK = "return show(struct.unpack(ARGV[1], ARGV[2], tonumber(ARGV[3])))"
SIZE = "return show(struct.size(ARGV[1]))"


@pytest.fixture(scope="module")
def agreed(tmp_path_factory):
    """Runs a script on both servers, and returns the reply that they must share."""
    with (
        serving(once_server(), tmp_path_factory.mktemp("once"), MEMORY_ONLY) as ours,
        serving(conda_program("redis-server"), tmp_path_factory.mktemp("r"), MEMORY_ONLY) as redis,
        ours.connect() as our_link,
        redis.connect() as redis_link,
    ):

        def run(script, *arguments):
            words = [a if isinstance(a, bytes) else str(a).encode("latin-1") for a in arguments]
            reply = our_link.call("EVAL", SHOW + script, 0, *words)
            assert reply == redis_link.call("EVAL", SHOW + script, 0, *words), (script, words)
            return reply

        yield run


def values_for(rng, options):
    for option in options:
        if option in INTEGERS or option in ("f", "d"):
            yield rng.choice(NUMBERS)
        elif option in TEXTS:
            text = rng.choice(STRINGS)
            yield from (len(text), text) if option == "Bc0" else (text,)


def test_random_formats(agreed):
    rng = random.Random(1)
    good = [*INTEGERS, *CONTROLS, *TEXTS, "f", "d"]
    round_trips = 0
    for _ in range(CASES):
        options = rng.choices(good + BAD if rng.random() < 0.2 else good, k=rng.randrange(7))
        form, values = "".join(options), list(values_for(rng, options))
        if rng.random() < 0.1:
            values = rng.choices(NUMBERS + STRINGS, k=rng.randrange(4))
        agreed(SIZE, form)
        packed = agreed(PACK, form, *values)
        # A "c0" after any other number could meet a size that C cannot convert.
        if re.search("(?<!B)c0", form):
            continue
        if not isinstance(packed, Error):
            round_trips += not isinstance(agreed(UNPACK, form, packed[0]), Error)
        agreed(UNPACK, form, rng.randbytes(rng.randrange(48)), rng.randrange(-1, 6))
    assert round_trips > CASES / 2


@pytest.mark.parametrize(
    "call",
    [
        "struct.pack()",
        "struct.pack('b', {})",
        "struct.pack('b', '12')",
        "struct.unpack('b')",
        "struct.unpack('c0', '3')",
        "struct.unpack('sc0', '2\\0ab')",
        "struct.unpack('bc0', '\\255ab')",
        "struct.unpack('', '', 9)",
        "struct.size({})",
        "struct.size('c2147483647c2147483647')",
        "struct.unpack('Bc0I', struct.pack('Bc0I', 2, 'id', 7))",
    ],
)
def test_edge_cases(agreed, call):
    agreed(f"return show({call})")
