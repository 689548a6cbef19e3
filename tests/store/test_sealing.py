"""Text on its way from Redis into sealed files, and out of them again."""

import random
import resource
import string
from contextlib import suppress

import numpy as np
import pytest

from pagehound.administration.collections import put_collection
from pagehound.errors import Busy, InternalFault
from pagehound.indexes.words import WordIndex
from pagehound.jobs.types import DiscardFile, EraseFile
from pagehound.store.sealed_files import discard_file
from pagehound.store.text import sealing
from pagehound.store.text.local_copies import LocalCopies
from pagehound.store.text.page_packs import PACK_ROWS
from pagehound.store.text.sealing import seal
from pagehound.store.text.segments import Segments, allow_many_mappings, mapped
from pagehound.store.text.word_store import WordStore
from pagehound.store.transaction import Transaction
from pagehound.words.packing.pages import pack_page, take_lexicons
from pagehound.words.search.query import parse_query
from tests.operations.states import enqueued_jobs, files
from tests.words.written import written

EVERYTHING = np.ones(4 * PACK_ROWS, bool)


class Killed(BaseException):
    """No handler of errors sees it, as none sees `kill -9`."""


class Archive:
    def __init__(self, store, folder):
        self.store, self.folder = store, folder
        self.collection = put_collection(store, "mail", {})
        self.words, self.index = WordStore(self.collection), self.front_end()

    def front_end(self):
        return WordIndex(LocalCopies(self.store), frozenset(string.ascii_letters))

    def add(self, row, text):
        self.collection.transact(lambda t: self.words.stage_page(t, row, written(text)))

    def remove(self, *rows):
        self.collection.transact(lambda t: self.words.stage_removal(t, rows))

    def rows(self, query, index=None):
        self.collection.reload()
        hits, _ = (index or self.index).search(
            self.collection, parse_query(query), allowed=EVERYTHING, match="exact", limit=999
        )
        return sorted(hit.row for hit in hits)

    def discard_files(self, *, erasing=False):
        """Run the jobs that delete files: all of them, or those that an erasure waits for."""
        for job in enqueued_jobs(self.store.redis):
            if isinstance(job, EraseFile if erasing else DiscardFile):
                discard_file(self.store, job)

    def holds(self, needle):
        return any(needle in content for content in files(self.folder).values())


@pytest.fixture
def archive(store, tmp_path):
    store.settings.text_cache_dir = tmp_path / "copies"
    return Archive(store, tmp_path)


def test_sealed_text_leaves_redis_but_for_its_reduced_lexicons(archive):
    texts = {0: "Dear sir,\nthe inv[oa]ice", 5: "", PACK_ROWS + 1: "kettle"}
    for row, text in texts.items():
        archive.add(row, text)

    def stored():
        return [page and pack_page(page) for page in archive.words.pages([*texts, 7])]

    before = stored()
    seal(archive.collection)
    archive.words.clear_sealed_terms()
    left = archive.store.redis.keys(archive.collection.prefix + "words:*")
    assert [key.rpartition(b":")[2] for key in left] == [b"lexicons"]
    assert stored() == before
    assert [page is None for page in before] == [False, False, False, True]
    assert archive.rows("kettle") == [PACK_ROWS + 1]


@pytest.mark.parametrize("seed", range(3))
def test_every_front_end_finds_what_was_last_written_whenever_sealing_is_killed(
    archive, monkeypatch, seed
):
    chance, truth, rarely_asked = random.Random(seed), {}, archive.front_end()
    commit = Transaction.commit

    def commit_or_die(transaction):
        if chance.random() < 0.1:
            raise Killed
        commit(transaction)

    for _ in range(120):
        row, action = chance.randrange(40) * 70, chance.random()
        if action < 0.5:
            truth[row] = chance.choice(["red", "green"]) + " filler" * chance.randrange(30)
            archive.add(row, truth[row])
        elif action < 0.65:
            archive.remove(row)
            truth.pop(row, None)
        elif action < 0.85:
            with monkeypatch.context() as patch, suppress(Killed):
                patch.setattr(Transaction, "commit", commit_or_die)
                seal(archive.collection, erasing=chance.random() < 0.3)
        elif action < 0.93:
            archive.words.clear_sealed_terms()
            archive.discard_files()
        else:
            archive.index.tend(archive.collection)
        red = sorted(row for row, text in truth.items() if "red" in text)
        assert archive.rows("red") == red
        assert chance.random() < 0.9 or archive.rows("red", rarely_asked) == red
    assert archive.words.plain_texts(truth) == list(truth.values())
    assert archive.rows("red", archive.front_end()) == red


def test_pages_that_are_sealed_one_by_one_make_few_segments(archive):
    for row in range(60):
        archive.add(row, "word " * 20)
        seal(archive.collection)
    assert len(Segments(archive.collection).files) <= 4
    assert archive.rows("word") == sorted([*range(60)] * 20)[:999]


def test_a_deleted_page_leaves_every_file_even_one_that_a_killed_worker_left(archive, monkeypatch):
    record, _ = take_lexicons(pack_page(written("quixotic zymurgy")))
    archive.add(0, "quixotic zymurgy")
    archive.add(1, "kettle")
    seal(archive.collection)
    archive.index.tend(archive.collection)
    archive.add(2, "harbour mouth")
    put = archive.store.blobs.put

    def put_and_die(blobs):
        put(blobs)
        raise Killed

    monkeypatch.setattr(archive.store.blobs, "put", put_and_die)
    with pytest.raises(Killed):
        seal(archive.collection)
    monkeypatch.undo()
    assert archive.holds(b"zymurgy")
    assert archive.holds(record)

    archive.remove(0)
    assert archive.rows("zymurgy") == []
    seal(archive.collection, erasing=True)
    archive.index.tend(archive.collection)
    archive.discard_files(erasing=True)
    assert not archive.holds(b"zymurgy")
    assert not archive.holds(record)
    assert (archive.rows("kettle"), archive.rows("harbour")) == ([1], [2])


def test_of_two_workers_that_seal_at_once_one_gives_way(archive, monkeypatch):
    archive.add(0, "kettle")
    build = sealing.build_segments

    def build_while_another_seals(pages):
        built = build(pages)
        monkeypatch.undo()
        archive.remove(0)
        seal(archive.collection, erasing=True)
        return built

    monkeypatch.setattr(sealing, "build_segments", build_while_another_seals)
    with pytest.raises(Busy):
        seal(archive.collection)
    archive.discard_files()
    assert archive.rows("kettle") == []
    assert files(archive.folder) == {}


@pytest.mark.parametrize("fault", ["missing", "cut off", "overwritten"])
@pytest.mark.parametrize("running", [False, True])
def test_a_damaged_or_missing_copy_is_fetched_again(archive, fault, running):
    archive.add(0, "kettle")
    seal(archive.collection)
    archive.index.tend(archive.collection)
    (copy,) = (archive.folder / "copies").rglob("segments/*")
    sound = copy.read_bytes()
    if fault == "missing":
        copy.unlink()
    else:
        copy.write_bytes(sound[:9] if fault == "cut off" else sound.replace(b"kettle", b"cattle"))
    index = archive.index if running else archive.front_end()
    if damaged := index.damaged_copies():
        index.repair(archive.collection, damaged)
    assert archive.rows("kettle", index) == [0]


def test_more_segments_can_be_mapped_than_a_process_may_open_files_at_first(tmp_path):
    (path := tmp_path / "segment").write_bytes(b"postings")
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, before[1]))
    try:
        allow_many_mappings()
        assert {content[:] for content in [mapped(path) for _ in range(600)]} == {b"postings"}
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_damage_in_the_blob_store_is_named_and_not_merged_into_a_new_file(archive):
    archive.add(0, "kettle")
    archive.add(1, "harbour")
    seal(archive.collection)
    (blob,) = archive.folder.glob("*/segments/*")
    blob.write_bytes(blob.read_bytes().replace(b"kettle", b"cattle"))
    archive.remove(1)
    with pytest.raises(InternalFault, match=blob.name):
        seal(archive.collection)
