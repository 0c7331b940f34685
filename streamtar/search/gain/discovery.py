"""One search over weighted events for where a target is high: propose, test, and list what is new."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.arrays import Floats
from streamtar.columns import Batch
from streamtar.conditions import Condition, Interval, matches
from streamtar.query import Search
from streamtar.search.findings import Finding
from streamtar.search.gain.axes import axes_of
from streamtar.search.gain.beam import Beam, Effort, Rule, without_each
from streamtar.search.gain.members import Bits, Members, bits_of, rows_of
from streamtar.search.gain.proposals import Objective, Proposer
from streamtar.search.gain.redundancy import Shortlist
from streamtar.search.gain.significance import Chance, Runs, threshold
from streamtar.search.gain.singles import Single, Singles
from streamtar.search.gain.tallies import EXCESS, ROWS, WEIGHT, tallies_of
from streamtar.summary.fields import Attribute

MARGIN = 3.0  # of z squared, by which a condition must beat its cost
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
        self.runs = Runs(tallies[:, WEIGHT], tallies[:, EXCESS]) if in_order else None
        self.exact = singles
        self.exact_chance = singles.chance(targets) if singles else self.chance
        self.singles = singles.best(attributes, self.exact_chance) if singles else []
        cuts = self._exact_cuts()
        self.axes = [
            axis
            for field in attributes
            for axis in axes_of(field, events.column(field.name), tallies, cuts.get(field.name, ()))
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
            if self.shortlist.explains(candidate.bits, candidate.tally):
                continue
            inflation = self.runs.inflation(rows_of(candidate.bits)) if self.runs else 1.0
            if self._is_significant(candidate, inflation) == significant:
                self.shortlist.add(candidate.bits, {condition.attribute for condition in candidate.conditions})
                score = self.objective.score(candidate.tally[WEIGHT], candidate.tally[EXCESS])
                in_runs = not significant and self._is_significant(candidate, 1.0)
                picked.append(Finding(candidate.conditions, score, (IN_RUNS,) if in_runs else ()))
                if len(picked) == most:
                    break
        return sorted(picked, key=lambda finding: -finding.score)

    def _candidates(self, ranked: Sequence[Rule | Single], significant: bool, most: int) -> Iterator[Candidate]:
        """Those that pass the cheap checks, which come first."""
        for proposed in ranked:
            if most <= 0:
                return
            if isinstance(proposed, Single):
                if significant and not self._holds_exactly(proposed.tally, proposed.needed):
                    continue
                most -= 1
                bits = bits_of(matches([proposed.condition], self.events))
                if not self.shortlist.overlaps(bits, self.attributes_of(proposed)):
                    yield Candidate((proposed.condition,), bits, proposed.tally, proposed.needed)
                continue
            alternatives = [self.axes[part.axis].log_alternatives(part) for part in proposed.parts]
            needed = threshold(alternatives, len(self.attributes))
            if significant and not self.chance.may_be_surprised(proposed.tally[EXCESS], proposed.tally[ROWS], needed):
                continue
            most -= 1
            bits = self.members.of(proposed.parts)
            if not self.shortlist.overlaps(bits, self.attributes_of(proposed)) and self._each_part_earns_its_place(
                proposed
            ):
                conditions = tuple(self.axes[part.axis].condition(part) for part in proposed.parts)
                if not (self.exact and len(conditions) == 1 and self.exact.covers(conditions[0])):
                    yield Candidate(conditions, bits, proposed.tally, needed)

    def _each_part_earns_its_place(self, rule: Rule) -> bool:
        if len(rule.parts) == 1:
            return True
        for part, rest in zip(rule.parts, without_each(rule.parts), strict=True):
            wider, spread = self.members.tally_and_spread(rest)
            # Among the events that meet the rest of the rule, could a random choice have done as well?
            surplus = rule.tally[EXCESS] - rule.tally[WEIGHT] * wider[EXCESS] / wider[WEIGHT]
            share = rule.tally[ROWS] / wider[ROWS]
            stands_out = surplus > np.sqrt(share * (1 - share) * spread * (self.proposer.cost(part) + MARGIN))
            if not stands_out or self.proposer.merit(rest, wider) >= rule.merit:
                return False
        return True

    def _holds_exactly(self, tally: Floats, needed: float) -> bool:
        return self.exact_chance.is_surprised(tally[EXCESS], tally[WEIGHT], needed)

    def _is_significant(self, candidate: Candidate, inflation: float) -> bool:
        sampled = self.members.tally(candidate.bits)
        if self.chance.is_surprised(sampled[EXCESS], sampled[ROWS], candidate.needed * inflation):
            return True
        # The stream has that many more events in each run than the sample has, whose own noise hides up to half.
        inflation = 1 + 2 * (inflation - 1) * self.objective.total / len(self.events)
        from_tables = candidate.tally[ROWS] > sampled[ROWS] + 0.5
        return from_tables and self._holds_exactly(candidate.tally, candidate.needed * inflation)

    def tentative(self, ranked: Sequence[Rule | Single], listed: int) -> list[Finding]:
        return self.pick(ranked, min(MOST_TENTATIVE, self.ask.top - listed), significant=False)
