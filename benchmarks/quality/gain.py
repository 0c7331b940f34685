"""The top treatment's held-out gain, as a share of the better peer's.

python -m benchmarks.quality.gain --moot FOLDER    flights and MOOT's tables, against the peers' recorded gains
python -m benchmarks.quality.gain --others         tables from R packages, against both peers, run now
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.quality.tasks import Task, flight_tasks, moot_tasks, r_tasks, recount
from streamtar import TreatmentLearner

# The better of SubDisc and pysubgroup 0.9 on the same split, at depth 3 and 0.5% minimum support.
RECORDED = {
    "flights-early": 0.131,
    "flights-late": 0.167,
    "BankChurners": 0.639,
    "Health-Commits0000": 0.786,
    "Life_Expectancy_Data": 0.485,
    "SQL_AllMeasurements": 0.246,
    "SS-N": 0.520,
    "SS-W": 0.396,
    "SS-X": 0.552,
    "Wine_quality": 0.185,
    "X264_AllMeasurements": 0.649,
    "auto93": 0.496,
    "pom3a": 0.247,
    "rs-6d-c3_obj1": 0.435,
    "xomo_flight": 0.484,
}
VARIANTS = {
    "gain": ({}, "gain"),
    "gain, auto": ({"pseudocount": "auto"}, "gain"),
    "gain, no sample": ({"sample_size": 0}, "gain"),
    "tar4.1": ({}, "tar4.1"),
    "tar3": ({}, "tar3"),
}


def our_gain(task: Task, settings: dict, method: str) -> float:
    learn, held_out = task.split()
    goals = dict(task.goals)
    if settings.get("sample_size") == 0 and len(goals) > 1:  # tables alone need several goals' bounds
        goals = {n: {"direction": d, "bounds": task.table[n].agg(["min", "max"]).tolist()} for n, d in goals.items()}
    learner = TreatmentLearner(goals, **settings)
    learner.learn_many(task.table.iloc[learn])
    answer = learner.treatments(method=method)
    found = answer.treatments or answer.tentative
    return task.gain(recount(found[0], task.table), held_out) if found else 0.0


def peer_gain(task: Task) -> float:
    learn, held_out = task.split()
    attributes = task.table.drop(columns=list(task.goals))
    runs = (peers.run(peer, attributes, task.up(), learn, "one-sided", limit=100) for peer in peers.PACKAGES)
    return max(task.gain(run.selected, held_out) for run in runs if run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--moot", type=Path)
    choice.add_argument("--others", action="store_true")
    folder = parser.parse_args().moot
    print(f"{'task':24}{'peer':>7}", *(f"{name:>16}" for name in VARIANTS))
    ratios = []
    for task in [*flight_tasks(), *moot_tasks(folder)] if folder else r_tasks():
        peer = RECORDED[task.name] if folder else peer_gain(task)
        ratios.append([our_gain(task, *variant) / peer for variant in VARIANTS.values()])
        print(f"{task.name:24}{peer:7.3f}", *(f"{ratio:16.3f}" for ratio in ratios[-1]), flush=True)
    for name, combine in (("mean", np.mean), ("worst", np.min)):
        print(f"{name:31}", *(f"{ratio:16.3f}" for ratio in combine(ratios, axis=0)))


if __name__ == "__main__":
    main()
