"""The `redact` job, with things happening while it works."""

from types import SimpleNamespace

import numpy as np
import pytest

from pagehound.administration.collections import delete_collection, put_collection
from pagehound.documents.deletion import delete_document
from pagehound.errors import DecoderFailed, Unavailable
from pagehound.imaging.pdf_copying import draw_page
from pagehound.imaging.redaction import redact, redact_span
from pagehound.imaging.stand_ins import notice
from pagehound.pipeline.redact import redact_original
from pagehound.records import DocumentRecord
from pagehound.store import blobs
from pagehound.store.documents import Documents, original_name
from pagehound.store.journal import Postponed, leased
from tests.imaging.samples import multipage, picture_of, sheet
from tests.imaging.stacks import COPIED, contents
from tests.operations.states import files

SHEETS = [sheet(seed, (200, 300)) for seed in range(3)]
STACK = 1


@pytest.fixture
def mail(store):
    """With a stack of three parts, numbered from 2, of which the first is deleted."""
    collection = put_collection(store, "mail", {})
    records = [DocumentRecord(STACK, "", b"", 0, 0, 3, "ready", parts=(2, 3, 4))]
    records += (
        DocumentRecord(at + 2, "", b"", 0, at, 1, "ready", parent=STACK, offset=at)
        for at in range(3)
    )
    collection.transact(lambda t: [Documents(collection).stage(t, None, r) for r in records])
    store.blobs.put({original_name(collection.id, STACK): multipage(SHEETS)})
    delete_document(collection, 2)
    return collection


def run(mail, meanwhile=lambda: None):
    actions = [meanwhile]

    def call(function, *arguments):
        result = function(*arguments)
        if function is redact and actions:
            actions.pop()()
        return result

    redact_original(mail.store, SimpleNamespace(call=call), mail.id, STACK)


def stored_pages(folder):
    """For each file."""
    return [
        [at for at, image in enumerate(SHEETS) if image.tobytes() in content]
        for content in files(folder).values()
    ]


def test_another_part_goes_meanwhile(mail, tmp_path):
    run(mail, lambda: delete_document(mail, 4))
    assert stored_pages(tmp_path) == [[1]]


def test_the_stack_goes_meanwhile(mail, tmp_path):
    run(mail, lambda: delete_document(mail, STACK))
    assert stored_pages(tmp_path) == []


def test_the_collection_goes_meanwhile(mail, tmp_path):
    run(mail, lambda: delete_collection(mail.store, "mail"))
    assert stored_pages(tmp_path) == []


def test_a_backup_may_need_the_pages_still(mail, tmp_path):
    with leased(mail.redis), pytest.raises(Postponed):
        run(mail)
    assert stored_pages(tmp_path) == [[0, 1, 2]]


def test_a_write_that_breaks_off_is_done_again(mail, tmp_path, monkeypatch):
    def fail(path):
        path.write_bytes(b"II")
        raise OSError

    with monkeypatch.context() as patch:
        patch.setattr(blobs, "_sync", fail)
        with pytest.raises(Unavailable):
            run(mail)
    assert [0, 1, 2] in stored_pages(tmp_path)
    run(mail)
    assert stored_pages(tmp_path) == [[1, 2]]


def run_with_crashes(mail, crashes):
    """On a PDF, in a sandbox that dies of the calls that `crashes` picks. Returns the new file."""
    name = original_name(mail.id, STACK)
    mail.store.blobs.put({name: COPIED["layer_of_another_page"]()})

    def call(function, *arguments):
        if crashes(function, arguments[-1]):
            raise DecoderFailed("The file crashes its decoder.")
        return function(*arguments)

    redact_original(mail.store, SimpleNamespace(call=call), mail.id, STACK)
    return mail.store.blobs.read(name)


@pytest.mark.parametrize("can_be_drawn", [True, False])
def test_a_page_that_kills_its_decoder_holds_up_no_erasure(mail, can_be_drawn):
    def crashes(function, pages):
        if function is draw_page:
            return pages == 2 and not can_be_drawn
        return function in (redact, redact_span) and 2 in pages

    before, after = COPIED["layer_of_another_page"](), run_with_crashes(mail, crashes)
    assert b"first" not in contents(after)
    assert np.array_equal(picture_of(after, 1), picture_of(before, 1))
    expected = picture_of(before, 2) if can_be_drawn else picture_of(notice(2))
    assert np.array_equal(picture_of(after, 2), expected)


def test_no_page_is_given_up_when_nothing_can_be_drawn(mail):
    with pytest.raises(DecoderFailed):
        run_with_crashes(mail, lambda function, _: function in (redact, redact_span, draw_page))
    assert b"first" in contents(mail.store.blobs.read(original_name(mail.id, STACK)))
