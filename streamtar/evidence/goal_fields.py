"""Goals read as if they were fields, so that a question's conditions can name them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Column
from streamtar.core.conditions import Condition, Interval, Missing, Not, Predicate, Values
from streamtar.core.goals import Goal, as_number
from streamtar.core.spelling import read_number, spell
from streamtar.errors import QueryError


def goal_columns(goals: Mapping[str, Goal], outcomes: Floats) -> dict[str, Column]:
    """Each goal's outcomes as a column of numbers."""
    return {name: Column(len(outcomes), outcomes[:, at].copy()) for at, name in enumerate(goals)}


def in_outcomes(predicate: Predicate, goals: Mapping[str, Goal]) -> Predicate:
    """The predicate for `goal_columns`: a class becomes its rank, and yes or no becomes 1 or 0.

    Raises `QueryError` if it asks more of one of the `goals` than its outcomes tell.
    """
    if isinstance(predicate, Not):
        return Not(tuple(in_outcomes(one, goals) for one in predicate.not_all))
    goal = goals.get(predicate.attribute)
    if not goal or isinstance(predicate, Missing) or (isinstance(predicate, Interval) and goal.direction):
        return predicate
    if not isinstance(predicate, Values):
        raise _refusal(predicate, goal)
    numbers = [_outcome(label, goal) for label in predicate.labels]
    if np.isnan(numbers).any():
        raise _refusal(predicate, goal)
    return replace(predicate, values=tuple(map(spell, numbers)))


def _outcome(label: str, goal: Goal) -> float:
    if goal.direction:
        return as_number(label) if (number := read_number(label)) is None else number
    ranks = {name: float(rank) for rank, name in enumerate(goal.labels, 0 if goal.classes else 1)}
    return ranks.get(label, {name.casefold(): rank for name, rank in ranks.items()}.get(label.casefold(), np.nan))


def _refusal(condition: Condition, goal: Goal) -> QueryError:
    if goal.direction:
        return QueryError(f"the goal {condition.attribute!r} is {'true or false' if goal.condition else 'a number'}")
    known = " or ".join(map(repr, goal.labels))
    return QueryError(f"of the goal {condition.attribute!r}, the stream keeps only whether it is {known}")
