"""The owner of a stream's learner, which follows its journal."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import TypeVar

from streamtar import TreatmentLearner
from streamtar_service.config import MB
from streamtar_service.errors import StoreError, log_fault
from streamtar_service.store.records import Record
from streamtar_service.store.workers import SerialQueue

MAX_LAG = 8 * MB  # a question waits for what is not yet learned, so keep that to tens of milliseconds

Result = TypeVar("Result")


class Follower:
    """Learns journalled records, and runs other jobs on the learner, one at a time.

    Jobs run in order, so each sees every record that was handed over before it. Any thread may `run` one; the other
    methods are for the stream's writer.
    """

    def __init__(self, pool: Executor) -> None:
        self.failed = False
        self._learner: TreatmentLearner | None = None  # None while the stream rests
        self._queue = SerialQueue(pool)
        self._backlog: deque[tuple[Future[None], int]] = deque()
        self._lag = 0

    def wake(self, learner: TreatmentLearner) -> None:
        """Follow on from a learner that has every record so far."""
        self._learner = learner

    def rest(self) -> None:
        """Drop the learner, and the records that it has yet to learn: they are all on disk."""
        for learned, _ in reversed(self._backlog):  # the newest first, so that none is learned after a gap
            learned.cancel()
        self._queue.submit(lambda: None).result()
        self._backlog.clear()
        self._learner, self._lag = None, 0

    def run(self, job: Callable[[TreatmentLearner], Result]) -> Future[Result]:
        """Queue a job on the learner, which must be awake. It fails with `StoreError` if learning has failed."""

        def checked() -> Result:
            self.check()
            assert self._learner is not None
            return job(self._learner)

        return self._queue.submit(checked)

    def follow(self, record: Record, weight: int) -> None:
        """Queue a record that is on disk, unless resting. Its `weight` counts toward the lag until it is learned."""
        if self._learner is not None:
            self._backlog.append((self._queue.submit(lambda: self._apply(record)), weight))
            self._lag += weight

    def wait_for_room(self) -> None:
        """Hold the writer back while learning lags."""
        while self._backlog and (self._lag > MAX_LAG or self._backlog[0][0].done()):
            learned, weight = self._backlog.popleft()
            learned.result()
            self._lag -= weight
        self.check()

    def check(self) -> None:
        """Raise `StoreError` if learning has failed."""
        if self.failed:
            raise StoreError("learning failed on this stream; its events are on disk, so restart the service")

    def _apply(self, record: Record) -> None:
        if self.failed or self._learner is None:
            return
        try:
            self._learner = record.apply(self._learner)
        except Exception as error:  # a half-changed learner must be neither asked nor saved
            self.failed = True
            log_fault("learning", error)
