"""The jobs that workers run. They hold ids only, never users' text.

The ledger stores them, so they are part of the store's format.
"""

from typing import ClassVar, Literal

import msgspec

from pagehound.jobs.queues import Priority, Queue

FileKind = Literal["packs", "text-packs", "segments"]
"""Sealed files: packs of descriptors, packs of pages' text, and the word index's segments."""


class Job(msgspec.Struct, frozen=True, array_like=True, tag=True):
    collection: str

    queue: ClassVar[Queue] = "upkeep"
    erases: ClassVar[bool] = False
    """It removes deleted content, which is overdue until the job has run."""

    @property
    def line(self) -> str:
        """Within a queue, the jobs of each collection and priority wait in a line of their own."""
        return f"{self.collection}/{self.urgency.value}"

    @property
    def key(self) -> str:
        """Its name in the ledger. Equal jobs are enqueued once."""
        return f"{self.line} {msgspec.json.encode(self).decode()}"

    @property
    def urgency(self) -> Priority:
        return Priority.URGENT


class DocumentJob(Job, frozen=True):
    """A step for `count` consecutive documents."""

    priority: Priority
    first: int
    count: int

    queue: ClassVar[Queue] = "descriptor"
    attempts_together: ClassVar[int] = 2
    """After these, each document gets a job of its own, so that the one at fault fails alone."""
    attempts: ClassVar[int] = 6
    """After these, the document fails. Other kinds of job are tried until they succeed."""

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.count)

    @property
    def urgency(self) -> Priority:
        return self.priority


class Describe(DocumentJob, frozen=True):
    """Compute the descriptors of short documents, and share out the pages of long ones."""


class ReadWords(DocumentJob, frozen=True):
    """Read images of single words."""

    queue: ClassVar[Queue] = "crf"


class Finish(DocumentJob, frozen=True):
    """Split, classify and route."""


class PagesJob(DocumentJob, frozen=True):
    """A step for a slice of one document's pages, which are counted from 0."""

    start: int
    stop: int


class DescribePages(PagesJob, frozen=True):
    """Compute their descriptors."""


class ReadPages(PagesJob, frozen=True):
    """Read them, one in each run."""

    queue: ClassVar[Queue] = "crf"


class Reprocess(Job, frozen=True):
    """Carry a change of settings or classes to the stored documents."""

    queue: ClassVar[Queue] = "crf"

    @property
    def urgency(self) -> Priority:
        return Priority.BACKGROUND


class RenameLabel(Job, frozen=True):
    """Go on with a renaming that its request did not finish."""


class Deliver(Job, frozen=True):
    route: str

    queue: ClassVar[Queue] = "delivery"


class ForgetDelivery(Job, frozen=True):
    delivery: str


class Pack(Job, frozen=True):
    """Move descriptors from Redis to the blob store."""


class Seal(Job, frozen=True):
    """Move pages' text from Redis to the blob store, and merge small segments."""


class Repack(Job, frozen=True):
    """Rewrite the sealed files that hold deleted pages."""

    erases = True


class Refit(Job, frozen=True):
    """Fit the embedding again, and encode every page with it."""


class Erase(Job, frozen=True):
    """Clear the pages and bytes of a deleted document."""

    number: int
    first_row: int
    page_count: int

    erases = True

    @property
    def rows(self) -> range:
        return range(self.first_row, self.first_row + self.page_count)


class Redact(Job, frozen=True):
    """Take the pages of deleted parts out of a stack's original."""

    number: int

    erases = True


class Drop(Job, frozen=True):
    """Clear the keys and blobs of all deleted collections, with one scan of Redis's keys."""

    collection: str = "-"

    erases = True


class Settle(Job, frozen=True):
    """Carry the directory's last change to its collections, and to this one its lexicon."""

    collection: str = "-"


class DiscardOriginals(Job, frozen=True):
    """Delete the bytes of uploads that were never recorded."""

    first: int
    count: int


class DiscardFile(Job, frozen=True):
    """Delete a sealed file that was replaced, or never recorded."""

    kind: FileKind
    slot: int
    token: str


class EraseFile(DiscardFile, frozen=True):
    """Likewise, for one that holds a deleted page."""

    erases = True


class Compact(Job, frozen=True):
    """Have Redis rewrite its append-only files. A collection's job asks for the shared one."""

    collection: str = "-"

    erases = True


_decode = msgspec.json.Decoder(
    (Describe | ReadWords | Finish | DescribePages | ReadPages | Reprocess | RenameLabel)
    | (Deliver | ForgetDelivery | Pack | Repack | Refit | Erase | Redact | Drop)
    | (DiscardOriginals | Seal | DiscardFile | EraseFile | Compact | Settle)
).decode


def parse_job(key: bytes) -> Job:
    job: Job = _decode(key.partition(b" ")[2])
    return job
