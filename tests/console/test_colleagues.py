"""A page that was opened before a colleague's change never overwrites it unasked."""

from playwright.sync_api import expect

from tests.console.driving import Console, scan, stack_of
from tests.layout.drawing import form


def load_theirs(console, save):
    console.press(save)
    console.sees("Nothing was saved.")
    console.press("Load their version")
    console.sees("Their version is loaded")


def test_settings_keep_their_change_and_what_was_typed(console, page):
    console.open("settings")
    page.get_by_label("Confidence needed").fill("75")
    console.api("PUT", json={"read_text": True, "min_confidence": 0.6})
    load_theirs(console, "Save the settings")
    console.sees("60 (saving replaces this with yours: 75)")
    assert console.api("GET")["min_confidence"] == 0.6
    console.press("Save the settings")
    console.sees("Saved the settings.")
    saved = console.api("GET")
    assert (saved["min_confidence"], saved["read_text"]) == (0.75, True)


def test_turning_reading_off_asks_first(console, page):
    console.api("PUT", json={"read_text": True})
    console.open("settings")
    page.get_by_label("Read the text").uncheck()
    console.press("Save the settings")
    console.sees("This erases the text of every stored page")
    console.press("Cancel")
    expect(page.locator("dialog")).to_have_count(0)
    assert console.api("GET")["read_text"]


def test_a_new_collection_does_not_replace_one_of_the_same_name(page, service, name):
    console = Console(page, service, name)
    page.goto(f"{service.url}/#/collections")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Read the text").uncheck()
    console.api("PUT")
    console.press("Create the collection")
    console.sees("it was left as it is")
    assert console.api("GET")["read_text"]


def test_a_route_that_was_created_changed_or_deleted_meanwhile(console, page):
    console.open("routes")
    console.press("New route")
    page.get_by_label("Name", exact=True).fill("erp")
    page.get_by_label("Sends to").select_option("stream")
    page.get_by_label("Address or stream name").fill("mine")
    console.api("PUT", "/routes/erp", json={"when": {"label": "a"}, "to": {"stream": "theirs"}})
    load_theirs(console, "Save the route")
    assert console.api("GET", "/routes/erp")["to"] == {"stream": "theirs"}
    console.press("Save the route")
    console.sees("To the stream")
    route = console.api("GET", "/routes/erp")
    assert (route["when"], route["to"]) == ({"label": ["a"]}, {"stream": "mine"})

    console.press("Edit erp")
    page.get_by_label("Priority").fill("4")
    console.api("DELETE", "/routes/erp")
    load_theirs(console, "Save the route")
    console.sees("Saving creates it anew")
    console.press("Save the route")
    console.sees("Priority 4")

    console.api("PUT", "/routes/erp", json={"to": {"stream": "needed"}})
    console.press("Delete erp")
    console.press("Delete the route")
    console.sees("so you did not delete it")
    console.sees("needed")


def test_a_group_leaves_out_what_was_labelled_or_deleted_meanwhile(console, page):
    labelled, deleted, *rest = (console.store(scan(1, copy)) for copy in range(4))
    console.open("groups")
    console.api("PATCH", f"/documents/{labelled}", json={"label": "quote"})
    console.api("DELETE", f"/documents/{deleted}")
    console.api("PATCH", f"/documents/{rest[0]}", json={"metadata": {"box": 1}})
    page.get_by_label("Label for this group").fill("order")
    console.press("Label them")
    console.sees("Someone else changed or deleted 2 documents")
    expect(page.locator(".group h2")).to_have_text("2 look-alikes, 1 left out")
    console.press("Label them")
    console.sees("Labelled 2 documents")
    labels = [console.document(one)["label"] for one in (labelled, *rest)]
    assert labels == ["quote", "order", "order"]


def test_a_label_is_overruled_only_on_request(console, page):
    document = console.store(scan(1))
    console.open("document", id=document)
    for theirs, answer, outcome in [
        ("quote", "Load their version", "quote"),
        ("letter", "Save mine instead", "memo"),
    ]:
        console.api("PATCH", f"/documents/{document}", json={"label": theirs})
        page.get_by_label("Give it a label").fill("memo")
        page.keyboard.press("Enter")
        expect(page.locator("dialog .label")).to_have_text([theirs, "memo"])
        console.press(answer)
        expect(page.locator(".outcome .label")).to_have_text(outcome)
        assert console.document(document)["label"] == outcome


def test_a_change_to_something_else_does_not_hold_up_a_label(console, page):
    document = console.store(scan(1))
    console.open("document", id=document)
    console.api("PATCH", f"/documents/{document}", json={"metadata": {"box": 1}})
    page.get_by_label("Give it a label").fill("memo")
    page.keyboard.press("Enter")
    expect(page.locator(".outcome .label")).to_have_text("memo")


def test_metadata_is_merged_key_by_key(console, page):
    document = console.store(scan(1), metadata='{"box": 1, "year": 2020, "old": 1}')
    console.open("document", id=document)
    console.press("Edit the metadata")
    page.get_by_label("Metadata, as JSON").fill('{"box": 2, "year": 2020}')
    console.api("PATCH", f"/documents/{document}", json={"metadata": {"year": 2021}})
    load_theirs(console, "Save")
    console.press("Save")
    expect(page.locator("dialog")).to_have_count(0)
    assert console.document(document)["metadata"] == {"box": 2, "year": 2021}


def test_cuts_are_merged(console, page):
    stack = console.store(stack_of(form(1), form(2), form(3), form(4)), "stack.tif")
    console.open("document", id=stack)
    console.press("Cut into documents")
    console.press("Cut before page 2")
    parts = [{"first_page": 1, "last_page": 3}, {"first_page": 4, "last_page": 4}]
    console.api("PUT", f"/documents/{stack}/parts", json={"parts": parts})
    console.service.settle(console.name)
    load_theirs(console, "Save the cuts")
    console.sees("This makes 3 documents.")
    console.press("Save the cuts")
    expect(page.locator("dialog")).to_have_count(0)
    assert [part["first_page"] for part in console.document(stack)["parts"]] == [1, 2, 4]
