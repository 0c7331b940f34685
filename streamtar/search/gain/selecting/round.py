"""One round of the search: propose rules on what a model leaves unexplained, and test them in rank order."""

import heapq
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from streamtar.search.gain.bits import Bits
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.objective import BALANCE, EXCESS, SQUARES, WEIGHT, Tally
from streamtar.search.gain.proposing.beam import CHILDREN, Beam, Effort
from streamtar.search.gain.proposing.bins import BinRule, without_each
from streamtar.search.gain.proposing.conditions import Proposal
from streamtar.search.gain.proposing.histograms import Histograms
from streamtar.search.gain.proposing.pairs import interacting
from streamtar.search.gain.selecting.model import RuleModel
from streamtar.search.gain.selecting.parts import Parts
from streamtar.search.gain.selecting.wording import plainest
from streamtar.search.gain.space import SearchSpace

MAX_EXAMINED = 40  # candidates a round; conjunctions further down are variations of these, and are passed over
MAX_CELLS = 300_000  # rows times fields; a sample that is no larger is quick to search with every field
MIN_OWN_SHARE = 0.5  # of a rule's excess; with less it is mostly the shadow of the rules above it
DOUBT = 2  # standard errors, by which the sample may understate how much of a table rule is a shadow
SURE = 5  # standard errors, by which the sample is never wrong


class Ranked(NamedTuple):
    """A candidate's merit, and its tally of the residual: from the sample or, for a table rule, from every event."""

    merit: float
    tally: Tally
    source: Proposal | Candidate


class Round:
    """The search for one rule that moves the model's residual to one `side`, without the `banned` attributes."""

    def __init__(
        self,
        space: SearchSpace,
        model: RuleModel,
        side: int,
        effort: Effort,
        banned: Collection[str] = (),
        is_first: bool = True,
    ) -> None:
        self.space, self.model, self.side = space, model, side
        balance = 0.0 if is_first else BALANCE * min(2 * space.objective.breadth, 1)
        self.objective = space.objective._replace(balance=balance)
        self.proposer = space.proposer.aiming_at(self.objective)
        self.residual = model.residual if side > 0 else model.residual.with_values(-model.residual.deviations)
        allowed = [at for at, field in enumerate(space.row_sets.fields) if field.attribute not in banned]
        self.histograms = Histograms(space.row_sets, self.residual, np.array(allowed, np.int64))
        sampled = (Ranked(one.merit, one.tally, one) for one in (self._beam(effort) if allowed else ()))
        self._by_merit = sorted([*self._table_rules(banned), *sampled], key=attrgetter("merit"), reverse=True)
        self._parts = Parts(space, self.histograms, self.proposer)

    @cached_property
    def ranked(self) -> list[Ranked]:
        """Every rule that was proposed, best first."""
        return list(self._by_trusted_merit(self._by_merit))

    def best(self, is_new: Callable[[Candidate], bool]) -> tuple[Ranked, Candidate] | None:
        """The best candidate that would be significant if the rows were shuffled."""
        hopeful = self._by_trusted_merit(filter(self._may_be_significant, self._by_merit))
        for ranked, candidate in self._candidates(hopeful, is_new):
            if self._is_sound(ranked, candidate, self.is_significant):
                return ranked, candidate
        return None

    def runners_up(self, is_new: Callable[[Candidate], bool]) -> Iterator[tuple[Ranked, Candidate]]:
        """Yield the best candidates whether or not they are significant, but none that is mostly a shadow."""
        for ranked, candidate in self._candidates(self._by_trusted_merit(self._by_merit), is_new):
            is_own = ranked.tally[EXCESS] >= MIN_OWN_SHARE * ranked.tally[WEIGHT] * self._raw_lift(candidate.bits)
            if is_own and self._is_sound(ranked, candidate, lambda _: True):
                yield ranked, candidate

    def extensions(self, rule: BinRule) -> list[BinRule]:
        """The best rules with one more condition, whether or not that adds merit."""
        if len(rule) >= self.space.max_size:
            return []
        histograms = self.histograms
        return [one.rule for one in self.proposer.propose(histograms.under(rule), histograms.active, rule, CHILDREN)]

    def worded(self, candidate: Candidate) -> Candidate:
        """The candidate in its plainest words."""
        return plainest(candidate, self.histograms, self.space) if len(self.histograms.active) else candidate

    def _by_trusted_merit(self, by_merit: Iterable[Ranked]) -> Iterator[Ranked]:
        """Yield rules in order of `_trusted_merit`. That never exceeds the merit, so most need not be looked at."""
        waiting: list[tuple[float, int, Ranked]] = []
        for place, ranked in enumerate(by_merit):
            while waiting and -waiting[0][0] >= ranked.merit:
                yield heapq.heappop(waiting)[2]
            heapq.heappush(waiting, (-self._trusted_merit(ranked), place, ranked))
        yield from (ranked for _, _, ranked in sorted(waiting))

    def _trusted_merit(self, ranked: Ranked) -> float:
        """A rule's merit, discounted for its conditions on attributes that come in runs."""
        source, fields = ranked.source, self.space.row_sets.fields
        names = (
            [fields[one.field].attribute for one in source.rule] if isinstance(source, Proposal) else source.attributes
        )
        return ranked.merit * math.prod(map(self.space.trust, names))

    def _beam(self, effort: Effort) -> list[Proposal]:
        space, histograms = self.space, self.histograms
        histograms.narrow(np.flatnonzero(self.proposer.worth_searching(histograms.under(()), histograms.active)))
        fields = max(effort.fields, MAX_CELLS // space.row_sets.rows)
        beam = Beam(histograms, self.proposer, len(histograms.active) if effort.pairs else fields)
        if space.max_size > 1:
            promising = beam.promising_fields()
            seeds = interacting(histograms, promising) if effort.pairs else []
            kept = {*promising[:fields], *(seed.field for seed in seeds)}
            if len(kept) < len(promising):
                histograms.narrow(np.flatnonzero(np.isin(histograms.active, list(kept))))
            beam.search(space.max_size, effort, seeds)
        return list(beam.rules.values())

    def _table_rules(self, banned: Collection[str]) -> Iterator[Ranked]:
        """Yield the significant table rules whose excess still seems mostly their own."""
        if self.model.target is not self.space.target or not (rules := self.space.table_rules.get(self.side)):
            return
        predicted = self.side * rules.scales * self.model.predicted(rules.sets)
        for rule, candidate, shadow in zip(rules.rules, rules.candidates, predicted.tolist(), strict=True):
            weight, excess, squares, count = rule.tally
            if rule.condition.attribute not in banned and (own := excess - shadow) >= MIN_OWN_SHARE * excess:
                merit = rule.merit * own / excess / math.sqrt(1 - self.objective.balance * weight / self.residual.total)
                yield Ranked(merit, (weight, own, squares, count), candidate)

    def _is_surely_own(self, ranked: Ranked, candidate: Candidate) -> bool:
        """Whether enough of a table rule's excess is its own, even if the sample understates its shadow."""
        weight, excess, _, _ = exact = self.space.table_rules[self.side].tally_of(candidate)
        least = ranked.tally[EXCESS] - DOUBT * self.model.unexplained_error(candidate.bits, exact)
        return least >= MIN_OWN_SHARE * excess and (
            least >= excess or self.space.is_significant_in_tables(self.side, weight, least, candidate.needed)
        )

    def _may_be_significant(self, ranked: Ranked) -> bool:
        """A quick screen: whether normal values would give half of the needed surprise."""
        if not isinstance(ranked.source, Proposal):
            return True
        weight, excess, squares, count = ranked.tally
        variance = min(squares - excess * excess / count, weight / self.residual.total * self._squares)
        return bool(
            excess * excess >= self.space.needed(ranked.source.rule) * variance * (1 - weight / self.residual.total)
        )

    def _candidates(
        self, ranking: Iterator[Ranked], is_new: Callable[[Candidate], bool]
    ) -> Iterator[tuple[Ranked, Candidate]]:
        """Yield candidates in rank order, skipping any that repeat a listed rule or would mislead a reader."""
        for place, ranked in enumerate(ranking):
            source = ranked.source
            if isinstance(source, Proposal):
                if (place >= MAX_EXAMINED and len(source.rule) > 1) or not self._reads_true(source.rule):
                    continue
                source = self.space.candidate(source.rule, self.side)
            if is_new(source):
                yield ranked, source

    def _reads_true(self, rule: BinRule) -> bool:
        """Whether a rule may beat the baseline, and each of its conditions helps, whatever the rules above explain.

        Most rules of later rounds fail here, and at little cost, since the answer is the same in every round.
        """
        rows = self.space.row_sets.of
        if len(rule) == 1:  # the tables may know better, unless the sample leaves no doubt
            _, excess, squares, _ = self.model.raw_tally(rows(rule))
            return self.side * excess > -SURE * math.sqrt(squares)
        lift = self._raw_lift(rows(rule))
        return lift > 0 and all(lift > self._raw_lift(rows(rest)) for rest in without_each(rule))

    def _raw_lift(self, bits: Bits) -> float:
        weight, excess, _, _ = self.model.raw_tally(bits)
        return self.side * excess / weight if weight else 0.0

    def is_significant(self, candidate: Candidate) -> bool:
        """Whether the sample would bear a candidate out if its rows were shuffled."""
        return self.model.null.surprise(self.space.row_sets.mask(candidate.bits), self.side) >= candidate.needed

    def _is_sound(self, ranked: Ranked, candidate: Candidate, is_significant: Callable[[Candidate], bool]) -> bool:
        """Test a rule, the quickest tests first. The tables' rules are known to be significant in themselves."""
        if not isinstance(proposal := ranked.source, Proposal):
            return self._is_surely_own(ranked, candidate)
        if len(proposal.rule) == 1:
            return self._beats_baseline(candidate) and is_significant(candidate)
        parts = self._parts
        return parts.beat_chance(proposal) and is_significant(candidate) and parts.hold_in_time(candidate)

    def _beats_baseline(self, candidate: Candidate) -> bool:
        """Whether one condition does so: among all events, if the tables hold it."""
        space = self.space
        exact = space.exact_tally(candidate.conditions) if self.model.target is space.target else None
        if exact is None:
            return self._raw_lift(candidate.bits) > 0
        # Before any rule is fitted, the tables have proposed this attribute's best conditions, and they know better.
        rivals = space.table_rules[self.side].candidates if self.side in space.table_rules else []
        outdone = not len(self.model.rules) and any(other.attributes == candidate.attributes for other in rivals)
        return self.side * exact[EXCESS] > 0 and exact[WEIGHT] >= space.objective.min_weight and not outdone

    @cached_property
    def _squares(self) -> float:
        return float(self.histograms.tallies[:, SQUARES].sum())
