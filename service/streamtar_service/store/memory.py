"""The service's memory budget. It goes by what the process really holds, so nothing escapes the count."""

import asyncio
import ctypes
import mmap
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pyarrow as pa

from streamtar_service.config import MB, Config

PROCESS_PAGES = Path("/proc/self/statm")  # Linux; its second number is the resident pages
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")  # in bytes, or the word "max"
# Streams rest once the process holds this share of the budget. The remainder is for parsing, searches and snapshots.
RESTING_SHARE = 0.65
CROWDED_SHARE = 0.8  # past this, those jobs run one at a time
USUAL_JOB_BYTES = 64 * MB  # to search, save or wake a stream: a few copies of a full sample
M_ARENA_MAX = -8  # an option of glibc's `mallopt`

_libc = ctypes.CDLL(None)


class Memory:
    """The budget, and how much of it is in use. Only the event loop changes it."""

    def __init__(self, config: Config) -> None:
        self.limit = config.memory_mb * MB
        with suppress(OSError, ValueError):  # there is no container, or it has no limit
            self.limit = min(self.limit, int(CONTAINER_LIMIT.read_text()))
        self.used = 0  # as of the last `measure`
        self.reserved = 0  # for running jobs, which may not have taken it yet

    def measure(self) -> None:
        """Bring `used` up to date. It stays 0 on a system that does not tell."""
        with suppress(FileNotFoundError):
            self.used = int(PROCESS_PAGES.read_bytes().split()[1]) * mmap.PAGESIZE

    @property
    def is_short(self) -> bool:
        """Whether streams should rest."""
        return self.used + self.reserved > RESTING_SHARE * self.limit

    def has_room(self, size: int) -> bool:
        """Whether a job that needs `size` bytes may run beside others."""
        self.measure()
        return self.used + self.reserved + size <= CROWDED_SHARE * self.limit


class Gate:
    """Lets up to `width` jobs of one kind run at once, in order of arrival, but only one while memory is crowded."""

    def __init__(self, memory: Memory, width: int) -> None:
        self._memory, self._width = memory, width
        self._running = 0
        self._line = asyncio.Lock()
        self._left = asyncio.Event()

    @asynccontextmanager
    async def turn(self, size: int = USUAL_JOB_BYTES) -> AsyncIterator[None]:
        """Wait for a turn. `size` is the memory that the job is expected to need."""
        async with self._line:
            while self._running and not (self._running < self._width and self._memory.has_room(size)):
                self._left.clear()
                await self._left.wait()
        self._running += 1
        self._memory.reserved += size
        try:
            yield
        finally:
            self._running -= 1
            self._memory.reserved -= size
            self._left.set()


def share_one_heap() -> None:
    """Make new threads allocate from one heap. With a heap each, glibc keeps much that they have freed."""
    with suppress(AttributeError):
        _libc.mallopt(M_ARENA_MAX, 1)


def release_freed() -> None:
    """Hand freed memory back to the system. The allocators would keep it, and it would go on counting as used."""
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError):  # only glibc has it, and only glibc needs it
        _libc.malloc_trim(0)
