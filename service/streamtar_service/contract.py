"""The names and replies that the service and its client share. The client thus loads neither server nor store."""

import re
from dataclasses import dataclass

from streamtar.core.settings import Settings
from streamtar.reading import Problem

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
SKIPPED = "Streamtar-Skipped"  # the header in which a sender counts the rows that it left out


@dataclass(frozen=True, slots=True)
class StreamEntry:
    """A stream in brief. Its `settings` are a body that would create it."""

    name: str
    events: int
    settings: Settings


@dataclass(frozen=True, slots=True)
class Accepted:
    """The reply to a batch of events, which is now on disk."""

    accepted: int
    skipped: int
    problems: list[Problem]
    total_events: int


@dataclass(frozen=True, slots=True)
class Merged:
    """The reply to a summary, which is now on disk."""

    merged: int
    total_events: int
