"""The data directory: one process's lock, and a subdirectory for each stream."""

import asyncio
import fcntl
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

from streamtar.core.settings import Settings
from streamtar.errors import LimitError, suggest
from streamtar_service.config import Config
from streamtar_service.contract import NAME
from streamtar_service.errors import DamagedError, NotFoundError, StoreError, log_damage, log_fault
from streamtar_service.store.files import sync_directory, writing
from streamtar_service.store.journal import Journal
from streamtar_service.store.memory import release_freed
from streamtar_service.store.residents import Residents
from streamtar_service.store.stream import OpenStream

STREAMS = "streams"  # the subdirectory that holds them
ASIDE = ".aside-"  # a stream is built and dismantled under this prefix, so that it comes and goes in one step
TIDY_SECONDS = 60  # how often slow streams are considered for a snapshot, which keeps a restart short
CLOSED_AT_ONCE = 8  # at a stop; most of the wait is for the disk


class Store:
    """Every stream in a data directory, by name. Only the event loop uses it."""

    def __init__(self, config: Config) -> None:
        """Lock the directory and recover every stream. This blocks."""
        self.streams: dict[str, OpenStream] = {}
        self.residents = Residents(config)
        self._unopened: dict[str, str] = {}  # for each stream that could not be recovered, the cause
        self._config = config
        self._root = config.data_dir / STREAMS
        self._changing = asyncio.Lock()
        try:
            config.data_dir.mkdir(parents=True, exist_ok=True)
            with ExitStack() as undo:
                self._lock = undo.enter_context((config.data_dir / "lock").open("a"))
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # a kill releases it too
                self._recover()
                undo.pop_all()
        except BlockingIOError:
            raise StoreError(f"another process is using the data directory {config.data_dir}") from None
        except OSError as error:
            raise StoreError(f"cannot open the data directory {config.data_dir}: {error}") from None

    def _recover(self) -> None:
        self._root.mkdir(mode=0o700, exist_ok=True)  # it holds raw events
        sync_directory(self._config.data_dir)
        for directory in sorted(self._root.iterdir()):
            if directory.name.startswith(ASIDE):
                shutil.rmtree(directory, ignore_errors=True)
            elif NAME.fullmatch(directory.name) and (stream := self._open(directory)):
                self.residents.memory.measure()
                if self.residents.memory.is_short:
                    stream.handle.rest_now()
                    release_freed()
                self._admit(stream)

    def _open(self, directory: Path) -> OpenStream | None:
        """Recover a stream. If that fails, however it does, set the stream apart and return None."""
        try:
            return OpenStream(directory, self._config, self.residents)
        except StoreError as error:
            cause = str(error)
        except Exception as error:
            log_fault(f"opening stream {directory.name}", error)
            cause = f"cannot open {directory}: {type(error).__name__}"
        self._unopened[directory.name] = cause
        log_damage(directory.name, cause)
        return None

    def _admit(self, stream: OpenStream) -> None:
        self.streams[stream.name] = stream
        self.residents.touch(stream.handle)

    @property
    def damaged(self) -> dict[str, str]:
        """The streams that cannot be served, each with the cause. Any thread may read it."""
        return self._unopened | {name: stream.damage for name, stream in self.streams.copy().items() if stream.damage}

    def __contains__(self, name: str) -> bool:
        """Whether the name is taken, if only by a damaged stream."""
        return name in self.streams or name in self._unopened

    def __getitem__(self, name: str) -> OpenStream:
        if name not in self:
            raise NotFoundError(f"there is no stream {name!r}{suggest(name, self.streams)}")
        if cause := self._unopened.get(name) or self.streams[name].damage:
            raise DamagedError(cause)
        return self.streams[name]

    async def ensure(self, name: str, settings: Settings) -> tuple[OpenStream, bool]:
        """The stream of that name, and whether it had to be created. An older one keeps its own settings."""
        async with self._changing:
            if name in self:
                return self[name], False
            if len(self.streams) + len(self._unopened) >= (maximum := self._config.max_streams):
                raise LimitError(
                    f"the service has its limit of {maximum} streams (max_streams)",
                    limit="max_streams",
                    maximum=maximum,
                )
            self._admit(await asyncio.to_thread(self._create, name, settings))
            return self.streams[name], True

    async def delete(self, name: str) -> None:
        """Remove a stream's files, also if it is damaged. If the disk refuses, the stream stays as it was."""
        async with self._changing:
            if self._unopened.pop(name, None) is None:
                stream = self.streams.pop(name, None) or self[name]
                await stream.close(save=False)
            try:
                await asyncio.to_thread(self._remove, self._root / name)
            finally:
                if (self._root / name).exists() and (kept := await asyncio.to_thread(self._open, self._root / name)):
                    self._admit(kept)

    async def maintain(self) -> None:
        """Do the store's periodic work, until cancelled."""
        await asyncio.gather(self.residents.keep_within_budget(), self._make_rounds())

    async def _make_rounds(self) -> None:
        """Visit each stream in turn, so that periodic work wakes at most one at a time."""
        while True:
            await asyncio.sleep(TIDY_SECONDS)
            for name, cause in self.damaged.items():
                log_damage(name, cause)
            for stream in list(self.streams.values()):
                await stream.tidy()

    async def close(self) -> None:
        """Finish what is queued, snapshot every stream, and release the directory."""

        async def close_some(streams: Iterator[OpenStream]) -> None:
            for stream in streams:
                await stream.close(save=True)

        async with self._changing:
            remaining = iter(list(self.streams.values()))
            await asyncio.gather(*(close_some(remaining) for _ in range(CLOSED_AT_ONCE)))
        self._lock.close()

    def _create(self, name: str, settings: Settings) -> OpenStream:
        directory = self._aside()
        try:
            with writing():
                directory.mkdir()
                Journal.create(directory, settings)
                sync_directory(directory)
                directory = directory.rename(self._root / name)
                sync_directory(self._root)
            return OpenStream(directory, self._config, self.residents)
        except BaseException:
            self._remove(directory)
            raise

    def _remove(self, directory: Path) -> None:
        with writing():
            if directory.is_symlink() or directory.is_file():  # it stands where a stream's directory should
                directory.unlink()
            elif directory.exists():
                aside = directory.rename(self._aside())
                sync_directory(self._root)
                shutil.rmtree(aside)

    def _aside(self) -> Path:
        return self._root / f"{ASIDE}{uuid4().hex}"
