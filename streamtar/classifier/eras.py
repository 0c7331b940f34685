"""SAWTOOTH's stability test, on the count of correct answers in each era."""

import math

from streamtar.core.averages import RunningAverage

Z = 2.326  # one side of 99%


class Eras:
    def __init__(self, size: int, patience: int | None) -> None:
        self.size, self.patience = size, patience
        self.left, self._correct = size, 0
        self._usual = RunningAverage()  # of the eras since the last instability

    @property
    def learning(self) -> bool:
        stable = self._usual.count - 1  # the first era had nothing to be compared with
        return self.patience is None or stable < self.patience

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
        else:
            self._usual.update(score)
        return unstable
