"""Made-up streams whose truth is known. The goal is always `y`, and a cause always raises it."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.special import ndtr

Rng = np.random.Generator

OUTCOMES: dict[str, Callable[[Rng, int], np.ndarray]] = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy-tailed": lambda rng, n: rng.lognormal(0, 2, n),
    "rare 0/1": lambda rng, n: (rng.random(n) < max(0.002, 4 / n)).astype(float),
}


def words(rng: Rng, prefix: str, distinct: int, n: int) -> pl.Series:
    return pl.Series([f"{prefix}{at}" for at in range(distinct)]).gather(rng.integers(distinct, size=n))


def noise(rng: Rng, n: int) -> pl.DataFrame:
    """Eight attributes of the usual kinds, and a normal outcome that owes nothing to them."""
    return pl.DataFrame(
        {
            "load": rng.random(n),
            "size": rng.lognormal(5, 1, n).round(),
            "hour": rng.integers(24, size=n),
            "lag": pl.Series(rng.normal(size=n)).scatter(np.flatnonzero(rng.random(n) < 0.1), None),
            "region": words(rng, "r", 4, n),
            "build": words(rng, "v", 12, n),
            "host": words(rng, "h", 2000, n),
            "cached": rng.random(n) < 0.3,
            "y": rng.normal(size=n),
        }
    )


def in_runs(rng: Rng, frame: pl.DataFrame, length: int) -> pl.DataFrame:
    """Each column repeats its values in runs of its own, of that mean length. Half of `y`'s variance is fresh."""
    n = len(frame)
    held = pl.DataFrame([cells.gather(np.cumsum(rng.random(n) < 1 / length) % n) for cells in frame])
    return held.with_columns(pl.col("y") + rng.normal(size=n))


def wandering(rng: Rng, frame: pl.DataFrame, length: int) -> pl.DataFrame:
    """Each column drifts smoothly through its own values, forgetting in about `length` events. Half of `y` is fresh."""
    n, keep = len(frame), 1 - 1 / length

    def drifting(cells: pl.Series) -> pl.Series:
        shocks = rng.normal(size=n) * np.append(1, np.full(n - 1, np.sqrt(1 - keep**2)))
        return cells.sort().gather((ndtr(lfilter([1], [1, -keep], shocks)) * (n - 1)).astype(int))

    return pl.DataFrame(map(drifting, frame)).with_columns(pl.col("y") + rng.normal(size=n))


def raised(frame: pl.DataFrame, cause: pl.Expr, by: float = 1.0) -> pl.DataFrame:
    """The frame with the cause's effect added, and the column `cause` to say where."""
    frame = frame.with_columns(cause=cause.fill_null(False))
    return frame.with_columns(pl.col("y") + by * pl.col("cause"))


def _wild(rng: Rng, n: int) -> pl.DataFrame:
    frame = raised(noise(rng, n), pl.col("load") >= 0.75)
    rows = rng.choice(n, 3, replace=False)
    return frame.with_columns(frame["y"].scatter(rows[:2], 1e9), frame["load"].scatter(rows[2:], -1e12))


def _rare_failure(rng: Rng, n: int) -> pl.DataFrame:
    frame = noise(rng, n).with_columns(cause=(pl.col("build") == "v7") & (pl.col("region") == "r2"))
    return frame.with_columns(y=(pl.col("cause") & pl.Series(rng.random(n) < 48 / 5000)).cast(float))


def _with(rng: Rng, n: int, cause: pl.Expr, by: float = 1.0, **columns: object) -> pl.DataFrame:
    return raised(noise(rng, n).with_columns(pl.Series(name, cells) for name, cells in columns.items()), cause, by)


def _interaction(rng: Rng, n: int) -> pl.DataFrame:
    a, b = pl.col("load") >= 0.5, pl.col("hour") >= 12
    return raised(noise(rng, n), a == b).with_columns(cause=a & b, twin=~a & ~b)


def _matching(rng: Rng, n: int) -> pl.DataFrame:
    frame = _with(rng, n, pl.col("zone") == pl.col("region"), zone=words(rng, "r", 4, n))
    cells = [pl.col("cause") & (pl.col("zone") == f"r{at}") for at in range(4)]
    return frame.with_columns(**dict(zip(["cause", "twin", "twin2", "twin3"], cells, strict=True)))


# Each gives a frame with the true cause in `cause`, and any that are just as true in columns that start with `twin`.
PLANTED: dict[str, Callable[[Rng, int], pl.DataFrame]] = {
    "two conditions": lambda rng, n: _with(rng, n, (pl.col("region") == "r1") & (pl.col("hour") >= 15)),
    "sorted by the cause": lambda rng, n: _with(rng, n, pl.col("load") >= 0.7).sort("load"),
    "sorted by another attribute": lambda rng, n: _with(rng, n, pl.col("region") == "r1").sort("size"),
    "wild outcomes and a wild value": _wild,
    "a missing value": lambda rng, n: _with(rng, n, pl.col("lag").is_null()),
    "a failure once in 5,000": _rare_failure,
    "one host among 2,000": lambda rng, n: _with(rng, n, pl.col("host") == "h1234", 2),
    "one numbered host": lambda rng, n: _with(rng, n, pl.col("node") == 1234, 2, node=rng.integers(2000, size=n)),
    "two numbers that only matter together": _interaction,
    "two categories that only matter together": _matching,
    "latitude": lambda rng, n: _with(rng, n, pl.col("lat") >= 40.7562, lat=40.75 + 0.01 * rng.random(n)),
    "epoch seconds": lambda rng, n: _with(
        rng,
        n,
        pl.col("at").is_between(1_700_030_000, 1_700_049_999),
        at=1_700_000_000 + rng.permutation(n) * 86_400 // n,
    ),
    "a dense cluster among scattered values": lambda rng, n: _with(
        rng,
        n,
        pl.col("x").is_between(500.0004, 500.0008),
        x=np.where(rng.random(n) < 0.7, 500 + 0.001 * rng.random(n), rng.lognormal(0, 8, n)),
    ),
    "a word in a number field": lambda rng, n: _with(
        rng,
        n,
        pl.col("code") == "timeout",
        code=rng.choice(["200", "404", "500", "timeout"], n, p=[0.8, 0.1, 0.07, 0.03]),
    ),
}


def causes(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name.startswith(("cause", "twin"))]


def few_failing_agents(rng: Rng, n: int) -> pl.DataFrame:
    """Failures at 0.3%, but at 20% for 100 of 1,500 user agents in a region with 6% of the traffic."""
    agent, region = rng.integers(1500, size=n), rng.choice(["north", "south", "west"], n, p=[0.06, 0.5, 0.44])
    rate = np.where((agent < 100) & (region == "north"), 0.2, 0.003)
    return pl.DataFrame(
        {"agent": np.char.add("a", agent.astype(str)), "region": region, "y": 1.0 * (rng.random(n) < rate)}
    )
