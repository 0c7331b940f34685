"""When a stream's learner is written to its snapshot, so that its journal stays short."""

import asyncio
from contextlib import suppress

from streamtar_service.config import MB, Config
from streamtar_service.errors import StoreError, log_fault
from streamtar_service.store.files import DRAFT, write_snapshot
from streamtar_service.store.handle import Handle

TIDY_SHARE = 1 / 16  # of `journal_mb`; below it, a replay is too short to be worth a snapshot
RETRY_SHARE = 1 / 4  # of `journal_mb`: what is journalled after a failed snapshot before the next try
JOURNAL_PER_SNAPSHOT = 4  # the journal may grow to this many times the snapshot, so a large one is rewritten less often


class Saver:
    """Snapshots one stream, and then trims its journal. Commits go on meanwhile, and a failure loses nothing."""

    def __init__(self, handle: Handle, config: Config) -> None:
        """Finish what a crash cut short. This blocks."""
        self.snapshots = 0
        self.saving: asyncio.Task[None] | None = None
        self._handle, self._writer = handle, handle.writer
        self._journal_limit = self._save_at = config.journal_mb * MB
        with suppress(OSError):
            (self._writer.directory / DRAFT).unlink()
        if self._writer.journal.unscrubbed:
            with suppress(StoreError):  # it is still `worth_tidying` then
                self._writer.erase()

    @property
    def is_due(self) -> bool:
        """Whether the journal is full."""
        return self._writer.weight > self._save_at

    @property
    def worth_tidying(self) -> bool:
        """Whether the journal has enough in it to matter, or the files hold something that is now ignored."""
        return self._writer.weight > self._journal_limit * TIDY_SHARE or bool(self._writer.journal.unscrubbed)

    def start(self) -> asyncio.Task[None]:
        """Begin a snapshot, unless one is under way. The task never fails."""
        self.saving = self.saving or asyncio.create_task(self._save())
        return self.saving

    async def _save(self) -> None:
        try:
            async with self._handle.residents.saving.turn():
                position, covered, size = await self._snapshot()
            await self._handle.write(lambda: self._writer.trim(position, covered))
            self._save_at = max(self._journal_limit, JOURNAL_PER_SNAPSHOT * size)
        except Exception as error:
            self._save_at = self._writer.weight + int(self._journal_limit * RETRY_SHARE)
            if not isinstance(error, StoreError):  # which was logged where it arose
                log_fault(f"saving stream {self._writer.directory.name}", error)
        finally:
            self.saving = None

    async def _snapshot(self) -> tuple[int, int, int]:
        """Write a snapshot, if anything has changed. Return its position, the weight that it covers, and its size."""
        handle, writer = self._handle, self._writer
        position, unsaved = await handle.run(lambda: (writer.position, writer.weight))
        if not unsaved:
            return position, 0, 0
        async with handle.kept_awake():
            position, covered, capture = await handle.write(writer.capture)
            state = await asyncio.wrap_future(capture)
        await asyncio.to_thread(write_snapshot, writer.directory, position, state)
        self.snapshots += 1
        return position, covered, len(state)
