"""How soon incidents open, whether they name the right cause, and how often healthy traffic opens one.

python -m benchmarks.quality.incidents --logs FILE     FILE defines healthy(), INCIDENTS and START, as for `explain`

Events are learned a minute at a time, and the detector is shown every view, as in a live service.
"""

import argparse
import runpy
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.quality.explain import GOALS, MIN_OVERLAP, overlap
from streamtar import TreatmentLearner, warm_up
from streamtar.incidents import Detector
from streamtar.reading import read_frame

MINUTE = pd.Timedelta("1min")
DEADLINE, MAX_HARMED = 15 * MINUTE, 30  # an incident is on time until both have passed
LEAD = 5 * 60 * MINUTE  # of healthy traffic before an incident, which is more than any baseline takes


def healthy_day(tool: dict, seed: int, cache: Path | None) -> pd.DataFrame:
    path = cache and cache / f"healthy-{seed}.pickle"
    if path and path.exists():
        return pd.read_pickle(path)
    logs = tool["healthy"](seed=seed)
    if path:
        logs.to_pickle(path)
    return logs


def minutes(learner: TreatmentLearner, logs: pd.DataFrame, every: int = 1) -> Iterator[pd.Timestamp]:
    """Learn the logs, and yield the time after every so many minutes of them."""
    times = pd.to_datetime(logs.ts).dt.floor(every * MINUTE)
    ends, done = np.append(np.flatnonzero(times.diff() > pd.Timedelta(0)), len(logs)), 0
    for reading in read_frame(pa.Table.from_pandas(logs, preserve_index=False), learner.settings, arrival=0):
        last = done + len(reading.batch)
        cuts = [done, *ends[(ends > done) & (ends < last)], last]
        for low, high in pairwise(cuts):
            learner.learn_batch(reading.batch.take(slice(low - done, high - done)).compact())
            yield times.iloc[high - 1] + every * MINUTE
        done = last


def on_incidents(tool: dict, seeds: Iterable[int], cache: Path | None) -> None:
    start, results = pd.Timestamp(tool["START"]), defaultdict(list)
    for seed in seeds:
        day = healthy_day(tool, seed, cache)
        day = day[pd.to_datetime(day.ts) >= start - LEAD].reset_index(drop=True)
        times = pd.to_datetime(day.ts)
        later, earlier = (times >= start).to_numpy(), TreatmentLearner(GOALS, time_field="ts")
        earlier.learn_many(day[~later])
        for name, spoil in tool["INCIDENTS"].items():
            logs = day.copy()
            if not (truths := [truth.to_numpy()[later] for truth in spoil(logs)]):
                continue
            harmed = ((logs.status != day.status) | (logs.duration_ms != day.duration_ms)).to_numpy()[later]
            due = max(start + DEADLINE, *(times[later][harmed & one].iloc[:MAX_HARMED].max() for one in truths))
            # The healthy hours are not checked here. The checks start out of step with the incident, by a seed's whim.
            checked = start.timestamp() - np.random.default_rng(seed).uniform(0, 300)
            learner, detector = (
                TreatmentLearner.from_bytes(earlier.to_bytes()),
                Detector((), checked, checked, checked, earlier.events),
            )
            opened = named = None
            for now in minutes(learner, logs[later]):
                detector = detector.after(learner.view())
                causes = [cause for incident in detector.incidents() for cause in incident.causes]
                opened = opened or (now if causes else None)
                if causes and all(
                    any(overlap(cause, logs[later], truth) >= MIN_OVERLAP for cause in causes) for truth in truths
                ):
                    named = now
                    break
            on_time = [moment is not None and moment <= due for moment in (opened, named)]
            results[name].append((*on_time, (named - start) / MINUTE if named else np.inf, len(detector.problems)))
            if not all(on_time) or len(detector.problems) > 1:
                texts = [incident.text for incident in detector.incidents()]
                print(f"seed {seed}, {name}: due {due}, opened {opened}, named {named}: {texts}", flush=True)
        print(f"seed {seed}:", {name: rows[-1] for name, rows in results.items()}, flush=True)
    for name, rows in results.items():
        opened, named, delays, counts = np.array(rows, float).T
        print(
            f"{name:8} of {len(rows)}: {opened.sum():.0f} opened on time, {named.sum():.0f} with every cause right; "
            f"named after {np.median(delays):.0f} minutes (median), {delays.max():.0f} at worst; "
            f"{(counts > 1).sum()} opened more than one"
        )


def on_healthy(tool: dict, seeds: Iterable[int], cache: Path | None) -> None:
    days = alarms = checks = seconds = 0
    for seed in seeds:
        learner, detector = TreatmentLearner(GOALS, time_field="ts"), Detector()
        for _ in minutes(learner, healthy_day(tool, seed, cache), every=3):
            view, began = learner.view(), time.process_time()
            earlier, detector = detector, detector.after(view)
            checks, seconds = checks + (detector is not earlier), seconds + time.process_time() - began
        days, alarms = days + 1, alarms + len(detector.problems)
        print(f"healthy day {seed}:", [incident.text for incident in detector.incidents()], flush=True)
    print(f"{alarms} incidents in {days} healthy days; {checks} checks took {seconds:.0f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--logs", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 20), metavar=("FIRST", "END"))
    parser.add_argument("--days", type=int, nargs=2, default=(0, 30), metavar=("FIRST", "END"), help="healthy ones")
    parser.add_argument("--cache", type=Path, help="a directory that keeps the generated days")
    parser.add_argument("--cpu-seconds", type=float, default=np.inf, help="after which no further seed is begun")
    given = parser.parse_args()
    tool = runpy.run_path(str(given.logs))
    warm_up()
    for measure, ends in ((on_incidents, given.seeds), (on_healthy, given.days)):
        if seeds := range(*ends):
            measure(tool, takewhile(lambda _: time.process_time() < given.cpu_seconds, seeds), given.cache)


if __name__ == "__main__":
    main()
