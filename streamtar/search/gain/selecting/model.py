"""A least-squares fit of a target on the rules so far. Its residual is what they leave unexplained."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamtar.core.arrays import Codes, Floats, Mask
from streamtar.evidence.targets import Target
from streamtar.search.gain.objective import EXCESS, WEIGHT, tallies_of
from streamtar.search.gain.proposing.row_sets import Bits, bits_of, tally
from streamtar.search.gain.testing.chance import NullModel

ROUNDING = 1e-9  # a smaller share of a sum of squares is only rounding error


@dataclass(frozen=True)
class RuleModel:
    """Each rule is a 0/1 predictor. Rules are made orthogonal as they come, so adding one refits them all."""

    target: Target
    residual: Target
    basis: Floats  # rules by rows, orthonormal under the rows' weights
    fitted: Floats  # each row's expected deviation; unlike the residual, it uses exact tallies where there are any
    strata: Codes  # each row's first rule, counted from 1; 0 if it has none

    @classmethod
    def of(cls, target: Target) -> "RuleModel":
        """The model with no rule."""
        rows = len(target.values)
        return cls(target, target, np.empty((0, rows)), np.zeros(rows), np.zeros(rows, np.int32))

    @property
    def is_exhausted(self) -> bool:
        """Whether the rules leave nothing to explain."""
        return self.residual.variance <= ROUNDING * self.target.variance

    @cached_property
    def null(self) -> NullModel:
        """What chance would make of the residual."""
        return NullModel(self.residual, self.strata)

    def unexplained(self, bits: Bits, weight: float, excess: float) -> tuple[float, float]:
        """The part of a rule's exact excess that the rules so far do not predict, and its standard error."""
        sampled, predicted, squares, count = tally(self._fitted_tallies, bits).tolist()
        if not sampled:
            return excess, 0.0
        variance = max(squares - predicted * predicted / count, 0) * max(1 - count / weight, 0)
        return excess - weight * predicted / sampled, weight * math.sqrt(variance) / sampled

    @cached_property
    def _fitted_tallies(self) -> Floats:
        return tallies_of(self.target.with_values(self.fitted))

    def with_rule(self, inside: Mask, exact: Floats | None = None) -> tuple["RuleModel", "Addition"]:
        """The model with one more rule, and what that adds. `exact` is the rule's tally from the tables."""
        residual, weights = self.residual, self.residual.weights
        held = weights * inside
        weight = float(held.sum())
        new = (
            inside - weight / residual.total - np.einsum("k,ki->i", np.einsum("ki,i->k", self.basis, held), self.basis)
        )
        spread, alone = float(np.einsum("i,i,i", weights, new, new)), weight * (1 - weight / residual.total)
        excess = float(np.einsum("i,i", held, residual.deviations))
        known = weight, excess
        if exact is not None:
            known = float(exact[WEIGHT]), self.unexplained(bits_of(inside), exact[WEIGHT], exact[EXCESS])[0]
        addition = Addition(*known, spread / alone if alone > 0 else 1.0, residual.total, self.target.variance)
        if spread <= ROUNDING * weight:
            return self, addition
        return replace(
            self,
            residual=residual.with_values(residual.deviations - new * (excess / spread)),
            basis=np.vstack([self.basis, new / math.sqrt(spread)]),
            fitted=self.fitted + new * addition.effect,
            strata=np.where(inside & (self.strata == 0), np.int32(len(self.basis) + 1), self.strata),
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
