"""How many streams of noise ever list a treatment in 100 polls: `python -m benchmarks.quality.false_alarms`."""

import multiprocessing
from functools import partial

import numpy as np
import polars as pl

from benchmarks.quality.streams import OUTCOMES, in_runs, noise
from streamtar import TreatmentLearner

STREAMS = {200: 40, 5000: 40, 100_000: 20, 1_000_000: 10}  # by length
BURSTY_STREAMS = 20
BURSTY = {10: 100_000, 100: 100_000, 1000: 1_000_000}  # events, by the length of a run
ENOUGH_RUNS = 300


def false_polls(frame: pl.DataFrame, polls: int = 100) -> list[int]:
    """The stream's lengths at the polls that listed something. Polls alternate between best and worst."""
    learner, found = TreatmentLearner({"y": "min"}), []
    for poll, batch in enumerate(frame.iter_slices(len(frame) // polls)):
        learner.learn_many(batch)
        if learner.treatments(toward=("best", "worst")[poll % 2]).treatments:
            found.append(learner.events)
    return found


def _independent(outcome: str, events: int, seed: int) -> list[int]:
    rng = np.random.default_rng([events, seed])
    return false_polls(noise(rng, events).with_columns(y=OUTCOMES[outcome](rng, events)))


def _bursty(length: int, seed: int) -> list[int]:
    rng = np.random.default_rng([length, seed])
    return false_polls(in_runs(rng, noise(rng, BURSTY[length]), length))


def main() -> None:
    with multiprocessing.get_context("spawn").Pool() as pool:
        for outcome in OUTCOMES:
            for events, streams in STREAMS.items():
                alarms = sum(map(bool, pool.map(partial(_independent, outcome, events), range(streams))))
                print(f"{outcome:14}{events:>10,} events: {alarms} of {streams}", flush=True)
        for length, events in BURSTY.items():
            found = pool.map(partial(_bursty, length), range(BURSTY_STREAMS))
            late = sum(max(lengths, default=0) >= ENOUGH_RUNS * length for lengths in found)
            ever = f"{sum(map(bool, found))} of {BURSTY_STREAMS}"
            print(f"runs of {length:<6}{events:>10,} events: {ever}; from {ENOUGH_RUNS} runs on: {late}", flush=True)


if __name__ == "__main__":
    main()
