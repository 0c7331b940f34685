"""Goals spelled as text, the way that URL parameters and command-line flags give them."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from streamtar.core.goals import Goal
from streamtar.core.grammar import parse_predicates, to_text
from streamtar.errors import QueryError


def parse_goals(
    minimize: Iterable[str] = (),
    maximize: Iterable[str] = (),
    best: Iterable[str] = (),
    order: Iterable[str] = (),
    bounds: Iterable[str] = (),
    avoid: Iterable[str] = (),
    seek: Iterable[str] = (),
    prefix: str = "",
) -> dict[str, dict[str, Any]]:
    """The `goals` setting that some texts spell. `Settings` checks and converts its values.

    `minimize` and `maximize` hold field names. `avoid` and `seek` hold conditions, whose text names the goal.
    The others hold `FIELD=VALUE` (`best`), `FIELD=WORST,...,BEST`
    (`order`) and `FIELD=LOW,HIGH` (`bounds`). A text that is not of its form raises `QueryError`, whose
    message puts `prefix` before each option's name, as in `--best`.

    >>> parse_goals(minimize=["ms"], best=["status=ok"], bounds=["ms=0,500"])
    {'ms': {'direction': 'min', 'bounds': ['0', '500']}, 'status': {'best': 'ok'}}
    """
    ordered = split_pairs(order, f"{prefix}order", "WORST,...,BEST")
    listed: list[tuple[str, dict[str, Any]]] = [
        *((name, {"direction": "min"}) for name in minimize),
        *((name, {"direction": "max"}) for name in maximize),
        *((name, {"best": value}) for name, value in split_pairs(best, f"{prefix}best", "VALUE")),
        *((name, {"classes": _split_list(text)}) for name, text in ordered),
        *((to_text(parse_predicates(text)), {"avoid": text}) for text in avoid),
        *((to_text(parse_predicates(text)), {"seek": text}) for text in seek),
    ]
    goals = dict(listed)
    if len(goals) < len(listed):
        raise QueryError("a field is named in two goals")
    for name, text in split_pairs(bounds, f"{prefix}bounds", "LOW,HIGH"):
        if name not in goals:
            raise QueryError(f"{prefix}bounds names {name!r}, which needs {prefix}minimize or {prefix}maximize too")
        goals[name]["bounds"] = _split_list(text)
    return goals


def split_pairs(texts: Iterable[str], option: str, value_form: str) -> Iterator[tuple[str, str]]:
    """Split each `FIELD=VALUE` at its first `=`. `option` and `value_form` word the error for a text without one."""
    for text in texts:
        name, _, value = text.partition("=")
        if not (name and value):
            raise QueryError(f"{option} takes FIELD={value_form}, not {text!r}")
        yield name, value


def goals_agree(spelled: Mapping[str, Goal], actual: Mapping[str, Goal], *, compare_bounds: bool) -> bool:
    """Whether goals that were parsed from text mean the same as a stream's own.

    Classes are compared as text, which cannot tell the class 1 from the class "1". A condition may have any name.
    """

    def meaning(goals: Mapping[str, Goal]) -> object:
        return {
            goal.condition or name: (goal.direction, goal.labels, compare_bounds and goal.bounds)
            for name, goal in goals.items()
        }

    return meaning(spelled) == meaning(actual)


def _split_list(text: str) -> list[str]:
    """The values between commas. One that holds a comma is in double quotes."""
    return [value.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for value in row]
