"""What Pagehound needs of a Redis server. Each process checks it before it starts to work."""

from redis.exceptions import NoPermissionError

from pagehound.errors import Misconfigured
from pagehound.store.connection import Client, unless_out
from pagehound.store.nodes import servers

OLDEST_MAJOR_VERSION = 7
"""Before it, Redis has no script flags, and cannot read an append-only file of several parts."""

_COMMANDS = """
    DEL K, EVAL S 0, EVALSHA S 0, EXEC, EXISTS K, EXPIRE K 1, GET K, GETRANGE K 0 0, HDEL K F,
    HEXISTS K F, HGET K F, HGETALL K, HINCRBY K F 1, HKEYS K, HLEN K, HMGET K F, HSCAN K 0,
    HSET K F V, HVALS K, MULTI, PEXPIRE K 1, RENAME K K, SADD K V, SCAN 0, SCRIPT LOAD S, SET K V,
    SETRANGE K 0 V, SMEMBERS K, TYPE K, UNLINK K, XADD K * F V, XDEL K 1, XINFO STREAM K,
    XRANGE K - +, XREAD STREAMS K 0, XREVRANGE K + -, XTRIM K MINID 0, ZADD K 0 V, ZCARD K,
    ZCOUNT K 0 0, ZRANGE K 0 0, ZRANGEBYLEX K - +, ZRANGEBYSCORE K 0 0, ZREM K V,
    ZREMRANGEBYSCORE K 0 0, ZREVRANGEBYLEX K + -, ZSCAN K 0, ZSCORE K V
"""
COMMANDS = [" ".join(command.split()) for command in _COMMANDS.split(",")]
"""Those that Pagehound sends, with made-up arguments, since Redis judges whole commands."""

CLUSTER_COMMANDS = ["ASKING", "CLUSTER NODES", "CLUSTER SLOTS", "COMMAND", "WAIT 0 0"]

_FORBIDDEN = """#!lua flags=no-writes,allow-stale
local forbidden = {}
for _, command in ipairs(ARGV) do
  local words = {}
  for word in command:gmatch('%S+') do words[#words + 1] = word == 'K' and 'ph:check' or word end
  if not redis.acl_check_cmd(unpack(words)) then forbidden[#forbidden + 1] = words[1] end
end
return forbidden
"""


def check_server(client: Client, *, allow_unsafe: bool) -> None:
    """Refuse a server that is too old, that forbids what is needed, or that could lose data."""
    if not client.is_cluster:
        _check(client, COMMANDS, "This Redis", allow_unsafe)
        return
    for address, server in servers(client).items():
        with unless_out():  # A cluster goes on without one of its servers.
            _check(server, COMMANDS + CLUSTER_COMMANDS, f"The Redis at {address}", allow_unsafe)


def _check(client: Client, commands: list[str], name: str, allow_unsafe: bool) -> None:
    try:
        info = client.info()
        _check_version(str(info["redis_version"]), name)
        forbidden = b", ".join(client.eval(_FORBIDDEN, 0, *commands)).decode()
    except NoPermissionError:
        forbidden = "INFO or EVAL"
    if forbidden:
        raise Misconfigured(
            f"The user in PAGEHOUND_REDIS_URL may not run {forbidden} on Pagehound's keys. "
            "Give it the rules `~ph:* +@all -@dangerous +info +bgrewriteaof`."
        )
    faults = []
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        faults.append("would evict keys (set `maxmemory-policy noeviction`)")
    if not info.get("aof_enabled"):
        faults.append("has no append-only file (set `appendonly yes` and `appendfsync always`)")
    if faults and not allow_unsafe:
        raise Misconfigured(
            f"{name} {' and '.join(faults)}, so documents could be lost. "
            "To accept that, set PAGEHOUND_ALLOW_UNSAFE_REDIS=true."
        )


def _check_version(version: str, name: str) -> None:
    if int(version.partition(".")[0]) < OLDEST_MAJOR_VERSION:
        raise Misconfigured(
            f"{name} has version {version}, which is too old. Use Redis 7 or later, or Valkey."
        )
