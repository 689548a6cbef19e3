"""Settings in files, as editors save them."""

import pytest

from pagehound.errors import Misconfigured
from pagehound.settings import load_settings


@pytest.fixture
def secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("PAGEHOUND_SECRETS_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_file_holds_what_was_typed(secrets, encoding, ending):
    for name, value in {"API_KEY": "key123", "PORT": "81", "WEBHOOK_ALLOW": "erp, dms"}.items():
        (secrets / f"PAGEHOUND_{name}").write_bytes((value + ending).encode(encoding))
    settings = load_settings()
    assert settings.api_key.get_secret_value() == "key123"
    assert (settings.port, settings.webhook_allow) == (81, ["erp", "dms"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "PAGEHOUND_API_KEY.* at least 1"),
        (" \r\n".encode("utf-8-sig"), "PAGEHOUND_API_KEY.* at least 1"),
        ("key123".encode("utf-16"), "UTF-8.*api_key"),
    ],
)
def test_a_file_without_a_usable_value_is_named(secrets, content, cause):
    (secrets / "PAGEHOUND_API_KEY").write_bytes(content)
    with pytest.raises(Misconfigured, match=cause):
        load_settings()


@pytest.mark.parametrize("link", ["tcp://10.0.0.1:8000", "tcp://[fd00::1]:80"])
def test_the_address_of_a_kubernetes_service_is_not_taken_for_the_port(monkeypatch, link):
    monkeypatch.setenv("PAGEHOUND_PORT", link)
    assert (load_settings().port, load_settings(port=81).port) == (8000, 81)
    monkeypatch.setenv("PAGEHOUND_PORT", "eighty")
    with pytest.raises(Misconfigured, match="PAGEHOUND_PORT"):
        load_settings()
