"""An attribute as a short row of bins, so that a condition is a set of bins and a search is over histograms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamtar.core.arrays import Floats, Labels, Rows, group, kernel, sum_by
from streamtar.core.columns import Column
from streamtar.core.conditions import Condition, Interval, Missing, Values
from streamtar.core.spelling import spell
from streamtar.search.gain.cuts import round_cuts
from streamtar.search.gain.tallies import EXCESS, ROWS, SQUARES
from streamtar.summary.fields import Attribute

Bins: TypeAlias = NDArray[np.uint8]
OTHER, MISSING = 254, 255  # the bins after an axis's own: a value that it does not list, and no value
NUMBERS, CATEGORIES, WORDS = range(3)  # kinds of axis; WORDS are the texts in a number field, such as "timeout"
BETWEEN, AMONG, BESIDES, ABSENT = range(4)  # forms of condition


class Part(NamedTuple):
    """One condition, in bins."""

    axis: int
    form: int
    bins: tuple[int, ...]  # BETWEEN: the first and the last; AMONG and BESIDES: the values


@dataclass(frozen=True)
class Axis:
    attribute: str
    kind: int
    bins: Bins  # of each row
    size: int
    choices: int  # the distinct values that a condition could have named
    cuts: Floats  # NUMBERS: where each bin after the first starts; otherwise the numbers among its values
    picks: Rows | None = None  # otherwise: each bin's position in `cuts` followed by `labels`
    labels: Labels = None

    def allowed(self, part: Part) -> NDArray[np.bool_]:
        allowed = np.zeros(256, bool)
        if part.form == BETWEEN:
            allowed[part.bins[0] : part.bins[1] + 1] = True
        elif part.form == ABSENT:
            allowed[MISSING] = True
        else:
            allowed[:MISSING] = part.form == BESIDES
            allowed[list(part.bins)] = part.form == AMONG
        return allowed

    def condition(self, part: Part) -> Condition:
        if part.form == ABSENT:
            return Missing(self.attribute)
        if part.form == BETWEEN:
            first, last = part.bins
            low, high = (float(self.cuts[at]) if 0 <= at < len(self.cuts) else None for at in (first - 1, last))
            return Interval(self.attribute, low, high)
        if part.form == BESIDES and self.size == self.choices == 2:  # "not one" reads better as "the other"
            return Values.of(self.attribute, [self._label(1 - part.bins[0])])
        return Values.of(self.attribute, map(self._label, part.bins), negated=part.form == BESIDES)

    def log_alternatives(self, part: Part) -> float:
        """The log of how many conditions of this shape the attribute offers."""
        if part.form == BETWEEN:
            ends = (part.bins[0] > 0) + (part.bins[1] < self.size - 1)
            return math.log(2 * (self.size - 1) if ends < 2 else self.size**2 / 2)
        return 0.0 if part.form == ABSENT else math.log(2 * math.comb(self.choices, len(part.bins)))

    def _label(self, bin_: int) -> str:
        assert self.picks is not None
        at = int(self.picks[bin_])
        return spell(self.cuts[at]) if at < len(self.cuts) else str(self.labels[at - len(self.cuts)].as_py())


def axes_of(field: Attribute, column: Column, tallies: Floats, extra_cuts: Sequence[float] = ()) -> list[Axis]:
    """A field's axes over rows that are sampled events, or the entries of its table."""
    unlisted = np.where(column.present(), np.uint8(OTHER), np.uint8(MISSING))
    if field.type == "category":
        return [_category_axis(field.name, CATEGORIES, column, tallies, unlisted)]
    axes = [_number_axis(field.name, column, tallies[:, ROWS], extra_cuts, unlisted)]
    if (codes := column.dense_codes()) is not None and not field.declared:
        words = Column(column.size, None, codes, column.labels)
        axes.append(_category_axis(field.name, WORDS, words, tallies, unlisted))
    return axes


def _number_axis(name: str, column: Column, counts: Floats, extra: Sequence[float], unlisted: Bins) -> Axis:
    if (numbers := column.dense_numbers()) is None:
        return Axis(name, NUMBERS, unlisted, 1, 1, np.empty(0))
    known = ~np.isnan(numbers)
    values = numbers[known]
    if (values[1:] > values[:-1]).all():  # as in a table
        counts = counts[known]
    else:
        values, repeats = np.unique(values, return_counts=True)
        counts = repeats.astype(float)
    cuts = np.unique(np.concatenate([round_cuts(values, counts) if len(values) else [], extra[:3]]))
    padded = np.concatenate([cuts, np.full(256 - len(cuts), np.inf)])
    return Axis(name, NUMBERS, _locate(numbers, padded, unlisted), len(cuts) + 1, len(cuts) + 1, cuts)


@kernel
def _locate(numbers: Floats, cuts: Floats, unlisted: Bins) -> Bins:
    """A binary search without branches, which is several times quicker than numpy's."""
    bins = np.empty(len(numbers), np.uint8)
    for row in range(len(numbers)):
        at = 0
        for power in range(7, -1, -1):
            at += (cuts[np.uint64(at + (1 << power) - 1)] <= numbers[row]) << power
        bins[row] = at if numbers[row] == numbers[row] else unlisted[row]
    return bins


def _category_axis(name: str, kind: int, column: Column, tallies: Floats, unlisted: Bins) -> Axis:
    codes, numbers = np.full(column.size, -1, np.int32), np.empty(0)
    if (cells := column.dense_numbers()) is not None:
        codes, numbers = group(cells)
    if (texts := column.dense_codes()) is not None:
        codes = np.where(texts >= 0, texts + len(numbers), codes)
    # Numbered by first appearance, because the order of labels depends on where batches were cut.
    codes, picks = group(np.where(codes >= 0, codes, np.nan))
    kept = _worth_a_bin(sum_by(codes, tallies, len(picks))[:-1])
    bin_of = np.full(len(picks) + 1, OTHER, np.uint8)
    bin_of[kept] = np.arange(len(kept))
    bins = np.where(codes >= 0, bin_of.take(codes), unlisted)
    return Axis(name, kind, bins, len(kept), len(picks), numbers, picks[kept].astype(np.int64), column.labels)


def _worth_a_bin(sums: Floats) -> Rows:
    """Every value if they fit, and else the commonest and the most promising, commonest first."""
    by_count = np.argsort(-sums[:, ROWS], kind="stable")
    if len(sums) <= OTHER:
        return by_count
    common, rest = by_count[:64], by_count[64:]
    promise = sums[rest, EXCESS] / np.sqrt(sums[rest, SQUARES] + sums[:, SQUARES].sum() / sums[:, ROWS].sum() + 1e-300)
    return np.concatenate([common, rest[np.argsort(-promise, kind="stable")[:64]]])
