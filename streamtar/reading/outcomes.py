"""A goal's cells as outcomes."""

import sys

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.goals import Goal
from streamtar.reading.cells.scalars import CellRule, read_text
from streamtar.reading.cells.typed import TypedCells

MAX_OUTCOME = 1e100  # sums of squares stay finite below it
NOT_FINITE = ("inf", "-inf", "Infinity", "-Infinity", "Inf", "-Inf")
AS_NUMBER = {"false": 0.0, "true": 1.0}


def declared_type(goal: Goal) -> str:
    """The type that a goal's cells are read as."""
    return "number" if goal.direction else "category"


def read_outcomes(goal: Goal, typed: TypedCells) -> Floats:
    """Each event's number or class rank, or NaN where it has none."""
    outcomes = np.full(typed.size, np.nan) if typed.numbers is None else typed.numbers
    if typed.codes is not None:
        labels = typed.labels.to_pylist()
        values = [AS_NUMBER.get(label, np.nan) for label in labels] if goal.direction else _ranks(goal, labels)
        outcomes = np.fmax(outcomes, np.array([*values, np.nan])[typed.codes])
    return np.where(np.abs(outcomes) <= MAX_OUTCOME, outcomes, np.nan)


def why_not(name: str, goal: Goal, typed: TypedCells, row: int) -> tuple[str, str]:
    """The cause and the detail for a row without an outcome."""
    if typed.numbers is not None and not np.isnan(typed.numbers[row]):
        return f"goal {name!r} is beyond 1e100", str(typed.numbers[row])
    if typed.timestamps is not None and not np.isnan(typed.timestamps[0, row]):
        return f"goal {name!r} is not a number", "it is a timestamp"
    label = "NA" if typed.codes is None or typed.codes[row] < 0 else typed.labels[typed.codes[row]].as_py()
    if label == "NA":
        return f"goal {name!r} is missing", ""
    fault = "finite" if label in NOT_FINITE else "a number" if goal.direction else "one of its classes"
    return f"goal {name!r} is not {fault}", f"it is {label[:80]!r}"


def _ranks(goal: Goal, labels: list[str]) -> list[float]:
    """A label names a class by its spelling or, failing that, by its value: 1.0 is the class 1."""
    rule = CellRule(None, sys.maxsize)
    spelled = {label: float(rank) for rank, label in enumerate(goal.labels, 0 if goal.classes else 1)}
    valued = {read_text(label, rule): rank for label, rank in spelled.items()}
    known = dict.fromkeys(("NA", *NOT_FINITE), np.nan) | spelled
    other = np.nan if goal.classes else 0.0
    return [known[label] if label in known else valued.get(read_text(label, rule), other) for label in labels]
