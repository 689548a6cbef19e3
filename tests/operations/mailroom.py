"""A small installation with something of everything, and its answers to all kinds of question."""

import random

from pagehound.pipeline.refit import FIRST_FIT_PAGES
from pagehound.store.blobs import SMALL_FILE_BYTES
from tests.operations.scans import bundles, form, letter, tiff
from tests.serving import until

MAIL, ARCHIVE = "/v1/collections/mail", "/v1/collections/archive"


def call(client, method, path, **options):
    reply = client.request(method, path, **options)
    assert reply.is_success, f"{method} {path}: {reply.text}"
    return reply


def upload(client, path, *contents, **fields):
    files = [("file", (f"Prüfung/{at}.tif", content)) for at, content in enumerate(contents)]
    reply = call(client, "POST", f"{path}/documents?wait=true", files=files, data=fields)
    return reply.json()["documents"]


def populate(*clients):
    """The requests are spread over `clients`."""
    one, other = clients[0], clients[-1]
    call(one, "PUT", "/v1/lexicons/trade", content="invoice\nreminder\nharbour\n")
    call(other, "PUT", MAIL, json={"lexicon": "trade"})
    call(one, "PUT", f"{MAIL}/routes/all", json={"to": {"stream": "everything"}})
    upload(one, MAIL, tiff(letter("Harbour invoice 40417")), label="invoice")
    upload(other, MAIL, tiff(letter("Second reminder")), label="reminder")
    upload(one, MAIL, tiff(letter("Harbour invoice 52290")), metadata='{"box": 7}')
    upload(other, MAIL, tiff(letter("Part one"), letter("Part two")), split="page")
    (secret,) = upload(one, MAIL, tiff(letter("Withdrawn complaint")))
    call(other, "DELETE", f"{MAIL}/documents/{secret['id']}")

    call(one, "PUT", ARCHIVE, json={"read_text": False})
    large = tiff(form("large")) + random.Random(0).randbytes(SMALL_FILE_BYTES)
    upload(other, ARCHIVE, large, b"not a picture")
    upload(one, ARCHIVE, *(content for _, (_, content) in bundles(FIRST_FIT_PAGES, "archive")))
    until(lambda: call(other, "GET", ARCHIVE).json()["code_bits"], pause=0.2)


def answers(client):
    found = {}

    def ask(method, path, **options):
        found[method, path] = call(client, method, path, **options).content

    for path in ("/v1/collections", "/v1/lexicons", "/v1/keys"):
        ask("GET", path)
    for query in ("invoice", "4041*", "withdrawn", "harbour&match=lexicon"):
        ask("GET", f"{MAIL}/search?q={query}")
    for rest in ("routes", "deliveries", "streams/everything", "labels", "evaluation"):
        ask("GET", f"{MAIL}/{rest}")
    ask("GET", f'{MAIL}/documents?filter={{"metadata.box": 7}}')
    ask("POST", f"{MAIL}/classify", files={"file": tiff(letter("Harbour invoice 61103"))})
    for distance in ("asymmetric", "hamming"):
        page = tiff(form("archive 77"))
        ask("POST", f"{ARCHIVE}/similar?distance={distance}", files={"file": page})
    for path in (MAIL, ARCHIVE):
        ask("GET", f"{path}/documents")
        for document in call(client, "GET", f"{path}/documents").json()["documents"]:
            own = f"{path}/documents/{document['id']}"
            if not document["parent_id"]:
                ask("GET", f"{own}/file")
            if document["status"] == "ready":
                ask("GET", f"{own}/similar")
            if path == MAIL:
                ask("GET", f"{own}/pages/1/text")
    return found
