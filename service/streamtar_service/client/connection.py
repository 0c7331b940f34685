"""Calls to the service, repeated until it answers them."""

import random
import ssl
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from uuid import uuid4

import httpx

from streamtar.errors import SettingsError, StreamtarError
from streamtar_service.contract import names_loopback

TRANSIENT_STATUSES = {408, 429, 502, 503, 504}  # the same call may succeed later
# Seconds between attempts. The pause doubles: a blip costs little, and a restarted service is soon found again.
MIN_PAUSE, MAX_PAUSE = 0.1, 5
# Seconds to connect. Longer means that the packets are being lost, and a fresh attempt does better than waiting.
MIN_CONNECT, MAX_CONNECT = 1, 10
# TLS errors that are only a broken connection. Any other, such as an untrusted certificate, would come again.
TRANSIENT_TLS_ERRORS = (
    ssl.SSLEOFError,
    ssl.SSLZeroReturnError,
    ssl.SSLSyscallError,
    ssl.SSLWantReadError,
    ssl.SSLWantWriteError,
)


class ServiceError(StreamtarError):
    """The service refused a call. The message, `code` and `details` are the service's own; `status` is HTTP's.

    For a reply that streamtar did not write, such as a proxy's error page, the code is "service".
    """

    def __init__(self, message: str, status: int | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code or self.code


class UnreachableError(ServiceError):
    """No answer came. The last call may have taken effect all the same."""


class Connection:
    """A pool of HTTP connections to one service, which retries a call until `retry_for` seconds after it began."""

    def __init__(self, url: str, token: str | None, timeout: float, retry_for: float) -> None:
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise SettingsError("a token is printable ASCII")
        self.url, self._timeout, self._retry_for = checked_url(url), timeout, retry_for
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            trust_env=not names_loopback(self.url.netloc.decode()),  # a proxy cannot reach this machine's loopback
        )

    def close(self) -> None:
        """Close the pool's connections."""
        self._http.close()

    def call(self, method: str, path: str, headers: dict[str, str] | None = None, **request: Any) -> bytes:
        """Make a call and return the reply's body, or raise `ServiceError`. `request` holds httpx's keywords.

        Every attempt at a POST carries the same Idempotency-Key, so that the call counts once. The first may wait the
        whole timeout for its reply, and a later one only for what is left of `retry_for`.
        """
        headers = (headers or {}) | ({"Idempotency-Key": uuid4().hex} if method == "POST" else {})
        deadline, pause = time.monotonic() + self._retry_for, MIN_PAUSE
        timeout = httpx.Timeout(
            self._timeout, connect=min(self._timeout, max(self._retry_for, MIN_CONNECT), MAX_CONNECT)
        )
        while True:
            try:
                reply = self._http.request(method, path, headers=headers, timeout=timeout, **request)
            except httpx.RequestError as error:
                place = f"{self.url.scheme}://{self.url.netloc.decode()}"
                refusal: ServiceError = UnreachableError(f"no answer from {place}: {error or type(error).__name__}")
                if not _is_transient(error):
                    raise refusal from None
                asked = 0.0
            else:
                if reply.is_success:
                    return reply.content
                refusal, asked = _refusal(reply), _retry_after(reply)
                if reply.status_code not in TRANSIENT_STATUSES:
                    raise refusal
            wait = asked + random.uniform(pause / 2, pause)  # so that waiting senders do not return together
            if (left := deadline - time.monotonic() - wait) <= 0:
                raise refusal
            time.sleep(wait)
            pause = min(2 * pause, MAX_PAUSE)
            timeout = httpx.Timeout(min(self._timeout, left), connect=min(self._timeout, left, MAX_CONNECT))


def checked_url(url: str) -> httpx.URL:
    """Parse a service's URL, or raise `SettingsError`."""
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and not parsed.query:
            return parsed
    raise SettingsError("the service's URL must look like http://127.0.0.1:8000")


def _is_transient(error: httpx.RequestError) -> bool:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if cause and not isinstance(cause, TRANSIENT_TLS_ERRORS):
        return False
    return not isinstance(error, httpx.LocalProtocolError | httpx.UnsupportedProtocol | httpx.DecodingError)


def _refusal(reply: httpx.Response) -> ServiceError:
    with suppress(ValueError, LookupError, TypeError):  # a proxy's page is no problem document
        problem = reply.json()
        error = ServiceError(str(problem["detail"]), reply.status_code, problem.get("code"))
        error.details = dict(problem.get("details", {}))
        return error
    moved = f", to {reply.headers['location']}" if reply.has_redirect_location else ""
    return ServiceError(f"the reply is HTTP {reply.status_code} {reply.reason_phrase}{moved}", reply.status_code)


def _retry_after(reply: httpx.Response) -> float:
    """In seconds. The header holds either those or a date."""
    text = reply.headers.get("retry-after", "")
    with suppress(ValueError, TypeError):
        return (
            float(text) if text.isdigit() else max(0, (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds())
        )
    return 0
