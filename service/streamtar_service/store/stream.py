"""One open stream, as the event loop sees it. Every wait here is for another thread."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext, suppress
from pathlib import Path
from typing import TypeVar

from streamtar import TreatmentLearner, View
from streamtar.core.reports import WatchReport
from streamtar.core.settings import Settings, SettingsChange
from streamtar_service.config import MB, Config
from streamtar_service.contract import Accepted, Merged
from streamtar_service.errors import DamagedError, NotFoundError, StoreError, log_damage, log_fault
from streamtar_service.store.files import DRAFT, write_snapshot
from streamtar_service.store.records import AddWatch, Unwatch
from streamtar_service.store.residents import Residents
from streamtar_service.store.workers import SerialQueue
from streamtar_service.store.writer import Key, Post, Writer, has_marks

MAX_GROUP = 128  # posts in one commit, which bounds how long the first of them waits
TIDY_SHARE = 1 / 16  # of `journal_mb`; below it, a replay is too short to be worth a snapshot
RETRY_SHARE = 1 / 4  # of `journal_mb`: what is journalled after a failed snapshot before the next try
JOURNAL_PER_SNAPSHOT = 4  # the journal may grow to this many times the snapshot, so a large one is rewritten less often

Result = TypeVar("Result")


class OpenStream:
    """Takes a stream's changes and gives views of it. A change returns once it is on disk.

    Its properties never wake it, and neither do posts and merges until a snapshot is due.
    """

    def __init__(self, directory: Path, config: Config, residents: Residents) -> None:
        """Recover a stream from its directory, or raise `StoreError`. This blocks."""
        self.name = directory.name
        self.commits = self.snapshots = self.wakes = 0
        self.awake = True
        self.damage: str | None = None  # why it could not wake, after which it refuses everything
        self._directory, self._residents = directory, residents
        self._writer = Writer(directory, config, residents.workers.learning)
        with suppress(OSError):
            (directory / DRAFT).unlink()  # a crash cut it short
        if self._writer.journal.unscrubbed:
            with suppress(StoreError):  # `tidy` tries again
                self._writer.erase()
        self._follower = self._writer.follower
        self._queue = SerialQueue(residents.workers.writing)
        self._users = 0  # the calls that need the learner now
        self._unused = asyncio.Event()  # set while there are none
        self._unused.set()
        self._waking = asyncio.Lock()
        self._waiting: deque[tuple[Post, asyncio.Future[Accepted]]] = deque()
        self._committing: asyncio.Task[None] | None = None
        self._saving: asyncio.Task[None] | None = None
        self._journal_limit = self._save_at = config.journal_mb * MB
        self._open, self._stopping = True, False

    @property
    def settings(self) -> Settings:
        """Its settings, with every change that is on disk."""
        return self._writer.settings

    @property
    def events(self) -> int:
        """How many events were accepted or merged in, whether or not they are learned yet."""
        return self._writer.events

    @property
    def skipped(self) -> int:
        """How many rows were skipped since the service started."""
        return self._writer.skipped

    @property
    def duplicates(self) -> int:
        """How many batches without a key were taken for repeats, since the service started."""
        return self._writer.duplicates

    @property
    def offsets(self) -> Mapping[str, int]:
        """For each source that a post has named, the offset to read next."""
        return self._writer.journal.offsets

    @property
    def shards(self) -> Mapping[str, int]:
        """How many events each shard holds, by its id."""
        return self._writer.holdings.shard_events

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

    @property
    def can_rest(self) -> bool:
        """Whether it is awake, and no call needs its learner right now."""
        return self.awake and not self._users

    async def view(self) -> View:
        """An immutable picture that includes every change acknowledged so far. This wakes the stream."""
        self._require_open()
        async with self._kept_awake():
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
        return await self._take_in(other, lambda: self._writer.merge(summary, other, key))

    async def put_shard(self, shard: str, summary: bytes, other: TreatmentLearner) -> Merged:
        """Hold a summary in place of the last one of that id: its bytes, and the learner that they hold."""
        return await self._take_in(other, lambda: self._writer.put_shard(shard, summary, other))

    async def remove_shard(self, shard: str) -> None:
        """Remove a shard, or raise `NotFoundError`."""
        await self._change(lambda: self._writer.remove_shard(shard))

    async def reconfigure(self, change: SettingsChange) -> None:
        """Change its settings, and return once no file holds anything of the fields that they ignore."""
        await self._change(lambda: self._writer.reconfigure(change))
        journal = self._writer.journal
        if self._saving:  # it may have begun before the change
            await asyncio.wait([self._saving])
        if journal.unscrubbed:
            self._require_open()
            await asyncio.shield(self._start_saving())
        if journal.unscrubbed:
            raise StoreError("the settings have changed, but the files could not be rewritten yet; send this again")

    async def watch(self, record: AddWatch) -> tuple[WatchReport, bool]:
        """Pin a treatment. Return its report, and whether it is new."""
        self._require_open()
        async with self._kept_awake():
            return await self._change(lambda: self._writer.watch(record))

    async def unwatch(self, record: Unwatch) -> None:
        """Remove a watch, or raise `NotFoundError`."""
        self._require_open()
        async with self._kept_awake():
            await self._change(lambda: self._writer.unwatch(record))

    async def with_directory(self, job: Callable[[Path], Result]) -> Result:
        """Run a job on the stream's directory, which is not deleted meanwhile. This never wakes the stream."""
        self._require_open()
        return await self._run(lambda: job(self._directory))

    async def tidy(self) -> None:
        """Snapshot a stream that is too slow to fill its journal soon, but has enough in it to matter."""
        is_due = self.unsaved_bytes > self._journal_limit * TIDY_SHARE or self._writer.journal.unscrubbed
        if self._open and not self.damage and is_due:
            await asyncio.shield(self._start_saving())

    def rest(self) -> asyncio.Future[None]:
        """Drop the learner from memory. Nothing need be written, since the snapshot and journal hold it all."""
        self.awake = False
        return self._run(self._follower.rest)

    def rest_now(self) -> None:
        """As `rest`, for a stream that nothing has used yet. This blocks."""
        self.awake = False
        self._follower.rest()

    def close_journal(self) -> asyncio.Future[None]:
        """Close the stream's files, until its next change."""
        return self._run(self._writer.journal.close)

    async def close(self, save: bool) -> None:
        """Finish what was queued. With `save`, leave a snapshot and an empty journal.

        A resting stream is left as it is, unless it has promised to keep no events.
        """
        self._open, self._stopping = False, save
        while task := self._committing or self._saving:
            await task
        if save and not self.damage and (self.awake or not self.settings.sample_size):
            await self._save()
            if not self.settings.sample_size and not self.damage:
                with suppress(StoreError):
                    await self._write(self._writer.journal.scrub)
        await self._unused.wait()
        await self.rest()
        await self.close_journal()
        self._residents.forget(self)

    def _require_open(self) -> None:
        if self._stopping:  # senders retry a 503, but drop their batch on a 404
            raise StoreError("the service is stopping")
        if not self._open:
            raise NotFoundError(f"stream {self.name!r} has been deleted")
        self._require_whole()

    def _require_whole(self) -> None:
        if self.damage:
            raise DamagedError(self.damage)

    @asynccontextmanager
    async def _kept_awake(self) -> AsyncIterator[None]:
        """Have the learner in memory, and keep it there meanwhile."""
        self._users += 1
        self._unused.clear()
        self._residents.touch(self)
        try:
            if not self.awake:
                await self._wake()
            yield
        finally:
            self._residents.touch(self)
            self._users -= 1
            if not self._users:
                self._unused.set()

    async def _wake(self) -> None:
        async with self._waking:
            self._require_whole()
            if self.awake:
                return
            async with self._residents.waking.turn():
                await self._residents.make_room()
                try:
                    await self._run(self._writer.wake)
                except DamagedError as error:
                    self.damage = str(error)
                    log_damage(self.name, self.damage)
                    raise
            self.awake = True
            self.wakes += 1

    def _run(self, job: Callable[[], Result]) -> asyncio.Future[Result]:
        """Queue a job for the writer."""
        return asyncio.wrap_future(self._queue.submit(job))

    def _write(self, job: Callable[[], Result]) -> asyncio.Future[Result]:
        """Queue a job for the writer that opens the journal."""
        self._require_whole()
        self._residents.touch_journal(self)
        return self._run(job)

    async def _change(self, job: Callable[[], Result]) -> Result:
        self._require_open()
        result = await self._write(job)
        self._save_if_due()
        return result

    async def _take_in(self, other: TreatmentLearner, job: Callable[[], Merged]) -> Merged:
        self._require_open()
        async with self._kept_awake() if has_marks(other) else nullcontext():
            return await self._change(job)

    async def _commit_waiting(self) -> None:
        while self._waiting:
            if self._saving and not self.awake and self.unsaved_bytes > self._save_at:
                await asyncio.wait([self._saving])  # no learner holds senders back, so the full journal must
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
            async with self._residents.saving.turn():
                position, covered, size = await self._snapshot()
            await self._write(lambda: self._writer.trim(position, covered))
            self._save_at = max(self._journal_limit, JOURNAL_PER_SNAPSHOT * size)
        except Exception as error:
            self._save_at = self.unsaved_bytes + int(self._journal_limit * RETRY_SHARE)
            if not isinstance(error, StoreError):  # which was logged where it arose
                log_fault(f"saving stream {self.name}", error)
        finally:
            self._saving = None

    async def _snapshot(self) -> tuple[int, int, int]:
        """Write a snapshot, if anything has changed. Return its position, the weight that it covers, and its size."""
        position, unsaved = await self._run(lambda: (self.position, self.unsaved_bytes))
        if not unsaved:
            return position, 0, 0
        async with self._kept_awake():
            position, covered, capture = await self._write(self._writer.capture)
            state = await asyncio.wrap_future(capture)
        await asyncio.to_thread(write_snapshot, self._directory, position, state)
        self.snapshots += 1
        return position, covered, len(state)
