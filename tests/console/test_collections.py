import pytest
from playwright.sync_api import expect

from tests.console.driving import Console, scan
from tests.serving import serve


def test_a_collection_is_created_changed_and_deleted(page, service, name):
    console = Console(page, service, name)
    page.goto(f"{service.url}/#/collections")
    page.get_by_label("Name").fill(name)
    console.press("Create the collection")
    console.sees("Drop files or folders here")

    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Confidence needed").fill("75")
    page.get_by_label("Read the text").uncheck()
    console.press("Save the settings")
    console.press("Erase the text")
    console.sees("Saved the settings.")
    saved = console.api("GET")
    assert (saved["min_confidence"], saved["read_text"]) == (0.75, False)

    console.settle()
    console.press("Delete the collection")
    page.get_by_label("Type the collection's name").fill(f"{name}x")
    console.press("Delete for good")
    console.sees("That is not the collection's name.")
    page.get_by_label("Type the collection's name").fill(name)
    console.press("Delete for good")
    expect(page).to_have_url(f"{service.url}/#/collections")
    page.go_back()
    console.sees(f"There is no collection “{name}”")


def test_empty_views_say_what_to_do(console):
    for view, advice in {
        "browse": "Drop scans or whole folders",
        "classify": "One of each kind is enough",
        "review": "One of each kind is enough",
        "evaluation": "One of each kind is enough",
        "groups": "Upload a pile without labels",
        "routes": "A route sends documents",
        "changes": "Documents appear here",
        "deliveries": "whenever a route takes a document",
    }.items():
        console.open(view)
        console.sees(advice)


def test_it_asks_for_the_key_and_pictures_still_load(page, tmp_path):
    key = "a-key-that-is-long-enough-for-this"
    with serve(tmp_path / "data", api_key=key) as service:
        console = Console(page, service, "locked")
        page.goto(service.url)
        page.get_by_label("API key").fill("wrong")
        console.press("Continue")
        console.sees("The API key is wrong")
        page.get_by_label("API key").fill(key)
        console.press("Continue")
        console.sees("Welcome to Pagehound")

        console.api("PUT", json={"read_text": False})
        console.open("upload")
        console.hand_over("drop", "scan.png", scan(1))
        page.get_by_role("link", name="See the documents").click()
        console.sees_pictures(".card")
        assert key not in page.url + page.evaluate("JSON.stringify(localStorage)")

        console.press("Forget the key")
        console.sees("This server needs a key")


def test_files_come_under_a_strict_policy(service):
    for path in ("/", "/console/main.js"):
        policy = service.client.get(path).raise_for_status().headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "require-trusted-types-for 'script'" in policy
        assert "unsafe" not in policy


@pytest.mark.parametrize("path", ["missing.js", "%2e%2e/server.py", "/etc/hostname", "a%00b", ""])
def test_nothing_else_is_served(service, path):
    assert service.client.get(f"/console/{path}").status_code == 404
