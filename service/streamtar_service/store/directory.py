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
from streamtar_service.errors import NotFoundError, StoreError
from streamtar_service.store.files import sync_directory, writing
from streamtar_service.store.journal import Journal
from streamtar_service.store.stream import OpenStream

ASIDE = ".aside-"  # a stream is built and dismantled under this prefix, so that it comes and goes in one step
TIDY_SECONDS = 60  # how often slow streams are considered for a snapshot, which keeps a restart short
SAVED_AT_ONCE = 4  # at a stop; each holds its whole snapshot in memory


class Store:
    """Every stream in a data directory, by name. Only the event loop uses it."""

    def __init__(self, config: Config) -> None:
        """Lock the directory and recover every stream. This blocks, and refuses what it cannot read."""
        self.streams: dict[str, OpenStream] = {}
        self._config = config
        self._root = config.data_dir / "streams"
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
                shutil.rmtree(directory)
            elif NAME.fullmatch(directory.name):
                self.streams[directory.name] = OpenStream(directory, self._config)

    def __getitem__(self, name: str) -> OpenStream:
        if name not in self.streams:
            raise NotFoundError(f"there is no stream {name!r}{suggest(name, self.streams)}")
        return self.streams[name]

    async def ensure(self, name: str, settings: Settings) -> tuple[OpenStream, bool]:
        """The stream of that name, and whether it had to be created. An older one keeps its own settings."""
        async with self._changing:
            if name in self.streams:
                return self.streams[name], False
            if len(self.streams) >= self._config.max_streams:
                raise LimitError(f"the service has its limit of {self._config.max_streams} streams (max_streams)")
            self.streams[name] = await asyncio.to_thread(self._create, name, settings)
            return self.streams[name], True

    async def delete(self, name: str) -> None:
        """Close a stream and remove its files. If the disk refuses, the stream stays as it was."""
        async with self._changing:
            stream = self[name]
            del self.streams[name]
            await stream.close(save=False)
            try:
                await asyncio.to_thread(self._remove, self._root / name)
            finally:
                if (self._root / name).exists():  # the disk refused, so the stream lives on
                    self.streams[name] = await asyncio.to_thread(OpenStream, self._root / name, self._config)

    async def keep_tidy(self) -> None:
        """Snapshot slow streams from time to time, until cancelled."""
        while True:
            await asyncio.sleep(TIDY_SECONDS)
            for stream in list(self.streams.values()):
                await stream.tidy()

    async def close(self) -> None:
        """Finish what is queued, snapshot every stream, and release the directory."""

        async def close_some(streams: Iterator[OpenStream]) -> None:
            for stream in streams:
                await stream.close(save=True)

        async with self._changing:
            remaining = iter(list(self.streams.values()))
            await asyncio.gather(*(close_some(remaining) for _ in range(SAVED_AT_ONCE)))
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
            return OpenStream(directory, self._config)
        except BaseException:
            self._remove(directory)
            raise

    def _remove(self, directory: Path) -> None:
        with writing():
            if directory.exists():
                aside = directory.rename(self._aside())
                sync_directory(self._root)
                shutil.rmtree(aside)

    def _aside(self) -> Path:
        return self._root / f"{ASIDE}{uuid4().hex}"
