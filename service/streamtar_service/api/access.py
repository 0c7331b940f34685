"""Who may call.

If the service has tokens, the token alone decides, since a browser never adds one by itself. Without tokens it listens
only on loopback. The danger there is a web page that makes the user's browser call it, directly or by DNS rebinding.
"""

import hmac
from collections.abc import Mapping
from enum import IntEnum

from streamtar_service.config import Config
from streamtar_service.contract import names_loopback
from streamtar_service.errors import ForbiddenError, UnauthorizedError


class Right(IntEnum):
    """What a caller may do. Each right includes those below it."""

    NONE = 0
    READ = 1
    WRITE = 2


class Access:
    """Checks each call against the service's tokens or, without any, against its host and origin."""

    def __init__(self, config: Config) -> None:
        tokens = {Right.WRITE: config.write_token, Right.READ: config.read_token}
        self._tokens = {right: token.get_secret_value().encode() for right, token in tokens.items() if token}
        self._origins = config.cors_origins

    def check(self, headers: Mapping[str, str], needed: Right) -> None:
        """Raise `UnauthorizedError` or `ForbiddenError` unless these headers, in lower case, grant `needed`."""
        if not self._tokens:
            self._check_page(headers, needed)
        elif needed and self._right_of(headers.get("authorization", "")) < needed:
            raise ForbiddenError("this call needs the write token")

    def _right_of(self, authorization: str) -> Right:
        scheme, _, given = authorization.partition(" ")
        for right, token in self._tokens.items():
            if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token):
                return right
        raise UnauthorizedError("send a valid token, as Authorization: Bearer TOKEN")

    def _check_page(self, headers: Mapping[str, str], needed: Right) -> None:
        host = headers.get("host", "localhost")  # a browser always sends one
        if not names_loopback(host):
            raise ForbiddenError("without a token, the service answers only to localhost or a loopback address")
        if "origin" in headers:
            foreign = headers["origin"] not in (f"http://{host}", *self._origins)
        else:
            # An image or script tag sends no Origin. Nor does a followed link, but only the user sees its answer.
            embedded = headers.get("sec-fetch-dest") != "document"
            foreign = embedded and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign and needed:
            raise ForbiddenError("pages of this origin may not call the service; list it in cors_origins")
