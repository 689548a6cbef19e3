"""Health and metrics."""

import asyncio
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.metrics import exposition
from app.parameters import CurrentFrontEnd
from pagehound.queries.views import View

router = APIRouter(tags=["Operations"])


class Health(View):
    status: Literal["ok"]


@router.get("/healthz")
async def health() -> Health:
    """The process answers."""
    return Health(status="ok")


@router.get("/readyz")
async def readiness(front_end: CurrentFrontEnd) -> Health:
    """The store takes writes, the indexes are loaded and the decoders have passed their test."""
    # Not in the requests' thread pool, all of which may be waiting for a Redis that hangs.
    await asyncio.to_thread(front_end.check_ready)
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(front_end: CurrentFrontEnd) -> Response:
    """For Prometheus. Needs a key that may read every collection."""
    return Response(exposition(front_end.store), media_type=CONTENT_TYPE_PLAIN_0_0_4)
