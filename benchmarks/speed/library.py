"""The library, in this process."""

from functools import partial

import numpy as np
import polars as pl
from river import rules, tree

from benchmarks import peers
from benchmarks.speed.data import GOAL, SHAPES, flights, goals_of
from benchmarks.speed.timing import seconds, show_rate, show_time
from streamtar import TreatmentLearner

MACROBASE = 2_000_000  # events a second on one core, as published; it is not run here
EIGHT = ["month", "day", "sched_dep_time", "sched_arr_time", "carrier", "origin", "dest", "distance"]


def learned(frame: object, goals: dict[str, str] = GOAL, **settings: object) -> TreatmentLearner:
    learner = TreatmentLearner(goals, **settings)
    learner.learn_many(frame)
    return learner


def fresh_answer(learner: TreatmentLearner, more: pl.DataFrame, **query: object) -> float:
    """Seconds from new events to the next answer."""
    return seconds(lambda: (learner.learn_many(more), learner.treatments(**query)), 9)


def beside_batch_tools() -> None:
    table = flights().to_pandas()
    up, rows = -table["arr_delay"].to_numpy(), np.arange(len(table))
    searches = [("pysubgroup", EIGHT, ["beam", "apriori", "dfs"]), ("subdisc", list(table.columns[1:]), ["beam"])]
    for peer, attributes, kinds in searches:
        frame = table[["arr_delay", *attributes]]
        ours = seconds(lambda frame=frame: learned(frame).treatments())
        runs = [peers.run(peer, table[attributes], up, rows, kind, limit=120) for kind in kinds]
        show_time(
            f"frame to top ten, {len(attributes)} attributes", ours, peer, min(run.seconds for run in runs if run)
        )


def learning() -> None:
    frame = flights()
    long = pl.concat([frame] * 10).sample(fraction=1, shuffle=True, seed=0)
    kinds = {"polars": frame, "Arrow": frame.to_arrow(), "pandas": frame.to_pandas(), "polars, shuffled, 3M": long}
    for kind, events in kinds.items():
        show_rate(f"learn_many, {kind}", len(events) / seconds(partial(learned, events), 7), "MacroBase", MACROBASE)

    events = frame.to_dicts()
    pairs = [({k: v for k, v in e.items() if k != "arr_delay"}, e["arr_delay"]) for e in events[:20_000]]
    rivals = {  # with means in their leaves: their quickest form, and the one that takes text
        type(model).__name__: len(pairs) / seconds(lambda model=model: [model.learn_one(*pair) for pair in pairs], 1)
        for model in (tree.HoeffdingTreeRegressor(leaf_prediction="mean"), rules.AMRules(pred_type="mean"))
    }

    def one_by_one() -> int:
        learner = TreatmentLearner(GOAL)
        for event in events:
            learner.learn_one(event)
        return learner.events

    show_rate("learn_one", len(events) / seconds(one_by_one, 3), *max(rivals.items(), key=lambda rival: rival[1]))


def shapes() -> None:
    for name, make in SHAPES.items():
        frame = make()
        goals = goals_of(frame)
        show_rate(f"learn_many, {name}", len(frame) / seconds(partial(learned, frame, goals), 3))
        show_time("  a fresh answer", fresh_answer(learned(frame, goals), frame[:100]))
    small = flights()[:200]
    show_time("200 flights to top ten", seconds(lambda: learned(small).treatments()))
    show_rate("learn_many, sample_size 0", len(flights()) / seconds(partial(learned, flights(), sample_size=0), 3))


def questions() -> None:
    frame = flights()
    learner, more = learned(pl.concat([frame] * 4)), frame[:100]
    usual = fresh_answer(learner, more)
    show_time("a fresh answer", usual)
    queries = [
        {"toward": "worst"},
        {"top": 100, "max_size": 6},
        {"given": "origin = JFK"},
        {"window": 5000},
        {"window": 1_000_000},
        {"window": "regime"},
        {"method": "tar4.1"},
        {"method": "tar3"},
    ]
    for query in queries:
        label = ", ".join(f"{name}={value}" for name, value in query.items())
        show_time(f"  {label}", fresh_answer(learner, more, **query), "the default", usual)
    other, stored = learned(frame), learner.to_bytes()
    calls = {
        "ranges": learner.ranges,
        "contrast": partial(learner.contrast, window=50_000),
        "describe": learner.describe,
        "merge": partial(learner.merge, other),
        "to_bytes": learner.to_bytes,
        "from_bytes": partial(TreatmentLearner.from_bytes, stored),
    }
    for name, call in calls.items():
        show_time(name, seconds(lambda call=call: (learner.learn_many(more), call())), "a fresh answer", usual)
    show_rate("predict", 50_000 / seconds(partial(learner.predict, frame[:50_000]), 3))
    unwatched = len(frame) / seconds(partial(learner.learn_many, frame))
    for treatment in learner.treatments():
        learner.watch(treatment)
    show_rate("learn_many, 10 watches", len(frame) / seconds(partial(learner.learn_many, frame)), "none", unwatched)
    show_time("watches", seconds(learner.watches), "a fresh answer", usual)
