"""How many streams of noise ever list a treatment in 100 polls: `python -m benchmarks.quality.false_alarms`."""

import argparse
import multiprocessing
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from benchmarks.quality.streams import OUTCOMES, in_runs, noise, wandering
from streamtar import TreatmentLearner

POLLS, FIRST_POLL = 100, 20
INDEPENDENT = {200: 40, 5000: 40, 100_000: 10}  # streams, by their length
BURSTS = {"steps": in_runs, "wandering": wandering}
BURSTY = {10: 5000, 100: 30_000, 1000: 100_000}  # events, by the length of a run


def false_polls(frame: pl.DataFrame, lengths: Sequence[int]) -> list[tuple[int, str]]:
    """The stream's length and the top text, at each poll that listed something. Polls alternate best and worst."""
    learner, found = TreatmentLearner({"y": "min"}), []
    for poll, length in enumerate(lengths):
        learner.learn_many(frame[learner.events : length])
        if answer := learner.treatments(toward=("best", "worst")[poll % 2], top=1):
            found.append((length, answer[0].text))
    return found


def from_the_start(events: int, polls: int = POLLS) -> list[int]:
    """Lengths to poll at, evenly spaced on a log scale, since luck is likeliest while runs are few."""
    return np.unique(np.geomspace(FIRST_POLL, events, polls).astype(int)).tolist()


def _independent(outcome: str, events: int, seed: int) -> list[tuple[int, str]]:
    rng = np.random.default_rng([events, seed])
    return false_polls(noise(rng, events).with_columns(y=OUTCOMES[outcome](rng, events)), from_the_start(events))


def _bursty(kind: str, length: int, seed: int) -> list[tuple[int, str]]:
    rng = np.random.default_rng([length, seed])
    return false_polls(BURSTS[kind](rng, noise(rng, BURSTY[length]), length), from_the_start(BURSTY[length]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=20, help="bursty streams of each kind and run length")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.streams)
    with multiprocessing.get_context("spawn").Pool() as pool:
        for kind in BURSTS:
            for length, events in BURSTY.items():
                alarms = [polls[0] for polls in pool.map(partial(_bursty, kind, length), seeds) if polls]
                print(f"{kind:10}of {length:<6}{events:>9,} events: {len(alarms)} of {len(seeds)}", *alarms, flush=True)
        for outcome in OUTCOMES:
            for events, streams in INDEPENDENT.items():
                alarms = [
                    polls[0] for polls in pool.map(partial(_independent, outcome, events), range(streams)) if polls
                ]
                print(f"{outcome:19}{events:>9,} events: {len(alarms)} of {streams}", *alarms, flush=True)


if __name__ == "__main__":
    main()
