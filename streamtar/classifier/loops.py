"""Classifying and counting, event by event. One event and a whole frame go through the same loops.

Events come as two arrays, events by features: `firsts`, each cell's first row of `table` or -1 to skip it, and
`numbers`, which is NaN for a word. A word has one row of class counts. A binned feature has a row for each bin, with
the bin's end in `ends`. A Gaussian feature has three rows: counts, means and sums of squared deviations.
"""

import numpy as np

from streamtar.core import bayes
from streamtar.core.arrays import Floats, Rows, kernel

GAUSSIAN_ROWS = 3  # counts, means, and sums of squared deviations
MIN_SQUARES = 1e-280  # a feature that varies less is constant, and dividing by its variance could overflow
MAX_DISTANCE = 1e300  # in variances: it keeps the sum of logarithms finite for any number
TIE = 1e-9  # logarithms this close are equal, so that the order of features decides nothing


@kernel
def classify(firsts: Rows, numbers: Floats, table: Floats, ends: Floats, totals: Floats, gaussian: bool) -> Floats:
    """Events by classes: probabilities. A class without events has none."""
    chances, priors = np.zeros((len(firsts), len(totals))), np.empty(len(totals))
    events, classes = totals.sum(), int(np.count_nonzero(totals))
    for label in range(len(totals)):
        priors[label] = bayes.prior(totals[label], events, classes)
    for event in range(len(firsts) if classes else 0):
        logs = chances[event]
        for label in range(len(totals)):
            logs[label] = np.log(priors[label]) if totals[label] else -np.inf
        for cell in range(firsts.shape[1]):
            first, number = firsts[event, cell], numbers[event, cell]
            if first >= 0 and gaussian and number == number:
                _add_densities(logs, number, table, first)
            elif first >= 0:
                row = _row(first, number, ends)
                for label in range(len(totals) if table[row].sum() else 0):  # what was never seen is no evidence
                    logs[label] += bayes.log_likelihood(table[row, label], totals[label], priors[label])
        highest = logs.max()
        for label in range(len(totals)):
            logs[label] = 1 if logs[label] > highest - TIE else np.exp(logs[label] - highest)
        logs /= logs.sum()
    return chances


@kernel
def classify_and_count(
    firsts: Rows,
    numbers: Floats,
    labels: Rows,
    table: Floats,
    ends: Floats,
    totals: Floats,
    gaussian: bool,
    train: bool,
) -> int:
    """How many events were classified correctly, each before it was counted."""
    correct = 0
    for event, label in enumerate(labels):
        chances = classify(firsts[event : event + 1], numbers[event : event + 1], table, ends, totals, gaussian)[0]
        correct += chances[label] > 0 and chances.argmax() == label
        totals[label] += train
        for cell in range(firsts.shape[1] if train else 0):
            first, number = firsts[event, cell], numbers[event, cell]
            if first >= 0 and gaussian and number == number:
                table[first, label] += 1
                gap = number - table[first + 1, label]
                table[first + 1, label] += gap / table[first, label]
                table[first + 2, label] += gap * (number - table[first + 1, label])
            elif first >= 0:
                table[_row(first, number, ends), label] += 1
    return correct


@kernel
def _row(first: int, number: float, ends: Floats) -> int:
    while number >= ends[first]:
        first += 1
    return first


@kernel
def _add_densities(logs: Floats, number: float, table: Floats, first: int) -> None:
    """Each class's variance starts from one imaginary event with the variance of all, and so is never 0."""
    events = mean = squares = 0.0
    for label in range(len(logs)):
        count = table[first, label]
        if count:
            gap = table[first + 1, label] - mean
            squares += table[first + 2, label] + gap * gap * events * count / (events + count)
            events += count
            mean += gap * (count / events)
    for label in range(len(logs) if squares > MIN_SQUARES else 0):
        count = table[first, label]
        variance = (table[first + 2, label] + squares / events) / (count + 1)
        gap = number - (table[first + 1, label] if count else mean)
        logs[label] -= 0.5 * (np.log(variance) + min(gap * gap / variance, MAX_DISTANCE))
