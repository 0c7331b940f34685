"""The thread that owns a stream's learner, and follows its journal."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from streamtar import TreatmentLearner
from streamtar_service.config import MB
from streamtar_service.errors import StoreError, log_fault
from streamtar_service.store.records import Record

MAX_LAG = 8 * MB  # a question waits for what is not yet learned, so keep that to tens of milliseconds

Result = TypeVar("Result")


class Follower:
    """Learns journalled records, and runs other jobs on the learner, on one thread.

    Jobs run in order, so each sees every record that was handed over before it.
    """

    def __init__(self, learner: TreatmentLearner) -> None:
        self.failed = False
        self._learner = learner
        self._thread = ThreadPoolExecutor(1, "streamtar-learn")
        self._backlog: deque[tuple[Future[None], int]] = deque()
        self._lag = 0

    def run(self, job: Callable[[TreatmentLearner], Result]) -> Future[Result]:
        """Queue a job on the learner. Its future fails with `StoreError` if learning has failed."""

        def checked() -> Result:
            self.check()
            return job(self._learner)

        return self._thread.submit(checked)

    def follow(self, record: Record, weight: int) -> None:
        """Queue a record that is on disk. Its `weight` counts toward the lag until it is learned."""
        self._backlog.append((self._thread.submit(self._apply, record), weight))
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

    def close(self) -> None:
        """Wait for the queued jobs, and end the thread."""
        self._thread.shutdown()

    def _apply(self, record: Record) -> None:
        if self.failed:
            return
        try:
            self._learner = record.apply(self._learner)
        except Exception as error:  # a half-changed learner must be neither asked nor saved
            self.failed = True
            log_fault("learning", error)
