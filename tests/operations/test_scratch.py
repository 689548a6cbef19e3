"""Temporary folders, under cleaners and crashes."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from app import scratch
from app.scratch import scratch_folder
from tests.serving import until

HOLDER = """
import pathlib, sys
from app.scratch import scratch_folder

with scratch_folder(pathlib.Path()) as folder:
    (folder / "copy").write_text("a user's file")
    print(folder, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@contextmanager
def other_process():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER], **pipes) as process:
        yield process, Path(process.stdout.readline().strip())


def is_locked(folder):
    """The test that systemd-tmpfiles makes before it cleans a folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def test_a_folder_is_locked_kept_young_and_made_again(tmp_path, temporary, monkeypatch):
    monkeypatch.setattr(scratch, "_TOUCH_SECONDS", 0)
    with scratch_folder(tmp_path) as folder:
        assert is_locked(folder)
        (folder / "socket").touch()
        os.utime(folder / "socket", (0, 0))
        until(lambda: (folder / "socket").stat().st_atime > 0, 30)
        temporary.rename(tmp_path / "cleaned away")
        until(lambda: folder.exists() and is_locked(folder), 30)
        assert folder.stat().st_mode & 0o777 == 0o700
    assert list(temporary.iterdir()) == []


def test_a_start_removes_the_files_of_killed_processes_only(tmp_path):
    with other_process() as (_, living), other_process() as (killed, abandoned):
        killed.kill()
        killed.wait()
        assert (abandoned / "copy").exists()
        with scratch_folder(tmp_path):
            assert not abandoned.exists()
            assert (living / "copy").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can make a folder for another user.")
def test_a_folder_that_another_user_has_replaced_is_not_used():
    with other_process() as (process, folder):
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        shutil.rmtree(folder)
        folder.mkdir()
        os.chown(folder, 54321, 54321)
        process.send_signal(signal.SIGCONT)
        assert process.wait(30) == -signal.SIGTERM


def test_a_socket_fits_however_long_the_given_folders_are(tmp_path, monkeypatch):
    (long := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setenv("TMPDIR", str(long))
    with scratch_folder(long, for_socket=True) as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(str(folder / "redis.sock"))
        assert (folder / "redis.sock").is_socket()
