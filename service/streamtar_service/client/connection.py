"""Calls to the service, repeated until it answers them."""

import random
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from uuid import uuid4

import httpx

from streamtar.errors import SettingsError, StreamtarError
from streamtar_service.contract import names_loopback

PASSING = {408, 429, 502, 503, 504}  # the same call may succeed later
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 5  # seconds


class ServiceError(StreamtarError):
    """The service refused a call. The message is its own."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class UnreachableError(ServiceError):
    """No answer came. The last call may have taken effect all the same."""


class Connection:
    def __init__(self, url: str, token: str | None, timeout: float, retry_for: float) -> None:
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise SettingsError("a token is printable ASCII")
        self.url, self._retry_for = checked_url(url), retry_for
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=timeout,
            trust_env=not names_loopback(self.url.netloc.decode()),  # a proxy cannot reach this machine's loopback
        )

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, headers: dict[str, str] | None = None, **request: Any) -> bytes:
        """The body of the reply. Every attempt carries the same Idempotency-Key, so that the call counts once."""
        headers = (headers or {}) | ({"Idempotency-Key": uuid4().hex} if method == "POST" else {})
        deadline, pause = None, FIRST_PAUSE
        while True:
            try:
                reply = self._http.request(method, path, headers=headers, **request)
            except httpx.RequestError as error:
                place = f"{self.url.scheme}://{self.url.netloc.decode()}"
                refusal: ServiceError = UnreachableError(f"no answer from {place}: {error or type(error).__name__}")
                asked = 0.0
            else:
                if reply.is_success:
                    return reply.content
                refusal, asked = ServiceError(_detail(reply), reply.status_code), _retry_after(reply)
                if reply.status_code not in PASSING:
                    raise refusal
            deadline = deadline or time.monotonic() + self._retry_for
            wait = asked + random.uniform(pause / 2, pause)  # so that waiting senders do not return together
            if time.monotonic() + wait > deadline:
                raise refusal
            time.sleep(wait)
            pause = min(2 * pause, LONGEST_PAUSE)


def checked_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and not parsed.query:
            return parsed
    raise SettingsError("the service's URL must look like http://127.0.0.1:8000")


def _detail(reply: httpx.Response) -> str:
    with suppress(ValueError, LookupError, TypeError):  # a proxy's page is no problem document
        return str(reply.json()["detail"])
    moved = f", to {reply.headers['location']}" if reply.has_redirect_location else ""
    return f"the reply is HTTP {reply.status_code} {reply.reason_phrase}{moved}"


def _retry_after(reply: httpx.Response) -> float:
    """In seconds. The header holds either those or a date."""
    text = reply.headers.get("retry-after", "")
    with suppress(ValueError, TypeError):
        return (
            float(text) if text.isdigit() else max(0, (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds())
        )
    return 0
