"""Prometheus metrics. All but latency are read from the store, so any front end gives them."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pagehound.jobs.queues import QUEUES
from pagehound.records import DeliveryStatus
from pagehound.store.collection import Counter, counters_of
from pagehound.store.columns import batches
from pagehound.store.deliveries import delivery_counts, delivery_totals
from pagehound.store.store import Store, key_prefix

LATENCY = Histogram(
    "pagehound_request_seconds",
    "Time to answer a request.",
    ("route", "method", "status"),
    buckets=(0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    registry=None,
)

_COUNTS: dict[Counter, str] = {
    "documents": "Documents stored.",
    "pages": "Pages stored.",
    "pending": "Documents that are neither ready nor failed.",
    "failed": "Documents that failed.",
    "review": "Documents that wait for a person.",
}
_COLLECTIONS_AT_ONCE = 200
_OUTCOMES = {"delivered": "delivered", "pending": "will_retry", "failed": "gave_up"}


class _StoreCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        depth = GaugeMetricFamily(
            "pagehound_queue_depth", "Jobs that are due or running.", labels=["queue"]
        )
        age = GaugeMetricFamily(
            "pagehound_queue_age_seconds", "How long the oldest job has been due.", labels=["queue"]
        )
        failing = GaugeMetricFamily(
            "pagehound_jobs_failing", "Jobs whose last attempt failed.", labels=["queue"]
        )
        for queue in QUEUES:
            backlog = self._store.ledger.backlog(queue)
            for gauge, value in zip((depth, age, failing), backlog, strict=True):
                gauge.add_metric([queue], value)
        overdue = GaugeMetricFamily(
            "pagehound_erasure_overdue_seconds",
            "By how much the oldest deletion that is not yet erased has exceeded its time.",
            self._store.erasure_overdue(),
        )
        counts = [
            GaugeMetricFamily(f"pagehound_{name}", text, labels=["collection"])
            for name, text in _COUNTS.items()
        ]
        deliveries = GaugeMetricFamily(
            "pagehound_deliveries", "Deliveries in the log.", labels=["collection", "status"]
        )
        for name, values, by_status in self._collections():
            for gauge, value in zip(counts, values, strict=True):
                gauge.add_metric([name], value)
            for status, count in by_status.items():
                deliveries.add_metric([name, status], count)
        attempts = CounterMetricFamily(
            "pagehound_webhook_attempts", "Webhook attempts.", labels=["outcome"]
        )
        totals = delivery_totals(self._store.redis)
        for left_as, outcome in _OUTCOMES.items():
            attempts.add_metric([outcome], totals.get(left_as, 0))
        yield from (depth, age, failing, overdue, *counts, deliveries, attempts)

    def _collections(self) -> Iterator[tuple[str, list[int], dict[DeliveryStatus, int]]]:
        """Each one's name, counters and deliveries."""
        store, directory = self._store, list(self._store.collection_ids().items())
        for batch in batches(range(len(directory)), _COLLECTIONS_AT_ONCE):
            names, ids = zip(*directory[batch.start : batch.stop], strict=True)
            deliveries = delivery_counts(store.redis, list(map(key_prefix, ids)))
            yield from zip(names, counters_of(store, ids, *_COUNTS), deliveries, strict=True)


def exposition(store: Store) -> bytes:
    registry = CollectorRegistry()
    registry.register(LATENCY)
    registry.register(_StoreCollector(store))
    ProcessCollector(registry=registry)
    return generate_latest(registry)
