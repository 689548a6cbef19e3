"""The program of a sandbox process: run one task after another, each under a time limit."""

import contextlib
import logging
import resource
import signal
import sys
from multiprocessing.connection import Connection

from pagehound.sandbox.faults import explained

_WALL_FACTOR = 5
"""A task may take this many times its processor time, which a busy machine stretches."""


class _Collector(logging.Handler):
    """Keeps Pagehound's own log lines for the parent. Those of libraries may quote a file."""

    def __init__(self) -> None:
        super().__init__()
        self.addFilter(logging.Filter("pagehound"))
        self.lines: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append((record.levelno, record.getMessage()))


def _serve(connection: Connection) -> None:
    logging.basicConfig(handlers=[collector := _Collector()])
    while True:
        seconds, function, args, kwargs = connection.recv()
        # These signals end the process even inside C code, and even if its parent is gone.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds * _WALL_FACTOR)
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            result = explained(error)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        connection.send((result, collector.lines))
        collector.lines = []
        del args, kwargs, result


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would outlive the document in it
    with contextlib.suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
