"""The changes that a journal holds. Applying them in order, live or in replay, gives the same learner."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from streamtar import TreatmentLearner
from streamtar.columns import Batch

RECORD_WEIGHT = 32 * 1024  # replaying any record takes about as long as learning this many bytes


@dataclass(frozen=True, slots=True)
class Events:
    """Parsed columns, so that replay needs no parser and ignored fields never reach the disk."""

    batch: Batch
    skipped: dict[str, int]

    def apply(self, learner: TreatmentLearner) -> None:
        learner.learn_batch(self.batch, self.skipped)


@dataclass(frozen=True, slots=True)
class Merge:
    summary: bytes

    def apply(self, learner: TreatmentLearner) -> None:
        learner.merge(TreatmentLearner.from_bytes(self.summary))


@dataclass(frozen=True, slots=True)
class Watch:
    text: str
    toward: Literal["best", "worst"]

    def apply(self, learner: TreatmentLearner) -> None:
        learner.watch(self.text, self.toward)


@dataclass(frozen=True, slots=True)
class Unwatch:
    id: str

    def apply(self, learner: TreatmentLearner) -> None:
        learner.unwatch(self.id)


Record: TypeAlias = Events | Merge | Watch | Unwatch
KINDS: dict[str, type[Record]] = {kind.__name__: kind for kind in (Events, Merge, Watch, Unwatch)}


def weight(record: Record) -> int:
    """What a record costs to hold and to apply, in bytes of columns."""
    if isinstance(record, Events):
        return RECORD_WEIGHT + record.batch.nbytes
    return RECORD_WEIGHT + (8 * len(record.summary) if isinstance(record, Merge) else 0)
