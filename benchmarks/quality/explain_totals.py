"""How often `explain` names the cause in made-up rows of totals (`per`), and how often it cries wolf."""

import argparse
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from streamtar import TreatmentLearner
from streamtar.answers.masks import mask
from streamtar.core.explanations import Cause

VALUES = {"cdn": 6, "bitrate": 5, "device": 8, "isp": 3, "protocol": 2}
COMBINATIONS = 216  # of those values that occur, at most
MIN_OVERLAP = 0.8
MIN_EXCESS = 0.25  # of all the usual errors, that a problem adds at least


@dataclass(frozen=True)
class Story:
    """How counts vary in health, and what a problem does. Spreads are standard deviations of the log odds."""

    noise: float = 0.2  # of each row
    bursts: float = 0.0  # the share of rows whose odds are five times the usual
    past: int = 4  # minutes before the one that is asked about
    begun: int = 0  # of those, that already hold the problem
    drift: float = 1.0  # a factor on all odds in the last minute
    uneven: float = 0.0  # the spread of a problem's strength between the values of each attribute
    skew: float = 1.0  # the spread of the log of each value's traffic
    values: int = 1  # of the cause's first attribute
    attributes: int = len(VALUES)


STORIES = {
    "binomial counts": Story(noise=0),
    "overdispersed": Story(noise=0.4),
    "bursts": Story(bursts=0.02),
    "one minute of past": Story(past=1),
    "an hour of past": Story(past=60),
    "the past's last minute has the problem too": Story(begun=1),
    "all odds rise by a third as well": Story(drift=4 / 3),
    "some devices and CDNs are struck harder": Story(uneven=0.25),
    "one value of each attribute has most traffic": Story(skew=2),
    "the same, and some are struck harder": Story(skew=2, uneven=0.3),
    "two values are struck": Story(values=2),
    "two attributes, so often one row is struck": Story(attributes=2),
    "the same, already in the past's last minute": Story(attributes=2, begun=1),
}


def minutes(story: Story, seed: int, broken: bool) -> pl.DataFrame:
    """A row of `errors` and `requests` for each minute and combination. `struck` marks the cause's combinations."""
    rng, names = np.random.default_rng(seed), list(VALUES)[: story.attributes]
    codes = np.indices([VALUES[name] for name in names]).reshape(len(names), -1)

    def varying(by_value: float, own: float) -> np.ndarray:
        effects = [rng.normal(0, by_value, code.max() + 1)[code] for code in codes]
        return np.exp(sum(effects) + rng.normal(0, own, codes.shape[1]))

    sizes, odds = (
        varying(story.skew, 1) * (rng.random(codes.shape[1]) < COMBINATIONS / codes.shape[1]),
        0.02 * varying(0.25, 0.3),
    )
    sizes *= 10 ** rng.uniform(4, 5.5) / sizes.sum()
    while True:
        first, *others = rng.permutation(len(names))[: rng.choice([1, 2, 3], p=[0.45, 0.45, 0.1])]
        struck = np.isin(codes[first], rng.choice(np.unique(codes[first]), story.values, replace=False))
        for other in others:
            struck &= codes[other] == rng.choice(codes[other])
        factors = np.where(struck, np.exp(rng.uniform(1, 3) * varying(story.uneven, 0.2)), 1)
        if (factors - 1) @ (sizes * odds) >= MIN_EXCESS * sizes @ odds and sizes[struck].sum() < sizes.sum() / 2:
            break
    frames = []
    for minute in range(-story.past, 1):
        now = odds * rng.lognormal(0, story.noise, len(odds)) * np.where(rng.random(len(odds)) < story.bursts, 5, 1)
        now *= (factors if broken and minute >= -story.begun else 1) * (story.drift if broken and not minute else 1)
        requests = rng.poisson(sizes)
        counts = {"errors": rng.binomial(requests, now / (1 + now)), "requests": requests}
        labels = {name: [f"{name}-{one}" for one in code] for name, code in zip(names, codes, strict=True)}
        frames.append(pl.DataFrame({"at": 1_800_000_000 + 60 * minute, **labels, **counts, "struck": struck}))
    return pl.concat(frames).filter(pl.col("requests") > 0)


def causes_in(rows: pl.DataFrame) -> list[Cause]:
    """Of the last minute, against all those before it."""
    learner = TreatmentLearner({"errors": "min"}, per="requests", time_field="at")
    learner.learn_many(rows.drop("struck"))
    times = pl.from_epoch(rows["at"]).dt.replace_time_zone("UTC")
    return learner.explain(start=times.max(), baseline_from=times.min()).causes


def overlap(cause: Cause, rows: pl.DataFrame) -> float:
    """The Jaccard index of a cause's events with the true ones."""
    named, struck, events = mask(cause.conditions, rows), rows["struck"].to_numpy(), rows["requests"].to_numpy()
    return float(events @ (named & struck) / (events @ (named | struck)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 40), metavar=("FIRST", "END"))
    seeds = range(*parser.parse_args().seeds)
    print(f"| of {len(seeds)} runs | the cause comes first | more is listed | health lists something |")
    for name, story in STORIES.items():
        tally = Counter[str]()
        for seed in seeds:
            causes = causes_in(rows := minutes(story, seed, broken=True))
            tally["right"] += bool(causes) and overlap(causes[0], rows) >= MIN_OVERLAP
            tally["more"] += len(causes) > 1
            tally["alarms"] += bool(causes_in(minutes(story, seed, broken=False)))
        print(f"| {name} |", " | ".join(map(str, tally.values())), "|", flush=True)


if __name__ == "__main__":
    main()
