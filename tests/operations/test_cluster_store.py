"""The store on a Redis Cluster, with no service around it."""

import io
import random
import time
from contextlib import suppress
from itertools import count

import pytest
from redis import RedisError

from pagehound.administration.collections import delete_collection, put_collection
from pagehound.administration.directory import settle
from pagehound.administration.lexicons import put_lexicon
from pagehound.errors import Misconfigured, NotFound, Unavailable
from pagehound.jobs.queues import Priority
from pagehound.jobs.types import Drop, Pack, ReadWords, Settle
from pagehound.queries.collections import collection_info
from pagehound.settings import Settings
from pagehound.store.backup.create import back_up
from pagehound.store.backup.restore import restore
from pagehound.store.backup.snapshot import replay, snapshot
from pagehound.store.collection import Collection, all_collections
from pagehound.store.connection import is_outage
from pagehound.store.journal import leased
from pagehound.store.lexicons import lexicon_entry
from pagehound.store.removal import close, drop_remains
from pagehound.store.slots import SHARED
from pagehound.store.store import COLLECTIONS, Store
from pagehound.store.transaction import Transaction
from pagehound.words.reduction.lexicon import Lexicon
from tests.operations.redis_cluster import redis_cluster
from tests.operations.states import enqueued_jobs, keys, names
from tests.operations.test_backup import lasting
from tests.operations.test_snapshot import scribble
from tests.store.test_ledger import *  # noqa: F403 - they run again, on this module's store
from tests.test_stored_formats import backup_of_format_1, expected_answers, holds

OLD, NEW = Lexicon.from_words(["Harbour"]), Lexicon.from_words(["Kettle"])


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with redis_cluster(tmp_path_factory.mktemp("cluster"), replicas=False) as cluster:
        yield cluster


def flush(servers):
    for server in servers.primaries():
        server.client.flushall()


@pytest.fixture
def store(servers, tmp_path):
    flush(servers)
    opened = Store(Settings(redis_url=servers.url, blob_url=str(tmp_path / "cluster")))
    with opened.redis:
        opened.check()
        yield opened
    assert servers.refused_commands() == set()


class Killed(BaseException):
    pass


def test_every_server_is_checked(store, servers):
    last = servers.servers[-1]
    last.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(Misconfigured, match=f"{last.port} would evict"):
            store.check()
    finally:
        last.client.config_set("maxmemory", 0, "maxmemory-policy", "noeviction")


def test_no_write_begins_while_a_slot_moves_and_other_collections_go_on(store, servers):
    moved, other = (put_collection(store, name, {}) for name in "ab")
    written = [f"{moved.prefix}{n}" for n in range(20)]

    def write(value):
        transaction = Transaction(store.redis)
        for key in written:
            transaction.do("SET", key, value)
        transaction.commit()

    def read(atomic):
        pipeline = store.redis.pipeline(transaction=atomic)
        for key in written:
            pipeline.get(key)
        return set(pipeline.execute())

    write("old")
    for collection in (moved, other):
        store.ledger.add(Pack(collection.id))
    with servers.moving(moved.id):
        for refused in (lambda: write("lost"), lambda: read(True)):
            with pytest.raises(RedisError) as caught:
                refused()
            assert is_outage(caught.value)
        assert read(False) == {b"old"}
        assert [run.job for run in store.ledger.claim("upkeep", 2, 60).runs] == [Pack(other.id)]
    assert read(True) == {b"old"}
    write("new")
    assert read(True) == {b"new"}
    time.sleep(1)
    assert [run.job for run in store.ledger.claim("upkeep", 2, 60).runs] == [Pack(moved.id)]


def test_a_scan_that_a_moving_slot_may_have_spoilt_does_not_count(store, servers):
    doomed = put_collection(store, "doomed", {})
    doomed.transact(lambda t: t.do("SET", doomed.prefix + "text", "secret"))
    delete_collection(store, "doomed")
    with leased(store.redis) as lease:
        copying = snapshot(store.redis, lease, io.BytesIO())
        next(copying)
        with servers.moving(doomed.id), pytest.raises(Unavailable, match="moving a slot"):
            drop_remains(store, Drop())
        with pytest.raises(Unavailable, match="moved a slot"):
            list(copying)
    drop_remains(store, Drop())
    assert names(store.redis, doomed.prefix + "*") == set()


def test_a_job_whose_signpost_was_lost_is_found_by_the_sweep(store, servers):
    job = ReadWords(put_collection(store, "mail", {}).id, Priority.BATCH, 1, 1)
    with servers.moving(SHARED):
        store.ledger.add(job)
    assert store.ledger.claim("crf", 1, 60).runs == []
    store.sweep()
    assert [run.job for run in store.ledger.claim("crf", 1, 60).runs] == [job]


@pytest.mark.parametrize("by_job", [True, False])
def test_a_change_of_the_directory_is_whole_wherever_it_is_killed(store, monkeypatch, by_job):
    def killed_after(commits, change):
        """Whether the change was killed. Either the job or the next change then finishes it."""
        made = count(1)

        def commit_and_die(transaction, commit=Transaction.commit):
            commit(transaction)
            if next(made) == commits:
                raise Killed

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Transaction, "commit", commit_and_die)
            change()
        if not by_job:
            put_collection(store, "bystander", {})
        elif Settle() in enqueued_jobs(store.redis):
            settle(store, Settle())
        return next(made) > commits

    put_lexicon(store, "names", OLD)
    for commits in range(1, 7):
        name, settings = f"c{commits}", {"lexicon": "names", "suggest_fields": ("centre",)}
        killed_after(commits, lambda: put_collection(store, name, settings))  # noqa: B023
        assert Collection(store, name=name).record.suggest_fields == ("centre",)
    for commits in range(1, 9):
        assert killed_after(commits, lambda: put_lexicon(store, "names", NEW))
        users = [one.record for one in all_collections(store) if one.record.lexicon]
        versions = [record.lexicon_version for record in users]
        assert versions == [lexicon_entry(store.redis, "names").version] * 6
    for commits, record in enumerate(users, 1):
        killed_after(commits, lambda: delete_collection(store, record.name))  # noqa: B023
        drop_remains(store, Drop())
        assert record.name not in store.collection_ids()
        assert all(b":jobs:" in key for key in names(store.redis, f"ph:{{{record.id}}}:*"))


def test_a_collection_that_missed_a_new_lexicon_catches_up(store):
    put_lexicon(store, "names", OLD)
    mail = put_collection(store, "mail", {"lexicon": "names"})
    old = store.redis.get(mail.prefix + "record")
    put_lexicon(store, "names", NEW)
    store.redis.set(mail.prefix + "record", old)
    settle(store, Settle(mail.id))
    mail.reload()
    assert mail.record.lexicon_version == lexicon_entry(store.redis, "names").version


def test_a_name_whose_collection_was_lost_can_be_backed_up_deleted_and_used(store):
    for name in "ab":
        close(store, put_collection(store, name, {}).id)
    with pytest.raises(NotFound):
        Collection(store, name="a")
    assert back_up(store, io.BytesIO()).collections == 0
    delete_collection(store, "a")
    assert {"b": put_collection(store, "b", {}).id} == store.collection_ids()


def test_writes_and_collections_that_come_during_a_copy_are_all_in_it(store, servers):
    redis, chance, copied = store.redis, random.Random(0), []
    for number in range(3):
        redis.hset(COLLECTIONS, f"name{number}", f"c{number}")
        redis.hset(f"ph:{{c{number}}}:state", "revision", 1)
    for _ in range(10):
        scribble(redis, chance, 100)
    with leased(redis) as lease:
        for number, commands in enumerate(snapshot(redis, lease, io.BytesIO())):
            copied += commands
            if lease.journals:
                scribble(redis, chance, 10)
            if number == 2:
                put_collection(store, "late", {})
    wanted = keys(redis)
    flush(servers)
    replay(redis, copied)
    assert keys(redis) == wanted
    assert Collection(store, name="late")


def test_a_backup_moves_from_format_1_to_a_cluster_and_on_to_one_server(store, empty, tmp_path):
    restore(store, backup_of_format_1(tmp_path / "old"))
    found = [collection_info(one).model_dump(mode="json") for one in all_collections(store)]
    assert holds(found, expected_answers(1)["/v1/collections"]["collections"])
    store.ledger.add(job := ReadWords(store.collection_id("mail"), Priority.URGENT, 1, 1))
    back_up(store, archive := io.BytesIO())
    archive.seek(0)
    restore(empty, archive)
    assert lasting(keys(empty.redis)) == lasting(keys(store.redis))
    assert job in [run.job for run in empty.ledger.claim("crf", 9, 60).runs]
