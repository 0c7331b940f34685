"""Everything about one search that stays the same from one rule to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.conditions import Condition, Has, Interval, Values, matches
from streamtar.evidence.sorting import RowOrder
from streamtar.evidence.targets import Target
from streamtar.search.gain.bits import Bits, bits_of, sum_each
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.objective import EXCESS, NO_EVENTS, WEIGHT, Objective, Tally
from streamtar.search.gain.proposing.bins import AMONG, BESIDES, BinRule, binnings_of
from streamtar.search.gain.proposing.conditions import Proposer
from streamtar.search.gain.proposing.row_sets import RowSets
from streamtar.search.gain.proposing.tables import TableProposer, TableRule
from streamtar.search.gain.testing.chance import NullModel, needed_surprise
from streamtar.summary.fields import Attribute

MAX_TABLE_RULES = 32  # on each side; each is checked against the rules so far in every round
RUNS_HANDICAP = 0.93  # a condition on an attribute that comes in runs has fitted more luck than its cost allows for


@dataclass(frozen=True, slots=True)
class TableRules:
    """The tables' significant rules on one side, and the same as candidates."""

    rules: list[TableRule]
    candidates: list[Candidate]
    sets: Bits  # the sampled rows of each
    scales: Floats  # the exact weight of each, over that of its sampled rows

    def tally_of(self, candidate: Candidate) -> Tally:
        """The exact tally of one of the candidates."""
        return next(rule.tally for rule, its in zip(self.rules, self.candidates, strict=True) if its is candidate)


class SearchSpace:
    """The rules that can be made of some `attributes` of some `events`, with up to `max_size` conditions.

    `target` decides which values and cuts are on offer. `tables`, by side, bring in the exact tallies.
    With an `order`, rules must also hold up against the luck of time order.
    `strictness` is added to the surprise that a rule needs. It also allows for the attributes `screened_out`.
    """

    def __init__(
        self,
        events: Batch,
        attributes: Sequence[Attribute],
        target: Target,
        objective: Objective,
        max_size: int,
        tables: Mapping[int, TableProposer] | None = None,
        order: RowOrder | None = None,
        strictness: float = 0,
        screened_out: int = 0,
    ) -> None:
        self.events, self.attributes, self.target, self.objective = events, attributes, target, objective
        self.max_size, self.tables, self.order = max_size, tables or {}, order
        self._strictness, self._considered = strictness, len(attributes) + screened_out
        self.table_rules = {side: self._significant_in_tables(side) for side in self.tables}
        cuts = self._table_cuts()
        fields = [
            binned
            for field in attributes
            for binned in binnings_of(field, events.column(field.name), target.tallies, cuts.get(field.name, ()))
        ]
        self.row_sets = RowSets(fields, len(events))
        self.proposer = Proposer(fields, objective, self._considered)
        self._candidates: dict[tuple[BinRule, int], Candidate] = {}  # most come up again in each round
        self._trust: dict[str, float] = {}

    def needed(self, rule: BinRule) -> float:
        """The surprise that makes a rule significant."""
        fields = self.row_sets.fields
        alternatives = [fields[one.field].log_alternatives(one) for one in rule]
        return needed_surprise(alternatives, self._considered) + self._strictness

    def candidate(self, rule: BinRule, side: int) -> Candidate:
        """A rule of bins, as conditions and rows."""
        if (rule, side) not in self._candidates:
            row_sets, fields = self.row_sets, self.row_sets.fields
            named = sum(fields[one.field].log_alternatives(one) for one in rule if one.form in (AMONG, BESIDES))
            found = Candidate(row_sets.conditions(rule), side, row_sets.of(rule), rule, self.needed(rule), named)
            self._candidates[rule, side] = found
        return self._candidates[rule, side]

    def trust(self, attribute: str) -> float:
        """The factor on a rule's merit for a condition on this attribute."""
        if attribute not in self._trust:
            in_runs = self.order and not self.order.is_sweep and self.order.comes_in_runs(attribute)
            self._trust[attribute] = RUNS_HANDICAP if in_runs else 1.0
        return self._trust[attribute]

    def exact_tally(self, conditions: Sequence[Condition]) -> Tally | None:
        """A rule's tally of the target over every event, if the tables hold it."""
        for side, tables in self.tables.items():
            tally = tables.tally(conditions)
            return tally and (tally[WEIGHT], side * tally[EXCESS], *tally[2:])
        return None

    def is_significant_in_tables(self, side: int, weight: float, excess: float, needed: float) -> bool:
        """Whether so many of the stream's events would hardly reach that excess by chance."""
        share, stream = min(weight / self.objective.total, 1), self._stream
        if excess * excess < needed * share * (1 - share) * stream.squares:
            return False
        return stream.draw_of(share, side).surprise(excess) >= needed

    @cached_property
    def _stream(self) -> NullModel:
        """Of the whole stream's values, as the sample shows them."""
        return NullModel(replace(self.target, counts=self.target.weights))

    def _significant_in_tables(self, side: int) -> TableRules:
        def needed(log_alternatives: float) -> float:
            return needed_surprise([log_alternatives], self._considered)

        def is_significant(tally: Tally, log_alternatives: float) -> bool:
            return self.is_significant_in_tables(side, tally[WEIGHT], tally[EXCESS], needed(log_alternatives))

        rules = list(islice(self.tables[side].propose(self.attributes, is_significant), MAX_TABLE_RULES))
        sets, candidates = np.empty((len(rules), -(-len(self.events) // 64)), np.uint64), []
        for rule, bits in zip(rules, sets, strict=True):
            bits[:] = bits_of(matches([rule.condition], self.events))
            named = rule.log_alternatives if isinstance(rule.condition, Values | Has) else 0.0
            candidates.append(Candidate((rule.condition,), side, bits, (), needed(rule.log_alternatives), named))
        sampled = np.maximum(sum_each(self.target.weights, sets), NO_EVENTS)
        return TableRules(rules, candidates, sets, np.array([rule.tally[WEIGHT] for rule in rules]) / sampled)

    def _table_cuts(self) -> dict[str, list[float]]:
        """The ends of the intervals that the tables bear out, for the sample to be cut at as well."""
        cuts: dict[str, list[float]] = {}
        for rule in (rule for side in self.table_rules.values() for rule in side.rules):
            if isinstance(interval := rule.condition, Interval):
                ends = [end for end in (interval.low, interval.high) if end is not None]
                cuts[interval.attribute] = list(dict.fromkeys([*cuts.get(interval.attribute, ()), *ends]))
        return cuts
