"""The version of the format in which a store is kept."""

from pagehound.errors import Misconfigured
from pagehound.store.connection import Client
from pagehound.store.slots import shared_key

FORMAT_VERSION = 2
FORMAT_KEY = "ph:format"

MIGRATION = shared_key("migration")
"""Exists while a store of an earlier format is being migrated."""
MIGRATION_LOCK = "ph:migration-lock"


def with_home(key: bytes) -> bytes:
    """Format 1 named the shared keys without a home."""
    return key if key.startswith(b"ph:{") else shared_key("").encode() + key.removeprefix(b"ph:")


def stored_format(client: Client) -> int:
    """Stamps an empty store with the current format, and refuses a store of a later one."""
    if not client.exists(FORMAT_KEY):  # Even a write that changes nothing fails on a full Redis.
        client.set(FORMAT_KEY, FORMAT_VERSION, nx=True)
    return readable_format(int(client.get(FORMAT_KEY)), "store")


def readable_format(found: object, holder: str) -> int:
    if not (isinstance(found, int) and 1 <= found <= FORMAT_VERSION):
        raise Misconfigured(
            f"The {holder} has format {found!r}, and this Pagehound reads formats up to "
            f"{FORMAT_VERSION}. Upgrade Pagehound."
        )
    return found
