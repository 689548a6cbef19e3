"""Random work by several people, against a plain model of what they decided.

Each round is a few steps in a row, so that they overtake the workers, and then all the checks.
For a longer search: RANDOM_WORK_SEEDS=100 pytest tests/service/test_random_work.py
"""

import os
import random
from collections import Counter
from itertools import pairwise

import pytest

from tests.service.followers import Receiver, Replica, everything, own_state
from tests.service.forms import form
from tests.service.model import File
from tests.service.pages import saved

SEEDS = int(os.environ.get("RANDOM_WORK_SEEDS", 2))
ROUNDS = 20
KINDS = "invoice", "claim", "order"
LABELS = *KINDS, "bills/paid"
STEPS = {
    "upload": 5,
    "upload_again": 4,
    "edit": 7,
    "dismiss": 3,
    "cut": 5,
    "retry": 2,
    "configure": 1,
    "rename": 1,
    "delete": 2,
}


def pages_of(document):
    return range(document["first_page"] - 1, document["last_page"])


def sorted_as(document):
    return document["label"] or (document["prediction"] or {}).get("label")


class Office:
    """Does each step to the service and to the model."""

    def __init__(self, mailroom, seed):
        self.room, self.random, self.files = mailroom, random.Random(seed), []
        mailroom.route("all")
        self.replica, self.receiver = Replica(mailroom), Receiver(mailroom, "all")

    def step(self):
        (name,) = self.random.choices(list(STEPS), list(STEPS.values()))
        name = name if self.files else "upload"
        print(name, getattr(self, name)())  # shown if the test fails

    def upload(self):
        kinds = self.random.choices((*KINDS, "stranger"), k=self.random.choice((1, 1, 2, 3, 4)))
        content = saved(*(form(kind, self.random.random()) for kind in kinds))
        file = File(content, len(kinds), self.random.choice(("none", "page")))
        label = kinds[0] if kinds[0] in KINDS and self.random.random() < 0.45 else None
        metadata = self._metadata(1, 2)
        file.id = self._send(file, label, metadata)["id"]
        file.upload(label, metadata)
        self.files.append(file)
        return file.id, kinds, file.split, label, metadata

    def upload_again(self):
        file, label = self.random.choice(self.files), self.random.choice((None, *LABELS))
        metadata = self._metadata(1, 2)
        options = {"overwrite": self._chance(0.3), "keep_edits": self._chance(0.7)}
        answer = self._send(file, label, metadata, filename="again.tif", **options)
        conflicts = file.upload_again(label, metadata, **options)
        assert (answer["id"], answer["duplicate"]) == (file.id, True)
        assert {conflict["field"] for conflict in answer["conflicts"]} == conflicts
        return file.id, label, metadata, options

    def edit(self):
        pieces, document = self._choose()
        changes = self.random.choice(
            [
                {"label": self.random.choice(LABELS)},
                {"label": self.random.choice(LABELS), "metadata": self._metadata(3, None)},
                {"label": None},
                {"metadata": self._metadata(3, None)},
                {"example": self._chance(0.3)},
            ]
        )
        self.room.patch(document, **changes)
        for piece in pieces:
            piece.edit(changes)
        return document["id"], changes

    def dismiss(self):
        for document in self.room.get("/documents", review=True)["documents"][:2]:
            answer = self.room.service.client.patch(
                f"{self.room.url}/documents/{document['id']}",
                json={"review": None},
                headers={"if-match": document["etag"]},
            )
            assert answer.status_code in (200, 412)  # A worker may have come first.
            self._pieces()[self._place(document)].dismissed |= answer.is_success

    def cut(self):
        file = self.random.choice(self.files)
        pages = [page for piece in file.pieces for page in piece.pages]
        inner = [b for a, b in pairwise(pages) if b != a + 1 or self._chance(0.4)]
        bounds = pairwise([pages[0], *inner, file.page_count])
        cuts = [range(a, max(page for page in pages if page < b) + 1) for a, b in bounds]
        if not file.stack:
            self.room.service.settle(self.room.name)  # Only a ready document can be cut.
        parts = [{"first_page": cut.start + 1, "last_page": cut.stop} for cut in cuts]
        self.room.call("PUT", f"/documents/{file.id}/parts", json={"parts": parts})
        file.cut(cuts)
        return file.id, cuts

    def retry(self):
        if self._chance(0.5):
            return self.room.call("POST", "/documents/retry", 202)
        return self.room.call("POST", f"/documents/{self._choose()[1]['id']}/retry")["id"]

    def configure(self):
        settings = {"min_confidence": self.random.choice((0.3, 0.9, 1))}
        settings["read_text"] = self._chance(0.2)
        self.room.call("PUT", json=settings)
        return settings

    def rename(self):
        given = sorted({piece.label for piece in self._pieces().values()} - {None})
        if not given:
            return None
        old, new = self.random.choice(given), self.random.choice(LABELS)
        self.room.call("PATCH", f"/labels/{old}", json={"name": new})
        for piece in (one for file in self.files for one in file.family if one.label == old):
            piece.label = new
        return old, new

    def delete(self):
        if self._chance(0.3):
            self.room.call("DELETE", "/documents", json={"filter": {"metadata.box": 3}})
            what, gone = "box 3", [p for p in self._pieces().values() if p.metadata.get("box") == 3]
        else:
            gone, document = self._choose()
            self.room.delete(document)
            what = document["id"]
        for file in self.files:
            file.pieces = [piece for piece in file.pieces if piece not in gone]
        self.files = [file for file in self.files if file.pieces]
        return what

    def check(self):
        self.replica.step(self.random.randint(1, 5))  # It also sees work that is half done.
        while True:
            self.room.service.settle(self.room.name)
            self.replica.catch_up()
            counts, stored = self.room.get()["counts"], everything(self.room)
            labels = self.room.get("/labels")["labels"]
            held = self.receiver.catch_up()
            if not (counts["pending"] or self.replica.step()):
                break
        print(counts, labels)
        documents = [document for document in stored.values() if not document["parts"]]
        self._check_decisions(documents)
        self._check_counts(documents, counts, labels)
        assert stored.keys() - {d["id"] for d in documents} == {f.id for f in self.files if f.stack}
        assert self.replica.documents == {one: own_state(view) for one, view in stored.items()}
        pieces = self._pieces()
        routed = {d["id"]: self._place(d) for d in documents if pieces[self._place(d)].routable}
        assert {one: self._place(document) for one, document in held.items()} == routed

    def _check_decisions(self, documents):
        pieces = self._pieces()
        assert Counter(map(self._place, documents)) == Counter(list(pieces))
        for document in documents:
            piece = pieces[self._place(document)]
            decided = {name: getattr(piece, name) for name in ("label", "metadata", "example")}
            assert {name: document[name] for name in decided} == decided, document["id"]
            assert (document["status"], document["edited"]) == ("ready", piece.edited)
            assert not (piece.dismissed and document["review"]), document["id"]
            assert not (piece.label and (document["review"] or document["prediction"]))

    def _check_counts(self, documents, counts, labels):
        in_review = {document["id"] for document in documents if document["review"]}
        assert set(self.room.ids(review=True)) == in_review
        assert (counts["documents"], counts["pages"], counts["review"], counts["failed"]) == (
            len(documents),
            sum(len(document["pages"]) for document in documents),
            len(in_review),
            0,
        )
        tally = Counter((sorted_as(d), bool(d["label"])) for d in documents if sorted_as(d))
        assert labels == [
            {"label": name, "labelled": tally[name, True], "predicted": tally[name, False]}
            for name in sorted({name for name, _ in tally})
        ]
        label, box = self.random.choice(LABELS), self.random.randint(1, 3)
        listed = self.room.ids(sorted_as=label)
        assert set(listed) == {d["id"] for d in documents if sorted_as(d) == label}
        listed = self.room.ids(filter={"metadata.box": box})
        assert set(listed) == {d["id"] for d in documents if d["metadata"].get("box") == box}

    def _chance(self, probability):
        return self.random.random() < probability

    def _metadata(self, *values):
        return {key: self.random.choice(values) for key in ("box", "desk") if self._chance(0.5)}

    def _send(self, file, label, metadata, **fields):
        fields |= {"label": label or "", "metadata": metadata, "split": file.split}
        is_split = file.split == "page" and not file.id  # Later steps need its parts' ids.
        return self.room.send(file.content, status=200 if is_split else 202, **fields)["documents"][
            0
        ]

    def _choose(self):
        """A file or one of its parts: the pieces that an edit of it reaches, and the view."""
        file = self.random.choice(self.files)
        document = self.room.get(f"/documents/{file.id}")
        if not file.stack or self._chance(0.25):
            return file.family, document
        at = self.random.randrange(len(file.pieces))
        return [file.pieces[at]], document["parts"][at]

    def _pieces(self):
        return {(file.sha256, piece.pages): piece for file in self.files for piece in file.pieces}

    def _place(self, document):
        return document["sha256"], pages_of(document)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_decisions_last_and_every_account_agrees(archive, seed):
    office = Office(archive, seed)
    for _ in range(ROUNDS):
        for _ in range(office.random.randint(1, 4)):
            office.step()
        office.check()
