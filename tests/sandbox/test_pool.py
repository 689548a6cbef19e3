"""What becomes of files, and of the truth about them, when a decoder fails."""

import os
import signal
import time
from contextlib import closing

import pytest
from PIL import Image

from pagehound.errors import (
    BadFile,
    DecoderFailed,
    InternalFault,
    Misconfigured,
    TooLarge,
    Unavailable,
)
from pagehound.sandbox.pool import Sandbox
from pagehound.sandbox.process import Limits
from pagehound.sandbox.self_test import check_formats
from pagehound.sandbox.tasks import count_pages, on_files_apart
from tests.words.printing import encoded

SOUND, CRASHING, GREEDY, KILLED, MEETS_A_BUG = range(12, 17)


def width_of(page):
    if page.width == CRASHING:
        os.abort()
    if page.width == KILLED:
        os.kill(os.getpid(), signal.SIGKILL)
    if page.width == MEETS_A_BUG:
        raise KeyError("words of the page")
    if page.width == GREEDY:
        held = b"x" * 600_000_000
        time.sleep(60)
        return len(held)
    return page.width


def broken_for_long_pages(page):
    return page.no_such_attribute if page.height > 1000 else page.width


def variables():
    return dict(os.environ)


@pytest.fixture(scope="module")
def sandbox(pytestconfig):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
        for name in ("PAGEHOUND_API_KEY", "PAGEHOUND_REDIS_URL", "AWS_SECRET_ACCESS_KEY", "TOKEN"):
            patch.setenv(name, "very secret")
        with closing(Sandbox(1, os.getpid, Limits(60, 500))) as opened:
            yield opened


@pytest.mark.parametrize(
    ("width", "fault", "logged"),
    [
        (None, BadFile, "UnsupportedFile"),
        (CRASHING, DecoderFailed, "Abort"),
        (GREEDY, TooLarge, "MB of memory"),
        (KILLED, InternalFault, "Killed"),
        (MEETS_A_BUG, InternalFault, "KeyError at sandbox/test_pool.py"),
    ],
)
def test_a_file_fails_alone_and_the_log_has_the_cause(sandbox, caplog, width, fault, logged):
    sound = encoded(Image.new("L", (SOUND, 9)))
    other = encoded(Image.new("L", (width, 9))) if width else b"words of the page"
    before, (error,), after = on_files_apart(
        sandbox, width_of, [(file, [0]) for file in (sound, other, sound)]
    )
    assert before == after == [SOUND]
    assert isinstance(error, fault)
    assert logged in caplog.text
    assert "words of the page" not in caplog.text + str(error)


def test_a_file_that_the_server_cannot_read_is_not_blamed(sandbox, tmp_path):
    with pytest.raises(Unavailable, match="No such file"):
        sandbox.call(count_pages, tmp_path / "gone")


def test_a_decoder_is_given_no_secrets(sandbox):
    assert "very secret" not in sandbox.call(variables).values()


def test_an_installation_that_fails_on_one_format_is_refused(sandbox, caplog):
    check_formats(sandbox, width_of)
    with pytest.raises(Misconfigured, match="these formats: large PNG"):
        check_formats(sandbox, broken_for_long_pages)
    assert "no_such_attribute" in caplog.text
