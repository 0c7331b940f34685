"""Each kind of question through each interface, on a small and a large stream of request logs, beside `treatments`."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.speed import kafka, logs, otlp
from benchmarks.speed.data import ndjson
from benchmarks.speed.library import learned
from benchmarks.speed.service import BATCH, new_stream, running
from benchmarks.speed.timing import seconds, show_time
from tests.service.running import Running

SIZES = (2_000, 200_000)  # events
REPEATS = 3

Ask = Callable[[str, dict[str, object]], object]


def questions(events: int) -> dict[str, tuple[str, dict[str, object]]]:
    """By name: the call, and its parameters. The first is what the others are measured beside."""
    return {
        "treatments": ("treatments", {}),
        "explain": ("explain", {"window": events // 10}),
        "examples": ("examples", {"given": "region = sydney"}),
        "a chosen field": ("treatments", {"minimize": "bytes_out"}),
        "a chosen condition": ("treatments", {"avoid": "status >= 500"}),
        "a percentile": ("treatments", {"percentile": 99}),
        "given a list's item": ("treatments", {"given": "flags has autoplay"}),
        "given a text's word": ("treatments", {"given": "agent has iPhone"}),
    }


def through_interfaces() -> None:
    """Print the questions' times, and then the rates of OTLP and Kafka."""
    with running() as service, tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            frame = logs.request_logs(size)
            _time(f"library, {size:,} events", size, _in_library(frame), REPEATS)
            _time(f"HTTP, {size:,} events", size, _over_http(service, frame), REPEATS)
            _time(f"command line, a file of {size:,} events", size, _from_file(Path(folder), frame), 1)
    otlp.main()
    kafka.consuming()


def _time(interface: str, events: int, ask: Ask, repeats: int) -> None:
    print(interface)
    ask("treatments", {})  # to warm up
    usual = 0.0
    for name, question in questions(events).items():
        taken = seconds(partial(ask, *question), repeats)
        show_time(f"  {name}", taken, "treatments", usual)
        usual = usual or taken


def _in_library(frame: pl.DataFrame) -> Ask:
    """Each question follows a new event, so that no answer is remembered."""
    learner = learned(frame, logs.GOAL)
    return lambda call, query: (learner.learn_many(frame[-1:]), getattr(learner, call)(**query))


def _over_http(service: Running, frame: pl.DataFrame) -> Ask:
    path, newest = new_stream(service, logs.GOAL), ndjson(frame[-1:])
    for batch in frame.iter_slices(BATCH):
        service.http.post(f"{path}/events", content=ndjson(batch)).raise_for_status()

    def ask(call: str, query: dict[str, object]) -> None:
        service.http.post(f"{path}/events", content=newest).raise_for_status()
        service.http.get(f"{path}/{call}", params=query).raise_for_status()

    return ask


def _from_file(folder: Path, frame: pl.DataFrame) -> Ask:
    """Each question is a new process, which learns the whole file."""
    frame.write_ndjson(path := folder / "logs.ndjson")

    def ask(call: str, query: dict[str, object]) -> None:
        aim = {} if query.keys() & {"minimize", "avoid"} else {"minimize": "duration_ms"}
        flags = [f"--{name}={value}" for name, value in (aim | query).items()]
        command = ["learn" if call == "treatments" else call, path, *flags]
        subprocess.run([sys.executable, "-m", "streamtar_service.cli", *command], check=True, capture_output=True)

    return ask
