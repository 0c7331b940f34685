"""The held-out R squared of the first five treatments, as a share of the better of FIGS and a six-leaf tree.

python -m benchmarks.quality.lists --moot FOLDER    flights and MOOT's tables, against the peers' recorded figures
python -m benchmarks.quality.lists --others         tables from R packages, against both peers, run now
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.quality.tasks import Task, flight_tasks, moot_tasks, r_tasks, recount
from streamtar import TreatmentLearner

RECORDED = {
    "flights-early": 0.057,
    "flights-late": 0.057,
    "BankChurners": 0.666,
    "Health-Commits0000": 0.964,
    "Life_Expectancy_Data": 0.609,
    "SQL_AllMeasurements": 0.150,
    "SS-N": 0.631,
    "SS-W": 0.601,
    "SS-X": 0.927,
    "Wine_quality": 0.131,
    "X264_AllMeasurements": 0.957,
    "auto93": 0.793,
    "pom3a": 0.181,
    "rs-6d-c3_obj1": 0.910,
    "xomo_flight": 0.631,
}
SIDES = ("best", "either")


def r_squared(task: Task, predicted: np.ndarray) -> float:
    held_out = task.split()[1]
    return float(1 - np.mean((task.up() - predicted)[held_out] ** 2) / task.up()[held_out].var())


def ours(task: Task) -> list[float]:
    """By side: fit up on the treatments' memberships by least squares, on the learned rows."""
    learn, learner, found = task.split()[0], TreatmentLearner(task.goals), []
    learner.learn_many(task.table.iloc[learn])
    for toward in SIDES:
        masks = [recount(treatment, task.table) for treatment in learner.treatments(toward=toward, top=5)]
        design = np.column_stack([np.ones(len(task.table)), *masks])
        found.append(r_squared(task, design @ np.linalg.lstsq(design[learn], task.up()[learn])[0]))
    return found


def best_peer(task: Task) -> float:
    predicted = peers.predictions(task.table.drop(columns=list(task.goals)), task.up(), task.split()[0])
    return max(r_squared(task, values) for values in predicted.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--moot", type=Path)
    choice.add_argument("--others", action="store_true")
    folder, ratios, of_table = parser.parse_args().moot, [], {}
    print(f"{'task':24}{'peer':>7}", *(f"{side:>8}" for side in SIDES))
    for task in [*flight_tasks(), *moot_tasks(folder)] if folder else r_tasks():
        table = task.name.rpartition("-")[0]  # the peers fit both directions of a table alike
        peer = RECORDED[task.name] if folder else of_table.get(table) or of_table.setdefault(table, best_peer(task))
        ratios.append(np.array(ours(task)) / peer)
        print(f"{task.name:24}{peer:7.3f}", *(f"{ratio:8.3f}" for ratio in ratios[-1]), flush=True)
    for name, combine in (("mean", np.mean), ("worst", np.min)):
        print(f"{name:31}", *(f"{ratio:8.3f}" for ratio in combine(ratios, axis=0)))


if __name__ == "__main__":
    main()
