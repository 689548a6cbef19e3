import sys

import pytest

from app.cli.drop_folder import DropFolder
from app.cli.walk import find_files


def finished(folder, path, now):
    return [item.path.name for item in folder.finished(find_files([path]), now)]


def test_a_file_is_taken_once_it_rests_and_again_when_it_changes(tmp_path):
    folder, scan = DropFolder(5), tmp_path / "scan.tif"
    scan.write_bytes(b"1")
    assert finished(folder, tmp_path, 0) == []
    scan.write_bytes(b"12")
    assert [finished(folder, tmp_path, now) for now in (4, 8, 9, 20)] == [[], [], ["scan.tif"], []]
    scan.write_bytes(b"the next scan")
    assert [finished(folder, tmp_path, now) for now in (21, 26)] == [[], ["scan.tif"]]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open")
def test_a_file_that_its_writer_still_holds_is_waited_for(tmp_path):
    folder = DropFolder(5)
    with (tmp_path / "scan.tif").open("wb"):
        assert [finished(folder, tmp_path, now) for now in (0, 30)] == [[], []]
    assert finished(folder, tmp_path, 31) == ["scan.tif"]
