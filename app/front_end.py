"""What a front end holds for as long as it runs."""

from contextlib import suppress
from functools import cache, partial

from pagehound.errors import NotFound
from pagehound.service import decoding
from pagehound.service.caches import Caches
from pagehound.service.collections import all_collections
from pagehound.service.sandbox import Sandbox
from pagehound.service.warming import warm_asking, warm_files, warm_searching
from pagehound.store.store import Store

_FILES_NICENESS = 5


class FrontEnd:
    def __init__(self, store: Store) -> None:
        settings = store.settings
        sandbox = partial(Sandbox, settings.query_processes, seconds=settings.page_seconds)
        self.store = store
        self.asking = sandbox(partial(warm_asking, settings.model_dir))
        """For queries' files."""
        self.files = sandbox(warm_files, niceness=_FILES_NICENESS)
        """For checking uploads and drawing pages, which queries must not wait behind."""
        self._alphabet = cache(partial(self.files.call, decoding.alphabet, settings.model_dir))
        self.caches = Caches(store, self._alphabet)
        self.ready = False

    def warm(self) -> None:
        """Start the decoders, compile the kernels and load the indexes."""
        self.asking.start()
        self.files.start()
        warm_searching()
        self.files.wait_until_ready()
        self._alphabet()  # now, or a first search would wait behind uploads for it
        self.catch_up()
        self.asking.wait_until_ready()

    def catch_up(self) -> None:
        """Every answer does this for its collection. Done between them, it leaves them little."""
        self.caches.prune()
        for collection in all_collections(self.store):
            with suppress(NotFound):
                held = self.caches.of(collection)
                held.catalogue.refresh(collection)
                held.similarity.refresh(collection)
                held.words.refresh()

    def close(self) -> None:
        self.asking.close()
        self.files.close()
