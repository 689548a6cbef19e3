"""Named API keys."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from msgspec.structs import asdict
from pydantic import Field

from app.handlers import OneTurnRoute
from app.paging import Paging
from app.parameters import NAME_PATTERN, Body, CurrentFrontEnd, Name
from pagehound.administration import keys
from pagehound.queries.views import View
from pagehound.records import Access, AccessKey

router = APIRouter(prefix="/v1/keys", tags=["Operations"], route_class=OneTurnRoute)

KeyName = Annotated[str, Path(pattern=NAME_PATTERN, examples=["scanner"])]


class KeySettings(Body):
    access: Access
    """`read` may look and ask, and `upload` may only send documents."""
    collections: list[Name] | None = Field(
        None, min_length=1, max_length=1000, examples=[["mailroom"]]
    )
    """Null for all. Only a full key for all collections changes lexicons and keys."""


class KeyInfo(View):
    name: str = Field(examples=["scanner"])
    access: Access
    collections: list[str] | None = Field(examples=[["mailroom"]])


class NewKey(KeyInfo):
    key: str = Field(examples=["phk_example"])
    """Shown only now."""


class KeyList(View):
    keys: list[KeyInfo]
    next_cursor: str | None = Field(examples=[None])


@router.get("")
def list_keys(front_end: CurrentFrontEnd, paging: Paging) -> KeyList:
    """The named keys, without their secrets."""
    found, next_cursor = paging.cut(keys.list_keys(front_end.store))
    return KeyList(keys=[KeyInfo(**asdict(key)) for key in found], next_cursor=next_cursor)


@router.put("/{name}")
def create_key(name: KeyName, front_end: CurrentFrontEnd, settings: KeySettings) -> NewKey:
    """Create a key."""
    key = AccessKey(name, settings.access, tuple(settings.collections or ()) or None)
    return NewKey(**asdict(key), key=keys.create_key(front_end.store, key))


@router.delete("/{name}", status_code=204, response_class=Response)
def delete_key(name: KeyName, front_end: CurrentFrontEnd) -> None:
    """Revoke a key, at once and on every front end."""
    keys.delete_key(front_end.store, name)
