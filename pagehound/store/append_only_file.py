"""Having Redis rewrite its append-only file, so that the file no longer holds what was deleted."""

import logging
import time
from typing import Any

from redis import ResponseError

from pagehound.errors import Unavailable
from pagehound.store.connection import Client
from pagehound.store.journal import postpone_during_backup

log = logging.getLogger(__name__)


def rewrite(redis: Client) -> None:
    """Returns only once a rewrite that began after the call has succeeded."""
    before = _when_idle(redis)
    if not before["aof_enabled"]:
        return
    postpone_during_backup(redis)  # The backup's journal may still hold what was deleted.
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
