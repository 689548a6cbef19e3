from pagehound.imaging.files import open_pages
from pagehound.imaging.specimens import WORD, specimens
from pagehound.layout.describe import describe_page
from pagehound.words.reader import Reader


def test_every_page_of_every_specimen_shows_the_word():
    reader = Reader()
    for name, data in specimens().items():
        with open_pages(data) as pages:
            for page in pages:
                assert not describe_page(page).blank, name
                assert reader.read_page(page).text == WORD, name
