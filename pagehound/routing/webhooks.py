"""Signed webhooks, after the Standard Webhooks specification, and when to try them again."""

import asyncio
import base64
import random
import secrets
from datetime import UTC, datetime
from functools import cache
from ssl import SSLContext
from typing import NamedTuple

import httpx
from standardwebhooks import Webhook

from pagehound import __version__
from pagehound.errors import ForbiddenAddress
from pagehound.routing.addresses import AddressGuard, parse_webhook

RETRY_SECONDS = 86_400

_LONGEST_PAUSE_SECONDS = 3600
_ANSWER_BYTES = 65_536


class Answer(NamedTuple):
    status_code: int | None
    error: str | None
    """None if the receiver took the event. Never holds the address, which may be a secret."""


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def next_try(started_at: float, now: float) -> float | None:
    """The pause grows with the time spent trying: from a second to an hour. None after a day."""
    if now - started_at >= RETRY_SECONDS:
        return None
    pause = min(max((now - started_at) / 2, 1), _LONGEST_PAUSE_SECONDS)
    return now + pause * random.uniform(0.8, 1.2)


@cache
def _tls() -> SSLContext:
    return httpx.create_ssl_context()


class Sender:
    """Sends to one webhook. Connections are pooled by address, so no two names may share one."""

    def __init__(self, webhook: str, secret: str, guard: AddressGuard, seconds: float) -> None:
        self._url = parse_webhook(webhook)
        self._signer = Webhook(secret)
        self._guard = guard
        self._seconds = seconds
        # A proxy from the environment would connect where the guard has not looked.
        self._client = httpx.AsyncClient(
            verify=_tls(), trust_env=False, timeout=httpx.Timeout(None, connect=seconds / 2)
        )

    async def aclose(self) -> None:
        await self._client.aclose()

    async def send(self, event_id: str, body: bytes) -> Answer:
        try:
            async with asyncio.timeout(self._seconds):
                status = await self._post_to_any(self._headers(event_id, body), body)
        except (TimeoutError, httpx.TimeoutException):
            return Answer(None, f"No answer within {self._seconds:g} seconds.")
        except ForbiddenAddress as error:
            return Answer(None, str(error))
        except (httpx.ConnectError, OSError) as error:
            return Answer(None, f"Could not connect: {error}")
        except httpx.HTTPError as error:
            return Answer(None, f"The connection broke: {type(error).__name__}.")
        if httpx.codes.is_redirect(status):
            return Answer(status, "Redirects are not followed. Put the final address in the route.")
        refused = f"The receiver answered {status} {httpx.codes.get_reason_phrase(status)}."
        return Answer(status, None if httpx.codes.is_success(status) else refused)

    def _headers(self, event_id: str, body: bytes) -> dict[str, str]:
        now = datetime.now(UTC)
        return {
            "host": self._url.netloc.decode(),
            "user-agent": f"Pagehound/{__version__}",
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(event_id, now, body.decode()),
        }

    async def _post_to_any(self, headers: dict[str, str], body: bytes) -> int:
        *others, last = await self._guard.addresses(self._url)
        for address in others:
            try:
                return await self._post(address, headers, body)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return await self._post(last, headers, body)

    async def _post(self, address: str, headers: dict[str, str], body: bytes) -> int:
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
            return response.status_code
