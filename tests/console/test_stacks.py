"""The parts of a stack share a file's name, and each counts its pages from 1."""

import pytest
from playwright.sync_api import expect

from tests.console.driving import scan, stack_of
from tests.layout.drawing import form, sheet, write


@pytest.fixture
def stack(console):
    console.store(scan(1), "order.png", label="order")
    console.api("PUT", "/routes/known", json={"when": {"unknown": False}, "to": {"stream": "s"}})
    pages = stack_of(form(1), form(4), form(1))
    return console.document(console.store(pages, "post.tif", split="page"))


def test_parts_are_named_by_their_pages_of_the_file(console, page, stack):
    console.open("deliveries")
    assert sorted(page.locator("td a").all_inner_texts()) == [
        "post.tif, page 1",
        "post.tif, page 3",
    ]
    console.open("similar", id=stack["parts"][2]["id"])
    console.sees("Pages laid out like post.tif, page 3.")
    console.sees("page 2 · distance")
    console.open("review")
    expect(page.get_by_role("heading", name="post.tif, page 2")).to_be_visible()
    page.get_by_role("link", name="Open the stack").click()
    console.sees("Correct the cut")
    expect(page.get_by_label("Page number")).to_have_value("2")


def test_a_hit_in_a_part_names_its_page_of_the_file(console, page):
    console.api("PUT", json={"read_text": True})
    pages = (write(sheet(), (100, 200), text, points=16) for text in ("Dear", "Madam", "Overdue"))
    stack = console.store(stack_of(*pages), "post.tif")
    parts = [{"first_page": 1, "last_page": 1}, {"first_page": 2, "last_page": 3}]
    console.api("PUT", f"/documents/{stack}/parts", json={"parts": parts})
    console.service.settle(console.name)
    console.open("search", q="overdue")
    expect(page.locator(".result h2")).to_have_text("post.tif, pages 2–3")
    expect(page.locator(".line .tag.neutral")).to_have_text("page 3")


def test_deleting_says_whether_a_part_goes_or_the_whole_stack(console, page, stack):
    console.open("document", id=stack["parts"][1]["id"])
    console.press("Delete")
    console.sees("Delete post.tif, page 2?")
    console.sees("Any other parts stay")
    console.press("Delete for good")
    console.sees("Deleted the document.")

    console.open("browse")
    console.sees("3 documents, newest first")
    expect(page.locator(".card")).to_have_count(3)
    console.open("browse", show="stacks")
    console.sees("1 stack, newest first")
    page.get_by_label("Select post.tif", exact=True).check()
    console.press("Delete")
    console.sees("That includes 2 documents cut from it.")
    console.press("Delete for good")
    console.sees("Deleted 2 documents.")
    assert console.api("GET", "/documents")["total"] == 1


def test_nothing_is_called_a_stack_of_one(console, page, stack):
    console.api("DELETE", "/documents", json={"ids": [part["id"] for part in stack["parts"][1:]]})
    console.store(scan(2), "single.png", split="auto")
    console.open("browse", show="stacks")
    expect(page.locator(".card .tag")).to_have_text(["Rest of a stack"])


def test_a_new_cut_withdraws_deliveries_and_names_what_it_replaces(console, page, stack):
    parts = [{"first_page": 1, "last_page": 2}, {"first_page": 3, "last_page": 3}]
    cut = console.api("PUT", f"/documents/{stack['id']}/parts", json={"parts": parts})
    console.open("deliveries")
    gone = page.get_by_role("row").filter(has_text="Deleted document")
    expect(gone).to_contain_text(["Withdraws the document", "Content erased"])
    expect(gone.get_by_role("button")).to_have_count(0)

    console.open("document", id=cut["parts"][0]["id"])
    page.get_by_role("link", name=stack["parts"][0]["id"]).click()
    console.sees("Its content is erased")
    expect(page.locator(".history strong").first).to_have_text("Deleted")
