"""The summary of a stretch of events: range tables, a sample, and the few outliers, held whole.

Guarantee: the tables are exact for single conditions until a field outgrows its caps, and the sample is unbiased.
Memory: what `Caps` allows the tables and the sample, and at most 32 outliers a goal.

Outliers stay outside the tables, since one outcome of 1e9 would drown every other in its ranges' sums.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.goals import with_finite
from streamtar.core.settings import Settings
from streamtar.summary.extremes import Extremes
from streamtar.summary.measures import Measures, moments
from streamtar.summary.sample import Sample
from streamtar.summary.tables import Tables

MAX_BINS = 4096  # a field's: enough for three leading digits over four powers of ten
MAX_CATEGORIES = 8192  # a field's: past it, only the frequent texts are counted
SAMPLE_BYTES_PER_EVENT = 768  # the sample's budget, about 90 fractional numbers; wider events make it smaller
MIN_SAMPLE_BYTES = 4096 * SAMPLE_BYTES_PER_EVENT  # a small `sample_size` is honoured even for wide events
MIN_EVENTS_TO_CENTRE = 100  # the median of fewer outcomes may lie far from those to come
MAX_IMPORTANCE = 1e12  # so that an importance over the smallest draw stays finite


@dataclass(frozen=True, slots=True)
class Caps:
    """How large a summary may grow: its sample in events and in bytes, and each field's table in entries."""

    sample_size: int
    sample_bytes: int
    bins: int
    categories: int

    @classmethod
    def all_time(cls, settings: Settings) -> "Caps":
        """The caps of a whole stream's summary. They ignore the number of fields, which one odd event can inflate."""
        sample_bytes = max(SAMPLE_BYTES_PER_EVENT * settings.sample_size, MIN_SAMPLE_BYTES)
        return cls(settings.sample_size, sample_bytes, MAX_BINS, MAX_CATEGORIES)


@dataclass(frozen=True, slots=True)
class Summary:
    """All that is known of some events. `of_next` summarises new ones, and `merge` joins summaries."""

    settings: Settings
    events: float  # whole, unless some weight is not
    tables: Tables
    extremes: Extremes
    held: Batch  # the events that may be outliers, which `tables` leaves out
    sample: Sample
    clamped: Floats  # by goal: how many outcomes lay beyond its declared bounds, or were infinite
    exact: bool = True  # False if some of the tables were estimated from a sample
    rows: int = 0  # how many the events came in, which is fewer where rows have weights

    @classmethod
    def empty(cls, settings: Settings) -> "Summary":
        """The summary of no events."""
        none, measures = Batch.empty(len(settings.goals)), measures_of(settings)
        tables = Tables(np.zeros(measures.size), np.zeros(1 + 2 * measures.size), {})
        sample = Sample.empty(len(settings.goals))
        return cls(settings, 0, tables, Extremes.of(none.outcomes), none, sample, np.zeros(len(settings.goals)))

    def of_next(self, events: Batch, first: float) -> "Summary":
        """A summary of the events that follow this one's, with all of them in its sample, if one is kept."""
        clamped = self._clamped(events)
        events = replace(events, outcomes=with_finite(events.outcomes, self.extremes.ends)).compact()
        extremes = Extremes.of(events.outcomes, events.counts)
        ordinary, held = self._split(events, extremes)
        centre = self.tables.centre if self.events >= MIN_EVENTS_TO_CENTRE else self.measures.centre(events.outcomes)
        tables = self.tally(ordinary, centre)
        if self.settings.sample_size:
            sample = Sample.of(events, first, self._importances(events.outcomes, tables))
        else:
            sample = Sample.empty(len(self.goals), threshold=np.inf)
        return Summary(self.settings, events.events, tables, extremes, held, sample, clamped, rows=len(events))

    def of_sample(self, sample: Sample, events: float) -> "Summary":
        """A summary of the `events` that part of this one's sample stands for: exact, if that sample is complete."""
        rows, weights, exact = sample.events, sample.weights, not sample.threshold
        extremes = Extremes.of(rows.outcomes, rows.counts)
        ordinary, held = self._split(rows, extremes) if exact else (rows, Batch.empty(len(self.goals)))
        tables = self.tally(ordinary, self.tables.centre, None if exact else weights * (events / weights.sum()))
        return Summary(
            self.settings,
            events,
            tables,
            extremes,
            held,
            sample,
            self._clamped(rows),
            exact,
            self._rows(sample, events),
        )

    @classmethod
    def merge(cls, parts: Sequence["Summary"], caps: Caps | None = None, samples: Sequence[Sample] = ()) -> "Summary":
        """The summary of all the parts' events, within `caps`. `samples`, if given, stand in for the parts' own."""
        first = parts[0]
        caps = caps or Caps.all_time(first.settings)
        extremes = Extremes.merge([part.extremes for part in parts])
        tables = [part.tables for part in parts]
        released, held = first._split(Batch.concat([part.held for part in parts]), extremes)
        if len(released):
            tables.append(first.tally(released, max(parts, key=lambda part: part.events).tables.centre))
        return cls(
            first.settings,
            sum(part.events for part in parts),
            Tables.merge(tables, caps.bins, caps.categories),
            extremes,
            held,
            Sample.merge(samples or [part.sample for part in parts], caps.sample_size, caps.sample_bytes),
            np.sum([part.clamped for part in parts], axis=0),
            all(part.exact for part in parts),
            sum(part.rows for part in parts),
        )

    def whole_tables(self, clip: tuple[Floats, Floats] | None = None) -> Tables:
        """The tables with the held events added back, as they are or winsorized to the lows and highs in `clip`."""
        if not len(self.held):
            return self.tables
        held = replace(self.held, outcomes=np.clip(self.held.outcomes, *clip)) if clip else self.held
        return Tables.merge([self.tables, self.tally(held, self.tables.centre)], MAX_BINS, MAX_CATEGORIES)

    def only(self, names: Set[str]) -> "Summary":
        """The same summary without any other field."""
        fields = {name: self.tables.fields[name] for name in sorted(names) if name in self.tables.fields}
        sample = replace(self.sample, events=self.sample.events.only(names))
        return replace(self, tables=replace(self.tables, fields=fields), held=self.held.only(names), sample=sample)

    def as_foreign(self) -> "Summary":
        """This summary as another stream takes it in: its events have no place on that stream's clock."""
        events = replace(self.sample.events, times=np.full(len(self.sample), np.nan))
        return replace(self, sample=replace(self.sample, events=events, ordinals=np.full(len(events), -1)))

    def tally(self, events: Batch, centre: Floats, weights: Floats | None = None) -> Tables:
        """Tables of other events, on this summary's grids. Each row counts as its weight, or else as its own count."""
        weights = events.counts if weights is None else weights
        terms = self.measures.terms(events.outcomes, centre)
        return Tables.of(events, terms if weights is None else terms * weights[:, None], centre, self.tables)

    @property
    def goals(self) -> list[str]:
        """The goals' names, in the order of the outcome columns."""
        return list(self.settings.goals)

    @property
    def measures(self) -> Measures:
        """What the tables' sums are of."""
        return measures_of(self.settings)

    @property
    def field_names(self) -> set[str]:
        """Every field that some event has had."""
        return {*self.tables.fields, *self.held.columns}

    @property
    def nbytes(self) -> int:
        """The bytes of its tables and of its events when packed."""
        return self.tables.nbytes + self.held.packed().nbytes + self.sample.nbytes

    @property
    def bytes_per_event(self) -> float:
        """What a typical event takes while it is learned, as floats and then packed. 0 without a sample to judge by."""
        cells = self.sample.events.packed().stored_cells
        return (self.sample.nbytes + cells * np.dtype(float).itemsize) / max(len(self.sample), 1)

    def _split(self, events: Batch, extremes: Extremes) -> tuple[Batch, Batch]:
        """The events to tally, and those to hold."""
        outliers = extremes.may_be_outlier(events.outcomes)
        if not (self.settings.sample_size and outliers.any()):
            return events, Batch.empty(len(self.goals))
        return events.take(np.flatnonzero(~outliers)).compact(), events.take(np.flatnonzero(outliers)).compact()

    def _importances(self, outcomes: Floats, tables: Tables) -> Floats:
        """max(1, |z|) of the most unusual goal: a rare failure is kept far more often than a usual event."""
        so_far = Tables.merge([replace(part, fields={}) for part in (self.tables, tables)], MAX_BINS, MAX_CATEGORIES)
        means, variances = moments(so_far.total, so_far.centre)
        measures, importances = self.measures, np.ones(len(outcomes))
        for goal, values, at in zip(measures.goals, outcomes.T, measures.shown, strict=True):
            gaps = np.abs(goal.shown(values) - means[at])
            # Without any spread, the gaps are those of held events, which are as unusual as one in all.
            z = gaps / np.sqrt(variances[at]) if variances[at] else (gaps > 0) * np.sqrt(so_far.total[0])
            np.maximum(importances, z, out=importances)
        return np.minimum(importances, MAX_IMPORTANCE)

    def _clamped(self, events: Batch) -> Floats:
        bounds = (goal.bounds for goal in self.settings.goals.values())
        beyond = ((x < b[0]) | (x > b[1]) if b else np.isinf(x) for b, x in zip(bounds, events.outcomes.T, strict=True))
        return np.array([x.sum() if events.counts is None else events.counts[x].sum() for x in beyond], float)

    def _rows(self, sample: Sample, events: float) -> int:
        """About how many rows hold that many of its events, of which `sample` was kept."""
        return max(round(self.rows * events / self.events), len(sample)) if sample.threshold else len(sample)


def measures_of(settings: Settings) -> Measures:
    """What the tables of a stream with these settings add up."""
    return Measures(tuple(settings.goals.values()))
