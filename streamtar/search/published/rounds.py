"""The search that TAR3 and TAR4.1 share: rounds of random candidates, until the lives run out.

Chance alone often misses the best treatment, so the search starts from every single range and ends with a climb.
"""

from bisect import insort
from collections.abc import Iterable
from typing import Protocol

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.queries import Query
from streamtar.search.findings import Finding
from streamtar.search.published.pool import Candidate, Pool

MAX_DRAWS = 50_000  # in one search, whatever its settings, which bounds its time
MIN_MERIT_SHARE = 1e-9  # of the best merit, added to each, so that every range and so every size can be drawn
TIE_TOLERANCE = 1e-9  # a score this close to the last leader's may tie with it, and win by being smaller
SCORE_DIGITS = 12  # scores are ranked on this many digits, so that rounding errors decide nothing
RIVALS_PER_LEADER = 2  # more extensions are offered than can lead, since the pool may not admit some


class Score(Protocol):
    """What a method maximises."""

    merits: Floats  # by range: it is drawn in proportion to this

    def of(self, candidate: Candidate) -> float:
        """The score of one candidate. Higher is better."""

    def extended(self, base: Candidate) -> Floats:
        """For every range, the score of `base` with that range added."""


def search(pool: Pool, score: Score, query: Query, growth: int = 0) -> list[Finding]:
    """The best candidates that score above 0. Each futile round adds `growth` to the draws of the next."""
    if len(np.unique(pool.attributes[pool.usable])) < query.min_size:
        return []
    leaders, draws = Leaders(pool, score, query), Draws(pool, score.merits, query)
    leaders.extend(())
    lives, repeats, left = query.lives, query.repeats, MAX_DRAWS
    for _ in range(query.rounds):
        drawn = draws.take(min(repeats, left))
        left -= len(drawn)
        lives, repeats = (query.lives, repeats) if leaders.offer(drawn) else (lives - 1, repeats + growth)
        if not (lives and left):
            break
    leaders.climb()
    return [Finding(pool.conditions(candidate), value) for *_, candidate, value in leaders.ranked]


class Draws:
    """Candidates of random size, whose ranges are drawn in proportion to their merits, one an attribute."""

    def __init__(self, pool: Pool, merits: Floats, query: Query) -> None:
        self.random, self.numbers = np.random.default_rng(query.seed), np.flatnonzero(pool.usable)
        merits = merits[self.numbers] + MIN_MERIT_SHARE * (merits[self.numbers].max() or 1)
        firsts = np.unique(pool.attributes[self.numbers], return_index=True)[1]
        self.cumulative, self.totals = np.cumsum(merits), np.add.reduceat(merits, firsts)
        self.lasts = np.append(firsts[1:], len(merits)) - 1
        self.smallest, self.largest = query.min_size, min(query.max_size, len(firsts))

    def take(self, count: int) -> list[Candidate]:
        """Draw so many candidates. Some may repeat."""
        # The first to finish in a race of exponential clocks are a weighted draw without replacement.
        clocks = self.random.standard_exponential((count, len(self.totals))) / self.totals
        owners = np.argpartition(clocks, range(self.largest), axis=1)[:, : self.largest]
        points = self.cumulative[self.lasts[owners]] - self.random.random(owners.shape) * self.totals[owners]
        picks = self.numbers[np.searchsorted(self.cumulative, points)].tolist()
        sizes = self.random.integers(self.smallest, self.largest + 1, count).tolist()
        return [tuple(sorted(picked[:size])) for picked, size in zip(picks, sizes, strict=True)]


class Leaders:
    """The best candidates so far. The smallest wins a tie."""

    def __init__(self, pool: Pool, score: Score, query: Query) -> None:
        self.pool, self.score, self.query = pool, score, query
        self.ranked: list[tuple[float, int, Candidate, float]] = []
        self._offered: set[Candidate] = set()
        self._extended: set[Candidate] = set()

    def offer(self, candidates: Iterable[Candidate]) -> bool:
        """Score the candidates not seen before. Returns whether any of them became a leader."""
        fresh = set(candidates) - self._offered
        return self._enter([(candidate, self.score.of(candidate)) for candidate in fresh])

    def extend(self, base: Candidate) -> None:
        """Offer the best candidates that are `base` and one more range."""
        self._extended.add(base)
        if not self.query.min_size <= len(base) + 1 <= self.query.max_size:
            return
        scores, firsts = self.score.extended(base) * self.pool.usable, self.pool.firsts
        for owner in self.pool.attributes[list(base)]:
            scores[firsts[owner] : firsts[owner + 1]] = 0
        rivals = np.flatnonzero(scores > self._to_beat)
        best = rivals[np.argsort(-scores[rivals], kind="stable")[: RIVALS_PER_LEADER * self.query.top]]
        self._enter([(tuple(sorted((*base, number))), float(scores[number])) for number in best.tolist()])

    def climb(self) -> None:
        """Add, swap or drop one range of each leader, for as long as that finds new leaders."""
        while bases := {base for _, _, leader, _ in self.ranked for base in _bases(leader)} - self._extended:
            self.offer(base for base in bases if len(base) >= self.query.min_size)
            for base in sorted(bases):
                self.extend(base)

    @property
    def _to_beat(self) -> float:
        return self.ranked[-1][-1] * (1 - TIE_TOLERANCE) if len(self.ranked) == self.query.top else 0.0

    def _enter(self, scored: Iterable[tuple[Candidate, float]]) -> bool:
        before, top, to_beat = self.ranked.copy(), self.query.top, self._to_beat
        entries = []
        for candidate, value in scored:
            if value > to_beat and candidate not in self._offered:
                entries.append((-float(f"{value:.{SCORE_DIGITS - 1}e}"), len(candidate), candidate, value))
            self._offered.add(candidate)
        for entry in sorted(entries):
            if (len(self.ranked) < top or entry < self.ranked[-1]) and self.pool.admits(entry[2]):
                insort(self.ranked, entry)
                del self.ranked[top:]
        return self.ranked != before


def _bases(candidate: Candidate) -> list[Candidate]:
    return [candidate, *(candidate[:at] + candidate[at + 1 :] for at in range(len(candidate)))]
