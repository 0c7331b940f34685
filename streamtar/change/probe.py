"""A frozen picture of what is usual: the outcome's level and spread, and the effect of the top treatment."""

from dataclasses import dataclass

import numpy as np

from streamtar.arrays import Floats, Mask, kernel
from streamtar.change.pinned import Pinned
from streamtar.columns import Batch
from streamtar.evidence import Evidence
from streamtar.goals import bore
from streamtar.query import Search
from streamtar.search.gain.discovery import Discovery
from streamtar.search.gain.proposals import Objective
from streamtar.settings import Settings
from streamtar.summary.summary import Summary

CLIP = 3.0  # standard deviations: a skewed outcome's tail is no change
ASK = Search(top=1, max_size=2)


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
    def fit(cls, settings: Settings, lesson: Batch) -> "Probe":
        keeping = settings.model_copy(update={"sample_size": len(lesson)})
        evidence = Evidence(Summary.empty(keeping).of_next(lesson, 0))
        lows, highs = evidence.extremes(tamed=True)
        slack = np.where(lows == highs, np.abs(lows) + 1, 0)  # a goal that never varied may yet
        lows, highs = lows - slack, highs + slack
        up = bore(evidence.goals, lesson.outcomes, lows, highs)
        mean, deviation = float(up.mean()), max(float(up.std()), 1e-9)
        scores, attributes, found = (up - mean) / deviation, evidence.attributes(ASK), []
        if attributes and np.ptp(up):
            # A cause that affects a minority skews the outcome its own way.
            targets = np.copysign(1, (scores * scores * scores).sum()) * scores
            aim = Objective.of(ASK, 2, len(lesson))
            discovery = Discovery(evidence.rows, evidence.weights, targets, attributes, ASK, aim, in_order=False)
            found = discovery.pick(discovery.ranked(width=2, retunings=0), 1, significant=True)
        if not found:
            return cls(lows, highs, mean, deviation, None, 0.0, 0.0)
        inside = evidence.mask(found[0].conditions)
        share = float(inside.mean())
        effect = float(scores[inside].sum() / len(lesson) / np.sqrt(share * (1 - share)))
        return cls(lows, highs, mean, deviation, Pinned.of(found[0].conditions, evidence.fields), share, effect)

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
