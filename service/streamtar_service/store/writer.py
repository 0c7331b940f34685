"""Puts each change to a stream on disk before anything learns of it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from pathlib import Path

from streamtar import TreatmentLearner
from streamtar.core.reports import WatchReport
from streamtar.core.settings import SettingsChange
from streamtar.engine.sources import new_source
from streamtar.reading import Limits
from streamtar_service.config import MB, Config
from streamtar_service.errors import DamagedError, NotFoundError, log_fault
from streamtar_service.store.files import read_snapshot, write_snapshot
from streamtar_service.store.follower import Follower
from streamtar_service.store.journal import Journal, Receipt
from streamtar_service.store.records import AddWatch, Events, Reconfigure, Record, Reload, Unwatch, weight

MAY_DIFFER = {"ignore", "types", "max_rare_fields"}  # from the settings at creation, by a change or by an upgrade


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
    """Recovers a stream from its directory, then journals each change and hands it to the `Follower`.

    One thread at a time may use it. It keeps its own count of events and sources, as the learner runs behind or rests.
    It starts awake. Only `watch`, `unwatch` and `capture` need it to be.
    """

    def __init__(self, directory: Path, learning: Executor) -> None:
        self.directory = directory
        self.journal = Journal(directory)
        learner, self.position, self.weight = self._recover()  # the weight is of the records since the last snapshot
        self.settings, self.events = learner.settings, learner.events
        self.follower = Follower(learning)
        self.follower.wake(learner)
        self.holdings = learner.holdings()  # replaced and never changed, so any thread may read it
        self.shard_digests: dict[str, bytes] = {}  # of those put since the service started, and the settings changed

    def wake(self) -> None:
        """Bring the learner back from the disk."""
        self.follower.check()
        learner, position, _ = self._recover()
        if position != self.position:
            raise DamagedError(f"cannot open {self.directory}: it holds {position:,} of {self.position:,} records")
        self.follower.wake(learner)

    def _recover(self) -> tuple[TreatmentLearner, int, int]:
        """The learner that the files hold, its position, and the weight of the records that were replayed."""
        directory, created, replayed = self.directory, self.journal.settings, 0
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

    def append(
        self,
        records: Sequence[Record],
        receipts: Sequence[Receipt] = (),
        total: int | None = None,
        offsets: Mapping[str, int] | None = None,
    ) -> None:
        """Journal records with one sync, and queue them to be learned. They bring the stream's events to `total`."""
        self.journal.append(self.position, records, receipts, offsets)
        self.events = self.events if total is None else total
        for record in records:
            cost = weight(record)
            self.follower.follow(record, cost)
            self.position += 1  # only now, so that whoever reads it queues behind the record
            self.weight += cost

    def append_events(self, records: Sequence[Events], receipts: Sequence[Receipt], offsets: Mapping[str, int]) -> None:
        """As `append`. A stream's first events give it the id by which merges know its summaries."""
        source = new_source() if not self.holdings.sources and any(len(record.batch) for record in records) else None
        total = self.events + round(sum(record.batch.events for record in records))
        self.append(
            [replace(record, source=source) for record in records] if source else records, receipts, total, offsets
        )
        if source:
            self.holdings = replace(self.holdings, sources={source: ()})

    def reconfigure(self, change: SettingsChange) -> None:
        """Journal a change of settings, or raise `SettingsError`. The next snapshot erases what it ignores."""
        self.follower.wait_for_room()
        if (settings := self.settings.changed(change)) != self.settings:
            self.append([Reconfigure(settings.ignore, settings.types)])
            self.settings = settings
            self.shard_digests.clear()

    def watch(self, record: AddWatch) -> tuple[WatchReport, bool]:
        """Pin a treatment, and say whether it is new. Only the learner can check one, so it goes first."""

        def pin(learner: TreatmentLearner) -> tuple[WatchReport, bool]:
            pinned = _watch_ids(learner)
            report = learner.watch(record.text, record.toward)
            if report.id in pinned:
                return report, False
            try:
                self.append([record])  # the follower will apply it again, which changes nothing
            except BaseException:
                learner.unwatch(report.id)
                raise
            return report, True

        return self.follower.run(pin).result()

    def unwatch(self, record: Unwatch) -> None:
        """Journal the removal of a watch, or raise `NotFoundError`."""
        if record.id not in self.follower.run(_watch_ids).result():
            raise NotFoundError(f"there is no watch {record.id!r}")
        self.append([record])

    def capture(self) -> tuple[int, int, Future[bytes]]:
        """Start a snapshot: the position and weight so far, and the learner's bytes there."""
        if not self.settings.sample_size:
            self.append([Reload()])
        return self.position, self.weight, self.follower.run(TreatmentLearner.to_bytes)

    def trim(self, position: int, covered: int) -> None:
        """Finish a snapshot that is on disk: drop the records up to `position`, whose weight was `covered`."""
        self.journal.trim(position)
        self.weight -= covered

    def erase(self) -> None:
        """Write a snapshot and trim the journal at once, to finish a change of settings that a crash cut short."""
        position, covered, state = self.capture()
        write_snapshot(self.directory, position, state.result())
        self.trim(position, covered)


def _watch_ids(learner: TreatmentLearner) -> set[str]:
    return {watch.id for watch in learner.view().watches()}
