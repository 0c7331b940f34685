"""A beam search over the sample: grow the best distinct rules by one condition, then retune their conditions."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from streamtar.search.gain.bits import max_overlap
from streamtar.search.gain.proposing.bins import BinCondition, BinRule, without_each
from streamtar.search.gain.proposing.conditions import SLOTS, Proposal, Proposer
from streamtar.search.gain.proposing.histograms import Histograms

MIN_SINGLES = 100  # single conditions kept in a round; any further down is far too weak to be listed next
CHILDREN = 12  # extensions kept of each rule that is grown; the beam's next places come from the first few
MAX_OVERLAP = 0.8  # Jaccard; rules that are more alike would waste a place in the beam
RULES_PER_PLACE = 8  # how far down the ranking the beam looks for rules that differ


class Effort(NamedTuple):
    """How hard a beam searches."""

    width: int  # rules grown at each size
    retuned: int  # best rules whose conditions are each chosen again, given the others
    retunings: int  # the most times that this is repeated
    pairs: bool = False  # whether a scan of pairs of fields seeds it
    fields: int = 30  # in a large sample, only this many of the most promising fields join conjunctions


class Beam:
    """One search of one target. `rules` holds every rule that it has met, starting with the single conditions."""

    def __init__(self, histograms: Histograms, proposer: Proposer, fields: int) -> None:
        """Enough single conditions are kept to tell so many of the most promising `fields`."""
        self.histograms, self.row_sets, self.proposer = histograms, histograms.row_sets, proposer
        self.rules: dict[BinRule, Proposal] = {}
        self._grown: set[BinRule] = set()
        self._singles = self._grow((), max(SLOTS * fields, MIN_SINGLES))

    def promising_fields(self) -> list[int]:
        """The active fields, in order of their best single condition."""
        ranked = (proposal.rule[0].field for proposal in self._singles)
        return list(dict.fromkeys([*ranked, *self.histograms.active.tolist()]))

    def search(self, max_size: int, effort: Effort, seeds: Sequence[BinCondition] = ()) -> None:
        """Look for conjunctions. `seeds` are grown whatever their own merit."""
        level = self._singles
        for size in range(1, max_size):
            starts = [(seed,) for seed in seeds] if size == 1 else []
            level = self._grow_all([*self._distinct(level, effort.width), *starts])
        for _ in range(effort.retunings if max_size > 1 else 0):
            best = self._distinct(self.rules.values(), effort.retuned)
            if not self._grow_all(
                rest for rule in best for rest in [*without_each(rule), rule] if len(rest) < max_size
            ):
                break

    def _grow_all(self, parents: Iterable[BinRule]) -> list[Proposal]:
        return [child for parent in parents if parent not in self._grown for child in self._grow(parent, CHILDREN)]

    def _grow(self, parent: BinRule, limit: int) -> list[Proposal]:
        self._grown.add(parent)
        histogram, own = self.histograms.under(parent), 0.0
        if parent in self.rules:
            own = self.rules[parent].merit
        elif parent and (own := self.proposer.merit(parent, tally := np.einsum("bs->s", histogram[0]).tolist())):
            self.rules[parent] = Proposal(parent, own, tally)  # it stands in if its children fail
        children = self.proposer.propose(histogram, self.histograms.active, parent, limit, floor=own)
        return [self.rules.setdefault(child.rule, child) for child in children]

    def _distinct(self, proposals: Iterable[Proposal], limit: int) -> list[BinRule]:
        chosen: list[BinRule] = []
        bits = np.empty((limit, len(self.row_sets.everyone)), np.uint64)
        for proposal in sorted(proposals, key=attrgetter("merit"), reverse=True)[: RULES_PER_PLACE * limit]:
            bits[len(chosen)] = own = self.row_sets.of(proposal.rule)
            if max_overlap(own, bits[: len(chosen)]) <= MAX_OVERLAP:
                chosen.append(proposal.rule)
            if len(chosen) == limit:
                break
        return chosen
