"""Named API keys."""

from pagehound.errors import Conflict
from pagehound.records import AccessKey
from pagehound.store import access_keys
from pagehound.store.access_keys import delete_key, list_keys
from pagehound.store.store import Store

__all__ = ["create_key", "delete_key", "list_keys"]


def create_key(store: Store, key: AccessKey) -> str:
    """Returns the secret, which cannot be had again."""
    if store.settings.api_key is None:
        raise Conflict("This server asks for no key at all. Set PAGEHOUND_API_KEY and restart it.")
    return access_keys.create_key(store, key)
