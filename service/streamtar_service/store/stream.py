"""One open stream, as the event loop sees it. Every wait here is for another thread."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from streamtar import TreatmentLearner, View
from streamtar.core.reports import WatchReport
from streamtar_service.config import MB, Config
from streamtar_service.contract import Accepted, Merged
from streamtar_service.errors import NotFoundError, StoreError, log_fault
from streamtar_service.store.files import DRAFT, write_snapshot
from streamtar_service.store.records import AddWatch, Unwatch
from streamtar_service.store.writer import Key, Post, Writer

MAX_GROUP = 128  # posts in one commit, which bounds how long the first of them waits
TIDY_SHARE = 1 / 16  # of `journal_mb`; below it, a replay is too short to be worth a snapshot
RETRY_SHARE = 1 / 4  # of `journal_mb`: what is journalled after a failed snapshot before the next try
JOURNAL_PER_SNAPSHOT = 4  # the journal may grow to this many times the snapshot, so a large one is rewritten less often

Result = TypeVar("Result")


class OpenStream:
    """Takes a stream's changes and gives views of it. A change returns once it is on disk."""

    def __init__(self, directory: Path, config: Config) -> None:
        """Recover a stream from its directory. This blocks."""
        self.name = directory.name
        self.commits = self.snapshots = 0
        self._directory = directory
        self._writer = Writer(directory, config)
        self.settings = self._writer.settings
        (directory / DRAFT).unlink(missing_ok=True)  # a crash cut it short
        self._follower = self._writer.follower
        self._thread = ThreadPoolExecutor(1, "streamtar-write")
        self._waiting: deque[tuple[Post, asyncio.Future[Accepted]]] = deque()
        self._committing: asyncio.Task[None] | None = None
        self._saving: asyncio.Task[None] | None = None
        self._journal_limit = self._save_at = config.journal_mb * MB
        self._open, self._stopping = True, False

    @property
    def events(self) -> int:
        """How many events were accepted or merged in, whether or not they are learned yet."""
        return self._writer.events

    @property
    def skipped(self) -> int:
        """How many rows were skipped since the service started."""
        return self._writer.skipped

    @property
    def position(self) -> int:
        """How many changes are on disk. A view that is asked for now includes them all."""
        return self._writer.position

    @property
    def unsaved_bytes(self) -> int:
        """The weight of the records that a restart would replay."""
        return self._writer.weight

    @property
    def failed(self) -> bool:
        """Whether learning has failed, so that the stream refuses everything until a restart."""
        return self._follower.failed

    async def view(self) -> View:
        """An immutable picture that includes every change acknowledged so far."""
        self._require_open()
        return await asyncio.wrap_future(self._follower.run(TreatmentLearner.view))

    def post(self, post: Post) -> asyncio.Future[Accepted]:
        """Queue events. Those that arrive during one commit share the next."""
        self._require_open()
        reply: asyncio.Future[Accepted] = asyncio.get_running_loop().create_future()
        self._waiting.append((post, reply))
        self._committing = self._committing or asyncio.create_task(self._commit_waiting())
        return reply

    async def merge(self, summary: bytes, other: TreatmentLearner, key: Key | None) -> Merged:
        """Merge in a summary: its bytes, and the learner that they hold. The same bytes count once."""
        return await self._change(lambda: self._writer.merge(summary, other, key))

    async def watch(self, record: AddWatch) -> tuple[WatchReport, bool]:
        """Pin a treatment. Return its report, and whether it is new."""
        return await self._change(lambda: self._writer.watch(record))

    async def unwatch(self, record: Unwatch) -> None:
        """Remove a watch, or raise `NotFoundError`."""
        await self._change(lambda: self._writer.unwatch(record))

    async def tidy(self) -> None:
        """Snapshot a stream that is too slow to fill its journal soon, but has enough in it to matter."""
        if self._open and self.unsaved_bytes > self._journal_limit * TIDY_SHARE:
            await asyncio.shield(self._start_saving())

    async def close(self, save: bool) -> None:
        """Finish what was queued. With `save`, leave a snapshot and an empty journal."""
        self._open, self._stopping = False, save
        while task := self._committing or self._saving:
            await task
        if save:
            await self._save()
        if save and not self.settings.sample_size:
            with suppress(StoreError):
                await self._write(self._writer.journal.scrub)
        await self._write(self._writer.journal.close)
        self._thread.shutdown(wait=False)
        await asyncio.to_thread(self._follower.close)

    def _require_open(self) -> None:
        if self._stopping:  # senders retry a 503, but drop their batch on a 404
            raise StoreError("the service is stopping")
        if not self._open:
            raise NotFoundError(f"stream {self.name!r} has been deleted")

    def _write(self, job: Callable[[], Result]) -> asyncio.Future[Result]:
        return asyncio.wrap_future(self._thread.submit(job))

    async def _change(self, job: Callable[[], Result]) -> Result:
        self._require_open()
        result = await self._write(job)
        self._save_if_due()
        return result

    async def _commit_waiting(self) -> None:
        while self._waiting:
            await self._commit([self._waiting.popleft() for _ in range(min(len(self._waiting), MAX_GROUP))])
        self._committing = None

    async def _commit(self, group: list[tuple[Post, asyncio.Future[Accepted]]]) -> None:
        try:
            outcomes = await self._write(lambda: self._writer.commit([post for post, _ in group]))
        except Exception as error:
            outcomes = [error for _ in group]
        for (_, reply), outcome in zip(group, outcomes, strict=True):
            if reply.cancelled():
                continue
            if isinstance(outcome, Exception):
                reply.set_exception(outcome)
            else:
                reply.set_result(outcome)
        self.commits += 1
        self._save_if_due()

    def _save_if_due(self) -> None:
        if self._open and self.unsaved_bytes > self._save_at:
            self._start_saving()

    def _start_saving(self) -> asyncio.Task[None]:
        self._saving = self._saving or asyncio.create_task(self._save())
        return self._saving

    async def _save(self) -> None:
        """Snapshot, then trim. Commits go on meanwhile, and a failure leaves the journal whole."""
        try:
            position, covered, capture = await self._write(self._writer.capture)
            state = await asyncio.wrap_future(capture)
            if state:
                await asyncio.to_thread(write_snapshot, self._directory, position, state)
                self.snapshots += 1
            await self._write(lambda: self._writer.trim(position, covered))
            self._save_at = max(self._journal_limit, JOURNAL_PER_SNAPSHOT * len(state))
        except Exception as error:
            self._save_at = self.unsaved_bytes + int(self._journal_limit * RETRY_SHARE)
            if not isinstance(error, StoreError):  # which was logged where it arose
                log_fault(f"saving stream {self.name}", error)
        finally:
            self._saving = None
