"""The event loop's hold on a stream's writer: the queue of its jobs, and whether its learner is in memory."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from streamtar_service.errors import DamagedError, log_damage
from streamtar_service.store.residents import Residents
from streamtar_service.store.workers import SerialQueue
from streamtar_service.store.writer import Writer

Result = TypeVar("Result")


class Handle:
    """Runs a writer's jobs in turn, and wakes its stream for those who need the learner. It is a `Resident`."""

    def __init__(self, writer: Writer, residents: Residents) -> None:
        self.writer, self.residents = writer, residents
        self.awake, self.wakes = True, 0
        self.damage: str | None = None  # why it could not wake, after which it refuses everything
        self._queue = SerialQueue(residents.workers.writing)
        self._users = 0  # the calls that need the learner now
        self._unused = asyncio.Event()  # set while there are none
        self._unused.set()
        self._waking = asyncio.Lock()

    def run(self, job: Callable[[], Result]) -> asyncio.Future[Result]:
        """Queue a job for the writer's turn."""
        return asyncio.wrap_future(self._queue.submit(job))

    def write(self, job: Callable[[], Result]) -> asyncio.Future[Result]:
        """As `run`, for a job that opens the journal."""
        self.require_whole()
        self.residents.touch_journal(self)
        return self.run(job)

    def require_whole(self) -> None:
        """Raise `DamagedError` if the stream could not wake."""
        if self.damage:
            raise DamagedError(self.damage)

    @asynccontextmanager
    async def kept_awake(self) -> AsyncIterator[None]:
        """Have the learner in memory, and keep it there meanwhile."""
        self._users += 1
        self._unused.clear()
        self.residents.touch(self)
        try:
            if not self.awake:
                await self._wake()
            yield
        finally:
            self.residents.touch(self)
            self._users -= 1
            if not self._users:
                self._unused.set()

    @property
    def can_rest(self) -> bool:
        """Whether it is awake, and no call needs its learner right now."""
        return self.awake and not self._users

    def rest(self) -> asyncio.Future[None]:
        """Drop the learner from memory. Nothing need be written, since the snapshot and journal hold it all."""
        self.awake = False
        return self.run(self.writer.follower.rest)

    def rest_now(self) -> None:
        """As `rest`, for a stream that nothing has used yet. This blocks."""
        self.awake = False
        self.writer.follower.rest()

    def close_journal(self) -> asyncio.Future[None]:
        """Close the stream's files, until its next change."""
        return self.run(self.writer.journal.close)

    async def release(self) -> None:
        """Give up the learner and the files, once no call needs them."""
        await self._unused.wait()
        await self.rest()
        await self.close_journal()
        self.residents.forget(self)

    async def _wake(self) -> None:
        async with self._waking:
            self.require_whole()
            if self.awake:
                return
            async with self.residents.waking.turn():
                await self.residents.make_room()
                try:
                    await self.run(self.writer.wake)
                except DamagedError as error:
                    self.damage = str(error)
                    log_damage(self.writer.directory.name, self.damage)
                    raise
            self.awake = True
            self.wakes += 1
