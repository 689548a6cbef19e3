"""The guard is asked about names that a fake resolver answers; nothing here connects to them."""

import asyncio
import socket
import threading

import pytest

from pagehound.errors import BadInput, ForbiddenAddress
from pagehound.routing.addresses import AddressGuard, parse_webhook
from pagehound.routing.retries import next_try
from pagehound.routing.rules import Route
from pagehound.routing.webhooks import Answer, Sender, new_secret


def guard(*answers, allowed=()):
    async def resolver(host):
        return answers

    return AddressGuard(allowed, resolver)


def permitted(*answers, allowed=()):
    url = parse_webhook("https://hooks.example/x")
    return asyncio.run(guard(*answers, allowed=allowed).addresses(url))


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1"),
        *("::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::10.0.0.1", "ff02::1", "fec0::1"),
    ],
)
def test_addresses_that_are_not_public_are_refused(address):
    with pytest.raises(ForbiddenAddress, match="PAGEHOUND_WEBHOOK_ALLOW"):
        permitted(address)


def test_public_and_listed_addresses_alone_are_kept():
    assert permitted("10.0.0.1", "93.184.216.34", "2606:2800::1") == [
        "93.184.216.34",
        "2606:2800::1",
    ]
    assert permitted("10.0.0.1", "10.1.0.1", allowed=["10.0.0.0/16"]) == ["10.0.0.1"]
    assert permitted("10.0.0.1", allowed=["hooks.example"]) == ["10.0.0.1"]


@pytest.mark.parametrize("text", ["", "hooks.example", "ftp://a/", "http://", "http://a:99999/"])
def test_a_webhook_must_be_a_web_address(text):
    with pytest.raises(BadInput):
        parse_webhook(text)


def test_the_checked_address_is_the_one_connected_to():
    requests = []

    def answer_one(server):
        with server.accept()[0] as connection:
            requests.append(connection.recv(65536))
            connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
            while connection.recv(65536):
                pass

    async def send(port, allowed):
        url = f"http://hooks.invalid:{port}/in"
        sender = Sender(
            Route("erp", new_secret(), webhook=url), guard("127.0.0.1", allowed=allowed), 10
        )
        answer = await sender.send("evt_1", b"{}")
        await sender.aclose()
        return answer

    with socket.create_server(("127.0.0.1", 0)) as server:
        port, thread = server.getsockname()[1], threading.Thread(target=answer_one, args=[server])
        thread.start()
        assert "not a public address" in asyncio.run(send(port, [])).error
        assert requests == []
        assert asyncio.run(send(port, ["127.0.0.1"])) == Answer(204, None)
        thread.join()
    assert f"host: hooks.invalid:{port}".encode() in requests[0].lower()


def test_tries_back_off_and_go_on_for_a_day():
    times = [1000.0]
    while again := next_try(len(times), times[-1]):
        times.append(again)
    assert times[1] - times[0] < 2
    assert 2000 < times[-1] - times[-2] < 5000
    assert times[-1] - times[0] >= 0.8 * 86_400
    assert len(times) < 60
