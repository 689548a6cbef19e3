"""One tour with hostile text, in light on a desk and in dark on a phone."""

import json

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.console.driving import encoded, scan, stack_of
from tests.layout.drawing import form, sheet, write

MARKUP = "<img src=x onerror=alert(1)><marquee>&amp;"
LONG = "__proto__" + "W" * 80
LOOKS = {"light": {"width": 1280, "height": 720}, "dark": {"width": 360, "height": 720}}
WIDTH = "document.documentElement.scrollWidth"


def inspect(page, axe, where):
    assert page.locator("marquee, [onerror]").count() == 0, where
    faults = []
    for scheme, size in LOOKS.items():
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        if page.evaluate(WIDTH) > size["width"]:
            faults.append((where, "wider than the screen", size))
        faults += [
            (where, scheme, violation["id"], violation["nodes"][0]["html"])
            for violation in axe.run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]
    return faults


def test_every_view_is_accessible_fits_a_phone_and_keeps_text_as_text(console, page, service):
    for copy in range(3):
        console.store(scan(3, copy), f"{MARKUP}{LONG}")
    for copy in range(2):
        console.store(scan(1, copy), MARKUP, label=MARKUP)
        console.store(scan(2, copy), LONG, label=LONG)
    route = {"when": {"metadata": {"x": MARKUP}}, "to": {"stream": "s"}}
    console.api("PUT", "/routes/all", json=route)
    stack = console.store(stack_of(form(1), form(4)), MARKUP, split="page")
    metadata = json.dumps({"x": MARKUP, MARKUP: LONG, "__proto__": 1})
    printed = write(sheet(), (100, 200), "Please pay <marquee> today", points=16)
    document = console.store(encoded(printed), MARKUP, metadata=metadata)
    axe, faults = Axe(), []

    def visit(view, text, then=None, **params):
        console.open(view, **params)
        if then:
            then()
        expect(page.locator("body")).to_contain_text(text)
        console.settle()
        faults.extend(inspect(page, axe, view))

    visit("groups", MARKUP)
    visit("browse", MARKUP, lambda: page.get_by_role("checkbox").first.check())
    visit("similar", MARKUP, id=document)
    visit("review", MARKUP, lambda: page.keyboard.type("lmarq"))
    visit("classify", MARKUP, lambda: console.hand_over("drop", MARKUP, scan(1)))
    visit("evaluation", MARKUP)
    visit("upload", "1 failed", lambda: console.hand_over("drop", MARKUP, b"<marquee>"))
    visit("routes", MARKUP)
    visit("routes", "Edit the route", lambda: console.press("Edit all"))
    visit("deliveries", MARKUP)
    visit("document", "This makes", lambda: console.press("Correct the cut"), id=stack)
    visit("changes", MARKUP)
    visit("browse", "New name", lambda: console.press("Rename or merge"), label=MARKUP)
    visit("settings", "Bits a page")

    console.api("DELETE")
    console.api("PUT")
    document = console.store(encoded(printed), MARKUP, metadata=metadata)
    console.store(encoded(printed), LONG, metadata=json.dumps({"x": LONG}))
    visit("document", "Sent as: ", page.get_by_text("History", exact=True).click, id=document)
    visit("search", "<marquee> today", q="pay")
    visit("document", MARKUP, page.get_by_text("Text of this page").click, id=document, q="pay")
    expect(page.locator(".page-text")).to_contain_text("<marquee>")
    page.goto(f"{service.url}/#/collections")
    console.sees("New collection")
    assert faults + inspect(page, axe, "collections") == []


def test_a_phone_shows_what_waits_for_review_without_scrolling(console, page):
    console.api("PUT", "/routes/orders", json={"when": {"label": "order"}, "to": {"stream": "s"}})
    console.store(scan(1))
    page.set_viewport_size({"width": 375, "height": 720})
    console.open("browse")
    expect(page.locator("#sidebar").get_by_role("link", name="Review")).to_be_in_viewport(ratio=1)
