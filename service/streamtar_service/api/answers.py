"""Cheap polling: an answer is worked out once, for all who ask, and kept until its stream changes."""

import asyncio
import hashlib
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

from streamtar import View
from streamtar_service.api.admission import Share
from streamtar_service.config import MB
from streamtar_service.store.stream import OpenStream

KEPT_ANSWERS = 32  # for each stream
KEPT_BYTES = 2 * MB
CLOCK_SECONDS = 1  # how long an answer that moves with the wall clock stays good


@dataclass(frozen=True, slots=True)
class Rendered:
    content: bytes
    etag: str  # of the content, so it outlives a restart and cannot outlive a change


@dataclass(slots=True)
class Search:
    """One run of a question. Until it takes its view, it will see every change so far."""

    task: asyncio.Task[Rendered] = field(init=False)
    position: float = math.inf
    expires: float = math.inf
    size: int = 0


class Answers:
    def __init__(self) -> None:
        self.searches = 0
        self._kept: WeakKeyDictionary[OpenStream, OrderedDict[object, Search]] = WeakKeyDictionary()

    async def get(
        self, stream: OpenStream, share: Share, question: object, render: Callable[[View], bytes], timed: bool
    ) -> Rendered:
        """An answer that includes every batch acknowledged before this call."""
        kept = self._kept.setdefault(stream, OrderedDict())
        position, now = stream.position, time.monotonic()
        while True:
            search = kept.get(question)
            good = search is not None and search.position >= position and search.expires > now
            if search is None or (search.task.done() and not good):
                search, good = Search(), True
                kept[question] = search
                search.task = asyncio.create_task(self._run(search, stream, share, render, timed))
                search.task.add_done_callback(partial(_evict, kept, question, search))
            kept.move_to_end(question)
            if not search.task.done():
                await asyncio.wait([search.task])  # if it is too old, its waiters then share the next one
            if good:
                return search.task.result()

    async def _run(
        self, search: Search, stream: OpenStream, share: Share, render: Callable[[View], bytes], timed: bool
    ) -> Rendered:
        async with share.turn_to_search():
            self.searches += 1
            search.position = stream.position
            search.expires = time.monotonic() + CLOCK_SECONDS if timed else math.inf
            rendered = await asyncio.to_thread(_render, render, await stream.view())
        search.size = len(rendered.content)
        return rendered


def _render(render: Callable[[View], bytes], view: View) -> Rendered:
    content = render(view)
    return Rendered(content, f'"{hashlib.sha256(content).hexdigest()[:32]}"')


def _evict(kept: OrderedDict[object, Search], question: object, search: Search, task: asyncio.Task[Rendered]) -> None:
    """Forget a search that failed, and the longest unused past the caps."""
    if (task.cancelled() or task.exception()) and kept.get(question) is search:
        del kept[question]
    while len(kept) > KEPT_ANSWERS or sum(other.size for other in kept.values()) > KEPT_BYTES:
        kept.popitem(last=False)
