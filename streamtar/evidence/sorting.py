"""Whether the order of the rows is time, or was made by sorting a table or by stepping through a design."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from streamtar.core.arrays import Codes, Floats, Mask, group, kernel
from streamtar.core.columns import Column
from streamtar.core.conditions import Condition, Interval
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.numbering import numbered
from streamtar.evidence.targets import Target

MIN_STEPS = 10  # so many steps in one direction are no coincidence
MAX_STRAY_STEPS = 0.05  # of all steps: a table sorted within a few groups, or with some rows appended, is still sorted
MIN_MOMENTS = 16  # aggregated rows with fewer distinct times are mostly in the order of their grouping
MIN_MIXING = 0.2  # of the switches in and out of a rule that shuffled rows would have

MIN_GROUPS = 4  # with fewer, the evidence at a rule's own edges says as much
MIN_ROWS_PER_GROUP = 4  # on average, so that a group has two halves to compare
MIN_JUMP_RATIO = 4  # jumps between groups must dwarf those within them, or the outcome has runs of its own too
GROUPING_DOUBT = 14  # over the root of the number of groups: about four standard errors of that ratio's log

MAX_LEVELS = 16  # values of an attribute that a sweep could have set
MIN_SETTINGS = 3  # attributes; with fewer, one of them is simply a sort key
MIN_COMBINATIONS = 64  # a few bursts of a stream may also be all different
MAX_RETURNS = 0.2  # of the combinations stepped to may have been seen before
MAX_CHANGE = 0.6  # neighbours differ in at most this share of the settings in which random rows would
MIN_CARRY = 1.25  # times the variance of the number of settings that change at once, if each changed by itself


class RowOrder:
    """What the order of an evidence's rows means, for a search of `target`."""

    def __init__(self, evidence: Evidence, target: Target) -> None:
        self._evidence, self.target = evidence, target
        self._sort_keys: dict[str, bool] = {}
        self._changes: dict[str, float] = {}
        # A row that stands for many events has gathered them from any time, unless it says when.
        moments = len(np.unique(evidence.rows.times)) if evidence.settings.time_field else 0
        self._is_timeless = (
            moments < MIN_MOMENTS
            if evidence.rows.counts is not None
            else moments == 1 and not np.isnan(evidence.rows.times[0])
        )
        self._steps = [_steps_if_sorted(values, MAX_STRAY_STEPS) for values in evidence.rows.outcomes.T]

    def is_time(self, inside: Mask) -> bool:
        """Whether the order is time, as far as the rule whose rows are `inside` can tell.

        It is not if the rows have no times apart, or are sorted by a goal. But a goal with few values may just have
        stepped once or twice in time, and in that case the rule's rows come in runs too.
        """
        if self._is_timeless or self.is_sweep or max(self._steps) >= MIN_STEPS:
            return False
        if not any(self._steps):
            return True
        share = float(inside.mean())
        return int(np.count_nonzero(inside[1:] != inside[:-1])) < MIN_MIXING * 2 * share * (1 - share) * len(inside)

    def is_sorted_by(self, attribute: str) -> bool:
        """Whether the rows are sorted or grouped by an attribute, so that a stretch of them is no coincidence."""
        if attribute not in self._sort_keys:
            column = self._evidence.rows.column(attribute)
            numbers = column.dense_numbers()
            steps = 0 if numbers is None else _steps_if_sorted(numbers, 0)  # strictly: an hour also rises nearly always
            is_key = steps >= MIN_STEPS or self._is_grouped_by(column)
            self._sort_keys[attribute] = is_key and attribute not in self._evidence.whole.clock_attributes
        return self._sort_keys[attribute]

    def comes_in_runs(self, attribute: str) -> bool:
        """Whether an attribute changes far less often than it would among shuffled rows."""
        return not self._is_timeless and self._run_changes(attribute) > 0

    def edge_density(self, conditions: Sequence[Condition], inside: Mask) -> float:
        """The share of rows at which a rule as simple as this one could have started or stopped a long run."""
        rows, clock = self._evidence.rows, self._evidence.whole.clock_attributes
        rivals = {name: self._run_changes(name) for name in rows.columns if name not in clock}
        for condition in conditions:
            changes = rows.column(condition.attribute).changes()
            if isinstance(condition, Interval) and changes is not None:  # its cut could lie at any of these changes
                own = float(changes[inside[1:]].mean()) if inside[1:].any() else 1.0
                rivals[condition.attribute] = max(own, rivals.get(condition.attribute, 0))
        return sum(rivals.values())

    def _run_changes(self, attribute: str) -> float:
        """The share of rows at which an attribute changes, if it comes in runs; and otherwise 0."""
        if attribute not in self._changes:
            rate, by_chance = _change_rates(numbered(self._evidence.rows.column(attribute)))
            self._changes[attribute] = rate if rate < MIN_MIXING * by_chance else 0.0
        return self._changes[attribute]

    @cached_property
    def is_sweep(self) -> bool:
        """Whether the rows step through combinations of settings, as a parameter sweep does.

        Like an odometer, a sweep hardly returns to a combination, changes few settings at a time, and carries over:
        its slow settings change together with its fast ones.
        """
        evidence, sample = self._evidence, self._evidence.summary.sample
        adjacent = np.flatnonzero(np.diff(sample.ordinals) == sample.events.dense_counts()[:-1])
        if evidence.settings.time_field or len(adjacent) < MIN_COMBINATIONS:
            return False
        few_valued = (field for field in evidence.fields.values() if 2 <= field.size <= MAX_LEVELS)
        settings = [numbered(evidence.sampled_columns[field.name]) for field in few_valued if not field.unused]
        if len(settings) < MIN_SETTINGS:
            return False
        changes = np.array([codes[adjacent] != codes[adjacent + 1] for codes in settings])
        rates, at_random = changes.mean(axis=1), sum(_change_rates(codes)[1] for codes in settings)
        steps = changes.sum(axis=0)
        if rates.sum() > MAX_CHANGE * at_random or steps.var() < MIN_CARRY * (rates * (1 - rates)).sum():
            return False
        combinations = np.zeros(len(sample), np.int32)
        for codes in settings:
            combinations, _ = group(combinations * (MAX_LEVELS + 1.0) + codes)
        visits, distinct = 1 + np.count_nonzero(np.diff(combinations)), int(combinations.max()) + 1
        return bool(distinct >= max(MIN_COMBINATIONS, (1 - MAX_RETURNS) * visits))

    def _is_grouped_by(self, column: Column) -> bool:
        """Whether each value has one stretch of rows, and the target jumps between stretches but not within them."""
        codes = numbered(column)
        edges = np.concatenate([[0], np.flatnonzero(np.diff(codes)) + 1, [column.size]])
        if len(edges) - 1 > min(column.size / MIN_ROWS_PER_GROUP, (1 + MAX_STRAY_STEPS) * (codes.max() + 1)):
            return False
        # Halve each stretch. A target that moves by itself jumps as much between two halves as between two stretches.
        starts, ends = (side[np.diff(edges) > 1] for side in (edges[:-1], edges[1:]))
        if len(starts) < MIN_GROUPS:
            return False
        marks = np.column_stack([starts, (starts + ends) // 2, ends])
        weights, excesses = (
            np.diff(np.append(0, np.cumsum(sums))[marks]).ravel()
            for sums in (self.target.weights, self.target.excesses)
        )
        jumps = np.diff(excesses / weights) ** 2 * np.minimum(weights[1:], weights[:-1])
        ratio = max(MIN_JUMP_RATIO, math.exp(GROUPING_DOUBT / math.sqrt(len(starts) - 1)))
        return bool(np.median(jumps[1::2]) > ratio * np.median(jumps[::2]))


def _steps_if_sorted(values: Floats, stray: float) -> int:
    """How often numbers change, if they rise or fall in all but a `stray` share of steps; and otherwise 0."""
    rises, falls = np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])
    return int(rises + falls) if min(rises, falls) <= stray * (rises + falls) else 0


@kernel
def _change_rates(codes: Codes) -> tuple[float, float]:
    """The share of rows that differ from the row before, and the chance that two random rows differ."""
    counts, changes = np.zeros(len(codes), np.int32), 0
    for row in range(len(codes)):
        counts[np.uint32(codes[row])] += 1
    for row in range(1, len(codes)):
        changes += codes[row] != codes[row - 1]
    same = 0.0
    for count in counts:
        if not count:  # the codes run from 0 without a gap
            break
        same += np.square(count / len(codes))
    return changes / len(codes), 1 - same
