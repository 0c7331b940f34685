"""Naive Bayes' arithmetic, with the smoothing that SAWTOOTH uses. Classes run along the last axis."""

import numpy as np

from streamtar.arrays import Floats

K = 1  # imaginary events of each class
M = 2  # imaginary events of each range, shared out by the priors


def priors(totals: Floats) -> Floats:
    return np.asarray((totals + K) / (totals.sum() + K * len(totals)))


def log_likelihoods(counts: Floats, totals: Floats) -> Floats:
    """The logarithm of P(range | class), from the class counts of some ranges and of all events."""
    return np.log((counts + M * priors(totals)) / (totals + M))


def normalised(logs: Floats) -> Floats:
    """Probabilities in proportion to the exponents of `logs`."""
    odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
