import json
import re

import pytest

from tests.console.driving import scan, stack_of
from tests.layout.drawing import form, sheet, write


def test_a_hit_in_a_stack_names_its_page_of_the_file(pagehound, tmp_path):
    pages = (write(sheet(), (100, 200), text, points=16) for text in ("Welcome", "Overdue"))
    (tmp_path / "stack.tif").write_bytes(stack_of(*pages))
    pagehound("ingest", "stack.tif", "--split", "page")
    assert re.search(r"stack\.tif +2 +Overdue", pagehound("search", "overdue").stdout)
    (hit,) = json.loads(pagehound("search", "overdue", "--json").stdout)["hits"]
    assert hit["page"] == 1


def test_look_alikes_show_their_page_of_the_file_and_predicted_label(pagehound, tmp_path):
    (tmp_path / "order.png").write_bytes(scan(1))
    (tmp_path / "stack.tif").write_bytes(stack_of(form(4), form(1)))
    pagehound("ingest", "order.png", "--label", "order", "--no-read-text")
    pagehound("ingest", "stack.tif", "--split", "page")
    rows = pagehound("similar", "order.png").stdout.splitlines()[2:]
    assert sorted(row.split()[1:] for row in rows) == [
        ["order.png", "1", "order"],
        ["stack.tif", "1"],
        ["stack.tif", "2", "order", "(predicted)"],
    ]


@pytest.mark.parametrize("command", [["similar"], ["search", "--image"]])
def test_a_folder_is_no_query(pagehound, tmp_path, command):
    (tmp_path / "inbox").mkdir()
    assert pagehound(*command, "inbox").stderr == "inbox is a folder. Name one file.\n"


def test_a_mislabelled_part_is_named_by_its_page(pagehound, tmp_path):
    def copies(*kinds):
        return (write(form(kind).copy(), (600, 125), str(at)) for at, kind in enumerate(kinds))

    (tmp_path / "orders.tif").write_bytes(stack_of(*copies(1, 1, 1, 1)))
    (tmp_path / "letters.tif").write_bytes(stack_of(*copies(2, 2, 2, 2, 1)))
    for label in ("orders", "letters"):
        pagehound("ingest", f"{label}.tif", "--label", label, "--split", "page", "--no-read-text")
    assert re.search(r"letters\.tif, p\. 5 +letters +orders", pagehound("evaluate").stdout)
