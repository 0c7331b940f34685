"""SAWTOOTH's stability test, on the count of correct answers in each era."""

import math

from streamtar.core.averages import RunningAverage

Z = 2.326  # standard deviations, for one side of 99%


class Eras:
    """Judges each `size` events together, and pauses learning after `patience` stable eras in a row."""

    def __init__(self, size: int, patience: int | None) -> None:
        self.size, self.patience = size, patience
        self.left, self._correct = size, 0  # of the current era: the events still to come, and the correct answers
        self._usual = RunningAverage()  # correct answers an era, since the last instability
        self._settled = 0  # eras that have ended since learning last resumed

    @property
    def learning(self) -> bool:
        """False during a pause. The era in which learning resumes does not count as a stable one."""
        return self.patience is None or self._settled <= self.patience

    def resume(self) -> None:
        """Learn for the rest of this era, and until `patience` more have been stable."""
        self._settled = 0

    def record(self, events: int, correct: int) -> bool:
        """Count answers, at most as many as are `left`. True if they end an era that was unstable."""
        self.left -= events
        self._correct += correct
        if self.left:
            return False
        score, self.left, self._correct = self._correct, self.size, 0
        unstable = self._usual.value - score > Z * math.sqrt(score * (1 - score / self.size))
        if unstable:
            self._usual = RunningAverage()
            self.resume()
        else:
            self._usual.update(score)
            self._settled += 1
        return unstable
