"""Notices when the outcome, or what drives it, changes.

As in SAWTOOTH, the monitor learns for a while and then only watches, era by era. It fits a probe on a lesson of
consecutive events, and river's ADWIN follows each of the probe's signals. Everything happens at fixed ordinals, so
neither batch sizes nor polling matter. Memory: one lesson, and a bounded list of eras and of changes.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from streamtar.arrays import Floats
from streamtar.change.probe import Probe
from streamtar.change.windows import write_time
from streamtar.columns import Batch
from streamtar.reports import Drift
from streamtar.settings import Settings

if TYPE_CHECKING:
    from river.drift import ADWIN

ERA = 150
FIRST_LESSON = 10 * ERA  # at the start and after a change: short, to be watching again soon
LATER_LESSON = 40 * ERA  # for fainter causes
BETWEEN_LESSONS = 2000 * ERA
# A lesson costs about as much as learning 30,000 events. A stream that never settles may have a few in a row,
# and after that one in so many events.
LESSONS_IN_A_ROW, EVENTS_A_LESSON = 4, 100_000
STRIDE = 60 * ERA  # signals are computed this far ahead, since a change may make them void
MOST_ERAS, ERAS_CARRIED = 2048, 256
MOST_CHANGES = 256
SIGNALS: tuple[Literal["mean", "cause", "spread"], ...] = ("mean", "cause", "spread")


@dataclass
class Monitor:
    seen: int = 0
    changes: tuple[Drift, ...] = ()
    probe: Probe | None = None
    eras: list[list[float]] = field(default_factory=list)  # the detectors' input so far, which is their stored form
    open_era: Floats = field(default_factory=lambda: np.empty((len(SIGNALS), 0)))
    lesson: list[Batch] = field(default_factory=list)
    lesson_start: int = 0
    lesson_size: int = FIRST_LESSON
    paid_up_to: int = 0  # the ordinal by which the lessons so far will have been earned

    def __post_init__(self) -> None:
        self._detectors: list[ADWIN] = []

    def observe(self, settings: Settings, events: Batch) -> None:
        done = 0
        while done < len(events):
            learning, lesson_end = self.seen >= self.lesson_start, self.lesson_start + self.lesson_size
            size = min(STRIDE, (lesson_end if learning else self.lesson_start) - self.seen)
            piece = events.take(slice(done, done + size))
            before, changed = self.seen, self._watch(settings, piece)
            done += self.seen - before
            if changed:
                self._schedule(self.seen, FIRST_LESSON)
            elif learning:
                self.lesson.append(piece)
                if self.seen == lesson_end:
                    self._learn(settings)

    def forget_lesson(self) -> None:
        """Drop the raw events gathered so far, and gather afresh."""
        if self.lesson:
            self._schedule(self.seen, self.lesson_size)

    def _watch(self, settings: Settings, events: Batch) -> bool:
        """Read events up to the first change, if there is one."""
        if not self.probe:
            self.seen += len(events)
            return False
        carried = self.open_era.shape[1]
        signals = np.concatenate([self.open_era, self.probe.signals(settings, events)], axis=1)
        closed = signals.shape[1] // ERA
        eras = signals[:, : closed * ERA].reshape(len(SIGNALS), closed, ERA).sum(axis=2) / np.sqrt(ERA)
        for at, era in enumerate(eras.T.tolist(), 1):
            if (moved := self._detect(era)) is not None:
                read = at * ERA - carried
                self.seen += read
                treatment = self.probe.treatment.text if self.probe.treatment else None
                change = Drift(self.seen, write_time(events.times[read - 1]), SIGNALS[moved], treatment)
                self.changes = (*self.changes[1 - MOST_CHANGES :], change)
                self._restart()
                return True
        self.seen += len(events)
        self.open_era = signals[:, closed * ERA :].copy()
        return False

    def _detect(self, era: list[float]) -> int | None:
        if len(self.eras) == MOST_ERAS:
            self.eras, self._detectors = self.eras[-ERAS_CARRIED:], []
        if not self._detectors:
            from river.drift import (
                ADWIN,
            )  # it takes most of a second to import, and a short stream never needs it

            self._detectors = [ADWIN(clock=1) for _ in SIGNALS]
            for earlier in self.eras:
                self._update(earlier)
        self.eras.append(era)
        return self._update(era)

    def _update(self, era: list[float]) -> int | None:
        moved = None
        for at, detector in enumerate(self._detectors):
            detector.update(era[at])
            if detector.drift_detected and (moved is None or SIGNALS[at] == "cause"):
                moved = at
        return moved

    def _learn(self, settings: Settings) -> None:
        probe, first = Probe.fit(settings, Batch.concat(self.lesson)), self.lesson_size == FIRST_LESSON
        # A new probe starts with blind detectors, so a later lesson must find a clearly stronger cause.
        if first or not self.probe or abs(probe.effect) > 1.25 * abs(self.probe.effect):
            self.probe = probe
            self._restart()
        self.paid_up_to = max(self.paid_up_to, self.seen) + EVENTS_A_LESSON
        self._schedule(self.seen + (0 if first and not probe.treatment else BETWEEN_LESSONS), LATER_LESSON)

    def _schedule(self, start: int, size: int) -> None:
        self.lesson, self.lesson_size = [], size
        self.lesson_start = max(start, self.paid_up_to - (LESSONS_IN_A_ROW - 1) * EVENTS_A_LESSON)

    def _restart(self) -> None:
        self.eras, self._detectors, self.open_era = [], [], self.open_era[:, :0]
