"""How a retry is told from a new request: by its Idempotency-Key, or else by its bytes."""

import time
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.settings import Settings
from streamtar_service.config import Config
from streamtar_service.errors import KeyReusedError
from streamtar_service.store.journal import Receipt

MIN_TIMED_EVENTS = 2  # in a batch that is recognised by its bytes; one event may well be the twin of another


class Key(NamedTuple):
    """What tells a retry: the sender's Idempotency-Key, or "" if it gave none, and the digest of the body.

    The digest is empty where nothing would be remembered under it.
    """

    text: str
    digest: bytes

    def check(self, first: Receipt | None) -> None:
        """Raise `KeyReusedError` if the receipt under this key is that of another body."""
        if first and self.text and first.digest != self.digest:
            raise KeyReusedError("this Idempotency-Key was already used for another body")


class Retries:
    """Says which requests to one stream leave a receipt, under which name, and for how long."""

    def __init__(self, config: Config, settings: Settings) -> None:
        self._key_seconds = config.key_hours * 3600
        self._repeat_seconds = config.repeat_minutes * 60 if settings.time_field else 0

    def name(self, key: Key) -> str:
        """The name under which a batch may be remembered: its key, or else its digest. It is empty if there is none."""
        return key.text or (f"\r{key.digest.hex()}" if self._repeat_seconds and key.digest else "")  # unlike any header

    def receipts(self, key: Key, total_events: int, times: Floats | None = None) -> list[Receipt]:
        """The receipt for a request with a key, or for one whose events' `times` show that a repeat is a retry."""
        if key.text:
            return [Receipt(key.text, key.digest, total_events, time.time() + self._key_seconds)]
        if times is None or len(times) < MIN_TIMED_EVENTS or not (name := self.name(key)):
            return []
        if np.count_nonzero(~np.isnan(times)) < MIN_TIMED_EVENTS:
            return []
        return [Receipt(name, b"", total_events, time.time() + self._repeat_seconds)]
