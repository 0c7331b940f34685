"""A beam search over the sample: grow the best distinct rules by one condition, then retune their conditions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from streamtar.core.arrays import Floats, Rows
from streamtar.search.gain.axes import Part
from streamtar.search.gain.members import Members, most_overlap
from streamtar.search.gain.pairs import interacting
from streamtar.search.gain.proposals import Proposer

Parts: TypeAlias = tuple[Part, ...]  # in order of axis

CHILDREN = 16  # proposals kept of each rule that is grown
ALIKE = 0.8  # rules that overlap more than this do not both get a place in the beam
RETUNED = 4
MOST_CELLS = 1_000_000  # rows times axes: past it, only the most promising axes join conjunctions
FEWEST_AXES = 24


@dataclass(frozen=True, slots=True)
class Rule:
    parts: Parts
    merit: float
    tally: Floats


class Effort(NamedTuple):
    width: int = 8
    retunings: int = 3
    pairs: bool = True


class Beam:
    def __init__(self, members: Members, proposer: Proposer, allowed: Rows) -> None:
        self.members, self.proposer, self.active = members, proposer, allowed
        self.rules: dict[Parts, Rule] = {}
        self._grown: set[Parts] = set()
        names = [axis.attribute for axis in members.axes]
        self._attribute_of = np.unique(names, return_inverse=True)[1]

    def search(self, max_size: int, effort: Effort) -> list[Rule]:
        """Every rule that was met."""
        level = self._grow((), self.members.overall[self.active], self.active, most=4 * len(self.active))
        for proposal in self.proposer.successors(self.members.overall[self.active], self.active):
            self.rules[proposal.part,] = Rule((proposal.part,), proposal.merit, proposal.tally)
        seeds: list[Part] = []
        if max_size > 1:
            promising = list(dict.fromkeys([*(rule.parts[0].axis for rule in level), *self.active.tolist()]))
            seeds = interacting(self.members, np.array(promising, np.int64)) if effort.pairs else []
            kept = promising[: max(FEWEST_AXES, MOST_CELLS // len(self.members.tallies))]
            self.active = np.array(sorted({*kept, *(seed.axis for seed in seeds)}), np.int64)
        starts: list[Parts] = [(seed,) for seed in seeds]
        for _ in range(1, max_size):
            level = self._grow_all([*self._distinct(level, effort.width), *starts])
            starts = []
        for _ in range(effort.retunings if max_size > 1 else 0):
            best = self._distinct(self.rules.values(), RETUNED)
            if not self._grow_all(
                rest for parts in best for rest in [*without_each(parts), parts] if len(rest) < max_size
            ):
                break
        return list(self.rules.values())

    def _grow_all(self, parents: Iterable[Parts]) -> list[Rule]:
        children = []
        for parts in parents:
            if parts not in self._grown:
                used = self._attribute_of[[part.axis for part in parts]]
                free = self.active[(self._attribute_of[self.active, None] != used).all(axis=1)]
                children += self._grow(parts, self.members.histograms(self.members.of(parts), free), free, CHILDREN)
        return children

    def _grow(self, parts: Parts, histograms: Floats, free: Rows, most: int) -> list[Rule]:
        self._grown.add(parts)
        if not len(free):
            return []
        tally, own = histograms[0].sum(axis=0), 0.0
        if parts and (own := self.proposer.merit(parts, tally)):
            self.rules.setdefault(parts, Rule(parts, own, tally))  # it stands in if its children prove idle
        children = []
        for proposal in self.proposer.propose(histograms, free, parts, most):
            if proposal.merit <= own:
                break
            rule = Rule(tuple(sorted((*parts, proposal.part))), proposal.merit, proposal.tally)
            children.append(self.rules.setdefault(rule.parts, rule))
        return children

    def _distinct(self, rules: Iterable[Rule], most: int) -> list[Parts]:
        chosen: list[Parts] = []
        bits = np.empty((most, len(self.members.everyone)), np.uint64)
        for rule in sorted(rules, key=lambda rule: -rule.merit)[: 8 * most]:
            bits[len(chosen)] = own = self.members.of(rule.parts)
            if most_overlap(own, bits[: len(chosen)]) <= ALIKE:
                chosen.append(rule.parts)
            if len(chosen) == most:
                break
        return chosen


def without_each(parts: Parts) -> list[Parts]:
    return [parts[:at] + parts[at + 1 :] for at in range(len(parts))]
