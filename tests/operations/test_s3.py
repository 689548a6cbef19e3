"""The blob store against a real S3 server, over a link that is slow, stalls or breaks."""

import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import pytest

from pagehound.errors import NotFound, Unavailable
from pagehound.store import download_cache
from pagehound.store.blobs import SMALL_FILE_BYTES, open_blobs
from tests.operations.machines import seaweed, without_cloud
from tests.operations.programs import program
from tests.operations.slow_link import slow_link
from tests.serving import until

MB = 2**20
URL = "s3://scans/blobs"
LARGE = SMALL_FILE_BYTES + MB


def content(size, seed=0):
    return random.Random(seed).randbytes(size)


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    with seaweed(tmp_path_factory.mktemp("s3") / "server") as variables:
        yield variables


@pytest.fixture
def elsewhere(bucket):
    """The blobs as another machine sees them. The environment leads to the bucket."""
    with patch.dict(os.environ, without_cloud(os.environ) | bucket, clear=True):
        yield open_blobs(URL)


@pytest.fixture
def link(bucket, elsewhere):
    """Blob stores that are opened from now on go through it."""
    with slow_link(urlsplit(bucket["AWS_ENDPOINT_URL"]).port) as proxy:
        os.environ["AWS_ENDPOINT_URL"] = proxy.url
        yield proxy


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def used(blobs, name):
    with blobs.source(name) as source:
        return source.read_bytes() if isinstance(source, Path) else source


def test_stalled_transfers_fail(link, elsewhere):
    elsewhere.put({"stalled": content(3 * MB)})
    blobs = open_blobs(URL, stall_seconds=0.3)
    link.stall_after = {"down": 2 * MB}
    with pytest.raises(Unavailable):
        blobs.read("stalled")
    link.stall_after = {"up": MB // 2}
    with pytest.raises(Unavailable):
        blobs.put({"never": content(MB)})
    assert "never" not in elsewhere.names("")


def test_a_killed_upload_leaves_nothing_in_the_bucket(bucket, link, elsewhere, tmp_path):
    (file := tmp_path / "scan").write_bytes(content(16 * MB))
    script = (
        "import pathlib, sys; from pagehound.store.blobs import open_blobs; "
        "open_blobs(sys.argv[1]).put({'killed': pathlib.Path(sys.argv[2])})"
    )
    link.stall_after = {"up": 12 * MB}
    with subprocess.Popen([sys.executable, "-c", script, URL, file]) as uploader:
        until(lambda: link.carried["up"] > 12 * MB)
        uploader.kill()
    keys = f"{bucket['AWS_ACCESS_KEY_ID']}:{bucket['AWS_SECRET_ACCESS_KEY']}"
    signing = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", keys]
    listing = [program("curl"), "-fsS", *signing, f"{bucket['AWS_ENDPOINT_URL']}/scans?uploads="]
    unfinished = subprocess.check_output(listing, text=True)
    assert "ListMultipartUploadsResult" in unfinished
    assert "<Upload>" not in unfinished
    assert "killed" not in elsewhere.names("")


@pytest.mark.parametrize("size", [0, MB, LARGE])
def test_a_file_is_fetched_once_until_it_is_replaced_or_deleted(link, elsewhere, temporary, size):
    old, new, blobs = content(size, 1), content(size, 2), open_blobs(URL)
    elsewhere.put({"stack": old})
    with ThreadPoolExecutor(4) as lanes:
        assert set(lanes.map(used, [blobs] * 20, ["stack"] * 20)) == {old}
    assert link.carried["down"] < size + MB // 10

    elsewhere.replace("stack", new)
    assert used(blobs, "stack") == new
    elsewhere.delete(["stack"])
    with pytest.raises(NotFound):
        used(blobs, "stack")
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("reachable", [True, False])
def test_a_waiting_copy_stays_only_while_its_blob_is_known_to_exist(
    link, elsewhere, temporary, reachable
):
    elsewhere.put({"waiting": content(LARGE)})
    blobs = open_blobs(URL, erase_seconds=3, stall_seconds=600)
    used(blobs, "waiting")
    if reachable:
        time.sleep(1.5)
        used(blobs, "waiting")
        assert link.carried["down"] < 1.1 * LARGE
    else:
        link.stall_after = {"up": 0}
    elsewhere.delete(["waiting"])
    until(lambda: not any(temporary.iterdir()), 30)


def test_the_cache_is_bounded_and_spares_a_file_in_use(elsewhere, temporary, monkeypatch):
    monkeypatch.setattr(download_cache, "_DISK_BYTES", 2 * LARGE)
    files = {name: content(LARGE, name) for name in "abcd"}
    elsewhere.put(files)
    with elsewhere.source("a") as path:
        for name in "bcd":
            used(elsewhere, name)
        assert path.read_bytes() == files["a"]
    assert {path.read_bytes() for path in temporary.iterdir()} == {files["c"], files["d"]}
    elsewhere.delete(files)


def test_a_download_that_is_read_slowly_is_resumed_but_never_from_another_version(link, elsewhere):
    data = content(24 * MB)
    elsewhere.put({"long": data, "replaced": data})
    blobs = open_blobs(URL, stall_seconds=1)
    (_, resumed), (_, replaced) = blobs.stream("long"), blobs.stream("replaced")
    head, _ = next(resumed), next(replaced)
    elsewhere.replace("replaced", data[::-1])
    time.sleep(1.1)
    link.hang_up()
    assert head + b"".join(resumed) == data
    with pytest.raises(Unavailable, match="Precondition"):
        list(replaced)


def test_slow_transfers_outlast_the_limit_for_stalls(link, elsewhere, tmp_path):
    data, file = content(LARGE), tmp_path / "scan"
    file.write_bytes(data)
    elsewhere.put({"first": data})  # A SeaweedFS that has just started holds writes back.
    blobs, link.bytes_per_second = open_blobs(URL, stall_seconds=1.5), LARGE / 2
    blobs.put({"slow": file})
    assert blobs.read("slow") == data
    assert max(link.carried.values()) < 1.1 * LARGE
