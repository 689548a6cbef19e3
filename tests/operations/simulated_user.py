"""A user who uploads, labels, deletes and asks, and writes down what was acknowledged."""

import hashlib
import random
import time
from collections import Counter
from dataclasses import dataclass

import httpx

from tests.operations.scans import form, letter, tiff

FORMS, LETTERS = "/v1/collections/forms", "/v1/collections/letters"
PATIENCE_SECONDS = 600


@dataclass
class Entry:
    """What must be true of a document. Without an `id` it may or may not have been stored."""

    collection: str
    content: bytes
    reference: str | None = None
    id: str | None = None
    label: str | None = None
    deleted: bool = False
    status: str = "ready"
    routed: bool = True

    @property
    def path(self):
        return f"{self.collection}/documents/{self.id}"

    @property
    def sha256(self):
        return hashlib.sha256(self.content).hexdigest()


class SimulatedUser:
    """Touches only its own documents, so that several can work at once."""

    def __init__(self, client, seed):
        self.client = client
        self.entries = []
        self.statuses = Counter()
        self._chance = random.Random(seed)

    def ask(self, method, path, *, expect=(200,), insist=True, **options):
        """Try again after an outage, as a client should. Any other surprise is a failure."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                reply = self.client.request(method, path, **options)
            except httpx.TransportError:
                self.statuses["no answer"] += 1
            else:
                self.statuses[reply.status_code] += 1
                if reply.status_code not in (429, 503):
                    assert reply.status_code in expect, f"{method} {path}: {reply.text}"
                    return reply
                assert "retry-after" in reply.headers
            if not insist:
                return None
            assert time.monotonic() < deadline, f"{method} {path} was never answered"
            time.sleep(0.3)

    def upload(self, entries, *, insist=True, **fields):
        self.entries += entries
        files = [("file", ("scan.tif", entry.content)) for entry in entries]
        path = f"{entries[0].collection}/documents"
        if reply := self.ask("POST", path, files=files, data=fields, expect=[202], insist=insist):
            for entry, document in zip(entries, reply.json()["documents"], strict=True):
                entry.id = document["id"]

    def new_form(self, **options):
        return form(self._chance.random(), **options)

    def send_forms(self):
        lengths = self._chance.choices([1, 2, 12], [30, 4, 1], k=self._chance.randint(1, 5))
        files = (tiff(*(self.new_form() for _ in range(length))) for length in lengths)
        self.upload([Entry(FORMS, file) for file in files], insist=self._chance.random() < 0.7)

    def send_letter(self):
        reference = str(self._chance.randrange(10**8, 10**9))
        self.upload([Entry(LETTERS, tiff(letter(f"Order {reference}")), reference)])

    def label(self):
        if (entry := self._recent()) and entry.label is None:
            entry.label = self._chance.choice(["invoice", "claim", "order"])
            self.ask("PATCH", entry.path, json={"label": entry.label})

    def delete(self):
        if entry := self._recent():
            self.ask("GET", entry.path)
            self.ask("DELETE", entry.path, expect=[200, 404])
            entry.deleted = True

    def query(self):
        gone = {entry.id for entry in self.entries if entry.deleted}
        if entry := self._recent(deleted=self._chance.random() < 0.5):
            if entry.reference:
                reply = self.ask("GET", f"{LETTERS}/search", params={"q": entry.reference})
            else:
                reply = self.ask("POST", f"{FORMS}/similar", files={"file": entry.content})
            hits = [(hit["document_id"], hit["page"]) for hit in reply.json()["hits"]]
            assert len(hits) == len(set(hits)), f"a page is found twice: {hits}"
            assert gone.isdisjoint(found for found, _ in hits), f"{entry.id} is back"

    def classify(self):
        self.ask("POST", f"{FORMS}/classify", files={"file": tiff(self.new_form())})

    def work(self, steps):
        weights = {
            self.send_forms: 9,
            self.send_letter: 2,
            self.label: 2,
            self.delete: 3,
            self.query: 3,
            self.classify: 1,
        }
        for step in self._chance.choices(list(weights), list(weights.values()), k=steps):
            step()

    def _recent(self, *, deleted=False):
        """Often one that is still being processed."""
        own = [e for e in self.entries if e.id and e.deleted == deleted and e.status == "ready"]
        return self._chance.choice(own[-self._chance.choice([3, 1000]) :]) if own else None
