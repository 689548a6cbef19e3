import numpy as np
import pytest

from pagehound.administration.collections import delete_collection, put_collection
from pagehound.errors import Misconfigured, NotFound
from pagehound.indexes.catalogue import Catalogue
from pagehound.store.columns import CHUNK, Column
from pagehound.store.formats import FORMAT_KEY, stored_format
from pagehound.store.pages import Pages, PageState
from pagehound.store.transaction import Stale, Transaction, transact


def test_a_stale_transaction_writes_nothing(redis):
    transaction = Transaction(redis)
    transaction.do("SET", "written", 1)
    transaction.expect("GET", "guard", reply=None)
    redis.set("guard", "changed")
    with pytest.raises(Stale):
        transaction.commit()
    assert not redis.exists("written")


def test_an_attempt_that_finds_its_reads_stale_starts_over(redis):
    def attempt(transaction):
        transaction.do("INCR", "written")
        if redis.incr("attempts") == 1:
            raise Stale

    transact(redis, attempt)
    assert redis.mget("attempts", "written") == [b"2", b"1"]


def test_a_column_spans_chunks_and_reads_gaps_as_zeros(redis):
    column, values = Column(redis, "column", "<u4"), np.arange(1, CHUNK + 7, dtype="<u4")
    transact(redis, lambda transaction: column.stage(transaction, CHUNK - 3, values))
    expected = np.zeros(5 * CHUNK, "<u4")
    expected[CHUNK - 3 :][: len(values)] = values
    assert (column.read(range(5 * CHUNK)) == expected).all()


def test_nothing_can_be_written_to_a_deleted_collection(store):
    collection = put_collection(store, "mail", {})

    def attempt(transaction):
        collection.stage_count(transaction, "pages", 1)
        delete_collection(store, "mail")

    with pytest.raises(NotFound):
        collection.transact(attempt)
    with pytest.raises(NotFound):
        collection.allocate(documents=1)
    assert store.redis.keys(collection.prefix + "*") == []


def test_a_mirror_catches_up_and_reloads_after_a_gap_in_the_log(store):
    collection, catalogue = put_collection(store, "mail", {}), Catalogue()

    def add(document):
        rows, states = collection.allocate(rows=200)[1][:1], [PageState(described=True)]
        pages = Pages(collection)
        collection.transact(lambda t: pages.stage_owner(t, rows, document, states, comparable=True))

    def owners():
        collection.reload()
        return [n for n in catalogue.refresh(collection).rows["document"].tolist() if n]

    assert owners() == []
    add(7)
    assert owners() == [7]
    add(8)
    add(9)
    store.redis.xtrim(collection.log.key, maxlen=1, approximate=False)
    assert owners() == [7, 8, 9]


def test_a_store_of_a_later_format_is_refused(redis):
    stored_format(redis)
    redis.incr(FORMAT_KEY)
    with pytest.raises(Misconfigured, match="Upgrade"):
        stored_format(redis)
