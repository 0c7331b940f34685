"""The causes of one outcome's move between two windows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np

from streamtar.core.arrays import Mask
from streamtar.core.conditions import Condition, matches
from streamtar.core.queries import Search
from streamtar.evidence.comparison import Comparison
from streamtar.evidence.targets import Target
from streamtar.search.explain.combinations import Combinations
from streamtar.search.explain.expectation import Expecter
from streamtar.search.explain.mix import more_common
from streamtar.search.explain.rates import DepartingSegment, Departures, RateSearch
from streamtar.search.explain.scales import harm_of, has_tail, tail_of
from streamtar.search.explain.totals import TotalsSearch
from streamtar.search.gain.testing.chance import NullModel
from streamtar.summary.fields import Attribute

# Traffic and outcomes are never quite steady. So a change in the mix, or in all events alike, counts only if it moves
# the mean by this share of its size or of its standard deviation, whichever is less.
MIN_MOVE = 0.1
OVERALL_SURPRISE = 10  # for the one test of all events together


@dataclass(frozen=True, slots=True)
class FoundCause:
    """A segment, and how far it moved the mean of all events toward the side asked about."""

    conditions: tuple[Condition, ...]  # none for a change in all events alike
    kind: Literal["rate", "mix"]
    move: float
    alternatives: tuple[tuple[Condition, ...], ...] = ()
    surprise: float = math.inf  # how clear it is; the kinds that must move the whole mean are plain to see


def find_causes(
    windows: Comparison, attributes: Sequence[Attribute], worse: bool, ask: Search, strictness: float
) -> list[FoundCause]:
    """The causes of the windows' one goal getting worse (or else better), those that moved it most first."""
    aim, outcomes = windows.after.goals[0], windows.rows.outcomes[:, 0]
    harm = windows.target(harm_of(aim, outcomes, worse))
    if np.ptp(harm.values) == 0:
        return []
    moves = Moves(windows, windows.target(aim.shown(outcomes) * (1 if (aim.direction == "min") == worse else -1)))
    expecter = Expecter(windows.rows, attributes, len(windows.before.rows))
    usual = expecter.fit(harm)
    usual_rates = usual.values - harm.values.min() if windows.after.is_yes_no(0) else None
    departures = [Departures(harm.with_values(harm.values - usual.values), usual_rates)]
    if has_tail(outcomes):
        departures.append(_tail(departures[0].target, expecter, windows.later))
    always_bad: set[str] = set()
    if totals := _totals_search(windows, harm, attributes, ask, strictness):
        segments = iter(totals)
    else:
        rates = RateSearch(windows, attributes, departures, ask, strictness)
        segments, always_bad = iter(rates), rates.always_bad
    worsened = _widest(list(islice(segments, ask.top)))
    causes = [
        replace(
            moves.of(found.candidate.conditions, "mix" if found.new else "rate", found.candidate.alternatives),
            surprise=found.surprise,
        )
        for found in worsened
    ]
    unexplained = np.ones(len(outcomes), bool)
    for found in worsened:
        unexplained &= ~matches(found.candidate.conditions, windows.rows)
    known = [field for field in attributes if field.name in usual.attributes | always_bad]
    mixed = (
        moves.of(one.conditions, "mix", one.alternatives) for one in more_common(windows, known, usual.values, ask)
    )
    causes += [cause for cause in mixed if cause.move >= moves.least]
    causes += _overall(windows, departures, unexplained, moves)
    return sorted(causes, key=lambda cause: -cause.move)[: ask.top]


def _totals_search(
    windows: Comparison, harm: Target, attributes: Sequence[Attribute], ask: Search, strictness: float
) -> TotalsSearch | None:
    """The search for rows that count their harmed events. A condition or a percentile only marks whole rows."""
    after = windows.after
    is_counted = after.settings.per and after.is_yes_no(0) and not after.goals[0].condition
    if not (is_counted and (combinations := Combinations(windows)).repeat):
        return None
    search = TotalsSearch(combinations, harm.values - harm.values.min(), attributes, ask, strictness)
    return search if search.applies else None


def _tail(departures: Target, expecter: Expecter, later: Mask) -> Departures:
    """The tail of some departures. Each is first divided by its usual size, since some routes always vary more."""
    sizes = expecter.fit(departures.with_values(np.abs(departures.values))).values
    scaled = departures.values / np.maximum(sizes, np.average(sizes, weights=departures.weights) or 1)
    tail = departures.with_values(tail_of(scaled, departures.weights, ~later))
    usual = expecter.fit_rare(tail)
    return Departures(tail.with_values(tail.values - usual), usual, departures.with_values(scaled))


def _widest(found: Sequence[DepartingSegment]) -> list[DepartingSegment]:
    """The segments that lie within no other. One that does only marks where the wider problem is worst."""
    rules = [set(one.candidate.conditions) for one in found]
    return [one for one, rule in zip(found, rules, strict=True) if not any(other < rule for other in rules)]


def _overall(windows: Comparison, departures: Sequence[Departures], left: Mask, moves: "Moves") -> Iterator[FoundCause]:
    """Yield "all events" if those outside every segment got worse too."""
    later = windows.later[left]
    if later.all() or not later.any() or (cause := moves.of((), "rate")).move < moves.least:
        return
    if any(_surprise(one.target.take(left), later) >= OVERALL_SURPRISE for one in departures):
        yield cause


def _surprise(target: Target, later: Mask) -> float:
    """Of the later rows' excess, with each window's weights scaled to its own count of observations."""
    scales = [target.counts[side].sum() / target.weights[side].sum() for side in (~later, later)]
    return NullModel(Target(target.values, target.weights * np.where(later, *scales[::-1]), target.counts)).surprise(
        later, 1
    )


class Moves:
    """Shares the move of the mean out among causes. Each event counts for the first cause that holds it."""

    def __init__(self, windows: Comparison, shown: Target) -> None:
        self._windows, self._shown = windows, shown
        self._left = np.ones(len(windows.rows), bool)
        self._usual, _ = shown.mean_and_variance(~windows.later)
        self.least = MIN_MOVE * min(abs(self._usual), math.sqrt(shown.take(~windows.later).variance))

    def of(
        self,
        conditions: tuple[Condition, ...],
        kind: Literal["rate", "mix"],
        alternatives: tuple[tuple[Condition, ...], ...] = (),
    ) -> FoundCause:
        """A cause with its move: by its events' own change or, for a mix, by their growth at others' expense."""
        shown, later = self._shown, self._windows.later
        inside = matches(conditions, self._windows.rows) & self._left
        was, is_ = (float(shown.weights[inside & side].sum() / shown.weights[side].sum()) for side in (~later, later))
        before, after = (shown.mean_and_variance(inside & side)[0] for side in (~later, later))
        if kind == "rate":
            move = is_ * (after - (before if was else self._usual))
        else:
            rest = shown.mean_and_variance(~inside & ~later)[0] if was < 1 else self._usual
            move = is_ * (after - rest) - was * (before - rest) if is_ > was else 0.0
        if kind == "rate" or move >= self.least:
            self._left &= ~inside
        return FoundCause(conditions, kind, move, alternatives)
