"""Fitting a collection's embedding as it grows, and swapping it in whole.

The new embedding is announced first, so that new pages get codes of both. Then the stored pages
are encoded, and one transaction makes it current. A refit that is killed starts again from there.
"""

import math
from functools import partial

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pagehound.layout.descriptor import SIZE
from pagehound.layout.embedding import Embedding
from pagehound.store.codes import Codes
from pagehound.store.collection import Collection, stage_record
from pagehound.store.columns import batches, runs
from pagehound.store.descriptors import PACK_ROWS, Descriptors
from pagehound.store.transaction import Transaction

FIRST_FIT_PAGES = 1000

_GROWTH = 4
_SAMPLE_PAGES = 20_000


def wants_refit(collection: Collection, coming: int = 0) -> bool:
    """`coming` counts pages that are about to be committed."""
    record, (described,) = collection.record, collection.counters("described")
    if record.next_embedding or (record.embedding and record.embedding_bits != record.bits):
        return True
    return described + coming >= max(FIRST_FIT_PAGES, _GROWTH * record.fitted_pages)


def refit(collection: Collection) -> None:
    while wants_refit(collection):
        if collection.record.next_embedding is None:
            _announce(collection)
        elif name := collection.record.next_embedding:
            for rows in batches(range(*collection.counters("rows")), PACK_ROWS):
                collection.transact(partial(_stage_codes, collection, name, rows))
            collection.transact(partial(_stage_swap, collection, name))
        collection.reload()


def _sample(collection: Collection) -> NDArray[np.float32]:
    packs = batches(range(*collection.counters("rows")), PACK_ROWS)
    share = max(PACK_ROWS // 4, math.ceil(_SAMPLE_PAGES / max(len(packs), 1)))
    random = np.random.default_rng(0)
    sample = [np.empty((0, SIZE), np.float32)]
    for pack in random.permutation(len(packs)).tolist():
        descriptors = Descriptors(collection).read(packs[pack])
        sample.append(random.permutation(descriptors[descriptors.any(axis=1)])[:share])
        if sum(map(len, sample)) >= _SAMPLE_PAGES:
            break
    return np.concatenate(sample)[:_SAMPLE_PAGES]


def _announce(collection: Collection) -> None:
    (described,), sample = collection.counters("described"), _sample(collection)
    enough = len(sample) >= FIRST_FIT_PAGES
    embedding = Embedding.fit(sample, collection.record.bits) if enough else None

    def attempt(transaction: Transaction) -> None:
        record = collection.record
        if record.next_embedding:
            return
        if embedding:
            name = Codes.stage_new(transaction, collection, embedding).name
            stage_record(transaction, replace(record, next_embedding=name, fitted_pages=described))
            return
        # So many pages were deleted that floats serve again.
        for codes in Codes.in_use(collection):
            codes.stage_drop(transaction)
        stage_record(transaction, replace(record, embedding=None, fitted_pages=0))
        collection.stage_count(transaction, "described", len(sample) - described)

    collection.transact(attempt)


def _stage_codes(collection: Collection, name: str, rows: range, transaction: Transaction) -> None:
    if collection.record.next_embedding != name:
        return
    collection.expect_counter(transaction, "erasures")
    codes, descriptors = Codes(collection, name), Descriptors(collection).read(rows)
    # Rows that are still empty are left alone: their job writes their codes itself.
    for run in runs(np.flatnonzero(descriptors.any(axis=1))):
        encoded = codes.embedding.encode(descriptors[run.start : run.stop])
        codes.column.stage(transaction, rows.start + run.start, encoded)


def _stage_swap(collection: Collection, name: str, transaction: Transaction) -> None:
    record = collection.record
    if record.next_embedding != name:
        return
    if record.embedding:
        Codes(collection, record.embedding).stage_drop(transaction)
    bits = Codes(collection, name).embedding.bits
    swapped = replace(record, embedding=name, next_embedding=None, embedding_bits=bits)
    stage_record(transaction, swapped)
