import hashlib
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from tests.service.pages import blank, page, saved


def test_an_upload_is_acknowledged_then_ready(archive):
    content = saved(page("invoice"), blank())
    (queued,) = archive.send(content, status=202, filename="März/a b.tif")["documents"]
    assert (queued["status"], queued["progress"], len(queued["pages"])) == ("queued", 0, 2)

    counts = archive.service.settle(archive.name)
    document = archive.again(queued)
    assert (counts["documents"], counts["pages"], counts["words"]) == (1, 2, 0)
    assert (document["status"], document["filename"]) == ("ready", "März/a b.tif")
    assert document["sha256"] == hashlib.sha256(content).hexdigest()
    assert [(p["number"], p["width"], p["blank"]) for p in document["pages"]] == [
        (1, 850, False),
        (2, 850, True),
    ]
    download = archive.get(f"/documents/{document['id']}/file")
    assert (download.content, download.headers["content-type"]) == (content, "image/tiff")
    assert download.headers["content-disposition"].endswith("''a%20b.tif")


def test_a_file_too_large_for_memory_round_trips(archive):
    noise = Image.frombytes("RGB", (1500, 1500), os.urandom(1500 * 1500 * 3))
    document = archive.add(noise)
    assert archive.get(f"/documents/{document['id']}/file").content == saved(noise)


def test_the_same_bytes_are_the_same_document(archive):
    first = archive.add(page("invoice"), metadata={"a": 1})
    second = archive.add(page("invoice"), label="invoice", metadata={"b": 2})
    assert (second["id"], second["duplicate"], first["duplicate"]) == (first["id"], True, False)
    assert (second["label"], second["metadata"]) == ("invoice", {"a": 1, "b": 2})
    assert archive.add(page("invoice", 1))["duplicate"] is False


def test_racing_uploads_of_one_file_make_one_document(archive):
    content = saved(page("invoice"))
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: archive.send(content, content)["documents"], range(6)))
    documents = [document for answer in answers for document in answer]
    assert len({document["id"] for document in documents}) == 1
    assert sum(not document["duplicate"] for document in documents) == 1
    assert archive.get()["counts"]["documents"] == 1


def test_an_external_id_is_the_identity(archive):
    first = archive.add(page("invoice"), external_id="A/1")
    assert archive.add(page("invoice"), external_id="A/2")["id"] != first["id"]
    refusal = archive.send(saved(page("claim")), external_id="A/1", status=409)
    assert "other bytes" in refusal["detail"]
    assert archive.send(saved(page("invoice")), external_id="A/1", split="page", status=409)
    found = archive.call("POST", "/documents/lookup", json={"external_id": ["A/1", "A/3"]})
    assert [document["id"] for document in found["documents"]] == [first["id"]]


@pytest.mark.parametrize(
    ("content", "status", "code"),
    [
        (b"", 422, "empty_file"),
        (b"Dear Sir, this is plain text.", 415, "unsupported_file"),
        (saved(page("invoice"), format="PDF")[:2000], 422, "damaged_file"),
    ],
    ids=["empty", "text", "cut off"],
)
def test_a_lone_bad_file_is_refused_with_its_cause(archive, content, status, code):
    assert archive.send(content, status=status)["code"] == code
    assert archive.get()["counts"]["documents"] == 0


def test_a_bad_file_among_others_fails_alone(archive):
    bad, good = archive.send(b"not a scan", saved(page("invoice")))["documents"]
    assert (bad["status"], good["status"]) == ("failed", "ready")
    assert archive.ids(status="failed") == [bad["id"]]
    archive.call("POST", f"/documents/{bad['id']}/retry")
    assert archive.service.settle(archive.name)["failed"] == 1
    assert archive.again(bad)["error"] == bad["error"]
    archive.delete(bad)
    assert archive.get()["counts"]["failed"] == 0


def test_an_unreadable_page_sends_its_document_to_review(archive):
    file = io.BytesIO()
    page("invoice").save(
        file, "TIFF", save_all=True, append_images=[page("claim")], compression="tiff_adobe_deflate"
    )
    with Image.open(file) as image:
        image.seek(1)
        strips = zip(image.tag_v2[273], image.tag_v2[279], strict=True)
    content = bytearray(file.getvalue())
    for offset, size in strips:
        content[offset : offset + size] = b"\xff" * size
    (document,) = archive.send(bytes(content))["documents"]
    assert (document["status"], document["review"]) == ("ready", "unreadable_page")
    assert [p["error"] is None for p in document["pages"]] == [True, False]
    assert archive.patch(document, review=None)["review"] is None


def test_a_long_file_is_described_in_pieces(archive):
    document = archive.add(*(page("claim" if n == 29 else "invoice", n) for n in range(40)))
    assert all(p["width"] == 850 for p in document["pages"])
    assert archive.ask("/similar", page("claim"), limit=1)["hits"][0]["page"] == 30


def test_lists_page_through_everything_once(archive):
    sent = archive.send(*(saved(page("invoice", seed)) for seed in range(5)))["documents"]
    for order, expected in (("oldest", sent), ("newest", sent[::-1])):
        seen, cursor = [], {}
        while cursor is not None:
            answer = archive.get("/documents", limit=2, order=order, **cursor)
            seen += answer["documents"]
            cursor = answer["next_cursor"] and {"cursor": answer["next_cursor"]}
            assert answer["total"] == 5
        assert [d["id"] for d in seen] == [d["id"] for d in expected]


def test_a_list_can_name_its_documents(archive):
    first, _ = (archive.add(page("invoice", seed))["id"] for seed in range(2))
    assert archive.ids(id=[first, "other", first.partition("-")[0] + "-9999999999"]) == [first]


def test_filters_choose_documents_and_neighbours(archive):
    a = archive.add(page("invoice"), label="Büro", metadata={"year": 2023, "tags": ["x", "y"]})
    b = archive.add(page("claim"), metadata={"year": 2024.5, "box": {"shelf": "B"}})
    today = a["created_at"][:10]
    for condition, expected in [
        ({"label": "Bu\u0308ro "}, [a]),
        ({"label": None}, [b]),
        ({"metadata.year": {"gte": 2024}}, [b]),
        ({"metadata.year": [2023, 2024.5], "metadata.tags": "y"}, [a]),
        ({"metadata.year": "2023"}, []),
        ({"metadata.box.shelf": {"gte": "A", "lte": "C"}}, [b]),
        ({"document_id": [a["id"], "nonsense"]}, [a]),
        ({"created_at": {"gte": today, "lte": b["created_at"][:10]}}, [a, b]),
        ({"created_at": {"lte": "2001-01-01T00:00:00Z"}}, []),
    ]:
        ids = {document["id"] for document in expected}
        assert set(archive.ids(filter=condition)) == ids, condition
        hits = archive.ask("/similar", page("order"), filter=json.dumps(condition))["hits"]
        assert {hit["document_id"] for hit in hits} == ids, condition

    archive.patch(a, metadata={"year": None})
    assert archive.ids(filter={"metadata.year": 2023}) == []
    assert archive.again(a)["metadata"] == {"tags": ["x", "y"]}


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"colour": 1}', '{"created_at": "1/2/2024"}', '{"metadata.a": {"gt": 1}}']
)
def test_a_bad_filter_is_explained(archive, text):
    assert archive.get("/documents", 422, filter=text)["code"] == "bad_input"


@pytest.mark.parametrize(
    "text", ['{"a": NaN}', '{"a": "\\ud800"}', '{"a": 1e999}', f'{{"a": {2**64}}}', "[" * 10**5]
)
def test_metadata_that_cannot_be_kept_is_refused(archive, text):
    assert archive.send(saved(blank()), metadata=text, status=422)["code"] == "bad_input"


def test_metadata_that_would_swamp_the_index_is_refused(archive):
    stack = saved(*[blank().resize((8, 8))] * 150)
    for metadata, split in [
        ({"k" * 300: 1}, "none"),
        ({"a": [0] * 2001}, "none"),
        ({"a": [0] * 1500}, "page"),
    ]:
        archive.send(stack, metadata=metadata, split=split, status=413)
    assert archive.get()["counts"]["documents"] == 0


def test_several_documents_are_labelled_at_once_or_not_at_all(archive):
    ids = [archive.add(page("invoice", seed))["id"] for seed in range(2)]
    archive.call("PATCH", "/documents", 404, json={"ids": [*ids, "gone"], "label": "invoice"})
    assert archive.ids(label="invoice") == []
    archive.call("PATCH", "/documents", json={"ids": ids, "label": "invoice"})
    assert archive.get("/labels")["labels"] == [{"label": "invoice", "labelled": 2, "predicted": 0}]


def test_pictures_of_pages_and_crops(archive):
    path = f"/documents/{archive.add(page('invoice'))['id']}/pages"

    def size(**params):
        return Image.open(io.BytesIO(archive.get(f"{path}/1/image", **params).content)).size

    assert (size(), size(width=85), size(box="10,20,110,70")) == ((850, 1100), (85, 110), (100, 50))
    archive.get(f"{path}/1/image", 422, box="1,2,3")
    archive.get(f"{path}/2/image", 404)
    preview = archive.ask("/preview", blank(), page("claim"), page=2, width=170).content
    assert Image.open(io.BytesIO(preview)).size == (170, 220)
    archive.ask("/preview", blank(), page=2, status=422)
    assert "read_text" in archive.get(f"{path}/1/text", 409)["detail"]


def test_errors_are_problem_details(service, archive):
    response = service.client.post("/v1/collections/absent/documents", files={"file": b"x"})
    assert response.headers["content-type"] == "application/problem+json"
    assert (response.json()["status"], response.json()["code"]) == (404, "not_found")
    assert "-F file=" in archive.call("POST", "/classify", 422)["detail"]
    assert "read_txt" in archive.call("PUT", status=422, json={"read_txt": True})["detail"]
    assert "Content-Type" in archive.call("PUT", status=422, content='{"bits": 64}')["detail"]
    assert archive.call("PUT", status=413, content=b" " * 3 * 2**20)["code"] == "too_large"


def test_an_id_is_never_reused_by_a_collection_of_the_same_name(archive):
    old = archive.add(page("invoice"))
    archive.call("DELETE", status=204)
    archive.configure(read_text=False)
    assert archive.add(page("claim"))["id"] != old["id"]
    archive.get(f"/documents/{old['id']}", 404)
