import pytest
from playwright.sync_api import expect

from tests.console.driving import encoded, scan
from tests.layout.drawing import sheet, write


def reminder():
    page = write(sheet(), (100, 200), "This account is overdue since March", points=14)
    write(page, (100, 500), "Please settle the balance this week", points=14)
    return write(page, (100, 1200), "Overdue accounts are charged interest", points=14)


@pytest.mark.parametrize("turn", [0, 90])
def test_a_hit_opens_its_page_upright_with_every_hit_marked(console, page, turn):
    console.api("PUT", json={"read_text": True})
    console.store(encoded(reminder().rotate(turn, expand=True)))
    console.open("search")
    page.keyboard.type("overdue\n")
    console.sees("2 hits in 1 document")
    console.sees_pictures(".crop")
    page.get_by_role("link", name="charged interest").click()

    expect(page.locator(".sheet .hit")).to_have_count(2)
    console.sees_pictures(".sheet")
    whole, mark = (page.locator(one).bounding_box() for one in (".sheet", ".hit.current"))
    scale = sheet().width / whole["width"]
    assert (mark["x"] - whole["x"]) * scale == pytest.approx(100, abs=15)
    assert (mark["y"] - whole["y"]) * scale == pytest.approx(1205, abs=15)

    page.go_back()
    expect(page.get_by_label("Words to find")).to_have_value("overdue")


def test_searching_by_an_image_of_a_word_or_a_page(console, page):
    console.api("PUT", json={"read_text": True})
    console.store(encoded(reminder()), "reminder.png")
    console.open("search")
    word = write(sheet(), (10, 10), "balance", points=20).crop((0, 0, 175, 70))
    console.hand_over("paste", "word.png", encoded(word))
    expect(page.locator(".line mark")).to_have_text("balance")

    console.hand_over("drop", "page.png", scan(1))
    expect(page.locator(".card .name")).to_have_text("reminder.png")
    page.reload()
    console.sees("An address cannot hold an image")
