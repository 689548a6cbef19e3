import re

import pytest
from playwright.sync_api import expect

from app.cli.walk import find_files
from tests.console.driving import scan, stack_of
from tests.layout.drawing import form


def choose_folder(page, folder):
    page.locator("input[webkitdirectory]").set_input_files(folder)


def drop_folder(page, folder):
    """Through the browser's own input, since a script cannot make a folder to drop."""
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 400, "y": 200, "data": data})


@pytest.mark.parametrize("give", [choose_folder, drop_folder])
def test_a_folder_is_uploaded_with_its_labels_and_errors(console, page, tmp_path, give):
    files = {
        "orders/a.png": scan(1),
        "orders/b.png": scan(1, 1),
        "letters/c.png": scan(2),
        "letters/notes.txt": b"not a scan",
        "letters/.DS_Store": b"clutter",
        "letters/d.png.part": scan(2, 1),
        "#recycle/e.png": scan(2, 2),
    }
    for path, data in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(data)
    assert len(find_files([tmp_path])) == 4
    console.open("upload")
    page.get_by_label("Label by folder name").check()
    give(page, tmp_path)
    console.sees("3 of 4 files ready, 1 failed")
    console.sees("not a PDF or a supported image")
    console.sees("Passed over 3 hidden or temporary files")
    ready = console.api("GET", "/documents?status=ready")["documents"]
    assert sorted(document["label"] for document in ready) == ["letters", "orders", "orders"]

    console.hand_over("drop", "again.png", scan(2))
    console.sees("Already there")


def test_a_folder_that_is_dropped_again_undoes_no_correction(console, page, tmp_path):
    corrected = console.store(scan(1), label="orders")
    console.api("PATCH", f"/documents/{corrected}", json={"label": "quotes"})
    (tmp_path / "orders").mkdir()
    (tmp_path / "orders/a.png").write_bytes(scan(1))
    (tmp_path / "beside the classes.png").write_bytes(scan(2))
    console.open("upload")
    page.get_by_label("Label by folder name").check()
    choose_folder(page, tmp_path)
    console.sees("2 of 2 files ready")
    assert [one["label"] for one in console.api("GET", "/documents")["documents"]] == [
        None,
        "quotes",
    ]


def test_browsing_by_label_and_likeness_with_back(console, page):
    console.store(scan(1), "order-1.png", label="order")
    console.store(scan(1, 2), "order-2.png", label="order")
    console.store(scan(2), "letter.png", label="letter")
    console.open("browse")
    page.get_by_role("navigation", name="Labels").get_by_role("link", name="order").click()
    expect(page.locator(".card")).to_have_count(2)
    page.get_by_role("link", name="More like order-1.png").click()
    expect(page.locator("ol.cards .name")).to_have_text(["order-2.png", "letter.png"])

    page.go_back()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("order")
    page.get_by_label("Select order-2.png").check()
    page.get_by_label("Label for these").fill("reminder")
    page.keyboard.press("Enter")
    expect(page.locator(".card .name")).to_have_text(["order-1.png"])
    assert console.api("GET", "/documents?label=reminder")["total"] == 1


def test_a_document_is_edited_downloaded_and_deleted(console, page):
    metadata = '{"box": 7, "serial": 9007199254740993}'
    document_id = console.store(scan(1), "post/März.png", metadata=metadata)
    console.open("document", id=document_id)
    console.sees_pictures(".sheet")
    fitted = page.locator(".sheet").bounding_box()["width"]
    console.press("Zoom in")
    assert page.locator(".sheet").bounding_box()["width"] > 1.4 * fitted

    console.press("Edit the metadata")
    editor = page.get_by_label("Metadata, as JSON")
    editor.fill(editor.input_value().replace('"box": 7', '"paid": true'))
    console.press("Save")
    expect(page.locator("dt", has_text="paid")).to_be_visible()
    assert console.document(document_id)["metadata"] == {"paid": True, "serial": 2**53 + 1}

    with page.expect_download() as started:
        console.press("Download")
    assert started.value.path().read_bytes() == scan(1)

    console.press("Delete")
    console.press("Delete for good")
    console.sees("No documents yet")


def test_a_wrong_cut_is_corrected(console, page):
    stack = console.store(stack_of(form(1), form(2), form(3)), "stack.tif", split="page")
    console.open("document", id=stack)
    console.press("Next page")
    expect(page).to_have_url(re.compile("page=2"))
    console.press("Correct the cut")
    console.press("Cut before page 2")
    console.sees("This makes 2 documents.")
    console.press("Save the cuts")
    page.get_by_role("link", name="pages 1–2").click()
    console.sees("This is pages 1–2 of the file.")
    parts = console.document(stack)["parts"]
    assert [(part["first_page"], part["last_page"]) for part in parts] == [(1, 2), (3, 3)]


def test_an_upload_that_conflicts_is_shown_and_can_overwrite(console, page):
    document = console.store(scan(1), label="order")
    console.api("PATCH", f"/documents/{document}", json={"label": "quote"})
    console.open("upload")
    page.get_by_label("Label", exact=True).fill("letter")
    console.hand_over("drop", "again.png", scan(1))
    console.sees("It is stored with the label “quote”, so “letter” was not taken.")
    console.press("Overwrite again.png")
    console.sees("A person has corrected it")
    console.press("Overwrite")
    console.sees("Already there")
    assert console.document(document)["label"] == "letter"


def test_a_copy_is_shown_and_taken_and_the_history_says_so(console, page):
    document = console.store(scan(1), label="order", metadata='{"box": 1}')
    console.store(scan(1), "other/copy.png", label="letter", metadata='{"box": 2}')
    console.open("document", id=document)
    expect(page.locator(".copies")).to_contain_text("other/copy.png")
    console.press("Use these values")
    expect(page.get_by_role("button", name="Use these values")).to_have_count(0)
    page.get_by_text("History", exact=True).click()
    console.sees("Label: order → letter")
    console.sees("box: 1 → 2")


def test_changes_appear_as_they_happen_and_ticked_documents_go_at_once(console, page):
    kept, *others = (console.store(scan(1, copy), f"{copy}.png") for copy in range(3))
    console.open("changes")
    expect(page.locator("tbody tr")).to_have_count(3)
    console.api("PATCH", f"/documents/{kept}", json={"label": "order"})
    expect(page.locator("tbody tr", has_text="0.png")).to_contain_text("Label: order")

    console.open("browse")
    page.get_by_label("Select 1.png").check()
    page.get_by_label("Select 2.png").check()
    console.press("Delete")
    with page.expect_request(lambda request: request.method == "DELETE") as deletion:
        console.press("Delete for good")
    assert sorted(deletion.value.post_data_json["ids"]) == sorted(others)
    console.sees("Deleted 2 documents.")
    console.open("changes")
    console.sees("Label: order")
    expect(page.get_by_role("link", name="Deleted document")).to_have_count(2)
