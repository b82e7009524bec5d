"""The few commands that a library comes down to, so that a failure there is easy to place."""


def test_a_set_tells_a_first_sight_from_a_second(server):
    with server.connect() as link:
        assert [link.call("SADD", "seen", "k1") for _ in range(2)] == [1, 0]


def test_a_release_script_frees_the_lock_and_leaves_a_signal(server):
    release = "redis.call('LPUSH', 'wake', 1) return redis.call('DEL', 'job')"
    with server.connect() as link:
        assert link.call("SET", "job", "a", "NX") == "OK"
        assert link.call("EVAL", release, 0) == 1
        assert link.call("BLPOP", "wake", 0.01) == [b"wake", b"1"]
        assert link.call("SET", "job", "b", "NX") == "OK"


def test_a_script_goes_on_after_the_head_of_a_missing_queue(server):
    join = """local head = redis.call('LINDEX', 'queue', 0)
        local length = redis.call('RPUSH', 'queue', 'a')
        return {tostring(head), length, redis.call('ZADD', 'due', 5, 'a')}"""
    with server.connect() as link:
        assert link.call("EVAL", join, 0) == [b"false", 1, 1]


def test_struct_unpacks_what_it_packed(server):
    with server.connect() as link:
        assert link.call("EVAL", "return struct.unpack('>I2', struct.pack('>I2', 513))", 0) == 513
