"""A store's whole content, read in the plainest way, for comparing."""

from pagehound.jobs.types import parse_job
from pagehound.store.backup.snapshot import is_local
from pagehound.store.nodes import scan


def names(redis, pattern="ph:*"):
    return {key for batch in scan(redis, pattern) for key in batch}


def keys(redis):
    readers = {
        b"string": redis.get,
        b"hash": redis.hgetall,
        b"set": redis.smembers,
        b"zset": lambda key: [
            entry
            for entry in redis.zrange(key, 0, -1, withscores=True)
            if b"Compact" not in entry[0]  # a restore enqueues one
        ],
        b"stream": lambda key: (redis.xrange(key), redis.xinfo_stream(key)["last-generated-id"]),
    }
    found = {key: readers[redis.type(key)](key) for key in names(redis) if not is_local(key)}
    return {key: value for key, value in found.items() if value}


def enqueued_jobs(redis, state=""):
    """All jobs in the ledger, or those in one state: `later`, `due` or `leases`."""
    sets = [
        key for part in ("later", "due:*", "leases") for key in names(redis, f"ph:*:jobs:*:{part}")
    ]
    pipeline = redis.pipeline(transaction=not redis.is_cluster)
    for key in sets:
        if state.encode() in key:
            pipeline.zrange(key, 0, -1)
    return [parse_job(key) for found in pipeline.execute() for key in found]


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}
