import time

import pytest

from pagehound.errors import Unavailable
from pagehound.jobs.queues import Priority
from pagehound.jobs.types import Compact, Describe, DiscardOriginals, Pack, ReadWords
from pagehound.store.transaction import Transaction, transact
from tests.operations.states import enqueued_jobs


def claim(store, queue="upkeep", count=1, seconds=60):
    return store.ledger.claim(queue, count, seconds).runs


def test_a_job_enqueued_while_it_runs_waits_for_that_run_and_runs_once_more(store):
    job = Pack("c")
    store.ledger.add(job)
    (run,) = claim(store)
    store.ledger.add(job)
    store.ledger.add(job)
    assert claim(store) == []
    store.ledger.end(run)
    (run,) = claim(store, count=5)
    store.ledger.end(run)
    assert enqueued_jobs(store.redis) == []


def test_the_job_of_a_dead_worker_goes_to_another_and_a_late_end_changes_nothing(store):
    store.ledger.add(Pack("c"))
    (lost,) = claim(store, seconds=0)
    (taken,) = claim(store, seconds=0)
    assert (lost.attempt, taken.attempt) == (1, 2)
    store.ledger.renew("upkeep", "worker", [taken], 60)
    store.ledger.end(lost)
    assert claim(store) == []
    assert enqueued_jobs(store.redis) == [taken.job]


def test_collections_take_turns_and_so_do_the_oldest_and_newest_job_of_each(store):
    for number in range(6):
        store.ledger.add(ReadWords("archive", Priority.URGENT, number, 1))
    order = claim(store, "crf")
    store.ledger.add(ReadWords("mail", Priority.URGENT, 9, 1))
    order += claim(store, "crf", 9)
    assert [run.job.first for run in order] == [0, 5, 9, 1, 4, 2, 3]


def test_urgent_jobs_pass_a_batch_and_a_batch_passes_background_work(store):
    for priority in reversed(Priority):
        for number in range(2):
            store.ledger.add(ReadWords("mail", priority, number, 1))
    assert [run.job.priority for run in claim(store, "crf", 6)] == sorted([*Priority] * 2)


def test_a_job_for_later_keeps_its_earliest_time(store):
    job, now = Pack("c"), time.time()
    for at in (now + 100, now + 50, now + 200):
        store.ledger.add(job, at=at)
    assert store.ledger.claim("upkeep", 1, 60)[::2] == ([], now + 50)


def test_a_blob_is_not_recorded_once_its_discarding_may_have_begun(store):
    job, past = DiscardOriginals("c", 1, 1), int(time.time()) - 1
    store.ledger.add(job, at=past)
    with pytest.raises(Unavailable):
        store.ledger.cancel_unbegun(Transaction(store.redis), job, past)


def test_steady_deletions_share_one_rewrite_whose_lateness_and_failure_show(store):
    def delete():
        transact(store.redis, store.stage_compaction)
        time.sleep(0.02)

    store.settings.erase_seconds = 0.03
    before = time.time()
    for _ in range(8):
        delete()
    assert enqueued_jobs(store.redis) == [Compact()]
    first = store.ledger.erasing_since()
    assert first >= before
    assert store.erasure_overdue() > 0.1

    time.sleep(0.12)
    (run,) = claim(store)
    store.ledger.end(run, again=time.time(), failed=True)
    assert (store.ledger.erasing_since(), store.ledger.backlog("upkeep").failing) == (first, 1)

    (run,) = claim(store)
    delete()
    store.ledger.end(run)
    assert (store.ledger.erasing_since(), store.ledger.backlog("upkeep").failing) == (run.began, 0)

    time.sleep(0.12)
    store.ledger.end(*claim(store))
    assert (store.ledger.erasing_since(), store.erasure_overdue()) == (None, 0)


def test_an_urgent_claim_passes_over_other_jobs(store):
    batch, urgent = (Describe("c", level, 1, 1) for level in (Priority.BATCH, Priority.URGENT))
    store.ledger.add(batch)
    assert store.ledger.claim("descriptor", 1, 60, urgent_only=True).runs == []
    store.ledger.add(urgent)
    runs = store.ledger.claim("descriptor", 2, 60, urgent_only=True).runs
    assert [run.job for run in runs] == [urgent]
