import random

from PIL import Image, ImageDraw

from pagehound.pipeline.refit import FIRST_FIT_PAGES
from tests.service.pages import page, saved
from tests.service.test_erasure import descriptor_bytes, traces
from tests.serving import until


def clutter(seed):
    image, chance = Image.new("1", (400, 520), 1), random.Random(seed)
    for _ in range(12):
        x, y = chance.randrange(300), chance.randrange(420)
        box = x, y, x + chance.randrange(10, 100), y + chance.randrange(10, 100)
        ImageDraw.Draw(image).rectangle(box, outline=0, width=chance.randrange(1, 6))
    return image


def test_answers_hold_through_fitting_refitting_packing_and_erasure(archive):
    def nearest(image, **params):
        hit = archive.ask("/similar", image, **params)["hits"][0]
        return hit["document_id"], hit["page"]

    needle = page("invoice", 31)
    early = archive.add(needle, label="invoice")
    assert archive.get()["code_bits"] is None
    bulk = archive.add(*map(clutter, range(FIRST_FIT_PAGES + 30)))
    until(lambda: archive.get()["code_bits"] == 256)
    late = archive.add(page("claim"), label="claim")

    for bits in (256, 64):
        archive.configure(bits=bits)
        until(lambda: archive.get()["code_bits"] == bits)  # noqa: B023
        for distance in ("asymmetric", "hamming"):
            assert nearest(needle, distance=distance) == (early["id"], 1)
            assert nearest(clutter(700), distance=distance) == (bulk["id"], 701)
            assert nearest(page("claim"), distance=distance) == (late["id"], 1)
    assert archive.ask("/classify", needle)["candidates"][0]["label"] == "invoice"

    packed = descriptor_bytes(needle)
    packs = archive.service.folder.glob("blobs/*/packs/*")
    assert any(packed in path.read_bytes() for path in packs)
    archive.delete(early)
    assert nearest(needle)[0] != early["id"]
    until(lambda: not traces(archive.service, packed, saved(needle)))
    assert archive.get(f"/documents/{bulk['id']}/similar", page=5)["hits"]
