"""The FastAPI application, and running it."""

import asyncio
import gc
import logging
import signal
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import uvicorn
from anyio.to_thread import current_default_thread_limiter
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from redis import RedisError

from app import problems
from app.forms import MAX_FIELD_BYTES
from app.front_end import FrontEnd
from app.gate import Gate
from app.routers import (
    changes,
    classify,
    collections,
    console,
    deliveries,
    documents,
    files,
    groups,
    keys,
    labels,
    lexicons,
    operations,
    routes,
    search,
    texts,
    uploads,
)
from app.webhooks_description import webhooks
from pagehound import __version__
from pagehound.errors import PagehoundError, Unavailable
from pagehound.jobs.queues import QUEUES
from pagehound.memory import release_freed_memory, use_one_heap
from pagehound.settings import Settings
from pagehound.store.migration.runner import open_store
from pagehound.store.store import Store
from pagehound.store.text.segments import allow_many_mappings

log = logging.getLogger(__name__)

_THREADS = 200
"""Requests that wait for a decoder hold a thread, and must leave some for those that need none."""
_SHUTDOWN_SECONDS = 15
_CATCH_UP_SECONDS = 5


def create_app(**options: Any) -> FastAPI:
    app = FastAPIOffline(
        title="Pagehound",
        version=__version__,
        summary="Sort, route and search piles of scanned documents.",
        license_info={"name": "Apache-2.0", "identifier": "Apache-2.0"},
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        webhooks=webhooks,
        # Otherwise a document in an event and one in an answer become two classes in a client.
        separate_input_output_schemas=False,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        form_limits={"max_part_size": MAX_FIELD_BYTES},
        **options,
    )
    # The gate checks keys; this only tells the API's description and /docs about them.
    bearer = [Depends(HTTPBearer(auto_error=False))]
    for module in (
        classify,
        search,
        groups,
        collections,
        labels,
        uploads,
        documents,
        changes,
        files,
        texts,
        lexicons,
        routes,
        deliveries,
        keys,
    ):
        app.include_router(module.router, responses=problems.DOCUMENTED, dependencies=bearer)
    app.include_router(operations.router, responses=problems.DOCUMENTED)
    app.include_router(console.router)
    problems.add_handlers(app)
    app.add_middleware(Gate)
    return app


async def _await_workers(store: Store, since: float) -> None:
    """Until each queue has a worker that has shown life since then, and so passed its self-test."""
    alive_at = since + store.settings.lease_seconds
    for queue in QUEUES:
        while not await asyncio.to_thread(store.ledger.workers, queue, alive_at=alive_at):
            await asyncio.sleep(0.05)


def run_api(settings: Settings, listener: socket.socket, *, await_workers: bool) -> None:
    """Until SIGTERM or SIGINT, after which the requests in hand are answered."""
    use_one_heap()
    allow_many_mappings()
    started = time.time()
    front_end = FrontEnd(Store(settings))
    open_store(front_end.store)
    faults: list[PagehoundError] = []

    async def tend() -> None:
        while not front_end.ready:
            try:
                await asyncio.to_thread(front_end.warm)
                if await_workers:
                    await _await_workers(front_end.store, started)
                front_end.ready = True
            except (RedisError, Unavailable) as error:
                log.warning("Not ready yet: %s", error)
                await asyncio.sleep(1)
            except PagehoundError as error:
                faults.append(error)
                server.should_exit = True
                return
        # What is loaded by now stays, and scanning it for garbage would stall a request.
        gc.collect()
        gc.freeze()
        release_freed_memory()
        log.info("The front end is ready")
        while True:
            # In time to let go of a sealed file before it is deleted.
            await asyncio.sleep(min(_CATCH_UP_SECONDS, settings.erase_seconds / 12))
            with suppress(RedisError, PagehoundError):
                await asyncio.to_thread(front_end.catch_up)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, FrontEnd]]:
        current_default_thread_limiter().total_tokens = _THREADS
        tending = asyncio.create_task(tend())
        yield {"front_end": front_end}
        tending.cancel()
        front_end.close()

    config = uvicorn.Config(
        create_app(lifespan=lifespan),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    server = uvicorn.Server(config)
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        # Once it has shut down, uvicorn raises the signal again, for the handler that it found.
        signal.signal(signal_number, lambda *_: setattr(server, "should_exit", True))
    server.run([listener])
    if faults:
        raise faults[0]
