"""Holding a request open until something has happened, without holding a thread."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

from pagehound.store.collection import Collection
from pagehound.store.documents import Documents

T = TypeVar("T")

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.25


async def wait_until(look: Callable[[], T], seconds: float) -> T:
    """The first true result, or the last. Looks less often as time passes: late by a twentieth."""
    started = time.monotonic()
    while not (found := await run_in_threadpool(look)):
        if (waited := time.monotonic() - started) >= seconds:
            break
        await asyncio.sleep(min(max(waited / 20, _SHORTEST_PAUSE), _LONGEST_PAUSE))
    return found


async def wait_for_documents(
    collection: Collection, numbers: Sequence[int], seconds: float
) -> bool:
    """True once none of them is pending."""
    left = list(numbers)

    def settled() -> bool:
        left[:] = (d.number for d in Documents(collection).find(left).values() if d.pending)
        return not left

    return await wait_until(settled, seconds)
