"""The changes that a journal holds. Applying them in order, live or in replay, gives the same learner."""

from dataclasses import asdict, dataclass
from typing import Literal, TypeAlias

from msgspec import structs

from streamtar import TreatmentLearner
from streamtar.core.columns import Batch
from streamtar.core.reports import Retired
from streamtar.storage import v2
from streamtar.storage.conversion import Form, load_batch, store_batch

RECORD_WEIGHT = 32 * 1024  # replaying any record takes about as long as learning this many bytes
MERGE_WEIGHT = 8  # for each byte of a summary, which is compressed, and costly to merge


@dataclass(frozen=True, slots=True)
class Events:
    """Events to learn, as parsed columns, so that replay needs no parser and ignored fields never reach the disk."""

    batch: Batch
    skipped: dict[str, int]  # rows, by cause
    source: str | None = None  # the stream's id, with its first events, so that every replay gives it the same
    retired: Retired | None = None  # the fields that reading gave up

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        """Learn the events, and return the learner."""
        learner.learn_batch(self.batch, self.skipped, self.source, self.retired)
        return learner


@dataclass(frozen=True, slots=True)
class Merge:
    """An exported summary to merge in, as it was sent. It may be of an older format than its record."""

    summary: bytes

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        """Merge the summary in, and return the learner. It was acknowledged, so it stands even if it overlaps."""
        return learner.merge(TreatmentLearner.from_bytes(self.summary), allow_overlap=True)


@dataclass(frozen=True, slots=True)
class PutShard:
    """An exported summary to hold in place of the last one of its id, or None to remove that shard."""

    id: str
    summary: bytes | None

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        """Replace or remove the shard, and return the learner."""
        if self.summary is not None:
            return learner.put_shard(self.id, TreatmentLearner.from_bytes(self.summary), allow_overlap=True)
        learner.remove_shard(self.id)
        return learner


@dataclass(frozen=True, slots=True)
class AddWatch:
    """A treatment to pin, and the side to which it is expected to lead."""

    text: str
    toward: Literal["best", "worst"]

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        """Pin the treatment unless it is pinned already, and return the learner."""
        learner.watch(self.text, self.toward)
        return learner


@dataclass(frozen=True, slots=True)
class Unwatch:
    """A watch to remove."""

    id: str

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        """Remove the watch, and return the learner."""
        learner.unwatch(self.id)
        return learner


@dataclass(frozen=True, slots=True)
class Reload:
    """Marks where a stream without a sample was saved.

    Saving such a stream closes its open block early, which shifts every later block. This record makes the live
    learner, and any replay, close the block at the same point.
    """

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        """Return the learner as saving and loading it leaves it."""
        return TreatmentLearner.from_bytes(learner.to_bytes())


@dataclass(frozen=True, slots=True)
class Reconfigure:
    """New values for `ignore` and `types`. While a journal has this record, its files may hold what is ignored."""

    ignore: tuple[str, ...]
    types: dict[str, Literal["number", "category"]]

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        """Change the learner's settings and revise what it stores, and return it."""
        learner.reconfigure(self.ignore, self.types)
        return learner


Record: TypeAlias = Events | Merge | PutShard | AddWatch | Unwatch | Reload | Reconfigure

# How each kind is stored. The tags are part of the format, whatever the classes are called.
FORMS: dict[type, Form] = {
    Events: Form(
        "Events",
        lambda record: v2.EventsRecordV2(
            tag="Events",
            batch=store_batch(record.batch),
            skipped=record.skipped,
            source=record.source,
            retired=v2.RetiredV2(**asdict(record.retired)) if record.retired else None,
        ),
        lambda stored: Events(
            batch=load_batch(stored.batch),
            skipped=stored.skipped,
            source=stored.source,
            retired=Retired(**structs.asdict(stored.retired)) if stored.retired else None,
        ),
    ),
    Merge: Form(
        "Merge",
        lambda record: v2.MergeRecordV2(tag="Merge", summary=record.summary),
        lambda stored: Merge(summary=stored.summary),
    ),
    PutShard: Form(
        "Shard",
        lambda record: v2.ShardRecordV2(tag="Shard", id=record.id, summary=record.summary),
        lambda stored: PutShard(id=stored.id, summary=stored.summary),
    ),
    AddWatch: Form(
        "Watch",
        lambda record: v2.WatchRecordV2(tag="Watch", text=record.text, toward=record.toward),
        lambda stored: AddWatch(text=stored.text, toward=stored.toward),
    ),
    Unwatch: Form(
        "Unwatch",
        lambda record: v2.UnwatchRecordV2(tag="Unwatch", id=record.id),
        lambda stored: Unwatch(id=stored.id),
    ),
    Reload: Form("Reload", lambda _: v2.ReloadRecordV2(tag="Reload"), lambda _: Reload()),
    Reconfigure: Form(
        "Reconfigure",
        lambda record: v2.ReconfigureRecordV2(tag="Reconfigure", ignore=record.ignore, types=record.types),
        lambda stored: Reconfigure(ignore=stored.ignore, types=stored.types),
    ),
}
KINDS: dict[str, type[Record]] = {form.tag: kind for kind, form in FORMS.items()}


def weight(record: Record) -> int:
    """What a record costs to hold and to apply, in bytes of columns."""
    if isinstance(record, Events):
        return RECORD_WEIGHT + record.batch.nbytes
    return RECORD_WEIGHT + (MERGE_WEIGHT * len(record.summary or b"") if isinstance(record, Merge | PutShard) else 0)
