from playwright.sync_api import expect

from tests.console.driving import scan
from tests.routing.receiver import scripted_receiver


def test_a_route_is_created_tried_replayed_and_edited(console, page, service):
    console.open("routes")
    console.press("New route")
    page.get_by_label("Name", exact=True).fill("erp")
    page.get_by_label("Address or stream name").fill("not an address")
    console.press("Save the route")
    expect(page.locator("dialog .fault")).not_to_be_empty()
    page.get_by_label("Address or stream name").fill(f"{service.url}/nobody-listens")
    console.press("Save the route")
    assert page.get_by_label("Secret", exact=True).input_value().startswith("whsec_")
    console.press("I have copied it")
    expect(page.locator("dialog")).to_have_count(0)

    console.sees("Dry run")
    console.hand_over("drop", "scan.png", scan(1))
    console.sees("Would fire")
    assert console.api("GET", "/deliveries")["deliveries"] == []

    console.store(scan(1))
    console.open("deliveries")
    expect(page.locator("summary")).to_contain_text("404")

    console.open("routes")
    console.press("Edit erp")
    page.get_by_label("Sends to").select_option("stream")
    page.get_by_label("Address or stream name").fill("books")
    console.press("Save the route")
    console.sees("To the stream")
    console.open("deliveries")
    console.press("Replay")
    expect(page.locator("td .tag")).to_have_text("Delivered")
    assert len(console.api("GET", "/streams/books")["events"]) == 1


def test_saving_a_route_unchanged_keeps_every_condition(console):
    when = {
        "label": ["a", "b"],
        "failed": False,
        "min_confidence": 0.95,
        "text": '"past due"',
        "metadata": {"year": {"gte": 2024}},
    }
    route = {"when": when, "to": {"stream": "s"}, "priority": 3, "stop": True}
    console.api("PUT", "/routes/strict", json=route)
    console.open("routes")
    console.press("Edit strict")
    console.press("Save the route")
    console.sees("Saved the route")
    assert console.api("GET", "/routes/strict").items() >= route.items()


def test_a_route_that_is_gone_is_shown_and_enabled_under_a_new_secret(console, page):
    with scripted_receiver() as receiver:
        receiver.answer = 410, {}
        old = console.api("PUT", "/routes/erp", json={"to": {"webhook": receiver.url}})["secret"]
        console.store(scan(1))
        console.open("deliveries")
        console.sees("Route disabled")
        console.open("routes")
        console.sees("Kept for it: 1 event")
        console.press("Edit erp")
        console.sees("Saving the route enables it again")
        console.press("Cancel")

        console.press("Rotate secret of erp")
        console.press("Rotate the secret")
        new = page.get_by_label("Secret", exact=True).input_value()
        console.press("I have copied it")
        console.sees("Also signs until")

        receiver.answer = 204, {}
        console.press("Enable erp")
        expect(page.get_by_text("410 Gone")).to_have_count(0)
        console.open("deliveries")
        expect(page.locator("td .tag")).to_have_text("Delivered")
        assert new != old
        assert receiver.requests[-1].signers(old, new) == [old, new]


def test_a_delivery_that_was_cancelled_cannot_be_replayed(console, page):
    with scripted_receiver() as receiver:
        receiver.answer = 410, {}
        console.api("PUT", "/routes/erp", json={"to": {"webhook": receiver.url}})
        document = console.store(scan(1))
        console.open("deliveries")
        console.sees("Route disabled")
        console.api("DELETE", f"/documents/{document}")
        page.get_by_role("link", name="Cancelled").click()
        expect(page.locator("td .tag")).to_have_text(["Cancelled"])
        console.sees("Content erased")
        expect(page.get_by_role("button", name="Replay")).to_have_count(0)
