"""What a front end holds for as long as it runs."""

from contextlib import suppress
from functools import cache, partial

from redis import ResponseError

from pagehound.errors import Unavailable
from pagehound.indexes.caches import Caches
from pagehound.sandbox import tasks
from pagehound.sandbox.pool import Sandbox
from pagehound.sandbox.process import Limits
from pagehound.sandbox.self_test import check_formats
from pagehound.sandbox.warmup import warm_asking, warm_files, warm_searching
from pagehound.store.connection import connect, try_writing
from pagehound.store.store import Store

_FILES_NICENESS = 5
_PROBE_SECONDS = 0.9
"""Kubernetes gives a probe one second by default."""


class FrontEnd:
    def __init__(self, store: Store) -> None:
        settings = store.settings
        sandbox = partial(Sandbox, settings.query_processes, limits=Limits.of(settings))
        self.store = store
        self.asking = sandbox(partial(warm_asking, settings.model_dir))
        """For queries' files."""
        self.files = sandbox(warm_files, niceness=_FILES_NICENESS)
        """For checking uploads and drawing pages, which queries must not wait behind."""
        self._alphabet = cache(partial(self.files.call, tasks.alphabet, settings.model_dir))
        self.caches = Caches(store, self._alphabet)
        self._probe = connect(store.redis_url, seconds=_PROBE_SECONDS)
        self.ready = False

    def check_ready(self) -> None:
        """Raises, within seconds, what keeps this front end from serving."""
        if not self.ready:
            raise Unavailable("Pagehound is still starting.")
        try_writing(self._probe)

    def warm(self) -> None:
        """Start the decoders, compile the kernels and load the indexes."""
        self.asking.start()
        self.files.start()
        warm_searching()
        self.files.wait_until_ready()
        self._alphabet()  # now, or a first search would wait behind uploads for it
        self.caches.catch_up(everything=True)
        self.asking.wait_until_ready()
        check_formats(self.asking, tasks.describe)

    def catch_up(self) -> None:
        """Every answer does this for its collection. Done between them, it leaves them little."""
        with suppress(ResponseError):
            try_writing(self.store.redis)  # This leaves a primary that has been demoted.
        self.caches.catch_up()

    def close(self) -> None:
        self.asking.close()
        self.files.close()
