"""Decides whether a change is taken, and puts it on disk before anything learns of it."""

import hashlib
import math
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from streamtar import TreatmentLearner
from streamtar.core.reports import WatchReport
from streamtar.errors import InputError, LimitError
from streamtar.reading import Limits, Reading, read_small_bodies
from streamtar_service.config import MB, Config
from streamtar_service.contract import Accepted, Merged
from streamtar_service.errors import KeyReusedError, NotFoundError, StoreError, log_fault
from streamtar_service.store.files import read_snapshot
from streamtar_service.store.follower import Follower
from streamtar_service.store.journal import Journal, Receipt
from streamtar_service.store.records import AddWatch, Events, Merge, Record, Reload, Unwatch, weight


@dataclass(frozen=True, slots=True)
class Key:
    """An Idempotency-Key, with the digest of the body that it came with."""

    text: str
    digest: bytes


@dataclass(frozen=True, slots=True, eq=False)
class Post:
    """One request's events: read already, or a small JSON body to be read along with its neighbours."""

    events: Reading | bytes
    key: Key | None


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

    One thread at a time may use it. It keeps its own count of events and fields, as the learner runs behind.
    """

    def __init__(self, directory: Path, config: Config) -> None:
        self.journal = Journal(directory)
        self.settings = self.journal.settings
        self.weight = 0  # of the records since the last snapshot
        try:
            learner = self._recover(directory)
        except BaseException:
            self.journal.close()
            raise
        self.events = learner.events
        self.skipped = 0  # rows, since the service started
        self.follower = Follower(learner)
        self._fields = set(learner.field_names)
        self._limits = limits_of(config)
        self._key_seconds = config.key_hours * 3600

    def _recover(self, directory: Path) -> TreatmentLearner:
        self.position, learner = read_snapshot(directory) or (0, TreatmentLearner.from_settings(self.settings))
        if learner.settings != self.settings:
            raise StoreError(f"cannot open {directory}: its snapshot and journal are of different streams")
        for record in self.journal.replay(after=self.position):
            self.position += 1
            try:
                learner = record.apply(learner)
            except Exception as error:
                log_fault(f"replaying stream {directory.name}", error)
                raise StoreError(f"cannot open {directory}: learning failed at record {self.position}") from None
            self.weight += weight(record)
        return learner

    def commit(self, posts: Sequence[Post]) -> list[Accepted | Exception]:
        """Journal waiting posts with one sync, and return each one's reply or error.

        Retries are handled one by one, and so is a group in which some post is refused.
        """
        self.follower.wait_for_room()
        fresh = self._fresh(posts)
        try:
            replies = dict(zip(fresh, self._append_events(fresh), strict=True))
        except StoreError:
            raise
        except Exception:
            replies = {}
        return [replies.get(post) or self._commit_alone(post) for post in posts]

    def merge(self, summary: bytes, other: TreatmentLearner, key: Key | None) -> Merged:
        """Journal a summary, unless the same bytes were ever merged before."""
        self.follower.wait_for_room()
        digest = hashlib.sha256(summary).digest()
        name = f"\n{digest.hex()}"  # no header holds a line break, so no sender's key is the same
        if first := self._recall(key) or self.journal.receipt(name):
            return Merged(other.events, first.total_events)
        self.follower.run(lambda learner: learner.check_merge(other)).result()
        total = self.events + other.events
        receipts = [Receipt(name, digest, total, math.inf), *self._receipts(key, total)]
        self._append([Merge(summary)], receipts, other.field_names, total)
        return Merged(other.events, total)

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
        """Start a snapshot: the position and weight so far, and the learner's bytes there, empty if saved already."""
        if self.weight and not self.settings.sample_size:
            self._append([Reload()])
        unsaved = self.weight
        return self.position, unsaved, self.follower.run(lambda learner: learner.to_bytes() if unsaved else b"")

    def trim(self, position: int, covered: int) -> None:
        """Finish a snapshot that is on disk: drop the records up to `position`, whose weight was `covered`."""
        self.journal.trim(position)
        self.weight -= covered

    def _fresh(self, posts: Sequence[Post]) -> list[Post]:
        """The posts that repeat no key, neither a stored one nor an earlier post's."""
        fresh, seen = [], set()
        for post in posts:
            if not post.key or not (post.key.text in seen or self.journal.receipt(post.key.text)):
                fresh.append(post)
            seen.add(post.key and post.key.text)
        return fresh

    def _commit_alone(self, post: Post) -> Accepted | Exception:
        try:
            if not (first := self._recall(post.key)):
                return self._append_events([post])[0]
            [reply] = self._read([post], 0)[1]  # the same bytes have the same problems, so none are stored
            if isinstance(reply, Exception):
                return reply
            return Accepted(reply.accepted, reply.skipped, reply.problems, first.total_events)
        except Exception as error:
            return error

    def _append_events(self, posts: Sequence[Post]) -> list[Accepted | Exception]:
        records, replies = self._read(posts, self.events)
        receipts = [
            receipt
            for post, reply in zip(posts, replies, strict=True)
            if post.key and isinstance(reply, Accepted)
            for receipt in self._receipts(post.key, reply.total_events)
        ]
        if records:
            fields = [name for record in records for name in record.batch.columns]
            self._append(records, receipts, fields, self.events + round(sum(r.batch.events for r in records)))
            self.skipped += sum(sum(record.skipped.values()) for record in records)
        return replies

    def _read(self, posts: Sequence[Post], total: int) -> tuple[list[Events], list[Accepted | Exception]]:
        """One record for all the small bodies and one for each other post, and every post's reply."""
        records: list[Events] = []
        replies: dict[Post, Accepted | Exception] = {}
        if small := {post: post.events for post in posts if isinstance(post.events, bytes)}:
            batch, tallies = read_small_bodies(
                list(small.values()), self.settings, arrival=time.time(), limits=self._limits
            )
            skipped: dict[str, int] = {}
            for post, tally in zip(small, tallies, strict=True):
                if isinstance(tally, InputError):
                    replies[post] = tally
                    continue
                total += round(tally.events)
                replies[post] = Accepted(tally.accepted, tally.skipped, tally.problems, total)
                for cause, count in tally.causes.items():
                    skipped[cause] = skipped.get(cause, 0) + count
            if any(isinstance(reply, Accepted) for reply in replies.values()):
                records.append(Events(batch, skipped))
        for post in posts:
            if isinstance(reading := post.events, Reading):
                total += round(reading.batch.events)
                replies[post] = Accepted(len(reading.batch), reading.skipped, reading.problems, total)
                records.append(Events(reading.batch, reading.causes))
        return records, [replies[post] for post in posts]

    def _append(
        self,
        records: Sequence[Record],
        receipts: Sequence[Receipt] = (),
        fields: Iterable[str] = (),
        total: int | None = None,
    ) -> None:
        added = set(fields) - self._fields
        if added and len(self._fields) + len(added) > self._limits.max_fields:
            raise LimitError(
                f"new fields such as {min(added)!r} would take the stream past its limit of "
                f"{self._limits.max_fields:,} fields (max_fields)"
            )
        self.journal.append(self.position, records, receipts)
        self._fields |= added
        self.events = self.events if total is None else total
        for record in records:
            cost = weight(record)
            self.follower.follow(record, cost)
            self.position += 1  # only now, so that whoever reads it queues behind the record
            self.weight += cost

    def _recall(self, key: Key | None) -> Receipt | None:
        first = self.journal.receipt(key.text) if key else None
        if key and first and first.digest != key.digest:
            raise KeyReusedError("this Idempotency-Key was already used for another body")
        return first

    def _receipts(self, key: Key | None, total: int) -> list[Receipt]:
        return [Receipt(key.text, key.digest, total, time.time() + self._key_seconds)] if key else []


def _watch_ids(learner: TreatmentLearner) -> set[str]:
    return {watch.id for watch in learner.view().watches()}
