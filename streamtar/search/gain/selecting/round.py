"""One round of the search: propose rules on what a model leaves unexplained, and test them in rank order."""

import math
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.objective import BALANCE, EXCESS, SQUARES, WEIGHT
from streamtar.search.gain.proposing.beam import CHILDREN, Beam, Effort
from streamtar.search.gain.proposing.bins import BinRule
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


class Ranked(NamedTuple):
    """A candidate's merit, and its tally of the residual: from the sample or, for a table rule, from every event."""

    merit: float
    tally: Floats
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
        self.ranked = sorted([*self._table_rules(banned), *sampled], key=self._trusted_merit, reverse=True)
        self._parts = Parts(space, self.histograms, self.proposer, model.target, side)

    def best(self, is_new: Callable[[Candidate], bool]) -> tuple[Ranked, Candidate] | None:
        """The best candidate that would be significant if the rows were shuffled."""
        hopeful = (ranked for ranked in self.ranked if self._may_be_significant(ranked))
        for ranked, candidate in self._candidates(hopeful, is_new):
            if self._is_sound(ranked, candidate, self.is_significant):
                return ranked, candidate
        return None

    def runners_up(self, is_new: Callable[[Candidate], bool]) -> Iterator[tuple[Ranked, Candidate]]:
        """Yield the best candidates whether or not they are significant, but none that is mostly a shadow."""
        for ranked, candidate in self._candidates(iter(self.ranked), is_new):
            is_own = ranked.tally[EXCESS] >= MIN_OWN_SHARE * ranked.tally[WEIGHT] * self._parts.raw_lift(candidate.bits)
            if is_own and self._is_sound(ranked, candidate, lambda _: True):
                yield ranked, candidate

    def extensions(self, rule: BinRule) -> list[BinRule]:
        """The best rules with one more condition, whether or not that adds merit."""
        if len(rule) >= self.space.max_size:
            return []
        active = self.histograms.active
        free = self.space.row_sets.may_join(rule, active)
        return [
            one.rule for one in self.proposer.propose(self.histograms.under(rule)[free], active[free], rule, CHILDREN)
        ]

    def worded(self, candidate: Candidate) -> Candidate:
        """The candidate in its plainest words."""
        return plainest(candidate, self.histograms, self.space) if len(self.histograms.active) else candidate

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
        """Yield the significant table rules whose excess is still mostly their own."""
        space, side = self.space, self.side
        if self.model.target is not space.target or not (rules := space.table_rules.get(side)):
            return
        sets, tallies = np.array([one.bits for _, one in rules]), np.array([rule.tally for rule, _ in rules])
        owns, errors = self.model.unexplained(sets, tallies[:, WEIGHT], side * tallies[:, EXCESS])
        for (rule, candidate), own, error in zip(rules, (side * owns).tolist(), errors.tolist(), strict=True):
            weight, excess, squares, count = rule.tally.tolist()
            least = own - DOUBT * error
            if rule.condition.attribute in banned or least < MIN_OWN_SHARE * excess:
                continue
            if least >= excess or space.is_significant_in_tables(side, weight, least, candidate.needed):
                merit = rule.merit * own / excess / math.sqrt(1 - self.objective.balance * weight / self.residual.total)
                yield Ranked(merit, np.array([weight, own, squares, count]), candidate)

    def _may_be_significant(self, ranked: Ranked) -> bool:
        """A quick screen: whether normal values would give half of the needed surprise."""
        if not isinstance(ranked.source, Proposal):
            return True
        weight, excess, squares, count = ranked.tally.tolist()
        variance = min(squares - excess * excess / count, weight / self.residual.total * self._squares)
        return bool(
            excess * excess >= self.space.needed(ranked.source.rule) * variance * (1 - weight / self.residual.total)
        )

    def _candidates(
        self, ranking: Iterator[Ranked], is_new: Callable[[Candidate], bool]
    ) -> Iterator[tuple[Ranked, Candidate]]:
        """Yield candidates in rank order, skipping any that repeat a listed rule."""
        for place, ranked in enumerate(ranking):
            source = ranked.source
            if place >= MAX_EXAMINED and isinstance(source, Proposal) and len(source.rule) > 1:
                continue
            candidate = self.space.candidate(source.rule, self.side) if isinstance(source, Proposal) else source
            if is_new(candidate):
                yield ranked, candidate

    def is_significant(self, candidate: Candidate) -> bool:
        """Whether the sample would bear a candidate out if its rows were shuffled."""
        return self.model.null.surprise(self.space.row_sets.mask(candidate.bits), self.side) >= candidate.needed

    def _is_sound(self, ranked: Ranked, candidate: Candidate, is_significant: Callable[[Candidate], bool]) -> bool:
        """Test a rule from the sample, the quickest tests first. The tables' rules have passed their own."""
        if not isinstance(proposal := ranked.source, Proposal):
            return True
        if not (self._is_on_its_side(candidate) and is_significant(candidate)):
            return False
        return len(proposal.rule) == 1 or self._parts.all_matter(proposal, candidate)

    def _is_on_its_side(self, candidate: Candidate) -> bool:
        """Doing better than the model expects is not enough: a listed rule must also beat the baseline."""
        space = self.space
        exact = space.exact_tally(candidate.conditions) if self.model.target is space.target else None
        if exact is None:
            return self._parts.raw_lift(candidate.bits) > 0
        # Before any rule is fitted, the tables have proposed this attribute's best conditions, and they know better.
        outdone = not len(self.model.rules) and any(
            other.attributes == candidate.attributes for _, other in space.table_rules.get(self.side, ())
        )
        return self.side * exact[EXCESS] > 0 and exact[WEIGHT] >= space.objective.min_weight and not outdone

    @cached_property
    def _squares(self) -> float:
        return float(self.histograms.tallies[:, SQUARES].sum())
