"""The service and the command line, as real processes with default settings. The load shares their cores."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.speed import load
from benchmarks.speed.data import FORMATS, GOAL, SHAPES, flights, goals_of, ndjson
from benchmarks.speed.library import learned
from benchmarks.speed.timing import seconds, show_rate, show_time
from tests.service.running import COMMAND, Running
from tests.service.samples import metric

BATCH, DURATION, CONNECTIONS = 20_000, 3.0, 32
IDLE_PERCENT = 5  # of a core
NAMES = (f"s{number}" for number in count())


@contextmanager
def running(command: list[str] = COMMAND) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as folder, Running(Path(folder, "data"), command) as service:
        come_to_rest(service)  # it loads its kernels in the background, or compiles them
        yield service


def come_to_rest(service: Running) -> None:
    process = psutil.Process(service.process.pid)
    while process.cpu_percent(0.5) > IDLE_PERCENT:
        pass


def new_stream(service: Running, goals: dict[str, str] = GOAL) -> str:
    path = f"/v1/streams/{next(NAMES)}"
    service.http.put(path, json={"goals": goals}).raise_for_status()
    return path


def posts(path: str, bodies: Sequence[bytes], kind: str = "NDJSON") -> list[bytes]:
    return [load.request("POST", f"{path}/events", body, FORMATS[kind][0]) for body in bodies]


def bodies_of(frame: pl.DataFrame, kind: str = "NDJSON", size: int = BATCH) -> list[bytes]:
    return [FORMATS[kind][1](batch) for batch in frame[: len(frame) // size * size].iter_slices(size)]


def learned_at(service: Running, path: str) -> float:
    """Wait until a stream has learned all that it took, and give the time."""
    service.http.get(f"{path}/watches").raise_for_status()  # the cheapest call that waits
    return time.perf_counter()


def ingest_rate(
    service: Running, paths: Sequence[str], requests: Sequence[bytes], connections: int, duration: float = DURATION
) -> float:
    """Events a second, until every one is on disk and learned."""
    start = time.perf_counter()
    load.run(service.url, duration, (requests, connections))
    taken = max(learned_at(service, path) for path in paths) - start
    return sum(service.http.get(path).json()["events"] for path in paths) / taken


def batch_rate(service: Running, bodies: Sequence[bytes], kind: str, goals: dict[str, str], connections: int) -> float:
    path = new_stream(service, goals)
    rate = ingest_rate(service, [path], posts(path, bodies, kind), connections)
    service.http.delete(path)
    return rate


def parser_rate(bodies: Sequence[bytes], kind: str, size: int) -> float:
    return size * len(bodies) / seconds(lambda: [len(FORMATS[kind][2](body)) for body in bodies], 3)


def empty_rate(request: bytes) -> float:
    with running([sys.executable, "-m", "benchmarks.speed.empty_app"]) as empty:
        return len(load.run(empty.url, DURATION, ([request], CONNECTIONS))[0]) / DURATION


def ingest() -> None:
    frame = flights()
    in_process = len(frame) / seconds(partial(learned, frame.to_arrow()))
    with running() as service:
        for kind in FORMATS:
            bodies = bodies_of(frame, kind)
            binary = kind in ("Arrow", "Parquet")
            beside = ("learn_many", in_process) if binary else ("polars' reader", parser_rate(bodies, kind, BATCH))
            for connections in (1, 2) if kind in ("NDJSON", "Arrow") else (2,):
                rate = batch_rate(service, bodies, kind, GOAL, connections)
                show_rate(f"{kind}, 20,000 a batch, {connections} at a time", rate, *beside)
        for size in (100, 1000):
            bodies = bodies_of(frame[:50_000], size=size)
            rate = batch_rate(service, bodies, "NDJSON", GOAL, 4)
            show_rate(
                f"NDJSON, {size:,} a batch, 4 at a time", rate, "polars' reader", parser_rate(bodies, "NDJSON", size)
            )
        singles = bodies_of(frame[:5000], size=1)
        empty = empty_rate(load.request("POST", "/", singles[0]))
        show_rate(
            "single events, 32 connections",
            batch_rate(service, singles, "NDJSON", GOAL, CONNECTIONS),
            "empty FastAPI",
            empty,
        )
        for name, make in SHAPES.items():
            shaped = make()
            size = min(BATCH, 400_000 * len(shaped) // sum(cells.count() for cells in shaped))  # by cells present
            bodies = bodies_of(shaped[: 5 * size], size=size)
            rate = batch_rate(service, bodies, "NDJSON", goals_of(shaped), 2)
            show_rate(f"NDJSON, {name}", rate, "polars' reader", parser_rate(bodies, "NDJSON", size))
        paths, bodies = [new_stream(service) for _ in range(200)], bodies_of(frame[:2000], size=1000)
        requests = [post for body in bodies for path in paths for post in posts(path, [body])]
        rate = ingest_rate(service, paths, requests, 4, duration=20)
        show_rate("NDJSON, 1,000 a batch, 200 streams", rate, "polars' reader", parser_rate(bodies, "NDJSON", 1000))


def polls() -> None:
    empty = empty_rate(load.request("GET", "/"))
    with running() as service:
        path = new_stream(service)
        writes, poll = posts(path, bodies_of(flights())), load.request("GET", f"{path}/treatments")
        health = load.request("GET", "/healthz")
        # The pause lets new events in, so that every poll needs a search of its own.
        for name, request in (("a poll", poll), ("/healthz", health)):
            _, latencies = load.run(
                service.url, 20 if request is poll else DURATION, (writes, 2), ([request], 1), pause=0.1
            )
            show_time(f"{name} during full-rate ingest, p99", float(np.quantile(latencies, 0.99)))
        tag = service.http.get(f"{path}/treatments").headers["etag"]
        conditional = load.request("GET", f"{path}/treatments", headers={"if-none-match": tag})
        for name, request in (("an unchanged poll", poll), ("an unchanged poll, 304", conditional)):
            rate = len(load.run(service.url, DURATION, ([request], CONNECTIONS))[0]) / DURATION
            show_rate(name, rate, "empty FastAPI", empty, "requests/s")


def cpu_per_request(service: Running, request: bytes) -> float:
    """The seconds of CPU that the service's process spends on one request, which other work hardly affects."""

    def used() -> float:
        return metric(service.http, "streamtar_process_cpu_seconds_total")

    load.run(service.url, 0.5, ([request], CONNECTIONS))  # to fill caches and load kernels
    before = used()
    answered = len(load.run(service.url, DURATION, ([request], CONNECTIONS))[0])
    return (used() - before) / answered


def overhead() -> None:
    """The cost of the smallest calls, which is mostly that of routing them."""
    frame = flights()[:2000]
    with running() as service:
        polled, posted = new_stream(service), new_stream(service)
        service.http.post(f"{polled}/events", content=ndjson(frame)).raise_for_status()
        requests = {
            "an unchanged poll": load.request("GET", f"{polled}/treatments?toward=worst&top=5"),
            "a single event": load.request("POST", f"{posted}/events", ndjson(frame[:1])),
            "a single event, goal in the URL": load.request(
                "POST", f"{posted}/events?minimize=arr_delay", ndjson(frame[:1])
            ),
        }
        for name, request in requests.items():
            print(f"{name:46}{1e6 * cpu_per_request(service, request):13,.0f} µs of CPU", flush=True)


def other_calls() -> None:
    frame = flights()
    with running() as service:
        path, one = new_stream(service), ndjson(frame[:1])
        for body in bodies_of(frame) * 4:
            service.http.post(f"{path}/events", content=body).raise_for_status()
        service.http.post(f"{path}/watches", json={"text": "hour >= 15"}).raise_for_status()

        def after_an_event(tail: str) -> None:
            service.http.post(f"{path}/events", content=one).raise_for_status()
            service.http.get(path + tail).raise_for_status()

        tails = ["/treatments", "/treatments?window=50000", "/treatments?method=tar4.1", "/treatments?method=tar3"]
        for tail in [*tails, "/ranges", "/contrast?window=50000", "/watches", "/drifts", "/summary", ""]:
            show_time(f"an event, then GET ...{tail}", seconds(partial(after_an_event, tail), 9))
        predict = partial(service.http.post, f"{path}/predict", content=ndjson(frame[:BATCH]))
        show_rate("POST .../predict", BATCH / seconds(lambda: predict().raise_for_status()))
        summaries = iter([learned(frame[shift:]).to_bytes(history=False) for shift in range(5)])
        merge = partial(service.http.post, f"{path}/summary")
        show_time("POST .../summary", seconds(lambda: merge(content=next(summaries)).raise_for_status()))
        for name, end in (("kill -9", service.kill), ("a clean stop", service.stop)):
            end()
            taken = seconds(lambda: (service.start(), service.http.get(f"{path}/treatments").raise_for_status()), 1)
            show_time(f"from start to an answer, after {name}", taken)


def commands() -> None:
    def run(*arguments: object) -> float:
        return seconds(
            partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True), 3
        )

    cli, frame = ("-m", "streamtar_service.cli"), flights()
    show_time("streamtar --help", run(*cli, "--help"), "an empty Python", run("-c", ""))
    with tempfile.TemporaryDirectory() as folder:
        for events in (frame[:200], frame, pl.concat([frame] * 10)):
            events.write_csv(path := Path(folder, "flights.csv"))
            bare = run("-c", f"import pandas; pandas.read_csv({str(path)!r})")
            taken = run(*cli, "learn", path, "--minimize", "arr_delay")
            show_time(f"streamtar learn, CSV of {len(events):,} flights", taken, "pandas.read_csv alone", bare)
