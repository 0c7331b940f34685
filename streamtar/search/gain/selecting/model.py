"""A least-squares fit of a target on the rules so far. Its residual is what they leave unexplained."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from streamtar.core.arrays import Codes, Floats
from streamtar.evidence.targets import Target
from streamtar.search.gain.bits import Bits, add_to_each, bits_of, rows_of, sum_each, tally
from streamtar.search.gain.objective import EXCESS, NO_EVENTS, WEIGHT, Tally
from streamtar.search.gain.testing.chance import NullModel

ROUNDING = 1e-9  # a smaller share of a sum of squares is only rounding error


@dataclass(frozen=True)
class RuleModel:
    """Each rule is a 0/1 predictor. A new one is fitted on what the others do not predict of it, which refits them."""

    target: Target
    residual: Target
    rules: Bits  # the rows of each
    shared: Floats  # rules by rules: the weight of the rows that both select
    fitted: Target  # each row's expected value; unlike the residual, it uses exact tallies where there are any
    strata: Codes  # each row's first rule, counted from 1; 0 if it has none
    _raw: dict[bytes, Tally] = field(default_factory=dict)  # shared with later models, which ask about the same sets

    @classmethod
    def of(cls, target: Target) -> "RuleModel":
        """The model with no rule."""
        nothing = np.zeros(len(target.values))
        rules, fitted = bits_of(nothing > 0)[None][:0], target.with_values(nothing)
        return cls(target, target, rules, np.empty((0, 0)), fitted, nothing.astype(np.int32))

    @property
    def is_exhausted(self) -> bool:
        """Whether the rules leave nothing to explain."""
        return self.residual.variance <= ROUNDING * self.target.variance

    @cached_property
    def null(self) -> NullModel:
        """What chance would make of the residual."""
        return NullModel(self.residual, self.strata)

    def raw_tally(self, bits: Bits) -> Tally:
        """Some rows' tally of the target itself."""
        if (key := bits.tobytes()) not in self._raw:
            self._raw[key] = tally(self.target.tallies, bits).tolist()
        return self._raw[key]

    def predicted(self, sets: Bits) -> Floats:
        """The excess that the rules so far predict for each set's rows."""
        return sum_each(self.fitted.excesses, sets)

    def unexplained_excess(self, bits: Bits, exact: Tally) -> float:
        """The part of a set's exact excess that the rules so far do not predict."""
        return exact[EXCESS] - self._scale(bits, exact) * float(self.predicted(bits[None])[0])

    def unexplained_error(self, bits: Bits, exact: Tally) -> float:
        """The standard error of `unexplained_excess`, whose prediction rests on the sample."""
        rows = rows_of(bits)
        excesses, counts = self.fitted.excesses.take(rows), self.fitted.counts.take(rows)
        count = float(counts.sum())
        variance = max(float((excesses**2 / counts).sum() - excesses.sum() ** 2 / max(count, NO_EVENTS)), 0)
        return self._scale(bits, exact) * math.sqrt(variance * max(1 - count / max(exact[WEIGHT], NO_EVENTS), 0))

    def _scale(self, bits: Bits, exact: Tally) -> float:
        return exact[WEIGHT] / max(self.raw_tally(bits)[WEIGHT], NO_EVENTS)

    def with_rule(self, bits: Bits, exact: Tally | None = None) -> tuple["RuleModel", "Addition"]:
        """The model with one more rule, and what that adds. `exact` is the rule's tally from the tables."""
        residual, rules = self.residual, np.concatenate([self.rules, bits[None]])
        overlaps = sum_each(residual.weights, rules & bits)
        weight, excess = float(overlaps[-1]), float(sum_each(residual.excesses, bits[None])[0])
        shared = np.empty((len(rules), len(rules)))
        shared[:-1, :-1] = self.shared
        shared[-1] = shared[:, -1] = overlaps
        covariances = shared - np.outer(shared.diagonal(), shared.diagonal()) / residual.total
        # The new rule less its regression on the others, as an amount of each rule.
        amounts = np.append(-np.linalg.solve(covariances[:-1, :-1], covariances[-1, :-1]), 1)
        spread, alone = max(float((amounts * covariances[-1]).sum()), 0), float(covariances[-1, -1])
        known = weight, excess
        if exact is not None:
            known = exact[WEIGHT], self.unexplained_excess(bits, exact)
        addition = Addition(*known, spread / alone if alone > 0 else 1.0, residual.total, self.target.variance)
        if spread <= ROUNDING * weight:
            return self, addition
        new, strata = np.zeros(len(self.strata)), self.strata.copy()
        add_to_each(new, rules, amounts)
        strata[rows_of(bits & ~np.bitwise_or.reduce(self.rules))] = len(rules)
        return replace(
            self,
            residual=residual.with_values(residual.deviations - new * (excess / spread)),
            rules=rules,
            shared=shared,
            fitted=self.fitted.with_values(self.fitted.values + new * addition.effect),
            strata=strata,
        ), addition


@dataclass(frozen=True, slots=True)
class Addition:
    """What one rule adds to those before it."""

    weight: float
    excess: float  # over what they predict
    novelty: float  # the share of its membership's variance that they do not predict
    total: float  # the weight of all events
    variance: float  # of the target

    @property
    def effect(self) -> float:
        """Its coefficient in the fit."""
        spread = self.novelty * self.weight * (1 - self.weight / self.total)
        return self.excess / spread if spread > ROUNDING * self.weight else 0.0

    @property
    def explains(self) -> float:
        """The share of the target's variance that it adds."""
        return min(self.effect * self.excess / (self.total * self.variance), 1.0) if self.variance else 0.0
