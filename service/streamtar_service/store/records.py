"""The changes that a journal holds. Applying them in order, live or in replay, gives the same learner."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from streamtar import TreatmentLearner
from streamtar.core.columns import Batch
from streamtar.storage import v2
from streamtar.storage.conversion import Form, load_batch, store_batch

RECORD_WEIGHT = 32 * 1024  # replaying any record takes about as long as learning this many bytes


@dataclass(frozen=True, slots=True)
class Events:
    """Parsed columns, so that replay needs no parser and ignored fields never reach the disk."""

    batch: Batch
    skipped: dict[str, int]

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        learner.learn_batch(self.batch, self.skipped)
        return learner


@dataclass(frozen=True, slots=True)
class Merge:
    summary: bytes

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        return learner.merge(TreatmentLearner.from_bytes(self.summary))


@dataclass(frozen=True, slots=True)
class AddWatch:
    text: str
    toward: Literal["best", "worst"]

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        learner.watch(self.text, self.toward)
        return learner


@dataclass(frozen=True, slots=True)
class Unwatch:
    id: str

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        learner.unwatch(self.id)
        return learner


@dataclass(frozen=True, slots=True)
class Reload:
    """Without a sample, saving folds the pending events in early, which shifts every later block.

    This makes the live learner go on as a saved one would, and a replay do so at the same point.
    """

    def apply(self, learner: TreatmentLearner) -> TreatmentLearner:
        return TreatmentLearner.from_bytes(learner.to_bytes())


Watch = AddWatch  # the name that api/watches.py imports

Record: TypeAlias = Events | Merge | AddWatch | Unwatch | Reload

FORMS: dict[type, Form] = {
    Events: Form(
        "Events",
        lambda record: v2.EventsRecordV2(tag="Events", batch=store_batch(record.batch), skipped=record.skipped),
        lambda stored: Events(batch=load_batch(stored.batch), skipped=stored.skipped),
    ),
    Merge: Form(
        "Merge",
        lambda record: v2.MergeRecordV2(tag="Merge", summary=record.summary),
        lambda stored: Merge(summary=stored.summary),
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
}
KINDS: dict[str, type[Record]] = {form.tag: kind for kind, form in FORMS.items()}


def weight(record: Record) -> int:
    """What a record costs to hold and to apply, in bytes of columns."""
    if isinstance(record, Events):
        return RECORD_WEIGHT + record.batch.nbytes
    return RECORD_WEIGHT + (8 * len(record.summary) if isinstance(record, Merge) else 0)
