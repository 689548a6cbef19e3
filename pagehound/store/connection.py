"""Reaching a Redis server or cluster, and telling an outage from a fault of ours."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import redis
from redis.backoff import NoBackoff
from redis.exceptions import ClusterError, MovedError, NoPermissionError, RedisClusterException
from redis.retry import Retry

from pagehound.errors import Misconfigured, Unavailable
from pagehound.store.slots import shared_key

Client = Any
"""What `connect` returns: a `redis.Redis` with replies in bytes, and with `is_cluster`."""

_START_SECONDS = 10
_CONNECTIONS = 10_000
"""A thread holds one connection at a time, so the threads are the real limit."""

_PASSING_ERRORS = frozenset(
    ("BUSY", "LOADING", "MASTERDOWN", "MISCONF", "NOREPLICAS", "OOM", "READONLY", "UNBLOCKED")
) | {"ASK", "CLUSTERDOWN", "MOVED", "TRYAGAIN"}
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


def _reaching(call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """The library's error for a cluster that is out of reach is not a `RedisError`."""
    try:
        return call(*arguments, **options)
    except RedisClusterException as error:
        raise redis.ConnectionError(str(error)) from error


class _ClusterClient(redis.RedisCluster):
    """Has the errors of a single server's client, and like it makes pipelines atomic by default."""

    def execute_command(self, *arguments: Any, **options: Any) -> Any:
        return _reaching(super().execute_command, *arguments, **options)

    def pipeline(self, transaction: Any = True, shard_hint: Any = None) -> Any:
        pipeline: Any = super().pipeline(transaction)  # type: ignore[no-untyped-call]
        queue, run = pipeline.execute_command, partial(_reaching, pipeline.execute)
        queued: list[Callable[[], object]] = []

        def execute_command(*arguments: Any, **options: Any) -> Any:
            queued.append(partial(queue, *arguments, **options))
            return _reaching(queued[-1])

        def execute(raise_on_error: bool = True) -> Any:
            try:
                return run(raise_on_error)
            except MovedError:
                # With retries off, an atomic one notes the slot's new server but does not follow.
                for command in queued:
                    command()
                return run(raise_on_error)
            finally:
                queued.clear()

        if transaction:
            pipeline.execute_command = execute_command
        pipeline.execute = execute if transaction else run
        return pipeline

    def current_nodes(self) -> list[Any]:
        _reaching(self.nodes_manager.initialize)
        return list(self.get_nodes())  # type: ignore[no-untyped-call]


class _DetectingClient:
    """Asks the server, at the first use, whether it is part of a cluster."""

    def __init__(self, url: str, **options: Any) -> None:
        self._url, self._options = url, options
        self._server = _FollowingClient.from_url(url, **options)
        self._client: Any = None
        self._lock = threading.Lock()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client or self._detect(), name)

    @property
    def is_cluster(self) -> bool:
        return (self._client or self._detect()) is not self._server

    def _detect(self) -> Any:
        client: Any = self._server
        try:
            in_cluster = client.info("cluster").get("cluster_enabled")
        except NoPermissionError:  # The start-up check names the missing right.
            in_cluster = False
        if in_cluster:
            client = _reaching(
                _ClusterClient.from_url,
                self._url,
                # A write whose reply was lost must not be sent again.
                retry=Retry(NoBackoff(), 0),
                require_full_coverage=False,
                **self._options,
            )
        with self._lock:
            self._client = self._client or client
        return self._client

    def close(self) -> None:
        self._server.close()
        if self._client:
            self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(url: str, *, seconds: float = 60) -> Client:
    """`seconds` is how long a command may wait for its reply."""
    try:
        return _DetectingClient(
            url,
            protocol=2,
            socket_timeout=seconds,
            socket_connect_timeout=min(seconds, 5),
            max_connections=_CONNECTIONS,
        )
    except ValueError as error:
        raise Misconfigured(f"PAGEHOUND_REDIS_URL is not usable: {error}") from None


def is_outage(error: BaseException) -> bool:
    """Whether Redis is down, loading, busy, full, read-only or moving a slot, which may pass."""
    return isinstance(error, redis.ConnectionError | redis.TimeoutError | ClusterError) or (
        isinstance(error, redis.ResponseError) and error.status_code in _PASSING_ERRORS
    )


@contextmanager
def unless_out() -> Iterator[None]:
    """Give up the block's work in an outage."""
    try:
        yield
    except redis.RedisError as error:
        if not is_outage(error):
            raise


def try_writing(client: Client) -> None:
    """Raise the error that a write to the shared keys would meet. A full Redis passes."""
    client.eval(_TRIAL_WRITE, 1, shared_key("trial"))


def await_server(client: Client) -> None:
    """Waits a while for it to start, and for as long as it takes to load its data."""
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            if client.is_cluster:
                client.exists(shared_key("trial"))
            else:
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
