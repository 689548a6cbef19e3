"""How many documents have each label, given or predicted."""

from pagehound.labels import caseless
from pagehound.records import DocumentRecord
from pagehound.store.collection import Collection
from pagehound.store.transaction import Transaction

_COUNT = """
if redis.call('HINCRBY', ARGV[first], ARGV[first + 1], ARGV[last]) <= 0 then
  redis.call('HDEL', ARGV[first], ARGV[first + 1])
end
"""


class Labels:
    def __init__(self, collection: Collection) -> None:
        self._redis = collection.redis
        self._given = collection.prefix + "labels"
        self._predicted = collection.prefix + "predicted-labels"

    def given(self) -> dict[str, int]:
        return self._counts(self._given)

    def predicted(self) -> dict[str, int]:
        return self._counts(self._predicted)

    def count(self, label: str, transaction: Transaction) -> int:
        """Of the documents that people gave this label. `transaction` is made to depend on it."""
        count = self._redis.hget(self._given, label)
        transaction.expect("HGET", self._given, label, reply=count)
        return int(count or 0)

    def is_given(self, label: str, transaction: Transaction) -> bool:
        return self._has(self._given, label, transaction)

    def is_predicted(self, label: str, transaction: Transaction) -> bool:
        return self._has(self._predicted, label, transaction)

    def spelling(self, label: str, transaction: Transaction | None = None) -> str | None:
        """How the collection writes this label, whatever its case. None if it has no such label."""
        if self._redis.hexists(self._given, label):
            return label
        given, predicted = self._redis.hkeys(self._given), self._redis.hkeys(self._predicted)
        known = [name.decode() for name in (*sorted(given), *sorted(predicted))]
        same = [name for name in known if caseless(name) == caseless(label)]
        if transaction and not same:  # Another request may be creating it in another case.
            transaction.expect("HLEN", self._given, reply=len(given))
        return label if label in same else next(iter(same), None)

    def stage(
        self, transaction: Transaction, old: DocumentRecord | None, new: DocumentRecord | None
    ) -> None:
        before, after = self._entry(old), self._entry(new)
        for entry, change in ((before, -1), (after, 1)):
            if entry and before != after:
                transaction.call(_COUNT, *entry, change)

    def _has(self, key: str, label: str, transaction: Transaction) -> bool:
        exists = bool(self._redis.hexists(key, label))
        transaction.expect("HEXISTS", key, label, reply=int(exists))
        return exists

    def _entry(self, document: DocumentRecord | None) -> tuple[str, str] | None:
        if document is None or document.parts or document.sorted_as is None:
            return None
        return self._given if document.label else self._predicted, document.sorted_as

    def _counts(self, key: str) -> dict[str, int]:
        found = self._redis.hgetall(key)
        return {label.decode(): int(found[label]) for label in sorted(found)}
