"""Copies of a collection's tables in this process, which catch up before every answer."""

import mmap
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pagehound.store.change_log import Position
from pagehound.store.collection import Collection
from pagehound.store.columns import CHUNK, Column, batches, merged
from pagehound.store.documents import SUMMARY, Documents
from pagehound.store.pages import OWNER, Pages

_LOAD_ROWS = 5 * CHUNK
_MAPPED_BYTES = 2**16


def _zeros(length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Large ones are mapped, since NumPy's would come from the heap, or in huge pages.

    Small ones are not: a mapping takes a whole page, and a process may have only so many.
    """
    if (size := length * dtype.itemsize) < _MAPPED_BYTES:
        return np.zeros(length, dtype)
    return np.frombuffer(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE), dtype)


class Mirror:
    """Some fields of a column, each as an array of its own."""

    def __init__(self, dtype: np.dtype[Any], fields: Sequence[str]) -> None:
        self._buffers = {field: np.zeros(0, dtype[field]) for field in fields}
        self._views = dict(self._buffers)

    def __getitem__(self, field: str) -> NDArray[Any]:
        return self._views[field]

    def reserve(self, length: int) -> None:
        """Zeros that are never written cost address space, not memory."""
        for field, view in self._views.items():
            if length > len(self._buffers[field]):
                grown = _zeros(2 * length, view.dtype)
                np.copyto(grown[: len(view)], view, where=view != 0)
                self._buffers[field] = grown

    def put(self, first: int, entries: NDArray[Any]) -> None:
        stop = first + len(entries)
        self.reserve(stop)
        for field, buffer in self._buffers.items():
            old, new = buffer[first:stop], entries[field]
            np.copyto(old, new, where=old != new)
        length = max(stop, *map(len, self._views.values()))
        self._views = {field: buffer[:length] for field, buffer in self._buffers.items()}

    def load(self, column: Column, spans: Sequence[range]) -> None:
        self.reserve(spans[-1].stop if spans else 0)
        for span in spans:
            self.put(span.start, column.read(span))


def stale_spans(
    collection: Collection, position: Position | None
) -> tuple[Position, dict[str, list[range]]]:
    """The log's new position, and what to read again to reach it: everything, after a gap."""
    position, spans = collection.log.spans_after(position, collection.position)
    if spans is None:
        collection.reload()
        last_document, rows = collection.counters("last_document", "rows")
        spans = {
            "documents": [range(last_document + 1)],
            "owners": [range(rows)],
        }
    return position, {
        table: [batch for span in merged(spans[table]) for batch in batches(span, _LOAD_ROWS)]
        for table in ("documents", "owners")
    }


class Catalogue:
    """Each document's summary by number, and each row's document."""

    def __init__(self) -> None:
        self.documents = Mirror(SUMMARY, SUMMARY.names or ())
        self.rows = Mirror(OWNER, ("document", "findable"))
        self.position: Position | None = None
        self._lock = threading.Lock()

    def refresh(self, collection: Collection) -> "Catalogue":
        with self._lock:
            position, stale = stale_spans(collection, self.position)
            self.documents.load(Documents(collection).summaries, stale["documents"])
            self.rows.load(Pages(collection).owners, stale["owners"])
            self.position = position
        return self

    def rows_of(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """From a mask over documents to one over rows."""
        return np.append(chosen, False).take(self.rows["document"], mode="clip")
