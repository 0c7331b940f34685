"""SawtoothClassifier against river's GaussianNB: accuracy, recovery from drift, and speed.

    python benchmarks/classifier.py [--variants]

Every event is classified before it is learned. `--variants` adds the classifier's other settings.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from river import datasets, naive_bayes
from river.datasets import synth

from streamtar import SawtoothClassifier

Events = list[tuple[dict[Any, Any], Any]]
Models = dict[str, Callable[[], Any]]

MODELS: Models = {"GaussianNB": naive_bayes.GaussianNB, "Sawtooth": SawtoothClassifier}
VARIANTS: Models = {
    f"{name}={value}": partial(SawtoothClassifier, **{name: value})
    for name, value in [("numerics", "gaussian"), ("patience", None), ("memory", None), ("memory", 1)]
}
# Each generator, and the arguments that give its concept before and after the drift.
DRIFTS: dict[str, tuple[Any, dict[str, int], dict[str, int]]] = {
    "SEA": (synth.SEA, {"variant": 2}, {"variant": 3}),
    "Sine": (synth.Sine, {"classification_function": 0}, {"classification_function": 2}),
    "STAGGER": (synth.STAGGER, {"classification_function": 0}, {"classification_function": 2}),
    "Agrawal": (synth.Agrawal, {"classification_function": 0}, {"classification_function": 6}),
    "Mixed": (synth.Mixed, {"classification_function": 0}, {"classification_function": 1}),
}
SEEDS, CONCEPT, WINDOW = 5, 4000, 200


def offline() -> Iterator[tuple[str, Events]]:
    """The classification data that river ships. Yeast has 14 labels, of which the first is taken."""
    for dataset in (datasets.Bananas, datasets.Phishing, datasets.ImageSegments, datasets.Shuttle):
        yield dataset.__name__, list(dataset())
    yield "Yeast", [(x, next(iter(y.values()))) for x, y in datasets.Yeast()]


def drifting(name: str, seed: int) -> tuple[Events, int]:
    """A stream, and the event at which its concept changes: at another point of an era for each seed."""
    generator, before, after = DRIFTS[name]
    change = CONCEPT + 31 * seed
    return [*generator(seed=seed, **before).take(change), *generator(seed=seed + 100, **after).take(CONCEPT)], change


def hits(model: Any, events: Events) -> np.ndarray:
    found = []
    for x, y in events:
        found.append(model.predict_one(x) == y)
        model.learn_one(x, y)
    return np.array(found)


def recovery(after: np.ndarray, target: float) -> int:
    """Events until the accuracy over the next WINDOW reaches the target; CONCEPT if it never does."""
    reached = np.convolve(after, np.ones(WINDOW), "valid") / WINDOW >= target
    return int(reached.argmax()) if reached.any() else CONCEPT


def drift_figures(name: str, seed: int, models: Models) -> list[tuple[float, int]]:
    """The target is the same for all: within two points of a GaussianNB that only ever saw the new concept."""
    events, change = drifting(name, seed)
    target = hits(naive_bayes.GaussianNB(), events[change:]).mean() - 0.02
    runs = (hits(make(), events) for make in models.values())
    return [(run.mean(), recovery(run[change:], target)) for run in runs]


def speeds(make: Callable[[], Any], events: Events) -> list[float]:
    """Microseconds of CPU an event for each call."""
    X, y = pd.DataFrame([x for x, _ in events]), pd.Series([y for _, y in events])

    def cost(call: Callable[[Any], Any], trained: bool) -> float:
        model = make()
        if trained:
            model.learn_many(X, y)
        start = time.process_time()
        call(model)
        return (time.process_time() - start) / len(events) * 1e6

    calls = [
        (lambda model: hits(model, events), False),
        (lambda model: [model.learn_one(*event) for event in events], False),
        (lambda model: [model.predict_proba_one(x) for x, _ in events], True),
        (lambda model: model.learn_many(X, y), False),
        (lambda model: model.predict_proba_many(X), True),
    ]
    return [min(cost(*call) for _ in range(3)) for call in calls]


def table(title: str, models: Models, rows: dict[str, Any], form: str, mean: bool = True) -> None:
    rows = rows | {"mean": np.mean(list(rows.values()), axis=0)} if mean else rows
    print(f"\n| {title} | {' | '.join(models)} |\n|{'---|' * (len(models) + 1)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(format(value, form) for value in row)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--variants", action="store_true")
    models, data = MODELS | VARIANTS if parser.parse_args().variants else MODELS, dict(offline())
    steady = {name: [hits(make(), events).mean() for make in models.values()] for name, events in data.items()}
    table("accuracy", models, steady, ".3f")
    drifts = {name: np.mean([drift_figures(name, seed, models) for seed in range(SEEDS)], axis=0) for name in DRIFTS}
    table("accuracy with a drift", models, {name: figures[:, 0] for name, figures in drifts.items()}, ".3f")
    table("events to recover", models, {name: figures[:, 1] for name, figures in drifts.items()}, ".0f")
    for name in ("Phishing", "ImageSegments"):
        calls = ("predict_one, then learn_one", "learn_one", "predict_proba_one", "learn_many", "predict_proba_many")
        costs = np.transpose([speeds(make, data[name] * 4) for make in models.values()])
        table(f"µs an event, {name}", models, dict(zip(calls, costs, strict=True)), ".1f", mean=False)


if __name__ == "__main__":
    main()
