"""A value for each row: new ones loose in Redis, the rest in packs among the blobs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from pagehound.errors import Busy, NotFound
from pagehound.jobs.types import FileKind
from pagehound.store.blobs import Blobs
from pagehound.store.collection import Collection
from pagehound.store.sealed_files import SealedFiles
from pagehound.store.transaction import Transaction

_ERASED = b"-"
_WHOLE_PACK_FROM = 32
"""With this many rows wanted from a pack, one read of all of it is the quicker way."""
_REMOTE_READS_AT_ONCE = 32
_ROWS_A_COMMAND = 1000


class PackFormat(NamedTuple):
    kind: FileKind
    loose_key: str
    rows: int
    """Pack `n` holds the rows from `n * rows` on."""
    join: Callable[[Sequence[bytes]], bytes]
    """From a value for each row, empty for none, to the pack."""
    split: Callable[[bytes], list[bytes]]
    read_one: Callable[[Blobs, str, int], bytes]
    """The value at a place in the pack of that name."""


class Packs:
    """A row without a value reads as empty."""

    def __init__(self, collection: Collection, pack_format: PackFormat) -> None:
        self._collection, self._format = collection, pack_format
        self._redis, self._blobs = collection.redis, collection.store.blobs
        self._loose = collection.prefix + pack_format.loose_key
        self.files = SealedFiles(collection, pack_format.kind)

    def stage(self, transaction: Transaction, row: int, value: bytes) -> None:
        transaction.do("HSET", self._loose, row, value)

    def stage_erasure(self, transaction: Transaction, rows: Iterable[int]) -> None:
        for row in rows:
            self.stage(transaction, row, _ERASED)

    def loose_count(self) -> int:
        return int(self._redis.hlen(self._loose))

    def read(self, rows: Sequence[int]) -> list[bytes]:
        spans = range(0, len(rows), _ROWS_A_COMMAND)
        return [value for at in spans for value in self._read(rows[at : at + _ROWS_A_COMMAND])]

    def pack(self, *, but_newest: bool = False) -> Iterator[int]:
        """Move loose values into their packs, and yield the number of each that is done.

        `but_newest` leaves a pack that is still filling, unless it exists already.
        """
        rows = defaultdict(list)
        for row in map(int, self._redis.hkeys(self._loose)):
            rows[row // self._format.rows].append(row)
        for number in sorted(rows):
            if not but_newest or number != max(rows) or self._redis.hexists(self.files.key, number):
                self._rewrite(number, rows[number])
                yield number

    def put(self, number: int, values: Mapping[int, bytes]) -> None:
        """Write values, by row, straight into their pack."""
        self._rewrite(number, [], values)

    def _read(self, rows: Sequence[int]) -> list[bytes]:
        size = self._format.rows
        numbers = list({int(row) // size for row in rows})
        # In this order, a row that is packed between the two commands is found either way.
        pipeline = self._redis.pipeline(transaction=False).hmget(self._loose, list(map(int, rows)))
        loose, tokens = pipeline.hmget(self.files.key, numbers).execute()
        current = dict(zip(numbers, tokens, strict=True))
        found = [b"" if value in (None, _ERASED) else value for value in loose]
        places = defaultdict(list)
        for place, (row, value) in enumerate(zip(rows, loose, strict=True)):
            if value is None and current[row // size]:
                places[int(row) // size].append(place)

        def fill(number: int) -> None:
            name, wanted = self.files.name(number, current[number]), places[number]
            value_at: Callable[[int], bytes]
            if len(wanted) >= _WHOLE_PACK_FROM:
                value_at = self._format.split(self._blobs.read(name)).__getitem__
            else:
                value_at = partial(self._format.read_one, self._blobs, name)
            for place in wanted:
                found[place] = value_at(int(rows[place]) % size)

        try:
            if self._blobs.is_remote and len(places) > 1:
                with ThreadPoolExecutor(_REMOTE_READS_AT_ONCE) as pool:
                    list(pool.map(fill, places))
            else:
                list(map(fill, places))
        except NotFound:
            if self._redis.hmget(self.files.key, numbers) == tokens:
                raise
            return self._read(rows)
        return found

    def _rewrite(self, number: int, rows: list[int], given: Mapping[int, bytes] = {}) -> None:
        token = self._redis.hget(self.files.key, number)
        loose = dict(zip(rows, self._redis.hmget(self._loose, rows) if rows else [], strict=True))
        values = [b""] * self._format.rows
        if token:
            values = self._format.split(self._blobs.read(self.files.name(number, token)))
        for row, value in {**given, **loose}.items():
            if value is not None:
                values[row % self._format.rows] = b"" if value == _ERASED else value
        contents = {number: ("", self._format.join(values))} if any(values) else {}

        def attempt(transaction: Transaction) -> None:
            if self._redis.hget(self.files.key, number) != token:
                raise Busy("Another worker has rewritten the pack meanwhile.")
            transaction.expect("HGET", self.files.key, number, reply=token)
            erasing = _ERASED in loose.values()
            self.files.stage(transaction, {number: token} if token else {}, drafts, erasing=erasing)
            stage_removal_if_unchanged(transaction, self._loose, loose)

        with self.files.drafting(contents) as drafts:
            self._collection.transact(attempt)


_REMOVE_IF_UNCHANGED = """
for at = first + 1, last, 2 do
  if redis.call('HGET', ARGV[first], ARGV[at]) == ARGV[at + 1] then
    redis.call('HDEL', ARGV[first], ARGV[at])
  end
end
"""


def stage_removal_if_unchanged(
    transaction: Transaction, key: str, values: Mapping[int, bytes | None]
) -> None:
    """Remove those fields of a hash that still have these values."""
    pairs = (part for row, value in values.items() if value is not None for part in (row, value))
    transaction.call(_REMOVE_IF_UNCHANGED, key, *pairs)
