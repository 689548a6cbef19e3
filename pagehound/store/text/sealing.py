"""Moving pages' text from Redis into packs and segments, and merging small segments."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from pagehound.store.collection import Collection
from pagehound.store.columns import batches
from pagehound.store.packs import stage_removal_if_unchanged
from pagehound.store.text.segments import SegmentFile, Segments
from pagehound.store.text.word_store import WordStore
from pagehound.words.search.merging import merge_segments
from pagehound.words.search.segment import SEGMENT_ENTRIES, Scope, build_segments
from pagehound.words.search.tiers import to_merge

_ROWS_AT_ONCE = 8000


def seal(collection: Collection, *, erasing: bool = False) -> None:
    """An `erasing` run leaves no file with a deleted page, and merges nothing else."""
    list(sealing_steps(collection, erasing=erasing))


def sealing_steps(collection: Collection, *, erasing: bool = False) -> Iterator[str]:
    """Each step commits by itself, and says what it did."""
    words, manifest = WordStore(collection), Segments(collection)
    if erasing:
        words.packs.files.revoke_drafts()
        manifest.revoke_drafts()
    for number in words.packs.pack():
        yield f"pack {number + 1}"
    unsealed = words.unsealed()
    rows = np.array(list(unsealed), np.int64)
    for file in manifest.files:
        among = rows[(rows >= file.rows.start) & (rows < file.rows.stop)]
        if len(among) and len(held := np.intersect1d(among, manifest.rows_of(file))):
            stamps = {row: unsealed.pop(row) for row in held.tolist()}
            _rebuild(words, manifest, [file], stamps, erasing=erasing)
            yield f"the segment from page {file.rows.start + 1}"
    new = list(unsealed.items())
    for batch in batches(range(len(new)), _ROWS_AT_ONCE):
        _rebuild(words, manifest, [], dict(new[batch.start : batch.stop]), erasing=erasing)
        yield f"{batch.stop:,} of {len(new):,} pages"
        if not erasing:
            yield from _merge(words, manifest)
    if not (new or erasing):
        yield from _merge(words, manifest)


def _merge(words: WordStore, manifest: Segments) -> Iterator[str]:
    files = manifest.files
    if chosen := to_merge([file.entries for file in files], SEGMENT_ENTRIES):
        _rebuild(words, manifest, [files[at] for at in chosen], {}, erasing=False)
        yield f"a merge of {len(chosen)} segments"


def _rebuild(
    words: WordStore,
    manifest: Segments,
    old: Sequence[SegmentFile],
    stamps: Mapping[int, bytes],
    *,
    erasing: bool,
) -> None:
    """Replace `old` by segments of their pages, with the rows of `stamps` as Redis has them."""
    changed = np.fromiter(stamps, np.int64)
    kept = [Scope(one, ~np.isin(one.rows, changed)) for one in map(manifest.open, old)]
    fresh = build_segments((row, terms) for row, terms in words.terms(stamps) if terms)
    new = merge_segments([*kept, *fresh]) if kept else [scope.segment for scope in fresh]
    mark_sealed = partial(stage_removal_if_unchanged, key=words.unsealed_key, values=stamps)
    manifest.replace(old, new, erasing=erasing, also=mark_sealed)
