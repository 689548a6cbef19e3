import asyncio
import ssl
import subprocess
from contextlib import aclosing

import httpx
import pytest

from pagehound.routing.addresses import AddressGuard
from pagehound.routing.rules import Route
from pagehound.routing.webhooks import Sender, new_secret, tls_context
from tests.operations.programs import program
from tests.routing.receiver import scripted_receiver


@pytest.fixture
def https(tmp_path, monkeypatch):
    """A receiver with a certificate of its own for `erp.test`, which nothing trusts yet."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=erp.test"
    names = ["-addext", "subjectAltName=DNS:erp.test", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    tls_context.cache_clear()
    with scripted_receiver(context) as server:
        server.certificate = str(certificate)
        yield server
    tls_context.cache_clear()


def send(host, port):
    async def loopback(name):
        return ["127.0.0.1"]

    async def post():
        route = Route("erp", new_secret(), webhook=f"https://{host}:{port}/")
        async with aclosing(Sender(route, AddressGuard([host], loopback), 30)) as sender:
            return await sender.send("evt_1", b"{}")

    return asyncio.run(post())


def test_a_private_authority_is_trusted_beside_the_public_ones(https, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", https.certificate)
    assert send("erp.test", https.server_port).status_code == 204
    assert "mismatch" in send("other.test", https.server_port).error
    assert len(https.requests) == 1
    public = httpx.create_ssl_context(trust_env=False).get_ca_certs(binary_form=True)
    assert len(public) > 50
    assert set(public) < set(tls_context().get_ca_certs(binary_form=True))


def test_an_unknown_certificate_is_refused(https):
    assert "CERTIFICATE_VERIFY_FAILED" in send("erp.test", https.server_port).error
    assert https.requests == []


def test_a_missing_file_is_logged_and_stops_no_other_webhook(https, monkeypatch, caplog):
    monkeypatch.setenv("SSL_CERT_FILE", https.certificate + ".missing")
    assert tls_context().get_ca_certs()
    assert "SSL_CERT_FILE" in caplog.text
