"""How many streams of noise ever list a treatment in 100 polls: `python -m benchmarks.quality.false_alarms`."""

import numpy as np
import polars as pl

from benchmarks.quality.streams import OUTCOMES, in_runs, noise
from streamtar import TreatmentLearner

STREAMS = {200: 40, 5000: 40, 100_000: 20, 1_000_000: 10}  # by length
BURSTY_STREAMS, BURSTY_EVENTS, RUNS = 20, 100_000, (10, 100, 1000)


def ever_reports(frame: pl.DataFrame, polls: int = 100, **settings: object) -> bool:
    """Polls alternate between best and worst."""
    learner = TreatmentLearner({"y": "min"}, **settings)
    for poll, batch in enumerate(frame.iter_slices(len(frame) // polls)):
        learner.learn_many(batch)
        if learner.treatments(toward=("best", "worst")[poll % 2]).treatments:
            return True
    return False


def main() -> None:
    for name, draw in OUTCOMES.items():
        for events, streams in STREAMS.items():
            rngs = (np.random.default_rng([events, seed]) for seed in range(streams))
            alarms = sum(ever_reports(noise(rng, events).with_columns(y=draw(rng, events))) for rng in rngs)
            print(f"{name:14}{events:>10,} events: {alarms} of {streams}", flush=True)
    for length in RUNS:
        rngs = (np.random.default_rng([length, seed]) for seed in range(BURSTY_STREAMS))
        alarms = sum(ever_reports(in_runs(rng, noise(rng, BURSTY_EVENTS), length)) for rng in rngs)
        print(f"runs of {length:<6}{BURSTY_EVENTS:>10,} events: {alarms} of {BURSTY_STREAMS}", flush=True)


if __name__ == "__main__":
    main()
