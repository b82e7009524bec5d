"""Random commands, good and bad, on few enough keys that they keep meeting each other."""

import itertools
import random
import struct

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
FLOATS = [
    *["inf", "+inf", "-inf", "Infinity", "1e23", "1e21", "-1.5e-7", "1e-310", "0x10", "+1", "1."],
    *[".5", "007", "1E3", "1.7976931348623157e308", str(2**62), str(2**63), "0." + "3" * 30],
    *["", " 1", "1 ", "x", "nan", "1e400", "1e-400", "1e5000", "+-1", ".", "1e", "1\x00", "1.2.3"],
]
# Each type mostly has keys of its own, or nearly every command would get WRONGTYPE.
HASHES, LISTS, SETS, ZSETS = ([kind, f"{kind}:{UUID}"] for kind in ("h", "l", "s", "z"))
# Short enough for the encodings that Redis gives to small collections.
MEMBERS = ["a", "b", "ab", "", "1", "-7", "007", "\x00\r\n", "\xff", UUID]
PATTERNS = ["*", "a*", "?", "[ab]", "[^a]", "[b-a]*", "*b", "\\a", "[a", "token:*-*", "a\\", "[]"]
CHANNELS = ["a", "ab", "news", "\x00\r\n"]
SCRIPTS = [
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0",
    "return {redis.pcall('incr', KEYS[1]), redis.pcall('getset', ARGV[2], ARGV[1])}",
    "redis.call('set', KEYS[1], ARGV[1]) redis.call('publish', 'news', ARGV[1]) "
    "return redis.pcall('hincrby', ARGV[2], 'f', 1)",
]
# Runs its arguments as a command.
RELAYS = [f"redis.setresp({version}) return redis.pcall(unpack(ARGV))" for version in (2, 3)]
# The servers pop different members, so this puts them back and tells only what must agree.
POP_AND_RESTORE = """
    local popped = redis.pcall('spop', KEYS[1], unpack(ARGV))
    if not popped or popped.err then return popped end
    if type(popped) == 'string' then popped = {popped} end
    local left = redis.call('scard', KEYS[1])
    return {#popped, left, #popped > 0 and redis.call('sadd', KEYS[1], unpack(popped))}"""

# Each lower-case word stands for one or more words from the method of that name. [A|B] is any
# number of those options, in any order.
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
    "APPEND key value",
    "INCRBYFLOAT key real",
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
    "TOUCH key [key]",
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
    "SCAN 0 COUNT 1000000 [MATCH pattern|TYPE STRING|TYPE HASH|TYPE LIST|TYPE SET|TYPE ZSET]",
    "DBSIZE",
    *["EVAL script 1 key value key"] * 3,
    "PUBLISH channel value",
    "PING [value]",
    "ECHO value",
]
RANGE_OPTIONS = "WITHSCORES|WITHSCORES|LIMIT count count"
COLLECTIONS = [
    *["HSET hash_key field value [field value]"] * 2,
    "HMSET hash_key field value [field value]",
    "HSETNX hash_key field value",
    "HGET hash_key field",
    "HMGET hash_key field [field]",
    "HGETALL hash_key",
    "HKEYS hash_key",
    "HVALS hash_key",
    "HLEN hash_key",
    "HSTRLEN hash_key field",
    "HEXISTS hash_key field",
    "HINCRBY hash_key field number",
    *["HINCRBYFLOAT hash_key field real"] * 2,
    "HDEL hash_key field [field]",
    "HSET hash_key scored_members",
    "HSCAN hash_key 0 COUNT 1000000 [MATCH pattern|NOVALUES|TYPE HASH|COUNT 0]",
    *["LPUSH list_key members", "RPUSH list_key members"] * 2,
    "LPOP list_key [count]",
    "RPOP list_key [count]",
    # Inside a script these never wait. test_blocking_pops.py compares the pops that do.
    "EVAL relay 0 BLPOP list_key [list_key] 0",
    "EVAL relay 0 BRPOP list_key [list_key] 0",
    "LLEN list_key",
    "LINDEX list_key index",
    "LRANGE list_key index index",
    "LRANGE list_key 0 -1",
    "LREM list_key index member",
    "LSET list_key index member",
    "LTRIM list_key index index",
    *["SADD set_key members"] * 3,
    "SREM set_key members",
    "SISMEMBER set_key member",
    "SMISMEMBER set_key members",
    "SCARD set_key",
    "SMEMBERS set_key",
    "SSCAN set_key 0 COUNT 1000000 [MATCH pattern|NOVALUES|COUNT X]",
    "SPOP set_key all_or_none",
    "EVAL pop_and_restore 1 set_key [count]",
    # This set has one member at most, so both servers pop the same one.
    "SADD SINGLE M",
    "SPOP SINGLE [count]",
    *["ZADD zset_key scored_members"] * 3,
    *["ZADD zset_key [NX|XX|GT|LT|CH|CH] scored_members"] * 2,
    *["ZADD zset_key [NX|XX|GT|LT|CH] INCR score member"] * 2,
    "ZINCRBY zset_key score member",
    "ZREM zset_key members",
    "ZSCORE zset_key member",
    "ZMSCORE zset_key members",
    "ZCARD zset_key",
    "ZCOUNT zset_key bound bound",
    "ZRANK zset_key member [WITHSCORE]",
    "ZREVRANK zset_key member [WITHSCORE]",
    "ZRANGE zset_key 0 -1 WITHSCORES",
    f"ZRANGE zset_key index index [REV|{RANGE_OPTIONS}]",
    *[f"ZRANGE zset_key bound bound BYSCORE [REV|REV|BYLEX|{RANGE_OPTIONS}]"] * 2,
    f"ZRANGE zset_key - + BYLEX [BYSCORE|{RANGE_OPTIONS}]",
    f"ZREVRANGE zset_key index index [REV|{RANGE_OPTIONS}]",
    f"ZRANGEBYSCORE zset_key bound bound [REV|{RANGE_OPTIONS}]",
    f"ZREVRANGEBYSCORE zset_key bound bound [BYSCORE|{RANGE_OPTIONS}]",
    "ZREMRANGEBYSCORE zset_key bound bound",
    "ZREMRANGEBYRANK zset_key index index",
    "ZPOPMIN zset_key [count]",
    "ZPOPMAX zset_key [count]",
    "ZSCAN zset_key 0 COUNT 1000000 [MATCH pattern|NOVALUES]",
    # A range of names means something only where all the scores are equal.
    "ZADD LEVEL level_members",
    *["ZRANGE LEVEL name_bound name_bound BYLEX [REV|LIMIT count count]"] * 2,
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
    "SCAN 0 NOVALUES",
    "SSCAN set_key value COUNT 0",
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
    """With `large`, collections outgrow the compact encodings of both servers."""

    def __init__(self, seed: int, *, large: bool = False) -> None:
        self.random = random.Random(seed)
        self._large = large
        self._steps = itertools.count(1)

    def for_store(self) -> list[str]:
        [group] = self.random.choices([STORE, COLLECTIONS, TRANSACTIONS, RARE], [38, 50, 10, 2])
        words = self._fill(self.random.choice(group))
        # Pages differ, as do popped members and the wording of Lua's errors.
        fragile = words[0].endswith(("SCAN", "EVAL", "SPOP")) or {"SINGLE", "LEVEL"} & {*words}
        if not fragile and self.random.random() < 0.08:
            words = self._damage(words)
        if group is COLLECTIONS and words[0] != "EVAL" and self.random.random() < 0.2:
            return ["EVAL", self.relay(), "0", *words]
        return words

    def watched(self) -> list[list[str]]:
        """A pipeline whose EXEC shows whether a command counts as a change of its key."""
        words = self._fill(self.random.choice(STORE + COLLECTIONS))
        return [["DISCARD"], ["WATCH", *words[1:2]], words, ["MULTI"], ["EXEC"]]

    def on_collection(self, key: str) -> list[str]:
        templates = [template for template in COLLECTIONS if template.split()[1].endswith("_key")]
        name, _, *rest = self._fill(self.random.choice(templates))
        return [name, key, *rest]

    def for_listener(self) -> list[str]:
        return self._fill(self.random.choice(LISTENER))

    def _fill(self, template: str) -> list[str]:
        before, _, rest = template.partition(" [")
        options, _, after = rest.partition("]")
        names = before.split()
        for _ in range(self.random.choice([0, 1, 1, 1, 2, 3]) if options else 0):
            names += self.random.choice(options.split("|")).split()
        words: list[str] = []
        for name in names + after.split():
            filled = getattr(self, name)() if name.islower() else name
            words += [filled] if isinstance(filled, str) else filled
        return words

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

    def _mostly(self, good: object, others: list[str]) -> str:
        return str(good) if self.random.random() < 0.85 else self.random.choice(others)

    def _ttl(self, unit: int) -> str:
        # Multiplying by a prime shuffles the steps, so that GT and LT go both ways.
        steps = next(self._steps) * 7919 % 100_003
        return self._mostly(steps * TTL_STEP_SECONDS * unit, ["0", "-1", *EXTREMES, *NOT_NUMBERS])

    def relay(self) -> str:
        return self.random.choice(RELAYS)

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
        return self._mostly(self.random.choice(KEYS), HASHES + LISTS + SETS + ZSETS)

    def _key_among(self, own: list[str]) -> str:
        return self.random.choice(own) if self.random.random() < 0.9 else self.key()

    def hash_key(self) -> str:
        return self._key_among(HASHES)

    def list_key(self) -> str:
        return self._key_among(LISTS)

    def set_key(self) -> str:
        return self._key_among(SETS)

    def zset_key(self) -> str:
        return self._key_among(ZSETS)

    def member(self) -> str:
        if not self._large or self.random.random() < 0.3:
            return self.random.choice(MEMBERS)
        if self.random.random() < 0.005:
            return "m" * self.random.choice([65, 300, 9000])
        return self.random.choice(["", "m"]) + str(self.random.randrange(400))

    def members(self) -> list[str]:
        many = self._large and self.random.random() < 0.15
        return [self.member() for _ in range(self.random.randint(1, 400 if many else 3))]

    def scored_members(self) -> list[str]:
        members = self.members()
        score = self.score if len(members) <= 3 else self._good_float
        return [word for member in members for word in (score(), member)]

    def level_members(self) -> list[str]:
        return [word for member in self.members() for word in ("7", member)]

    def index(self) -> str:
        most = self.random.choice([2, 8, 500 if self._large else 8])
        return self._mostly(self.random.randint(-most, most), [*EXTREMES * 3, *NOT_NUMBERS])

    def count(self) -> str:
        most = self.random.choice([2, 4, 200 if self._large else 4])
        return self._mostly(self.random.randint(0, most), ["-1"] * 6 + EXTREMES + NOT_NUMBERS)

    def all_or_none(self) -> str:
        return self.random.choice(["0", "0", "-1", "x", "1000000", EXTREMES[0]])

    def _good_float(self) -> str:
        match self.random.randrange(8):
            case 0:
                return repr(self.random.uniform(-5, 5))
            case 1:
                return f"{self.random.uniform(1.7e9, 1.9e9):.{self.random.randrange(8)}f}"
            case 2:
                [number] = struct.unpack("d", struct.pack("Q", self.random.getrandbits(62) * 2))
                return repr(number) if number < 1e300 else "1"
        return str(self.random.randint(-10, 10) / 2)

    def real(self) -> str:
        return self._mostly(self._good_float(), [*FLOATS, "-0"])

    def score(self) -> str:
        # Redis keeps the sign of a zero only in its large encoding.
        return self._mostly(self._good_float(), FLOATS if self._large else [*FLOATS, "-0"])

    def bound(self) -> str:
        number = self.random.choice(["-inf", "+inf", self.real(), self.real(), self.real()])
        return self.random.choice(["", "", "("]) + number

    def name_bound(self) -> str:
        return self._mostly(self.random.choice("[(") + self.member(), [*"-+-+a", "", "+a"])

    def pop_and_restore(self) -> str:
        return POP_AND_RESTORE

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
