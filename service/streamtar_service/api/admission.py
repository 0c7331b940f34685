"""Back-pressure: how much of the service's memory and threads all calls, and one stream's, may take."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakValueDictionary

from streamtar_service.config import MB, Config
from streamtar_service.errors import BusyError
from streamtar_service.store.memory import Gate, Memory

# Parsing and searching each have this many threads, of which one stream may take half.
THREADS = 4
# Seconds for which parsing waits for a stream's search, which takes five times as long beside full-rate parsing.
SEARCH_HEAD_START = 0.06
PARSING_COST = 8  # about the most memory that parsing takes for each byte of a body
SLOW_SECONDS = 1  # an upload that has taken longer is slow; a sender who was refused retries after as long

Result = TypeVar("Result")


@dataclass(slots=True, eq=False)
class Upload:
    """A body that is still arriving."""

    share: "Share"
    abort: Callable[[], None]  # gives its bytes back at once, and makes its call fail
    held: int = 0
    started: float = field(default_factory=time.monotonic)

    @property
    def is_slow(self) -> bool:
        """Whether it has taken so long that others need not wait for it."""
        return time.monotonic() - self.started > SLOW_SECONDS


class Admission:
    """The whole service's budget of body bytes in flight, and of threads for parsing and searching."""

    def __init__(self, config: Config, memory: Memory) -> None:
        self.max_bytes = config.max_in_flight_mb * MB
        self.max_queries = config.max_queries
        self.bytes = 0
        self.uploads: dict[Upload, None] = {}  # the oldest first
        self.has_oversized = False  # whether a call holds a summary that is larger than `max_body_mb`
        self.parsers, self.searchers = Gate(memory, THREADS), Gate(memory, THREADS)
        self._shares: WeakValueDictionary[str, Share] = WeakValueDictionary()

    def share(self, name: str) -> "Share":
        """The share of the stream of that name. It is forgotten once no call holds it."""
        return self._shares.get(name) or self._shares.setdefault(name, Share(self))


class Share:
    """One stream's part of the budget: at most half, so that a busy stream leaves room for the others."""

    def __init__(self, whole: Admission) -> None:
        self._whole = whole
        self.bytes = self._queries = 0
        self._answered = asyncio.Event()  # set and cleared as each question ends, to wake those who wait
        self._parsers = asyncio.Semaphore(THREADS // 2)
        self._searchers = asyncio.Semaphore(THREADS // 2)

    def make_room(self, size: int, held: int, upload: Upload | None = None) -> None:
        """Raise `BusyError` unless `size` more bytes fit, for a call that already holds `held`.

        A call that holds all the bytes in flight is never refused, since waiting would free none. Slow uploads may
        keep half of the stream's room and half of the service's. Past that, the newest give way to a call that is not
        itself a slow `upload`.
        """
        whole = self._whole
        for holder, limit in ((self, whole.max_bytes // 2), (whole, whole.max_bytes)):
            while holder.bytes > held and holder.bytes + size > limit:
                slow = [one for one in whole.uploads if one.held and one.is_slow and holder in (whole, one.share)]
                if upload in slow or sum(one.held for one in slow) <= limit // 2:
                    raise too_many_bytes()
                del whole.uploads[slow[-1]]
                slow[-1].abort()

    def hold(self, size: int) -> None:
        """Count bytes as held or, if negative, as given back."""
        self.bytes += size
        self._whole.bytes += size

    async def parse(self, job: Callable[[], Result], size: int = 0) -> Result:
        """Parse a body of `size` bytes in a thread, once the stream and the service have one free, and the memory."""
        if self._queries:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), SEARCH_HEAD_START)
        async with self._parsers, self._whole.parsers.turn(PARSING_COST * size):
            return await asyncio.to_thread(job)

    @asynccontextmanager
    async def turn_to_search(self) -> AsyncIterator[None]:
        """Wait for a turn to search, or raise `BusyError` if `max_queries` questions already wait."""
        if self._queries >= self._whole.max_queries:
            raise BusyError(
                "too many questions are waiting on this stream (max_queries); retry shortly", limit="max_queries"
            )
        self._queries += 1
        try:
            async with self._searchers, self._whole.searchers.turn():
                yield
        finally:
            self._queries -= 1
            self._answered.set()
            self._answered.clear()


def too_many_bytes() -> BusyError:
    """The refusal of a body for which there is no room."""
    return BusyError("too many bytes are in flight (max_in_flight_mb); retry shortly", limit="max_in_flight_mb")
