"""Run inside a new network namespace: use the service, and print where packets were sent.

The namespace has one device, its own loopback, and every address is routed to it. So nothing can
leave, and whatever tries to is seen there: connections, name look-ups, single datagrams.
"""

import json
import socket
import struct
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.operations.mailroom import MAIL, call, upload
from tests.operations.scans import letter, tiff
from tests.serving import serve

CONTROL = "192.0.2.1"
"""Reserved for documentation. In here, it is this namespace like any other address."""

_ALL_PROTOCOLS, _IPV4, _IPV6 = 0x0003, 0x0800, 0x86DD
_FLAGS, _SYN, _ACK = 13, 0x02, 0x10


def _destination(kind, packet):
    """Of a datagram, or of a connection's first packet."""
    if kind == _IPV4:
        protocol, payload = packet[9], packet[(packet[0] & 15) * 4 :]
        address = socket.inet_ntop(socket.AF_INET, packet[16:20])
    elif kind == _IPV6:
        protocol, payload = packet[6], packet[40:]
        address = socket.inet_ntop(socket.AF_INET6, packet[24:40])
    else:
        return None
    opening = protocol == socket.IPPROTO_TCP and payload[_FLAGS] & (_SYN | _ACK) == _SYN
    if opening or protocol == socket.IPPROTO_UDP:
        return f"{'tcp' if opening else 'udp'} {address} {struct.unpack_from('>H', payload, 2)[0]}"
    return None


@contextmanager
def watching():
    seen, ended = set(), threading.Event()

    def watch():
        while True:
            try:
                packet, (_, kind, *_) = tap.recvfrom(128)
                seen.add(_destination(kind, packet))
            except TimeoutError:
                if ended.is_set():
                    return

    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(_ALL_PROTOCOLS)) as tap:
        tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**24)
        tap.settimeout(0.2)
        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield seen
        finally:
            ended.set()
            watcher.join()
    seen.discard(None)


def seal():
    routes = subprocess.run(["ip", "route", "show", "table", "all"], capture_output=True).stdout
    assert routes == b"", "this is not a new network namespace"
    commands = ["link set lo up", "route add local default dev lo"]
    commands += ["-6 route add local default dev lo"] * Path("/proc/net/if_inet6").exists()
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def use(folder):
    with serve(folder, port=8000) as service:
        client, page = service.client, tiff(letter("Harbour invoice 40417"))
        call(client, "PUT", MAIL)
        upload(client, MAIL, page, label="invoice")
        upload(client, MAIL, tiff(letter("Second reminder")), label="reminder")
        upload(client, MAIL, tiff(letter("Harbour invoice 52290")))
        assert call(client, "GET", f"{MAIL}/search?q=40417").json()["hits"]
        for path in (f"{MAIL}/classify?read=always", f"{MAIL}/similar", "/v1/recognize"):
            call(client, "POST", path, files={"file": page})
        for path in ("/docs", "/metrics"):
            call(client, "GET", path)


def control():
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(b"?", (CONTROL, 53))
    with suppress(ConnectionRefusedError):
        socket.create_connection((CONTROL, 443), 5)


if __name__ == "__main__":
    seal()
    with watching() as by_service:
        use(Path(sys.argv[1]))
    with watching() as by_control:
        control()
    print(json.dumps({"service": sorted(by_service), "control": sorted(by_control)}))
