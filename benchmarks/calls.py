"""Each endpoint and command, timed beside its floor. `service_speed` prints them."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

from benchmarks.timing import median, milliseconds, ok
from pagehound.imaging.excerpts import pdf_of_pages
from pagehound.sandbox import tasks
from tests.serving import PAGEHOUND, environment

URL = "/v1/collections/bench"
ARCHIVE = "/v1/collections/archive"
REPEATS = 15

describe = partial(tasks.on_pages, tasks.describe, indices=[0])


def synced_write(folder):
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        return median(lambda: (file.write(b"x" * 200), os.fdatasync(file.fileno())), 50)


def reads(client, document):
    """Their floor is `/healthz`, plus the time to write their JSON with Python's own library."""
    one, nothing = f"{URL}/documents/{document['id']}", partial(client.get, "/healthz")
    calls = {
        f"GET {path}": partial(client.get, path.replace("C/documents/{id}", one).replace("C", URL))
        for path in (
            *("/readyz", "/metrics", "/v1/collections", "/v1/lexicons", "/v1/keys"),
            *("C", "C/labels", "C/routes", "C/evaluation", "C/groups", "C/search?q=total"),
            *("C/documents", "C/deliveries", "C/streams/all", "C/documents/{id}"),
            *(f"C/documents/{{id}}/{end}" for end in ("similar", "file", "pages/1/text")),
            "C/documents/{id}/classification",
        )
    }
    lookup = {"sha256": [document["sha256"]]}
    calls["POST C/documents/lookup"] = partial(client.post, f"{URL}/documents/lookup", json=lookup)
    for name, call in calls.items():
        answer = ok(call())
        body = answer.json() if "json" in answer.headers["content-type"] else None
        yield f"`{name}`", median(call, 30), median(nothing, 30) + median(partial(json.dumps, body))


def writes(service, scans, stack):
    """Their floor is `/healthz` and one synced write; for an upload two, of file and record."""
    client, numbers = service.client, itertools.count()
    sync = synced_write(service.folder)
    ok(client.put(ARCHIVE, json={"read_text": False}))

    def timed(name, call, inputs=range(REPEATS), more=0):
        service.settle("archive")
        floor = median(partial(client.get, "/healthz"), 30) + sync + more
        return f"`{name}`", float(np.median(milliseconds(call, inputs))), floor

    def send(scan, **params):
        answer = ok(client.post(f"{ARCHIVE}/documents", files={"file": scan}, params=params))
        sent.append(f"{ARCHIVE}/documents/{answer.json()['documents'][0]['id']}")

    def each(method, address, **options):
        return lambda at: ok(client.request(method, address.format(at), **options))

    def patch(address):
        ok(client.patch(address, json={"metadata": {"n": next(numbers)}}))

    sent, few, more = [], scans[:REPEATS], scans[REPEATS : 2 * REPEATS]
    described = float(np.median(milliseconds(describe, more)))
    yield timed("POST C/documents", send, few, sync)
    yield timed("POST C/documents?wait=true", partial(send, wait=True), more, 2 * sync + described)
    yield timed("PATCH C/documents/{id}", patch, sent)
    yield timed("POST C/documents/{id}/retry", each("POST", "{}/retry"), sent)
    yield timed("DELETE C/documents/{id}", each("DELETE", "{}"), sent[:REPEATS])
    send(stack, wait=True)
    cuts = [[(1, 1), (2, 2)], [(1, 2)]] * 4

    def cut(ranges):
        parts = [{"first_page": first, "last_page": last} for first, last in ranges]
        ok(client.put(f"{sent[-1]}/parts", json={"parts": parts}))

    yield timed("PUT C/documents/{id}/parts", cut, cuts)
    for name, address, options in (
        ("C", "/v1/collections/c{}", {}),
        ("C/routes/{name}", ARCHIVE + "/routes/r{}", {"json": {"to": {"stream": "all"}}}),
        ("/v1/lexicons/{name}", "/v1/lexicons/l{}", {"content": b"invoice\nreceipt"}),
        ("/v1/keys/{name}", "/v1/keys/k{}", {"json": {"access": "read"}}),
    ):
        yield timed(f"PUT {name}", each("PUT", address, **options))
        yield timed(f"DELETE {name}", each("DELETE", address))
    events = [event["id"] for event in client.get(f"{URL}/deliveries").json()["deliveries"]]
    replay = each("POST", URL + "/deliveries/{}/replay")
    yield timed("POST C/deliveries/{id}/replay", replay, events[:REPEATS])


def with_files(client, files, document, word, stack):
    """Their floor is the same work on the file in this process, with no service around it."""
    one = f"{URL}/documents/{document['id']}"
    receipt = client.get(f"{one}/file").content
    parts = client.post(
        f"{ARCHIVE}/documents?wait=true", files={"file": stack + b"\n"}, data={"split": "page"}
    ).json()["documents"][0]["parts"]

    def post(path, content):
        return lambda: ok(client.post(path.replace("C/", f"{URL}/"), files={"file": content}))

    read = partial(tasks.on_pages, partial(tasks.read_page, None), receipt, [0])
    draw = partial(tasks.picture_of, receipt, 0, None, 200)
    read_word = partial(tasks.read_word_with_picture, None, word)
    calls = [
        (f"`POST {path}`, {name}", post(path, content), partial(describe, content))
        for name, content in files.items()
        for path in ("C/similar", "C/classify?read=never")
    ] + [
        ("`POST C/classify?read=always`, receipt", post("C/classify?read=always", receipt), read),
        ("`POST C/routes/test`, receipt", post("C/routes/test", receipt), read),
        ("`POST C/preview`", post("C/preview?width=200", receipt), draw),
        ("`GET .../image`", lambda: ok(client.get(f"{one}/pages/1/image?width=200")), draw),
        (
            "`GET .../file` of a part",
            lambda: ok(client.get(f"{ARCHIVE}/documents/{parts[0]['id']}/file")),
            partial(pdf_of_pages, stack, 0, 1),
        ),
        ("`POST /v1/recognize`", post("/v1/recognize", word), read_word),
        ("`POST C/search`", post("C/search", word), read_word),
    ]
    for name, ours, floor in calls:
        repeats = 5 if floor is read else REPEATS
        yield name, median(ours, repeats), median(floor, repeats)


def commands(service, key, scan):
    """Their floor is to start Python and make an HTTP client."""

    def run(*command):
        env = environment(url=service.url, collection="bench", api_key=key)
        return median(lambda: subprocess.run(command, env=env, capture_output=True, check=True), 5)

    floor = run(sys.executable, "-c", "import httpx, typer; httpx.Client()")
    for arguments in (
        ["search", "total"],
        ["classify", "--read=never", scan],
        ["similar", scan],
        ["evaluate"],
    ):
        yield f"`pagehound {arguments[0]}`", run(*PAGEHOUND, *arguments), floor
