"""What each kind of event usually gets: a small model of harm, fitted on the earlier window alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamtar.core.arrays import Codes, Floats, Rows, group, sum_by
from streamtar.core.columns import Batch
from streamtar.evidence.targets import Target
from streamtar.search.explain.ratios import log_ratio
from streamtar.search.gain.objective import COUNT, EXCESS, NO_EVENTS, SQUARES, WEIGHT
from streamtar.search.gain.proposing.bins import BINS, binnings_of
from streamtar.search.gain.proposing.histograms import Histograms
from streamtar.search.gain.proposing.row_sets import RowSets
from streamtar.summary.fields import Attribute

MAX_FIELDS = 6  # each must still improve the fit
MIN_Z = 4  # of a field's spread between bins; every field is tried at every step
RARE_SURPRISE = 4  # of a value with more rare events, beyond what the number of values would give by chance
BORNE_OUT = 5  # the surprise of that one value in the earlier window alone: about one chance in a thousand


@dataclass(frozen=True, slots=True)
class Expectation:
    """The expected harm of each row of both windows, and the attributes that it depends on."""

    values: Floats
    attributes: frozenset[str]


class Expecter:
    """Fits expectations on the first `earlier` of some rows."""

    def __init__(self, rows: Batch, attributes: Sequence[Attribute], earlier: int) -> None:
        plain = np.tile([1.0, 0, 0, 1], (len(rows), 1))  # no excess, so the commonest values get the bins
        self._fields = [one for field in attributes for one in binnings_of(field, rows.column(field.name), plain)]
        self._row_sets = RowSets([replace(field, bins=field.bins[:earlier]) for field in self._fields], earlier)
        self._later_bins = [np.bincount(field.bins[earlier:], minlength=BINS) for field in self._fields]

    def fit(self, target: Target) -> Expectation:
        """Add the most telling field's effects, and then their interactions with the fields before it, and repeat."""
        earlier, used = self._row_sets.rows, set[str]()
        past = Target(target.values[:earlier], target.weights[:earlier], target.counts[:earlier])
        expected = np.full(len(target.values), past.values[0] - past.deviations[0])
        cells, left = np.zeros(len(expected), np.int32), np.arange(len(self._fields))

        def residual() -> Target:
            return past.with_values(past.values - expected[:earlier])

        def add_effects(codes: Codes) -> None:
            tallies = sum_by(codes[:earlier], residual().tallies, int(codes.max()) + 1)[:-1]
            expected[:] += _shrunk_means(tallies).take(codes)

        for step in range(min(MAX_FIELDS, len(left))):
            histogram = Histograms(self._row_sets, residual(), left).under(())
            gains = [_gain(tallies, self._later_bins[at]) for at, tallies in zip(left, histogram, strict=True)]
            if not gains[best := int(np.argmax(gains))] > 0:
                break
            field, left = self._fields[left[best]], np.delete(left, best)
            used.add(field.attribute)
            add_effects(field.bins.astype(np.int32))
            cells, _ = group(cells * float(BINS) + field.bins)
            if step:
                add_effects(cells)
        return Expectation(expected, frozenset(used))

    def fit_rare(self, target: Target) -> Floats:
        """The expected value of a target that is nearly always 0: one rate, but for the values that clearly have more.

        A handful of events can show that, which is too few for the variances that `fit` goes by. So both windows pick
        a value out from all the others, and the earlier one need only bear that one value out.
        """
        earlier, bins = self._row_sets.rows, [field.bins for field in self._fields]
        harms, ratios = target.weights * target.values, np.ones(len(target.values))
        if not (total := harms[:earlier].sum()):
            return ratios / target.total
        each = (harms**2 / target.counts)[:earlier].sum() / total  # what one observation adds

        def excess(rows: int) -> tuple[Floats, Floats]:
            """For each value of each field in the first rows: the surprise of its harm, and its ratio to the rest's."""
            hits, expected = np.flatnonzero(harms[:rows]), (target.weights * ratios)[:rows]
            seen = np.array([np.bincount(field[hits], harms[hits], BINS) for field in bins], float)
            total = harms[hits].sum()
            due = np.array([np.bincount(field[:rows], expected, BINS) for field in bins]) * (total / expected.sum())
            surprises = (log_ratio(seen, due) + log_ratio(total - seen, total - due)) * (seen > due) / each
            others = (total - seen + each) * due  # with one imagined, so that it is never 0
            return surprises, np.divide(seen * (total - due), others, out=np.ones_like(due), where=others > 0)

        by_chance = math.log(max(sum(field.size for field in self._fields), 1))
        for _ in range(MAX_FIELDS if bins else 0):
            (before, factors), (both, _) = excess(earlier), excess(len(harms))
            surprises = np.maximum(before, both) * (before > BORNE_OUT)
            field, value = best = np.unravel_index(surprises.argmax(), surprises.shape)
            if surprises[best] <= by_chance + RARE_SURPRISE:
                break
            ratios[bins[field] == value] *= factors[best]
        return np.asarray(ratios * total / (target.weights * ratios)[:earlier].sum())


def _spread(tallies: Floats) -> tuple[Floats, Floats, float]:
    """Each occupied group's mean and that mean's variance by chance, and the variance of the groups' true means."""
    weights, excesses, counts = tallies[:, WEIGHT], tallies[:, EXCESS], tallies[:, COUNT]
    within = np.maximum(tallies[:, SQUARES] - excesses**2 / counts, 0)
    # A small group may happen to vary little, so each borrows from the spread of them all.
    pooled = within.sum() / max(counts.sum() - len(counts), 1)
    means, noises = excesses / weights, np.maximum(within, pooled * counts) / weights**2
    return means, noises, max(float((weights * (means**2 - noises)).sum() / weights.sum()), 0)


def _gain(tallies: Floats, later: Rows) -> float:
    """The variance that a field would explain, or 0 if chance could account for it.

    It counts only as far as the `later` rows, by bin, have values that were seen before. Pods have few of those.
    """
    occupied = tallies[:, COUNT] > NO_EVENTS
    means, noises, between = _spread(tallies[occupied])
    chi_squared = float((means**2 / np.maximum(noises, np.finfo(float).eps * between + np.finfo(float).tiny)).sum())
    if len(means) < 2 or math.sqrt(2 * chi_squared) - math.sqrt(2 * len(means)) <= MIN_Z:
        return 0.0
    # The chance part is taken off twice, so that of two fields that explain the same, the coarser wins.
    return float(
        (between - np.average(noises, weights=tallies[occupied, WEIGHT])) * later[occupied].sum() / later.sum()
    )


def _shrunk_means(tallies: Floats) -> Floats:
    """Each group's mean, drawn toward zero as far as chance could account for it (empirical Bayes)."""
    effects, occupied = np.zeros(len(tallies)), tallies[:, COUNT] > NO_EVENTS
    means, noises, between = _spread(tallies[occupied])
    effects[occupied] = means * between / (between + noises) if between else 0
    return effects
