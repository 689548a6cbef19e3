"""The console in a browser, beside the API of the collection that it shows."""

import base64
import io
from functools import cache
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.layout.drawing import form, write

_HAND_OVER = """([type, name, data]) => {
  const transfer = new DataTransfer();
  const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
  transfer.items.add(new File([bytes], name, { type: name.endsWith(".png") ? "image/png" : "" }));
  const options = { bubbles: true, dataTransfer: transfer, clipboardData: transfer };
  document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


def encoded(picture, file_format="PNG", **options):
    file = io.BytesIO()
    # Pillow leaves one format's options on an image, where they break the next.
    picture.copy().save(file, file_format, **options)
    return file.getvalue()


@cache
def scan(kind, copy=0):
    """Copies of one kind look alike, and differ in their bytes."""
    return encoded(write(form(kind).copy(), (600, 125), str(copy)), compress_level=1)


def stack_of(*pictures):
    return encoded(
        pictures[0], "TIFF", save_all=True, append_images=[p.copy() for p in pictures[1:]]
    )


class Console:
    def __init__(self, page, service, name):
        self.page, self.service, self.name = page, service, name

    def api(self, method, path="", **options):
        url = f"/v1/collections/{self.name}{path}"
        response = self.service.client.request(method, url, **options).raise_for_status()
        return response.json() if response.content else None

    def store(self, data, filename="scan.png", **fields):
        options = {"files": {"file": (filename, data)}, "data": fields}
        return self.api("POST", "/documents?wait=true", **options)["documents"][0]["id"]

    def document(self, document_id):
        return self.api("GET", f"/documents/{document_id}")

    def open(self, view, **params):
        self.page.goto(f"{self.service.url}/#/c/{self.name}/{view}?{urlencode(params)}")
        self.settle()

    def settle(self):
        # The address changes a moment before the page hears of it.
        self.page.evaluate("new Promise(requestAnimationFrame)")
        expect(self.page.locator("main[aria-busy=true], .waiting")).to_have_count(0)

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def sees_pictures(self, selector):
        picture = self.page.locator(f"{selector} img").first
        expect(picture).to_have_js_property("complete", True)
        expect(picture).not_to_have_js_property("naturalWidth", 0)

    def hand_over(self, how, filename, data):
        """`how` is "drop" or "paste"."""
        self.page.evaluate(_HAND_OVER, [how, filename, base64.b64encode(data).decode()])
