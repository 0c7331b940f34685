"""One search over weighted events for where a target is high: propose, test, and list what is new."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.conditions import Condition, Interval, matches
from streamtar.core.queries import Search
from streamtar.search.findings import Finding
from streamtar.search.gain.axes import axes_of
from streamtar.search.gain.beam import Beam, Effort, Rule
from streamtar.search.gain.members import Bits, Members, bits_of, rows_of
from streamtar.search.gain.proposals import Objective, Proposer
from streamtar.search.gain.redundancy import Shortlist
from streamtar.search.gain.runs import Runs
from streamtar.search.gain.significance import Chance, threshold
from streamtar.search.gain.singles import Single, Singles
from streamtar.search.gain.tallies import EXCESS, ROWS, WEIGHT, tallies_of
from streamtar.search.gain.vetting import has_idle_part, is_padded
from streamtar.summary.fields import Attribute

FEWEST_LISTED = 10  # a shorter list is the head of this one, so that `top` never changes the order
MOST_TENTATIVE = 3
EXAMINED = 40  # candidates, for each place in the list
IN_RUNS = "Its events come in runs, so they are weaker evidence than their number suggests."


@dataclass(frozen=True, slots=True)
class Candidate:
    conditions: tuple[Condition, ...]
    bits: Bits
    tally: Floats  # from the tables if they hold it, and else from the sample
    needed: float


class Discovery:
    """`singles` brings in the exact tables. `in_order` says that the events are in order of arrival."""

    def __init__(
        self,
        events: Batch,
        weights: Floats,
        targets: Floats,
        attributes: Sequence[Attribute],
        ask: Search,
        objective: Objective,
        singles: Singles | None = None,
        in_order: bool = True,
    ) -> None:
        self.events, self.attributes, self.ask, self.objective = events, attributes, ask, objective
        tallies = tallies_of(targets, weights * (objective.total / weights.sum()))
        self.chance = Chance.of(tallies[:, EXCESS])
        columns = {attribute.name: events.column(attribute.name) for attribute in attributes}
        self.runs = Runs(tallies[:, WEIGHT], tallies[:, EXCESS], columns) if in_order else None
        self.exact = singles
        self.exact_chance = singles.chance(targets) if singles else self.chance
        self.singles = singles.best(attributes, self.exact_chance) if singles else []
        cuts = self._exact_cuts()
        self.axes = [
            axis
            for field in attributes
            for axis in axes_of(field, columns[field.name], tallies, cuts.get(field.name, ()))
        ]
        self.members = Members(self.axes, tallies)
        self.proposer = Proposer(self.axes, objective, len(attributes))
        self.shortlist = Shortlist(self.members)

    def _exact_cuts(self) -> dict[str, list[float]]:
        """The ends of the intervals that the tables bear out, for the sample to cut at as well."""
        cuts: dict[str, list[float]] = {}
        for single in self.singles:
            if isinstance(condition := single.condition, Interval) and self._holds_exactly(single.tally, single.needed):
                ends = (condition.low, condition.high)
                cuts.setdefault(condition.attribute, []).extend(end for end in ends if end is not None)
        return cuts

    def ranked(self, without: Collection[str] = (), effort: Effort | None = None) -> list[Rule | Single]:
        """Everything that the tables and the beam propose, by merit."""
        allowed = np.array([at for at, axis in enumerate(self.axes) if axis.attribute not in without], np.int64)
        effort = effort or Effort(width=max(Effort().width, 2 * self.ask.top // 3))
        rules = Beam(self.members, self.proposer, allowed).search(self.ask.max_size, effort)
        singles = [single for single in self.singles if single.condition.attribute not in without]
        proposals: list[Rule | Single] = [*singles, *rules]
        return sorted(proposals, key=lambda proposed: -proposed.merit)

    def attributes_of(self, proposed: Rule | Single) -> set[str]:
        if isinstance(proposed, Single):
            return {proposed.condition.attribute}
        return {self.axes[part.axis].attribute for part in proposed.parts}

    def pick(self, ranked: Sequence[Rule | Single], most: int, significant: bool) -> list[Finding]:
        """Add up to `most` to the list: significant ones, or else those that are not."""
        picked: list[Finding] = []
        for candidate in self._candidates(ranked, significant, EXAMINED * most):
            if self._is_significant(candidate, self._inflation(candidate)) == significant:
                self.shortlist.add(candidate.bits, _attributes(candidate.conditions))
                score = self.objective.score(candidate.tally[WEIGHT], candidate.tally[EXCESS])
                in_runs = not significant and self._is_significant(candidate, 1.0)
                picked.append(Finding(candidate.conditions, score, (IN_RUNS,) if in_runs else ()))
                if len(picked) == most:
                    break
        return sorted(picked, key=lambda finding: -finding.score)

    def adopt(self, finding: Finding) -> Finding | None:
        """Add to the list what another search found significant, if it is new and raises this one's target."""
        bits, attributes = bits_of(matches(finding.conditions, self.events)), _attributes(finding.conditions)
        tally = self.members.tally(bits)
        if tally[EXCESS] <= 0 or self.shortlist.overlaps(bits, attributes) or self.shortlist.explains(bits, tally):
            return None
        self.shortlist.add(bits, attributes)
        return Finding(finding.conditions, self.objective.score(tally[WEIGHT], tally[EXCESS]))

    def _candidates(self, ranked: Sequence[Rule | Single], significant: bool, most: int) -> Iterator[Candidate]:
        """Of the first `most` that may be significant, or of any, those that say something new."""
        hopeful = (
            pair
            for pair in zip(ranked, map(self._needed, ranked), strict=True)
            if not significant or self._may_hold(*pair)
        )
        for proposed, needed in islice(hopeful, max(most, 0)):
            if isinstance(proposed, Single):
                conditions, bits = (proposed.condition,), bits_of(matches([proposed.condition], self.events))
                if self._is_new(proposed, bits):
                    yield Candidate(conditions, bits, proposed.tally, needed)
            elif self._is_new(proposed, bits := self.members.of(proposed.parts)):
                found = tuple(self.axes[part.axis].condition(part) for part in proposed.parts)
                if not (self.exact and len(found) == 1 and self.exact.covers(found[0])):
                    yield Candidate(found, bits, proposed.tally, needed)

    def _is_new(self, proposed: Rule | Single, bits: Bits) -> bool:
        """The cheap checks come first."""
        rule = proposed if isinstance(proposed, Rule) else None
        return not (
            self.shortlist.overlaps(bits, self.attributes_of(proposed))
            or (rule and has_idle_part(rule, self.members, self.proposer))
            or self.shortlist.explains(bits, proposed.tally)
            or (rule and is_padded(rule, self.members, self.proposer))
        )

    def _needed(self, proposed: Rule | Single) -> float:
        if isinstance(proposed, Single):
            return proposed.needed
        return threshold([self.axes[part.axis].log_alternatives(part) for part in proposed.parts], len(self.attributes))

    def _may_hold(self, proposed: Rule | Single, needed: float) -> bool:
        chance = self.exact_chance if isinstance(proposed, Single) else self.chance
        return chance.may_be_surprised(proposed.tally[EXCESS], proposed.tally[ROWS], needed)

    def _holds_exactly(self, tally: Floats, needed: float) -> bool:
        return self.exact_chance.is_surprised(tally[EXCESS], tally[WEIGHT], needed)

    def _inflation(self, candidate: Candidate) -> float:
        if not (self.runs and self.runs.exist):
            return 1.0
        others = [condition for condition in candidate.conditions if condition.attribute not in self.runs.sorted_by]
        bits = candidate.bits if len(others) == len(candidate.conditions) else bits_of(matches(others, self.events))
        return self.runs.inflation(rows_of(bits))

    def _is_significant(self, candidate: Candidate, inflation: float) -> bool:
        sampled = self.members.tally(candidate.bits)
        if self.chance.is_surprised(sampled[EXCESS], sampled[ROWS], candidate.needed * inflation):
            return True
        # The stream has that many more events in each run than the sample has, whose own noise hides much of them.
        inflation = 1 + 3 * (inflation - 1) * self.objective.total / len(self.events)
        from_tables = candidate.tally[ROWS] > sampled[ROWS] + 0.5
        return from_tables and self._holds_exactly(candidate.tally, candidate.needed * inflation)

    def tentative(self, ranked: Sequence[Rule | Single], listed: int) -> list[Finding]:
        return self.pick(ranked, min(MOST_TENTATIVE, self.ask.top - listed), significant=False)


def _attributes(conditions: Sequence[Condition]) -> set[str]:
    return {condition.attribute for condition in conditions}
