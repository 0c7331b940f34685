"""The tree beside the release, polars and pandas. The sides of each ratio take turns, so that they share any noise."""

import compileall
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.speed import data, load, logs, service
from benchmarks.speed.timing import seconds
from benchmarks.speed.versions import ROOT, Version, Worker, installed_release
from tests.service.running import Running

LOG_EVENTS, SPARSE_EVENTS, WIDE_EVENTS = 200_000, 100_000, 10_000
ROUNDS = 3  # whose median counts, after one that warms up
POSTING_SECONDS = 1.5  # in each round
CLI = ("-m", "streamtar_service.cli")
COLUMNS = "{:52}{:>12}{:>12}  {:22}{:>8}{:>8}  {}"


def against_targets(own_logs: Path | None = None) -> None:
    """Print every target's ratio. `own_logs` is an NDJSON file with `duration_ms`, in place of the made-up logs."""
    frames = {
        "flights": data.flights(),
        "logs": pl.read_ndjson(own_logs, infer_schema_length=None) if own_logs else logs.request_logs(LOG_EVENTS),
        "12 dense fields": data.plain(12, SPARSE_EVENTS),
        "sparse": data.sparse(SPARSE_EVENTS),
        "1,000 fields": data.plain(1000, WIDE_EVENTS),
    }
    goals = {name: {"y": "min"} for name in frames} | {"flights": data.GOAL, "logs": logs.GOAL}
    print("A ratio is how many times as fast the tree is as what it stands beside.")
    print(COLUMNS.format("path", "tree, ms", "beside, ms", "beside", "ratio", "target", ""))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tree, release = Version(ROOT, folder / "tree"), Version(installed_release(), folder / "release")
        _starting(tree, release, folder)
        for name, frame in frames.items():
            frame.write_ipc(folder / name)
        with tree.worker() as new, release.worker() as old:
            _library(
                new,
                old,
                lambda by, job, name, **more: partial(by.seconds, job, folder / name, goals=goals[name], **more),
            )
        frames["sparse"] = frames["sparse"][: 2 * service.BATCH]  # its nulls are slow to write and remove again
        with service.running(tree.python("-m", "streamtar_service.server")) as running:
            for name, target in (("flights", 0.5), ("logs", 0.5), ("sparse", 1)):
                _posting(running, name, frames[name], goals[name], target)


def _starting(tree: Version, release: Version, folder: Path) -> None:
    def run(command: list[str]) -> float:
        return seconds(partial(subprocess.run, command, check=True, capture_output=True), 1)

    def learn(rows: int) -> tuple[object, ...]:
        data.flights()[:rows].write_csv(path := folder / f"{rows}.csv")
        return (*CLI, "learn", path, "--minimize", "arr_delay")

    for version in (tree, release):  # as pip does when it installs
        for package in ("streamtar", "service"):
            compileall.compile_dir(version.root / package, quiet=1)
    for rows in (20_000, 200):
        with tempfile.TemporaryDirectory() as empty:  # so no loop is compiled yet
            first = [run(replace(one, compiled=Path(empty)).python(*learn(rows))) for one in (tree, release)]
        _show(f"the first run after installing, on {rows:,} rows", *first, "the release", 2)
    small, pandas = learn(200), [sys.executable, "-c", f"import pandas; pandas.read_csv({str(folder / '200.csv')!r})"]
    new, old, bare = _in_turns(*(partial(run, one) for one in (tree.python(*small), release.python(*small), pandas)))
    _show("streamtar learn on 200 rows, from a new process", new, bare, "pandas.read_csv", 1)
    _show("", new, old, "the release")


def _library(new: Worker, old: Worker, job: Callable[..., Callable[[], float]]) -> None:
    def both(kind: str, name: str) -> list[float]:
        return _in_turns(job(new, kind, name), job(old, kind, name))

    _show("learn_many, request logs", *both("learn", "logs"), "the release", 4)
    sparse, dense, before = _in_turns(
        job(new, "learn", "sparse"), job(new, "learn", "12 dense fields"), job(old, "learn", "sparse")
    )
    _show("learn_many, sparse: 12 of 500 fields", sparse, dense, "12 dense fields", 0.25)
    _show("", sparse, before, "the release")
    sampled, before, unsampled = _in_turns(
        job(new, "learn", "flights"), job(old, "learn", "flights"), job(new, "learn", "flights", sample_size=0)
    )
    _show("learn_many, flights", sampled, before, "the release", 1)
    _show("learn_many, flights, sample_size 0", unsampled, sampled, "with a sample", 1)
    for name, target in (("flights", 1), ("logs", 1.5), ("sparse", 3), ("1,000 fields", 3)):
        _show(f"a fresh answer, {name}", *both("answer", name), "the release", target)


def _posting(running: Running, name: str, frame: pl.DataFrame, goals: dict[str, str], target: float) -> None:
    """Both sides are given as the time for one batch, with two batches on their way at once."""
    bodies, path = service.bodies_of(frame), service.new_stream(running, goals)
    requests, learned = service.posts(path, bodies), 0

    def posted() -> float:
        nonlocal learned
        start, before = time.perf_counter(), learned
        load.run(running.url, POSTING_SECONDS, (requests, 2))
        running.http.get(f"{path}/watches").raise_for_status()  # the cheapest call that waits until all is learned
        taken, learned = time.perf_counter() - start, running.http.get(path).json()["events"]
        return taken / (learned - before) * service.BATCH

    def parsed() -> float:
        return service.BATCH / service.parser_rate(bodies[:3], "NDJSON", service.BATCH)

    _show(
        f"durable NDJSON, {service.BATCH:,} a batch, {name}", *_in_turns(posted, parsed), "polars.read_ndjson", target
    )
    running.http.delete(path)


def _in_turns(*jobs: Callable[[], float]) -> list[float]:
    """The median of each job's seconds."""
    rounds = [[job() for job in jobs] for _ in range(1 + ROUNDS)]
    return [statistics.median(taken) for taken in zip(*rounds[1:], strict=True)]


def _show(path: str, taken: float, other: float, beside: str, target: float | None = None) -> None:
    verdict = ("", "") if target is None else (f"{target:g}x", "met" if other / taken >= target else "MISSED")
    times = (f"{1000 * one:,.1f}" for one in (taken, other))
    print(COLUMNS.format(path, *times, beside, f"{other / taken:.2f}x", *verdict), flush=True)
