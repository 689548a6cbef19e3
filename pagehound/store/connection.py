"""Reaching Redis, also after a failover, and telling an outage from a fault of ours."""

import time
from typing import Any

import redis

from pagehound.errors import Misconfigured, Unavailable

Client = Any
"""A `redis.Redis` with replies in bytes. Its own types allow text as well, at every call."""

_START_SECONDS = 10
_CONNECTIONS = 10_000
"""A thread holds one connection at a time, so the threads are the real limit."""

_PASSING_ERRORS = frozenset(
    ("BUSY", "LOADING", "MASTERDOWN", "MISCONF", "NOREPLICAS", "OOM", "READONLY", "UNBLOCKED")
)
# Redis refuses a script with such a first line wherever it would refuse a write.
_TRIAL_WRITE = "#!lua flags=allow-oom\nreturn 1"


class _FollowingClient(redis.Redis):
    """After a failover behind one address, pooled connections still lead to the old primary."""

    def execute_command(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().execute_command(*arguments, **options)  # type: ignore[no-untyped-call]
        except redis.ReadOnlyError:
            # Nothing was written, so the command can be sent again, on a new connection.
            self.connection_pool.disconnect(inuse_connections=False)
            return super().execute_command(*arguments, **options)  # type: ignore[no-untyped-call]


def connect(url: str, *, seconds: float = 60) -> Client:
    """`seconds` is how long a command may wait for its reply."""
    try:
        return _FollowingClient.from_url(
            url,
            protocol=2,
            socket_timeout=seconds,
            socket_connect_timeout=min(seconds, 5),
            max_connections=_CONNECTIONS,
        )
    except ValueError as error:
        raise Misconfigured(f"PAGEHOUND_REDIS_URL is not usable: {error}") from None


def is_outage(error: BaseException) -> bool:
    """Whether Redis is down, loading, busy, full or read-only, so that a later try may succeed."""
    return isinstance(error, redis.ConnectionError | redis.TimeoutError) or (
        isinstance(error, redis.ResponseError) and error.status_code in _PASSING_ERRORS
    )


def try_writing(client: Client) -> None:
    """Raise the error that a write would meet, without writing. A full Redis passes."""
    client.eval(_TRIAL_WRITE, 0)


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
