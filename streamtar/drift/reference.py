"""The reference model: what is usual for a stream, fitted on a reference window and then held fixed."""

from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats, Mask, kernel
from streamtar.core.columns import Batch
from streamtar.core.goals import bore, with_finite
from streamtar.core.settings import Settings
from streamtar.drift.top_rule import top_rule
from streamtar.history.pinned import Pinned
from streamtar.summary.extremes import Extremes

CLIP = 3.0  # standard deviations at which signals are clipped, so that a skewed outcome's tail raises no alarm
MIN_DEVIATION = 1e-9  # lets an outcome that never varied be standardized
MIN_KEPT_EFFECT = 0.5  # a treatment that still has this share of its effect is kept, which saves a search
MIN_ADDED = 0.05  # of the variance; a smaller rise is within the error of a short window
MAX_OVERSHOOT = 2  # a cause that explains this many times the added variance was there before


@dataclass(frozen=True, slots=True)
class ReferenceModel:
    """The outcome's level and spread, and the effect of the top treatment.

    The outcome is BORE's up weight, so that any number of goals gives one number from 0 to 1.
    """

    lows: Floats  # by goal: the range that the up weight is scaled to
    highs: Floats
    mean: float
    deviation: float
    treatment: Pinned | None  # None if the search found none
    share: float  # of the events that the treatment covers
    effect: float  # the correlation between the outcome and being covered

    @classmethod
    def fit(cls, settings: Settings, window: Batch, old: "ReferenceModel | None", thorough: bool) -> "ReferenceModel":
        """Fit a model on a reference window. Unless `thorough`, keep the `old` model's treatment if it still holds."""
        lows, highs = Extremes.of(with_finite(window.outcomes), window.counts).winsorized_range(window.events)
        margin = np.where(lows == highs, np.abs(lows) + 1, 0)  # leave a constant goal room to move later
        lows, highs = lows - margin, highs + margin
        up = bore(tuple(settings.goals.values()), window.outcomes, lows, highs)
        counts = window.counts
        mean = float(np.average(up, weights=counts))
        deviation = max(float(np.average((up - mean) ** 2, weights=counts)) ** 0.5, MIN_DEVIATION)

        def following(treatment: Pinned | None) -> "ReferenceModel":
            inside = treatment.mask(window) if treatment else np.zeros(len(window), bool)
            if not 0 < (share := float(np.average(inside, weights=counts))) < 1:
                return cls(lows, highs, mean, deviation, None, 0.0, 0.0)
            lift = np.average(up[inside], weights=None if counts is None else counts[inside]) - mean
            effect = float(lift / deviation * np.sqrt(share / (1 - share)))
            return cls(lows, highs, mean, deviation, treatment, share, effect)

        if old and not thorough:
            kept = following(old.treatment)
            if kept.effect * old.effect > MIN_KEPT_EFFECT * old.effect**2:  # false if the sign has flipped
                return kept
        return following(top_rule(settings, window, up, thorough))

    def new_cause(self, settings: Settings, window: Batch, refitted: "ReferenceModel") -> str | None:
        """What drives the outcome in a window after a change, and did not when this model was fitted."""
        if refitted.treatment != self.treatment:
            return refitted.treatment.text if refitted.treatment else None
        # The old cause still holds. Look behind it for one that is no larger than the variance that has been added.
        up = bore(tuple(settings.goals.values()), window.outcomes, self.lows, self.highs)
        if self.treatment and 0 < (inside := self.treatment.mask(window)).sum() < len(up):
            up = up - np.where(inside, up[inside].mean(), up[~inside].mean())
        added = up.var() - self.deviation**2 * (1 - self.effect**2)
        has_grown = self.treatment and added > MIN_ADDED * up.var()
        if not (has_grown and (rule := top_rule(settings, window, up, thorough=False))):
            return None
        inside = rule.mask(window)
        explained = (up[inside].mean() - up.mean()) ** 2 * inside.mean() / (1 - inside.mean())
        return rule.text if explained <= MAX_OVERSHOOT * added else None

    def signals(self, settings: Settings, events: Batch) -> Floats:
        """Each event's cause, mean and spread signal, as three rows. Their averages hold while nothing changes.

        If the events have counts, those are a fourth row.
        """
        up = bore(tuple(settings.goals.values()), events.outcomes, self.lows, self.highs)
        inside = self.treatment.mask(events) if self.treatment else np.zeros(len(up), bool)
        signals = _signals(up, inside, self.mean, self.deviation, self.share, self.effect)
        return signals if events.counts is None else np.vstack([signals, events.counts])


@kernel
def _signals(up: Floats, inside: Mask, mean: float, deviation: float, share: float, effect: float) -> Floats:
    signals = np.empty((3, len(up)))
    scale = (share * (1 - share)) ** -0.5 if share else 0.0
    for row in range(len(up)):
        score, member = (up[row] - mean) / deviation, (inside[row] - share) * scale  # both standardized
        signals[0, row] = min(max(score * member, -CLIP), CLIP)
        signals[1, row] = min(max(score, -CLIP), CLIP)
        # The square of a standard normal residual has variance 2; scale it to 1, as the other signals have.
        signals[2, row] = min(np.square(score - effect * member), CLIP**2) * 0.5**0.5
    return signals
