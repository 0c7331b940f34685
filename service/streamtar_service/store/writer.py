"""Decides whether a change is taken, and puts it on disk before anything learns of it."""

import hashlib
import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from streamtar import TreatmentLearner
from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.reports import WatchReport
from streamtar.core.settings import Settings, SettingsChange
from streamtar.engine.reconfiguring import Reconfiguration
from streamtar.engine.sources import Holdings, Sources, new_source
from streamtar.errors import InputError, LimitError
from streamtar.reading import Limits, Reading, read_small_bodies
from streamtar_service.config import MB, Config
from streamtar_service.contract import Accepted, Advance, Merged
from streamtar_service.errors import (
    DamagedError,
    KeyReusedError,
    NotFoundError,
    OffsetConflictError,
    StoreError,
    log_fault,
)
from streamtar_service.store.files import read_snapshot, write_snapshot
from streamtar_service.store.follower import Follower
from streamtar_service.store.journal import Journal, Receipt
from streamtar_service.store.records import (
    AddWatch,
    Events,
    Merge,
    PutShard,
    Reconfigure,
    Record,
    Reload,
    Unwatch,
    weight,
)

MIN_TIMED_EVENTS = 2  # in a batch that is recognised by its bytes; one event may well be the twin of another
MAX_SOURCES = 10_000  # offsets that a stream keeps; far more than a topic has partitions
MAY_DIFFER = {"ignore", "types", "max_rare_fields"}  # from the settings at creation, by a change or by an upgrade


@dataclass(frozen=True, slots=True)
class Key:
    """What tells a retry: the sender's Idempotency-Key, or "" if it gave none, and the digest of the body."""

    text: str
    digest: bytes


@dataclass(frozen=True, slots=True, eq=False)
class Post:
    """One request's events: read already, or a small JSON body to be read along with its neighbours."""

    events: Reading | bytes
    key: Key | None
    offsets: Mapping[str, Advance] = field(default_factory=dict)  # by source
    read_with: Settings | None = None  # the stream's settings may change while its events wait


def limits_of(config: Config) -> Limits:
    """The limits on input that the service's settings give."""
    return Limits(
        max_bytes=config.max_body_mb * MB,
        max_depth=config.max_depth,
        max_fields=config.max_fields,
        max_value_length=config.max_value_length,
        max_rows=config.max_rows,
        max_cells=config.max_cells,
    )


class Writer:
    """Recovers a stream from its directory, then checks and journals each change and hands it to the `Follower`.

    One thread at a time may use it. It keeps its own count of events and sources, as the learner runs behind or rests.
    It starts awake. Only `watch`, `unwatch`, `capture` and a summary that `has_marks` need it to be.
    """

    def __init__(self, directory: Path, config: Config, learning: Executor) -> None:
        self._directory = directory
        self.journal = Journal(directory)
        learner, self.position, self.weight = self._recover()  # the weight is of the records since the last snapshot
        self.settings, self.events = learner.settings, learner.events
        self.skipped = self.duplicates = 0  # rows and batches, since the service started
        self.follower = Follower(learning)
        self.follower.wake(learner)
        self.holdings = learner.holdings()  # replaced and never changed, so any thread may read it
        self._shard_digests: dict[str, bytes] = {}  # of those put since the service started
        self._limits = limits_of(config)
        self._key_seconds = config.key_hours * 3600
        self._repeat_seconds = config.repeat_minutes * 60 if self.settings.time_field else 0

    def wake(self) -> None:
        """Bring the learner back from the disk."""
        self.follower.check()
        learner, position, _ = self._recover()
        if position != self.position:
            raise DamagedError(f"cannot open {self._directory}: it holds {position:,} of {self.position:,} records")
        self.follower.wake(learner)

    def _recover(self) -> tuple[TreatmentLearner, int, int]:
        """The learner that the files hold, its position, and the weight of the records that were replayed."""
        directory, created, replayed = self._directory, self.journal.settings, 0
        position, learner = read_snapshot(directory) or (0, TreatmentLearner.from_settings(created))
        if learner.settings.model_dump(exclude=MAY_DIFFER) != created.model_dump(exclude=MAY_DIFFER):
            raise DamagedError(f"cannot open {directory}: its snapshot and journal are of different streams")
        for record in self.journal.replay(after=position):
            position += 1
            try:
                learner = record.apply(learner)
            except Exception as error:
                log_fault(f"replaying stream {directory.name}", error)
                raise DamagedError(f"cannot open {directory}: learning failed at record {position}") from None
            replayed += weight(record)
        return learner, position, replayed

    def commit(self, posts: Sequence[Post]) -> list[Accepted | Exception]:
        """Journal waiting posts with one sync, and return each one's reply or error.

        Retries and posts with offsets are handled one by one, and so is a group in which some post is refused.
        """
        self.follower.wait_for_room()
        names = {post: self._receipt_name(post) for post in posts if not post.offsets}
        known = self.journal.receipts({*filter(None, names.values())})
        firsts = {name or post: post for post, name in reversed(names.items()) if name not in known}
        replies = self._commit_together(list(reversed(firsts.values())))
        # Equal posts waited for the first of them. If it left no receipt, neither will they, and all of them count.
        twins = {post: name for post, name in names.items() if post not in replies and post.key and not post.key.text}
        known = self.journal.receipts({*twins.values()})
        replies |= self._commit_together(
            [post for post, name in twins.items() if name not in known and firsts.get(name) in replies]
        )
        return [replies.get(post) or self._commit_alone(post) for post in posts]

    def merge(self, summary: bytes, other: TreatmentLearner, key: Key | None) -> Merged:
        """Journal a summary, unless the same bytes were ever merged before. Raises `MergeError` for an overlap."""
        self.follower.wait_for_room()
        digest = hashlib.sha256(summary).digest()
        name = f"\n{digest.hex()}"  # no header holds a line break, so no sender's key is the same
        if first := self._recall(key) or self.journal.receipt(name):
            return Merged(other.events, first.total_events)
        sources = self._check_merge(other)
        total = self.events + other.events
        receipts = [Receipt(name, digest, total, math.inf), *self._receipts(key, total)]
        self._append([Merge(summary)], receipts, total)
        self.holdings = replace(self.holdings, sources={**self.holdings.sources, **sources})
        return Merged(other.events, total)

    def put_shard(self, shard: str, summary: bytes, other: TreatmentLearner) -> Merged:
        """Journal a summary in place of a shard's last one, unless that has the same bytes."""
        self.follower.wait_for_room()
        sources, digest, held = self._check_merge(other, shard), hashlib.sha256(summary).digest(), self.holdings
        if self._shard_digests.get(shard) != digest:
            total = self.events - held.shard_events.get(shard, 0) + other.events
            self._append([PutShard(shard, summary)], total=total)
            self._shard_digests[shard] = digest
            self.holdings = Holdings(
                held.sources, {**held.shard_sources, shard: sources}, {**held.shard_events, shard: other.events}
            )
        return Merged(other.events, self.events)

    def remove_shard(self, shard: str) -> None:
        """Journal the removal of a shard, or raise `NotFoundError`."""
        self.follower.wait_for_room()
        sources, events = dict(self.holdings.shard_sources), dict(self.holdings.shard_events)
        if sources.pop(shard, None) is None:
            raise NotFoundError(f"there is no shard {shard!r}")
        self._append([PutShard(shard, None)], total=self.events - events.pop(shard))
        self._shard_digests.pop(shard, None)
        self.holdings = Holdings(self.holdings.sources, sources, events)

    def _check_merge(self, other: TreatmentLearner, shard: str | None = None) -> Sources:
        """The sources of a summary that can be merged in, or put as that `shard`. Raises `MergeError` for another."""
        TreatmentLearner.from_settings(self.settings).check_merge(other)
        theirs = other.view().as_shard()
        self.holdings.check(theirs.sources, theirs.summary.sample, shard)
        if has_marks(other):
            self.follower.run(lambda learner: learner.check_merge(other, shard)).result()
        return theirs.sources

    def reconfigure(self, change: SettingsChange) -> None:
        """Journal a change of settings, or raise `SettingsError`. The next snapshot erases what it ignores."""
        self.follower.wait_for_room()
        if (settings := self.settings.changed(change)) != self.settings:
            self._append([Reconfigure(settings.ignore, settings.types)])
            self.settings = settings
            self._shard_digests.clear()

    def watch(self, record: AddWatch) -> tuple[WatchReport, bool]:
        """Pin a treatment, and say whether it is new. Only the learner can check one, so it goes first."""

        def pin(learner: TreatmentLearner) -> tuple[WatchReport, bool]:
            pinned = _watch_ids(learner)
            report = learner.watch(record.text, record.toward)
            if report.id in pinned:
                return report, False
            try:
                self._append([record])  # the follower will apply it again, which changes nothing
            except BaseException:
                learner.unwatch(report.id)
                raise
            return report, True

        return self.follower.run(pin).result()

    def unwatch(self, record: Unwatch) -> None:
        """Journal the removal of a watch, or raise `NotFoundError`."""
        if record.id not in self.follower.run(_watch_ids).result():
            raise NotFoundError(f"there is no watch {record.id!r}")
        self._append([record])

    def capture(self) -> tuple[int, int, Future[bytes]]:
        """Start a snapshot: the position and weight so far, and the learner's bytes there."""
        if not self.settings.sample_size:
            self._append([Reload()])
        return self.position, self.weight, self.follower.run(TreatmentLearner.to_bytes)

    def trim(self, position: int, covered: int) -> None:
        """Finish a snapshot that is on disk: drop the records up to `position`, whose weight was `covered`."""
        self.journal.trim(position)
        self.weight -= covered

    def erase(self) -> None:
        """Write a snapshot and trim the journal at once, to finish a change of settings that a crash cut short."""
        position, covered, state = self.capture()
        write_snapshot(self._directory, position, state.result())
        self.trim(position, covered)

    def _commit_together(self, posts: Sequence[Post]) -> dict[Post, Accepted | Exception]:
        """Each post's reply, or none at all if one of them spoils the commit."""
        try:
            return dict(zip(posts, self._append_events(posts), strict=True)) if posts else {}
        except StoreError:
            raise
        except Exception:
            return {}

    def _commit_alone(self, post: Post) -> Accepted | Exception:
        try:
            keyless = not (post.key and post.key.text)
            first = self.journal.receipt(self._receipt_name(post)) if keyless else self._recall(post.key)
            if not first:
                self._check_offsets(post.offsets)
                return self._append_events([post])[0]
            [reply] = self._read([post], 0)[1]  # the same bytes have the same problems, so none are stored
            if isinstance(reply, Exception):
                return reply
            self.duplicates += keyless
            return replace(reply, total_events=first.total_events, duplicate=keyless)
        except Exception as error:
            return error

    def _check_offsets(self, offsets: Mapping[str, Advance]) -> None:
        reached = self.journal.offsets
        for source, advance in offsets.items():
            if advance.start != reached.get(source):
                place = f"at offset {reached[source]}" if source in reached else "without an offset"
                raise OffsetConflictError(f"the batch does not follow on: the stream is {place} in {source!r}")
        if len(reached) + sum(source not in reached for source in offsets) > MAX_SOURCES:
            raise LimitError(f"a stream keeps the offsets of at most {MAX_SOURCES:,} sources", maximum=MAX_SOURCES)

    def _append_events(self, posts: Sequence[Post]) -> list[Accepted | Exception]:
        records, replies, times = self._read(posts, self.events)
        receipts = [
            receipt
            for post, reply in zip(posts, replies, strict=True)
            if post.key and isinstance(reply, Accepted)
            for receipt in self._receipts(post.key, reply.total_events) or self._repeat_receipts(post, reply, times)
        ]
        if records:
            source = new_source() if not self.holdings.sources and any(len(r.batch) for r in records) else None
            records = [replace(record, source=source) for record in records] if source else records
            offsets = {source: advance.end for post in posts for source, advance in post.offsets.items()}
            self._append(records, receipts, self.events + round(sum(r.batch.events for r in records)), offsets)
            if source:
                self.holdings = replace(self.holdings, sources={source: ()})
            self.skipped += sum(sum(record.skipped.values()) for record in records)
        return replies

    def _read(
        self, posts: Sequence[Post], total: int
    ) -> tuple[list[Events], list[Accepted | Exception], dict[Post, Floats]]:
        """One record for all the small bodies and one for each other post; each post's reply and event times."""
        records: list[Events] = []
        replies: dict[Post, Accepted | Exception] = {}
        times: dict[Post, Floats] = {}
        if small := {post: post.events for post in posts if isinstance(post.events, bytes)}:
            batch, tallies = read_small_bodies(
                list(small.values()), self.settings, arrival=time.time(), limits=self._limits
            )
            skipped: Counter[str] = Counter()
            row = 0
            for post, tally in zip(small, tallies, strict=True):
                if isinstance(tally, InputError):
                    replies[post] = tally
                    skipped.update(tally.skipped)
                    continue
                times[post] = batch.times[row : row + tally.accepted]
                row += tally.accepted
                total += round(tally.events)
                replies[post] = Accepted(tally.accepted, tally.skipped, tally.problems, total)
                skipped.update(tally.causes)
            if skipped or any(isinstance(reply, Accepted) for reply in replies.values()):
                records.append(Events(batch, dict(skipped)))
        for post in posts:
            if isinstance(reading := post.events, Reading):
                times[post] = reading.batch.times
                total += round(reading.batch.events)
                replies[post] = Accepted(len(reading.batch), reading.skipped, reading.problems, total)
                records.append(Events(self._up_to_date(reading.batch, post.read_with), reading.causes))
        return records, [replies[post] for post in posts], times

    def _up_to_date(self, events: Batch, read_with: Settings | None) -> Batch:
        if read_with is None or read_with is self.settings:
            return events
        return Reconfiguration(read_with, self.settings).revision(events.columns).batch(events)

    def _append(
        self,
        records: Sequence[Record],
        receipts: Sequence[Receipt] = (),
        total: int | None = None,
        offsets: Mapping[str, int] | None = None,
    ) -> None:
        self.journal.append(self.position, records, receipts, offsets)
        self.events = self.events if total is None else total
        for record in records:
            cost = weight(record)
            self.follower.follow(record, cost)
            self.position += 1  # only now, so that whoever reads it queues behind the record
            self.weight += cost

    def _recall(self, key: Key | None) -> Receipt | None:
        first = self.journal.receipt(key.text) if key and key.text else None
        if key and first and first.digest != key.digest:
            raise KeyReusedError("this Idempotency-Key was already used for another body")
        return first

    def _receipts(self, key: Key | None, total: int) -> list[Receipt]:
        return [Receipt(key.text, key.digest, total, time.time() + self._key_seconds)] if key and key.text else []

    def _receipt_name(self, post: Post) -> str:
        """The name under which a post may be remembered: its key, or else its digest. It is empty if there is none."""
        if not post.key or post.key.text:
            return post.key.text if post.key else ""
        return f"\r{post.key.digest.hex()}" if self._repeat_seconds and not post.offsets else ""  # unlike any key

    def _repeat_receipts(self, post: Post, reply: Accepted, times: Mapping[Post, Floats]) -> list[Receipt]:
        """A receipt for a post without a key, if its times show that the same bytes can only be a retry."""
        if reply.accepted < MIN_TIMED_EVENTS or not (name := self._receipt_name(post)):
            return []
        if np.count_nonzero(~np.isnan(times[post])) < MIN_TIMED_EVENTS:
            return []
        return [Receipt(name, b"", reply.total_events, time.time() + self._repeat_seconds)]


def has_marks(other: TreatmentLearner) -> bool:
    """Whether a summary comes from format 1, so that only the stream's own sample can show an overlap with it."""
    return any(other.view().as_shard().sources.values())


def _watch_ids(learner: TreatmentLearner) -> set[str]:
    return {watch.id for watch in learner.view().watches()}
