"""Segments whose outcome got worse than their own past."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.core.conditions import matches
from streamtar.core.queries import Search
from streamtar.evidence.comparison import Comparison
from streamtar.evidence.sorting import RowOrder
from streamtar.evidence.targets import Target
from streamtar.search.explain.ratios import best_by_ratio
from streamtar.search.explain.tails import Tail, best_in_tail
from streamtar.search.explain.weighing import cost_of, worded
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.objective import Objective
from streamtar.search.gain.proposing.beam import Effort
from streamtar.search.gain.selecting.model import RuleModel
from streamtar.search.gain.selecting.proof import holds_in_time
from streamtar.search.gain.selecting.round import Round
from streamtar.search.gain.space import SearchSpace
from streamtar.summary.fields import Attribute

EFFORT = Effort(4, 2, 2)  # a segment that got worse also shows in each of its conditions, so no scan of pairs is needed
MAX_FAILURES = 3  # segments that stand out, but not from their own past, before the search gives up
NEW = 5  # a segment is new if its share is this many times what it was
MAX_SHARED = 0.5  # of a segment's departure that all the other events may have too
DOUBT = 2  # standard errors by which the other events may seem to share in it


@dataclass(frozen=True, slots=True)
class Departures:
    """How far each row of both windows lies from what was expected. If it is like a count, `rates` are the expected."""

    target: Target
    rates: Floats | None
    tail_of: Target | None = None  # if the target is a tail, the departures whose tail it is


@dataclass(frozen=True, slots=True)
class DepartingSegment:
    """A segment that did worse than expected. If it is `new`, it has too little past to compare with."""

    candidate: Candidate
    new: bool
    surprise: float


class _Best(NamedTuple):
    """The best segment on one scale."""

    surprise: float
    candidate: Candidate
    model: RuleModel
    departures: Target  # on which it must also differ from its own past


class RateSearch:
    """Searches the later window for where any of some `departures` is high."""

    def __init__(
        self,
        windows: Comparison,
        attributes: Sequence[Attribute],
        departures: Sequence[Departures],
        ask: Search,
        strictness: float,
    ) -> None:
        self.windows, self.departures = windows, departures
        self.always_bad: set[str] = set()  # the attributes of segments that stood out in both windows
        self._passed = np.zeros(len(windows.rows), bool)  # the rows of the segments examined so far
        self._leniency = max(-strictness, 0)
        first = departures[0].target.take(windows.later)
        objective = Objective.of(ask, first.total, first.unseen)
        order = RowOrder(windows.after, first)
        self._space = SearchSpace(
            windows.after.rows, attributes, first, objective, ask.max_size, None, order, strictness
        )

    def __iter__(self) -> Iterator[DepartingSegment]:
        """Yield segments, the clearest first. Each one's events are then left out, so it casts no shadow."""
        failures, live = 0, list(self.departures)
        while failures < MAX_FAILURES and live:
            found = [(best, scale) for scale in live if (best := self._best(scale))]
            if not found:
                return
            live = [scale for _, scale in found]
            surprise, candidate, _, target = best = max((one for one, _ in found), key=self._margin)
            inside = matches(candidate.conditions, self.windows.rows) & ~self._passed
            was, is_ = (target.weights[inside & side].sum() / target.weights[side].sum() for side in self.windows.sides)
            new = is_ > NEW * was
            if not (self._rise(target, inside, candidate.needed, new) and self._holds(best)):
                failures += 1
                self.always_bad |= candidate.attributes
            else:
                yield DepartingSegment(candidate, bool(new), surprise)
            self._passed |= inside

    def _margin(self, best: _Best) -> float:
        return best.surprise - cost_of(self._space, best.candidate.rule)

    def _best(self, departures: Departures) -> _Best | None:
        """The best significant segment among the rows that are left."""
        later, passed = departures.target.take(self.windows.later), self._passed[self.windows.later]
        rates = None if departures.rates is None else departures.rates[self.windows.later]
        if passed.all():
            return None
        level = np.average(later.values[~passed], weights=later.weights[~passed])
        model = replace(
            RuleModel.of(later.with_values(np.where(passed, level, later.values))), strata=passed.astype(np.int32)
        )
        if np.ptp(model.target.values) == 0:
            return None
        if departures.tail_of and departures.rates is not None:
            best = self._best_in_tail(departures.tail_of, departures.rates, model)
        else:
            best = self._best_in_mean(departures.target, rates, model)
        if not best:
            return None
        inside = self._space.row_sets.mask(best.candidate.bits) & ~passed
        if _lift(later, rates, ~inside & ~passed, DOUBT) > MAX_SHARED * _lift(later, rates, inside, 0):
            return None  # all events got worse, and these just a little more
        return best

    def _best_in_mean(self, departures: Target, rates: Floats | None, model: RuleModel) -> _Best | None:
        search, left = Round(self._space, model, 1, EFFORT), ~self._passed[self.windows.later]
        if rates is None:
            candidate = best[1] if (best := search.best(lambda _: True)) else None
        else:
            candidate = best_by_ratio(search, departures.take(self.windows.later), rates, left)
        if not candidate:
            return None
        surprise = model.null.surprise(self._space.row_sets.mask(candidate.bits) & left, 1)
        if rates is None and surprise < candidate.needed + self._leniency:
            return None  # the bound is loose only for small counts, so a mean gets no leniency
        return _Best(surprise, worded(search, candidate), model, departures)

    def _best_in_tail(self, departures: Target, rates: Floats, model: RuleModel) -> _Best | None:
        if not (found := best_in_tail(self._space, model, Tail(departures, rates, self.windows.later, ~self._passed))):
            return None
        candidate, (surprise, threshold) = found
        beyond = departures.with_values((departures.values >= threshold).astype(float))
        usual, _ = beyond.mean_and_variance(self.windows.sides[0])
        return _Best(surprise, candidate, model, beyond.with_values(beyond.values - usual))

    def _holds(self, best: _Best) -> bool:
        """Whether a segment holds in time order. Shuffling the later rows shows only a part of a tail's evidence.

        So it must give only that part of what is needed, and runs discount all of the evidence alike.
        """
        shuffled = best.model.null.surprise(self._space.row_sets.mask(best.candidate.bits), 1)
        part = shuffled / best.surprise if 0 < shuffled < best.surprise else 1
        return holds_in_time(self._space, best.model, replace(best.candidate, needed=part * best.candidate.needed))

    def _rise(self, departures: Target, inside: Mask, needed: float, new: bool) -> bool:
        """Whether a segment clearly departs more than it did in the earlier window, where the model may have erred."""
        (before, doubt), (after, _) = (departures.mean_and_variance(inside & side) for side in self.windows.sides)
        if new or math.isinf(doubt):
            return after > 0
        # Had nothing changed, the segment would vary in the later window as it did in the earlier one.
        earlier, later = (departures.counts[inside & side].sum() for side in self.windows.sides)
        doubt = max(doubt, departures.take(self.windows.sides[0]).variance / earlier) * (1 + earlier / max(later, 1))
        return bool(after > max(before, 0) and (after - before) ** 2 >= needed * doubt)


def _lift(departures: Target, rates: Floats | None, rows: Mask, doubt: float) -> float:
    """How far some rows depart on average, less `doubt` standard errors. With rates, it is the log of a ratio."""
    mean, variance = departures.mean_and_variance(rows)
    lift = mean - doubt * math.sqrt(variance) if rows.any() else 0.0
    if rates is None or lift <= 0:
        return lift
    expected, _ = departures.with_values(rates).mean_and_variance(rows)
    return math.log1p(lift / max(expected, 1 / departures.total))
