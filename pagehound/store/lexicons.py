"""Named lexicons, which all collections share."""

import secrets
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from pagehound.errors import NotFound
from pagehound.store.connection import Client
from pagehound.store.slots import shared_key
from pagehound.store.transaction import Stale, Transaction
from pagehound.words.reduction.lexicon import Lexicon

_DIRECTORY = shared_key("lexicons")


class LexiconEntry(NamedTuple):
    size: int
    version: int
    """Differs for every upload, and is never 0, which stands for no lexicon."""


def _key(name: str, version: int) -> str:
    return shared_key(f"lexicon:{name}:{version}")


@lru_cache(maxsize=8)
def load_lexicon(redis: Client, name: str | None, version: int) -> Lexicon | None:
    """Raises `Stale` if that version has been replaced."""
    if name is None:
        return None
    if data := redis.get(_key(name, version)):
        return Lexicon.from_bytes(data)
    raise Stale


def lexicon_entries(redis: Client) -> dict[str, LexiconEntry]:
    found = redis.hgetall(_DIRECTORY)
    return {name.decode(): LexiconEntry(*map(int, found[name].split())) for name in sorted(found)}


def lexicon_entry(redis: Client, name: str) -> LexiconEntry:
    if entry := lexicon_entries(redis).get(name):
        return entry
    raise NotFound(f"There is no lexicon `{name}`. Upload it: PUT /v1/lexicons/{name}")


def named_lexicon(redis: Client, name: str) -> Lexicon | None:
    while True:
        with suppress(Stale):
            return load_lexicon(redis, name, lexicon_entry(redis, name).version)


def stage_lexicon(redis: Client, transaction: Transaction, name: str, lexicon: Lexicon) -> int:
    """Returns its version."""
    stage_lexicon_removal(redis, transaction, name)
    version = secrets.randbelow(2**32 - 1) + 1
    transaction.do("SET", _key(name, version), lexicon.to_bytes())
    transaction.do("HSET", _DIRECTORY, name, f"{len(lexicon)} {version}")
    return version


def stage_lexicon_removal(redis: Client, transaction: Transaction, name: str) -> None:
    if old := lexicon_entries(redis).get(name):
        transaction.do("UNLINK", _key(name, old.version))
        transaction.do("HDEL", _DIRECTORY, name)
