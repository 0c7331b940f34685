"""Loads, or on first use compiles, everything that would otherwise delay the first answer."""

from streamtar.learner import TreatmentLearner


def warm_up() -> None:
    """Learn and question a small stream, so that the engine's loops are ready for a real one."""
    learner = TreatmentLearner(goals={"y": "min"})
    learner.learn_many(
        [{"x": n * 0.37 % 1, "word": "abc"[n % 3], "y": (n % 3 == 1) + n * 0.61 % 1} for n in range(5000)]
    )
    learner.treatments()
    learner.treatments(method="tar3")
