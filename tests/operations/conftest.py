import os
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from pagehound.settings import Settings
from pagehound.store.store import Store
from tests.operations.machines import redis_with_tls, seaweed, start_machine, without_cloud
from tests.serving import environment, until


@pytest.fixture(scope="package")
def two_machines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machines")
    with ExitStack() as stack:
        settings = environment(
            redis_url=stack.enter_context(redis_with_tls(folder / "redis")),
            blob_url="s3://scans/pagehound",
            api_key="cluster-key",
            worker_processes=1,
            query_processes=1,
            erase_seconds=3,
            lease_seconds=3,
        )
        variables = without_cloud(settings) | stack.enter_context(seaweed(folder / "s3"))
        machines = [start_machine(stack, folder / name, variables) for name in ("east", "west")]
        with patch.dict(os.environ, variables, clear=True):
            store = Store(Settings())
        stack.callback(store.redis.close)
        for machine in machines:
            until(machine.front_end.is_ready, 300)
        emptying = partial(clear, machines[0].front_end.client, store)
        yield SimpleNamespace(machines=machines, variables=variables, store=store, clear=emptying)


@pytest.fixture
def cluster(two_machines):
    """Two machines on one Redis and one bucket, which are left empty again."""
    yield two_machines
    two_machines.clear()


def clear(client, store):
    for kind in ("collections", "lexicons", "keys"):
        for found in client.get(f"/v1/{kind}").json()[kind]:
            client.delete(f"/v1/{kind}/{found['name']}").raise_for_status()
    until(lambda: not store.redis.keys("ph:{[^-]*") and not any(store.blobs.names("")), pause=0.2)


@pytest.fixture
def empty(redis, redis_url, tmp_path):
    """A store that no process serves."""
    store = Store(Settings(redis_url=redis_url, blob_url=str(tmp_path / "blobs")))
    with store.redis:
        yield store
