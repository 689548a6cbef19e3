"""Which of the routes' text conditions a document meets.

That takes some milliseconds a page. So it is worked out before the transaction that routes the
document, or at most once, and a longer document keeps the result for a later correction.
"""

import hashlib

import msgspec
from msgspec.structs import replace

from pagehound.records import CollectionRecord, DocumentRecord
from pagehound.routing.rules import text_conditions
from pagehound.store.collection import Collection
from pagehound.store.text.word_store import WordStore
from pagehound.words.search.standing_queries import matching_queries


class TextMatches:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._settings: CollectionRecord | None = None

    def of(self, document: DocumentRecord) -> frozenset[str]:
        if self._settings is not self._collection.record:
            self._start_anew(self._collection.record)
        if self._conditions and document.rows not in self._known:
            self._known[document.rows] = self._match(document)
        return self._known.get(document.rows, frozenset())

    def kept_with(self, document: DocumentRecord) -> DocumentRecord:
        """The document with what `of` has found for it, if that is worth keeping."""
        settings = self._collection.record
        # Its text may be about to change, and what is kept would then be taken for the new text's.
        is_current = self._settings is settings and not (document.pending or settings.reprocessing)
        if not (is_current and document.page_count > 1 and document.rows in self._known):
            return document
        met = self._known[document.rows]
        places = tuple(at for at, condition in enumerate(self._conditions) if condition in met)
        return replace(document, text_matches=(self._digest, places))

    def _start_anew(self, settings: CollectionRecord) -> None:
        self._settings, self._conditions = settings, text_conditions(settings.routes)
        basis = self._conditions, settings.read_text, settings.lexicon_version
        self._digest = hashlib.blake2b(msgspec.msgpack.encode(basis), digest_size=8).digest()
        self._known: dict[range, frozenset[str]] = {}

    def _match(self, document: DocumentRecord) -> frozenset[str]:
        if document.text_matches and document.text_matches[0] == self._digest:
            return frozenset(self._conditions[at] for at in document.text_matches[1])
        words = WordStore(self._collection)
        pages = [page for page in words.whole_pages(document.rows) if page is not None]
        return matching_queries(self._conditions, pages)
