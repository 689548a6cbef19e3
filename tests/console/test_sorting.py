from playwright.sync_api import expect

from tests.console.driving import encoded, scan
from tests.layout.drawing import form
from tests.serving import until


def test_classifying_shows_the_file_beside_its_examples(console, page):
    console.store(scan(1), "order.png", label="order")
    console.store(scan(2), "letter.png", label="letter")
    console.open("classify")
    console.hand_over("drop", "new.tif", encoded(form(2), "TIFF"))
    expect(page.locator(".candidate .label").first).to_have_text("letter")
    expect(page.locator(".examples .name").first).to_have_text("letter.png")
    console.sees("Layout alone")
    console.sees_pictures(".comparison > .panel:first-child")
    assert console.api("GET")["counts"]["documents"] == 2


def test_the_review_queue_is_worked_by_keyboard(console, page):
    console.store(scan(1), label="order")
    console.store(scan(2), label="letter")
    console.api("PUT", json={"min_confidence": 1})
    ids = [console.store(scan(kind), f"{at}.png") for at, kind in enumerate(range(3, 8))]
    best = console.document(ids[0])["prediction"]["candidates"][0]["label"]
    console.open("review")
    # Choose; skip, go back and skip; correct; create a label; dismiss.
    for at, keys in [(0, "1"), (1, "s"), (2, "b"), (1, "s"), (2, "llet\n"), (3, "lsad memo\n")]:
        expect(page.get_by_role("heading", name=f"{at}.png")).to_be_visible()
        page.keyboard.type(keys)
    expect(page.get_by_role("heading", name="4.png")).to_be_visible()
    page.keyboard.type("d")
    console.sees("1 document still waits")
    documents = [console.document(one) for one in ids]
    assert [one["label"] for one in documents] == [best, None, "letter", "sad memo", None]
    assert [one["review"] is not None for one in documents] == [False, True, False, False, False]


def test_review_proposes_what_was_just_taught_and_no_wild_guess(console, page):
    console.store(scan(1), label="order")
    console.store(scan(2), label="letter")
    ids = [console.store(scan(3, copy), f"{copy}.png") for copy in range(2)]
    console.open("review")
    page.keyboard.press("Enter")
    expect(page.get_by_role("combobox", name="Another or a new label")).to_be_focused()
    page.keyboard.type("memo\n")
    expect(page.get_by_role("button", name="Accept memo")).to_be_visible()
    assert console.document(ids[1])["prediction"]["label"] is None
    page.keyboard.press("a")
    console.sees("Nothing to review")
    assert [console.document(one)["label"] for one in ids] == ["memo", "memo"]


def test_a_labelled_document_that_no_route_takes_stays_in_review(console, page):
    console.api("PUT", "/routes/orders", json={"when": {"label": "order"}, "to": {"stream": "s"}})
    console.store(scan(2), "letter.png")
    console.open("review")
    page.keyboard.type("lletter\n")
    console.sees("no route takes it, so it stays in review")
    console.press("Start again")
    page.get_by_role("link", name="Add a route").click()
    expect(page.get_by_role("checkbox", name="letter")).to_be_checked()


def test_a_group_is_labelled_in_one_step_and_the_rest_sorted(console, page):
    orders = [console.store(scan(1, copy), f"order-{copy}.png") for copy in range(4)]
    for copy in range(3):
        console.store(scan(2, copy))
    console.open("groups")
    expect(page.locator(".group h2")).to_have_text(["4 look-alikes", "3 look-alikes"])
    page.get_by_label("Include order-3.png").uncheck()
    page.get_by_label("Label for this group").first.fill("order")
    page.keyboard.press("Enter")
    console.sees("Labelled 3 documents")
    assert [console.document(one)["label"] for one in orders] == ["order"] * 3 + [None]

    console.press("Sort the rest")
    prediction = until(lambda: console.document(orders[3])["prediction"])
    assert prediction["candidates"][0]["label"] == "order"


def test_the_evaluation_shows_a_mislabelled_example(console, page):
    for copy in range(4):
        console.store(scan(1, copy), label="order")
        console.store(scan(2, copy), label="letter")
    slip = console.store(scan(1, 5), "slip.png", label="letter")
    console.open("evaluation")
    expect(page.get_by_title("1 of 5 “letter” taken for “order”")).to_have_text("1")
    expect(page.get_by_title("4 of 5 “letter” taken for “letter”")).to_have_text("4")
    page.locator(".card", has_text="slip.png").get_by_role("button", name="Relabel").click()
    console.sees("Relabelled")
    assert console.document(slip)["label"] == "order"


def test_failed_documents_are_retried_deleted_and_dismissed_in_review(console, page):
    files = [("file", (f"{at}.txt", f"not scan {at}".encode())) for at in range(3)]
    files.append(("file", ("scan.png", scan(1))))
    stored = console.api("POST", "/documents?wait=true", files=files, data={"label": "order"})
    retried, deleted, dismissed, _ = (one["id"] for one in stored["documents"])
    console.open("document", id=retried)
    console.sees("not a PDF or a supported image")
    console.open("review")
    console.sees("not a PDF or a supported image")
    page.keyboard.type("r")
    expect(page.get_by_role("heading", name="1.txt")).to_be_visible()
    console.press("Delete")
    console.press("Delete for good")
    expect(page.get_by_role("heading", name="2.txt")).to_be_visible()
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.type("d")
    console.sees("Dismissed from review.")
    assert console.document(dismissed)["review"] is None
    assert console.api("GET", f"/documents?id={deleted}")["documents"] == []
    history = console.api("GET", f"/documents/{retried}/history")["history"]
    assert "retried" in [entry["action"] for entry in history]


def test_a_label_is_renamed_and_merged_with_its_routes(console, page):
    document = console.store(scan(1), label="in/out?")
    console.store(scan(2), label="letter")
    for route, label in {"post": "in/out?", "letters": "letter"}.items():
        body = {"when": {"label": label}, "to": {"stream": "s"}}
        console.api("PUT", f"/routes/{route}", json=body)
    console.open("browse", label="in/out?")
    console.press("Rename or merge")
    page.get_by_label("New name").fill("order")
    console.press("Rename")
    console.sees("These routes now take “order”: post.")
    console.press("Done")
    expect(page.get_by_role("heading", level=1)).to_have_text("order")

    console.press("Rename or merge")
    page.get_by_label("New name").fill("LETTER")
    console.sees("This is a merge. “letter” has 1 document already.")
    console.press("Merge the labels")
    console.sees("still name “order”, because “letter” has routes of its own: post.")
    assert console.document(document)["label"] == "letter"
