"""Rows of yes/no totals (`per`) that repeat over time, as a usual rate for each combination of attributes."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Codes, Floats, Mask, Rows, group, sum_by
from streamtar.core.queries import Selection
from streamtar.evidence.comparison import Comparison
from streamtar.evidence.numbering import numbered
from streamtar.evidence.totals import pearson
from streamtar.search.explain.proportions import Proportions, events_worth, times_odds

MIN_REPEATED = 0.5  # of the later events must be in combinations that have a past
MIN_PERIODS = 4  # that a combination's past is cut into, to see how much it varies
# A past period is no part of the usual if its odds were surely so many times the median period's, and then so many
# standard deviations of the noise beyond that.
BURST, BURST_Z = 1.5, 2
BURST_CHANCES = (0.001, 0.005, 0.02)  # of which the past chooses one; commoner bursts count as noise
VARIANCES = np.geomspace(0.001, 4, 14)  # likewise
MAX_FITTED = 2000  # periods, which are plenty for that
VOICE = 5  # harmed events; a combination that is due many more has no more say in a value's effect


class UsualRates(NamedTuple):
    """What each combination gets while it is healthy."""

    past: Proportions  # without any burst that has yet to end
    dispersion: float  # of that past's periods: how many events amount to one independent event
    rates: Floats
    variances: Floats  # of one period around that rate
    noise: float  # the part of those that neither the count nor the short past accounts for
    burst_chance: float  # of any one period
    largest_burst: float  # in harmed events, of those that ended
    burst_share: float  # of the past's harm, that those held

    def take(self, chosen: Codes) -> "UsualRates":
        """The same for some of the combinations."""
        return self._replace(past=self.past.take(chosen), rates=self.rates[chosen], variances=self.variances[chosen])


class Combinations:
    """The combinations in two windows of totals. `codes` has each row's."""

    def __init__(self, windows: Comparison) -> None:
        self.windows, self.codes = windows, np.zeros(len(windows.rows), np.int32)
        values = [numbered(windows.rows.column(field.name)) for field in windows.attributes(Selection())]
        for column in values:
            self.codes, _ = group(self.codes * float(len(column)) + column)
        firsts = np.unique(self.codes, return_index=True)[1]
        self._values, self._has_past = [column[firsts] for column in values], ~windows.later[firsts]

    @property
    def repeat(self) -> bool:
        """Whether enough of them have a past to be compared with."""
        windows = self.windows
        return bool(
            np.average(self._has_past[self.codes[windows.later]], weights=windows.after.weights) >= MIN_REPEATED
        )

    def later(self, harmed: Floats) -> Proportions:
        """Each one's events in the later window. `harmed` is 1 or 0 for each row."""
        later = self.windows.later
        return self._observed(harmed, later, self.codes[later], len(self._has_past))

    def usual(self, harmed: Floats) -> UsualRates:
        """Each one's usual rate. What counts as a burst depends on the noise, so the past is fitted twice."""
        codes, owners = self._periods()
        periods, noise = self._observed(harmed, ~self.windows.later, codes, len(owners)), 0.0
        for _ in range(2):
            usual = self._fitted(periods, owners, ~_bursts(periods, owners, noise))
            noise = usual.noise
        return usual

    def _fitted(self, periods: Proportions, owners: Codes, is_calm: Mask) -> UsualRates:
        """Each one's own rate, drawn toward what its values suggest as far as its events are few (empirical Bayes)."""
        (calm, lengths), known = self._pooled(periods, owners, is_calm), _some(self._has_past)
        suggested = _main_effects(calm, self._values)
        spread = _likeliest_variance(lambda one: calm.take(known).likelihoods(suggested[known], one).sum())
        imagined = events_worth(suggested, spread)

        def estimate(own: Proportions, length: Floats, of: Codes, noise: float) -> tuple[Floats, Floats]:
            events = own.events + imagined[of]
            rates = (own.harmed + imagined[of] * suggested[of]) / events
            return rates, 1 / (events * rates * (1 - rates)) + noise * (1 + 1 / np.maximum(length, 1))

        # The noise is how well a combination's other periods foretell each one. Without any, all of the spread may be.
        told = _some(lengths[owners] > is_calm)
        of, own, counted = owners[told], periods.take(told), is_calm[told]
        others = Proportions(calm.harmed[of] - counted * own.harmed, calm.events[of] - counted * own.events)

        def foretold(noise: float, chance: float) -> Floats:
            return own.with_bursts(*estimate(others, lengths[of] - counted, of, noise), chance)

        noise = _likeliest_variance(lambda one: foretold(one, BURST_CHANCES[-1]) @ counted) if len(told) else spread
        chance = _likeliest(BURST_CHANCES, lambda one: foretold(noise, one).sum() + math.log(one))
        rates, variances = estimate(calm, lengths, np.arange(len(lengths), dtype=np.int32), noise)
        bursts = periods.excess(rates[owners])[ended := _ended(owners, is_calm)]
        share, (past, _) = bursts.sum() / max(periods.harmed.sum(), 1), self._pooled(periods, owners, is_calm | ended)
        dispersion = _dispersion(periods.take(is_calm | ended), owners[is_calm | ended])
        return UsualRates(past, dispersion, rates, variances, noise, chance, bursts.max(initial=0), share)

    def _pooled(self, periods: Proportions, owners: Codes, chosen: Mask) -> tuple[Proportions, Floats]:
        """The sum of each one's chosen periods, and how many those are."""
        *sums, lengths = sum_by(owners, chosen[:, None] * np.c_[*periods, chosen], len(self._has_past))[:-1].T.copy()
        return Proportions(*sums), lengths

    def _periods(self) -> tuple[Codes, Codes]:
        """Cut each combination's past into periods, none longer than the later window.

        Returns each earlier row's period, and each period's combination.
        """
        windows = self.windows
        starts = [np.diff(side.source, prepend=-1) != 0 for side in windows.both]  # a total is several rows
        before, after = (self.codes[side][first] for side, first in zip(windows.sides, starts, strict=True))
        past, present = (len(totals) / len(np.unique(totals)) for totals in (before, after))
        order, places = np.argsort(before, kind="stable"), np.empty(len(before))
        places[order] = np.arange(len(before)) - np.searchsorted(before[order], before[order])
        periods, keys = group(before * float(len(before)) + places // max(round(min(present, past / MIN_PERIODS)), 1))
        return periods[np.cumsum(starts[0]) - 1], (keys // len(before)).astype(np.int32)

    def _observed(self, harmed: Floats, rows: Mask, codes: Codes, size: int) -> Proportions:
        """The estimated rate of each group of some rows, as a count among the events that the sample kept."""
        weights = self.windows.target(harmed).weights
        terms = np.column_stack([weights * harmed, weights, self.windows.rows.dense_counts()])
        harms, wholes, kept = sum_by(codes, terms[rows], size)[:-1].T.copy()
        return Proportions(harms * np.divide(kept, wholes, out=np.ones(size), where=wholes > 0), kept)


def _bursts(periods: Proportions, owners: Codes, noise: float) -> Mask:
    """The periods that were far worse than most of their combination's. Often the problem had already begun."""
    highs, lengths = periods.bound(1), np.bincount(owners)
    medians = highs[np.lexsort((highs, owners))][(np.cumsum(lengths) - lengths + (lengths - 1) // 2)[owners]]
    return np.asarray(periods.bound(-1) > times_odds(medians, BURST * math.exp(BURST_Z * math.sqrt(noise))))


def _ended(owners: Codes, is_calm: Mask) -> Mask:
    """The bursts that a calm period followed. Any other may be the start of a problem."""
    last_calm, places = np.zeros(owners.max() + 1, np.int64), np.arange(len(owners))
    np.maximum.at(last_calm, owners, places * is_calm)
    return np.asarray(~is_calm & (places < last_calm[owners]))


def _dispersion(periods: Proportions, owners: Codes) -> float:
    groups = np.unique(owners, return_inverse=True)[1]
    return max(pearson(periods.harmed / periods.events, periods.events, groups)[0], 1)


def _main_effects(past: Proportions, values: Iterable[Codes]) -> Floats:
    """Rates in which each value of each attribute multiplies the odds."""
    rates = np.full(len(past.events), (past.harmed.sum() + 0.5) / (past.events.sum() + 1))
    for codes in values:
        voices = VOICE / (VOICE + past.events * rates * (1 - rates))
        seen, due, unseen, undue = (
            np.bincount(codes, voices * count) + VOICE
            for count in (past.harmed, past.events * rates, past.events - past.harmed, past.events * (1 - rates))
        )
        rates = times_odds(rates, (seen / due * undue / unseen)[codes])
    return rates


def _some(chosen: Mask) -> Rows:
    rows = np.flatnonzero(chosen)
    return rows[:: len(rows) // MAX_FITTED + 1]


def _likeliest(choices: Iterable[float], likelihood: Callable[[float], float | Floats]) -> float:
    return float(max(choices, key=lambda choice: float(likelihood(choice))))


def _likeliest_variance(likelihood: Callable[[float], float | Floats]) -> float:
    """With an exponential prior, since a past without harm is always a little likelier at a greater variance."""
    return _likeliest(VARIANCES, lambda variance: likelihood(variance) - variance)
