"""Which streams hold memory and files. Those that were used least recently give them up first."""

import asyncio
import time
from collections import OrderedDict
from typing import Protocol

from streamtar_service.config import MB, Config
from streamtar_service.errors import log
from streamtar_service.store.memory import Gate, Memory, release_freed
from streamtar_service.store.workers import Workers

MAX_OPEN_JOURNALS = 128  # each takes four files, so they fit the usual limit of 1,024 with room for connections
WAKING_AT_ONCE = SAVING_AT_ONCE = 2  # each holds a whole snapshot in memory, several times over
CHECK_SECONDS = 0.05  # between looks at the memory; ingest adds a few MB in that time
RELEASE_SECONDS = 0.5  # between searches for freed memory while no stream can rest, since each costs milliseconds
WARNING_SECONDS = 600  # between two warnings that the budget is too small


class Resident(Protocol):
    """What `Residents` needs of a stream."""

    @property
    def can_rest(self) -> bool:
        """Whether it is awake, and no call needs its learner right now."""

    def rest(self) -> asyncio.Future[None]:
        """Drop its learner."""

    def close_journal(self) -> asyncio.Future[None]:
        """Close its files, until its next change."""


class Residents:
    """What all streams share: the threads, the memory budget and the open files. Only the event loop uses it."""

    def __init__(self, config: Config) -> None:
        self.workers, self.memory = Workers(), Memory(config)
        self.waking, self.saving = Gate(self.memory, WAKING_AT_ONCE), Gate(self.memory, SAVING_AT_ONCE)
        self._rest_after = config.rest_after
        # Both have the least recently used first.
        self._last_used: OrderedDict[Resident, float] = OrderedDict()
        self._open_journals: OrderedDict[Resident, None] = OrderedDict()
        self._making_room = asyncio.Lock()
        self._next_release = self._next_warning = 0.0

    def touch(self, stream: Resident) -> None:
        """Note that a stream is in use."""
        self._last_used[stream] = time.monotonic()
        self._last_used.move_to_end(stream)

    def touch_journal(self, stream: Resident) -> None:
        """Note that a stream is about to write, and close another's journal if too many are open."""
        self.touch(stream)
        self._open_journals[stream] = None
        self._open_journals.move_to_end(stream)
        if len(self._open_journals) > MAX_OPEN_JOURNALS:
            self._open_journals.popitem(last=False)[0].close_journal()

    def forget(self, stream: Resident) -> None:
        """Stop tracking a stream that holds nothing any more."""
        self._last_used.pop(stream, None)
        self._open_journals.pop(stream, None)

    async def keep_within_budget(self) -> None:
        """Rest the streams that are idle, and more if memory is short, until cancelled."""
        while True:
            self._rest_idle()
            await self.make_room()
            await asyncio.sleep(CHECK_SECONDS)

    async def make_room(self) -> None:
        """Rest streams until memory is no longer short, or no more can rest.

        The stream that was used last stays awake: if it alone is too large, resting it would only slow it down.
        """
        async with self._making_room:
            self.memory.measure()
            count = 0  # freed memory alone may be enough; after that it doubles, since streams can be tiny
            while self.memory.is_short:
                chosen = [stream for stream in list(self._last_used)[:-1] if stream.can_rest]
                if not chosen and time.monotonic() < self._next_release:
                    break
                self._next_release = time.monotonic() + RELEASE_SECONDS
                await asyncio.gather(*(stream.rest() for stream in chosen[:count]))
                await asyncio.to_thread(release_freed)
                self.memory.measure()
                if not chosen:
                    self._warn_if_over()
                    break
                count = max(1, 2 * count)

    def _rest_idle(self) -> None:
        idle_since, rested = time.monotonic() - self._rest_after, []
        while self._last_used and next(iter(self._last_used.values())) < idle_since:
            stream = next(iter(self._last_used))
            self.forget(stream)  # a call that still needs its learner touches it again when it is done
            if stream.can_rest:
                rested.append(stream.rest())
            stream.close_journal()
        if rested:
            asyncio.gather(*rested).add_done_callback(lambda _: self.workers.writing.submit(release_freed))

    def _warn_if_over(self) -> None:
        if self.memory.used > self.memory.limit and time.monotonic() > self._next_warning:
            self._next_warning = time.monotonic() + WARNING_SECONDS
            log.warning(
                "the service holds %d MB of its %d (memory_mb), and no further stream can rest",
                self.memory.used // MB,
                self.memory.limit // MB,
            )
