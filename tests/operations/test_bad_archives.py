"""Whatever is wrong with an archive, it is refused and the store stays empty."""

import io
import random
import tarfile
import tracemalloc

import msgspec
import pytest

from pagehound.administration.collections import VERSIONS
from pagehound.errors import Conflict, DamagedArchive, Misconfigured, PagehoundError
from pagehound.records import CollectionRecord
from pagehound.store.backup.archive import Member, write_archive
from pagehound.store.backup.create import back_up
from pagehound.store.backup.restore import restore
from pagehound.store.backup.snapshot import encode
from pagehound.store.blobs import SMALL_FILE_BYTES
from tests.operations.states import files, keys


def commands(*lines):
    data = encode([line.encode().split() if isinstance(line, str) else line for line in lines])
    return Member("redis/0", len(data), [data])


RECORD = msgspec.msgpack.encode(CollectionRecord("c0", "mail", 0, *VERSIONS))
SOUND = [
    commands("HSET ph:{-}:collections mail c0", "HSET ph:{c0}:packs 0 ab"),
    commands("HSET ph:{c0}:state revision 1", [b"SET", b"ph:{c0}:record", RECORD]),
    Member("blobs/c0/packs/0-ab", 700, [b"x" * 700]),
]


def archive_of(*members):
    file = io.BytesIO()
    write_archive(file, members)
    return file.getvalue()


def assert_refused(store, tmp_path, data, error=DamagedArchive, match=None):
    with pytest.raises(error, match=match):
        restore(store, io.BytesIO(data))
    assert (keys(store.redis), files(tmp_path)) == ({}, {})


def test_a_sound_one_is_restored(empty, tmp_path):
    assert restore(empty, io.BytesIO(archive_of(*SOUND))).collections == 1
    assert empty.collection_ids() == {"mail": "c0"}
    assert files(tmp_path) == {"blobs/c0/packs/0-ab": b"x" * 700}


def test_cut_off_anywhere(empty, tmp_path):
    data = archive_of(*SOUND)
    for length in range(0, len(data.rstrip(b"\0")), 100):
        assert_refused(empty, tmp_path, data[:length])


def test_any_changed_byte(empty, tmp_path):
    data = archive_of(*SOUND)
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        contents = [at for m in archive for at in range(m.offset_data, m.offset_data + m.size)]
        headers = [at for member in archive for at in range(member.offset, member.offset + 140)]
    for at in (*contents[::7], *headers[::23]):
        damaged = bytearray(data)
        damaged[at] ^= 1 << at % 7
        assert_refused(empty, tmp_path, damaged, PagehoundError)


@pytest.mark.parametrize("name", ["../out", "blobs/../out", "blobs/c0/../../out", "{folder}/out"])
def test_unsafe_names(empty, tmp_path, name):
    stray = Member(name.format(folder=tmp_path)[-99:], 1, [b"x"])
    assert_refused(empty, tmp_path, archive_of(*SOUND, stray), match="unsafe name")


def test_a_link(empty, tmp_path):
    link, data = tarfile.TarInfo("blobs/c0/originals/0/1"), archive_of(*SOUND)
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "out")[-99:]
    assert_refused(empty, tmp_path, data[:1024] + link.tobuf() + data[1024:])


@pytest.mark.parametrize("line", ["FLUSHALL ph:x", "SET other 1", "DEL ph:x other", "EVAL ph:x 0"])
def test_commands_that_reach_beyond_the_store(empty, tmp_path, line):
    empty.redis.set("other", "kept")
    assert_refused(empty, tmp_path, archive_of(*SOUND, commands(line)), match="may not run")
    assert empty.redis.get("other") == b"kept"


@pytest.mark.parametrize(
    "lines",
    [
        ["DEL ph:{c0}:record"],
        ["DEL ph:{c0}:state"],
        ["SET ph:{c0}:record text"],
        ["DEL ph:{c0}:record", "HSET ph:{c0}:record field 1"],
        ["HSET ph:{c0}:state last_document many"],
    ],
)
def test_a_collection_without_a_sound_record(empty, tmp_path, lines):
    assert_refused(empty, tmp_path, archive_of(*SOUND, commands(*lines)), match="record")


def test_other_files_and_later_formats(empty, tmp_path):
    for data in (b"", random.Random(0).randbytes(5000)):
        assert_refused(empty, tmp_path, data, match="not written by")
    later = archive_of(*SOUND).replace(b'"format": 2', b'"format": 9')
    assert_refused(empty, tmp_path, later, Misconfigured, "Upgrade")


def test_a_blob_store_in_use_is_left_alone(empty, tmp_path):
    empty.blobs.put({"c0/originals/0/1": b"another installation's"})
    with pytest.raises(Conflict, match="not empty"):
        restore(empty, io.BytesIO(archive_of(*SOUND)))
    assert len(files(tmp_path)) == 1


@pytest.mark.parametrize("size", [1000, SMALL_FILE_BYTES + 1])
def test_a_blob_that_is_replaced_as_a_backup_begins(empty, tmp_path, monkeypatch, size):
    restore(empty, io.BytesIO(archive_of(*SOUND)))
    name, old, stream = "c0/packs/0-ab", bytes(size), empty.blobs.stream
    empty.blobs.put({name: old})

    def stream_and_replace(name):
        begun = stream(name)
        empty.blobs.replace(name, b"redacted")
        return begun

    monkeypatch.setattr(empty.blobs, "stream", stream_and_replace)
    back_up(empty, file := io.BytesIO())
    file.seek(0)
    with tarfile.open(fileobj=file) as archive:
        assert archive.extractfile(f"blobs/{name}").read() in (old, b"redacted")


def test_memory_stays_far_below_the_size_of_the_store(empty, tmp_path):
    restore(empty, io.BytesIO(archive_of(*SOUND)))
    empty.blobs.put({"c0/packs/0-ab": bytes(40 * 2**20)})
    for first in range(0, 4000, 500):
        pages = dict.fromkeys(range(first, first + 500), bytes(10_000))
        empty.redis.hset("ph:{c0}:words:pages", mapping=pages)
    tracemalloc.start()
    try:
        with (tmp_path / "archive").open("w+b") as file:
            back_up(empty, file)
            empty.redis.flushall()
            empty.blobs.delete_folder("c0")
            file.seek(0)
            restore(empty, file)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert empty.redis.hlen("ph:{c0}:words:pages") == 4000
    assert peak < 16 * 2**20
