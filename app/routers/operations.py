"""Health and metrics."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.metrics import exposition
from app.parameters import Front
from pagehound.errors import Unavailable
from pagehound.service.views import View

router = APIRouter(tags=["Operations"])


class Health(View):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def health() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
def readiness(front: Front) -> Health:
    """The store can be reached, the indexes are loaded and the decoders are warm."""
    if not front.ready:
        raise Unavailable("Pagehound is still starting.")
    front.store.redis.ping()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(front: Front) -> Response:
    """For Prometheus. Needs a key that may read every collection."""
    return Response(exposition(front.store), media_type=CONTENT_TYPE_PLAIN_0_0_4)
