"""Batches that have been read, and wait in memory until their sender says to learn them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from streamtar_service.api.admission import too_many_bytes
from streamtar_service.errors import NotFoundError
from streamtar_service.store.posts import Post
from streamtar_service.store.stream import OpenStream

STAGED_SECONDS = 600  # after a stream's last staged batch, when all of its are dropped; time enough to send another
ENTRY_BYTES = 16 * 1024  # what a batch counts for besides its columns, so that their number is bounded too


@dataclass(slots=True)
class _Entry:
    post: Post | None  # None once it is learned; the entry stays, so that the call to learn it can be retried
    size: int


class Stage:
    """Every stream's staged batches, by id, within `max_bytes` in all. Only the event loop uses it."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._entries: dict[tuple[OpenStream, str], _Entry] = {}  # by stream and id
        self._expiries: dict[str, asyncio.TimerHandle] = {}  # by stream

    @property
    def is_crowded(self) -> bool:
        """Whether half of the room is taken, so that senders should have their batches learned."""
        return 2 * self._bytes > self._max_bytes

    def put(self, stream: OpenStream, batch: str, post: Post, size: int) -> None:
        """Hold a post of `size` bytes, in place of any other of that id. Raises `BusyError` if there is no room."""
        self.drop(stream, batch)
        if self.is_crowded and self._bytes + size > self._max_bytes:
            raise too_many_bytes()
        name = stream.name
        self._entries[stream, batch] = _Entry(post, ENTRY_BYTES + size)
        if earlier := self._expiries.get(name):
            earlier.cancel()
        self._expiries[name] = asyncio.get_running_loop().call_later(STAGED_SECONDS, self.forget, name)

    async def learn(self, stream: OpenStream, batches: Sequence[str]) -> None:
        """Post these batches in order or, if one is not held, none of them."""
        for batch in batches:
            if (stream, batch) not in self._entries:
                raise NotFoundError(f"no batch {batch!r} is staged, or it has expired; stage it again")
        entries = [self._entries[stream, batch] for batch in batches]
        await asyncio.gather(*(stream.post(entry.post) for entry in entries if entry.post))
        for entry in entries:
            entry.post, entry.size = None, ENTRY_BYTES

    def drop(self, stream: OpenStream, batch: str) -> None:
        """Forget a batch, if it is held."""
        self._entries.pop((stream, batch), None)

    def forget(self, name: str) -> None:
        """Forget every batch of the stream of that name."""
        self._entries = {key: entry for key, entry in self._entries.items() if key[0].name != name}
        if expiry := self._expiries.pop(name, None):
            expiry.cancel()

    @property
    def _bytes(self) -> int:
        return sum(entry.size for entry in self._entries.values())
