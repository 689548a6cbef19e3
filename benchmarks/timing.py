"""Timing calls, and weighing processes."""

import time

import numpy as np

from tests.serving import until


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def milliseconds(call, inputs):
    """The time of `call` on each input."""
    return np.array([1000 * seconds(lambda: call(each)) for each in inputs])  # noqa: B023


def median(call, repeats=15):
    """In milliseconds."""
    return float(np.median(milliseconds(lambda _: call(), range(repeats))))


def ok(response):
    assert response.is_success, response.text
    return response


def upload(service, collection, paths, batch=50, **fields):
    """Send the files and wait until they are ready. Returns their documents as acknowledged."""
    url, documents = f"/v1/collections/{collection}", []
    for at in range(0, len(paths), batch):
        files = [("file", (path.name, path.read_bytes())) for path in paths[at : at + batch]]
        answer = ok(service.client.post(f"{url}/documents", files=files, data=fields))
        documents += answer.json()["documents"]
    until(lambda: service.client.get(url).json()["counts"]["pending"] == 0, 3600, pause=0.03)
    return documents


def resident(process):
    return process.memory_info().rss
