"""The flights, made-up events of other shapes, and both as request bodies."""

import gzip
import io
import re
from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from benchmarks.quality import tasks
from benchmarks.quality.streams import words

GOAL = {"arr_delay": "min"}


@cache
def flights() -> pl.DataFrame:
    return pl.from_pandas(tasks.flights()).rechunk()


def plain(fields: int, events: int) -> pl.DataFrame:
    """Floats, whole numbers and words in turn. The goal `y` depends on the first two."""
    rng = np.random.default_rng(fields)
    kinds = [
        lambda: rng.normal(size=events),
        lambda: rng.integers(50, size=events),
        lambda: words(rng, "w", 20, events),
    ]
    frame = pl.DataFrame({f"f{at}": kinds[at % 3]() for at in range(fields - 1)})
    return frame.with_columns(y=(pl.col("f0") + (pl.col("f1") < 10) + 2 * rng.normal(size=events)))


def sparse(events: int = 20_000) -> pl.DataFrame:
    """500 fields, of which an event has 12 on average: the goal, its two causes, and any 9 others."""
    rng, frame = np.random.default_rng(0), plain(500, events)
    rare = frame.columns[2:-1]
    thinned = (pl.when(pl.Series(rng.random(events) < 9 / len(rare))).then(name).alias(name) for name in rare)
    return frame.with_columns(thinned)


def _with(**columns: pl.Expr) -> pl.DataFrame:
    return plain(12, 200_000).with_columns(**columns)


ROW = pl.int_range(pl.len())
SHAPES: dict[str, Callable[[], pl.DataFrame]] = {
    "3 fields": lambda: plain(3, 1_000_000),
    "12 fields": _with,
    "100 fields": lambda: plain(100, 50_000),
    "1,000 fields": lambda: plain(1000, 10_000),
    "sparse: 12 of 500 fields": sparse,
    "nested": lambda: _with().select(
        "y", a=pl.struct(pl.nth(range(5))), b=pl.struct(c=pl.struct(pl.nth(range(5, 11))))
    ),
    "unique ids": lambda: _with(f2=pl.format("req-{}", ROW.hash()), f5=pl.format("user-{}", ROW.hash() % 50_000)),
    "timestamps": lambda: _with(f2=pl.from_epoch(1_700_000_000 + ROW).dt.strftime("%FT%TZ")),
    "3 goals": lambda: _with(y2=pl.col("f3") + pl.col("f6"), y3=pl.col("f9") * pl.col("f1")),
    "1 bad row in 1,000": lambda: _with(y=pl.when(ROW % 1000 > 0).then("y")),
}


def goals_of(frame: pl.DataFrame) -> dict[str, str]:
    return {name: "min" for name in frame.columns if name.startswith("y")}


def _written(write: Callable[[io.BytesIO], object]) -> bytes:
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def ndjson(frame: pl.DataFrame) -> bytes:
    return re.sub(rb',"\w+":null', b"", _written(frame.write_ndjson))  # senders leave absent fields out


def _read_ndjson(body: bytes) -> pl.DataFrame:
    try:
        return pl.read_ndjson(body)
    except pl.exceptions.ComputeError:  # sparse rows need all of them looked at for their types
        return pl.read_ndjson(body, infer_schema_length=None)


# By name: the request's headers, how a frame becomes its body, and polars' bare reader of the same bytes.
FORMATS: dict[str, tuple[dict[str, str], Callable[[pl.DataFrame], bytes], Callable[[bytes], object]]] = {
    "NDJSON": ({"content-type": "application/x-ndjson"}, ndjson, _read_ndjson),
    "NDJSON, gzip": (
        {"content-type": "application/x-ndjson", "content-encoding": "gzip"},
        lambda frame: gzip.compress(ndjson(frame), 1),
        _read_ndjson,
    ),
    "JSON array": ({"content-type": "application/json"}, lambda frame: _written(frame.write_json), pl.read_json),
    "CSV": ({"content-type": "text/csv"}, lambda frame: _written(frame.write_csv), pl.read_csv),
    "Parquet": (
        {"content-type": "application/vnd.apache.parquet"},
        lambda frame: _written(frame.write_parquet),
        pl.read_parquet,
    ),
    "Arrow": (
        {"content-type": "application/vnd.apache.arrow.stream"},
        lambda frame: _written(frame.write_ipc_stream),
        pl.read_ipc_stream,
    ),
}
