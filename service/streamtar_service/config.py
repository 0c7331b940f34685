"""The service's settings. Each is a `STREAMTAR_*` variable, and a flag of `streamtar serve`."""

import base64
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AnyHttpUrl, Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from streamtar.errors import SettingsError, validated

MB = 2**20
MIN_KEY_BYTES = 24  # of a webhook's secret, as Standard Webhooks asks


class Config(BaseSettings):
    """Where the service listens and stores, whom it lets in, and how much it takes."""

    model_config = SettingsConfigDict(
        env_prefix="STREAMTAR_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = Field("127.0.0.1", description="The address to listen on. Any but loopback needs a token.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on. 0 picks a free one.")
    data_dir: Path = Field(Path("streamtar-data"), description="The directory that holds the streams.")

    write_token: SecretStr | None = Field(None, description="The bearer token that allows every call.")
    read_token: SecretStr | None = Field(None, description="A bearer token that allows only questions.")
    cors_origins: Annotated[tuple[str, ...], NoDecode] = Field(
        (), description="Other origins whose pages may call the service, separated by commas."
    )

    memory_mb: int = Field(2048, ge=1, description="The memory of the whole service. Streams rest on disk to keep it.")
    rest_after: float = Field(300, gt=0, description="The seconds after which an unused stream rests on disk.")

    max_body_mb: int = Field(64, ge=1, description="The largest request body, also after inflation.")
    max_in_flight_mb: int = Field(256, ge=1, description="The most body bytes held at once. One stream may take half.")
    max_depth: int = Field(32, ge=1, le=256, description="The nesting past which an event is skipped.")
    max_fields: int = Field(2000, ge=1, description="The most fields in one body; of more keys, the commonest stay.")
    max_value_length: int = Field(1024, ge=1, description="The length at which text is cut short.")
    max_rows: int = Field(2_000_000, ge=1, description="The most events in one body.")
    max_cells: int = Field(50_000_000, ge=1, description="The most events times fields in one body.")
    max_streams: int = Field(500, ge=1, description="The most streams.")
    max_query_cost: int = Field(600, ge=1, description="The largest `top` times `max_size` of a search.")
    max_queries: int = Field(64, ge=1, description="The most different questions that wait on one stream.")
    body_timeout: float = Field(30, gt=0, description="The seconds that an upload may stand still.")

    key_hours: float = Field(24, gt=0, description="The hours for which an Idempotency-Key is remembered.")
    repeat_minutes: float = Field(
        60, ge=0, description="The minutes in which a repeat of a timed batch without a key counts once. 0 is never."
    )
    journal_mb: int = Field(256, ge=1, description="How much a stream journals, before compression, between snapshots.")

    check_share: float = Field(
        0.05, ge=0, le=1, description="The share of one core that checks for incidents may take. 0 turns them off."
    )
    alertmanager_url: SecretStr | None = Field(None, description="The Alertmanager that incidents are sent to.")
    webhook_url: SecretStr | None = Field(
        None, description="An address that incidents are posted to, such as a chat's."
    )
    webhook_secret: SecretStr | None = Field(None, description="The secret that signs those posts.")
    public_url: str | None = Field(None, description="The service's address in links. Default: where it listens.")

    @property
    def webhook_key(self) -> bytes:
        """The bytes of `webhook_secret`: what follows `whsec_` as base64, or else its own text."""
        secret = self.webhook_secret.get_secret_value() if self.webhook_secret else ""
        return base64.b64decode(secret.removeprefix("whsec_")) if secret.startswith("whsec_") else secret.encode()

    @field_validator("alertmanager_url", "webhook_url", "public_url")
    @classmethod
    def _is_a_url(cls, given: SecretStr | str | None) -> SecretStr | str | None:
        if given is not None:
            AnyHttpUrl(given.get_secret_value() if isinstance(given, SecretStr) else given)
        return given

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, given: Any) -> Any:
        """Kubernetes sets STREAMTAR_PORT=tcp://HOST:PORT for a Service of that name. That port is not the pod's."""
        return cls.model_fields["port"].default if str(given).startswith("tcp://") else given

    @field_validator("write_token", "read_token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not re.fullmatch(r"[!-~]+", token.get_secret_value()):
            raise ValueError("a token is printable ASCII without spaces")
        return token

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _as_browsers_send_them(cls, given: Any) -> tuple[str, ...]:
        listed = given if isinstance(given, str) else ",".join(given)
        origins = tuple(origin.lower().rstrip("/") for origin in listed.replace(",", " ").split())
        for origin in origins:
            if not re.fullmatch(r"\*|https?://[\w.:\[\]-]+", origin):
                raise ValueError(f"{origin!r} is no origin, such as https://grafana.example.com:3000")
        return origins

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.read_token and self.write_token in (None, self.read_token):
            raise ValueError("a read_token needs a different write_token beside it")
        if "*" in self.cors_origins and not self.write_token:
            raise ValueError("cors_origins * would open the service to every web page: set a write_token too")
        if self.webhook_url and len(self.webhook_key) < MIN_KEY_BYTES:
            raise ValueError(f"a webhook_url needs a webhook_secret of at least {MIN_KEY_BYTES} bytes beside it")
        if self.max_in_flight_mb < 2 * self.max_body_mb:
            raise ValueError("max_in_flight_mb must be at least twice max_body_mb")
        return self

    @classmethod
    def of(cls, **given: Any) -> Self:
        """The given settings, with the environment's for the rest. Raises `SettingsError` for a bad one."""
        return validated(cls, given, SettingsError)
