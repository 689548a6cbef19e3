"""Steps that remove what nothing refers to any more."""

from pagehound.jobs.types import DiscardOriginals, ForgetDelivery
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries
from pagehound.store.documents import Documents, original_name
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction


def discard_originals(store: Store, job: DiscardOriginals) -> None:
    numbers = set(range(job.first, job.first + job.count))
    if store.has_collection(job.collection):
        numbers -= Documents(Collection(store, job.collection)).find(numbers).keys()
    store.delete_blobs(original_name(job.collection, number) for number in numbers)


def forget_delivery(store: Store, job: ForgetDelivery) -> None:
    collection = Collection(store, job.collection)
    deliveries = Deliveries(collection)

    def attempt(transaction: Transaction) -> None:
        for delivery in deliveries.find([job.delivery], transaction):
            if delivery.status in ("delivered", "cancelled"):
                deliveries.stage(transaction, delivery, None)

    collection.transact(attempt)
