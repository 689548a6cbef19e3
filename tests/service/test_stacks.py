from urllib.parse import unquote

import pypdfium2
import pytest

from tests.service.pages import blank, page


def spans(parts):
    return [(part["first_page"], part["last_page"]) for part in parts]


def cut(archive, stack, *ranges, status=200):
    parts = [{"first_page": first, "last_page": last} for first, last in ranges]
    return archive.call("PUT", f"/documents/{stack['id']}/parts", status, json={"parts": parts})


def test_a_stack_is_cut_classified_and_routed_by_part(archive):
    archive.teach("invoice", "claim")
    archive.route("all")
    pages = page("invoice", 1), blank(), page("invoice", 2), page("claim", 3), blank()
    segments = archive.ask("/classify", *pages, split="auto")["segments"]
    stack = archive.add(*pages, split="auto", metadata={"tray": 2})
    parts = stack["parts"]

    assert spans(parts) == spans(segments) == [(1, 2), (3, 3), (4, 5)]
    assert [part["prediction"]["label"] for part in parts] == ["invoice", "invoice", "claim"]
    assert (stack["prediction"], stack["review"]) == (None, None)
    assert {(p["parent_id"], p["metadata"]["tray"]) for p in parts} == {(stack["id"], 2)}
    assert [e["data"]["document"]["id"] for e in archive.events("all")] == [p["id"] for p in parts]
    hit = archive.ask("/similar", pages[3])["hits"][0]
    assert (hit["document_id"], hit["page"]) == (parts[2]["id"], 1)
    with pypdfium2.PdfDocument(archive.get(f"/documents/{parts[2]['id']}/file").content) as pdf:
        assert len(pdf) == 2


def test_a_wrong_cut_is_corrected_and_the_rest_kept(archive):
    stack = archive.add(page("invoice"), page("claim"), page("order"), split="page")
    first, second, third = stack["parts"]
    archive.patch(second, metadata={"a": 1})
    archive.patch(third, label="claim", metadata={"b": 2})
    assert "once, in order" in cut(archive, stack, (1, 1), (3, 3), status=422)["detail"]
    cut(archive, first, (1, 1), status=409)

    kept, joined = cut(archive, stack, (1, 1), (2, 3))["parts"]
    assert (kept["id"], joined["status"], joined["label"]) == (first["id"], "ready", "claim")
    assert joined["metadata"] == {"a": 1, "b": 2}
    archive.get(f"/documents/{third['id']}", 404)
    hit = archive.ask("/similar", page("order"))["hits"][0]
    assert (hit["document_id"], hit["page"]) == (joined["id"], 2)
    assert archive.get()["counts"]["pages"] == 3


def test_a_correction_outlasts_a_new_cut_and_an_upload_that_keeps_edits(archive):
    pages, fields = (page("invoice"), page("claim")), {"split": "page", "overwrite": True}
    stack = archive.add(*pages, metadata={"box": 1}, **fields)
    assert not archive.add(*pages, metadata={"box": 2}, **fields)["parts"][1]["edited"]
    archive.patch(stack["parts"][0], metadata={"box": 7})
    cut(archive, stack, (1, 2))
    joined = archive.add(*pages, label="x", metadata={"box": 2, "row": 3}, **fields)
    assert joined["parts"] == []
    assert (joined["label"], joined["metadata"]) == (None, {"box": 7, "row": 3})


def test_a_document_that_was_not_split_can_be_cut(archive):
    document = archive.add(page("invoice"), page("claim"), label="invoice")
    parts = cut(archive, document, (1, 1), (2, 2))["parts"]
    assert (spans(parts), [part["label"] for part in parts]) == (
        [(1, 1), (2, 2)],
        ["invoice", None],
    )
    assert archive.get()["counts"]["pages"] == 2


def test_a_deleted_part_cannot_be_seen_through_its_stack(archive):
    stack = archive.add(page("invoice"), page("claim"), split="page")
    archive.delete(stack["parts"][0])
    archive.get(f"/documents/{stack['id']}/pages/1/image", 404)
    archive.get(f"/documents/{stack['id']}/file", 409)
    assert len(archive.ask("/similar", page("invoice"))["hits"]) == 1
    archive.delete(stack["parts"][1])
    assert archive.get()["counts"]["documents"] == 0


@pytest.mark.parametrize(
    ("stem", "in_ascii"),
    [
        ("Gebühren März", "Gebuhren Marz"),
        ("-.a;b%41$(x)", "a_b_41_(x)"),
        ("請求書", "document"),
        ("é" * 230, "e" * 200),
    ],
)
def test_a_download_is_named_for_clients_that_know_only_ascii(archive, stem, in_ascii):
    stack = archive.add(page("invoice"), page("claim"), split="page", filename=f"{stem}.tif")
    whole, part = (
        archive.get(f"/documents/{document['id']}/file").headers["content-disposition"]
        for document in (stack, stack["parts"][1])
    )
    assert unquote(whole) == f"attachment; filename=\"{in_ascii}.tif\"; filename*=UTF-8''{stem}.tif"
    assert part.split('"')[1].endswith(".pdf")
    assert unquote(part).endswith(f"''{stem} pages 2-2.pdf")
