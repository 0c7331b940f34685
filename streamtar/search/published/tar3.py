"""TAR3: a candidate is scored on the sampled events themselves, by its lift and its support in the best class."""

import numpy as np

from streamtar.core.arrays import Codes, Floats, Rows, kernel
from streamtar.core.grammar import quoted
from streamtar.core.queries import Query
from streamtar.core.spelling import spell
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.ranges import Ranges, equal_frequency
from streamtar.search.findings import Findings
from streamtar.search.published.pool import ALMOST, Candidate, Pool, as_sampled
from streamtar.search.published.premises import caveats, obstacle
from streamtar.search.published.rounds import search

DEFAULT_BINS = 3  # TAR3's default granularity
# What is added up over a candidate's events.
COUNT, WEIGHT, BEST, MARGIN = range(4)


def find(evidence: Evidence, query: Query) -> Findings:
    """The treatments that TAR3 values at 1 or more, best first. It needs a sample."""
    evidence.require_sample("tar3")
    if reason := obstacle(evidence, query, needs_rows=True):
        return Findings(notes=[reason])
    ranks, notes = _ranks(evidence, query)
    fields = as_sampled(evidence, evidence.ranged_attributes(query))
    pool = Pool(evidence, query, [Ranges.of(field, query.bins or DEFAULT_BINS, percentile_chop) for field in fields])
    worth = Worth(pool, _terms(ranks, query.step) * evidence.weights[:, None], query.best_support)
    pool.usable &= worth.ceilings >= ALMOST
    found = [finding for finding in search(pool, worth, query, growth=query.top) if finding.score >= ALMOST]
    if not found:
        notes.append("No treatment is worth 1 or more. A lower best_support admits narrower ones.")
    return Findings(found, notes=[*caveats(query), *notes])


def percentile_chop(values: Floats, counts: Floats, bins: int) -> Floats:
    """TAR3's cuts: raw values, an equal number of events apart.

    >>> percentile_chop(np.array([0.0, 1, 2, 3, 4]), np.array([8.0, 1, 1, 1, 1]), 3)
    array([1., 3.])
    """
    ends = np.cumsum(counts).round(6)  # weighted counts that should be whole must compare as whole
    cuts, position, step = [0], 0.0, ends[-1] // bins
    for left in range(bins - 1, 0, -1):
        position += step
        cut = int(np.searchsorted(ends, position, "right"))
        if cut <= cuts[-1]:
            cut, position = cuts[-1] + 1, ends[cuts[-1]]
            step = (ends[-1] - position) // left
        if cut >= len(values):
            break
        cuts.append(cut)
    return values[cuts[1:]]


class Worth:
    """TAR3's score: lift in class weight, scaled down where support in the best class is below `best_support`."""

    def __init__(self, pool: Pool, terms: Floats, best_support: float) -> None:
        self.attributes, self.terms, self.size = pool.attributes, terms, len(pool.attributes)
        located = (ranges.locate(ranges.field.sampled) for ranges in pool.ranges)
        # Attributes by events: the number of each cell's range, or one past the last if it has none.
        self.cells: Codes = np.array(
            [np.where(at < 0, self.size, at + first) for at, first in zip(located, pool.firsts, strict=False)], np.int32
        )
        self.everyone, self._members = np.arange(len(terms)), dict[int, Rows]()
        total = terms.sum(axis=0)
        self.usual, self.enough = total[WEIGHT] / total[COUNT], max(best_support * total[BEST], 1)  # one event at least
        sums = _by_range(self.cells, self.everyone, terms, self.size)
        self.counts = sums[:, COUNT].tolist()
        margins = sums[:, MARGIN] / np.maximum(sums[:, COUNT], 1)
        self.merits = margins - min(margins.min(), 0)
        # The most that a candidate with a range can be worth: the range's events of the best class, and no others.
        self.ceilings = self._worth(sums[:, BEST], sums[:, BEST], sums[:, BEST])

    def of(self, candidate: Candidate) -> float:
        """The worth of one candidate."""
        return float(self._worth(*_totals(self._rows(candidate), self.terms)))

    def extended(self, base: Candidate) -> Floats:
        """For every range, the worth of `base` with that range added."""
        return self._worth(*_by_range(self.cells, self._rows(base), self.terms, self.size).T[:MARGIN])

    def _worth(self, count: Floats | float, weight: Floats | float, best: Floats | float) -> Floats:
        lift = weight / np.maximum(count, 1) / self.usual
        return np.asarray(lift * np.minimum(best, self.enough) / self.enough)

    def _rows(self, candidate: Candidate) -> Rows:
        if not candidate:
            return self.everyone
        rarest, *others = sorted(candidate, key=self.counts.__getitem__)
        if rarest not in self._members:
            self._members[rarest] = _within(self.everyone, self.cells[self.attributes[rarest]], rarest)
        rows = self._members[rarest]
        for number in others:
            rows = _within(rows, self.cells[self.attributes[number]], number)
        return rows


def _ranks(evidence: Evidence, query: Query) -> tuple[Rows, list[str]]:
    """Each sampled event's class, counted from the least wanted, and a note of how numbers became classes."""
    goal, *others = evidence.goals
    outcomes = evidence.up(evidence.rows.outcomes) if others else evidence.rows.outcomes[:, 0]
    if not (others or goal.direction):
        ranks, notes = outcomes.astype(np.int64), []
    else:
        values, codes = np.unique(outcomes, return_inverse=True)
        cuts = equal_frequency(values, np.bincount(codes, evidence.weights).astype(float), query.classes)
        ranks = np.searchsorted(cuts, outcomes, "right")
        what = "Nearness to the apex (0 to 1)" if others else quoted(evidence.summary.goals[0])
        notes = [f"{what} is cut into {len(cuts) + 1} ordered classes at {', '.join(map(spell, cuts))}."]
    descending = (not others and goal.direction == "min") != (query.toward == "worst")
    return (ranks.max() - ranks if descending else ranks), notes


def _terms(ranks: Rows, step: float) -> Floats:
    """One row for each event. The best class that occurs weighs 1; only the ratios of weights matter."""
    best = int(ranks.max())
    weights = step ** np.arange(-best, 1.0)
    margins = np.append(weights[:-1] - 1, (1 - weights).sum())  # a range's mean margin is how likely it is drawn
    return np.column_stack([np.ones(best + 1), weights, np.arange(best + 1) == best, margins])[ranks]


@kernel
def _within(rows: Rows, cells: Codes, number: int) -> Rows:
    kept, count = np.empty(len(rows) + 1, np.int64), 0
    for row in rows:
        kept[count] = row
        count += cells[np.uint64(row)] == number
    return kept[:count].copy()


@kernel
def _totals(rows: Rows, terms: Floats) -> tuple[float, float, float]:
    count = weight = best = 0.0
    for row in rows:
        count, weight, best = count + terms[row, COUNT], weight + terms[row, WEIGHT], best + terms[row, BEST]
    return count, weight, best


@kernel
def _by_range(cells: Codes, rows: Rows, terms: Floats, size: int) -> Floats:
    sums, chosen = np.zeros((size + 1, 4)), terms[rows]
    for of_attribute in cells:
        for at in range(len(rows)):
            number = np.uint64(of_attribute[np.uint64(rows[at])])
            for column in range(4):
                sums[number, column] += chosen[at, column]
    return sums[:size]
