"""The stored pages that look most like a page."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pagehound.errors import Conflict, NotFound
from pagehound.indexes.caches import CollectionCache
from pagehound.layout.ranking import Distance
from pagehound.queries.filters import filtered_rows
from pagehound.queries.presenter import Presenter
from pagehound.queries.views import PageHit
from pagehound.records import DocumentRecord
from pagehound.store.collection import Collection
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import Documents
from pagehound.store.pages import Pages


@dataclass(frozen=True, slots=True)
class SimilarPages:
    collection: Collection
    cache: CollectionCache
    limit: int
    filter: str | None
    distance: Distance

    def to_stored(self, document: DocumentRecord, page: int) -> list[PageHit]:
        """`page` counts from 1, and is not among the hits."""
        if page > document.page_count:
            raise NotFound(f"There is no page {page}: the document has {document.page_count}.")
        rows = document.rows[page - 1 : page]
        (descriptor,) = Descriptors(self.collection).read(rows)
        (state,) = Pages(self.collection).get(rows)
        if not (descriptor.any() or state.blank):
            raise Conflict(
                "This page has no layout: it is a word image, unreadable, or not ready yet."
            )
        return self.to(None if state.blank else descriptor, without=rows.start)

    def to(
        self, descriptor: NDArray[np.float32] | None, without: int | None = None
    ) -> list[PageHit]:
        """A blank page has no descriptor, and no hits."""
        collection, cache = self.collection, self.cache
        among = filtered_rows(collection, cache, self.filter)
        if descriptor is None:
            return []
        limit = self.limit + (without is not None)
        rows, distances = cache.layouts.nearest(
            collection, descriptor, among=among, limit=limit, distance=self.distance
        )
        rows, distances = rows[rows != without], distances[rows != without]
        numbers = cache.catalogue.refresh(collection).rows["document"][rows].tolist()
        found = zip(numbers, rows.tolist(), distances.tolist(), strict=True)
        hits = Presenter(collection).page_hits(found, Documents(collection).find(numbers))
        return hits[: self.limit]
