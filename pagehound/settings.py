"""How a process is configured: environment variables named `PAGEHOUND_*`."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from pagehound.errors import Misconfigured
from pagehound.threads import usable_cores

_DEFAULT_PORT = 8000


def _split(value: object) -> object:
    return value.replace(",", " ").lower().split() if isinstance(value, str) else value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    """Each field is described in docs/configuration.md."""

    model_config = SettingsConfigDict(env_prefix="PAGEHOUND_", env_ignore_empty=True)

    data_dir: Path = Path("pagehound-data")
    host: str = "127.0.0.1"
    port: int = Field(_DEFAULT_PORT, ge=1, le=65535)
    api_key: Annotated[SecretStr, Field(min_length=1)] | None = None
    allowed_hosts: CommaList = []
    redis_url: SecretStr | None = None
    blob_url: str | None = None
    text_cache_dir: Path | None = None
    s3_machine_role: bool = False
    allow_unsafe_redis: bool = False
    webhook_allow: CommaList = []
    webhook_seconds: float = Field(15, gt=0)
    model_dir: Path | None = None
    worker_processes: int = Field(default_factory=lambda: min(usable_cores(), 16), ge=1)
    query_processes: int = Field(2, ge=1)
    max_pending: int = Field(100_000, ge=1)
    page_seconds: float = Field(120, gt=0)
    decoder_memory_mb: int = Field(1500, ge=500)
    stall_seconds: float = Field(60, gt=0)
    lease_seconds: float = Field(10, gt=0)
    erase_seconds: float = Field(60, gt=0)
    orphan_seconds: float = Field(600, gt=0)
    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: object) -> object:
        """Windows editors begin a file with a byte-order mark."""
        return value.removeprefix("\ufeff").strip() if isinstance(value, str) else value

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, value: object) -> object:
        """Kubernetes sets PAGEHOUND_PORT=tcp://ADDRESS in every pod beside a Service named
        `pagehound`. That is where the Service is found, and not where a pod should listen.
        """
        return _DEFAULT_PORT if str(value).startswith("tcp://") else value


def load_settings(**flags: object) -> Settings:
    """The environment's settings, overridden by those `flags` that are not None."""
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        # A secret may instead be a file, named as its variable is, in this folder.
        return Settings(_secrets_dir=os.environ.get("PAGEHOUND_SECRETS_DIR"), **given)  # type: ignore[arg-type]
    except ValidationError as error:
        faults = (f"PAGEHOUND_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
        raise Misconfigured(" ".join(faults)) from None
    except SettingsError as error:
        raise Misconfigured(
            f"A file in PAGEHOUND_SECRETS_DIR must be readable UTF-8 text: {error}."
        ) from None
