"""What every request passes: checks on the way in; headers, metrics and the log on the way out."""

import asyncio
import logging
import re
import secrets
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.access import FILE_QUESTIONS, authenticate, authorise, check_origin
from app.metrics import LATENCY
from app.problems import as_problem
from pagehound import logs
from pagehound.errors import Stalled, TooLarge
from pagehound.imaging.limits import MAX_FILE_BYTES
from pagehound.words.reduction.lexicon_file import MAX_LEXICON_BYTES

log = logging.getLogger(__name__)

MAX_UPLOAD_BYTES = 2 * MAX_FILE_BYTES
MAX_JSON_BYTES = 2 * 2**20

_PROGRESS_BYTES = 16_384
"""A body of which less than this arrives in `stall_seconds` has stalled."""

_REQUEST_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_METHODS = ("GET", "HEAD", "PUT", "POST", "PATCH", "DELETE")
_TAKES_FILES = (*FILE_QUESTIONS, "/documents", "/recognize")
_HEADERS = {
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-frame-options": "DENY",
}
_API_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; sandbox",
}


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, headers, status = time.perf_counter(), Headers(scope=scope), 0
        offered = headers.get("x-request-id", "")
        request_id = offered if _REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)
        logs.request_id.set(request_id)

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, outgoing = message["status"], MutableHeaders(scope=message)
                extra = _API_HEADERS if scope["path"].startswith("/v1") else {}
                for name, value in (_HEADERS | extra | {"x-request-id": request_id}).items():
                    outgoing.setdefault(name, value)
            await send(message)

        try:
            await _admit(scope, headers)
            await self._app(scope, _limited(scope, headers, _timed(scope, receive)), send_marked)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status:
                raise
            await as_problem(error)(scope, receive, send_marked)
        finally:
            _report(scope, status or 499, time.perf_counter() - started)


async def _admit(scope: Scope, headers: Headers) -> None:
    store = scope["state"]["front_end"].store
    check_origin(store.settings, headers)
    if key := await authenticate(store, scope["path"], headers):
        scope["state"]["key"] = key
        authorise(key, scope["method"], scope["path"])


def _limited(scope: Scope, headers: Headers, receive: Receive) -> Receive:
    limit, received = MAX_JSON_BYTES, 0
    if scope["method"] == "POST" and scope["path"].endswith(_TAKES_FILES):
        limit = MAX_UPLOAD_BYTES
    elif scope["path"].startswith("/v1/lexicons/"):
        limit = MAX_LEXICON_BYTES

    def check(size: int) -> None:
        if size > limit:
            raise TooLarge(
                f"This request may have at most {limit // 10**6:,} MB, and any file at most "
                f"{MAX_FILE_BYTES // 10**6} MB. Send less at a time."
            )

    async def receive_counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(headers.get("content-length", 0)))
    return receive_counted


def _timed(scope: Scope, receive: Receive) -> Receive:
    """A client that stalls would hold a connection and a temporary file for ever."""
    seconds = scope["state"]["front_end"].store.settings.stall_seconds
    left: float | None = seconds
    received = 0

    async def receive_in_time() -> Message:
        nonlocal left, received
        if left is None:  # The body is whole, and the caller only listens for a disconnection.
            return await receive()
        asked = time.monotonic()
        try:
            async with asyncio.timeout(left):
                message = await receive()
        except TimeoutError:
            raise Stalled(
                f"The request's body all but stopped arriving for {seconds:g} seconds, and nothing "
                "of it was stored. Send it again."
            ) from None
        left -= time.monotonic() - asked
        received += len(message.get("body", b""))
        if received >= _PROGRESS_BYTES:
            left, received = seconds, 0
        if not message.get("more_body"):
            left = None
        return message

    return receive_in_time


def _report(scope: Scope, status: int, seconds: float) -> None:
    route, state = getattr(scope.get("route"), "name", "other"), scope["state"]
    method = scope["method"] if scope["method"] in _METHODS else "other"
    LATENCY.labels(route, method, status).observe(seconds)
    key, path = state.get("key"), scope["raw_path"].decode(errors="replace")
    fields = {
        "method": method,
        "path": path,
        "status": status,
        "ms": round(seconds * 1000, 1),
        "key": key and key.name,
        "documents": state.get("documents"),
    }
    level = logging.INFO if path.startswith("/v1") else logging.DEBUG
    log.log(
        level, "%s %s %d in %.0f ms", method, path, status, seconds * 1000, extra={"fields": fields}
    )
