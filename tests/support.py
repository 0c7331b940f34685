import numpy as np
import polars as pl

from benchmarks.quality.streams import causes, noise, raised
from streamtar import TreatmentLearner

START = 1_700_000_000
EARLY_HOURS = pl.col("hour") < 6


def learned(frame, goals=None, **settings):
    learner = TreatmentLearner(goals or {"y": "min"}, **settings)
    learner.learn_many(frame.drop(causes(frame)) if isinstance(frame, pl.DataFrame) else frame)
    return learner


def caused(seed, n, cause=None, by=1.0):
    """Noise in which `cause` raises `y`; by default `region = r1`."""
    cause = pl.col("region") == "r1" if cause is None else cause
    return raised(noise(np.random.default_rng(seed), n), cause, by).drop("cause")


def texts(answer):
    return [treatment.text for treatment in answer]


def timed(*frames):
    """Ten events a second."""
    frame = pl.concat(frames)
    return frame.with_columns(ts=START + pl.int_range(len(frame)) / 10)
