"""Named API keys."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from msgspec.structs import asdict
from pydantic import Field

from app.handlers import OneTurnRoute
from app.paging import Paging
from app.parameters import NAME_PATTERN, Body, Front, Name
from pagehound.errors import Conflict
from pagehound.service.views import View
from pagehound.store import access_keys
from pagehound.store.access_keys import Access, AccessKey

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
def list_keys(front: Front, paging: Paging) -> KeyList:
    """The named keys, without their secrets."""
    found, next_cursor = paging.cut(access_keys.list_keys(front.store))
    return KeyList(keys=[KeyInfo(**asdict(key)) for key in found], next_cursor=next_cursor)


@router.put("/{name}")
def create_key(name: KeyName, front: Front, settings: KeySettings) -> NewKey:
    """Create a key."""
    if front.store.settings.api_key is None:
        raise Conflict("This server asks for no key at all. Set PAGEHOUND_API_KEY and restart it.")
    key = AccessKey(name, settings.access, tuple(settings.collections or ()) or None)
    return NewKey(**asdict(key), key=access_keys.create_key(front.store, key))


@router.delete("/{name}", status_code=204, response_class=Response)
def delete_key(name: KeyName, front: Front) -> None:
    """Revoke a key, at once and on every front end."""
    access_keys.delete_key(front.store, name)
