"""Shows each active stream to its detector, one stream at a time and within a share of one core."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from streamtar import View
from streamtar.incidents import Detector
from streamtar.incidents.detector import STEP_ROWS
from streamtar_service.errors import NotFoundError, StoreError, log_fault
from streamtar_service.incidents.ledgers import Ledgers
from streamtar_service.store.directory import Store
from streamtar_service.store.ledger import Ledger
from streamtar_service.store.stream import OpenStream

ROUND_SECONDS = 2  # between two rounds of the streams
TRICKLE_SECONDS = 30  # between looks at a stream with few new events, where only the time can make a check due
RESTING_SECONDS = 300  # between looks at one that must be read back from disk for it
MAX_NEWS_AGE = 86_400  # seconds; older events are a replay, and nobody is to be woken for them


@dataclass(frozen=True, slots=True)
class _Look:
    """A stream, when it was last looked at."""

    position: int
    events: int
    time: float


class Checker:
    """After each look it pauses for so long that looking takes `share` of the time. With 0, it never looks.

    A look makes one check at most, so a stream with a backlog holds up neither ingest nor the other streams.
    """

    def __init__(self, store: Store, ledgers: Ledgers, share: float, receivers: Sequence[str]) -> None:
        self.seconds, self.failures = 0.0, 0
        self._store, self._ledgers, self._share, self._receivers = store, ledgers, share, receivers
        self._looks: WeakKeyDictionary[OpenStream, _Look] = WeakKeyDictionary()

    async def run(self) -> None:
        """Make rounds until cancelled. The first only reads the ledgers, so that no check delays a delivery."""
        looking = False
        while True:
            for stream in list(self._store.streams.values()):
                await self._visit(stream, looking)
            looking = self._share > 0
            await asyncio.sleep(ROUND_SECONDS)

    async def _visit(self, stream: OpenStream, looking: bool) -> None:
        spent = self.seconds
        try:
            ledger = await self._ledgers.of(stream)
            if looking and self._is_due(stream, ledger):
                await self._look(stream, ledger)
        except (NotFoundError, StoreError):  # it was deleted, or the store has logged what is wrong
            pass
        except Exception as error:
            self.failures += 1
            log_fault(f"checking stream {stream.name}", error)
        if cost := self.seconds - spent:
            await asyncio.sleep(cost * (1 / self._share - 1))

    def _is_due(self, stream: OpenStream, ledger: Ledger) -> bool:
        last = self._looks.setdefault(stream, _Look(ledger.position, 0, time.monotonic()))
        if stream.position == last.position:
            return False
        wait = TRICKLE_SECONDS if 0 < stream.events - last.events < STEP_ROWS else 0
        return time.monotonic() - last.time >= (wait if stream.awake else RESTING_SECONDS)

    async def _look(self, stream: OpenStream, ledger: Ledger) -> None:
        look = self._looks[stream] = _Look(stream.position, stream.events, time.monotonic())
        was_awake, view = stream.awake, await stream.view()
        if not was_awake:  # otherwise the wait was for learning, which had to be done anyway
            self.seconds += time.monotonic() - look.time
        detector, verdicts = await asyncio.to_thread(self._examine, ledger.detector, view)
        if detector is ledger.detector and verdicts == ledger.verdicts:
            return
        if detector is not ledger.detector and detector.events != view.events:  # more checks may be due
            look = self._looks[stream] = replace(look, position=ledger.position)

        def updated(old: Ledger) -> Ledger:
            new = replace(old, detector=detector, position=look.position, verdicts=verdicts)
            return queued(new, self._receivers, time.time())

        try:
            await self._ledgers.change(stream, updated)
        except StoreError:
            self._looks[stream] = replace(
                look, position=ledger.position, events=look.events - 1
            )  # again, as for a trickle
            raise

    def _examine(self, detector: Detector, view: View) -> tuple[Detector, dict[str, str]]:
        began = time.thread_time()
        try:
            return detector.after(view, max_checks=1), {watch.id: watch.verdict for watch in view.watches()}
        finally:
            self.seconds += time.thread_time() - began


def queued(ledger: Ledger, receivers: Sequence[str], now: float) -> Ledger:
    """The ledger, owing each receiver the incidents that have opened or been resolved since it last did.

    One of long ago is no news, unless its opening was.
    """
    announced, news = {}, []
    for problem in ledger.detector.problems:
        seen, state = (problem.end.time, "resolved") if problem.end else (ledger.detector.now, "open")
        if problem.id in ledger.announced or now - seen <= MAX_NEWS_AGE:
            announced[problem.id] = state
            news += [problem.id] * (ledger.announced.get(problem.id) != state)
    owed = {
        receiver: [one for one in dict.fromkeys([*ledger.owed.get(receiver, ()), *news]) if one in announced]
        for receiver in receivers
    }
    return replace(ledger, announced=announced, owed=owed)
