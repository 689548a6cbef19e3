import os

import pytest
from playwright.sync_api import expect

from tests.console.chromium import MISSING, chromium, find_chromium
from tests.console.driving import Console

PATIENCE_MILLISECONDS = 60_000


@pytest.fixture(scope="package")
def browser():
    """Playwright keeps an event loop running, so it must end before other packages' tests."""
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(MISSING)
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails a test if a script throws, breaks the policy, fetches from elsewhere or asks amiss."""
    faults = []

    def note_request(request):
        if not request.url.removeprefix("blob:").startswith("http://127.0.0.1:"):
            faults.append(request.url)

    def note_response(response):
        if response.status == 422 and response.request.method in ("GET", "DELETE"):
            faults.append(f"Refused: {response.url}")

    def note_message(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error.stack))
        opened.on("request", note_request)
        opened.on("response", note_response)
        opened.on("console", note_message)
        yield opened
    assert not faults


@pytest.fixture
def console(page, service, name):
    """On a new collection that is sorted by layout alone."""
    driver = Console(page, service, name)
    driver.api("PUT", json={"read_text": False})
    return driver
