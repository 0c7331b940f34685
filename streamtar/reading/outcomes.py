"""A goal's cells as outcomes, and a weight's as counts."""

import sys

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.goals import MAX_OUTCOME, Goal, as_number
from streamtar.core.numerals import is_padded, read_duration
from streamtar.core.spelling import NA
from streamtar.reading.cells.scalars import Cell, CellRule, read_text
from streamtar.reading.cells.typed import TypedCells

MIN_COUNT, MAX_COUNT = 1e-12, 1e15  # of one row: past these, a float cannot add it to a single event


def declared_type(goal: Goal) -> str:
    """The type that a goal's cells are read as."""
    return "number" if goal.direction else "category"


def read_outcomes(goal: Goal, typed: TypedCells, counts: Floats | None = None) -> Floats:
    """Each event's number or class rank, or NaN where it has none. With `counts`, numbers are totals to share out."""
    outcomes = np.full(typed.size, np.nan) if typed.numbers is None else typed.numbers
    outcomes = np.where(np.abs(outcomes) <= MAX_OUTCOME, outcomes, np.nan)
    if typed.codes is not None:
        labels = typed.labels.to_pylist()
        values = list(map(_number, labels)) if goal.direction else _ranks(goal, labels)
        outcomes = np.fmax(outcomes, np.array([*values, np.nan])[typed.codes])
    return outcomes if counts is None else outcomes / np.where(counts > 0, counts, 1)


def read_counts(typed: TypedCells) -> Floats:
    """How many events each row stands for, or NaN where its weight is unusable."""
    counts = np.full(typed.size, np.nan) if typed.numbers is None else typed.numbers
    return np.where((counts == 0) | ((counts >= MIN_COUNT) & (counts <= MAX_COUNT)), counts, np.nan)


def why_no_count(name: str, typed: TypedCells, row: int) -> tuple[str, str]:
    """The cause and the detail for a row without a usable weight."""
    if typed.numbers is not None and not np.isnan(number := typed.numbers[row]):
        return f"weight {name!r} is {'negative' if number < 0 else 'not between 1e-12 and 1e15'}", f"it is {number:g}"
    if (label := _label_at(typed, row)) == NA:
        return f"weight {name!r} is missing", ""
    return f"weight {name!r} is not a number", f"it is {label[:80]!r}"


def why_not(name: str, goal: Goal, typed: TypedCells, row: int) -> tuple[str, str]:
    """The cause and the detail for a row without an outcome."""
    if typed.numbers is not None and not np.isnan(typed.numbers[row]):
        return f"goal {name!r} is beyond 1e100", str(typed.numbers[row])
    if typed.timestamps is not None and not np.isnan(typed.timestamps[0, row]):
        return f"goal {name!r} is not a number", "it is a timestamp"
    if (label := _label_at(typed, row)) == NA:
        return f"goal {name!r} is missing", ""
    fault = "a number" if goal.direction else "one of its classes"
    return f"goal {name!r} is not {fault}", f"it is {label[:80]!r}"


def _label_at(typed: TypedCells, row: int) -> str:
    return NA if typed.codes is None or typed.codes[row] < 0 else str(typed.labels[typed.codes[row]].as_py())


def _number(label: str) -> float:
    """A duration's seconds, or what a word such as `yes` stands for, or NaN."""
    seconds = read_duration(label)
    return as_number(label) if seconds is None else seconds


def _loosely(label: str) -> Cell:
    return float(label) if is_padded(label) else read_text(label.casefold(), CellRule(None, sys.maxsize))


def _ranks(goal: Goal, labels: list[str]) -> list[float]:
    """A label names a class by its spelling or, failing that, in any letter case or by value: 1.0 is the class 1."""
    spelled = {label: float(rank) for rank, label in enumerate(goal.labels, 0 if goal.classes else 1)}
    loose = {_loosely(label): rank for label, rank in spelled.items()}
    known = {NA: np.nan} | spelled
    other = np.nan if goal.classes else 0.0
    return [known[label] if label in known else loose.get(_loosely(label), other) for label in labels]
