"""Who may ask what. All of it is decided from the request line and headers, before any body."""

import hmac
import re
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers

from app.exposure import is_loopback
from pagehound.errors import Forbidden, Unauthorized
from pagehound.records import AccessKey
from pagehound.settings import Settings
from pagehound.store.access_keys import find_key
from pagehound.store.store import Store

OPEN = AccessKey("(no key)", "full")
ROOT = AccessKey("(root)", "full")

_PROTECTED = ("/v1", "/metrics")
_COLLECTION = re.compile(r"/v1/collections/([^/]*)(.*)", re.DOTALL)

FILE_QUESTIONS = ("/classify", "/similar", "/search", "/routes/test", "/preview")
"""POSTs under a collection that take a file and change nothing."""


def check_origin(settings: Settings, headers: Headers) -> None:
    """Keep web pages out: by DNS rebinding they bring their own Host, and else their Origin."""
    host = headers.get("host", "").lower()
    name = _host_name(f"//{host}")
    if is_loopback(settings.host) and not (is_loopback(name) or name in settings.allowed_hosts):
        raise Forbidden(
            "The Host header is not this machine. Behind a proxy, put its name in "
            "PAGEHOUND_ALLOWED_HOSTS and set PAGEHOUND_API_KEY."
        )
    origin = headers.get("origin", f"//{host}").lower()
    if origin.partition("//")[2] != host and _host_name(origin) not in settings.allowed_hosts:
        raise Forbidden("Requests from other sites' web pages are refused (the Origin header).")


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


async def authenticate(store: Store, path: str, headers: Headers) -> AccessKey | None:
    """None where nothing is protected: health, the console's files and the API's description."""
    if not path.startswith(_PROTECTED):
        return None
    if store.settings.api_key is None:
        return OPEN
    scheme, _, given = headers.get("authorization", "").partition(" ")
    secret = given.strip().encode("latin-1")
    if scheme.lower() != "bearer" or not secret:
        raise Unauthorized("Send the API key in the header `Authorization: Bearer KEY`.")
    if hmac.compare_digest(secret, store.settings.api_key.get_secret_value().strip().encode()):
        return ROOT
    if key := await run_in_threadpool(find_key, store, secret):
        return key
    raise Unauthorized("The API key is wrong, or has been deleted.")


def authorise(key: AccessKey, method: str, path: str) -> None:
    reading = method in ("GET", "HEAD")
    listing = reading and path.startswith(("/v1/collections", "/v1/lexicons"))
    if inside := _COLLECTION.fullmatch(path):
        name, rest = inside.groups()
        if not key.reaches(name):
            raise Forbidden(f"The key `{key.name}` does not reach this collection.")
        asking = method == "POST" and rest in (*FILE_QUESTIONS, "/documents/lookup")
        allowed = {
            "full": True,
            "read": reading or asking,
            "upload": (method, rest) == ("POST", "/documents"),
        }[key.access]
    elif listing or path == "/v1/recognize":
        allowed = key.access != "upload"
    elif path == "/metrics":
        allowed = key.access != "upload" and key.collections is None
    else:
        allowed = key.access == "full" and key.collections is None
    if not allowed:
        limits = f"{key.access} access" + (" to some collections" if key.collections else "")
        raise Forbidden(f"The key `{key.name}` has {limits}, which does not allow this.")
