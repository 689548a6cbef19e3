"""What keeps the cost of an installation from growing with the number of its collections."""

from pagehound.administration.collections import delete_collection, put_collection
from pagehound.indexes import caches
from pagehound.jobs.types import Drop
from pagehound.store.documents import original_name
from pagehound.store.pages import Pages, PageState
from pagehound.store.removal import DROPPING, drop_remains
from pagehound.store.store import Store
from tests.operations.states import enqueued_jobs


def add_page(collection):
    rows, pages = collection.allocate(rows=1)[1], Pages(collection)
    states = [PageState(described=True)]
    collection.transact(lambda t: pages.stage_owner(t, rows, 1, states, comparable=False))


def test_one_job_clears_all_deleted_collections_and_no_other(store):
    kept, *deleted = collections = [put_collection(store, name, {}) for name in "abc"]
    for collection in collections:
        add_page(collection)
        store.blobs.put({original_name(collection.id, 1): b"scan"})
    before = set(store.redis.keys(kept.prefix + "*"))
    for collection in deleted:
        delete_collection(store, collection.record.name)
    assert enqueued_jobs(store.redis) == [Drop()]
    drop_remains(store, Drop())
    assert set(store.redis.keys("ph:{[^-]*")) == before
    assert [any(store.blobs.names(one.id)) for one in collections] == [True, False, False]
    assert not store.redis.exists(DROPPING)


def test_the_directory_follows_the_changes_of_another_process(store):
    other = Store(store.settings)
    put_collection(store, "mail", {})
    assert list(other.collection_ids()) == ["mail"]
    put_collection(store, "archive", {})
    delete_collection(store, "mail")
    assert list(other.collection_ids()) == ["archive"]
    other.redis.close()


def test_collections_are_polled_in_turns_and_a_changing_one_every_time(store, monkeypatch):
    monkeypatch.setattr(caches, "POLLED_AT_ONCE", 1)
    collections, held = [put_collection(store, name, {}) for name in "abc"], caches.Caches(store)

    def rows_after_polling():
        held.catch_up()
        return [len(held.of(one).catalogue.rows["document"]) for one in collections]

    for collection in collections:
        add_page(collection)
    assert rows_after_polling() == [1, 0, 0]
    add_page(collections[0])
    assert rows_after_polling() == [2, 1, 0]
    assert rows_after_polling() == [2, 1, 1]
    add_page(collections[0])
    assert rows_after_polling() == [3, 1, 1]
