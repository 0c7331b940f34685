"""A frozen picture of what is usual: the outcome's level and spread, and the effect of the top treatment."""

from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats, Mask, kernel
from streamtar.core.columns import Batch
from streamtar.core.goals import bore
from streamtar.core.settings import Settings
from streamtar.drift.top_rule import top_rule
from streamtar.history.pinned import Pinned
from streamtar.summary.extremes import Extremes

CLIP = 3.0  # standard deviations: a skewed outcome's tail is no change


@dataclass(frozen=True, slots=True)
class Probe:
    lows: Floats
    highs: Floats
    mean: float  # of up
    deviation: float
    treatment: Pinned | None
    share: float
    effect: float  # the correlation between up and the treatment

    @classmethod
    def fit(cls, settings: Settings, lesson: Batch, old: "Probe | None", thorough: bool) -> "Probe":
        """Unless `thorough`, the old probe's treatment is kept for as long as it holds."""
        lows, highs = Extremes.of(lesson.outcomes).winsorized_range(len(lesson))
        slack = np.where(lows == highs, np.abs(lows) + 1, 0)  # a goal that never varied may yet
        lows, highs = lows - slack, highs + slack
        up = bore(tuple(settings.goals.values()), lesson.outcomes, lows, highs)
        mean, deviation = float(up.mean()), max(float(up.std()), 1e-9)

        def watching(treatment: Pinned | None) -> "Probe":
            inside = treatment.mask(lesson) if treatment else np.zeros(len(lesson), bool)
            if not 0 < (share := float(inside.mean())) < 1:
                return cls(lows, highs, mean, deviation, None, 0.0, 0.0)
            effect = float((up[inside].mean() - mean) / deviation * np.sqrt(share / (1 - share)))
            return cls(lows, highs, mean, deviation, treatment, share, effect)

        if old and not thorough and (kept := watching(old.treatment)).effect * old.effect > old.effect**2 / 2:
            return kept
        return watching(top_rule(lesson.compact(), up, thorough))

    def signals(self, settings: Settings, events: Batch) -> Floats:
        """Three rows, for the cause, the mean and the spread. Each keeps its average while nothing changes."""
        up = bore(tuple(settings.goals.values()), events.outcomes, self.lows, self.highs)
        inside = self.treatment.mask(events) if self.treatment else np.zeros(len(up), bool)
        return _signals(up, inside, self.mean, self.deviation, self.share, self.effect)


@kernel
def _signals(up: Floats, inside: Mask, mean: float, deviation: float, share: float, effect: float) -> Floats:
    signals = np.empty((3, len(up)))
    scale = (share * (1 - share)) ** -0.5 if share else 0.0
    for row in range(len(up)):
        score, member = (up[row] - mean) / deviation, (inside[row] - share) * scale
        signals[0, row] = min(max(score * member, -CLIP), CLIP)
        signals[1, row] = min(max(score, -CLIP), CLIP)
        signals[2, row] = min((score - effect * member) ** 2, CLIP**2) * 0.5**0.5
    return signals
