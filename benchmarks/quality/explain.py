"""How often `explain` names an incident's causes first, and how often it cries wolf.

python -m benchmarks.quality.explain --logs FILE     made-up request logs; FILE defines healthy(), INCIDENTS and START
python -m benchmarks.quality.explain --video FILE    real incidents at a video service, labelled by RobustSpot's authors
"""

import argparse
import itertools
import runpy
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from streamtar import TreatmentLearner, Values, warm_up
from streamtar.answers.masks import mask
from streamtar.core.explanations import Cause

MIN_OVERLAP = 0.8
GOALS = {"duration_ms": "min", "errors": {"avoid": "status >= 500"}}
HALF_AN_HOUR, TWELVE_HOURS = pd.Timedelta("30min"), pd.Timedelta("12h")


def overlap(cause: Cause, logs: pd.DataFrame, truth: np.ndarray) -> float:
    """The Jaccard index of a cause's events with the true ones."""
    selected = mask(cause.conditions, logs)
    return float((selected & truth).sum() / (selected | truth).sum())


def _aftermath(healthy: pd.DataFrame, since: pd.Timestamp) -> pa.Table:
    """Twelve healthy hours from a moment on: the day's own events, moved on by a day where they lie before it."""
    times = pd.to_datetime(healthy.ts)
    times += pd.to_timedelta((times < since).astype(int), unit="D")
    events = healthy.assign(ts=times)[times < since + TWELVE_HOURS].sort_values("ts")
    return pa.Table.from_pandas(events.assign(ts=events.ts.dt.strftime("%Y-%m-%dT%H:%M:%S.%fZ")), preserve_index=False)


def _stories(tool: dict, seed: int) -> Iterator[tuple[str, str, list[Cause], pd.DataFrame, list[np.ndarray]]]:
    """Each incident as it stands, and as half an hour that was followed by twelve healthy ones.

    Yields the story, the incident, the causes found, the window's events, and which of those each true cause holds.
    """
    healthy, start = tool["healthy"](seed=seed), pd.Timestamp(tool["START"])
    times, end, morning = pd.to_datetime(healthy.ts), start + HALF_AN_HOUR, TreatmentLearner(GOALS, time_field="ts")
    morning.learn_many(healthy[times < start])
    saved, aftermath = morning.to_bytes(), _aftermath(healthy, end)
    for name, incident in tool["INCIDENTS"].items():
        logs = healthy.copy()
        truths = incident(logs)
        for story, until in (("last two hours", None), ("30 minutes, 12 hours ago", end)):
            inside, learner = (
                (times >= start) & (times < (until or start + TWELVE_HOURS)),
                TreatmentLearner.from_bytes(saved),
            )
            learner.learn_many(logs[inside])
            if until:
                learner.learn_many(aftermath)
            causes = learner.explain(start=start, end=until).causes  # of both goals: nobody knows yet which one broke
            yield story, name, causes, logs[inside], [truth[inside].to_numpy() for truth in truths]


def on_logs(path: Path, seeds: range) -> None:
    tool, right, extra = runpy.run_path(str(path)), defaultdict(int), defaultdict(int)
    for seed in seeds:
        for story, name, causes, events, truths in _stories(tool, seed):
            first = causes[: len(truths)]
            found = all(any(overlap(cause, events, truth) >= MIN_OVERLAP for cause in first) for truth in truths)
            right[story, name] += (passed := found and bool(truths or not causes))
            extra[story, name] += len(causes) > len(truths)
            if not passed:
                print(f"seed {seed}, {name}, {story}:", [cause.text for cause in causes], flush=True)
    for story, name in sorted(right):
        print(f"{story:26}{name:8} right in {right[story, name]} of {len(seeds)}; more listed in {extra[story, name]}")


def _elements(cause: Cause) -> set[frozenset[str]]:
    """A cause in the labels' terms: a set of values counts as each of its members."""
    choices = [
        [f"{one.attribute}={label}" for label in one.labels]
        if isinstance(one, Values) and not one.negated
        else [str(one)]
        for one in cause.conditions
    ]
    return set(map(frozenset, itertools.product(*choices)))


def on_video(path: Path) -> None:
    hits = claimed = labelled = 0
    seconds = []
    for _, case in pd.read_parquet(path).groupby("case"):
        truth = {frozenset(cause.split("&")) for cause in case.cause.iloc[0].split(";")}
        rows = case.drop(columns=["case", "cause", "minute"]).dropna(axis=1, how="all")
        types = dict.fromkeys(rows.columns.difference(["stalled", "viewers"]), "category")
        start = pd.Timestamp("2026-01-01", tz="UTC")
        rows = rows.assign(at=start + pd.to_timedelta(case.minute, unit="min")).sort_values("at", kind="stable")
        began = time.process_time()
        learner = TreatmentLearner({"stalled": "min"}, per="viewers", time_field="at", types=types)
        learner.learn_many(rows)
        causes = learner.explain(start=start, baseline_from=start - pd.Timedelta("4min")).causes
        seconds.append(time.process_time() - began)
        found = _elements(causes[0]) if causes else set()
        hits, claimed, labelled = hits + len(found & truth), claimed + len(found), labelled + len(truth)
    print(f"F1 {2 * hits / (claimed + labelled):.3f}: {hits} right of {claimed} named and {labelled} labelled")
    print(f"learning and explaining a case: median {np.median(seconds):.3f} s, mean {np.mean(seconds):.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--logs", type=Path)
    parser.add_argument("--video", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 20), metavar=("FIRST", "END"))
    given = parser.parse_args()
    warm_up()
    if given.video:
        on_video(given.video)
    if given.logs:
        on_logs(given.logs, range(*given.seeds))


if __name__ == "__main__":
    main()
