"""Putting what was read on a page into the word index."""

from dataclasses import replace

from pagehound.store.collection import Collection
from pagehound.store.lexicons import load_lexicon
from pagehound.store.pages import PageState
from pagehound.store.transaction import Transaction
from pagehound.store.word_store import WordStore
from pagehound.words.page_text import PageText
from pagehound.words.reduction.iterative import reduce_page


def stage_text(
    transaction: Transaction, collection: Collection, row: int, state: PageState, text: PageText
) -> PageState:
    """Reduce the collection's lexicon for each word and index it. Returns the page's new state."""
    record = collection.record
    lexicon = load_lexicon(collection.redis, record.lexicon, record.lexicon_version)
    words = WordStore(collection.redis, collection.prefix)
    words.stage_page(transaction, row, reduce_page(text, lexicon))
    return replace(
        state,
        read=True,
        rotation=text.rotation if text.text else state.rotation,
        confidence=round(100 * text.confidence),
        words=sum(len(line.words) for line in text.lines),
        lexicon_version=record.lexicon_version,
    )
