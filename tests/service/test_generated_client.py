"""The API through a client that openapi-python-client makes from the committed description."""

import hashlib
import importlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.service.pages import page, saved
from tests.service.test_openapi import FILE

REQUIREMENTS = Path(__file__).with_name("client-generator.txt")
PACKAGE = "pagehound_client"


@pytest.fixture(scope="module")
def generator(request):
    """The folder in which it is installed, which is kept between runs."""
    version = hashlib.sha256(REQUIREMENTS.read_bytes() + sys.version.encode()).hexdigest()[:12]
    folder = request.config.cache.mkdir(f"client-generator-{version}")
    if not (finished := folder / "finished").exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps"]
        subprocess.run([*install, "--upgrade", "--target", folder, "-r", REQUIREMENTS], check=True)
        finished.touch()
    return folder


class Generated:
    def __init__(self, folder, url):
        package = importlib.import_module(PACKAGE)
        self.client = package.Client(url, raise_on_unexpected_status=True)
        self.models = importlib.import_module(f"{PACKAGE}.models")
        self.operations = {
            path.stem: f"{PACKAGE}.api.{path.parent.name}.{path.stem}"
            for path in folder.glob("api/*/[a-z]*.py")
        }

    def call(self, operation, *arguments, **options):
        module = importlib.import_module(self.operations[operation])
        return module.sync_detailed(*arguments, client=self.client, **options).parsed

    def file(self, content):
        return importlib.import_module(f"{PACKAGE}.types").File(io.BytesIO(content), "scan.png")

    def upload(self, name, content, **fields):
        body = self.models.BodyUploadDocuments(file=[self.file(content)], **fields)
        return self.call("upload_documents", name, body=body, wait=True).documents[0]


@pytest.fixture(scope="module")
def api(generator, service, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    (folder / "config.json").write_text('{"post_hooks": []}')
    options = f"--path={FILE}", f"--output-path={PACKAGE}", "--meta=none", "--config=config.json"
    subprocess.run(
        [sys.executable, "-m", "openapi_python_client", "generate", *options],
        env=os.environ | {"PYTHONPATH": str(generator)},
        cwd=folder,
        check=True,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        generated = Generated(folder / PACKAGE, service.url)
        with generated.client:
            yield generated


def test_it_has_every_operation(api):
    paths = json.loads(FILE.read_text())["paths"].values()
    assert api.operations.keys() == {one["operationId"] for path in paths for one in path.values()}


def test_changing_one_setting_changes_no_other(api, archive):
    archive.configure(bits=128, min_confidence=0.7, suggest_fields=["box"])
    for change in ({"min_confidence": 0.5}, {"suggest_fields": ["shelf"]}):
        before = archive.get()
        api.call("put_collection", archive.name, body=api.models.CollectionSettings(**change))
        after = archive.get()
        assert after == before | change | {"etag": after["etag"]}


def test_a_change_to_a_document_leaves_its_other_fields_alone(api, archive):
    archive.teach("invoice")
    document = archive.patch(archive.add(page("claim"), metadata={"box": 7}), example=False)
    assert document["review"]

    def change(**fields):
        body = api.models.DocumentChanges(**fields)
        assert body.to_dict().keys() == fields.keys()
        return api.call("change_document", archive.name, document["id"], body=body)

    paid = change(metadata=api.models.DocumentChangesMetadata.from_dict({"paid": True}))
    assert (paid.example, paid.review, paid.label) == (False, document["review"], None)
    labelled = change(label="claim")
    assert (labelled.example, labelled.label) == (False, "claim")
    assert labelled.metadata.to_dict() == {"box": 7, "paid": True}


def test_refusals_arrive_as_problems(api, archive):
    stale, body = archive.get()["etag"], api.models.CollectionSettings(min_confidence=0.5)
    assert api.call("put_collection", archive.name, body=body, if_match=stale).etag != stale
    assert api.call("put_collection", archive.name, body=body, if_match=stale).status == 412
    assert api.call("list_changes", archive.name, cursor="00000000.1-0").status == 410


def test_a_file_goes_in_and_comes_out_as_bytes_pictures_and_text(api, mailroom):
    content = saved(page("invoice", text="Overdue"))
    document = api.upload(mailroom.name, content, label="invoice", metadata='{"box": 7}')
    assert (document.status, document.label) == ("ready", "invoice")
    address = mailroom.name, document.id
    assert api.call("get_file", *address).payload.read() == content

    preview = api.models.BodyPreviewFile(file=api.file(content))
    for picture in (
        api.call("get_page_image", *address, 1, width=200),
        api.call("preview_file", mailroom.name, body=preview, width=200),
    ):
        with Image.open(picture.payload) as image:
            assert image.width == 200

    texts = {
        one.value: api.call("get_page_text", *address, 1, format_=one)
        for one in api.models.GetPageTextFormat
    }
    assert all("Overdue" in text for text in texts.values())
    assert api.models.PageWords.from_dict(json.loads(texts["json"])).text == texts["txt"]
    assert "ocrx_word" in texts["hocr"]
    assert ElementTree.fromstring(texts["alto"]).tag.endswith("alto")
    assert api.call("search_text", mailroom.name, q="overdue").hits[0].document_id == document.id


def test_a_lexicon_is_sent_as_a_file(api, name):
    try:
        assert api.call("put_lexicon", name, body=api.file("Müller\ninvoice".encode())).size == 2
    finally:
        api.call("delete_lexicon", name)
