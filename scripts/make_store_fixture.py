"""Write a small data folder of the current format, and its answers, into tests/fixtures.

Run it once for each new format version, from the repository's root:
`python -m scripts.make_store_fixture`. The fixtures of earlier versions are never made again.
"""

import json
import tarfile
import tempfile
from pathlib import Path

from PIL import ImageFilter

from pagehound.pipeline.refit import FIRST_FIT_PAGES
from pagehound.store.connection import connect
from pagehound.store.formats import FORMAT_VERSION
from tests.service.conftest import Mailroom
from tests.service.pages import page, saved, word
from tests.serving import free_port, serve, until
from tests.test_stored_formats import FIXTURES, answers


def furnish(service):
    mail, archive = Mailroom(service, "mail"), Mailroom(service, "archive")
    service.client.put("/v1/lexicons/names", content="Harbour\nKettle\nMüller".encode())
    service.client.put("/v1/keys/reader", json={"access": "read", "collections": ["mail"]})
    mail.configure(lexicon="names", suggest_fields=["centre"], min_confidence=0.8)
    mail.teach("invoice", "claim", metadata={"centre": "4100"})
    mail.route("closed", to={"webhook": f"http://127.0.0.1:{free_port()}/"})
    mail.add(page("invoice"), external_id="A/1", metadata={"year": 2024, "tags": ["a", "ü"]})
    mail.call("DELETE", "/routes/closed", 204)
    until(lambda: mail.get("/deliveries", status="failed")["deliveries"])
    mail.add(page("claim"), page("stranger"), split="page")
    mail.add(word("Kettle").filter(ImageFilter.GaussianBlur(4)), kind="word")
    mail.send(b"not a scan", saved(page("order")))
    mail.route("claims", when={"label": "claim"}, stop=True)

    archive.configure(read_text=False, bits=32)
    small = [page(kind).reduce(4).convert("1") for kind in ("invoice", "claim", "order")]
    archive.add(*small * (FIRST_FIT_PAGES // 3 + 1))
    until(lambda: archive.get()["code_bits"])


if __name__ == "__main__":
    name = f"store-{FORMAT_VERSION}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "data"
        with serve(folder, webhook_allow="127.0.0.1", api_key="fixture") as service:
            furnish(service)
            expected = answers(service.client)
            with connect(service.redis_url) as redis:
                redis.bgrewriteaof()
                until(lambda: not redis.info()["aof_rewrite_in_progress"])
        with tarfile.open(FIXTURES / f"{name}.tar.xz", "w:xz") as archive:
            for part in ("redis", "blobs"):
                archive.add(folder / part, part)
    (FIXTURES / f"{name}.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")
