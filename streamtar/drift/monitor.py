"""Notices when the outcome, or what drives it, changes.

As in SAWTOOTH, the monitor learns for a while and then only watches, era by era. It fits a reference model on a
reference window of consecutive events, and river's ADWIN follows each of that model's signals.
Guarantee: everything happens at fixed ordinals, so neither batch sizes nor polling matter.
Memory: one reference window, and bounded lists of eras and of changes.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.reports import Drift
from streamtar.core.settings import Settings
from streamtar.drift.reference import ReferenceModel
from streamtar.history.windows import write_time

if TYPE_CHECKING:
    from river.drift import ADWIN

ERA = 150  # events whose signals are summed into one input for the detectors, as in SAWTOOTH
SHORT_REFERENCE = 10 * ERA  # at the start and after a change, so that the monitor is soon watching again
LONG_REFERENCE = 40 * ERA  # later windows are long enough to show fainter causes, and interactions
REFIT_INTERVAL = 2000 * ERA  # events between long windows; rare, since the search holds up learning
MIN_REFIT_GAIN = 1.25  # a new model costs the detectors their history, so its effect must be this much stronger
MAX_STEP = 60 * ERA  # events whose signals are computed at once; a change wastes the work on those after it
MAX_ERAS = 2048  # bounds the stored state: the detectors then start again from the latest eras
CARRIED_ERAS = 256  # how many those are
MAX_CHANGES = 256  # bounds the stored state: older changes are forgotten
SIGNALS: tuple[Literal["mean", "cause", "spread"], ...] = ("cause", "mean", "spread")  # the first wins a tie


def _no_signals() -> Floats:
    return np.empty((len(SIGNALS), 0))


def _by_era(signals: Floats) -> Floats:
    """Each complete era's sums, scaled to the variance of one event's signal. Rows weigh as their counts, if given."""
    closed = signals.shape[1] // ERA
    eras = signals[:, : closed * ERA].reshape(len(signals), closed, ERA)
    if len(signals) > len(SIGNALS):
        eras = eras[:-1] * (eras[-1] / eras[-1].sum(axis=1, keepdims=True) * ERA)
    return np.asarray(eras.sum(axis=2) / np.sqrt(ERA))


@dataclass
class Monitor:
    """One stream's drift detection. Show it every event with `observe`, and read `changes`."""

    seen: int = 0  # rows so far; eras and reference windows are measured in rows
    changes: tuple[Drift, ...] = ()
    model: ReferenceModel | None = None  # None until the first reference window is full
    eras: Floats = field(default_factory=_no_signals)  # the detectors' input so far, from which they can be rebuilt
    open_era: Floats = field(default_factory=_no_signals)  # each event's signals since the last complete era
    reference: list[Batch] = field(default_factory=list)  # the events of the next reference window so far
    reference_start: int = 0  # the ordinal at which that window starts
    reference_size: int = SHORT_REFERENCE
    events: float = 0  # how many the rows so far stand for

    def __post_init__(self) -> None:
        self._detectors: list[ADWIN] = []  # one for each signal, built on first use

    def observe(self, settings: Settings, events: Batch) -> None:
        """Take in the stream's next events."""
        done = 0
        while done < len(events):
            gathering, reference_end = self.seen >= self.reference_start, self.reference_start + self.reference_size
            # A step ends where the reference window starts or ends, and where the detectors start again.
            to_boundary = (reference_end if gathering else self.reference_start) - self.seen
            to_renewal = (MAX_ERAS - self.eras.shape[1]) * ERA - self.open_era.shape[1]
            size = min(MAX_STEP, to_boundary, to_renewal if to_renewal > 0 else MAX_STEP)
            step = (events if gathering else self._watched(events)).take(slice(done, done + size))
            before, changed = self.seen, self._read_until_change(settings, step)
            done += self.seen - before
            if changed:
                self._schedule_reference(0, SHORT_REFERENCE)
            elif gathering:
                is_kept = self.seen < reference_end and done == len(events) > len(step)
                self.reference.append(step.detached() if is_kept else step)
                if self.seen == reference_end:
                    self._refit(settings)

    def forget_reference(self) -> None:
        """Drop the raw events gathered for the next reference window, and start that window again."""
        if self.reference:
            self._schedule_reference(0, self.reference_size)

    def _watched(self, events: Batch) -> Batch:
        """The events without the fields that the model does not look at."""
        return events.only(self.model.treatment.fields if self.model and self.model.treatment else ())

    def _read_until_change(self, settings: Settings, events: Batch) -> bool:
        """Advance `seen` to the first change among the events, or past them all. Return whether there was one."""
        if not self.model:
            self._advance(events, len(events))
            return False
        carried = self.open_era.shape[1]
        signals = self.model.signals(settings, events)
        signals = np.concatenate([self.open_era, signals], axis=1) if carried else signals
        eras = _by_era(signals)
        if alarm := self._detect(eras):
            era, signal = alarm
            read = (era + 1) * ERA - carried
            self._advance(events, read)
            treatment = self.model.treatment.text if self.model.treatment else None
            change = Drift(round(self.events), write_time(events.times[read - 1]), SIGNALS[signal], treatment)
            self.changes = (*self.changes[1 - MAX_CHANGES :], change)
            self._reset_detectors()
            return True
        self._advance(events, len(events))
        self.open_era = signals[:, eras.shape[1] * ERA :].copy()
        return False

    def _advance(self, events: Batch, rows: int) -> None:
        self.seen += rows
        if events.counts is None:
            self.events += rows
        else:  # one by one, so that the rounding is the same for any batch sizes
            self.events = float(np.append(self.events, events.counts[:rows]).cumsum()[-1])

    def _detect(self, eras: Floats) -> tuple[int, int] | None:
        """Feed eras to the detectors. Return the positions of the first era that raises an alarm, and of its signal."""
        if not eras.size:
            return None
        if self.eras.shape[1] == MAX_ERAS:
            self.eras, self._detectors = self.eras[:, -CARRIED_ERAS:], []
        if not self._detectors:
            from river.drift import ADWIN  # it takes most of a second to import, and a short stream never needs it

            self._detectors = [ADWIN(clock=1, min_window_length=2) for _ in SIGNALS]  # test after every era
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

    def _refit(self, settings: Settings) -> None:
        """Fit a model on the full reference window, adopt it if it is worth it, and schedule the next window."""
        short = self.reference_size == SHORT_REFERENCE
        window = Batch.concat(self.reference) if len(self.reference) > 1 else self.reference[0]
        model = ReferenceModel.fit(settings, window, self.model, thorough=not short)
        if self.model and self.changes and short and (cause := self.model.new_cause(settings, window, model)):
            self.changes = (*self.changes[:-1], replace(self.changes[-1], new_treatment=cause))
        if short or not self.model or abs(model.effect) > MIN_REFIT_GAIN * abs(self.model.effect):
            self.model = model
            self._reset_detectors()
            # Prime the detectors with the window's own eras, or they would miss a change just after it.
            # A short window has too few eras for that, so it counts twice.
            self.eras = np.tile(_by_era(model.signals(settings, window)), 2 if short else 1)
        # If a short window showed no cause, look at a long one straight away.
        self._schedule_reference(0 if short and not model.treatment else REFIT_INTERVAL, LONG_REFERENCE)

    def _schedule_reference(self, wait: int, size: int) -> None:
        self.reference, self.reference_start, self.reference_size = [], self.seen + wait, size

    def _reset_detectors(self) -> None:
        self.eras, self._detectors, self.open_era = _no_signals(), [], _no_signals()
