"""Running averages with pseudocounts: imaginary observations at a prior, which real ones outweigh in time."""


class RunningAverage:
    """The mean of all values so far and of `pseudocount` more at `prior`.

    >>> rating = RunningAverage(prior=3, pseudocount=3)
    >>> rating.update(5)
    >>> rating.value
    3.5
    """

    def __init__(self, prior: float = 0.0, pseudocount: float = 0.0) -> None:
        if not 0 <= pseudocount < float("inf"):
            raise ValueError(f"a pseudocount is finite and at least 0, not {pseudocount}")
        self.value, self.count = float(prior), float(pseudocount)

    def update(self, value: float) -> None:
        """Take in one more value."""
        self.count += 1
        self.value += (value - self.value) / self.count


def laplace(successes: float, failures: float) -> float:
    """The chance of a success: the running average that starts at 1/2 with a pseudocount of 2.

    >>> laplace(3, 0)
    0.8
    """
    return (successes + 1) / (successes + failures + 2)


def implied_pseudocount(prior: float, first: float, later: float) -> float:
    """The pseudocount at which items seen once, with the value `first`, are expected to average `later`.

    >>> implied_pseudocount(prior=3, first=5, later=3.5)
    3.0
    """
    if later == prior != first:
        return float("inf")  # the first value told nothing
    if not min(prior, first) <= later <= max(prior, first) or prior == first:
        raise ValueError(f"later must lie between a prior and a first value that differ: {prior} and {first}")
    return (first - prior) / (later - prior) - 1
