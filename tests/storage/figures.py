"""What a stored stream must still say in every later version, and the events that the fixtures were made from.

Only figures that follow from the stored state belong here: counts, sums and the published scores. The `gain` list
and intervals are left out, since better methods may change them.
"""

import hashlib
import random

import msgspec

from streamtar import Interval, Missing, TreatmentLearner, Values

START = 1_700_000_000  # epoch seconds of event 0; events are a second apart
WINDOWS = ("500", "3000", "20000", "60000", "69500", "regime")
SAMPLE_CONDITIONS = (
    Values("region", ("eu",)),
    Values("build", ("v7",)),
    Values("size", ("large",)),
    Interval("size", 2, 5),
    Interval("bytes", 0, None),
    Missing("size"),
    Missing("seen"),
    Missing("trace"),
)


def requests(start, stop, slow):
    """Events with the ordinals from `start` to `stop`, which are slow where a field has a value: `slow` is the pair."""
    draw = random.Random(start).random  # the one method whose output Python promises to keep
    made = []
    for ordinal in range(start, stop):
        event = {
            "ts": START + ordinal,
            "region": ("eu", "us", "ap", "são paulo")[int(4 * draw())],
            "build": ("v5", "v6", "v7")[int(3 * draw())],
            "size": (1, 2, 3, 4, 5, 6, 7.5, 8, "large", None)[int(10 * draw())],
            "email": "someone@example.com",
        }
        is_slow = event[slow[0]] == slow[1]
        event["latency"] = 1e7 if ordinal % 9001 == 77 else 100 + 10 * int(4 * draw()) + 60 * is_slow
        event["grade"] = ("poor", "fair", "good")[int(draw() * (2 if is_slow else 3))]
        event["ok"] = draw() > 0.3 * is_slow
        if ordinal % 500 == 0:
            event["seen"] = f"2024-03-14T{ordinal // 500 % 24:02}:00:00Z"
        if 10_000 <= ordinal < 19_000:  # enough distinct values to coarsen a grid and to evict from a table
            event |= {"bytes": ordinal + 0.5, "trace": f"t{ordinal}"}
        made.append(event)
    return made


def of_learner(learner):
    def ask(question, **query):
        return msgspec.json.decode(msgspec.json.encode(getattr(learner, question)(**query)))

    return _figures(ask, learner)


def of_service(http, name):
    def get(path, **query):
        return http.get(f"/v1/streams/{name}{path}", params=query).raise_for_status()

    def ask(question, **query):
        return get("" if question == "describe" else f"/{question}", **query).json()

    return _figures(ask, TreatmentLearner.from_bytes(get("/summary").content))


def _figures(ask, learner):
    seen = ask("describe")
    return {
        "settings": learner.settings.model_dump(mode="json"),
        **_pick(seen, "events", "skipped", "problems"),
        "outcomes": [_pick(goal, "name", "mean", "low", "high", "clamped") for goal in seen["outcomes"]],
        "fields": {field["name"]: _pick(field, "missing", "distinct", "exact") for field in seen["fields"]},
        "ranges": _ranges(ask, attributes=["region", "build", "size", "bytes"]),
        "tar4.1": {toward: _published(ask, toward=toward) for toward in ("best", "worst")},
        "windows": {window: _window(ask, window=window) for window in WINDOWS},
        "last hour": _window(ask, window="1h") if learner.settings.time_field else None,
        "drifts": [_pick(drift, "event", "time", "signal", "treatment") for drift in ask("drifts")],
        "watches": [_watch(watch) for watch in ask("watches")],
        "sample": _sample(learner.view().summary.sample),
    }


def _pick(figures, *names):
    return {name: figures[name] for name in names}


def _ranges(ask, **query):
    known = {field["name"] for field in ask("describe")["fields"]}
    query["attributes"] = [name for name in query["attributes"] if name in known]
    return {row["text"]: _pick(row, "count", "up", "means", "exact") for row in ask("ranges", **query)}


def _published(ask, **query):
    answer = ask("treatments", method="tar4.1", top=3, attributes=["region", "build"], **query)
    return [_pick(treatment, "text", "score") for treatment in answer["treatments"]]


def _window(ask, **query):
    covered = ask("treatments", method="tar4.1", top=1, attributes=["region"], **query)["window"]
    counts = {text: row["count"] for text, row in _ranges(ask, attributes=["region"], **query).items()}
    return _pick(covered, "start", "end", "events", "exact") | {"counts": counts}


def _watch(watch):
    series = watch["series"]
    return _pick(watch, "id", "text", "toward", "since", "events", "count") | {
        "outcomes": {name: _pick(goal, "mean", "baseline") for name, goal in watch["outcomes"].items()},
        "points": len(series),
        "ends": [_pick(point, "event", "time", "events", "count", "means") for point in series[:1] + series[-1:]],
    }


def _sample(sample):
    events, weights = sample.events, sample.weights
    return {
        "size": len(sample),
        "ordinals": hashlib.sha256(str(sample.ordinals.tolist()).encode()).hexdigest()[:16],
        "weight": float(weights.sum()),
        "outcomes": (weights @ events.outcomes).tolist(),
        "matching": [float(weights[c.mask(events.column(c.attribute))].sum()) for c in SAMPLE_CONDITIONS],
    }
