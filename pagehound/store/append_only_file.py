"""Having Redis rewrite its append-only file, so that the file no longer holds what was deleted."""

import logging
import math
import time
from typing import Any

from redis import ResponseError

from pagehound.errors import Unavailable
from pagehound.jobs.types import Compact
from pagehound.store.connection import Client
from pagehound.store.journal import postpone_during_backup
from pagehound.store.nodes import servers
from pagehound.store.slots import SHARED
from pagehound.store.store import Store
from pagehound.store.transaction import transact

log = logging.getLogger(__name__)

_CATCH_UP_SECONDS = 10


def compact(store: Store, job: Compact) -> None:
    """The deletions of all collections share a rewrite."""
    if job.collection == SHARED:
        rewrite(store.redis)
    else:
        transact(store.redis, store.stage_compaction)


def rewrite(redis: Client) -> None:
    """Returns only once a rewrite that began after the call has succeeded on every server."""
    everyone = servers(redis).values()
    if not (keeping := [one for one in everyone if one.info("persistence")["aof_enabled"]]):
        return
    postpone_during_backup(redis)  # The backup's journal may still hold what was deleted.
    reached: dict[str, int] = {}
    for info in (server.info("replication") for server in everyone):
        if info["role"] == "master":
            reached[info["master_replid"]] = info["master_repl_offset"]
    for server in keeping:
        _await_replication(server, reached)
        _rewrite(server)


def _await_replication(redis: Client, reached: dict[str, int]) -> None:
    """A replica that has yet to hear of a deletion would write what was deleted again."""
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    while (info := redis.info("replication"))["role"] != "master":
        if info["master_repl_offset"] >= reached.get(info["master_replid"], math.inf):
            return
        if time.monotonic() > deadline:
            raise Unavailable("A replica lags, so its append-only file cannot be rewritten yet.")
        time.sleep(0.05)


def _rewrite(redis: Client) -> None:
    before = _when_idle(redis)
    try:
        redis.bgrewriteaof()
    except ResponseError as error:
        if error.status_code == "NOPERM" or "unknown command" in str(error):
            # Managed servers keep their files themselves.
            log.warning("Redis forbids BGREWRITEAOF, so its files may hold deleted documents")
            return
        raise Unavailable(f"Redis did not start to rewrite its append-only file: {error}") from None
    after = _when_idle(redis)
    # A server that was restarted meanwhile reports success, although it rewrote nothing.
    is_same_server = after.get("run_id") == before.get("run_id")
    if not is_same_server or after["aof_last_bgrewrite_status"] != "ok":
        raise Unavailable("Redis could not rewrite its append-only file. Its log says why.")


def _when_idle(redis: Client) -> dict[str, Any]:
    while True:
        info: dict[str, Any] = redis.info("server", "persistence")
        # A scheduled rewrite that cannot start stays scheduled, with a failed status.
        starting = info.get("aof_rewrite_scheduled") and info["aof_last_bgrewrite_status"] == "ok"
        if not (info.get("aof_rewrite_in_progress") or starting):
            return info
        time.sleep(0.1)
