"""What a fault run left behind, against what its clients were told. Each finding is a list."""

from collections import Counter, defaultdict
from typing import get_args

import numpy as np

from pagehound.jobs.types import FileKind
from pagehound.store.codes import Codes
from pagehound.store.collection import Collection
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import Documents, original_name
from pagehound.store.pages import Pages
from pagehound.store.sealed_files import SealedFiles
from pagehound.store.text.segments import Segments
from pagehound.store.text.word_store import WordStore
from tests.operations.simulated_user import FORMS, LETTERS

WEBHOOKS = ("accounts", "archive")
STREAM = "mirror"


def _all(user, path, field):
    found, options = [], {"limit": 500}
    while page := (reply := user.ask("GET", path, params=options).json())[field]:
        found += page
        if reply["next_cursor"] is None:
            break
        options["cursor"] = reply["next_cursor"]
    return found


def inspect(installation, user, entries, calls):
    listed = {path: _all(user, f"{path}/documents", "documents") for path in (FORMS, LETTERS)}
    documents = [document for found in listed.values() for document in found]
    collections = {
        path: Collection(installation.store, name=path.rpartition("/")[2]) for path in listed
    }
    stored, sent = {d["id"]: d for d in documents}, {entry.sha256: entry for entry in entries}
    alive = [entry for entry in entries if entry.id and not entry.deleted]
    deleted = [entry for entry in entries if entry.deleted]
    copies = Counter(document["sha256"] for document in documents)
    streamed = [
        (event["id"], event["type"], STREAM, event["data"]["document"]["id"], True)
        for event in _all(user, f"{FORMS}/streams/{STREAM}", "events")
    ]
    return {
        "Acknowledged documents lost or changed": [
            (entry.id, stored.get(entry.id))
            for entry in alive
            if not _is_intact(user, entry, stored.get(entry.id))
        ],
        "Documents stored twice, or never sent whole": [
            d["id"] for d in documents if copies[d["sha256"]] > 1 or d["sha256"] not in sent
        ],
        "Pages indexed twice, wrongly or not at all": [
            fault
            for path, collection in collections.items()
            for fault in _index_faults(collection, listed[path])
        ]
        + [entry.id for entry in alive if entry.reference and _found(user, entry) != [entry.id]],
        "Deleted documents that are back": [
            entry.id
            for entry in deleted
            if entry.id in stored or (entry.reference and _found(user, entry))
        ],
        "Counters that differ from the lists": [
            fault for path in listed for fault in _counter_faults(user, path, listed[path])
        ],
        "Stray or missing blobs": _blob_faults(installation, collections, listed),
        **event_faults([e for e in alive if e.routed], [*calls, *streamed]),
    }


def _is_intact(user, entry, document):
    return (
        document is not None
        and (document["status"], document["label"]) == (entry.status, entry.label)
        and any(page["error"] for page in document["pages"]) == (entry.status == "failed")
        and user.ask("GET", f"{entry.path}/file").content == entry.content
    )


def _found(user, entry):
    hits = user.ask("GET", f"{LETTERS}/search", params={"q": entry.reference}).json()["hits"]
    return [hit["document_id"] for hit in hits]


def _index_faults(collection, listed):
    """Rows whose owner, descriptor, code or words are not those that the documents call for."""
    rows, documents = range(*collection.counters("rows")), Documents(collection)
    wanted = np.zeros(len(rows), int)
    ready = (documents.number(d["id"]) for d in listed if d["status"] == "ready")
    for record in documents.find(ready).values():
        wanted[record.rows] = record.number
    descriptors = Descriptors(collection).read(rows)
    wrong = Pages(collection).owners.read(rows)["document"] != wanted
    wrong |= descriptors.any(axis=1) != (wanted > 0)
    with_text, manifest = (wanted > 0) & collection.record.read_text, Segments(collection)
    wrong |= np.array([bool(page) for page in WordStore(collection).whole_pages(rows)]) != with_text
    sealed = [row for file in manifest.files for row in manifest.open(file).rows.tolist()]
    wrong |= np.bincount(sealed, minlength=len(rows)) != with_text
    for codes in Codes.in_use(collection):
        fresh = codes.embedding.encode(descriptors) * (wanted > 0)[:, None]
        # A projection that is all but zero may round either way.
        wrong |= np.bitwise_count(codes.column.read(rows) ^ fresh).sum(axis=1) > 1
    return [f"{collection.record.name} row {row}" for row in np.flatnonzero(wrong)]


def _counter_faults(user, path, listed):
    counts = user.ask("GET", path).json()["counts"]
    labels = user.ask("GET", f"{path}/labels").json()["labels"]
    counts["labels"] = {one["label"]: one["labelled"] for one in labels if one["labelled"]}
    wanted = {
        "documents": len(listed),
        "pages": sum(len(document["pages"]) for document in listed),
        "pending": sum(document["status"] in ("queued", "processing") for document in listed),
        "failed": sum(document["status"] == "failed" for document in listed),
        "review": sum(document["review"] is not None for document in listed),
        "labels": Counter(document["label"] for document in listed if document["label"]),
    }
    return [(path, name, counts[name], n) for name, n in wanted.items() if counts[name] != n]


def _blob_faults(installation, collections, listed):
    wanted, folder = set(), installation.disk / "blobs"
    for path, collection in collections.items():
        numbers = (Documents(collection).number(document["id"]) for document in listed[path])
        wanted |= {original_name(collection.id, number) for number in numbers}
        for kind in get_args(FileKind):
            files = SealedFiles(collection, kind)
            wanted |= {files.name(slot, token) for slot, token in files.current().items()}
    found = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    return sorted(found ^ wanted)


def event_faults(entries, calls):
    """A user labels a document once at most, so no event has cause to happen twice."""
    ids, arrived = defaultdict(set), set()
    for event_id, kind, route, document, accepted in calls:
        ids[document, route, kind].add(event_id)
        if accepted:
            arrived |= {event_id, (document, route)}
    alive = {entry.id for entry in entries}
    expected = [
        (e.id, route) for e in entries if e.collection == FORMS for route in (*WEBHOOKS, STREAM)
    ]
    expected += (one for key, found in ids.items() if key[0] in alive for one in found)
    uses = Counter(one for found in ids.values() for one in found)
    return {
        "Events lost": [event for event in expected if event not in arrived],
        "Events with two ids, or ids with two events": [
            (key, found) for key, found in ids.items() if sum(map(uses.get, found)) > 1
        ],
    }
