"""Conditional writes (RFC 9110, section 13): change something only if it is as it was seen."""

import hashlib
from typing import NamedTuple

import msgspec

from pagehound.errors import PreconditionFailed


def etag_of(*state: object) -> str:
    return f'"{hashlib.blake2b(msgspec.msgpack.encode(state), digest_size=10).hexdigest()}"'


class Condition(NamedTuple):
    """The values of the two headers: `*`, or a list of tags. None sets no condition."""

    if_match: str | None = None
    if_none_match: str | None = None

    def check(self, etag: str | None, what: str) -> None:
        """`etag` is None for something that does not exist."""
        if self.if_match is not None and not _lists(self.if_match, etag):
            became = "changed" if etag else "deleted"
            raise PreconditionFailed(
                f"{what} was {became} after you read it, so nothing was saved. Read it again."
            )
        if self.if_none_match is not None and _lists(self.if_none_match, etag):
            raise PreconditionFailed(f"{what} exists already, so nothing was saved.")


ALWAYS = Condition()


def _lists(header: str, etag: str | None) -> bool:
    """A proxy that compresses marks tags as weak, and a shell may strip their quotes."""
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
    return etag is not None and not tags.isdisjoint(("*", etag.strip('"')))
