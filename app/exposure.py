"""Where the service listens, and when that needs a key."""

import os
import socket
from ipaddress import ip_address

from pagehound.errors import Misconfigured
from pagehound.settings import Settings


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_exposure(settings: Settings) -> None:
    outside = [host for host in (settings.host, *settings.allowed_hosts) if not is_loopback(host)]
    if outside and not (settings.api_key and settings.api_key.get_secret_value().strip()):
        raise Misconfigured(
            f"On {outside[0]} other machines could reach your documents. "
            "Set PAGEHOUND_API_KEY to a long random string."
        )


def listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise Misconfigured(
            f"Cannot listen on {settings.host}, port {settings.port}: "
            f"{os.strerror(error.errno or 0).lower()}. Choose another --port or --host."
        ) from None


def local_url(settings: Settings) -> str:
    """Where the service is found from its own machine."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return f"http://[{host}]:{settings.port}" if ":" in host else f"http://{host}:{settings.port}"
