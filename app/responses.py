"""Answers that several operations give, for the API's description."""

from typing import Any

from app.problems import PRECONDITION_FAILED

Responses = dict[int | str, dict[str, Any]]

TEXT = {"schema": {"type": "string"}}
BYTES = {"schema": {"type": "string", "format": "binary"}}

_ETAG = {"description": "The body's `etag`. Send it in `If-Match`.", "required": True, **TEXT}
WITH_ETAG: Responses = {200: {"headers": {"ETag": _ETAG}}}
CONDITIONAL_WRITE: Responses = WITH_ETAG | PRECONDITION_FAILED


def binary(media_range: str) -> Responses:
    """Client generators pass over a range such as `image/*`, and know bytes by the first type."""
    return {200: {"content": {"application/octet-stream": BYTES, media_range: BYTES}}}
