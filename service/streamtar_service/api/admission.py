"""Back-pressure: how much of the service's memory and threads all calls, and one stream's, may take."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from streamtar_service.config import MB, Config
from streamtar_service.errors import BusyError

# Parsing and searching each have this many threads, of which one stream may take half.
THREADS = 4
# Seconds for which parsing waits for a stream's search, which takes five times as long beside full-rate parsing.
SEARCH_HEAD_START = 0.06

Result = TypeVar("Result")


class Admission:
    """The whole service's budget of body bytes in flight, and of threads for parsing and searching."""

    def __init__(self, config: Config) -> None:
        self.max_bytes = config.max_in_flight_mb * MB
        self.max_queries = config.max_queries
        self.bytes = 0
        self.parsers = asyncio.Semaphore(THREADS)
        self.searchers = asyncio.Semaphore(THREADS)
        self._shares: WeakValueDictionary[str, Share] = WeakValueDictionary()

    def share(self, name: str) -> "Share":
        """The share of the stream of that name. It is forgotten once no call holds it."""
        return self._shares.get(name) or self._shares.setdefault(name, Share(self))


class Share:
    """One stream's part of the budget: at most half, so that a busy stream leaves room for the others."""

    def __init__(self, whole: Admission) -> None:
        self._whole = whole
        self._bytes = self._queries = 0
        self._answered = asyncio.Event()  # set and cleared as each question ends, to wake those who wait
        self._parsers = asyncio.Semaphore(THREADS // 2)
        self._searchers = asyncio.Semaphore(THREADS // 2)

    def check_room(self, size: int, held: int) -> None:
        """Raise `BusyError` if `size` more bytes do not fit, for a call that already holds `held`.

        A call that holds all the bytes in flight is never refused, since waiting would free none.
        """
        whole = self._whole
        stream_is_full = self._bytes > held and self._bytes + size > whole.max_bytes // 2
        if stream_is_full or (whole.bytes > held and whole.bytes + size > whole.max_bytes):
            raise BusyError("too many bytes are in flight (max_in_flight_mb); retry shortly", limit="max_in_flight_mb")

    def hold(self, size: int) -> None:
        """Count bytes as held or, if negative, as given back."""
        self._bytes += size
        self._whole.bytes += size

    async def parse(self, job: Callable[[], Result]) -> Result:
        """Run a parsing job in a thread, once the stream and the service each have one free."""
        if self._queries:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), SEARCH_HEAD_START)
        async with self._parsers, self._whole.parsers:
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
            async with self._searchers, self._whole.searchers:
                yield
        finally:
            self._queries -= 1
            self._answered.set()
            self._answered.clear()
