"""What must be done on each server of a cluster. A single server is a cluster of one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pagehound.errors import Unavailable
from pagehound.store.connection import Client
from pagehound.store.slots import key_prefix

_SCANNED_AT_ONCE = 2000
_REPLICATION_MILLISECONDS = 1000
# WAIT covers the writes up to its own connection's last one, so this makes one and undoes it.
_MARK = "#!lua flags=allow-oom\nredis.call('SET', KEYS[1], '') redis.call('DEL', KEYS[1])"


def servers(redis: Client, *, replicas: bool = True) -> dict[str, Client]:
    """By address. Servers that the cluster has given up on are left out."""
    if not redis.is_cluster:
        return {"": redis}
    return {
        node.name: redis.get_redis_connection(node)
        for node in redis.current_nodes()
        if replicas or node.server_type == "primary"
    }


def scan(redis: Client, pattern: str) -> Iterator[list[bytes]]:
    """Batches of keys. They are complete only within `steady`."""
    for server in servers(redis, replicas=False).values():
        cursor = None
        while cursor != 0:
            cursor, keys = server.scan(cursor or 0, pattern, count=_SCANNED_AT_ONCE)
            yield keys


def unlink(redis: Client, keys: Iterable[bytes | str]) -> None:
    """Keys of any homes. A backup's journal does not record it."""
    pipeline = redis.pipeline(transaction=False)
    for key in keys:
        pipeline.unlink(key)
    pipeline.execute()


def await_replicas(redis: Client, home: str) -> None:
    """Until the replicas that a cluster has connected for `home` hold all its writes so far."""
    if not redis.is_cluster:
        return
    key = key_prefix(home) + "mark"
    redis.exists(key)  # This finds the slot, if it has moved.
    primary = redis.get_redis_connection(redis.get_node_from_key(key))
    if wanted := primary.info("replication")["connected_slaves"]:
        marked = primary.pipeline(transaction=False).eval(_MARK, 1, key)
        _, reached = marked.wait(wanted, _REPLICATION_MILLISECONDS).execute()
        if reached < wanted:
            raise Unavailable("A replica of Redis lags, so no file can be deleted yet.")


@contextmanager
def steady(redis: Client) -> Iterator[None]:
    """Fails unless every key stayed with one run of one server, as a scan's cursor needs."""
    before = _layout(redis)
    yield
    if _layout(redis) != before:
        raise Unavailable("Redis was restarted, failed over or moved a slot meanwhile. Try again.")


def _layout(redis: Client) -> dict[str, object]:
    layout: dict[str, object] = {}
    for address, server in servers(redis, replicas=False).items():
        share = None
        if redis.is_cluster:
            known = server.execute_command("CLUSTER NODES").values()
            own = next(node for node in known if "myself" in node["flags"])
            if own["migrations"]:
                raise Unavailable("The Redis cluster is moving a slot. Try again afterwards.")
            share = own["epoch"], own["slots"]
        layout[address] = server.info("server").get("run_id"), share
    return layout
