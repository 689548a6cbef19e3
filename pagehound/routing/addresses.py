"""Which addresses a webhook may be sent to."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network

import httpx

from pagehound.errors import BadInput, ForbiddenAddress

Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Awaitable[Sequence[str]]]

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def parse_webhook(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text)
        url.raw_host.decode().encode("idna")
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16:
            return url
    raise BadInput("A webhook must be an http:// or https:// address.")


class AddressGuard:
    def __init__(self, allowed: Sequence[str], resolver: Resolver = resolve) -> None:
        """`allowed` lists the non-public host names, addresses and networks that may be used."""
        self._resolver = resolver
        self._hosts = set(allowed)
        self._networks = []
        for entry in allowed:
            with suppress(ValueError):
                self._networks.append(ip_network(entry.strip("[]"), strict=False))

    async def addresses(self, url: httpx.URL) -> list[str]:
        """Connect to these and not to the name, which could resolve otherwise the next time."""
        host = url.raw_host.decode()
        found = list(await self._resolver(host))
        permitted = [a for a in found if host in self._hosts or self._permits(ip_address(a))]
        if not permitted:
            where = host if host in found else f"{host} ({', '.join(found)})"
            raise ForbiddenAddress(
                f"{where} is not a public address. To send webhooks there, add it or its network "
                "to PAGEHOUND_WEBHOOK_ALLOW and restart."
            )
        return permitted

    def _permits(self, address: Address) -> bool:
        address = _carried(address)
        routed = address.version == 4 or address in _GLOBAL_UNICAST
        public = routed and address.is_global and not address.is_multicast
        return public or any(address in network for network in self._networks)


def _carried(address: Address) -> Address:
    """The IPv4 address that an IPv6 one leads to, if there is one."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(int(address) % 2**32)
    return address.ipv4_mapped or address.sixtofour or address
