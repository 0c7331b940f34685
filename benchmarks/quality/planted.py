"""How often the top treatment is a planted cause: `python -m benchmarks.quality.planted`."""

import numpy as np
import polars as pl

from benchmarks.quality.streams import PLANTED, causes
from benchmarks.quality.tasks import recount
from streamtar import Answer, Treatment, TreatmentLearner

EVENTS, SEEDS = 200_000, 10


def ask(frame: pl.DataFrame) -> Answer:
    learner = TreatmentLearner({"y": "min"})
    learner.learn_many(frame.drop(causes(frame)))
    return learner.treatments(toward="worst")


def overlap_with_cause(treatment: Treatment, frame: pl.DataFrame) -> float:
    """The Jaccard index of its events with those of the nearest true cause."""
    selected = recount(treatment, frame.select(c.attribute for c in treatment.conditions).to_pandas())
    truths = (frame[name].to_numpy() for name in causes(frame))
    return max(float((selected & truth).sum() / (selected | truth).sum()) for truth in truths)


def main() -> None:
    print(f"{'cause':42} found  worst overlap  others listed   (of {SEEDS} streams of {EVENTS:,} events)")
    for name, make in PLANTED.items():
        overlaps, others = [], 0
        for seed in range(SEEDS):
            frame = make(np.random.default_rng(seed), EVENTS)
            answer = ask(frame)
            overlaps.append(overlap_with_cause(answer[0], frame) if answer.treatments else 0.0)
            others += max(len(answer) - len(causes(frame)), 0)
        print(f"{name:42} {sum(x > 0.9 for x in overlaps):5} {min(overlaps):14.2f} {others:14}", flush=True)


if __name__ == "__main__":
    main()
