"""A summary made ready for questions: types settled, outliers added back, and figures for any conditions."""

import math
from collections.abc import Mapping, Sequence, Set
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows
from streamtar.core.columns import Batch, Column
from streamtar.core.conditions import Condition, Interval, Not, Predicate, matches
from streamtar.core.goals import Goal, bore
from streamtar.core.membership import covered_by
from streamtar.core.queries import Selection
from streamtar.core.times import TIME_PARTS
from streamtar.errors import QueryError, suggest
from streamtar.evidence.goal_fields import goal_columns, in_outcomes
from streamtar.evidence.pseudocount import fit_pseudocount
from streamtar.evidence.totals import are_shares, dispersions, written_out
from streamtar.summary.attributes import FieldReader
from streamtar.summary.fields import Field
from streamtar.summary.measures import moments
from streamtar.summary.summary import Summary
from streamtar.summary.tables import FieldTable

NO_SAMPLE = "needs sampled events, and this stream keeps none (sample_size is 0)"
MAX_REMEMBERED = 256  # masks and figures; a view may be asked any number of questions

Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Figures:
    """What is known of the events that meet some conditions."""

    count: float
    means: Floats  # by goal
    errors: Floats  # the standard error of each mean
    support: float  # how many events the means rest on
    exact: bool
    is_sampled: bool = False  # estimated from a sample that has left events out


@dataclass(frozen=True, slots=True)
class Choice:
    """What a summary does not tell about an outcome that a question chose. See `outcomes.for_outcome`."""

    defining: Sequence[str]  # the fields that it is read from
    is_yes_no: bool
    goal_masks: Mapping[Predicate, Mask]  # of the context's conditions on the stream's own goals
    original: Rows | None = None  # each sampled row's position before those without the outcome were left out
    notes: Sequence[str] = ()


class Evidence:
    """With `given`, the evidence within that context, which only the sample can tell.

    The evidence of a window reads each field as the `whole` stream does.

    Attributes
    ----------
    rows
        The sampled events in the context. With `per`, a row of yes/no totals is split into its yeses and its noes.
    source
        Each row's position in the summary's sample.
    weights
        How many of the stream's events each row stands for.
    counts
        How many independent observations each row amounts to: 1, unless rows have weights or totals.
    """

    def __init__(
        self,
        summary: Summary,
        given: Sequence[Predicate] = (),
        whole: "Evidence | None" = None,
        choice: Choice | None = None,
    ) -> None:
        self.summary, self.settings, self.measures = summary, summary.settings, summary.measures
        self.goals: tuple[Goal, ...] = self.measures.goals
        self.given: tuple[Predicate, ...] = ()
        self.notes = choice.notes if choice else ()
        self._whole, self._choice = whole, choice
        self._defining = choice.defining if choice else self.settings.outcome_fields
        if choice and whole:  # whoever lists the whole stream's attributes must leave out the same fields
            self._whole = copy(whole)
            self._whole._defining = self._defining
        self.tables = summary.whole_tables()
        reader = FieldReader(summary, self.tables)
        self.fields: dict[str, Field] = reader.like(whole.fields) if whole else reader.settle()
        self.sampled_columns: dict[str, Column] = {name: field.sampled for name, field in self.fields.items()}
        self.has_sample = self.settings.sample_size > 0
        self.complete = not summary.sample.threshold and summary.exact  # the sample holds every event
        self.events = float(summary.events)
        self._read_sample()
        # Goals by sampled events: what reported means average.
        self.shown = np.array([goal.shown(x) for goal, x in zip(self.goals, self.rows.outcomes.T, strict=True)])
        self.goal_masks = choice.goal_masks if choice else self._on_goals(given)
        self._masks = {predicate: mask[self.source] for predicate, mask in self.goal_masks.items()}
        self._figures: dict[tuple[Predicate, ...], Figures] = {}
        if given and self.events:
            self._narrow(given)

    def _read_sample(self) -> None:
        sample = self.summary.sample
        self.rows: Batch = replace(sample.events, columns=self.sampled_columns)
        self.source, self.weights, self.counts = np.arange(len(sample)), sample.weights, np.ones(len(sample))
        if self._has_shares and len(sample):
            discounts = dispersions(self.rows, (field.sampled for field in self.attributes(Selection())))
            self.source, self.rows = written_out(self.rows)
            self.weights = (self.weights / sample.events.dense_counts())[self.source] * self.rows.dense_counts()
            self.counts = self.rows.dense_counts() / discounts[self.source]
            self.fields = {name: replace(f, sampled=self.rows.columns[name]) for name, f in self.fields.items()}
        elif self.rows.counts is not None and not self.settings.per:
            # A row's events are sampled together. So it is worth all of them if it was sure to be kept, and else less.
            self.counts = self.weights / (self.weights - self.rows.counts + 1)
            self.counts = np.where(self.weights > self.rows.counts, self.counts, self.rows.counts)

    @cached_property
    def _has_shares(self) -> bool:
        return bool(self.settings.per) and all(map(self.is_yes_no, range(len(self.goals))))

    @property
    def nameable_goals(self) -> dict[str, Goal]:
        """The goals that a condition can name. Where a field has a goal's name, it means the field."""
        return {name: goal for name, goal in self.settings.goals.items() if name not in self.fields}

    def _on_goals(self, given: Sequence[Predicate]) -> dict[Predicate, Mask]:
        """For each predicate that names a goal, which of the summary's sampled events meet it."""
        goals, events = self.nameable_goals, self.summary.sample.events
        if not (named := [one for one in given if not goals.keys().isdisjoint(one.attributes)]):
            return {}
        events = replace(events, columns=goal_columns(self.settings.goals, events.outcomes) | self.sampled_columns)
        return {one: matches([in_outcomes(one, goals)], events) for one in named}

    def original(self, rows: Rows) -> Rows:
        """Rows of the summary's sample, as rows of the sample from which their outcome was chosen."""
        return rows if not self._choice or self._choice.original is None else self._choice.original[rows]

    def _narrow(self, given: Sequence[Predicate]) -> None:
        usual = self.figures(given)  # exact if the tables hold the context
        self.events = usual.count
        kept = np.flatnonzero(self.mask(given))
        self.rows, self.source = self.rows.take(kept), self.source[kept]
        self.weights, self.counts = self.weights[kept], self.counts[kept]
        self.shown, self.given, self._masks, self._figures = self.shown.take(kept, 1), tuple(given), {}, {(): usual}

    @cached_property
    def timestamps(self) -> list[str]:
        """The fields that hold timestamps."""
        return [name for name, field in self.fields.items() if field.table.instants or field.type == "timestamp"]

    @cached_property
    def clock_attributes(self) -> set[str]:
        """The attributes that are parts of a timestamp, such as its hour."""
        return {f"{name}.{part}" for name in self.timestamps for part in TIME_PARTS}

    @cached_property
    def pseudocount(self) -> float:
        """The stream's setting or, if that is `auto`, the fitted value."""
        return (
            fit_pseudocount(*self.winsorized, self.measures)
            if self.settings.pseudocount == "auto"
            else self.settings.pseudocount
        )

    @property
    def whole(self) -> "Evidence":
        """The evidence of all time."""
        return self._whole or self

    def only(self, names: Set[str]) -> "Evidence":
        """A copy to serve as the `whole` of a summary that has no other fields."""
        narrowed = copy(self)
        narrowed.fields = {name: field for name, field in self.fields.items() if name in names}
        return narrowed

    def require_sample(self, what: str) -> None:
        """Refuse `what` if the stream keeps no events."""
        if not self.has_sample:
            raise QueryError(f"{what} {NO_SAMPLE}")

    def check(self, conditions: Sequence[Predicate], goals: bool = False) -> None:
        """Refuse conditions that misname a field or its type, or that name a goal, unless `goals` allows that."""
        for condition in conditions:
            if isinstance(condition, Not):
                self.check(condition.not_all, goals)
                continue
            if goals and condition.attribute in self.nameable_goals:
                in_outcomes(condition, self.nameable_goals)
                continue
            if not self.events and condition.attribute not in self.settings.goals:
                continue  # before the first event, any field may yet come
            field = self._field(condition.attribute)
            if isinstance(condition, Interval) and (
                field.is_spelled or not (field.table.numbers or field.has_durations)
            ):
                raise QueryError(f"{field.name!r} is a {field.type}, so it cannot be compared with a number")

    def attributes(self, selection: Selection) -> list[Field]:
        """The usable fields that a question selects. A name also covers the fields nested in it.

        The fields that define the outcome are never among them.
        """

        def named(names: Sequence[str]) -> set[str]:
            nested = ({other for other in self.fields if f"{other}.".startswith(f"{name}.")} for name in names)
            return set().union(*(found or {self._field(name).name} for found, name in zip(nested, names, strict=True)))

        wanted = (named(selection.attributes) or set(self.fields)) - named(selection.exclude)
        wanted -= set(covered_by(self._defining, wanted))
        if not self.summary.exact:  # estimated counts make an identifier's values seem to repeat
            wanted = {name for name in wanted if not self.whole.fields[name].unused}
        return [field for name, field in self.fields.items() if name in wanted and not field.unused]

    def ranged_attributes(self, selection: Selection) -> list[Field]:
        """Of `attributes`, those that make ranges: not the derived ones, or texts of which only words repeat."""
        stored = [field for field in self.attributes(selection) if field.is_stored]
        return [field for field in stored if field.offers_values or not field.identifies_events]

    def _field(self, name: str) -> Field:
        if name in self.whole.nameable_goals:
            raise QueryError(f"{name!r} is a goal, not an attribute")
        if name == self.settings.count_field:
            raise QueryError(f"{name!r} says how many events a row stands for, so it is no attribute")
        if name not in self.fields:
            raise QueryError(
                f"no event has the field {name!r}{suggest(name, [*self.fields, *self.whole.settings.goals])}"
            )
        return self.fields[name]

    def extremes(self, winsorized: bool) -> tuple[Floats, Floats]:
        """Each goal's lowest and highest outcome; if `winsorized`, with the outliers clipped."""
        return self._winsorized_range if winsorized else self._range

    @cached_property
    def _range(self) -> tuple[Floats, Floats]:
        lows, highs = self.summary.extremes.ends[[0, -1]]
        if self._has_shares:  # of the events, and not of the rows' shares
            return (lows == 1).astype(float), (highs > 0).astype(float)
        return lows, highs

    @cached_property
    def _winsorized_range(self) -> tuple[Floats, Floats]:
        if self._has_shares or not self.has_sample:
            return self._range
        lows, highs = self.summary.extremes.winsorized_range(self.summary.events)
        bounded = np.array([goal.scale is not None for goal in self.goals])  # bounds clamp by themselves
        return np.where(bounded, self._range[0], lows), np.where(bounded, self._range[1], highs)

    def up(self, outcomes: Floats) -> Floats:
        """Each event's up weight, scaled between the raw extremes."""
        return bore(self.goals, outcomes, *self.extremes(winsorized=False))

    @property
    def tables_know_up(self) -> bool:
        """Several goals give up only on arrival, and only if every scale was known then."""
        return self.measures.has_up or len(self.goals) == 1

    def up_moments(self, sums: Floats, winsorized: bool = False) -> tuple[Floats, Floats]:
        """The mean and variance of up, from rows of sums."""
        means, variances = (both[..., -1] for both in moments(sums, self.tables.centre))
        origin, span = self._up_line(winsorized)
        if not span:
            return np.ones_like(means), 0 * variances
        return (means - origin) / span, variances / span / span  # the square may underflow

    def up_sums(self, sums: Floats, about: float) -> tuple[Floats, Floats, Floats]:
        """From rows of sums: the count, and the sum and the sum of squares of winsorized up less `about`."""
        origin, span = self._up_line(winsorized=True)
        counts, first, second = sums[..., 0], sums[..., self.measures.size] / span, sums[..., -1] / span / span
        shift = (float(self.tables.centre[-1]) - origin) / span - about
        excesses = first + shift * counts
        return counts, excesses, np.maximum(second + shift * (first + excesses), 0)

    def _up_line(self, winsorized: bool) -> tuple[float, float]:
        """Up is linear in the last measure. It is 0 at the first value returned, and 1 so much further on."""
        if self.measures.has_up:
            return 0.0, 1.0
        low, high = (float(end[0]) for end in self.extremes(winsorized))
        return (high, low - high) if self.goals[0].direction == "min" else (low, high - low)

    @cached_property
    def winsorized(self) -> tuple[Floats, dict[str, Field]]:
        """The total sums and the fields, with outliers clipped."""
        clip, held = self.extremes(winsorized=True), self.summary.held.outcomes
        if (np.clip(held, *clip) == held).all():
            return self.tables.total, self.fields
        tables = self.summary.whole_tables(clip)
        return tables.total, FieldReader(self.summary, tables, clip).like(self.fields, self.sampled_columns)

    @cached_property
    def observed(self) -> tuple[Floats, dict[str, Field]]:
        """As `winsorized`, but within the context, and with counts that are events really seen rather than weights."""
        if (self.summary.exact and not self.given and not self.settings.per) or not len(self.rows):
            return self.winsorized
        rows = replace(self.rows, outcomes=np.clip(self.rows.outcomes, *self.extremes(winsorized=True)))
        tables = self.summary.tally(rows, self.tables.centre, self.weights * (self.counts.sum() / self.weights.sum()))
        absent = FieldTable(None, None, 0.0, tables.total)
        fields = {name: f.within(tables.fields.get(name, absent), rows.column(name)) for name, f in self.fields.items()}
        return tables.total, fields

    @cached_property
    def unseen(self) -> float:
        """How many events were left out of the sample for each ordinary one that is in it."""
        return unseen_per_event(self.weights, self.counts)

    @cached_property
    def variances(self) -> Floats:
        """Each goal's variance among the sampled events."""
        return np.asarray(
            ((self.shown - self.usual.means[:, None]) ** 2 * self.weights).sum(axis=1) / self.weights.sum()
        )

    def is_yes_no(self, goal: int) -> bool:
        """Whether a goal, by its position, is reported as a share: it has classes, or no values but 0 and 1."""
        if self._choice:
            return self._choice.is_yes_no
        if not self.goals[goal].is_number:
            return True
        whole, at = self.whole, self.measures.shown[goal]
        if not whole.summary.events:
            return False
        if self.settings.per:
            lowest, highest = whole.summary.extremes.ends[[0, -1], goal]
            sampled = whole.summary.sample.events
            return bool(lowest >= 0 and highest <= 1 and are_shares(sampled, sampled.outcomes[:, goal]))
        mean, variance = (float(both[at]) for both in moments(whole.tables.total, whole.tables.centre))
        ends = whole.summary.extremes.ends[[0, -1], goal].tolist()
        return ends == [0, 1] and math.isclose(variance, mean * (1 - mean))  # any value in between lowers the variance

    def mask(self, conditions: Sequence[Predicate]) -> Mask:
        """Which sampled events meet the conditions."""
        found = np.ones(len(self.rows), bool)
        for condition in conditions:
            if (mask := self._masks.get(condition)) is None:
                mask = _remember(self._masks, condition, matches([condition], self.rows))
            found &= mask
        return found

    def figures(self, conditions: Sequence[Predicate]) -> Figures:
        """Exact where the tables or a complete sample allow it, and otherwise estimated."""
        key = tuple(conditions)
        return self._figures.get(key) or _remember(self._figures, key, self._work_out(conditions))

    def _work_out(self, predicates: Sequence[Predicate]) -> Figures:
        conditions = [one for one in predicates if not isinstance(one, Not)]
        exact = self.summary.exact and all(
            c.attribute in self.fields and self.fields[c.attribute].is_exact(c) for c in conditions
        )
        in_tables = exact and len(conditions) == len(predicates) < 2 and not self.given
        if not self.has_sample or (in_tables and not self.complete):
            figures = self._from_tables(conditions, exact)
            if self.settings.per:  # the tables hold each row's mean, and not how sure it is
                sampled = self._from_sample(conditions)
                return replace(figures, errors=sampled.errors, support=sampled.support)
            return figures
        return self._from_sample(predicates)

    @cached_property
    def usual(self) -> Figures:
        """The figures of all the events."""
        return self.figures(())

    def _from_tables(self, conditions: Sequence[Condition], exact: bool) -> Figures:
        """Several conditions are taken to be independent: shares multiply, and effects add."""
        sums = np.array([self.tables.total, *(self.fields[c.attribute].sums(c) for c in conditions)])
        means, variances = (both[:, self.measures.shown] for both in moments(sums, self.tables.centre))
        count = sums[0, 0] * float(np.prod(sums[1:, 0] / sums[0, 0])) if len(sums) > 2 else sums[-1, 0]
        lows, highs = self.shown_range
        mean = np.clip(means[0] + (means[1:] - means[0]).sum(axis=0), lows, highs) if len(sums) > 2 else means[-1]
        variance = (variances[1:] if conditions else variances).max(axis=0)
        errors = np.sqrt(variance / max(count - 1, 1))
        return Figures(float(count), mean, errors, float(count), exact and len(conditions) < 2)

    def _from_sample(self, conditions: Sequence[Predicate]) -> Figures:
        rows = np.flatnonzero(self.mask(conditions))
        weights, counts, shown = self.weights.take(rows), self.counts.take(rows), self.shown.take(rows, 1)
        if not len(rows):
            return Figures(0, np.zeros(len(self.goals)), np.zeros(len(self.goals)), 0, self.complete)
        total = weights.sum()
        means = (shown * weights).sum(axis=1) / total
        squares = (((shown - means[:, None]) * weights) ** 2 / counts).sum(axis=1)
        support = float(counts.sum())
        errors = np.sqrt(squares * support / max(support - 1, 1)) / total
        return Figures(
            float(self.events * total / self.weights.sum()), means, errors, support, self.complete, not self.complete
        )

    @cached_property
    def shown_range(self) -> tuple[Floats, Floats]:
        """The lowest and highest mean that each goal can have."""
        numeric = np.array([goal.direction is not None for goal in self.goals])
        lows, highs = self.extremes(winsorized=False)
        return np.where(numeric, lows, 0), np.where(numeric, highs, 1)


def unseen_per_event(weights: Floats, counts: Floats) -> float:
    """How many events were left out for each ordinary one that was kept, among rows with these weights and counts."""
    return max(float(np.einsum("i,i", weights, weights / counts) / weights.sum()) - 1, 0.0) if len(weights) else 0.0


def _remember(cache: dict[Key, Value], key: Key, value: Value) -> Value:
    if len(cache) < MAX_REMEMBERED:
        cache[key] = value
    return value
