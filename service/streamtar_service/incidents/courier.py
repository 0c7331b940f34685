"""Sends one receiver what the ledgers owe it, until it has taken it. Nothing else waits for that."""

import asyncio
import time
from dataclasses import replace
from urllib.parse import urlsplit

import httpx

from streamtar.incidents.problems import FollowedProblem
from streamtar_service.contract import names_loopback
from streamtar_service.errors import NotFoundError, StoreError, log, log_fault
from streamtar_service.incidents.checker import MAX_NEWS_AGE
from streamtar_service.incidents.ledgers import Ledgers
from streamtar_service.incidents.receivers import Notice, Receiver
from streamtar_service.store.ledger import Ledger
from streamtar_service.store.stream import OpenStream

TIMEOUT_SECONDS = 10  # for a whole attempt
MIN_PAUSE, MAX_PAUSE = 1, 60  # seconds between rounds; they double while the receiver fails
REFUSALS = {400, 413, 422}  # of the message itself. Sending it again would only hold up the later ones.


class UndeliveredError(Exception):
    """An attempt failed, and a later one may not. The message never holds the address, which may be a secret."""


class Courier:
    """Delivers at least once: a notice stays owed until the receiver has answered, and that is on disk."""

    def __init__(self, receiver: Receiver, ledgers: Ledgers) -> None:
        self.receiver, self._ledgers = receiver, ledgers
        self.attempts = {"delivered": 0, "failed": 0, "refused": 0}
        self._next_refresh = 0.0
        self._taken: set[tuple[str, str, bool]] = set()  # delivered, but not yet struck off, as on a full disk

    @property
    def owed(self) -> int:
        """How many notices wait."""
        return sum(len(self._owed(ledger)) for _, ledger in self._ledgers.known())

    async def run(self, page: str) -> None:
        """Deliver until cancelled. `page` is the dashboard's address."""
        pause, by_proxy = MIN_PAUSE, not names_loopback(urlsplit(self.receiver.url).netloc.rpartition("@")[2])
        async with await asyncio.to_thread(httpx.AsyncClient, timeout=None, trust_env=by_proxy) as http:
            while True:
                await asyncio.sleep(pause)
                try:
                    await self._round(http, page)
                    pause = MIN_PAUSE
                    continue
                except UndeliveredError as error:
                    self.attempts["failed"] += 1
                    if pause == MIN_PAUSE:
                        log.warning("cannot deliver to the %s, and will keep trying: %s", self.receiver.name, error)
                except (NotFoundError, StoreError):  # the stream was deleted, or the store has logged what is wrong
                    pass
                except Exception as error:
                    log_fault(f"delivering to the {self.receiver.name}", error)
                pause = min(2 * pause, MAX_PAUSE)

    async def _round(self, http: httpx.AsyncClient, page: str) -> None:
        for stream, ledger in self._ledgers.known():
            for problem in self._owed(ledger):
                if (key := (stream.name, problem.id, bool(problem.end))) not in self._taken:
                    await self._post(http, Notice(stream.name, problem, page))
                    self._taken.add(key)
                await self._strike_off(stream, problem)
                self._taken.remove(key)
        if self.receiver.refresh_seconds and time.monotonic() >= self._next_refresh:
            for stream, ledger in self._ledgers.known():
                for problem in ledger.detector.problems:
                    if not problem.end and time.time() - ledger.detector.now <= MAX_NEWS_AGE:
                        await self._post(http, Notice(stream.name, problem, page))
            self._next_refresh = time.monotonic() + self.receiver.refresh_seconds

    def _owed(self, ledger: Ledger) -> list[FollowedProblem]:
        owed = ledger.owed.get(self.receiver.name)
        return [problem for problem in ledger.detector.problems if problem.id in owed] if owed else []

    async def _post(self, http: httpx.AsyncClient, notice: Notice) -> None:
        body, headers = self.receiver.request(notice, time.time())
        headers |= {"Content-Type": "application/json"}
        try:
            # As a stream, so that the reply's body, which may be of any length, is never read.
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                http.stream("POST", self.receiver.url, content=body, headers=headers) as response,
            ):
                status = response.status_code
        except (httpx.HTTPError, TimeoutError) as error:
            raise UndeliveredError(type(error).__name__) from None
        if status in REFUSALS:
            log.error(
                "the %s refused incident %s of %s: %d", self.receiver.name, notice.problem.id, notice.stream, status
            )
        elif not httpx.codes.is_success(status):
            raise UndeliveredError(f"it answered {status}")
        self.attempts["refused" if status in REFUSALS else "delivered"] += 1

    async def _strike_off(self, stream: OpenStream, sent: FollowedProblem) -> None:
        def without(ledger: Ledger) -> Ledger:
            # One that was resolved while its opening was on the way is still owed.
            left = [one.id for one in self._owed(ledger) if one.id != sent.id or one.end != sent.end]
            return replace(ledger, owed=ledger.owed | {self.receiver.name: left})

        await self._ledgers.change(stream, without)
