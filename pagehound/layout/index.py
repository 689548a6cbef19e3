"""Search among binary codes: a Hamming shortlist, reranked from the query's floats.

The shortlist comes by the cheapest of three ways:

- few rows are allowed: all of them;
- most rows are allowed: a FAISS scan of every code, less the rows that are not;
- otherwise, or among millions: a masked scan. Blocks of rows are sorted into clusters in the
  background, and of a sorted block only the clusters nearest to the query are scanned.
"""

import math
import threading

import numpy as np
from numpy.typing import NDArray

from pagehound.layout.clusters import Clusters, cluster
from pagehound.layout.code_table import CodeTable
from pagehound.layout.descriptor import turns
from pagehound.layout.distances import hamming_distances, lower_bound_distances
from pagehound.layout.embedding import Embedding, binarise
from pagehound.layout.ranking import Distance, Neighbours, merge, nearest_first
from pagehound.layout.scan import scan_stretches
from pagehound.memory import release_freed_memory

SHORTLIST = 3000
_FEW_ROWS = 10_000
_FEW_SHARE = 0.01  # below it, fetching each allowed code is faster than a scan
_MOST_SHARE = 0.5
_EVERY_TURN = 250_000  # rows; up to here all four turns are searched, whatever the compass says
_SCANNED_SHARE = 0.03  # of the sorted codes
_MASK_SAMPLE = 2048


class CodeIndex:
    """Codes by row. Safe for threads."""

    def __init__(
        self, embedding: Embedding, *, sort_from: int = 2_000_000, block_rows: int = 2**19
    ) -> None:
        self.embedding = embedding
        self._sort_from, self._block_rows = sort_from, block_rows
        self._lock = threading.Condition()
        self._table = CodeTable(embedding.bits)
        self._sorted: dict[int, Clusters] = {}  # by block; a write to a block takes it out
        self._written: set[int] = set()  # blocks that changed since the sorter last copied them
        self._sorting = False

    def __len__(self) -> int:
        return len(self._table)

    def reserve(self, rows: int) -> None:
        """Make room for this many rows in all. Growing by steps leaves freed memory resident."""
        with self._lock:
            self._table.reserve(rows)

    def put(self, first_row: int, codes: NDArray[np.uint8]) -> None:
        """Write or overwrite consecutive rows with (n, bits / 8) codes."""
        if codes.shape[1:] != (self.embedding.bits // 8,):
            raise ValueError(f"Codes of shape {codes.shape} are not of this index's embedding.")
        with self._lock:
            changed = self._table.put(first_row, codes)
            for block in np.unique(changed // self._block_rows).tolist():
                self._sorted.pop(block, None)
                self._written.add(block)
            if not self._sorting and self._unsorted_block() is not None:
                threading.Thread(target=self._sort_blocks, name="sort-codes").start()
                self._sorting = True

    def search(
        self,
        descriptor: NDArray[np.floating],
        *,
        allowed: NDArray[np.bool_],
        limit: int,
        distance: Distance = "asymmetric",
    ) -> Neighbours:
        """The nearest allowed rows to the page turned any way. `allowed` may be of any length."""
        measure = hamming_distances if distance == "hamming" else lower_bound_distances
        length = max(SHORTLIST, 8 * limit)
        with self._lock:
            size = len(self._table)
            allowed = np.ascontiguousarray(allowed[:size])
            # Only the choice of way rests on this estimate; each way is right for any mask.
            sample = allowed[:: len(allowed) // _MASK_SAMPLE | 1]
            count = np.count_nonzero(sample) * len(allowed) // max(len(sample), 1)
            if size <= _EVERY_TURN or count <= _FEW_ROWS:
                projections = self.embedding.project_as_turned(turns(descriptor))
            else:
                likely = self.embedding.compass.likely_turns(descriptor)
                projections = self.embedding.project_as_turned(likely)
            shortlists: list[tuple[NDArray[np.integer], NDArray[np.uint8]]]
            if count <= max(_FEW_ROWS, _FEW_SHARE * size):
                rows = np.flatnonzero(allowed)
                shortlists = [(rows, self._table.of_rows(rows))] * len(projections)
            else:
                shortlists = [
                    self._shortlist(projection, allowed, count / size, length)
                    for projection in projections
                ]
        ranked = [
            nearest_first(rows, measure(projection, codes), limit)
            for projection, (rows, codes) in zip(projections, shortlists, strict=True)
        ]
        return merge(ranked, limit)

    def wait_until_sorted(self) -> None:
        """Wait for background sorting. Searches are correct before it, but slower."""
        with self._lock:
            self._lock.wait_for(lambda: not self._sorting)

    def _shortlist(
        self, projection: NDArray[np.float32], allowed: NDArray[np.bool_], share: float, length: int
    ) -> tuple[NDArray[np.integer], NDArray[np.uint8]]:
        """Allowed rows and their codes. `share` is about how many of all rows are allowed."""
        table = self._table
        query = table.widen(binarise(projection))
        places = np.empty(0, np.int64)
        if share >= _MOST_SHARE and not self._sorted:
            places = table.nearest(query, length)
            rows = table.rows_at(places)
            places = places[allowed.take(rows, mode="clip") & (rows < len(allowed))]
        if len(places) < length // 4:
            homes, clusters = self._clusters_nearest_first(projection, query)
            whole = np.concatenate([self._unsorted_stretches(), homes])
            # The fewer rows are allowed, the farther off their nearest lie.
            enough = _SCANNED_SHARE * math.sqrt(share) * len(self._sorted) * self._block_rows
            places = scan_stretches(
                table,
                allowed,
                query,
                whole,
                clusters,
                enough=round(enough),
                length=length,
            )
        return table.rows_at(places), table.codes.take(places, axis=0)

    def _unsorted_stretches(self) -> NDArray[np.int64]:
        starts = np.arange(0, len(self._table), self._block_rows)
        stretches = np.column_stack([starts, np.append(starts[1:], len(self._table))])
        return np.delete(stretches, list(self._sorted), axis=0)

    def _clusters_nearest_first(
        self, projection: NDArray[np.float32], query: NDArray[np.uint8]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The bounds of those in which a copy of the page would be, and of the others."""
        if not self._sorted:
            return np.empty((0, 2), np.int64), np.empty((0, 2), np.int64)
        blocks = [self._sorted[block] for block in sorted(self._sorted)]
        centres = np.concatenate([clusters.centres for clusters in blocks])
        bounds = np.concatenate([clusters.bounds for clusters in blocks])
        distances = lower_bound_distances(projection, centres)
        # An unusual page is far from every centre, yet a copy of it must be found.
        first = 0
        for clusters in blocks:
            distances[first + clusters.homes(query)] = -1
            first += len(clusters.centres)
        ordered, homes = bounds.take(np.argsort(distances), axis=0), np.count_nonzero(distances < 0)
        return ordered[:homes], ordered[homes:]

    def _unsorted_block(self) -> int | None:
        if len(self._table) < self._sort_from:
            return None
        full = range(len(self._table) // self._block_rows)
        return next((block for block in full if block not in self._sorted), None)

    def _sort_blocks(self) -> None:
        """The lock is held only to copy a block out and back in."""
        while True:
            with self._lock:
                block = self._unsorted_block()
                # A daemon thread would be killed inside FAISS, so this one leaves between blocks.
                if block is None or not threading.main_thread().is_alive():
                    self._sorting = False
                    self._lock.notify_all()
                    return
                start = block * self._block_rows
                rows = np.arange(start, start + self._block_rows)
                codes = self._table.of_rows(rows)
                self._written.discard(block)
            order, clusters = cluster(codes)
            rows, codes = rows[order], codes.take(order, axis=0)
            with self._lock:
                if block not in self._written:
                    self._table.arrange(start, rows, codes)
                    self._sorted[block] = Clusters(clusters.centres, start + clusters.bounds)
            del rows, codes, order
            release_freed_memory()


def warm(bits: int = 256) -> None:
    """Compile the kernels that a search needs. The masked scan has one for each length of code."""
    table, projection = CodeTable(bits), np.zeros(bits, np.float32)
    table.put(0, binarise(projection[None]))
    everything = np.array([[0, 1]])
    scan_stretches(
        table, np.ones(1, bool), table.codes[0], everything, everything[:0], enough=0, length=1
    )
    lower_bound_distances(projection, table.codes)
