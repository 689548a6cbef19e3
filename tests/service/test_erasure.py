import io
from contextlib import suppress

import numpy as np
import pytest

from pagehound.imaging.files import open_pages
from pagehound.layout.describe import describe_page
from pagehound.settings import Settings
from pagehound.store.collection import Collection
from pagehound.store.store import Store
from pagehound.store.text.word_store import WordStore
from tests.imaging.stacks import COPIED, DRAWN, SECRET, contents
from tests.service.pages import page, saved
from tests.serving import until


def traces(service, *needles):
    """Which of `needles` any file of the data folder, or the log, holds."""
    found = set()
    for path in (service.log, *service.folder.rglob("*")):
        with suppress(FileNotFoundError, IsADirectoryError):
            content = path.read_bytes()
            found |= {
                needle for needle in needles if needle in content or needle in content.lower()
            }
    return found


def stored_text(mailroom, document, row):
    """The record in which Redis or a pack holds a page's words, which are compressed."""
    service = mailroom.service
    store = Store(Settings(redis_url=service.redis_url, blob_url=str(service.folder / "blobs")))
    with store.redis:
        words = WordStore(Collection(store, document["id"].partition("-")[0]))
        return list(filter(None, words.packs.read([row])))


def descriptor_bytes(image):
    with open_pages(saved(image)) as file:
        return describe_page(file.page(0)).descriptor.astype(np.float16).tobytes()


def test_nothing_of_a_deleted_document_stays_in_the_data_folder(mailroom):
    image = page("order", text="Quixotic zymurgy")
    kept = mailroom.add(page("order", 1))
    mailroom.route("all")
    fields = {"metadata": {"who": "xylophonist"}, "external_id": "ext-wombat"}
    document = mailroom.add(image, filename="axolotl.png", **fields)
    mailroom.patch(document, label="narwhal")
    mailroom.add(page("order", 2))
    assert mailroom.found("zymurgy") == [document["id"]]
    words = b"xylophonist", b"ext-wombat", b"axolotl", b"zymurgy"
    needles = *words, *stored_text(mailroom, document, 1), saved(image), descriptor_bytes(image)
    until(lambda: traces(mailroom.service, *needles) == set(needles))

    mailroom.delete(document)
    assert mailroom.found("zymurgy") == []
    assert kept["id"] in mailroom.found("kettle")
    assert document["id"] not in str(mailroom.get("/documents"))
    (event,) = (e for e in mailroom.events("all") if document["id"] in str(e))
    assert event["type"] == "document.withdrawn"
    assert event["data"]["document"] == {"id": document["id"]}
    until(lambda: not traces(mailroom.service, *needles))
    assert mailroom.add(image, **fields)["duplicate"] is False


def test_a_document_that_is_deleted_while_it_is_read_stays_gone(mailroom):
    content = saved(*(page("order", text=f"Vexillology {number}") for number in range(60)))
    (document,) = mailroom.send(content, status=202)["documents"]
    until(lambda: stored_text(mailroom, document, 0))
    texts = stored_text(mailroom, document, 0)
    mailroom.delete(document)
    until(lambda: not traces(mailroom.service, *texts, content))
    assert stored_text(mailroom, document, 0) == []
    assert set(mailroom.service.settle(mailroom.name).values()) == {0}
    assert mailroom.found("vexillology") == []


def test_a_deleted_part_goes_from_the_original_that_other_parts_need(archive):
    images = [page("stranger", seed).convert("L") for seed in (81, 82)]
    first, *rest = images
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=rest)
    gone, kept = archive.send(file.getvalue(), split="page")["documents"][0]["parts"]
    needles = [image.tobytes() for image in images]
    picture = archive.get(f"/documents/{kept['id']}/pages/1/image").content
    assert traces(archive.service, *needles) == set(needles)
    archive.delete(gone)
    until(lambda: traces(archive.service, *needles) == {needles[1]})
    assert archive.get(f"/documents/{kept['id']}/pages/1/image").content == picture
    archive.delete(kept)
    until(lambda: not traces(archive.service, *needles))


@pytest.mark.parametrize("draw", [COPIED["unused_glyph"], DRAWN["content_of_a_double_page"]])
def test_what_only_a_deleted_part_shows_leaves_the_original_and_every_download(archive, draw):
    stack = archive.send(draw(), split="page")["documents"][0]
    first, gone, last = stack["parts"]
    folder = next(archive.service.folder.rglob(f"{stack['id'].partition('-')[0]}/originals"))

    def originals():
        with suppress(FileNotFoundError):
            return [path.read_bytes() for path in folder.rglob("*") if path.is_file()]

    def downloads():
        return [archive.get(f"/documents/{part['id']}/file").content for part in (first, last)]

    (sent,) = originals()
    assert SECRET in contents(sent)
    assert not any(SECRET in contents(file) for file in downloads())
    archive.delete(gone)
    until(lambda: len(now := originals() or []) == 1 and now != [sent])
    assert not any(SECRET in contents(file) for file in originals() + downloads())


def test_a_deleted_collection_leaves_nothing(archive):
    image = page("stranger", 77)
    archive.add(image, metadata={"who": "cartographer"})
    needles = b"cartographer", saved(image), descriptor_bytes(image)
    assert traces(archive.service, *needles) == set(needles)
    archive.call("DELETE", status=204)
    until(lambda: not traces(archive.service, *needles))
