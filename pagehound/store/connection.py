"""Reaching Redis, and refusing one that could lose data."""

import time
from typing import Any

import redis

from pagehound.errors import Misconfigured, Unavailable

Client = Any
"""A `redis.Redis` with replies in bytes. Its own types allow text as well, at every call."""

FORMAT_VERSION = 1
FORMAT_KEY = "ph:format"

_START_SECONDS = 10
_REFUSALS = (redis.OutOfMemoryError, redis.ReadOnlyError)


def connect(url: str) -> Client:
    try:
        return redis.Redis.from_url(url, protocol=2, socket_timeout=60, socket_connect_timeout=5)
    except ValueError as error:
        raise Misconfigured(f"PAGEHOUND_REDIS_URL is not usable: {error}") from None


def is_outage(error: BaseException) -> bool:
    """Whether Redis is down, loading, busy, full or read-only, so that a later try may succeed."""
    return isinstance(error, (redis.ConnectionError, redis.TimeoutError, *_REFUSALS)) or (
        isinstance(error, redis.ResponseError) and str(error).startswith(("MISCONF", "BUSY "))
    )


def await_server(client: Client) -> None:
    """Waits a while for it to start, and for as long as it takes to load its data."""
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            client.ping()
            return
        except redis.BusyLoadingError:
            deadline = time.monotonic() + _START_SECONDS
        except redis.RedisError as error:
            if isinstance(error, redis.AuthenticationError) or time.monotonic() > deadline:
                raise Unavailable(
                    f"Cannot reach Redis: {error} Check PAGEHOUND_REDIS_URL."
                ) from None
        time.sleep(0.05)


def check_durability(client: Client) -> None:
    info = client.info()
    faults = []
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        faults.append("would evict keys (set `maxmemory-policy noeviction`)")
    if not info.get("aof_enabled"):
        faults.append("has no append-only file (set `appendonly yes` and `appendfsync always`)")
    if faults:
        raise Misconfigured(
            f"This Redis {' and '.join(faults)}, so documents could be lost. "
            "To accept that, set PAGEHOUND_ALLOW_UNSAFE_REDIS=true."
        )


def check_format(client: Client) -> None:
    """Stamp an empty store with this format, and refuse a store of another."""
    client.set(FORMAT_KEY, FORMAT_VERSION, nx=True)
    if (found := int(client.get(FORMAT_KEY))) != FORMAT_VERSION:
        raise Misconfigured(
            f"The store has format {found}, and this Pagehound reads format {FORMAT_VERSION}. "
            "Upgrade Pagehound."
        )
