"""Holding a request open until something has happened, without holding a thread."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from fastapi import Query
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from pagehound.queries.documents import still_pending
from pagehound.store.collection import Collection

T = TypeVar("T")

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.25
_USUAL_WAIT_SECONDS = 30

Wait = Annotated[
    Annotated[float, Field(ge=0, le=120)] | bool,
    Query(description="Seconds to wait if there is nothing new; true means 30."),
]


async def wait_until(look: Callable[[], T], suffices: Callable[[T], bool], wait: float | bool) -> T:
    """The first result that suffices, or the last. It is late by a twentieth of the wait."""
    started, seconds = time.monotonic(), _USUAL_WAIT_SECONDS if wait is True else wait
    while not suffices(found := await run_in_threadpool(look)):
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
        left[:] = still_pending(collection, left)
        return not left

    return await wait_until(settled, bool, seconds)
