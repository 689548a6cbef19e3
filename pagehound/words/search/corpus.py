"""The segments that a search runs on."""

from collections.abc import Iterable, Iterator

from pagehound.words.search.segment import Scope


class Corpus:
    """Never changed once built. No row may count in two scopes."""

    def __init__(self, scopes: Iterable[Scope]) -> None:
        self.scopes = list(scopes)

    @property
    def alphabets(self) -> Iterator[frozenset[str]]:
        return (scope.segment.alphabet for scope in self.scopes)
