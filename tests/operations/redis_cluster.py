"""A real Redis Cluster on loopback, whose servers can be killed and whose slots can be moved."""

from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from redis import Redis, RedisError
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from pagehound.store.embedded import server_program
from pagehound.store.requirements import CLUSTER_COMMANDS, COMMANDS
from pagehound.store.slots import key_prefix
from tests.operations.machines import running
from tests.serving import free_port, until

_RIGHTS = [
    *("~ph:*", "+info", "+ping", "+bgrewriteaof"),
    *(f"+{command.split()[0]}" for command in COMMANDS),
    *("+" + "|".join(filter(str.isalpha, command.split())) for command in CLUSTER_COMMANDS),
]
_OPTIONS = {
    "bind": "127.0.0.1",
    "cluster-enabled": "yes",
    "cluster-node-timeout": 1500,
    "cluster-require-full-coverage": "no",
    "cluster-allow-replica-migration": "no",
    "appendonly": "yes",
    "aof-use-rdb-preamble": "no",
    "save": "",
    "repl-diskless-sync-delay": 0,
    "repl-ping-replica-period": 1,
}


@dataclass
class Server:
    port: int
    bus_port: int
    folder: Path
    process: Popen
    client: Redis

    def cluster(self, *arguments):
        return self.client.execute_command("CLUSTER", *arguments)

    @property
    def id(self):
        return self.cluster("MYID").decode()

    def is_up(self):
        with suppress(RedisError):
            return self.client.ping()


def slot_of(home):
    return key_slot(key_prefix(home).encode())


class Cluster:
    def __init__(self, servers):
        self.servers = servers
        self.url = f"redis://least:secret@127.0.0.1:{servers[0].port}"
        """For a user with no more rights than the start-up check asks for."""

    def primaries(self):
        return [one for one in self.servers if one.client.info("replication")["role"] == "master"]

    def owner(self, home):
        slots = self.primaries()[0].cluster("SLOTS")
        (port,) = (owner[1] for low, high, owner, *_ in slots if low <= slot_of(home) <= high)
        return next(one for one in self.servers if one.port == port)

    def refused_commands(self):
        """The client library also offers its name, and does not mind a refusal."""
        entries = (entry for server in self.servers for entry in server.client.acl_log())
        return {entry["object"] for entry in entries} - {"client|setinfo"}

    def is_replicated(self, primary):
        info = primary.client.info("replication")
        return info["slave0"]["offset"] == info["master_repl_offset"]

    def kill(self, server):
        self.servers.remove(server)
        server.process.kill()
        server.process.wait()

    @contextmanager
    def moving(self, home, target=None):
        """Moves the home's slot: half of its keys before the block, and the rest after it."""
        source, slot = self.owner(home), slot_of(home)
        target = target or next(one for one in self.primaries() if one is not source)

        def move(count):
            if keys := source.cluster("GETKEYSINSLOT", slot, count):
                source.client.migrate("127.0.0.1", target.port, keys, 0, 5000)
            return not keys

        target.cluster("SETSLOT", slot, "IMPORTING", source.id)
        source.cluster("SETSLOT", slot, "MIGRATING", target.id)
        move(source.cluster("COUNTKEYSINSLOT", slot) // 2)
        try:
            yield
        finally:
            until(lambda: move(3), pause=0.01)
            for one in (target, *self.primaries()):
                one.cluster("SETSLOT", slot, "NODE", target.id)


def _start(stack, folder):
    folder.mkdir()
    port, bus_port = free_port(), free_port()
    options = _OPTIONS | {"port": port, "cluster-port": bus_port, "dir": folder}
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    process = stack.enter_context(running([server_program(), *flags], folder / "log"))
    client = stack.enter_context(Redis.from_url(f"redis://127.0.0.1:{port}", protocol=2))
    until((server := Server(port, bus_port, folder, process, client)).is_up, pause=0.01)
    client.execute_command("ACL", "SETUSER", "least", "on", ">secret", *_RIGHTS)
    return server


@contextmanager
def redis_cluster(folder, *, replicas):
    """Three primaries, each with a replica if `replicas`."""
    with ExitStack() as stack:
        servers = [_start(stack, folder / f"redis-{n}") for n in range(6 if replicas else 3)]
        for number, server in enumerate(servers):
            server.cluster("SET-CONFIG-EPOCH", number + 1)
        for number, server in enumerate(servers[:3]):
            low, high = (REDIS_CLUSTER_HASH_SLOTS * n // 3 for n in (number, number + 1))
            server.cluster("ADDSLOTSRANGE", low, high - 1)
        for number, server in enumerate(servers):
            for other in servers[:number]:
                server.cluster("MEET", "127.0.0.1", other.port, other.bus_port)
        ids = [server.id.encode() for server in servers]
        until(lambda: all(id in one.cluster("NODES") for one in servers for id in ids))
        for primary, replica in zip(servers, servers[3:], strict=False):
            replica.cluster("REPLICATE", primary.id)

        def is_whole(server):
            listed = sum(len(entry) - 2 for entry in server.cluster("SLOTS"))
            return listed == len(servers) and b"cluster_state:ok" in server.cluster("INFO")

        until(lambda: all(map(is_whole, servers)))
        yield Cluster(servers)
