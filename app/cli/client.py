"""One collection of a server, over its public HTTP API."""

import math
import os
import re
import ssl
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx

from app.cli.terminal import note
from pagehound import errors
from pagehound.imaging.limits import check_bytes

Json = dict[str, Any]

IDS_A_REQUEST = 100
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_NOTICE_SECONDS = 60
_PASSING = (429, 502, 503, 504)
_ERRORS = {
    kind.code: kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, errors.PagehoundError)
}


class Client:
    """Safe for threads. Every failure is a `PagehoundError` of one line."""

    def __init__(self, url: str, collection: str, api_key: str | None = None) -> None:
        self.collection = collection
        self.patience = 0.0
        """Seconds for which a server that has gone away is waited for. A full one always is."""
        self._last_notice = -math.inf
        self._key = (api_key or os.environ.get("PAGEHOUND_API_KEY", "")).strip()
        if not self._key.isprintable():
            raise errors.BadInput("PAGEHOUND_API_KEY holds a line break or a control character.")
        if not _NAME.fullmatch(collection):
            raise errors.BadInput(
                "A collection's name has up to 64 letters, digits, dots, dashes and underscores, "
                "and starts with a letter or digit."
            )
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise errors.BadInput("--url takes an address such as http://127.0.0.1:8000.")
        self.url = str(address.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")
        self.console_url = f"{self.url}/#/c/{collection}"
        self._http = httpx.Client(
            # Loading the certificate authorities is slow, and plain HTTP needs none.
            verify=address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            headers={b"authorization": f"Bearer {self._key}".encode()} if self._key else {},
            timeout=httpx.Timeout(900, connect=10),
            # A proxy cannot reach this machine's loopback, and should not see its documents.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def call(self, method: str, path: str = "", **request: Any) -> Json:
        """`path` lies under the collection's. Parameters that are None are left out."""
        return self.request(method, path, **request)[1]

    def request(self, method: str, path: str, **request: Any) -> tuple[int, Json]:
        """As `call`, with the answer's status."""
        params = {k: v for k, v in request.pop("params", {}).items() if v is not None}
        return self._call(method, f"/{self.collection}{path}", params=params, **request)

    def send(self, path: str, files: Iterable[tuple[str, Path]], **request: Any) -> Json:
        """Post files, each under its name, without loading them."""
        with ExitStack() as stack:
            parts = []
            for name, file in files:
                try:
                    check_bytes(file.stat().st_size)
                    content = stack.enter_context(file.open("rb"))
                except OSError as error:
                    raise unreadable(error) from error
                parts.append(("file", (name, content, "application/octet-stream")))
            return self.call("POST", path, files=parts, **request)

    def documents(self, ids: Iterable[str], *, filter: str | None = None) -> dict[str, Json]:
        """By id. Those that are gone, or do not pass the filter, are left out."""
        wanted, found = list(dict.fromkeys(ids)), {}
        for start in range(0, len(wanted), IDS_A_REQUEST):
            some = wanted[start : start + IDS_A_REQUEST]
            params = {"id": some, "limit": IDS_A_REQUEST, "filter": filter}
            for document in self.call("GET", "/documents", params=params)["documents"]:
                found[document["id"]] = document
        return found

    def explain_absence(self) -> errors.NotFound:
        names = [one["name"] for one in self._call("GET", "")[1]["collections"]]
        remedy = (
            f"Choose one with --collection: {', '.join(names[:10])}"
            if names
            else "Fill it with `pagehound ingest`"
        )
        return errors.NotFound(f"There is no collection `{self.collection}`. {remedy}.")

    def _call(self, method: str, path: str, **request: Any) -> tuple[int, Json]:
        """Asking again is safe: no request has a further effect when it is repeated."""
        deadline = None
        while True:
            pause = 1.0
            try:
                response = self._http.request(method, f"{self.url}/v1/collections{path}", **request)
            except httpx.RequestError as cause:
                error: errors.PagehoundError = self._unreachable(cause)
            else:
                answer = _json_of(response) if response.content else {}
                if response.is_success and answer is not None and (answer or method != "GET"):
                    return response.status_code, answer
                error = self._refusal(response, answer or {})
                if response.status_code not in _PASSING:
                    raise error
                if (asked := response.headers.get("retry-after", "")).isdecimal():
                    pause = min(max(int(asked), 0.1), 60)
            if not isinstance(error, errors.Busy):
                deadline = deadline or time.monotonic() + self.patience
                if time.monotonic() >= deadline:
                    raise error
            if time.monotonic() - self._last_notice > _NOTICE_SECONDS:
                self._last_notice = time.monotonic()
                reason = "The server's queue is full." if isinstance(error, errors.Busy) else error
                note(f"{reason} Waiting, and trying again.", "yellow")
            time.sleep(pause)

    def _unreachable(self, cause: httpx.RequestError) -> errors.Unavailable:
        reason = (str(cause).partition("] ")[2] or str(cause) or "timed out").rstrip(".")
        return errors.Unavailable(
            f"No answer from {self.url} ({reason}). "
            "Start it with `pagehound serve`, or name another server with --url."
        )

    def _refusal(self, response: httpx.Response, problem: Json) -> errors.PagehoundError:
        if response.status_code == 401:
            return errors.Unauthorized(
                f"{self.url} does not accept the key in PAGEHOUND_API_KEY."
                if self._key
                else f"{self.url} needs a key. Put it in PAGEHOUND_API_KEY."
            )
        if "code" in problem and "detail" in problem:
            kind = _ERRORS.get(problem["code"], errors.PagehoundError)
            return kind(str(problem["detail"]))
        status = f"{response.status_code} {response.reason_phrase}"
        if response.status_code == 413:
            return errors.TooLarge(f"A proxy before {self.url} refuses uploads of this size.")
        if response.is_redirect:
            status += f" to {response.headers.get('location')}"
        return errors.PagehoundError(
            f"{self.url} answered {status}, not as Pagehound does. Check --url."
        )


def path_segment(text: str) -> str:
    """Dots are escaped too, since `..` would lead to another address."""
    return quote(text, safe="", errors="replace").replace(".", "%2E")


def unreadable(error: OSError) -> errors.BadFile:
    return errors.BadFile(f"It cannot be read: {error.strerror}.")


def _json_of(response: httpx.Response) -> Json | None:
    try:
        answer = response.json()
    except ValueError:
        return None
    return answer if isinstance(answer, dict) else None
