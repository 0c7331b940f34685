"""What the service shares with its client and command line, which thus load neither the server nor its store."""

import ipaddress
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np
from pydantic import BaseModel

from streamtar.core.reports import Retired
from streamtar.core.settings import Settings
from streamtar.reading import Problem

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")  # of a stream; safe in a URL, a file name and a metric's label
SHARD_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,252}")  # any host's or pod's name, and safe in a URL
SKIPPED = "Streamtar-Skipped"  # the header in which a sender counts the rows that it left out
OFFSETS = "Streamtar-Offsets"  # the header in which a sender says which part of its sources a batch holds


@dataclass(frozen=True, slots=True)
class StreamEntry:
    """A stream in brief. Its `settings` are a body that would create it."""

    name: str
    events: int
    settings: Settings


@dataclass(frozen=True, slots=True)
class DamagedStream:
    """A stream that cannot be served, and why."""

    name: str
    cause: str


class Advance(NamedTuple):
    """How far a batch moves the offset of one source, such as a Kafka partition."""

    start: int | None  # the offset that the stream must have now, or None if it must have none
    end: int  # the offset to read next


@dataclass(frozen=True, slots=True)
class Accepted:
    """The reply to a batch of events, which is now on disk.

    A `duplicate` came without a key and repeated a recent batch. It added nothing, and has that batch's figures.
    """

    accepted: int
    skipped: int
    problems: list[Problem]
    total_events: int
    duplicate: bool = False
    retired: Retired | None = None  # the batch's rarest fields, if it had more than `max_fields`


@dataclass(frozen=True, slots=True)
class Merged:
    """The reply to a summary, which is now on disk."""

    merged: int
    total_events: int


def to_json(content: object) -> bytes:
    """A reply as the service sends it. It may hold dataclasses, pydantic models and NumPy scalars."""
    return msgspec.json.encode(content, enc_hook=_as_builtin)


def _as_builtin(value: BaseModel | np.generic) -> object:
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else value.item()


@lru_cache  # the service asks at every call, nearly always about the same host
def names_loopback(host: str) -> bool:
    """Whether a Host header can only mean this machine."""
    name = re.sub(r":\d*$", "", host).strip("[]").lower()
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
