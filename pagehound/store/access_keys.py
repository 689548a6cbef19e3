"""Named API keys. Only a digest of each secret is stored."""

import hashlib
import secrets

import msgspec

from pagehound.errors import Conflict, NotFound
from pagehound.records import AccessKey
from pagehound.store.slots import shared_key
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction

_KEYS = shared_key("keys")
_decode = msgspec.msgpack.Decoder(AccessKey).decode


def find_key(store: Store, secret: bytes) -> AccessKey | None:
    data = store.redis.hget(_KEYS, hashlib.sha256(secret).digest())
    return _decode(data) if data else None


def list_keys(store: Store) -> list[AccessKey]:
    return sorted(map(_decode, store.redis.hvals(_KEYS)), key=lambda key: key.name)


def create_key(store: Store, key: AccessKey) -> str:
    """Returns the secret, which cannot be had again."""
    secret = "phk_" + secrets.token_urlsafe(32)

    def attempt(transaction: Transaction) -> None:
        if any(other.name == key.name for other in list_keys(store)):
            raise Conflict(f"There is a key `{key.name}` already. Delete it first.")
        digest = hashlib.sha256(secret.encode()).digest()
        transaction.do("HSET", _KEYS, digest, msgspec.msgpack.encode(key))

    store.change_directory(attempt)
    return secret


def delete_key(store: Store, name: str) -> None:
    digests = [at for at, data in store.redis.hgetall(_KEYS).items() if _decode(data).name == name]
    if not digests:
        raise NotFound(f"There is no key `{name}`.")
    store.change_directory(lambda transaction: transaction.do("HDEL", _KEYS, *digests))
