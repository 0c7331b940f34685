"""Reported figures against a recount of all flights: `python -m benchmarks.quality.truth`."""

from itertools import combinations

import numpy as np

from benchmarks.quality.tasks import flights, recount
from streamtar import TreatmentLearner

ORDERS = 20  # the file's own order, then shuffles: each draws another sample


def main() -> None:
    table = flights()
    delays, covered, share_errors, exact_errors, overlaps = table["arr_delay"].to_numpy(), [], [], [0.0], []
    for seed in range(ORDERS):
        learner = TreatmentLearner({"arr_delay": "min"})
        learner.learn_many(table.sample(frac=1, random_state=seed) if seed else table)
        for toward in ("best", "worst"):
            answer = learner.treatments(toward=toward)
            masks = [recount(treatment, table) for treatment in answer]
            overlaps += [(one & other).sum() / (one | other).sum() for one, other in combinations(masks, 2)]
            for treatment, mask in zip(answer, masks, strict=True):
                outcome, mean = treatment.outcomes["arr_delay"], delays[mask].mean()
                if treatment.exact:
                    exact_errors += [abs(treatment.count - mask.sum()), abs(outcome.mean - mean)]
                else:
                    covered.append(outcome.interval[0] <= mean <= outcome.interval[1])
                    share_errors.append(abs(treatment.share / mask.mean() - 1))
    print(f"estimated treatments: {len(covered)}; intervals that cover the recount: {np.mean(covered):.1%}")
    print(f"relative error of their shares: median {np.median(share_errors):.1%}, most {max(share_errors):.1%}")
    print(f"exact treatments: {len(exact_errors) // 2}; largest error: {max(exact_errors):.1e}")
    print(f"largest overlap within a top ten: {max(overlaps):.3f}")


if __name__ == "__main__":
    main()
