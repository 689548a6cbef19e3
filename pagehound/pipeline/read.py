"""Pages and word images to lattices, reduced lexicons and index terms."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.documents.next_step import Step
from pagehound.jobs.types import ReadPages, ReadWords, Settle
from pagehound.pipeline import pages
from pagehound.pipeline.pages import Work
from pagehound.sandbox import tasks
from pagehound.sandbox.pool import Sandbox
from pagehound.store.collection import Collection
from pagehound.store.lexicons import load_lexicon
from pagehound.store.pages import PageState
from pagehound.store.text.word_store import WordStore
from pagehound.store.transaction import Stale, Transaction
from pagehound.words.packing.pages import pack_page
from pagehound.words.packing.terms import PageTerms
from pagehound.words.page_text import PageText
from pagehound.words.reduction.iterative import reduce_page

_WORDS_A_RUN = 64


class ReducedText:
    """A page's text, made ready for the index before the transaction that stores it begins."""

    def __init__(self, collection: Collection, text: PageText) -> None:
        self._collection, self._text = collection, text
        self._lexicon_version: int | None = None
        with suppress(Stale):
            self._reduce()

    def stage(self, transaction: Transaction, row: int, state: PageState) -> PageState:
        """Returns the page's new state."""
        collection, text = self._collection, self._text
        if self._lexicon_version != collection.record.lexicon_version:
            self._reduce()
        WordStore(collection).stage_packed(transaction, row, *self._packed)
        return replace(
            state,
            read=True,
            rotation=text.rotation if text.text else state.rotation,
            confidence=round(100 * text.confidence),
            words=sum(len(line.words) for line in text.lines),
            lexicon_version=collection.record.lexicon_version,
        )

    def _reduce(self) -> None:
        settings = self._collection.record
        try:
            lexicon = load_lexicon(
                self._collection.redis, settings.lexicon, settings.lexicon_version
            )
        except Stale:
            # The collection is about to get the new version, unless a failover has lost that.
            self._collection.store.ledger.add(Settle(self._collection.id))
            raise
        reduced = reduce_page(self._text, lexicon)
        self._packed = pack_page(reduced), PageTerms.of(reduced).to_bytes()
        self._lexicon_version = settings.lexicon_version


def read_pages(sandbox: Sandbox, work: Work[ReadPages]) -> float | None:
    collection = work.collection

    def is_wanted(page: PageState) -> bool:
        return collection.record.read_text and page.unread

    document, indices = pages.pages_in_slice(work, is_wanted)
    if document is None:
        return None
    task = partial(tasks.read_page, collection.store.settings.model_dir)
    results = pages.on_stored_pages(collection, sandbox, task, (document, indices[:1]))
    texts = {row: ReducedText(collection, x) for _, row, x in results if isinstance(x, PageText)}

    def attempt(lifecycle: Lifecycle) -> None:
        def stage(row: int, old: PageState, _: PageText) -> PageState:
            return texts[row].stage(lifecycle.transaction, row, old)

        pages.stage_results(lifecycle, results, is_wanted, stage)

    change(collection, attempt)
    if len(indices) > 1:
        return work.since
    pages.move_on_after_slice(work, document, Step.READ, is_wanted)
    return None


def read_words(sandbox: Sandbox, work: Work[ReadWords]) -> float | None:
    collection, wanted, room = work.collection, [], _WORDS_A_RUN
    for document, states in pages.pending_documents(work):
        indices = [index for index, state in enumerate(states) if state.undescribed][:room]
        wanted.append((document, indices))
        room -= len(indices)
    task = partial(tasks.read_word, collection.store.settings.model_dir)
    results = pages.on_stored_pages(collection, sandbox, task, *wanted)
    texts = {
        row: ReducedText(collection, word.text)
        for _, row, word in results
        if not (isinstance(word, Exception) or word.blank)
    }

    def attempt(lifecycle: Lifecycle) -> None:
        def stage(row: int, _: PageState, word: tasks.WordImage) -> PageState:
            new = PageState(word.width, word.height, described=True, blank=bool(word.blank))
            return new if word.blank else texts[row].stage(lifecycle.transaction, row, new)

        pages.stage_results(lifecycle, results, lambda page: page.undescribed, stage)

    change(collection, attempt)
    return None if pages.move_on(work, unless_at=Step.READ_WORDS) else work.since
