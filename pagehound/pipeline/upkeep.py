"""Steps that move data out of Redis, and remove what nothing refers to any more."""

from pagehound.jobs.types import DiscardOriginals, ForgetDelivery
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import Documents, original_name
from pagehound.store.store import Store
from pagehound.store.text.sealing import seal
from pagehound.store.text.word_store import WordStore
from pagehound.store.transaction import Transaction


def seal_text(collection: Collection) -> float | None:
    """Postings stay in Redis for one more round, in which front ends take over the segments."""
    words = WordStore(collection)
    words.clear_sealed_terms()
    seal(collection)
    return collection.store.next_sealing_round() if words.has_terms() else None


def repack(collection: Collection) -> None:
    descriptors = Descriptors(collection)
    descriptors.packs.files.revoke_drafts()
    descriptors.pack()
    seal(collection, erasing=True)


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
