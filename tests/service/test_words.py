from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from tests.imaging.samples import pdf
from tests.service.pages import page, saved, word
from tests.serving import until


def test_a_word_is_found_with_its_box_line_and_crop(mailroom):
    document = mailroom.add(page("claim"), page("invoice", text="Number INV-2024/0042 overdue"))
    answer = mailroom.get("/search", q="inv20240042")
    (hit,) = answer["hits"]
    x0, y0, x1, y1 = hit["box"]
    assert (hit["document_id"], hit["page"], hit["text"]) == (document["id"], 2, "INV-2024/0042")
    assert 150 < x0 < x1 < 400
    assert 205 < y0 < y1 < 250
    assert "overdue" in hit["line"]
    assert mailroom.service.client.get(hit["crop_url"]).headers["content-type"].startswith("image/")
    assert (answer["pending"], answer["hardly_read"]) == (0, 0)
    assert mailroom.found("zeppelin") == []
    assert mailroom.found("overdue", filter='{"label": "other"}') == []
    assert mailroom.get("/search", 422, q="مرحبا")["code"] == "unsupported_script"
    assert mailroom.ask("/search", word("overdue"))["hits"][0]["text"] == "overdue"
    assert document["pages"][1]["text_confidence"] > 0.8

    path = f"/documents/{document['id']}/pages/2/text"
    assert "INV-2024/0042" in [w["text"] for w in mailroom.get(path)["words"]]
    assert mailroom.get(path, format="txt").text.startswith("Harbour Freight Lines\n")
    for markup in ("hocr", "alto"):
        root = ElementTree.fromstring(mailroom.get(path, format=markup).text)
        assert b"INV-2024/0042" in ElementTree.tostring(root)


def test_the_fields_of_a_filled_form_are_found_beside_its_print(mailroom):
    field = (
        "<</Type/Annot/Subtype/Widget/FT/Tx/T(name)/V(Quimby 4471)/DA(/Helv 12 Tf 0 g)/F 4"
        "/Rect[90 244 200 264]/P 3 0 R>>"
    )
    labels = "BT /F 12 Tf 20 250 Td (Applicant:) Tj 0 -40 Td (Please sign and return) Tj ET"
    form = pdf(labels, field, page="/Annots[5 0 R]", catalogue="/AcroForm<</Fields[5 0 R]>>")
    (document,) = mailroom.send(form)["documents"]
    for query in ("applicant", "quimby", "4471"):
        assert mailroom.found(query, match="exact") == [document["id"]]


def test_word_images_are_searched_and_never_compared(mailroom):
    sent = mailroom.send(saved(word("Harbour")), saved(word("Kettle")), kind="word")["documents"]
    for match in ("auto", "lexicon", "exact"):
        assert mailroom.found("KETTLE", match=match) == [sent[1]["id"]]
    assert mailroom.ask("/similar", page("invoice"))["hits"] == []


def test_recognition_with_and_without_a_lexicon(service, name):
    def recognize(**fields):
        files = {"file": saved(word("Harbour"))}
        return service.client.post("/v1/recognize", files=files, data=fields).json()

    lexicon = "\ufeffharbor\r\n\r\nHARBOUR\r\narmour\r\n".encode()
    assert service.client.put(f"/v1/lexicons/{name}", content=lexicon).json()["size"] == 3
    assert recognize()["reading"] == "Harbour"
    assert recognize(lexicon=name)["text"] == "HARBOUR"
    assert recognize(words="kettle\nmeadow")["confidence"] < 0.1
    assert service.client.delete(f"/v1/lexicons/{name}").status_code == 204
    assert recognize(lexicon=name)["code"] == "not_found"


def test_a_new_lexicon_reaches_stored_words(mailroom):
    document = mailroom.add(word("Harbour").filter(ImageFilter.GaussianBlur(5)), kind="word")
    lexicon, client = f"/v1/lexicons/{mailroom.name}", mailroom.service.client

    def reduced():
        mailroom.service.settle(mailroom.name)
        return mailroom.get(f"/documents/{document['id']}/pages/1/text")["words"][0]

    assert "harbours" not in reduced()["reduced_lexicon"]
    client.put(lexicon, content="harbours")
    mailroom.configure(lexicon=mailroom.name)
    assert "harbours" in reduced()["reduced_lexicon"]
    assert mailroom.found("harbours", match="lexicon", min_score=0) == [document["id"]]
    client.put(lexicon, content="arbour")
    assert "harbours" not in reduced()["reduced_lexicon"]
    assert reduced()["text"] == "Harbour"
    assert client.delete(lexicon).status_code == 409


def test_reading_can_be_turned_on_and_off_for_stored_pages(archive):
    plain = archive.add(page("invoice"))
    stack = archive.add(page("claim"), page("order"), split="page")
    assert archive.found("freight") == []
    assert archive.configure(read_text=True)["words"] > 20
    assert archive.found("freight") == [plain["id"]]
    assert archive.found("kettle") == [stack["parts"][1]["id"]]
    assert archive.configure(read_text=False)["words"] == 0
    assert archive.found("freight") == []


def test_a_long_file_shows_progress_and_holds_up_no_other(mailroom):
    content = saved(*(page("invoice", seed) for seed in range(60)))
    (long,) = mailroom.send(content, status=202)["documents"]
    until(lambda: mailroom.again(long)["progress"] > 0)
    assert mailroom.add(page("claim"))["status"] == "ready"
    assert mailroom.again(long)["status"] == "processing"


def test_the_documents_that_could_hardly_be_read_are_counted_and_listed(mailroom):
    random, scribbles = np.random.default_rng(0), Image.new("L", (500, 260), "white")
    for start in np.mgrid[20:440:75, 40:240:45].reshape(2, -1).T:
        steps = np.linspace(0, 1, 26)[:, None] * (56, 0) + random.normal(0, (3, 7), (26, 2))
        ImageDraw.Draw(scribbles).line((steps + start).ravel().tolist(), width=2)
    mailroom.add(page("order"))
    handwritten = mailroom.add(scribbles)
    assert mailroom.get("/search", q="kettle")["hardly_read"] == 1
    assert mailroom.ids(hardly_read=True) == [handwritten["id"]]
