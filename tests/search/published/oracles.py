"""Seeded events, and plain two-pass computations over them."""

import itertools
import math

import numpy as np

from streamtar import Interval, Missing, TreatmentLearner


def events_of(size, seed=0):
    random, events = np.random.default_rng(seed), []
    for _ in range(size):
        load, host, retries = random.lognormal(), f"h{random.integers(4)}", int(random.integers(3))
        cost = 10 + 6 * (host == "h1") * (load > 1) + retries + random.normal()
        event = {"load": load, "host": host, "retries": retries, "cost": cost, "speed": random.random() + load}
        events.append({name: value for name, value in event.items() if name != "load" or random.random() > 0.1})
    return events


def learned(events, goals, **settings):
    learner = TreatmentLearner(goals, **settings)
    learner.learn_many(events)
    return learner


def meets(event, condition):
    value = event.get(condition.attribute)
    if isinstance(condition, Missing) or value is None:
        return isinstance(condition, Missing) and value is None
    if isinstance(condition, Interval):
        return (condition.low is None or condition.low <= value) and (condition.high is None or value < condition.high)
    return (value in condition.values) != condition.negated


def selected(events, *conditions):
    return np.array([all(meets(event, condition) for condition in conditions) for event in events])


def ups_of(events, goals):
    squares = []
    for name, goal in goals.items():
        goal, values = {"direction": goal} if isinstance(goal, str) else goal, np.array([e[name] for e in events])
        low, high = goal.get("bounds") or (values.min(), values.max())
        scaled = ((values - low) / (high - low)).clip(0, 1)
        squares.append((scaled if goal["direction"] == "min" else 1 - scaled) ** 2)
    return 1 - np.sqrt(np.mean(squares, axis=0))


def tar4_score(ups, masks):
    apex, base = (side.mean() * math.prod(side[mask].sum() / side.sum() for mask in masks) for side in (ups, 1 - ups))
    return apex**2 / (apex + base) if apex else 0


def tar3_worth(ranks, mask, step=2, support=0.5):
    weights, best = step ** (ranks + 1.0), ranks == ranks.max()
    lift = weights[mask].mean() / weights.mean() if mask.any() else 0
    return lift * min(1, (best & mask).sum() / (support * best.sum()))


def conjunctions(conditions, max_size):
    for size in range(1, max_size + 1):
        for chosen in itertools.combinations(conditions, size):
            if len({condition.attribute for condition in chosen}) == size:
                yield chosen
