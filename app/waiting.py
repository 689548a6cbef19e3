"""Holding a request open until something has happened, without holding a thread."""

import asyncio
import time
from collections.abc import Callable, Sequence

from starlette.concurrency import run_in_threadpool

from pagehound.store.collection import Collection
from pagehound.store.documents import Documents

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.25


async def wait_until(happened: Callable[[], object], seconds: float) -> bool:
    """Looks less often as time passes, so it is late by about a twentieth at most."""
    started = time.monotonic()
    while not await run_in_threadpool(happened):
        if (waited := time.monotonic() - started) >= seconds:
            return False
        await asyncio.sleep(min(max(waited / 20, _SHORTEST_PAUSE), _LONGEST_PAUSE))
    return True


async def wait_for_documents(
    collection: Collection, numbers: Sequence[int], seconds: float
) -> bool:
    """True once none of them is pending."""
    left = list(numbers)

    def settled() -> bool:
        left[:] = (d.number for d in Documents(collection).find(left).values() if d.pending)
        return not left

    return await wait_until(settled, seconds)
