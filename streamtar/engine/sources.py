"""Which streams' events a summary holds, so that merging counts none of them twice.

A stream draws a random id with its first event, and every summary carries the ids of all that went into it. The id
decides nothing else, so equal events still give equal answers.

Format 1 has no ids. Such a summary is known by a hash of its bytes, and by *marks*: the random draws of a few events
that any later summary of the same stream is all but sure to keep.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias
from uuid import uuid4

import numpy as np

from streamtar.core.reports import Retired
from streamtar.errors import LimitError, MergeError
from streamtar.summary.draws import draws
from streamtar.summary.sample import Sample
from streamtar.summary.summary import Summary

Sources: TypeAlias = Mapping[str, tuple[float, ...]]  # by id: its marks, which only a source of format 1 has

MAX_SHARDS = 256  # each is held whole, and every fresh answer merges them all
MARKS = 32  # all must match, which two different streams will not do by chance
MIN_UNIQUE_SHARE = 0.5  # of the sampled events; where most have twins, other streams repeat their draws too
MARK_TOLERANCE = 1e-12  # relative; a draw is recovered by a division, which rounds


@dataclass(frozen=True, slots=True)
class Shard:
    """Another stream's summary, kept apart so that a later one can replace it."""

    summary: Summary
    skipped: dict[str, int]
    sources: Sources
    retired: Retired | None


@dataclass(frozen=True, slots=True)
class Holdings:
    """Where a stream's events came from, without the events: enough to refuse a summary that repeats some."""

    sources: Sources  # of its own events, and of those that were merged in
    shard_sources: Mapping[str, Sources] = field(default_factory=dict)
    shard_events: Mapping[str, int] = field(default_factory=dict)

    def check(self, theirs: Sources, sample: Sample, shard: str | None = None) -> None:
        """Raise unless a summary with these sources and this sample can be merged in, or else put as that `shard`."""
        if _overlap(self.sources, theirs, sample):
            raise overlap_error("this stream")
        for name, ours in self.shard_sources.items():
            if name != shard and _overlap(ours, theirs, sample):
                raise overlap_error(f"the shard {name!r}")
        if shard is not None and shard not in self.shard_sources and len(self.shard_sources) >= MAX_SHARDS:
            raise LimitError(f"a stream has at most {MAX_SHARDS} shards; put a collector between", maximum=MAX_SHARDS)


def new_source() -> str:
    """An id that no other stream has."""
    return uuid4().hex


def overlap_error(holder: str) -> MergeError:
    """The refusal of a summary that shares events with `holder`."""
    return MergeError(
        f"cannot merge: {holder} already holds events of that summary, which would count twice. "
        "To follow a stream that grows, put its summaries as one shard, where each replaces the last",
        overlap=True,
    )


def marks_of(sample: Sample) -> tuple[float, ...]:
    """The draws of the events that will stay in the sample longest, or none if they would not tell it from others."""
    contents = draws(sample.events, np.zeros(len(sample), np.int64))
    _, firsts, counts = np.unique(contents, return_index=True, return_counts=True)
    unique = firsts[counts == 1]
    if len(unique) < max(MARKS, MIN_UNIQUE_SHARE * len(sample)):
        return ()
    best = unique[np.argsort(-sample.priorities[unique])[:MARKS]]
    return tuple((sample.importances[best] / sample.priorities[best]).tolist())


def shows_marks(sample: Sample, sources: Sources) -> bool:
    """Whether a sample has all the marks of one of the sources."""
    marked = [np.array(marks) for marks in sources.values() if marks]
    if not marked:
        return False
    held = np.append(np.sort(sample.importances / sample.priorities), np.inf)
    return any(
        (held[held.searchsorted(marks * (1 - MARK_TOLERANCE))] <= marks * (1 + MARK_TOLERANCE)).all()
        for marks in marked
    )


def _overlap(ours: Sources, theirs: Sources, their_sample: Sample) -> bool:
    return not ours.keys().isdisjoint(theirs) or shows_marks(their_sample, ours)
