"""Errors as RFC 9457 problem details."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.routing import Match

from pagehound import errors
from pagehound.store.connection import is_outage

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"

_STATUS: dict[type, int] = {
    errors.BadInput: 422,
    errors.UnsupportedFile: 415,
    errors.TooLarge: 413,
    errors.Stalled: 408,
    errors.InternalFault: 500,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.CursorExpired: 410,
    errors.PreconditionFailed: 412,
    errors.Busy: 429,
    errors.PagehoundError: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    code: str = Field(description="Stable, for programs.", examples=["not_found"])
    detail: str = Field(
        description="The cause and the remedy, for people.",
        examples=["There is no collection `mail`. Create it: PUT /v1/collections/mail"],
    )


_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    400: {
        "description": "Malformed. Plain text if it is not HTTP, or its address is over 64 KB.",
        "content": {**_CONTENT, "text/plain": {}},
    },
    "4XX": {"description": "Refused. After a 429, wait for `Retry-After`.", "content": _CONTENT},
    503: {"description": "The store is away. Wait for `Retry-After`.", "content": _CONTENT},
}
CURSOR_EXPIRED: dict[int | str, dict[str, Any]] = {
    410: {"description": "The cursor is too old. Start again without one.", "content": _CONTENT}
}
PRECONDITION_FAILED: dict[int | str, dict[str, Any]] = {
    412: {
        "description": "A condition on an `etag` does not hold, and nothing was changed.",
        "content": _CONTENT,
    }
}


def problem(status: int, code: str, detail: str, headers: Any = None) -> JSONResponse:
    # A detail may quote a request, and JSON there can spell text that UTF-8 cannot.
    detail = detail.encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return JSONResponse(body.model_dump(), status, headers or _HEADERS.get(status), MEDIA_TYPE)


def as_problem(error: Exception) -> JSONResponse:
    if isinstance(error, RedisError) and is_outage(error):
        error = errors.Unavailable("The store cannot be reached or is full. Try again shortly.")
    elif isinstance(error, OSError):
        error = errors.Unavailable(f"The server's disk failed: {error.strerror}. Try again later.")
    if isinstance(error, errors.PagehoundError):
        status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
        return problem(status, error.code, str(error))
    log.error("A request failed", exc_info=error)
    return problem(500, "internal", "Pagehound failed. Its log says why, under the request's id.")


def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    faults = []
    for fault in error.errors()[:5]:
        where = ".".join(map(str, fault["loc"][1:])) or fault["loc"][0]
        if fault["type"] == "json_invalid":
            faults.append(f"The body is not valid JSON, at character {where}.")
        elif isinstance(fault.get("input"), bytes):
            faults.append("Send the body with the header `Content-Type: application/json`.")
        elif where.split(".")[0] == "file":
            faults.append(
                "Send a file as multipart/form-data in the field `file`: -F file=@scan.pdf"
            )
        else:
            faults.append(f"`{where}`: {fault['msg']}.")
    return problem(422, errors.BadInput.code, " ".join(dict.fromkeys(faults)))


def _refused(request: Request, error: HTTPException) -> JSONResponse:
    if isinstance(error.__cause__, errors.PagehoundError | OSError):
        return as_problem(error.__cause__)  # FastAPI wraps what is raised while it reads a body
    status, detail, headers = error.status_code, error.detail, error.headers
    if status == 404:
        detail = "Nothing is at this address. The API is described at /docs."
    if status == 405:
        allowed = [
            method
            for method in ("GET", "PUT", "POST", "PATCH", "DELETE")
            for route in request.app.routes
            if route.matches({**request.scope, "method": method})[0] == Match.FULL
        ]
        headers = {"Allow": ", ".join(dict.fromkeys(allowed))}
        detail = f"This address takes {headers['Allow']}."
    return problem(status, HTTPStatus(status).name.lower(), detail, headers)


def add_handlers(app: FastAPI) -> None:
    """Other errors reach `as_problem` through the gate."""
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(HTTPException)(_refused)
    describe = app.openapi

    def describe_with_problem() -> dict[str, Any]:
        description = describe()
        description["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return description

    app.openapi = describe_with_problem  # type: ignore[method-assign]
