"""Spans and log records as events: their fields, and the stream that each gets unless it is given another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.settings import Settings
from streamtar.reading.fields import RawBatch, Unreadable
from streamtar_service.otlp.attributes import Flattener
from streamtar_service.otlp.messages import Messages
from streamtar_service.otlp.schema import ExportLogsServiceRequest, ExportTraceServiceRequest, Message

STATUS_CODE_ERROR = 2
TRACE_ID_DIGITS, NO_TRACE_ID = pa.scalar(32, pa.int32()), pa.scalar("0" * 32)
NANOSECONDS_PER_MS = 1e6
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
    request: type[Message]
    rejected_key: str  # in a JSON reply, for the count of records that were left out
    settings: Settings
    add_fields: Callable[[Messages, RawBatch], Flattener]  # those of the records themselves


def _add_span_fields(spans: Messages, raw: RawBatch) -> Flattener:
    starts, ends = _nanoseconds(spans, "start_time_unix_nano"), _nanoseconds(spans, "end_time_unix_nano")
    for fault, is_faulty in ((ENDS_EARLY, ends < starts), (NO_TIMES, (starts <= 0) | (ends <= 0))):
        raw.faults.update(dict.fromkeys(np.flatnonzero(is_faulty).tolist(), fault))
    fields = {
        "time": _timestamps(ends),  # a span is sent when it ends, so by its start a slow one would miss its window
        "name": spans.scalars("name"),
        "duration_ms": pa.array((ends - starts) / NANOSECONDS_PER_MS),
        "error": pa.array(spans.child("status").scalars("code").to_numpy() == STATUS_CODE_ERROR),
        "trace_id": _trace_ids(spans),
    }
    for name, values in fields.items():
        raw.add_array(name, values)
    return Flattener(raw, fields)


def _add_log_fields(records: Messages, raw: RawBatch) -> Flattener:
    times, numbers = _nanoseconds(records, "time_unix_nano"), records.scalars("severity_number").to_numpy()
    named = SEVERITIES.take(np.where((numbers > 0) & (numbers < len(SEVERITIES)), numbers, 0))
    severities = pc.coalesce(named, pc.utf8_upper(records.scalars("severity_text")))
    fields = {
        "time": _timestamps(np.where(times > 0, times, _nanoseconds(records, "observed_time_unix_nano"))),
        "severity": severities,
        "error": pc.is_in(severities, ERROR_SEVERITIES),
        "event_name": records.scalars("event_name"),
        "trace_id": _trace_ids(records),
    }
    for name, values in fields.items():
        raw.add_array(name, values)
    flattener = Flattener(raw, [*fields, "body"])
    flattener.add_values("body", records.child("body"))
    return flattener


def _nanoseconds(records: Messages, name: str) -> Any:
    """Times since the epoch. One that is absent is 0, and one past the year 2262 is negative."""
    return records.scalars(name).to_numpy().view(np.int64)


def _timestamps(nanoseconds: Any) -> Any:
    return pa.array(nanoseconds, pa.timestamp("ns", "UTC"), mask=nanoseconds <= 0)


def _trace_ids(records: Messages) -> Any:
    """Each id in lower case. One of the wrong length, or all zeros, stands for none."""
    ids = pc.ascii_lower(records.scalars("trace_id"))
    is_valid = pc.and_(pc.equal(pc.binary_length(ids), TRACE_ID_DIGITS), pc.not_equal(ids, NO_TRACE_ID))
    return ids if is_valid.false_count == 0 else pc.if_else(is_valid, ids, None)


TRACES = Signal(
    "traces",
    ExportTraceServiceRequest,
    "rejectedSpans",
    Settings.of(goals={"duration_ms": "min", "error": "min"}, time_field="time", types={"trace_id": "category"}),
    _add_span_fields,
)
LOGS = Signal(
    "logs",
    ExportLogsServiceRequest,
    "rejectedLogRecords",
    # `error` is made from `severity`, which would otherwise be the answer to every question.
    Settings.of(goals={"error": "min"}, time_field="time", types={"trace_id": "category"}, ignore=["severity"]),
    _add_log_fields,
)
