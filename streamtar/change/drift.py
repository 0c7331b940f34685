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
LATER_LESSON = 40 * ERA  # for fainter causes, and for interactions
BETWEEN_LESSONS = 2000 * ERA
SHORT_LIVED = 40 * ERA
WAITS = (0, 0, 200 * ERA, 600 * ERA)  # by how many probes in a row were short-lived; a lesson costs as much as 50 eras
STRIDE = 60 * ERA  # signals are computed this far ahead, since a change may make them void
MOST_ERAS, ERAS_CARRIED = 2048, 256
MOST_CHANGES = 256
SIGNALS: tuple[Literal["mean", "cause", "spread"], ...] = ("cause", "mean", "spread")  # the first wins a tie


def _no_signals() -> Floats:
    return np.empty((len(SIGNALS), 0))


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
    fitted: int = 0  # the ordinal at which the probe was fitted; 0 once a change has outdated it
    haste: int = 0  # how many probes in a row were short-lived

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
                self._start_afresh()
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
        closed = signals.shape[1] // ERA
        eras = signals[:, : closed * ERA].reshape(len(SIGNALS), closed, ERA).sum(axis=2) / np.sqrt(ERA)
        if alarm := self._detect(eras):
            read = (alarm[0] + 1) * ERA - carried
            self.seen += read
            treatment = self.probe.treatment.text if self.probe.treatment else None
            change = Drift(self.seen, write_time(events.times[read - 1]), SIGNALS[alarm[1]], treatment)
            self.changes = (*self.changes[1 - MOST_CHANGES :], change)
            self._restart()
            return True
        self.seen += len(events)
        self.open_era = signals[:, closed * ERA :].copy()
        return False

    def _detect(self, eras: Floats) -> tuple[int, int] | None:
        """The first era that raises an alarm, and its signal."""
        if not eras.size:
            return None
        if self.eras.shape[1] == MOST_ERAS:
            self.eras, self._detectors = self.eras[:, -ERAS_CARRIED:], []
        if not self._detectors:
            from river.drift import ADWIN  # it takes most of a second to import, and a short stream never needs it

            self._detectors = [ADWIN(clock=1) for _ in SIGNALS]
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
        probe = Probe.fit(settings, Batch.concat(self.lesson).compact(), thorough=not first)
        # A new probe starts with blind detectors, so a later lesson must find a clearly stronger cause.
        if first or not self.probe or abs(probe.effect) > 1.25 * abs(self.probe.effect):
            self.probe, self.fitted = probe, self.seen
            self._restart()
        self._schedule(0 if first and not (probe.treatment or self.haste) else BETWEEN_LESSONS, LATER_LESSON)

    def _start_afresh(self) -> None:
        """After a change. If probes keep failing at once, the stream has no regimes to learn, and lessons wait."""
        if self.fitted:
            self.haste = self.haste + 1 if self.seen - self.fitted < SHORT_LIVED else 0
            self.fitted = 0
            self._schedule(WAITS[min(self.haste, len(WAITS) - 1)], FIRST_LESSON)
        else:
            self._schedule(max(self.lesson_start - self.seen, 0), FIRST_LESSON)

    def _schedule(self, wait: int, size: int) -> None:
        self.lesson, self.lesson_start, self.lesson_size = [], self.seen + wait, size

    def _restart(self) -> None:
        self.eras, self._detectors, self.open_era = _no_signals(), [], _no_signals()
