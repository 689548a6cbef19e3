"""Running a handler in one turn of the thread pool.

FastAPI would take a turn for each blocking dependency, and another to check the answer. Waking a
thread and then the event loop costs more than most handlers do.
"""

import inspect
from collections.abc import Awaitable, Callable, Coroutine
from functools import cache, wraps
from typing import Any, Generic, TypeVar

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from app.forms import FormRequest
from app.unknown_parameters import known_parameters, refuse_unknown

T = TypeVar("T")


class Deferred(Generic[T]):
    """A dependency that blocks. The handler is given its value."""

    def __init__(self, fetch: Callable[[], T]) -> None:
        self.get = cache(fetch)


class OneTurnRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, _in_one_turn(endpoint), **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        in_query, in_form = known_parameters(self.dependant)

        async def handle_with_forms(request: Request) -> Response:
            refuse_unknown(request.query_params, in_query, "parameter")
            return await handle(FormRequest(request, in_form))

        return handle_with_forms


def _in_one_turn(handler: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    waits = inspect.iscoroutinefunction(handler)

    def call(arguments: dict[str, Any]) -> Any:
        return handler(
            **{name: x.get() if isinstance(x, Deferred) else x for name, x in arguments.items()}
        )

    @wraps(handler)
    async def endpoint(**arguments: Any) -> Any:
        result = await run_in_threadpool(call, arguments)
        return await result if waits else result

    return endpoint
