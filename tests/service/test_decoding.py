"""Files that share a call to the sandbox fail alone."""

import os
from contextlib import closing

from PIL import Image

from pagehound.errors import BadFile, DecoderFailed
from pagehound.service.decoding import on_files_apart
from pagehound.service.sandbox import Sandbox
from tests.words.printing import encoded

FATAL = 13


def width_of(page):
    if page.width == FATAL:
        os.abort()
    return page.width


def test_a_bad_file_among_others_fails_alone(monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    first, fatal, last = (encoded(Image.new("L", (width, 9))) for width in (12, FATAL, 14))
    with closing(Sandbox(1, os.getpid, seconds=60)) as sandbox:

        def widths(*files):
            return on_files_apart(sandbox, width_of, [(file, [0]) for file in files])

        assert widths(first, last) == [[12], [14]]
        for bad, fault in (b"no image", BadFile), (fatal, DecoderFailed):
            before, (error,), after = widths(first, bad, last)
            assert (before, after) == ([12], [14])
            assert isinstance(error, fault)
