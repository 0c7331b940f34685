"""How often rows of totals (`per`) list a treatment: on noise, and when one of four values triples the rate."""

import numpy as np
import polars as pl

from streamtar import TreatmentLearner

KINDS = ("binomial", "overdispersed", "bursts", "continuous")
SIZES = (4, 12, 40, 200)
SEEDS = 40
RATE = 0.02


def totals(kind: str, rows: int, seed: int, effect: float = 1) -> pl.DataFrame:
    """Rows with a total `y` of `n` events. `cdn = z` multiplies their rate by `effect`."""
    rng = np.random.default_rng(seed)
    cdn = rng.permutation(np.resize(list("wxyz"), rows))
    counts, rates = rng.integers(100, 5000, rows), np.where(cdn == "z", RATE * effect, RATE)
    y = {
        "binomial": rng.binomial(counts, rates),
        "overdispersed": rng.binomial(counts, rng.beta(2, 2 / rates)),
        "bursts": rng.binomial(counts, np.where(rng.random(rows) < 0.03, 0.5, rates / 10)),
        "continuous": counts * rates * rng.lognormal(0, 0.5, rows),
    }[kind]
    return pl.DataFrame({"cdn": cdn, "isp": rng.choice(list("abc"), rows), "x": rng.random(rows), "y": y, "n": counts})


def listed(frame: pl.DataFrame) -> list[list[bool]]:
    """The rows of the top treatment toward the worst, if there is one. In a small table they have many names."""
    learner = TreatmentLearner({"y": "min"}, per="n")
    learner.learn_many(frame)
    return [treatment.mask(frame).tolist() for treatment in learner.treatments(toward="worst", top=1)]


def main() -> None:
    """Print, for each kind and size, the runs that list something on noise / that select the cause's rows."""
    print("| rows |", " | ".join(map(str, SIZES)), "|")
    for kind in KINDS:
        cells = []
        for rows in SIZES:
            alarms = sum(bool(listed(totals(kind, rows, seed))) for seed in range(SEEDS))
            caused = (totals(kind, rows, seed, effect=3) for seed in range(SEEDS))
            found = sum(listed(frame) == [(frame["cdn"] == "z").to_list()] for frame in caused)
            cells.append(f"{alarms} / {found}")
        print(f"| {kind} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
