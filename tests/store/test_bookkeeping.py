import asyncio
import time
from functools import partial

import numpy as np
import pytest
from msgspec.structs import replace

from pagehound.errors import Misconfigured, NotFound, Unavailable
from pagehound.service import mirrors
from pagehound.service.collections import delete_collection, put_collection
from pagehound.store.collection import BACKLOG
from pagehound.store.columns import CHUNK, Column
from pagehound.store.connection import FORMAT_KEY, check_format
from pagehound.store.documents import Documents
from pagehound.store.jobs import Job
from pagehound.store.pages import Pages, PageState
from pagehound.store.queues import open_queues
from pagehound.store.records import DocumentRecord
from pagehound.store.transaction import Stale, Transaction, transact
from workers import upkeep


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


def test_a_job_staged_again_while_it_runs_stays_owed(store):
    job = Job("pack", "c")
    store.ledger.add(job)
    assert store.ledger.begin(job).attempt == 1
    run = store.ledger.begin(job)
    assert run.attempt == 2
    store.ledger.add(job)
    assert store.ledger.end(run, again=None)
    assert not store.ledger.end(store.ledger.begin(job), again=None)
    assert store.ledger.begin(job) is None


def test_jobs_go_straight_to_their_queue_but_for_those_of_a_backlog(store):
    archive, mail = (put_collection(store, name, {}) for name in ("archive", "mail"))
    archive.transact(lambda t: archive.stage_count(t, "pending", BACKLOG + 1))

    async def queued_keys():
        async with open_queues(store.redis_url, store.ledger), asyncio.timeout(30):
            archive.transact(lambda t: archive.stage_job(t, "read", 1))
            mail.transact(lambda t: mail.stage_job(t, "read", 1))
            while not (entries := store.redis.xrange("pagehound-crf:stream")):
                await asyncio.sleep(0.01)
        return [fields[b"key"].decode() for _, fields in entries]

    assert asyncio.run(queued_keys()) == [f"read {mail.id} 1"]
    assert [job.collection for job in store.ledger.overdue("crf", 9)] == [archive.id, mail.id]


def test_a_blob_is_not_recorded_once_its_discarding_may_have_begun(store):
    job, past = Job("discard-originals", "c", (1, 1)), int(time.time()) - 1
    store.ledger.add(job, at=past)
    with pytest.raises(Unavailable):
        store.ledger.stage_reprieve(Transaction(store.redis), job, past)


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
    collection, catalogue = put_collection(store, "mail", {}), mirrors.Catalogue()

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
    store.redis.xtrim(collection.prefix + "log", maxlen=1, approximate=False)
    assert owners() == [7, 8, 9]


def test_a_stack_that_lost_a_part_unredacted_is_found_once(store):
    collection = put_collection(store, "mail", {})
    for number in collection.allocate(documents=CHUNK + 1)[0][-2:]:
        stack = DocumentRecord(number, "", bytes([number % 2]), 0, 0, 2, "ready", True, parts=(1,))
        stack = replace(stack, incomplete=number > CHUNK)
        collection.transact(partial(Documents(collection).stage, old=None, new=stack))

    upkeep.owe_first_jobs(store)
    (job,) = store.ledger.overdue("upkeep", 9)
    run = store.ledger.begin(job)
    store.ledger.end(run, again=asyncio.run(upkeep.handlers(store, None)[job.name](run)))
    upkeep.owe_first_jobs(store)
    assert store.ledger.overdue("upkeep", 9) == [Job("redact", collection.id, (str(CHUNK + 1),))]


def test_a_store_of_a_later_format_is_refused(redis):
    check_format(redis)
    redis.incr(FORMAT_KEY)
    with pytest.raises(Misconfigured, match="Upgrade"):
        check_format(redis)
