"""Which fields a stream gives up when its keys keep changing.

A field's *share* is that of all events that have it, or that of the latest block's if that is more. So a newcomer
competes by how common it is now, however long the stream.
Guarantee: a field with a share of `COMMON_SHARE` stays, and so do the `max_rare_fields` commonest of the others.
Memory: with `w` fields in a mean event, at most `2 w / COMMON_SHARE` fields are common.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from streamtar.core.columns import Batch
from streamtar.core.grammar import quoted
from streamtar.core.membership import covered_by
from streamtar.core.reports import MAX_EXAMPLES, Retired
from streamtar.history.watches import Watch
from streamtar.summary.summary import Summary

COMMON_SHARE = 0.01  # so that a table of any width keeps all its columns


def rarest_fields(summary: Summary, tail: Batch, block: int, watches: Sequence[Watch]) -> dict[str, float]:
    """The fields to retire, each with how many events have it. `tail` is the start of a `block` of so many rows."""
    settings, recent = summary.settings, _counts(tail)
    counts = Counter(summary.tables.counts())
    counts.update(_counts(summary.held))
    counts.update(recent)
    # The whole block is the measure, or the fields of its first few events would all look common.
    events, block_events = summary.events + tail.events, block * tail.events / len(tail) if len(tail) else 1
    shares = {name: max(count / events, recent.get(name, 0) / block_events) for name, count in counts.items()}
    named = {*settings.types, *filter(None, [settings.time_field])}
    named.update(condition.attribute for watch in watches for condition in watch.treatment.conditions)
    named.update(covered_by(settings.outcome_fields, shares))
    rare = [name for name, share in shares.items() if share < COMMON_SHARE and name not in named]
    rare.sort(key=lambda name: (-shares[name], name not in recent, name))
    return {name: counts[name] for name in rare[settings.max_rare_fields :]}


def report_of(fields: dict[str, float]) -> Retired:
    """The report on fields that `rarest_fields` chose."""
    return Retired(len(fields), round(sum(fields.values())), tuple(fields)[:MAX_EXAMPLES])


def retired_note(retired: Retired | None) -> list[str]:
    """A note if any field was retired."""
    if not retired:
        return []
    such_as = f", such as {', '.join(map(quoted, retired.examples))}" if retired.examples else ""
    return [
        f"To stay within max_rare_fields and max_fields, {retired.fields:,} rare fields were retired{such_as}. "
        f"Their events are kept, and their {retired.values:,} values count as missing. "
        "Ignore objects whose keys are data."
    ]


def _counts(events: Batch) -> dict[str, float]:
    """How many of the events have each field that any has."""
    counts, found, stored = events.dense_counts(), dict[str, float](), events.stored
    for runs in (pool.runs for pool in stored.pools):
        sums = np.bincount(np.arange(len(runs.names)).repeat(runs.sizes), counts[runs.payload], len(runs.names))
        found |= {name: count for name, count in zip(runs.names, sums.tolist(), strict=True) if count}
    for name, column in stored.loose.items():
        rows, cells = column.parts()
        if len(own := (counts if rows is None else counts[rows])[cells.present()]):
            found[name] = float(own.cumsum()[-1])  # one by one, so that it is rounded as in a pool
    return found
