"""Each stream's ledger, read once and then kept in memory, also while the stream rests."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

from streamtar_service.store.directory import Store
from streamtar_service.store.ledger import Ledger, read_ledger, write_ledger
from streamtar_service.store.stream import OpenStream


class Ledgers:
    """A change is on disk before anyone sees it. A stream that is deleted takes its ledger with it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: WeakKeyDictionary[OpenStream, Ledger] = WeakKeyDictionary()
        self._changing = asyncio.Lock()

    def known(self) -> list[tuple[OpenStream, Ledger]]:
        """The streams whose ledgers have been read, as all are soon after a start. Any thread may ask."""
        streams = list(self._store.streams.values())
        return [(stream, ledger) for stream in streams if (ledger := self._known.get(stream))]

    async def of(self, stream: OpenStream) -> Ledger:
        """A stream's ledger. This never wakes the stream."""
        if stream not in self._known:
            self._known.setdefault(stream, await stream.with_directory(read_ledger))
            await self.erase_ignored(stream)  # a crash may have come between the two
        return self._known[stream]

    async def erase_ignored(self, stream: OpenStream) -> None:
        """Remove the causes that name a field which the stream now ignores."""
        detector = (await self.of(stream)).detector
        if self._changing.locked() or detector != detector.without(stream.settings.ignore):
            await self.change(stream, lambda ledger: ledger)

    async def change(self, stream: OpenStream, edit: Callable[[Ledger], Ledger]) -> None:
        """Replace a stream's ledger with what `edit` makes of it. If that cannot be written, nothing changes."""
        await self.of(stream)
        async with self._changing:
            ledger = edit(self._known[stream])
            # A check that began before a field was ignored may still have named it.
            ledger = replace(ledger, detector=ledger.detector.without(stream.settings.ignore))
            await stream.with_directory(lambda directory: write_ledger(directory, ledger))
            self._known[stream] = ledger
