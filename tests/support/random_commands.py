"""Random commands, good and bad, on few enough keys that they keep meeting each other."""

import itertools
import random

# Absolute deadlines start here, and relative ones stay well short of it.
FAR_SECONDS = 4_000_000_000
# Every relative deadline is a different multiple of this, so no reply depends on a clock's tick.
TTL_STEP_SECONDS = 1000

UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
DIGEST_OF_V = "f7042be43fb80714"
KEYS = ["a", "b", "ab", "", "k\x00\r\n\xff", f"token:{UUID}", f"token:{UUID.upper()}", "x" * 300]
VALUES = ["v", "v", "", "1", "-7", "007", UUID, UUID.upper(), "\x00\r\n", "y" * 60, "z" * 5000]
EXTREMES = [str(2**63 - 1), str(-(2**63))]
NOT_NUMBERS = ["", "x", "1.5", "+1", " 1", "01", "-0", str(2**63)]
PATTERNS = ["*", "a*", "?", "[ab]", "[^a]", "[b-a]*", "*b", "\\a", "[a", "token:*-*", "a\\", "[]"]
CHANNELS = ["a", "ab", "news", "\x00\r\n"]
SCRIPTS = [
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0",
    "return {redis.pcall('incr', KEYS[1]), redis.pcall('getset', ARGV[2], ARGV[1])}",
    "redis.call('set', KEYS[1], ARGV[1]) redis.call('publish', 'news', ARGV[1]) "
    "return redis.pcall('hincrby', ARGV[2], 'f', 1)",
]

# Each lower-case word stands for a value from the method of that name. [A|B] is any number of
# those options, in any order.
EXPIRY = "EX seconds|PX ms|EXAT at_seconds|PXAT at_ms"
STORE = [
    *["SET key value"] * 3,
    *[f"SET key value [NX|XX|GET|KEEPTTL|{EXPIRY}]"] * 4,
    *[f"SET key value [IFEQ value|IFNE value|IFDEQ digest|IFDNE digest|NX|XX|GET|{EXPIRY}]"] * 2,
    "SETNX key value",
    "SETEX key seconds value",
    "PSETEX key ms value",
    *["GET key"] * 3,
    "GETDEL key",
    f"GETEX key [PERSIST|{EXPIRY}]",
    "GETSET key value",
    "GETRANGE key number number",
    "STRLEN key",
    "MGET key [key]",
    "MSET key value [key value]",
    "MSETNX key value [key value]",
    "INCR key",
    "DECR key",
    "INCRBY key number",
    "DECRBY key number",
    "DELEX key [IFEQ value|IFNE value|IFDEQ digest|IFDNE digest]",
    "DELEX key IFEQ value",
    "DIGEST key",
    "DEL key [key]",
    "UNLINK key",
    "EXISTS key [key]",
    "TYPE key",
    "RENAME key key",
    "RENAMENX key key",
    "EXPIRE key seconds [NX|XX|GT|LT]",
    "PEXPIRE key ms [NX|XX|GT|LT]",
    "EXPIREAT key at_seconds [NX|XX|GT|LT]",
    "PEXPIREAT key at_ms [NX|XX|GT|LT]",
    "TTL key",
    "PTTL key",
    "EXPIRETIME key",
    "PEXPIRETIME key",
    "PERSIST key",
    "KEYS pattern",
    "SCAN 0 COUNT 1000000 [MATCH pattern|TYPE STRING|TYPE HASH|TYPE LIST]",
    "DBSIZE",
    *["HSET key field value [field value]"] * 2,
    "HMSET key field value [field value]",
    "HSETNX key field value",
    "HGET key field",
    "HMGET key field [field]",
    "HGETALL key",
    "HKEYS key",
    "HLEN key",
    "HEXISTS key field",
    "HINCRBY key field number",
    "HDEL key field [field]",
    *["EVAL script 1 key value key"] * 3,
    "PUBLISH channel value",
    "PING [value]",
    "ECHO value",
]
TRANSACTIONS = ["MULTI", "MULTI", "EXEC", "EXEC", "EXEC", "DISCARD", "WATCH key [key]", "UNWATCH"]
RARE = [
    "FLUSHDB [SYNC|ASYNC]",
    "FLUSHALL [SYNC|ASYNC]",
    "SELECT database",
    "SELECT 0",
    "HELLO [2|3|4|SETNAME label|AUTH user value]",
    "AUTH user [value]",
    "RESET",
    "CLIENT SETNAME label",
    "CLIENT GETNAME",
    "CLIENT SETINFO [LIB-NAME label|LIB-VER label]",
    "CLIENT field",
    "SCAN value COUNT 0",
    "NOSUCH [value]",
]
LISTENER = [
    "SUBSCRIBE channel [channel]",
    "UNSUBSCRIBE channel [channel]",
    "PSUBSCRIBE ?* [?*]",
    "PUNSUBSCRIBE [?*|OTHER]",
    "PING [value]",
    "GET key",
    "NOSUCH",
]


class Commands:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self._steps = itertools.count(1)

    def for_store(self) -> list[str]:
        [group] = self.random.choices([STORE, TRANSACTIONS, RARE], [84, 12, 4])
        words = self._fill(self.random.choice(group))
        # Pages differ, and so does the wording of Lua's errors.
        intact = words[0] in ("SCAN", "EVAL") or self.random.random() > 0.08
        return words if intact else self._damage(words)

    def for_listener(self) -> list[str]:
        return self._fill(self.random.choice(LISTENER))

    def _fill(self, template: str) -> list[str]:
        fixed, _, options = template.removesuffix("]").partition(" [")
        names = fixed.split()
        for _ in range(self.random.choice([0, 1, 1, 1, 2, 3]) if options else 0):
            names += self.random.choice(options.split("|")).split()
        return [getattr(self, name)() if name.islower() else name for name in names]

    def _damage(self, words: list[str]) -> list[str]:
        match self.random.randrange(4):
            case 0:
                return words[: max(1, len(words) - 1)]
            case 1:
                return [*words, "extra"]
            case 2 if len(words) > 1:
                words[self.random.randrange(1, len(words))] = "wrong"
                return words
        return [words[0].capitalize(), *(w.lower() if w.isalpha() else w for w in words[1:])]

    def _mostly(self, good: int, others: list[str]) -> str:
        return str(good) if self.random.random() < 0.85 else self.random.choice(others)

    def _ttl(self, unit: int) -> str:
        # Multiplying by a prime shuffles the steps, so that GT and LT go both ways.
        steps = next(self._steps) * 7919 % 100_003
        return self._mostly(steps * TTL_STEP_SECONDS * unit, ["0", "-1", *EXTREMES, *NOT_NUMBERS])

    def seconds(self) -> str:
        return self._ttl(1)

    def ms(self) -> str:
        return self._ttl(1000)

    def at_seconds(self) -> str:
        others = ["0", "-1", "1", "1000", *EXTREMES, *NOT_NUMBERS]
        return self._mostly(FAR_SECONDS + self.random.randrange(3), others)

    def at_ms(self) -> str:
        others = ["0", "-1", "1", "1000", EXTREMES[1], *NOT_NUMBERS]
        return self._mostly(FAR_SECONDS * 1000 + self.random.randrange(5) * 250, others)

    def number(self) -> str:
        return self._mostly(self.random.randint(-40, 40), [*EXTREMES * 3, *NOT_NUMBERS])

    def database(self) -> str:
        return self._mostly(self.random.choice([0, 0, 15]), ["16", "-1", *EXTREMES, *NOT_NUMBERS])

    def key(self) -> str:
        return self.random.choice(KEYS)

    def value(self) -> str:
        return self.random.choice(VALUES + EXTREMES)

    def script(self) -> str:
        return self.random.choice(SCRIPTS)

    def user(self) -> str:
        return "default"

    def label(self) -> str:
        return self.random.choice(["", "worker", "a b", "\xff"])

    def field(self) -> str:
        return self.random.choice(["f", "g", "", "\x00\r\n", UUID])

    def digest(self) -> str:
        return self.random.choice([DIGEST_OF_V, DIGEST_OF_V.upper(), "0" * 16, "z" * 16, "short"])

    def pattern(self) -> str:
        return self.random.choice(PATTERNS)

    def channel(self) -> str:
        return self.random.choice(CHANNELS)
