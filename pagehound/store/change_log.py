"""A collection's log of which documents and pages changed. It holds numbers, and no content.

Every index that a process keeps, and the change feed, follow this one log. A reader's position is
the last entry that it saw. If that entry is no longer there, because the log was trimmed or a
failover lost it, the reader must start again from the tables.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Self

from pagehound.records import ChangeType
from pagehound.store.connection import Client
from pagehound.store.transaction import Transaction

Table = Literal["documents", "owners", "words"]

LENGTH = 250_000

_BATCH = 2000


class Position(NamedTuple):
    """The id of an entry in a Redis stream."""

    milliseconds: int
    sequence: int

    @classmethod
    def parse(cls, text: bytes) -> Self:
        return cls(*map(int, text.split(b"-")))

    def __str__(self) -> str:
        return f"{self.milliseconds}-{self.sequence}"


START = Position(0, 0)
"""The position in a log that is empty."""


class Entry(NamedTuple):
    position: Position
    table: str
    span: range
    """Document numbers, or rows."""
    type: ChangeType


class Gap(Exception):
    """The log no longer holds the reader's position."""


class ChangeLog:
    def __init__(self, redis: Client, prefix: str) -> None:
        self._redis = redis
        self.key = prefix + "changes"

    def stage(
        self, transaction: Transaction, table: Table, span: range, type: ChangeType = "updated"
    ) -> None:
        entry = f"{table} {span.start} {span.stop} {type}"
        transaction.do("XADD", self.key, "MAXLEN", "~", LENGTH, "*", "change", entry)

    def newest(self) -> Position:
        return newest_positions(self._redis, [self])[0]

    def after(self, position: Position, newest: Position | None = None) -> Iterator[Entry]:
        """The later entries, fetched as they are consumed. Raises `Gap`.

        A caller that knows the `newest` position saves a round trip when nothing is new.
        """
        while position != newest:
            entries = self._redis.xrange(self.key, str(position), count=_BATCH)
            if not entries or Position.parse(entries[0][0]) != position:
                raise Gap
            for entry_id, fields in entries[1:]:
                table, start, stop, kind = fields[b"change"].decode().split()
                position = Position.parse(entry_id)
                yield Entry(position, table, range(int(start), int(stop)), kind)
            if len(entries) < _BATCH:
                return

    def spans_after(
        self, position: Position | None, newest: Position | None = None
    ) -> tuple[Position, dict[str, list[range]] | None]:
        """The new position, and what changed in each table: None if all must be read again."""
        spans: dict[str, list[range]] = {"documents": [], "owners": [], "words": []}
        try:
            if position is None:
                raise Gap
            for entry in self.after(position, newest):
                spans[entry.table].append(entry.span)
                position = entry.position
        except Gap:
            return self.newest(), None
        return position, spans


def newest_positions(redis: Client, logs: Sequence[ChangeLog]) -> list[Position]:
    pipeline = redis.pipeline(transaction=False)
    for log in logs:
        pipeline.xrevrange(log.key, count=1)
    return [Position.parse(entries[0][0]) if entries else START for entries in pipeline.execute()]
