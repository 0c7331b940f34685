"""Cheap polling: an answer is computed once, for all who ask, and cached until its stream changes."""

import asyncio
import hashlib
import math
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Self, TypeAlias
from weakref import WeakKeyDictionary

from streamtar import View
from streamtar_service.api.admission import Share
from streamtar_service.config import MB
from streamtar_service.store.stream import OpenStream

# For each stream: enough for a few dashboards' panels, yet little beside the stream's own memory.
MAX_CACHED_ANSWERS = 32
MAX_CACHED_BYTES = 2 * MB
MAX_SERVICE_BYTES = 32 * MB  # for all streams together, since a resting stream keeps its answers
TIMED_SECONDS = 1  # how long an answer that moves with the wall clock is reused
ETAG_DIGITS = 32  # hexadecimal; 128 bits make a collision negligible


@dataclass(frozen=True, slots=True)
class Rendered:
    """A reply's body, ready to send."""

    content: bytes
    media_type: str
    etag: str

    @classmethod
    def of(cls, content: bytes, media_type: str) -> Self:
        """Tag the content with its hash, so that the ETag survives a restart but never a change."""
        return cls(content, media_type, f'"{hashlib.sha256(content).hexdigest()[:ETAG_DIGITS]}"')


@dataclass(slots=True)
class CacheEntry:
    """One computation of an answer, whether it is waiting, running or done."""

    task: asyncio.Task[Rendered] = field(init=False)
    position: float = math.inf  # the stream's changes that it includes; while it waits, it will include them all
    expires: float = math.inf  # on the monotonic clock
    result: Rendered | None = None

    def covers(self, position: int, now: float) -> bool:
        """Whether it answers a caller who arrived at `now`, when the stream had had `position` changes."""
        return self.position >= position and self.expires > now


Entries: TypeAlias = OrderedDict[Hashable, CacheEntry]  # by question, the least recently used first


class AnswerCache:
    """The recent answers of every stream. A deleted stream's answers go with it."""

    def __init__(self) -> None:
        self.searches = 0  # how many answers were computed rather than reused
        self._entries: WeakKeyDictionary[OpenStream, Entries] = WeakKeyDictionary()
        self._sizes: WeakKeyDictionary[OpenStream, int] = WeakKeyDictionary()  # the least recently computed first

    def ready(self, stream: OpenStream, question: Hashable) -> Rendered | None:
        """The cached answer, if it is complete and up to date."""
        entries = self._entries.get(stream)
        if entries and (entry := entries.get(question)) and entry.covers(stream.position, time.monotonic()):
            entries.move_to_end(question)
            return entry.result
        return None

    async def get(
        self, stream: OpenStream, share: Share, question: Hashable, render: Callable[[View], Rendered], timed: bool
    ) -> Rendered:
        """An answer that includes every batch acknowledged before this call. `render` computes one if need be."""
        entries = self._entries.setdefault(stream, OrderedDict())
        position, now = stream.position, time.monotonic()
        while True:
            entry = entries.get(question)
            fresh = entry is not None and entry.covers(position, now)
            if entry is None or (entry.task.done() and not fresh):
                entry, fresh = CacheEntry(), True
                entries[question] = entry
                entry.task = asyncio.create_task(self._compute(entry, stream, share, render, timed))
                entry.task.add_done_callback(partial(self._evict, stream, question, entry))
            entries.move_to_end(question)
            if not entry.task.done():
                # Wait even for an outdated computation, so that all who queue behind it share the next one.
                await asyncio.wait([entry.task])
            if fresh:
                return entry.task.result()

    def forget(self, stream: OpenStream) -> None:
        """Drop a stream's answers from memory. Outdated ones are never served, but they may quote erased values."""
        self._entries.get(stream, OrderedDict()).clear()
        self._sizes.pop(stream, None)

    async def _compute(
        self, entry: CacheEntry, stream: OpenStream, share: Share, render: Callable[[View], Rendered], timed: bool
    ) -> Rendered:
        async with share.turn_to_search():
            self.searches += 1
            entry.position = stream.position
            entry.expires = time.monotonic() + TIMED_SECONDS if timed else math.inf
            entry.result = rendered = await asyncio.to_thread(render, await stream.view())
        return rendered

    def _evict(self, stream: OpenStream, question: Hashable, entry: CacheEntry, task: asyncio.Task[Rendered]) -> None:
        """Drop an entry whose computation failed, then the least recently used ones until the caps are met."""
        entries = self._entries[stream]
        if (task.cancelled() or task.exception()) and entries.get(question) is entry:
            del entries[question]
        while len(entries) > MAX_CACHED_ANSWERS or _cached_bytes(entries) > MAX_CACHED_BYTES:
            entries.popitem(last=False)
        self._sizes.pop(stream, None)
        self._sizes[stream] = _cached_bytes(entries)
        while sum(self._sizes.values()) > MAX_SERVICE_BYTES:
            oldest = next(iter(self._sizes))
            del self._sizes[oldest]
            self._entries[oldest].clear()


def _cached_bytes(entries: Entries) -> int:
    return sum(len(entry.result.content) for entry in entries.values() if entry.result)
