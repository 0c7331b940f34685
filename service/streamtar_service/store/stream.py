"""One open stream, as the event loop sees it. Every wait here is for another thread."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TypeVar

from streamtar import TreatmentLearner, View
from streamtar.core.reports import WatchReport
from streamtar.core.settings import Settings, SettingsChange
from streamtar_service.config import Config
from streamtar_service.contract import Merged
from streamtar_service.errors import NotFoundError, StoreError
from streamtar_service.store.handle import Handle
from streamtar_service.store.intake import Committed, Intake
from streamtar_service.store.merging import Merger, has_marks
from streamtar_service.store.posts import Post
from streamtar_service.store.records import AddWatch, Unwatch
from streamtar_service.store.residents import Residents
from streamtar_service.store.retries import Key
from streamtar_service.store.saving import Saver
from streamtar_service.store.waiting import Waiting, WaitingPosts
from streamtar_service.store.writer import Writer

Result = TypeVar("Result")


class OpenStream:
    """Takes a stream's changes and gives views of it. A change returns once it is on disk.

    Its properties never wake it, and neither do posts and merges until a snapshot is due.
    """

    def __init__(self, directory: Path, config: Config, residents: Residents) -> None:
        """Recover a stream from its directory, or raise `StoreError`. This blocks."""
        self.name = directory.name
        self.commits = 0
        self._writer = Writer(directory, residents.workers.learning)
        self._intake, self._merger = Intake(self._writer, config), Merger(self._writer, config)
        self.handle = Handle(self._writer, residents)
        self._saver = Saver(self.handle, config)
        self._waiting = WaitingPosts()
        self._committing: asyncio.Task[None] | None = None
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
        return self._intake.skipped

    @property
    def duplicates(self) -> int:
        """How many batches without a key were taken for repeats, since the service started."""
        return self._intake.duplicates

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
        return self._writer.follower.failed

    @property
    def damage(self) -> str | None:
        """Why it could not wake, after which it refuses everything."""
        return self.handle.damage

    @property
    def awake(self) -> bool:
        """Whether its learner is in memory."""
        return self.handle.awake

    @property
    def wakes(self) -> int:
        """How often it was read back from disk, since the service started."""
        return self.handle.wakes

    @property
    def snapshots(self) -> int:
        """How many snapshots were written, since the service started."""
        return self._saver.snapshots

    async def view(self) -> View:
        """An immutable picture that includes every change acknowledged so far. This wakes the stream."""
        self._require_open()
        async with self.handle.kept_awake():
            return await asyncio.wrap_future(self._writer.follower.run(TreatmentLearner.view))

    def post(self, post: Post) -> asyncio.Future[Committed]:
        """Queue events. Those that arrive during one commit share the next."""
        self._require_open()
        reply = self._waiting.add(post)
        self._committing = self._committing or asyncio.create_task(self._commit_waiting())
        return reply

    async def merge(self, summary: bytes, other: TreatmentLearner, key: Key) -> Merged:
        """Merge in a summary: its bytes, and the learner that they hold. The same bytes count once."""
        return await self._take_in(other, lambda: self._merger.merge(summary, other, key))

    async def put_shard(self, shard: str, summary: bytes, other: TreatmentLearner) -> Merged:
        """Hold a summary in place of the last one of that id: its bytes, and the learner that they hold."""
        return await self._take_in(other, lambda: self._merger.put_shard(shard, summary, other))

    async def remove_shard(self, shard: str) -> None:
        """Remove a shard, or raise `NotFoundError`."""
        await self._change(lambda: self._merger.remove_shard(shard))

    async def reconfigure(self, change: SettingsChange) -> None:
        """Change its settings, and return once no file holds anything of the fields that they ignore."""
        await self._change(lambda: self._writer.reconfigure(change))
        journal = self._writer.journal
        if self._saver.saving:  # it may have begun before the change
            await asyncio.wait([self._saver.saving])
        if journal.unscrubbed:
            self._require_open()
            await asyncio.shield(self._saver.start())
        if journal.unscrubbed:
            raise StoreError("the settings have changed, but the files could not be rewritten yet; send this again")

    async def watch(self, record: AddWatch) -> tuple[WatchReport, bool]:
        """Pin a treatment. Return its report, and whether it is new."""
        self._require_open()
        async with self.handle.kept_awake():
            return await self._change(lambda: self._writer.watch(record))

    async def unwatch(self, record: Unwatch) -> None:
        """Remove a watch, or raise `NotFoundError`."""
        self._require_open()
        async with self.handle.kept_awake():
            await self._change(lambda: self._writer.unwatch(record))

    async def with_directory(self, job: Callable[[Path], Result]) -> Result:
        """Run a job on the stream's directory, which is not deleted meanwhile. This never wakes the stream."""
        self._require_open()
        return await self.handle.run(lambda: job(self._writer.directory))

    async def tidy(self) -> None:
        """Snapshot a stream that is too slow to fill its journal soon, but has enough in it to matter."""
        if self._open and not self.damage and self._saver.worth_tidying:
            await asyncio.shield(self._saver.start())

    async def close(self, save: bool) -> None:
        """Finish what was queued. With `save`, leave a snapshot and an empty journal.

        A resting stream is left as it is, unless it has promised to keep no events.
        """
        self._open, self._stopping = False, save
        while task := self._committing or self._saver.saving:
            await task
        if save and not self.damage and (self.awake or not self.settings.sample_size):
            await self._saver.start()
            if not self.settings.sample_size and not self.damage:
                with suppress(StoreError):
                    await self.handle.write(self._writer.journal.scrub)
        await self.handle.release()

    def _require_open(self) -> None:
        if self._stopping:  # senders retry a 503, but drop their batch on a 404
            raise StoreError("the service is stopping")
        if not self._open:
            raise NotFoundError(f"stream {self.name!r} has been deleted")
        self.handle.require_whole()

    async def _change(self, job: Callable[[], Result]) -> Result:
        self._require_open()
        result = await self.handle.write(job)
        self._save_if_due()
        return result

    async def _take_in(self, other: TreatmentLearner, job: Callable[[], Merged]) -> Merged:
        self._require_open()
        async with self.handle.kept_awake() if has_marks(other) else nullcontext():
            return await self._change(job)

    async def _commit_waiting(self) -> None:
        while self._waiting:
            if self._saver.saving and not self.awake and self._saver.is_due:
                await asyncio.wait([self._saver.saving])  # no learner holds senders back, so the full journal must
            group, started = self._waiting.take_group(), time.monotonic()
            await self._commit(group)
            await self._waiting.linger(group, time.monotonic() - started)
        self._committing = None

    async def _commit(self, group: list[Waiting]) -> None:
        try:
            outcomes = await self.handle.write(lambda: self._intake.commit([post for post, _ in group]))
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
        if self._open and self._saver.is_due:
            self._saver.start()
