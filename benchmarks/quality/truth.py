"""Reported figures against a recount of every event: `python -m benchmarks.quality.truth`."""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.quality.streams import few_failing_agents, noise, words
from benchmarks.quality.tasks import flights, recount
from streamtar import TreatmentLearner

EVENTS, START = 200_000, 1_700_000_000
Case = tuple[pd.DataFrame, pd.DataFrame, dict]  # the stream, the events asked about, and the question


def on_flights(seed: int) -> Iterator[Case]:
    table = flights().rename(columns={"arr_delay": "y"})[seed:]  # a shift draws another sample
    yield from ((table, table, {"toward": toward}) for toward in ("best", "worst"))


def flights_in_context(seed: int) -> Iterator[Case]:
    table = flights().rename(columns={"arr_delay": "y"})[seed:]
    for name, value in (("origin", "JFK"), ("carrier", "EV")):
        yield table, table[table[name] == value], {"toward": "worst", "given": f"{name} = {value}"}


def rare_failures(seed: int) -> Iterator[Case]:
    table = few_failing_agents(np.random.default_rng(seed), EVENTS).to_pandas()
    yield table, table, {"toward": "worst"}
    yield table, table[table.region == "north"], {"toward": "worst", "given": "region = north"}


def many_values(seed: int) -> Iterator[Case]:
    """Each of 300 tenants has a latency of its own in each region."""
    rng = np.random.default_rng(seed)
    frame = noise(rng, EVENTS).with_columns(tenant=words(rng, "t", 300, EVENTS))
    cell = frame.select(pl.format("{}{}", "tenant", "region").rank("dense")).to_series().to_numpy()
    table = frame.with_columns(y=np.exp(rng.normal(size=EVENTS) + rng.normal(0, 0.7, 1201)[cell])).to_pandas()
    yield from ((table, table, {"toward": toward}) for toward in ("best", "worst"))


def old_window(seed: int) -> Iterator[Case]:
    """Half an hour of failures, early in a day of two million events."""
    rng, events = np.random.default_rng(seed), 10 * EVENTS
    frame = noise(rng, events).with_columns(ts=START + pl.int_range(events) * 86_400 / events)
    during = pl.col("ts").is_between(START + 7200, START + 9000, closed="left")
    rate = pl.when(during & (pl.col("region") == "r1") & pl.col("cached")).then(0.15).otherwise(0.003)
    frame = frame.with_columns(y=(rate > pl.Series(rng.random(events))).cast(float))
    yield (
        frame,
        frame.filter(during).to_pandas(),
        {"toward": "worst", "start": (START + 7200) * 1000, "end": (START + 9000) * 1000},
    )


def measure(cases: Callable[[int], Iterator[Case]], seeds: int) -> str:
    covered, tops, errors, widths = [], [], [0.0], []
    for seed in range(seeds):
        learned = learner = None
        for stream, asked, question in cases(seed):
            if stream is not learned:
                learned, learner = stream, TreatmentLearner({"y": "min"}, time_field="ts" if "ts" in stream else None)
                learner.learn_many(stream)
            for treatment in learner.treatments(**question):
                outcome, mask = treatment.outcomes["y"], recount(treatment, asked)
                (low, high), mean = outcome.interval, asked.y[mask].mean()
                if treatment.exact:
                    errors += [abs(treatment.count - mask.sum()), abs(outcome.mean - mean)]
                else:
                    covered.append(low <= mean <= high)
                    tops += covered[-1:] * (treatment.rank == 1)
                    widths.append((high - low) / abs(mean - outcome.baseline))
    return (
        f"{sum(covered)} of {len(covered)} intervals cover the recount, {sum(tops)} of {len(tops)} at the top; width: "
        f"median {np.median(widths):.2f} of the effect, least {min(widths):.2f}; largest exact error {max(errors):.0e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = parser.parse_args().seeds
    for cases in (on_flights, flights_in_context, rare_failures, many_values, old_window):
        print(f"{cases.__name__:19}", measure(cases, seeds), flush=True)


if __name__ == "__main__":
    main()
