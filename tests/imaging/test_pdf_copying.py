"""Nothing that only one page of a PDF shows may come along with the others."""

import io

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from pikepdf import Dictionary, Name

from pagehound.imaging.excerpts import pdf_of_pages
from pagehound.imaging.files import open_pages
from pagehound.imaging.redaction import redact
from tests.imaging.samples import difference, picture_of
from tests.imaging.stacks import COPIED, DRAWN, SECRET, Stack, contents, placed, text

CASES = COPIED | DRAWN


def text_of(data, index=0):
    with pdfium.PdfDocument(data) as pdf:
        return pdf[index].get_textpage().get_text_range()


def is_picture(data, index=0):
    with pikepdf.open(io.BytesIO(data)) as pdf:
        return "/Page" in pdf.pages[index].Resources.get("/XObject", {})


def lengthened(data):
    with pikepdf.open(io.BytesIO(data)) as pdf:
        for _ in range(30):
            pdf.add_blank_page()
        pdf.save(saved := io.BytesIO())
    return saved.getvalue()


def as_version_0_2_left_it(data):
    """The second page is gone, but the others hold all that they can reach."""
    with pdfium.PdfDocument(data) as whole, pdfium.PdfDocument.new() as copy:
        copy.import_pages(whole, [0, 2])
        copy.new_page(1, 1, 1)
        copy.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("name", CASES)
def test_a_page_leaves_without_the_secret_and_looks_the_same(name):
    data = CASES[name]()
    assert SECRET in contents(data)
    redacted, part = redact(data, {0, 2}), pdf_of_pages(data, 0, 1)
    assert part == pdf_of_pages(data, 0, 1)
    for copy in (redacted, part, redact(redacted, {0}), pdf_of_pages(lengthened(data), 0, 1)):
        assert SECRET not in contents(copy)
        assert SECRET.decode() not in text_of(copy)
        assert "first" in text_of(copy)
        assert is_picture(copy) == (name in DRAWN)
        # PDFium draws a field's text a little differently once it is part of the page.
        assert difference(picture_of(copy), picture_of(data)) <= 0.05 * ("fields" in name)
    assert not is_picture(redacted, 2)
    assert np.array_equal(picture_of(redacted, 2), picture_of(data, 2))


@pytest.mark.parametrize("name", [x for x in CASES if "layer" not in x and "field" not in x])
def test_what_an_older_version_left_behind_goes(name):
    old = as_version_0_2_left_it(CASES[name]())
    again = redact(old, {0, 2})
    assert SECRET not in contents(again) + text_of(again).encode()
    assert np.array_equal(picture_of(again), picture_of(old))
    assert not is_picture(again, 2) or name == "letterhead_that_runs_off_every_page"


def test_an_earlier_revision_goes():
    stack = Stack()
    stack.kept.Contents.write(text(SECRET.decode(), 10, 90))
    stack.pdf.save(saved := io.BytesIO(), compress_streams=False)
    old = saved.getvalue()
    with pikepdf.open(saved) as pdf:
        number, root, size = pdf.pages[0].Contents.objgen[0], pdf.Root.objgen[0], pdf.trailer.Size
    new = text("revised", 10, 90)
    data = old + b"%d 0 obj<</Length %d>>stream\n%s\nendstream endobj\n" % (number, len(new), new)
    table = f"xref\n{number} 1\n{len(old):010} 00000 n \ntrailer<</Size {size}/Root {root} 0 R"
    data += f"{table}/Prev {int(old.split()[-2])}>>\nstartxref\n{len(data)}\n%%EOF\n".encode()
    assert SECRET in data
    assert SECRET not in contents(redacted := redact(data, {0}))
    assert text_of(redacted) == "revised"


def test_a_page_keeps_its_own_comments_and_links():
    stack = Stack()
    comment = stack.note(stack.last, Contents="a question")
    comment.Popup = stack.note(stack.last, "/Popup", Parent=comment)
    stack.note(stack.last, Contents="an answer", IRT=comment)
    stack.note(stack.last, "/Link", A={"/S": Name.URI, "/URI": "tel:1"})
    stack.note(stack.last, "/Link", Dest=[stack.kept, Name.Fit])
    with pikepdf.open(io.BytesIO(redact(stack.saved(), {0, 2}))) as pdf:
        question, answer, outward, inward, popup = pdf.pages[2].Annots
        assert (answer.IRT.Contents, popup.Parent.Contents) == ("a question", "a question")
        assert question.Popup.objgen == popup.objgen
        assert (outward.A.URI, inward.Dest[0].objgen) == ("tel:1", pdf.pages[0].obj.objgen)


def test_a_picture_keeps_its_size_and_its_words_where_they_were():
    stack = Stack()
    price = b"Caf\xe9 7.50"
    stack.resources.Font.F.Encoding = Name.WinAnsiEncoding
    stack.image()
    stack.draw(stack.kept, b"BT 30 140 Td (" + price + b") Tj ET " + placed("/Secret", x=150))
    stack.draw(stack.gone, placed("/Secret"))
    stack.kept.MediaBox = [5.5, 7, 200, 199.25]
    words, sizes = [], []
    for data in (stack.saved(), pdf_of_pages(stack.saved(), 0, 1)):
        with open_pages(data) as pages:
            words.append([word for line in pages.page(0).embedded_lines() for word in line])
            sizes.append(pages.document.get_page_size(0))
    assert is_picture(data)
    assert sizes[0] == sizes[1]
    assert [word.text for word in words[1]] == ["first", "Café", "7.50"]
    assert np.allclose(*([word.box for word in page] for page in words), atol=2)


def test_content_that_only_pdfium_can_read_becomes_a_picture():
    stack = Stack()
    stack.image("/Own", b"plain sample")
    stack.kept.Contents = [stack.pdf.make_stream(placed("/Own"), Filter=Name.Unknown)]
    stack.kept.Contents.append(stack.pdf.make_stream(text("first", 10, 180)))
    copy = redact(data := stack.saved(), {0})
    assert is_picture(copy)
    assert np.array_equal(picture_of(copy), picture_of(data))


def test_a_form_page_that_would_lose_its_inherited_resources_looks_the_same():
    stack = Stack()
    stack.image("/Own", b"plain sample")
    stack.draw(stack.kept, placed("/Own"))
    look = {"/N": stack.form(b"0 0 99 99 re f")}
    field = stack.note(stack.kept, "/Widget", T="a", FT=Name.Btn, AP=look)
    stack.pdf.Root.AcroForm, stack.pdf.Root.Pages.Resources = (
        Dictionary(Fields=[field]),
        stack.resources,
    )
    del stack.kept.Resources
    assert np.array_equal(picture_of(redact(data := stack.saved(), {0})), picture_of(data))


def with_a_lost_last_page():
    stack = Stack()
    stack.draw(stack.gone, text(SECRET.decode(), 10, 90))
    data = stack.saved()
    assert data.count(b"5 0 R ]") == 1
    return data.replace(b"5 0 R ]", b"0 0 R ]")


def test_a_page_that_cannot_be_drawn_gives_way_to_a_notice(caplog):
    data = with_a_lost_last_page()
    redacted = redact(data, {0, 2})
    assert SECRET not in contents(redacted)
    assert (text_of(redacted), is_picture(redacted)) == ("first", False)
    for shown in (text_of(redacted, 2), text_of(pdf_of_pages(data, 2, 3))):
        assert "Page 3 of the original file is damaged" in shown
    assert "A notice takes its place" in caplog.text
