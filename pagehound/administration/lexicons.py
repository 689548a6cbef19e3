"""Changing lexicons, and with them the collections that use them."""

from pagehound.administration.directory import Sequel, decide
from pagehound.errors import Conflict
from pagehound.store.collection import Collection, all_collections
from pagehound.store.lexicons import (
    lexicon_entries,
    lexicon_entry,
    named_lexicon,
    stage_lexicon,
    stage_lexicon_removal,
)
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction
from pagehound.words.reduction.lexicon import Lexicon


def lexicon_sizes(store: Store) -> dict[str, int]:
    return {name: entry.size for name, entry in lexicon_entries(store.redis).items()}


def lexicon_size(store: Store, name: str) -> int:
    return lexicon_entry(store.redis, name).size


def stored_lexicon(store: Store, name: str) -> Lexicon | None:
    return named_lexicon(store.redis, name)


def put_lexicon(store: Store, name: str, lexicon: Lexicon) -> None:
    def attempt(transaction: Transaction) -> Sequel:
        version = stage_lexicon(store.redis, transaction, name, lexicon)
        changes = {"lexicon_version": version}
        return Sequel(changed={user.id: changes for user in _users_of(store, name)})

    decide(store, attempt)


def delete_lexicon(store: Store, name: str) -> None:
    def attempt(transaction: Transaction) -> Sequel:
        lexicon_entry(store.redis, name)
        if users := ", ".join(collection.record.name for collection in _users_of(store, name)):
            raise Conflict(f"The lexicon is used by {users}. Set `lexicon` to null there first.")
        stage_lexicon_removal(store.redis, transaction, name)
        store.stage_compaction(transaction)
        return Sequel()

    decide(store, attempt)


def _users_of(store: Store, lexicon: str) -> list[Collection]:
    return [found for found in all_collections(store) if found.record.lexicon == lexicon]
