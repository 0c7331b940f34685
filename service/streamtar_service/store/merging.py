"""Decides whether a stream takes another's summary, as a merge or as a shard, so that no event counts twice."""

import hashlib
import math
from dataclasses import replace

from streamtar import TreatmentLearner
from streamtar.engine.sources import Holdings, Sources
from streamtar_service.config import Config
from streamtar_service.contract import Merged
from streamtar_service.errors import NotFoundError
from streamtar_service.store.journal import Receipt
from streamtar_service.store.records import Merge, PutShard
from streamtar_service.store.retries import Key, Retries
from streamtar_service.store.writer import Writer


class Merger:
    """Takes summaries through a stream's `Writer`, on that writer's turn. One that `has_marks` needs it awake."""

    def __init__(self, writer: Writer, config: Config) -> None:
        self._writer, self._retries = writer, Retries(config, writer.settings)

    def merge(self, summary: bytes, other: TreatmentLearner, key: Key) -> Merged:
        """Journal a summary, unless the same bytes were ever merged before. Raises `MergeError` for an overlap."""
        writer = self._writer
        writer.follower.wait_for_room()
        digest = hashlib.sha256(summary).digest()
        name = f"\n{digest.hex()}"  # no header holds a line break, so no sender's key is the same
        key.check(first := writer.journal.receipt(key.text))
        if first := first or writer.journal.receipt(name):
            return Merged(other.events, first.total_events)
        sources, total = self._check(other), writer.events + other.events
        receipts = [Receipt(name, digest, total, math.inf), *self._retries.receipts(key, total)]
        writer.append([Merge(summary)], receipts, total)
        writer.holdings = replace(writer.holdings, sources={**writer.holdings.sources, **sources})
        return Merged(other.events, total)

    def put_shard(self, shard: str, summary: bytes, other: TreatmentLearner) -> Merged:
        """Journal a summary in place of a shard's last one, unless that has the same bytes."""
        writer = self._writer
        writer.follower.wait_for_room()
        sources, digest, held = self._check(other, shard), hashlib.sha256(summary).digest(), writer.holdings
        if writer.shard_digests.get(shard) != digest:
            total = writer.events - held.shard_events.get(shard, 0) + other.events
            writer.append([PutShard(shard, summary)], total=total)
            writer.shard_digests[shard] = digest
            writer.holdings = Holdings(
                held.sources, {**held.shard_sources, shard: sources}, {**held.shard_events, shard: other.events}
            )
        return Merged(other.events, writer.events)

    def remove_shard(self, shard: str) -> None:
        """Journal the removal of a shard, or raise `NotFoundError`."""
        writer = self._writer
        writer.follower.wait_for_room()
        sources, events = dict(writer.holdings.shard_sources), dict(writer.holdings.shard_events)
        if sources.pop(shard, None) is None:
            raise NotFoundError(f"there is no shard {shard!r}")
        writer.append([PutShard(shard, None)], total=writer.events - events.pop(shard))
        writer.shard_digests.pop(shard, None)
        writer.holdings = Holdings(writer.holdings.sources, sources, events)

    def _check(self, other: TreatmentLearner, shard: str | None = None) -> Sources:
        """The sources of a summary that can be merged in, or put as that `shard`. Raises `MergeError` for another."""
        TreatmentLearner.from_settings(self._writer.settings).check_merge(other)
        theirs = other.view().as_shard()
        self._writer.holdings.check(theirs.sources, theirs.summary.sample, shard)
        if has_marks(other):
            self._writer.follower.run(lambda learner: learner.check_merge(other, shard)).result()
        return theirs.sources


def has_marks(other: TreatmentLearner) -> bool:
    """Whether a summary comes from format 1, so that only the stream's own sample can show an overlap with it."""
    return any(other.view().as_shard().sources.values())
