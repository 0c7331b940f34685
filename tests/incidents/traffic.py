"""Small made-up request logs, for the detector and the service."""

import numpy as np
import pandas as pd

GOALS = {"errors": {"avoid": "status >= 500"}, "ms": "min"}
START = 1_772_000_000  # epoch seconds
MEDIANS = {"/login": 80, "/home": 20, "/item": 40, "/export": 2000}


def requests(count, first=0, per_second=2.0, seed=0, start=START):
    """Healthy requests, numbered from `first`. Exports are always slow."""
    rng = np.random.default_rng([seed, first])
    route = rng.choice(list(MEDIANS), count, p=[0.15, 0.4, 0.4, 0.05])
    return pd.DataFrame(
        {
            "at": pd.to_datetime(start + (first + np.arange(count)) / per_second, unit="s", utc=True),
            "route": route,
            "region": rng.choice(["eu", "us", "ap", "sa"], count),
            "shard": rng.choice([f"s{n}" for n in range(8)], count),
            "release": "old",
            "status": np.where(rng.random(count) < 0.004, 500, 200),
            "ms": (pd.Series(route).map(MEDIANS) * rng.lognormal(0, 0.4, count)).round(1),
        }
    )


def failing(logs, where, share=0.3):
    hit = logs.eval(where) & (np.random.default_rng(len(logs)).random(len(logs)) < share)
    return logs.assign(status=logs.status.mask(hit, 500))


def slowed(logs, where, times=4):
    return logs.assign(ms=logs.ms.mask(logs.eval(where), logs.ms * times))
