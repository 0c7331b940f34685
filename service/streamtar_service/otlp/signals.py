"""Spans and log records as events: their fields, and the stream that each gets unless it is given another."""

from binascii import hexlify
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.settings import Settings
from streamtar.reading.cells.distinct import as_labels
from streamtar.reading.fields import RawBatch, Unreadable
from streamtar_service.otlp.attributes import Flattener
from streamtar_service.otlp.messages import Messages

STATUS_CODE_ERROR = 2
TRACE_ID_BYTES = 16
NANOSECONDS_PER_MS = 1e6
TIME = pa.timestamp("ns", "UTC")
# Severity numbers run from 1 to 24, four to each of these names. 0 stands for none.
SEVERITIES = pa.array([None, *np.repeat(["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"], 4)], pa.string())
# OpenTelemetry's two names, and those that syslog and common loggers give to the same severities.
ERROR_SEVERITIES = pa.array(["ERROR", "FATAL", "ERR", "SEVERE", "CRIT", "CRITICAL", "ALERT", "EMERG", "EMERGENCY"])

NO_TIMES = Unreadable("the span lacks its start or end time")
ENDS_EARLY = Unreadable("the span ends before it starts")


@dataclass(frozen=True, slots=True, eq=False)
class Signal:
    """One kind of telemetry."""

    name: str  # ends its path, and names its stream
    request: str  # its message in `schema`
    rejected_key: str  # in a JSON reply, for the count of records that were left out
    settings: Settings
    add_fields: Callable[[Messages, RawBatch], Flattener]  # those of the records themselves


def _add_span_fields(spans: Messages, raw: RawBatch) -> Flattener:
    starts, ends = spans.integers("start_time_unix_nano"), spans.integers("end_time_unix_nano")
    for fault, is_faulty in ((ENDS_EARLY, ends < starts), (NO_TIMES, (starts <= 0) | (ends <= 0))):
        raw.faults.update(dict.fromkeys(np.flatnonzero(is_faulty).tolist(), fault))
    fields = {
        "time": _timestamps(ends),  # a span is sent when it ends, so by its start a slow one would miss its window
        "name": spans.scalars("name"),
        "duration_ms": pa.array((ends - starts) / NANOSECONDS_PER_MS),
        "error": pa.array(spans.child("status").integers("code") == STATUS_CODE_ERROR),
    }
    for name, values in fields.items():
        raw.add_array(name, values)
    _add_trace_ids(spans, raw)
    return Flattener(raw, [*fields, "trace_id"])


def _add_log_fields(records: Messages, raw: RawBatch) -> Flattener:
    times, numbers = records.integers("time_unix_nano"), records.integers("severity_number")
    named = SEVERITIES.take(np.where((numbers > 0) & (numbers < len(SEVERITIES)), numbers, 0))
    severities = pc.coalesce(named, pc.utf8_upper(records.scalars("severity_text")))
    fields = {
        "time": _timestamps(np.where(times > 0, times, records.integers("observed_time_unix_nano"))),
        "severity": severities,
        "error": pc.is_in(severities, ERROR_SEVERITIES),
        "event_name": records.scalars("event_name"),
    }
    for name, values in fields.items():
        raw.add_array(name, values)
    _add_trace_ids(records, raw)
    flattener = Flattener(raw, [*fields, "trace_id", "body"])
    flattener.add_values("body", records.child("body"))
    return flattener


def _timestamps(nanoseconds: Any) -> Any:
    """Times since the epoch. One that is absent is 0, and one past the year 2262 is negative."""
    valid = np.packbits(nanoseconds > 0, bitorder="little")
    return pa.Array.from_buffers(TIME, len(nanoseconds), [pa.py_buffer(valid), pa.py_buffer(nanoseconds)])


def _add_trace_ids(records: Messages, raw: RawBatch) -> None:
    """Add each id in hex. One of the wrong length, or all zeros, stands for none."""
    ranges = records.ranges("trace_id")
    rows = np.flatnonzero(ranges.ends - ranges.starts == TRACE_ID_BYTES)
    joined, offsets = ranges.joined(rows.astype(np.int32))
    ids = joined.view(f"S{TRACE_ID_BYTES}")
    is_set = ids != b""  # NumPy's bytes end before any trailing zeros
    rows = rows[is_set]
    texts = as_labels(hexlify(ids[is_set]), 2 * offsets[: len(rows) + 1])
    raw.add_array("trace_id", texts, None if len(rows) == raw.size else rows)


TRACES = Signal(
    "traces",
    "ExportTraceServiceRequest",
    "rejectedSpans",
    Settings.of(goals={"duration_ms": "min", "error": "min"}, time_field="time", types={"trace_id": "category"}),
    _add_span_fields,
)
LOGS = Signal(
    "logs",
    "ExportLogsServiceRequest",
    "rejectedLogRecords",
    # `error` is made from `severity`, which would otherwise be the answer to every question.
    Settings.of(goals={"error": "min"}, time_field="time", types={"trace_id": "category"}, ignore=["severity"]),
    _add_log_fields,
)
