"""What a document needs next, and the jobs that do it."""

import math
from collections.abc import Sequence
from enum import Enum, auto

from pagehound.jobs.queues import Priority
from pagehound.jobs.types import Describe, DescribePages, Finish, Job, ReadPages, ReadWords
from pagehound.records import CollectionRecord, DocumentRecord
from pagehound.store.columns import batches
from pagehound.store.pages import PageState

PAGES_DESCRIBED_AT_ONCE = 8

_SLICES = 32
_LONGEST_SLICE = 16


class Step(Enum):
    OPEN = auto()
    """Count the pages of a file that could not be opened before."""
    DESCRIBE = auto()
    READ_WORDS = auto()
    READ = auto()
    FINISH = auto()


def next_step(
    document: DocumentRecord, pages: Sequence[PageState], settings: CollectionRecord
) -> Step | None:
    """None for a document that is ready or has failed."""
    if not document.pending:
        return None
    if not document.page_count:
        return Step.OPEN
    if any(page.undescribed for page in pages):
        return Step.READ_WORDS if document.kind == "word" else Step.DESCRIBE
    if settings.read_text and any(page.unread for page in pages):
        return Step.READ
    return Step.FINISH


def jobs_for(
    document: DocumentRecord,
    pages: Sequence[PageState],
    settings: CollectionRecord,
    priority: Priority,
) -> list[Job]:
    """A long file is sliced, so that it keeps every worker busy and no job looks at all of it.

    The slices are always the same, so asking twice doubles no job.
    """
    whole = settings.id, priority, document.number, 1
    match next_step(document, pages, settings):
        case None:
            return []
        case Step.READ_WORDS:
            return [ReadWords(*whole)]
        case Step.DESCRIBE if len(pages) > PAGES_DESCRIBED_AT_ONCE:
            return [
                DescribePages(*whole, span.start, span.stop)
                for span in batches(range(len(pages)), 2 * PAGES_DESCRIBED_AT_ONCE)
                if any(pages[index].undescribed for index in span)
            ]
        case Step.OPEN | Step.DESCRIBE:
            return [Describe(*whole)]
        case Step.READ:
            size = min(math.ceil(len(pages) / _SLICES), _LONGEST_SLICE)
            return [
                ReadPages(*whole, span.start, span.stop)
                for span in batches(range(len(pages)), size)
                if any(pages[index].unread for index in span)
            ]
        case Step.FINISH:
            return [Finish(*whole)]
