"""Naive Bayes' arithmetic, with the smoothing that SAWTOOTH uses.

The two estimates take numbers or arrays, in Python or in a compiled loop.
"""

from typing import Any

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.compiling import inlined

CLASS_PSEUDOCOUNT = 1  # imaginary events of each class: Laplace's k
RANGE_PSEUDOCOUNT = 2  # imaginary events of each range, shared out by the priors: the m of an m-estimate


@inlined
def prior(in_class: Any, events: float, classes: int) -> Any:
    """P(class), from the class's events, all events and the number of classes."""
    return (in_class + CLASS_PSEUDOCOUNT) / (events + CLASS_PSEUDOCOUNT * classes)


@inlined
def log_likelihood(in_both: Any, in_class: Any, class_prior: Any) -> Any:
    """The logarithm of P(range | class), from the events in both and those in the class."""
    return np.log((in_both + RANGE_PSEUDOCOUNT * class_prior) / (in_class + RANGE_PSEUDOCOUNT))


def normalised(logs: Floats) -> Floats:
    """Each row as probabilities, in proportion to the exponents of its entries."""
    odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
