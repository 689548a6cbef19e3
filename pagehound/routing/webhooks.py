"""Signed webhooks, after the Standard Webhooks specification."""

import asyncio
import base64
import logging
import os
import secrets
import time
from datetime import UTC, datetime
from functools import cache
from ssl import SSLContext
from typing import NamedTuple

import httpx
from standardwebhooks import Webhook

from pagehound import __version__
from pagehound.errors import ForbiddenAddress
from pagehound.routing.addresses import AddressGuard, parse_webhook
from pagehound.routing.retries import parse_retry_after
from pagehound.routing.rules import Route

log = logging.getLogger(__name__)

_ANSWER_BYTES = 65_536


class Answer(NamedTuple):
    status_code: int | None
    error: str | None
    """None if the receiver took the event. Never holds the address, which may be a secret."""
    retry_after: float | None = None
    """The seconds for which a receiver that refused the event wants to be left alone."""


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


@cache
def tls_context() -> SSLContext:
    """Trusts the public authorities, and also those that OpenSSL's usual variables name."""
    context = httpx.create_ssl_context(trust_env=False)
    for variable, argument in (("SSL_CERT_FILE", "cafile"), ("SSL_CERT_DIR", "capath")):
        if path := os.environ.get(variable):
            try:
                context.load_verify_locations(**{argument: path})
            except OSError as error:
                log.error("Webhooks cannot use the certificates in %s: %s", variable, error)
    return context


class Sender:
    """Sends to one webhook. Connections are pooled by address, so no two names may share one."""

    def __init__(self, route: Route, guard: AddressGuard, seconds: float) -> None:
        self._route = route
        self._url = parse_webhook(route.webhook or "")
        self._guard = guard
        self._seconds = seconds
        # A proxy from the environment would connect where the guard has not looked.
        self._client = httpx.AsyncClient(
            verify=tls_context(), trust_env=False, timeout=httpx.Timeout(None, connect=seconds / 2)
        )

    async def aclose(self) -> None:
        await self._client.aclose()

    async def send(self, event_id: str, body: bytes) -> Answer:
        try:
            async with asyncio.timeout(self._seconds):
                response = await self._post_to_any(self._headers(event_id, body), body)
        except (TimeoutError, httpx.TimeoutException):
            return Answer(None, f"No answer within {self._seconds:g} seconds.")
        except ForbiddenAddress as error:
            return Answer(None, str(error))
        except (httpx.ConnectError, OSError) as error:
            return Answer(None, f"Could not connect: {error}")
        except httpx.HTTPError as error:
            return Answer(None, f"The connection broke: {type(error).__name__}.")
        status = response.status_code
        if response.is_success:
            return Answer(status, None)
        refusal = f"The receiver answered {status} {httpx.codes.get_reason_phrase(status)}."
        if httpx.codes.is_redirect(status):
            refusal = "Redirects are not followed. Put the final address in the route."
        retry_after = parse_retry_after(response.headers.get("retry-after", ""), time.time())
        return Answer(status, refusal, retry_after)

    def _headers(self, event_id: str, body: bytes) -> dict[str, str]:
        now = datetime.now(UTC)
        overlapping = self._route.overlapping_secrets(now.timestamp())
        keys = (self._route.secret, *(old.secret for old in overlapping))
        signatures = (Webhook(key).sign(event_id, now, body.decode()) for key in keys)
        return {
            "host": self._url.netloc.decode(),
            "user-agent": f"Pagehound/{__version__}",
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signatures),
        }

    async def _post_to_any(self, headers: dict[str, str], body: bytes) -> httpx.Response:
        *others, last = await self._guard.addresses(self._url)
        for address in others:
            try:
                return await self._post(address, headers, body)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return await self._post(last, headers, body)

    async def _post(self, address: str, headers: dict[str, str], body: bytes) -> httpx.Response:
        async with self._client.stream(
            "POST",
            self._url.copy_with(host=address),
            headers=headers,
            content=body,
            extensions={"sni_hostname": self._url.raw_host.decode()},
        ) as response:
            # Only a connection whose answer was read to its end can be used again.
            async for _ in response.aiter_raw():
                if response.num_bytes_downloaded > _ANSWER_BYTES:
                    break
            return response
