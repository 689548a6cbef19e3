"""What becomes of a job on documents that keeps breaking down."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.jobs.types import DocumentJob
from pagehound.pipeline.pages import Work, pending_documents

J = TypeVar("J", bound=DocumentJob)


def attempt(step: Callable[[Work[J]], float | None], work: Work[J], count: int) -> float | None:
    """Take the step for the `count`-th time, unless its job has had its attempts."""
    job = work.job
    if job.count > 1 and count > job.attempts_together:
        change(work.collection, partial(_separate, work))
    elif count > job.attempts:
        change(work.collection, partial(_give_up, work))
    else:
        return step(work)
    return None


def _separate(work: Work[DocumentJob], lifecycle: Lifecycle) -> None:
    for number in work.job.numbers:
        alone = replace(work.job, first=number, count=1)
        work.collection.enqueue(lifecycle.transaction, alone, at=work.since)


def _give_up(work: Work[DocumentJob], lifecycle: Lifecycle) -> None:
    times = work.job.attempts
    error = f"Processing broke down {times} times; the worker's log says why. Retry it later."
    for document, _ in pending_documents(work, lifecycle):
        lifecycle.fail(document, error)
