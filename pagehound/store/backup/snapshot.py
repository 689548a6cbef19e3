"""Redis's keys as of one instant, as plain commands that every version of it understands."""

from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import IO

import hiredis
from redis import ResponseError

from pagehound.errors import DamagedArchive, Unavailable
from pagehound.store import ledger
from pagehound.store.connection import Client
from pagehound.store.formats import FORMAT_KEY, MIGRATION_LOCK
from pagehound.store.journal import JOURNAL, LEASE, Journal
from pagehound.store.store import DIRECTORY_REVISION, GENERATION

Command = Sequence[bytes]
"""Its name, its one key, and its other arguments."""

_LOCAL = FORMAT_KEY, MIGRATION_LOCK, GENERATION, DIRECTORY_REVISION, LEASE, JOURNAL
LOCAL_KEYS = frozenset(key.encode() for key in (*_LOCAL, *ledger.LOCAL_KEYS))
"""These describe one server rather than the data in it."""

_REPLAYABLE = frozenset(b"DEL HDEL HSET SET SETRANGE UNLINK XADD XDEL ZADD ZREM".split())
_PIECE_BYTES = 2**20
_ENTRIES = 1000


def snapshot(redis: Client, spool: IO[bytes]) -> Iterator[list[Command]]:
    """Commands that rebuild the store as it is when its last key has been read.

    Nothing waits for it. The caller holds the lease; the writes of meanwhile gather in `spool`.
    """
    run = redis.info("server").get("run_id")
    journal = Journal(redis)
    for key in redis.scan_iter("ph:*", count=_ENTRIES):
        if key not in LOCAL_KEYS:
            for commands in _copy(redis, key):
                spool.writelines(journal.take())
                yield commands
    spool.writelines(journal.take())
    journal.close()
    if redis.info("server").get("run_id") != run:
        # A scan's cursor means nothing to another run of the server.
        raise Unavailable("Redis was restarted during the backup. Try again.")
    spool.seek(0)
    for commands in decode(spool):
        yield [command for command in commands if command[1] not in LOCAL_KEYS]


def _copy(redis: Client, key: bytes) -> Iterator[list[Command]]:
    copiers = {b"string": _string, b"hash": _hash, b"zset": _sorted_set, b"stream": _stream}
    kind = redis.type(key)
    return iter(()) if kind == b"none" else copiers[kind](redis, key)


def _string(redis: Client, key: bytes) -> Iterator[list[Command]]:
    for start in count(0, _PIECE_BYTES):
        piece = redis.getrange(key, start, start + _PIECE_BYTES - 1)
        if piece:
            yield [(b"SETRANGE", key, b"%d" % start, piece) if start else (b"SET", key, piece)]
        if len(piece) < _PIECE_BYTES:
            return


def _hash(redis: Client, key: bytes) -> Iterator[list[Command]]:
    cursor, wanted = None, _ENTRIES // 20
    while cursor != 0:
        cursor, entries = redis.hscan(key, cursor or 0, count=wanted)
        if entries:
            yield [(b"HSET", key, *chain.from_iterable(entries.items()))]
            # A value may be a counter or a page's words. Replies are kept to a like size.
            size = sum(map(len, entries.values())) // len(entries) + 1
            wanted = min(_PIECE_BYTES // size + 1, _ENTRIES)


def _sorted_set(redis: Client, key: bytes) -> Iterator[list[Command]]:
    cursor = None
    while cursor != 0:
        cursor, entries = redis.zscan(key, cursor or 0, count=_ENTRIES, score_cast_func=bytes)
        if entries:
            yield [(b"ZADD", key, *(part for entry in entries for part in entry[::-1]))]


def _stream(redis: Client, key: bytes) -> Iterator[list[Command]]:
    try:
        last = redis.xinfo_stream(key)["last-generated-id"]
    except ResponseError:
        if redis.exists(key):
            raise
        return
    at = b"0-0"
    while at != last and (entries := redis.xrange(key, b"(" + at, last, count=_ENTRIES // 4)):
        at = entries[-1][0]
        yield [(b"XADD", key, id, *chain.from_iterable(entry.items())) for id, entry in entries]
    if at != last:
        # Its last entry was deleted. Readers' cursors must still lie before all that will come.
        yield [(b"XADD", key, last, b"-", b"-"), (b"XDEL", key, last)]


def encode(commands: Sequence[Command]) -> bytes:
    return b"".join(hiredis.pack_command(tuple(command)) for command in commands)  # type: ignore[arg-type]


def decode(file: IO[bytes]) -> Iterator[list[Command]]:
    """Refuses any command but a plain write to one of the store's keys."""
    reader = hiredis.Reader(notEnoughData=...)
    while piece := file.read(_PIECE_BYTES):
        reader.feed(piece)
        try:
            commands = list(iter(reader.gets, ...))
        except hiredis.HiredisError:
            raise DamagedArchive("The archive is damaged: a command cannot be read.") from None
        if not all(map(_is_replayable, commands)):
            raise DamagedArchive("The archive holds a command that a restore may not run.")
        yield [part for command in commands for part in _with_one_key(command)]


def _is_replayable(command: object) -> bool:
    if not isinstance(command, list) or len(command) < 2 or set(map(type, command)) != {bytes}:
        return False
    keys = (part[1] for part in _with_one_key(command))
    return command[0] in _REPLAYABLE and all(key.startswith(b"ph:") for key in keys)


def _with_one_key(command: Command) -> list[Command]:
    return [(b"UNLINK", k) for k in command[1:]] if command[0] in (b"DEL", b"UNLINK") else [command]


def replay(redis: Client, commands: Sequence[Command]) -> None:
    pipeline = redis.pipeline(transaction=False)
    for name, *arguments in commands:
        pipeline.execute_command(name.decode(), *arguments)
    for reply in pipeline.execute(raise_on_error=False):
        # A stream refuses an entry of the journal that its copy holds already.
        if isinstance(reply, Exception) and "equal or smaller" not in str(reply):
            raise reply
