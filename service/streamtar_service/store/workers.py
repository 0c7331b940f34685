"""The threads that all streams share. Their number does not depend on the number of streams."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

WRITING_THREADS = 16  # they mostly wait for the disk, which syncs several files at once
LEARNING_THREADS = 4  # enough that a few slow streams do not hold up the rest

Result = TypeVar("Result")


class Workers:
    """Two pools. A writing job may wait for a learning job, but never the reverse, so they cannot deadlock."""

    def __init__(self) -> None:
        self.writing = ThreadPoolExecutor(WRITING_THREADS, "streamtar-write")
        self.learning = ThreadPoolExecutor(LEARNING_THREADS, "streamtar-learn")


class SerialQueue:
    """Runs jobs one at a time and in order, on a shared pool. Queues take turns, a job each."""

    def __init__(self, pool: Executor) -> None:
        self._pool = pool
        self._jobs: deque[tuple[Callable[[], Any], Future[Any]]] = deque()  # the first is running, or about to
        self._lock = threading.Lock()

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        """Queue a job. Any thread may call this."""
        future: Future[Result] = Future()
        with self._lock:
            self._jobs.append((job, future))
            if len(self._jobs) == 1:
                self._pool.submit(self._run_first)
        return future

    def _run_first(self) -> None:
        job, future = self._jobs[0]
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)
        with self._lock:
            self._jobs.popleft()
            if self._jobs:
                self._pool.submit(self._run_first)
