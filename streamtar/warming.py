"""Loads, or on first use compiles, everything that would otherwise delay the first answer."""

import msgspec

from streamtar.learner import TreatmentLearner
from streamtar.reading import read_body


def warm_up() -> None:
    """Read, learn and question a small stream, so that the engine's loops are ready for a real one."""
    learner = _learned(5000)
    learner.treatments()
    learner.treatments(method="tar3")


def rehearse() -> None:
    """Call the loops behind a first answer, on so few events that plain Python runs them at once."""
    _learned(300).treatments()


def _learned(size: int) -> TreatmentLearner:
    learner = TreatmentLearner(goals={"y": "min"})
    events = [{"x": n * 0.37 % 1, "word": "abc"[n % 3], "y": (n % 3 == 1) + n * 0.61 % 1} for n in range(size)]
    learner.learn_batch(read_body(msgspec.json.Encoder().encode_lines(events), learner.settings, arrival=0).batch)
    return learner
