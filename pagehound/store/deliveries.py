"""Events on their way to webhooks, the log of what became of them, and streams."""

import hashlib
import math
import time
from collections.abc import Sequence
from itertools import product
from typing import get_args

import msgspec

from pagehound.errors import NotFound
from pagehound.jobs.types import ForgetDelivery
from pagehound.records import Delivery, DeliveryStatus, DocumentRecord, EventType
from pagehound.routing.retries import Throttle
from pagehound.routing.rules import Route
from pagehound.store.collection import Collection
from pagehound.store.connection import Client
from pagehound.store.slots import shared_key
from pagehound.store.transaction import Transaction

STREAM_LENGTH = 100_000
KEPT_SECONDS = 30 * 86_400
"""How long a delivered or cancelled event stays in the log. Failed ones stay."""

_TOTALS = shared_key("delivery-totals")
_COUNT = "redis.call('HINCRBY', ARGV[first], ARGV[last], 1)"
_APPEND = """
local places, id, stream = ARGV[first], ARGV[first + 1], ARGV[first + 2]
local entry = redis.call(
  'XADD', stream, 'MAXLEN', '~', ARGV[first + 3], '*', 'id', id, 'body', ARGV[last])
redis.call('HSET', places, id, entry)
"""
_REMOVE = """
local entry = redis.call('HGET', ARGV[first], ARGV[first + 1])
if entry then
  redis.call('XDEL', ARGV[last], entry)
  redis.call('HDEL', ARGV[first], ARGV[first + 1])
end
"""
_decode = msgspec.msgpack.Decoder(Delivery).decode


def delivery_totals(redis: Client) -> dict[str, int]:
    """Webhook attempts of the whole installation, by the delivery's status after each."""
    return {name.decode(): int(count) for name, count in redis.hgetall(_TOTALS).items()}


def delivery_counts(redis: Client, prefixes: Sequence[str]) -> list[dict[DeliveryStatus, int]]:
    """For the collection with each key prefix, how many deliveries its log holds."""
    statuses, pipeline = get_args(DeliveryStatus), redis.pipeline(transaction=False)
    for prefix, status in product(prefixes, statuses):
        pipeline.zcard(_log_key(prefix, status))
    replies = iter(pipeline.execute())
    return [{status: next(replies) for status in statuses} for _ in prefixes]


def _log_key(prefix: str, status: DeliveryStatus | None) -> str:
    return f"{prefix}delivery-log:{status or 'all'}"


class Deliveries:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._redis = collection.redis
        self._prefix = collection.prefix
        self._records = self._prefix + "deliveries"
        self._places = self._prefix + "stream-entries"
        self._throttles = self._prefix + "webhook-throttles"

    def new_id(self, document: DocumentRecord, event: int, kind: EventType) -> str:
        """An id that differs from those of events lost in a restore.

        A document's first event keeps its id, since sending it again repeats the same event.
        """
        is_first = not document.events and kind in ("document.classified", "document.failed")
        suffix = self._collection.record.id_suffix(document.number if is_first else math.inf)
        return self._id(document, event, suffix)

    def possible_ids(self, document: DocumentRecord) -> list[str]:
        suffixes = ("", *(suffix for _, suffix in self._collection.record.restores))
        return [
            self._id(document, n, suffix) for n in range(document.events) for suffix in suffixes
        ]

    def _id(self, document: DocumentRecord, event: int, suffix: str) -> str:
        return f"evt_{self._collection.id}_{document.number}_{event}{suffix}"

    def get(self, delivery_id: str, transaction: Transaction | None = None) -> Delivery:
        if found := self.find([delivery_id], transaction):
            return found[0]
        raise NotFound("There is no such delivery. The log keeps a delivery for 30 days.")

    def find(
        self, ids: Sequence[str | bytes], transaction: Transaction | None = None
    ) -> list[Delivery]:
        replies = self._redis.hmget(self._records, ids) if ids else []
        if transaction:
            for delivery_id, data in zip(ids, replies, strict=True):
                transaction.expect("HGET", self._records, delivery_id, reply=data)
        return [_decode(data) for data in replies if data]

    def newest(
        self, status: DeliveryStatus | None, *, before: str | None, limit: int
    ) -> tuple[list[Delivery], str | None]:
        """A page of the log, and the cursor of the next."""
        start = b"(" + before.encode() if before else b"+"
        entries = self._redis.zrevrangebylex(self._log(status), start, b"-", start=0, num=limit + 1)
        found = self.find([entry.partition(b".")[2] for entry in entries[:limit]])
        return found, entries[limit - 1].decode() if len(entries) > limit else None

    def counts(self) -> dict[DeliveryStatus, int]:
        return delivery_counts(self._redis, [self._prefix])[0]

    def upcoming(self, route: str, limit: int) -> list[tuple[str, float]]:
        """The ids of the route's pending deliveries with their times, soonest first."""
        found = self._redis.zrange(self._schedule(route), 0, limit - 1, withscores=True)
        return [(delivery_id.decode(), due) for delivery_id, due in found]

    def pending_count(self, route: str) -> int:
        return int(self._redis.zcard(self._schedule(route)))

    def throttle(self, webhook: str, transaction: Transaction | None = None) -> Throttle | None:
        """It is shared by all of the collection's routes that lead to this address."""
        data = self._redis.hget(self._throttles, _digest(webhook))
        if transaction:
            transaction.expect("HGET", self._throttles, _digest(webhook), reply=data)
        return msgspec.msgpack.decode(data, type=Throttle) if data else None

    def paused_until(self, route: Route) -> float | None:
        """The end of the pause that the route's receiver is being given now, if there is one."""
        throttle = self.throttle(route.webhook) if route.webhook else None
        return throttle.until if throttle and throttle.until > time.time() else None

    def earliest_try(self, route_name: str, due: float | None) -> float | None:
        """When an event that is `due` can be sent. None while its route is disabled."""
        if due is None or (route := self._collection.record.route(route_name)) is None:
            return due
        return None if route.disabled_at else max(due, self.paused_until(route) or 0)

    def read_stream(self, name: str, after: str, limit: int) -> list[tuple[str, str, bytes]]:
        """The cursor, id and body of each event."""
        entries = self._redis.xrange(self._stream(name), f"({after}", count=limit)
        return [(at.decode(), fields[b"id"].decode(), fields[b"body"]) for at, fields in entries]

    def has_stream(self, name: str) -> bool:
        return bool(self._redis.exists(self._stream(name)))

    def stage(self, transaction: Transaction, old: Delivery | None, new: Delivery | None) -> None:
        """Create, change or remove a delivery. `transaction` must depend on `old`."""
        if old:
            self._stage_removal(transaction, old)
        if new is None:
            return
        transaction.do("HSET", self._records, new.id, msgspec.msgpack.encode(new))
        for status in (None, new.status):
            transaction.do("ZADD", self._log(status), 0, _log_entry(new))
        if new.stream and new.body:
            stream = self._stream(new.stream)
            transaction.call(_APPEND, self._places, new.id, stream, STREAM_LENGTH, new.body)
        if new.next_try:
            transaction.do("ZADD", self._schedule(new.route), new.next_try, new.id)
        if new.status in ("delivered", "cancelled"):
            forget = ForgetDelivery(self._collection.id, new.id)
            self._collection.enqueue(transaction, forget, at=time.time() + KEPT_SECONDS)

    def stage_throttle(self, transaction: Transaction, webhook: str, new: Throttle | None) -> None:
        if new:
            transaction.do("HSET", self._throttles, _digest(webhook), msgspec.msgpack.encode(new))
        else:
            transaction.do("HDEL", self._throttles, _digest(webhook))

    def stage_total(self, transaction: Transaction, status: DeliveryStatus) -> None:
        transaction.hint(_COUNT, _TOTALS, status)

    def _stage_removal(self, transaction: Transaction, old: Delivery) -> None:
        transaction.do("HDEL", self._records, old.id)
        for status in (None, old.status):
            transaction.do("ZREM", self._log(status), _log_entry(old))
        transaction.do("ZREM", self._schedule(old.route), old.id)
        if old.stream:
            transaction.call(_REMOVE, self._places, old.id, self._stream(old.stream))
        forget = ForgetDelivery(self._collection.id, old.id)
        self._collection.store.ledger.cancel(transaction, forget)

    def _log(self, status: DeliveryStatus | None) -> str:
        return _log_key(self._prefix, status)

    def _schedule(self, route: str) -> str:
        return f"{self._prefix}delivery-schedule:{route}"

    def _stream(self, name: str) -> str:
        return f"{self._prefix}stream:{name}"


def _digest(webhook: str) -> str:
    """Stands in for the address, which may hold a secret."""
    return hashlib.sha256(webhook.encode()).hexdigest()


def _log_entry(delivery: Delivery) -> str:
    return f"{round(delivery.created_at * 1e6):017}.{delivery.id}"
