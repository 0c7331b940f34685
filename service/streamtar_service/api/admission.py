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
HEAD_START = 0.06  # seconds

Result = TypeVar("Result")


class Admission:
    def __init__(self, config: Config) -> None:
        self.max_bytes = config.max_in_flight_mb * MB
        self.max_queries = config.max_queries
        self.bytes = 0
        self.parsers = asyncio.Semaphore(THREADS)
        self.searchers = asyncio.Semaphore(THREADS)
        self._shares: WeakValueDictionary[str, Share] = WeakValueDictionary()

    def share(self, name: str) -> "Share":
        """A stream's share. It lasts while calls hold it."""
        return self._shares.get(name) or self._shares.setdefault(name, Share(self))


class Share:
    def __init__(self, whole: Admission) -> None:
        self._whole = whole
        self._bytes = self._queries = 0
        self._answered = asyncio.Event()  # pulses as each question ends
        self._parsers = asyncio.Semaphore(THREADS // 2)
        self._searchers = asyncio.Semaphore(THREADS // 2)

    def check_room(self, size: int, held: int) -> None:
        """Refuse more bytes to a call that holds `held`. A call that is alone has nothing to wait for."""
        whole = self._whole
        stream_is_full = self._bytes > held and self._bytes + size > whole.max_bytes // 2
        if stream_is_full or (whole.bytes > held and whole.bytes + size > whole.max_bytes):
            raise BusyError("too many bytes are in flight (max_in_flight_mb); retry shortly")

    def hold(self, size: int) -> None:
        """Count bytes as held or, if negative, as given back."""
        self._bytes += size
        self._whole.bytes += size

    async def parse(self, job: Callable[[], Result]) -> Result:
        if self._queries:  # a search beside full-rate parsing takes five times as long, so it gets a head start
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), HEAD_START)
        async with self._parsers, self._whole.parsers:
            return await asyncio.to_thread(job)

    @asynccontextmanager
    async def turn_to_search(self) -> AsyncIterator[None]:
        if self._queries >= self._whole.max_queries:
            raise BusyError("too many questions are waiting on this stream (max_queries); retry shortly")
        self._queries += 1
        try:
            async with self._searchers, self._whole.searchers:
                yield
        finally:
            self._queries -= 1
            self._answered.set()
            self._answered.clear()
