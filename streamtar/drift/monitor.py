"""Notices when the outcome, or what drives it, changes.

As in SAWTOOTH, the monitor learns for a while and then only watches, era by era. It fits a probe on a lesson of
consecutive events, and river's ADWIN follows each of the probe's signals. Everything happens at fixed ordinals, so
neither batch sizes nor polling matter. Memory: one lesson, and a bounded list of eras and of changes.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.reports import Drift
from streamtar.core.settings import Settings
from streamtar.drift.probe import Probe
from streamtar.history.windows import write_time

if TYPE_CHECKING:
    from river.drift import ADWIN

ERA = 150
FIRST_LESSON = 10 * ERA  # at the start and after a change: short, to be watching again soon
LATER_LESSON = 40 * ERA  # for fainter causes, and for interactions
BETWEEN_LESSONS = 2000 * ERA
STRIDE = 60 * ERA  # signals are computed this far ahead, since a change may make them void
MOST_ERAS, ERAS_CARRIED = 2048, 256
MOST_CHANGES = 256
SIGNALS: tuple[Literal["mean", "cause", "spread"], ...] = ("cause", "mean", "spread")  # the first wins a tie


def _no_signals() -> Floats:
    return np.empty((len(SIGNALS), 0))


def _by_era(signals: Floats) -> Floats:
    closed = signals.shape[1] // ERA
    return np.asarray(signals[:, : closed * ERA].reshape(len(SIGNALS), closed, ERA).sum(axis=2) / np.sqrt(ERA))


@dataclass
class Monitor:
    seen: int = 0
    changes: tuple[Drift, ...] = ()
    probe: Probe | None = None
    eras: Floats = field(default_factory=_no_signals)  # the detectors' input so far, which is their stored form
    open_era: Floats = field(default_factory=_no_signals)
    lesson: list[Batch] = field(default_factory=list)
    lesson_start: int = 0
    lesson_size: int = FIRST_LESSON

    def __post_init__(self) -> None:
        self._detectors: list[ADWIN] = []

    def observe(self, settings: Settings, events: Batch) -> None:
        done = 0
        while done < len(events):
            learning, lesson_end = self.seen >= self.lesson_start, self.lesson_start + self.lesson_size
            room = (MOST_ERAS - self.eras.shape[1]) * ERA - self.open_era.shape[1]  # before the detectors are renewed
            size = min(
                STRIDE, room if room > 0 else STRIDE, (lesson_end if learning else self.lesson_start) - self.seen
            )
            piece = events.take(slice(done, done + size))
            before, changed = self.seen, self._watch(settings, piece)
            done += self.seen - before
            if changed:
                self._schedule(0, FIRST_LESSON)
            elif learning:
                self.lesson.append(piece)
                if self.seen == lesson_end:
                    self._learn(settings)

    def forget_lesson(self) -> None:
        """Drop the raw events gathered so far, and gather afresh."""
        if self.lesson:
            self._schedule(0, self.lesson_size)

    def _watch(self, settings: Settings, events: Batch) -> bool:
        """Read events up to the first change, if there is one."""
        if not self.probe:
            self.seen += len(events)
            return False
        carried = self.open_era.shape[1]
        signals = np.concatenate([self.open_era, self.probe.signals(settings, events)], axis=1)
        eras = _by_era(signals)
        if alarm := self._detect(eras):
            read = (alarm[0] + 1) * ERA - carried
            self.seen += read
            treatment = self.probe.treatment.text if self.probe.treatment else None
            change = Drift(self.seen, write_time(events.times[read - 1]), SIGNALS[alarm[1]], treatment)
            self.changes = (*self.changes[1 - MOST_CHANGES :], change)
            self._restart()
            return True
        self.seen += len(events)
        self.open_era = signals[:, eras.shape[1] * ERA :].copy()
        return False

    def _detect(self, eras: Floats) -> tuple[int, int] | None:
        """The first era that raises an alarm, and its signal."""
        if not eras.size:
            return None
        if self.eras.shape[1] == MOST_ERAS:
            self.eras, self._detectors = self.eras[:, -ERAS_CARRIED:], []
        if not self._detectors:
            from river.drift import ADWIN  # it takes most of a second to import, and a short stream never needs it

            self._detectors = [ADWIN(clock=1, min_window_length=2) for _ in SIGNALS]
            for detector, earlier in zip(self._detectors, self.eras.tolist(), strict=True):
                for value in earlier:
                    detector.update(value)
        self.eras = np.concatenate([self.eras, eras], axis=1)
        alarms = []
        for signal, (detector, values) in enumerate(zip(self._detectors, eras.tolist(), strict=True)):
            for era, value in enumerate(values):
                detector.update(value)
                if detector.drift_detected:
                    alarms.append((era, signal))
                    break
        return min(alarms, default=None)

    def _learn(self, settings: Settings) -> None:
        first = self.lesson_size == FIRST_LESSON
        lesson = Batch.concat(self.lesson) if len(self.lesson) > 1 else self.lesson[0]
        probe = Probe.fit(settings, lesson, self.probe, thorough=not first)
        # A new probe's detectors have little history, so a later lesson must find a clearly stronger cause.
        if first or not self.probe or abs(probe.effect) > 1.25 * abs(self.probe.effect):
            self.probe = probe
            self._restart()
            # The lesson is that history, or a change just after it would go unseen. A short one counts twice.
            self.eras = np.tile(_by_era(probe.signals(settings, lesson)), 2 if first else 1)
        self._schedule(0 if first and not probe.treatment else BETWEEN_LESSONS, LATER_LESSON)

    def _schedule(self, wait: int, size: int) -> None:
        self.lesson, self.lesson_start, self.lesson_size = [], self.seen + wait, size

    def _restart(self) -> None:
        self.eras, self._detectors, self.open_era = _no_signals(), [], _no_signals()
