"""Format 1 kept every page's text in Redis, in the keys where new pages now wait to be sealed."""

from pagehound.store.collection import Collection
from pagehound.store.text.word_store import WordStore
from pagehound.store.transaction import Transaction


def stage_pages(collection: Collection, rows: range, transaction: Transaction) -> None:
    """Write them again as new pages are written."""
    words, prefix = WordStore(collection), collection.prefix
    pages, terms = (collection.redis.hmget(f"{prefix}words:{k}", rows) for k in ("pages", "terms"))
    for row, page, postings in zip(rows, pages, terms, strict=True):
        if page:
            words.stage_packed(transaction, row, page, postings)
