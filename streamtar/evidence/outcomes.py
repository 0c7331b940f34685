"""The outcome that one question chooses: a goal, exactly, or any other field or condition, from the sample."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Column
from streamtar.core.conditions import Interval, Missing, Predicate
from streamtar.core.goals import MAX_OUTCOME, Goal, as_number, with_finite
from streamtar.core.grammar import parse_predicates, quoted, to_text
from streamtar.core.membership import conditions_in, covered_by, meets
from streamtar.core.queries import OutcomeChoice
from streamtar.errors import QueryError, suggest
from streamtar.evidence.evidence import Choice, Evidence
from streamtar.evidence.goal_fields import goal_columns, in_outcomes
from streamtar.evidence.percentiles import Percentiles
from streamtar.evidence.totals import are_shares
from streamtar.summary.extremes import Extremes
from streamtar.summary.measures import recentre
from streamtar.summary.summary import Summary, measures_of
from streamtar.summary.tables import FieldTable, Tables

MIN_NOTED_SHARE = 0.01  # of events that lack the chosen field, from which the answer says so


@dataclass(frozen=True, slots=True)
class _Aim:
    """A chosen outcome: its key in the reply, what better means, and how to read it from sampled events."""

    name: str
    goal: Goal
    read: Callable[[Evidence], Floats]  # a value for each row of an evidence's sample, or NaN
    defining: tuple[str, ...]  # the fields that it is read from
    position: int | None = None  # among the stream's goals, if it is one


def for_outcome(evidence: Evidence, query: OutcomeChoice, threshold: float | None = None) -> Evidence:
    """The evidence of the same events, in the same context, for the outcome that a query chooses.

    Without a choice it is `evidence` itself. Otherwise it has one goal, and its `attributes` leave out the fields that
    define that goal. Events that lack a chosen field are left out. With a `percentile`, the outcome is whether an
    event is worse than `threshold`, which by default is `threshold_of(evidence, query)`.
    """
    if not (query.chooses and evidence.summary.events):
        return evidence
    aim = _aim(evidence.whole, query)
    if query.percentile is not None:
        threshold = threshold_of(evidence, query) if threshold is None else threshold
        aim = _tail(aim, threshold or 0.0)  # without a threshold there is no event to compare with it
    if aim.position is None:
        return _from_sample(evidence, aim)
    if evidence.goals == (aim.goal,) and evidence.summary.goals == [aim.name]:
        return evidence
    choice = Choice(aim.defining, evidence.is_yes_no(aim.position), evidence.goal_masks)
    return Evidence(_projected(evidence.summary, aim, aim.position), evidence.given, evidence.whole, choice)


def threshold_of(evidence: Evidence, query: OutcomeChoice) -> float | None:
    """The value that the query's `percentile` of the events do not do worse than. None without either."""
    if query.percentile is None or not evidence.summary.events:
        return None
    aim = _aim(evidence.whole, query)
    evidence.require_sample("`percentile`")
    if not aim.goal.is_number or (not evidence.settings.per and _is_yes_no(evidence.whole, aim)):
        raise QueryError(f"percentile needs an outcome that is a number, and {aim.name!r} is a class, or yes or no")
    values = aim.read(evidence)[evidence.source]
    known, sign = ~np.isnan(values), 1 if aim.goal.direction == "min" else -1
    found = Percentiles(sign * values[known], evidence.weights[known]).at([query.percentile])
    return sign * found[0] + 0.0 if found else None


def _aim(whole: Evidence, query: OutcomeChoice) -> _Aim:
    """What a query's words mean on a stream, or a `QueryError` that says why they mean nothing."""
    goals = whole.settings.goals
    if text := query.avoid or query.seek:
        return _condition(whole, text, "avoid" if query.avoid else "seek")
    if not (name := query.minimize or query.maximize):
        if len(goals) > 1:
            raise QueryError(f"percentile needs one outcome; add minimize or maximize with one of: {', '.join(goals)}")
        return _goal(whole, *next(iter(goals.items())))
    if name not in goals or (goals[name].condition and name in whole.fields):
        return _field(whole, name, Goal(direction="min" if query.minimize else "max"))
    goal = goals[name]
    if goal.condition:
        goal = Goal(avoid=goal.condition) if query.minimize else Goal(seek=goal.condition)
    elif goal.direction:
        goal = goal.model_copy(update={"direction": "min" if query.minimize else "max"})
    elif query.minimize:
        raise QueryError(f"the goal {name!r} has classes; ask with maximize, and toward=worst for its worst")
    return _goal(whole, name, goal)


def _goal(whole: Evidence, name: str, goal: Goal, key: str | None = None) -> _Aim:
    at = whole.summary.goals.index(name)
    return _Aim(key or name, goal, lambda one: one.summary.sample.events.outcomes[:, at], _sources(whole, [name]), at)


def _condition(whole: Evidence, text: str, kind: str) -> _Aim:
    settings = whole.settings
    if text in settings.condition_goals:
        return _goal(whole, text, Goal.model_validate({kind: settings.goals[text].condition}))
    predicates = parse_predicates(text)
    text = to_text(predicates)
    goal = Goal.model_validate({kind: text})
    for name, own in settings.condition_goals.items():
        if set(own) == set(predicates):
            return _goal(whole, name, Goal.model_validate({kind: settings.goals[name].condition}), key=text)
    whole.require_sample("a condition that is not a goal")
    conditions = list(conditions_in(predicates))
    nested = [one for one in conditions if isinstance(one, Missing) and covered_by([one.attribute], whole.fields)]
    whole.check([one for one in conditions if one not in nested], goals=True)
    names = [one.attribute for one in conditions]
    return _Aim(text, goal, lambda evidence: _meeting(evidence, predicates), (*names, *_sources(whole, names)))


def _meeting(evidence: Evidence, predicates: Sequence[Predicate]) -> Floats:
    events = evidence.summary.sample.events
    columns = goal_columns(evidence.settings.goals, events.outcomes) | evidence.sampled_columns
    return meets([in_outcomes(one, evidence.nameable_goals) for one in predicates], columns, len(events)).astype(float)


def _sources(whole: Evidence, names: Sequence[str]) -> tuple[str, ...]:
    """The fields that define those of `names` that are goals."""
    predicates = (one for name in names for one in whole.settings.condition_goals.get(name, ()))
    return tuple(field for one in predicates for field in one.attributes)


def _field(whole: Evidence, name: str, goal: Goal) -> _Aim:
    settings = whole.settings
    if name == settings.count_field:
        raise QueryError(f"{name!r} says how many events a row stands for, so it is no outcome")
    if name not in whole.fields:
        if covered_by(settings.ignore, [name]):
            raise QueryError(f"{name!r} is ignored, so the stream keeps none of its values")
        raise QueryError(f"no event has the field {name!r}{suggest(name, [*whole.fields, *settings.goals])}")
    whole.require_sample("an outcome that is not a goal")
    field = whole.fields[name]
    labels = field.table.texts.labels.to_pylist() if field.table.texts else []
    words = [label for label in labels if math.isnan(as_number(label))]
    if field.type == "timestamp" or (field.type == "category" and (words or not labels)):
        example = f"; use avoid or seek with a condition, such as: {quoted(name)} = {quoted(words[0])}" if words else ""
        raise QueryError(f"{name!r} is a {field.type}, so it is neither lower nor higher{example}")

    def read(evidence: Evidence) -> Floats:
        values = _numbers(evidence.sampled_columns[name])
        return values / evidence.summary.sample.events.dense_counts() if settings.per else values

    return _Aim(name, goal, read, (name,))


def _numbers(column: Column) -> Floats:
    """A field's cells as a goal's would have been read."""
    numbers, codes = column.dense_numbers(), column.dense_codes()
    values = np.full(column.size, np.nan) if numbers is None else np.where(abs(numbers) <= MAX_OUTCOME, numbers, np.nan)
    if codes is not None:
        values = np.fmax(values, np.array([*map(as_number, column.labels.to_pylist()), np.nan])[codes])
    return with_finite(values[:, None])[:, 0]


def _tail(aim: _Aim, threshold: float) -> _Aim:
    """Whether an event's outcome is worse than a threshold."""
    low, high = (math.nextafter(threshold, math.inf), None) if aim.goal.direction == "min" else (None, threshold)
    worse = Interval(aim.name, low, high)

    def read(evidence: Evidence) -> Floats:
        values = aim.read(evidence)
        return np.where(np.isnan(values), np.nan, worse.mask(Column(len(values), values)))

    return _Aim(aim.name, Goal(avoid=to_text([worse])), read, aim.defining)


def _is_yes_no(whole: Evidence, aim: _Aim) -> bool:
    if aim.position is not None:
        return whole.is_yes_no(aim.position)
    if aim.goal.condition:
        return True
    values = aim.read(whole)
    known = np.flatnonzero(~np.isnan(values))
    if whole.settings.per:
        return are_shares(whole.summary.sample.events.take(known), values[known])
    return bool(np.isin(values[known], (0, 1)).all())


def _from_sample(evidence: Evidence, aim: _Aim) -> Evidence:
    summary, values = evidence.summary, aim.read(evidence)
    known = np.flatnonzero(~np.isnan(values))
    sample = replace(summary.sample, events=replace(summary.sample.events, outcomes=values[:, None])).take(known)
    share = float(sample.weights.sum() / summary.sample.weights.sum()) if len(known) else 0.0
    chosen = Summary.empty(summary.settings.with_goal(aim.name, aim.goal))
    if len(known):
        centre = chosen.measures.centre(sample.events.outcomes)
        # The stream's own tables lend their grids.
        like = replace(chosen, events=summary.events, rows=summary.rows, tables=replace(summary.tables, centre=centre))
        chosen = like.of_sample(sample, share * summary.events if sample.threshold else sample.events.events)
    chosen = replace(chosen, exact=summary.exact and not sample.threshold)
    notes = [f"{1 - share:.0%} of the events have no number for {quoted(aim.name)}, and are left out."]
    choice = Choice(
        aim.defining,
        _is_yes_no(evidence.whole, aim),
        {predicate: mask[known] for predicate, mask in evidence.goal_masks.items()},
        known,
        notes if 1 - share >= MIN_NOTED_SHARE and len(values) else [],
    )
    return Evidence(chosen, evidence.given, evidence.whole, choice)


def _projected(summary: Summary, aim: _Aim, at: int) -> Summary:
    """The summary that a stream with only one of the goals would have, but for its choice of sampled events."""
    goal = aim.goal.model_copy(update={"bounds": None})  # clamped outcomes are added up only for all goals together
    settings = summary.settings.with_goal(aim.name, goal)
    measures, tables = summary.measures, summary.tables
    own = measures.shown[at] - np.arange(len(goal.classes or [None]))[::-1]
    columns = np.concatenate([[0], 1 + own, 1 + measures.size + own])
    centre = np.zeros(measures_of(settings).size) if goal.scale else tables.centre[own]

    def convert(sums: Floats) -> Floats:
        sums = sums[..., columns]
        if not goal.scale:
            return sums
        count, classes, _ = np.split(recentre(sums, tables.centre[own]), [1, 1 + len(own)], axis=-1)
        # Up is linear in how many events each class has, and so is its square.
        ups = np.linspace(0, 1, len(own)) if goal.classes else np.ones(1)
        counted = count - classes if goal.direction == "min" else classes
        up, squares = ((counted * x).sum(axis=-1, keepdims=True) for x in (ups, ups * ups))
        return np.concatenate([count, classes, up, classes, squares], axis=-1)

    def converted(table: FieldTable) -> FieldTable:
        numbers, texts = table.numbers, table.texts
        return FieldTable(
            numbers and replace(numbers, sums=convert(numbers.sums)),
            texts and replace(texts, sums=convert(texts.sums), evicted=convert(texts.evicted)),
            table.instants,
            convert(table.missing),
        )

    held, sampled = (replace(rows, outcomes=rows.outcomes[:, [at]]) for rows in (summary.held, summary.sample.events))
    return replace(
        summary,
        settings=settings,
        tables=Tables(centre, convert(tables.total), {name: converted(table) for name, table in tables.fields.items()}),
        extremes=Extremes(summary.extremes.ends[:, [at]]),
        held=held,
        sample=replace(summary.sample, events=sampled),
        clamped=summary.clamped[[at]] * (not aim.goal.bounds),
    )
