"""How soon a change is detected and named, and how often a steady stream is flagged: `python -m benchmarks.drift`."""

from itertools import islice

import numpy as np
import polars as pl
from river.datasets import synth

from benchmarks.quality.streams import OUTCOMES, noise, raised
from streamtar import TreatmentLearner

BEFORE, SEEDS, STEP, PATIENCE = 300_000, 20, 150, 6000
STEADY_MILLIONS = 10  # for each kind of outcome
CONCEPT = 20_000  # events before and after the change in river's generators


def caused(rng: np.random.Generator, events: int, cause: pl.Expr) -> pl.DataFrame:
    return raised(noise(rng, events), cause).drop("cause")


def moved_cause() -> None:
    """A cause of one standard deviation on a quarter of events moves to another attribute."""
    alarms, namings = [], []
    for seed in range(SEEDS):
        rng, learner = np.random.default_rng(seed), TreatmentLearner({"y": "min"})
        learner.learn_many(caused(rng, BEFORE + int(rng.integers(10_000)), pl.col("region") == "r1"))
        start, named = learner.events, np.inf
        for batch in caused(rng, PATIENCE, pl.col("hour") < 6).iter_slices(STEP):
            learner.learn_many(batch)
            if [t.text for t in learner.treatments(window="regime", toward="worst", top=1)] == ["hour < 6"]:
                named = learner.events - start
                break
        alarms.append(min((d.event - start for d in learner.drifts() if d.event > start), default=np.inf))
        namings.append(named)
    for what, delays in (("alarm", alarms), ("regime names the new cause", namings)):
        print(f"moved cause, {what}: median {np.median(delays):,.0f} events, most {max(delays):,.0f} ({SEEDS} streams)")


def steady() -> None:
    for name, draw in OUTCOMES.items():
        rng, learner = np.random.default_rng(0), TreatmentLearner({"y": "min"})
        for _ in range(STEADY_MILLIONS):
            frame = noise(rng, 10**6).with_columns(y=draw(rng, 10**6))
            learner.learn_many(raised(frame, pl.col("region") == "r1", float(name == "normal")).drop("cause"))
        print(f"steady, {name}: {len(learner.drifts())} alarms in {STEADY_MILLIONS}M events", flush=True)


def generators() -> None:
    pairs = {
        "Agrawal": lambda at, seed: synth.Agrawal((0, 2)[at], seed=seed),
        "SEA": lambda at, seed: synth.SEA((2, 3)[at], seed=seed),
        "STAGGER": lambda at, seed: synth.STAGGER((0, 2)[at], seed=seed),
        "Sine": lambda at, seed: synth.Sine((0, 1)[at], seed=seed),
        "Mixed": lambda at, seed: synth.Mixed(at, seed=seed),
    }
    streams = {
        name: lambda seed, make=make: [pair for at in (0, 1) for pair in make(at, 2 * seed + at).take(CONCEPT)]
        for name, make in pairs.items()
    }
    streams["Friedman"] = lambda seed: islice(synth.FriedmanDrift("gra", (CONCEPT, 10**9), seed=seed), 2 * CONCEPT)
    for name, events in streams.items():
        delays, false = [], 0
        for seed in range(5):
            learner = TreatmentLearner({"y": "max"})
            for x, y in events(seed):
                learner.learn_one(x, float(y))
            after = [drift.event - CONCEPT for drift in learner.drifts() if drift.event > CONCEPT]
            delays.append(after[0] if after else np.inf)
            false += len(learner.drifts()) - bool(after)
        print(f"{name}: delays {sorted(delays)}; {false} other alarms")


if __name__ == "__main__":
    moved_cause()
    steady()
    generators()
