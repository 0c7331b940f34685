"""The library's front door."""

import time
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, Literal, Self

from river.base import Estimator

from streamtar.answers.answer import Answer
from streamtar.answers.explanation import Explanation
from streamtar.answers.treatment import Treatment
from streamtar.core.columns import Batch
from streamtar.core.grammar import parse
from streamtar.core.queries import ContrastQuery, ExamplesQuery, ExplainQuery, Query, RangesQuery
from streamtar.core.reports import (
    Contrast,
    Description,
    Drift,
    Example,
    Prediction,
    Range,
    Retired,
    WatchReport,
    together,
)
from streamtar.core.series import Series, SeriesQuery
from streamtar.core.settings import Settings, SettingsChange
from streamtar.engine.phrasing import with_day_names
from streamtar.engine.reconfiguring import Reconfiguration
from streamtar.engine.sources import Holdings, Shard, new_source, overlap_error, shows_marks
from streamtar.engine.stream import Stream
from streamtar.engine.view import View
from streamtar.errors import InputError, QueryError
from streamtar.history.pinned import Pinned
from streamtar.history.watches import Watch
from streamtar.reading import RecordBuffer, read_frame
from streamtar.storage import codec
from streamtar.storage.export import export
from streamtar.summary.summary import Summary

MAX_BUFFERED = 8192  # single events are read together, since columns are far quicker than rows
MAX_BUFFERED_SECONDS = 0.25  # buffered events share one arrival time, so this bounds its error
MAX_WATCHES = 32  # every event is tested against each of them


class TreatmentLearner(Estimator):
    """Reads each event once, in bounded memory, and says under which conditions outcomes are best or worst.

    The parameters are those of `Settings`. One thread at a time may use a learner; any number may use a `view()`.

    >>> learner = TreatmentLearner(goals={"latency": "min"})
    >>> for n in range(600):
    ...     learner.learn_one({"region": "ABC"[n % 3], "size": n % 7, "latency": 90 if n % 3 == 1 else 20 + n % 5})
    >>> worst = learner.treatments(toward="worst")[0]
    >>> worst.text, worst.count, worst.outcomes["latency"].mean
    ('region = B', 200, 90.0)
    """

    def __init__(
        self,
        goals: Mapping[str, Any],
        ignore: list[str] | None = None,
        types: Mapping[str, Literal["number", "category"]] | None = None,
        time_field: str | None = None,
        sample_size: int = 32_768,
        pseudocount: float | Literal["auto"] = 2,
        timeline_mb: int = 24,
        weight_field: str | None = None,
        per: str | None = None,
        day_first: bool | None = None,
        decimal_mark: Literal[".", ","] | None = None,
        max_rare_fields: int = 2000,
    ) -> None:
        # river reads parameters back from attributes of the same names.
        self.goals, self.ignore, self.types, self.time_field = goals, ignore or None, types, time_field
        self.sample_size, self.pseudocount, self.timeline_mb = sample_size, pseudocount, timeline_mb
        self.weight_field, self.per = weight_field, per
        self.day_first, self.decimal_mark, self.max_rare_fields = day_first, decimal_mark, max_rare_fields
        given = {name: getattr(self, name) for name in Settings.model_fields if getattr(self, name) is not None}
        self.settings = Settings.of(**given)
        self._stream = Stream.of(Summary.empty(self.settings))
        self._records, self._records_since = RecordBuffer(), 0.0
        self._view: View | None = None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """A learner with these settings that has learned nothing."""
        return cls(**settings.model_dump(mode="json"))

    # Learning

    def learn_one(self, x: Mapping[Any, Any], y: Any = None) -> None:
        """Learn one event. `y`, as in river, is the goal's value, or a dict of them."""
        now = time.time()
        if now - self._records_since > MAX_BUFFERED_SECONDS:
            self._drain()
            self._records_since = now
        if self._records.append(x if y is None else self._with_goal(x, y)) == MAX_BUFFERED:
            self._drain()

    def learn_many(self, X: Any, y: Any = None) -> None:
        """Learn a pandas, polars or Arrow frame, or a list of dicts. Skipped rows are counted in `describe()`.

        If it raises, nothing was learned: the whole frame is read first.
        """
        frame = X if y is None else self._with_goals(X, y)
        for reading in list(read_frame(frame, self.settings, arrival=time.time())):
            self.learn_batch(reading.batch, reading.causes)

    def learn_batch(
        self,
        events: Batch,
        skipped: Mapping[str, int] | None = None,
        source: str | None = None,
        retired: Retired | None = None,
    ) -> None:
        """Learn events that `streamtar.reading` has read. `skipped` counts the rows that it left out, by cause.

        With its first events a learner takes the id `source`, or a random one, by which merges know its summaries.
        `retired` reports the fields that reading gave up.
        """
        stream = self._changing()
        if len(events) and not stream.sources:
            stream.sources = {source or new_source(): ()}
        stream.add(events)
        if skipped:
            stream.skip(skipped)
        if retired:
            stream.retired = together([stream.retired, retired])

    def reconfigure(
        self, ignore: Sequence[str] | None = None, types: Mapping[str, Literal["number", "category"]] | None = None
    ) -> Settings:
        """Replace `ignore`, `types` or both, and return the new settings.

        All that is stored of an ignored field is removed for good, with the watches on it. Stored values are read
        again under their new types.

        >>> learner = TreatmentLearner(goals={"latency": "min"})
        >>> learner.learn_one({"region": "A", "card": "4111-1111", "latency": 20})
        >>> learner.reconfigure(ignore=["card"]).ignore, learner.field_names
        (('card',), {'region'})
        """
        settings = self.settings.changed(SettingsChange.of(ignore=ignore, types=types))
        if settings != self.settings:
            self._stream = Reconfiguration(self.settings, settings).apply(self._changing())
            self.settings, self.ignore, self.types = settings, list(settings.ignore) or None, dict(settings.types)
        return self.settings

    # Asking

    def treatments(self, **query: Any) -> Answer:
        """The top treatments. The keywords are the fields of `Query`; `from` and `to` are `start` and `end`."""
        return self.view().treatments(Query.of(**query))

    def ranges(self, **query: Any) -> list[Range]:
        """Each attribute's ranges, with their counts and up/down sums. The keywords are the fields of `RangesQuery`."""
        return self.view().ranges(RangesQuery.of(**query))

    def contrast(self, **query: Any) -> Contrast:
        """What sets a window apart from the one before it. By default: the time since the last change.

        The keywords are the fields of `ContrastQuery`.
        """
        return self.view().contrast(ContrastQuery.of(**query))

    def examples(self, given: str | Treatment | None = None, **query: Any) -> list[Example]:
        """Kept events that meet conditions, or a treatment, the most extreme first.

        The keywords are the fields of `ExamplesQuery`. A treatment's side is the default for `toward`.
        """
        return self.view().examples(ExamplesQuery.behind(given, **query))

    def explain(self, **query: Any) -> Explanation:
        """What got worse in a window than it was before. By default: since the last detected change."""
        return self.view().explain(ExplainQuery.of(**query))

    def series(self, **query: Any) -> Series:
        """The outcome in equal steps of time, or of events. The keywords are the fields of `SeriesQuery`."""
        return self.view().series(SeriesQuery.of(**query))

    def predict(self, events: Any) -> list[Prediction]:
        """Naive Bayes' answer for each event of a frame or a list of dicts."""
        view, readings = self.view(), read_frame(events, self.settings, arrival=0.0, goals_required=False)
        return [prediction for reading in readings for prediction in view.predict(reading.batch)]

    def describe(self) -> Description:
        """How many events were learned and skipped, each goal's mean and extremes, and how each field is read."""
        return self.view().describe()

    def drifts(self) -> list[Drift]:
        """The changes that were detected in the outcome or in its cause, oldest first."""
        return self.view().drifts()

    def watches(self) -> list[WatchReport]:
        """Each pinned treatment's figures and verdict, in the order of pinning."""
        return self.view().watches()

    def view(self) -> View:
        """An immutable picture of all that is learned so far, for other threads to question while learning goes on."""
        self._drain()
        self._view = self._view or View(self._stream)
        return self._view

    @property
    def events(self) -> int:
        """How many events were learned or merged in. Skipped rows are not among them."""
        self._drain()
        return self._stream.events

    @property
    def field_names(self) -> Set[str]:
        """The fields that it holds, without the goals, the ignored and the retired."""
        self._drain()
        return self._stream.field_names.union(*(shard.summary.field_names for shard in self._stream.shards.values()))

    # Watching

    def watch(self, treatment: str | Treatment, toward: Literal["best", "worst"] | None = None) -> WatchReport:
        """Count every later event against a treatment, expecting it to lead `toward` that side.

        By default that is the side on which a found treatment lies, and `best` for a typed one.
        """
        toward = toward or ("best" if isinstance(treatment, str) else treatment.toward)
        if toward not in ("best", "worst"):
            raise QueryError(f"toward is 'best' or 'worst', not {toward!r}")
        conditions = parse(treatment) if isinstance(treatment, str) else treatment.conditions
        evidence = self.view().evidence
        evidence.check(conditions)
        stream = self._changing()
        new = Watch.of(self.settings, Pinned.of(conditions, evidence.fields), toward, stream.events)
        watch = next((old for old in stream.watches if old.id == new.id), new)
        if watch is new:
            if len(stream.watches) >= MAX_WATCHES:
                raise QueryError(f"a stream has at most {MAX_WATCHES} watches; remove one first")
            stream.watches += (new,)
        return with_day_names(watch.report(self.settings), lambda: evidence)

    def unwatch(self, watch_id: str) -> bool:
        """Remove the watch with that `id`, and return whether there was one."""
        stream = self._changing()
        before, stream.watches = (
            stream.watches,
            tuple(watch for watch in stream.watches if watch.id != watch_id),
        )
        return len(stream.watches) < len(before)

    # Merging and storing

    def check_merge(self, other: "TreatmentLearner", shard: str | None = None) -> None:
        """Raise `MergeError` if `merge(other)` would, or `put_shard(shard, other)`. Nothing changes."""
        self._stream.check_merge(other.settings)
        theirs = other.view().as_shard()
        self.holdings().check(theirs.sources, theirs.summary.sample, shard)
        if any(theirs.sources.values()):  # it is of format 1, and this learner may hold a later summary of its stream
            self._stream.catch_up()
            ours = View(replace(self._stream, shards=_without(self._stream.shards, shard)))
            if shows_marks(ours.summary.sample, theirs.sources):
                raise overlap_error("this stream")

    def merge(self, other: "TreatmentLearner", allow_overlap: bool = False) -> Self:
        """Add all that `other` has learned, leaving it as it is. Its events join no window, drift or watch.

        Raises `MergeError` if their settings differ, or if some events would count twice, as they do when both hold
        summaries of one stream. `allow_overlap` lets them.
        """
        if not allow_overlap:
            self.check_merge(other)
        theirs, stream = other.view().as_shard(), self._changing()
        stream.merge(theirs.summary)
        stream.skip(theirs.skipped)
        stream.sources, stream.retired = (
            {**stream.sources, **theirs.sources},
            together([stream.retired, theirs.retired]),
        )
        return self

    def put_shard(self, shard: str, other: "TreatmentLearner", allow_overlap: bool = False) -> Self:
        """As `merge`, but in place of the last summary that was put under the id `shard`.

        >>> node, collector = TreatmentLearner({"ms": "min"}), TreatmentLearner({"ms": "min"})
        >>> for ms in (20, 30, 40):
        ...     node.learn_one({"ms": ms})
        ...     collector = collector.put_shard("node-1", node)
        >>> collector.events, collector.shards()
        (3, {'node-1': 3})
        """
        self._stream.check_merge(other.settings)
        if not allow_overlap:
            self.check_merge(other, shard)
        theirs, stream = other.view().as_shard(), self._changing()
        shards = {**stream.shards, shard: replace(theirs, summary=replace(theirs.summary, settings=self.settings))}
        stream.shards = {name: shards[name] for name in sorted(shards)}  # so that the order of arrival is no matter
        return self

    def remove_shard(self, shard: str) -> bool:
        """Remove the shard of that id with its events, and return whether there was one."""
        stream = self._changing()
        before, stream.shards = stream.shards, _without(stream.shards, shard)
        return shard in before

    def shards(self) -> dict[str, int]:
        """Each shard's id, and how many events it holds."""
        return {name: round(shard.summary.events) for name, shard in self._stream.shards.items()}

    def holdings(self) -> Holdings:
        """The ids of the streams whose events it holds, by which a merge is checked."""
        self._drain()
        sources = {name: shard.sources for name, shard in self._stream.shards.items()}
        return Holdings(self._stream.sources, sources, self.shards())

    def to_bytes(self, history: bool = True) -> bytes:
        """The whole state or, without `history`, the all-time summary alone. Later versions will read it too.

        The bytes hold the sampled raw events, unless `sample_size` is 0.
        """
        if not history:
            return export(self.view())
        self._drain()
        return codec.encode(self._stream if self.settings.sample_size else self._stream.without_events())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The learner that `to_bytes` stored, in this version or an earlier one. No code is run from the bytes.

        Raises `FormatError` if they are damaged, foreign or of a newer format.
        """
        stream = codec.decode(data, Stream)
        learner = cls.from_settings(stream.settings)
        learner._stream = stream
        return learner

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        return type(self).from_bytes, (self.to_bytes(),)

    def _changing(self) -> Stream:
        """The stream, for a caller that is about to change it. The cached view is dropped."""
        self._drain()
        self._view = None
        return self._stream

    def _drain(self) -> None:
        """Learn the events that `learn_one` has buffered."""
        if len(self._records):
            reading = self._records.drain(self.settings, arrival=self._records_since)
            self.learn_batch(reading.batch, reading.causes)

    def _only_goal(self) -> str:
        if not self.settings.field_goals:
            raise InputError("the goal is a condition on an event's own fields, so there is no y to give")
        if len(self.settings.field_goals) > 1:
            raise InputError(f"with several goals, y names each: {', '.join(self.settings.field_goals)}")
        return next(iter(self.settings.field_goals))

    def _with_goal(self, x: Mapping[Any, Any], y: Any) -> dict[Any, Any]:
        if isinstance(y, dict):  # any other target in it is dropped, or it would be used as an attribute
            return {**x, **{name: y[name] for name in self.settings.outcome_fields if name in y}}
        return {**x, self._only_goal(): y}

    def _with_goals(self, X: Any, y: Any) -> Any:
        if len(X) != len(y):
            raise InputError(f"X has {len(X):,} rows, and y has {len(y):,}")
        if isinstance(X, list):
            return list(map(self._with_goal, X, y))
        import narwhals  # one way to add a column to any kind of frame

        frame = narwhals.from_native(X, eager_only=True)
        goals = (
            {name: y[name] for name in self.settings.outcome_fields}
            if hasattr(y, "columns")
            else {self._only_goal(): y}
        )
        backend = frame.implementation
        return frame.with_columns(
            narwhals.new_series(name, v, backend=backend) for name, v in goals.items()
        ).to_native()

    @classmethod
    def _unit_test_params(cls) -> Any:
        yield {"goals": {"y": "min"}}


def _without(shards: Mapping[str, Shard], shard: str | None) -> dict[str, Shard]:
    return {name: kept for name, kept in shards.items() if name != shard}
