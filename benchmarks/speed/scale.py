"""Memory and the time to an answer as a stream grows, in a process of its own so that its peak is its own."""

import multiprocessing
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.speed.data import GOAL, flights
from benchmarks.speed.library import fresh_answer
from streamtar import TreatmentLearner, warm_up

MILESTONES = (1, 10, 100)  # millions of events
BATCH = 100_000


def flatness() -> None:
    process = multiprocessing.get_context("spawn").Process(target=_grow, args=[flights()])
    process.start()
    process.join()


def _grow(frame: pl.DataFrame) -> None:
    warm_up()
    rng, learner, first = np.random.default_rng(0), TreatmentLearner(GOAL), None
    for millions in MILESTONES:
        while learner.events < millions * 10**6:
            learner.learn_many(frame[rng.integers(len(frame), size=BATCH)])
        taken = fresh_answer(learner, frame[:100])
        status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
        peak, summary = int(status["VmHWM"].split()[0]) / 1024, learner.view().summary.nbytes / 2**20
        first = first or (taken, peak)
        print(
            f"{millions:4}M events: a fresh answer in {1000 * taken:.1f} ms ({taken / first[0]:.2f}x), "
            f"peak memory {peak:.0f} MB ({peak / first[1]:.2f}x), summary {summary:.1f} MB",
            flush=True,
        )
