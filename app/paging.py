"""Paging for the lists that are short enough to be held whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Query

T = TypeVar("T")


@dataclass
class _Paging:
    limit: Annotated[int | None, Query(ge=1, le=1000, description="By default, all.")] = None
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$")] = None

    def cut(self, items: Sequence[T]) -> tuple[list[T], str | None]:
        """One page of `items`, and the cursor of the next."""
        start = int(self.cursor or 0)
        stop = start + (self.limit or len(items))
        return list(items[start:stop]), str(stop) if stop < len(items) else None


Paging = Annotated[_Paging, Depends()]
