"""The changes that a journal holds. Applying them in order, live or in replay, gives the same learner."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from streamtar import TreatmentLearner
from streamtar.core.columns import Batch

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
class Watch:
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


Record: TypeAlias = Events | Merge | Watch | Unwatch | Reload
KINDS: dict[str, type[Record]] = {kind.__name__: kind for kind in get_args(Record)}


def weight(record: Record) -> int:
    """What a record costs to hold and to apply, in bytes of columns."""
    if isinstance(record, Events):
        return RECORD_WEIGHT + record.batch.nbytes
    return RECORD_WEIGHT + (8 * len(record.summary) if isinstance(record, Merge) else 0)
