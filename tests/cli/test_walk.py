import os
from pathlib import Path

from app.cli.walk import find_files


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"x")


def test_clutter_is_passed_over_unless_named(tmp_path):
    clutter = ".DS_Store", "a/Thumbs.db", "a/._1.pdf", "__MACOSX/1.pdf", "~$x.docx", "1.pdf.part"
    make(tmp_path / "in", *clutter, "a/1.pdf", "no extension")
    os.mkfifo(tmp_path / "in/pipe")
    found = find_files([tmp_path / "in", tmp_path / "in/1.pdf.part", tmp_path / "in/a/1.pdf"])
    assert [item.name for item in found] == ["in/a/1.pdf", "in/no extension", "1.pdf.part"]


def test_labels_are_the_folders_that_hold_the_files(tmp_path, monkeypatch):
    make(tmp_path, "loose.pdf", "invoice/1.pdf", "forms/leave/2.pdf")
    found = find_files([tmp_path], label_from_folder=True)
    assert {item.path.name: item.label for item in found} == {
        "loose.pdf": None,
        "1.pdf": "invoice",
        "2.pdf": "leave",
    }
    monkeypatch.chdir(tmp_path / "invoice")
    for path in (".", "1.pdf", "../invoice/"):
        assert find_files([Path(path)], label_from_folder=True)[0].label == "invoice"


def test_links_are_followed_but_not_in_circles(tmp_path):
    make(tmp_path, "in/1.pdf", "elsewhere/2.pdf")
    for link, target in (("again", "in"), ("more", "elsewhere"), ("broken", "nowhere")):
        (tmp_path / "in" / link).symlink_to(tmp_path / target)
    assert [(item.name, bool(item.fault)) for item in find_files([tmp_path / "in"])] == [
        ("in/1.pdf", False),
        ("in/broken", True),
        ("in/more/2.pdf", False),
    ]
