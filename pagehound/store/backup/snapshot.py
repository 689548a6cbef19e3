"""Redis's keys as of one instant, as plain commands that every version of it understands.

A cluster has no common instant. There each home is taken at an instant of its own, and between
the first and the last of these the directory does not change.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import IO

import hiredis
from redis import ResponseError

from pagehound.errors import Busy, DamagedArchive
from pagehound.store.connection import Client
from pagehound.store.formats import FORMAT_KEY, MIGRATION_LOCK, with_home
from pagehound.store.journal import LEASE, Journals, Lease
from pagehound.store.ledger import LOCAL_NAMES
from pagehound.store.nodes import scan, steady
from pagehound.store.signposts import SIGNPOSTS
from pagehound.store.slots import SHARED, home_of, key_prefix
from pagehound.store.store import COLLECTIONS, DIRECTORY_REVISION, GENERATION

Command = Sequence[bytes]
"""Its name, its one key, and its other arguments."""

_LOCAL_KEYS = {
    with_home(key.encode())
    for key in (FORMAT_KEY, MIGRATION_LOCK, GENERATION, DIRECTORY_REVISION, LEASE)
}
_LOCAL_IN_A_HOME = re.compile(
    rf"ph:{{[^}}]+}}:(journal|jobs:\w+:({'|'.join(LOCAL_NAMES)}))".encode()
)

_ROUNDS = 100
_REPLAYABLE = frozenset(b"DEL HDEL HSET SET SETRANGE UNLINK XADD XDEL ZADD ZREM".split())
_PIECE_BYTES = 2**20
_ENTRIES = 1000


def is_local(key: bytes) -> bool:
    """Whether it describes one installation rather than the data in it."""
    key = with_home(key)
    is_signpost = key.startswith(SIGNPOSTS.encode())
    return is_signpost or key in _LOCAL_KEYS or bool(_LOCAL_IN_A_HOME.fullmatch(key))


def snapshot(redis: Client, lease: Lease, spool: IO[bytes]) -> Iterator[list[Command]]:
    """Commands that rebuild the store as it is when its last key has been read.

    Nothing waits for it. The writes of meanwhile gather in `spool`.
    """
    journals = Journals(redis, lease)
    with steady(redis):
        if redis.is_cluster:
            yield from _copy_cluster(redis, journals, spool)
        else:
            journals.begin([SHARED])
            yield from _copy_keys(redis, None, journals, spool)
    journals.close()
    spool.seek(0)
    for commands in decode(spool):
        yield [command for command in commands if not is_local(command[1])]


def _copy_cluster(redis: Client, journals: Journals, spool: IO[bytes]) -> Iterator[list[Command]]:
    """Each round adds the collections that were created during the one before."""
    copied: set[str] = set()
    for _ in range(_ROUNDS):
        revision, named = redis.get(DIRECTORY_REVISION), redis.hgetall(COLLECTIONS)
        homes = {SHARED, *(found.decode() for found in named.values())} - copied
        journals.begin(homes)
        yield from _copy_keys(redis, homes, journals, spool)
        copied |= homes
        states = redis.pipeline(transaction=False)
        for found in named.values():
            states.exists(key_prefix(found.decode()) + "state")
        # A failover may have left a name that leads nowhere, which a restore would refuse.
        empty = [name for name, exists in zip(named, states.execute(), strict=True) if not exists]
        if redis.get(DIRECTORY_REVISION) == revision:
            spool.write(encode([(b"HDEL", COLLECTIONS.encode(), name) for name in empty]))
            return
    raise Busy("Collections kept being created or changed during the backup. Try again.")


def _copy_keys(
    redis: Client, homes: set[str] | None, journals: Journals, spool: IO[bytes]
) -> Iterator[list[Command]]:
    """Those of `homes`, or all. Many journals are emptied less often than one."""
    keys = chain.from_iterable(scan(redis, "ph:*")) if homes is None or homes else ()
    wanted = (key for key in keys if not is_local(key) and (not homes or home_of(key) in homes))
    for number, commands in enumerate(chain.from_iterable(_copy(redis, key) for key in wanted)):
        if number % len(journals) == 0:
            spool.writelines(journals.take())
        yield commands
    spool.writelines(journals.take())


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
