"""A copy that is taken while the keys change must equal the keys at one instant."""

import io
import random

import pytest

from pagehound.errors import Unavailable
from pagehound.store.backup import snapshot as snapshots
from pagehound.store.backup.snapshot import replay, snapshot
from pagehound.store.journal import JOURNAL, Journals, leased
from pagehound.store.transaction import Transaction
from tests.operations.states import keys

_DROP_LAST = """
local id = redis.call('HGET', ARGV[first], 'last')
if id then redis.call('XDEL', ARGV[last], id) end
"""
_APPEND = "redis.call('HSET', ARGV[first], 'last', redis.call('XADD', ARGV[last], '*', 'a', '*'))"


def scribble(redis, chance, writes):
    transaction, prefix = Transaction(redis), f"ph:{{c{chance.randrange(3)}}}:"
    for _ in range(writes):
        field = chance.randrange(1500)
        data = chance.randbytes(chance.randrange(1, 90))
        commands = {
            ("HSET", prefix + "hash", field, data): 40,
            ("HDEL", prefix + "hash", field): 10,
            ("HINCRBY", prefix + "counts", field % 5, chance.randint(-(10**10), 10**10)): 10,
            ("ZADD", prefix + "times", chance.random() * 2e9, field): 30,
            ("ZREM", prefix + "times", field): 10,
            ("SETRANGE", prefix + "column", field, data): 10,
            ("SET", prefix + "column", data * 20): 1,
            ("XADD", prefix + "log", "MAXLEN", "~", 10**5, "0-*", "rows", data): 20,
            ("UNLINK", prefix + chance.choice(["hash", "times", "column", "log"]), "ph:x"): 0.1,
        }
        transaction.do(*chance.choices(list(commands), list(commands.values()))[0])
    transaction.call(chance.choice([_APPEND, _DROP_LAST]), prefix + "places", prefix + "events")
    transaction.commit()


@pytest.mark.parametrize("seed", range(2))
def test_writes_during_a_copy_are_all_in_it(redis, monkeypatch, seed):
    monkeypatch.setattr(snapshots, "_ENTRIES", 40)
    monkeypatch.setattr(snapshots, "_PIECE_BYTES", 500)
    chance, copied, rounds = random.Random(seed), [], 0
    for _ in range(40):
        scribble(redis, chance, 100)
    with leased(redis) as lease:
        for commands in snapshot(redis, lease, io.BytesIO()):
            copied += commands
            if redis.exists(JOURNAL):
                assert redis.xlen(JOURNAL) < 50
                scribble(redis, chance, 10)
                rounds += 1
    wanted = keys(redis)
    redis.flushall()
    replay(redis, copied)
    assert rounds > 50
    assert keys(redis) == wanted


def test_a_stream_whose_events_were_all_deleted_keeps_its_place(redis):
    redis.xdel("ph:{c0}:events", redis.xadd("ph:{c0}:events", {"a": "b"}, "99999999999999-7"))
    with leased(redis) as lease:
        copied = [
            command for commands in snapshot(redis, lease, io.BytesIO()) for command in commands
        ]
    redis.flushall()
    replay(redis, copied)
    assert redis.xlen("ph:{c0}:events") == 0
    assert redis.xadd("ph:{c0}:events", {"a": "b"}) == b"99999999999999-8"


@pytest.mark.parametrize("succeeded", [False, True])
def test_a_copy_whose_journal_ran_out_fails(redis, succeeded):
    scribble(redis, random.Random(0), 100)
    with leased(redis) as lease:
        copying = snapshot(redis, lease, io.BytesIO())
        next(copying)
        redis.delete(JOURNAL)
        if succeeded:
            Journals(redis, lease).begin(["c0"])
        with pytest.raises(Unavailable, match="ran out"):
            list(copying)


def test_writes_are_not_recorded_without_a_backup(redis):
    scribble(redis, random.Random(0), 100)
    assert not redis.exists(JOURNAL)
