"""OTLP requests made with OpenTelemetry's own protobuf classes, and the same flattened one record at a time."""

import base64
import json
import random

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

PROTOBUF, JSON = "application/x-protobuf", "application/json"
START = 1_700_000_000 * 10**9
SCALARS = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value", bytes: "bytes_value"}


def any_value(value):
    if isinstance(value, list):
        return AnyValue(array_value={"values": map(any_value, value)})
    if isinstance(value, dict):
        return AnyValue(kvlist_value={"values": pairs(value)})
    return AnyValue() if value is None else AnyValue(**{SCALARS[type(value)]: value})


def pairs(attributes):
    listed = attributes.items() if isinstance(attributes, dict) else attributes
    return [KeyValue(key=key, value=any_value(value)) for key, value in listed]


def span(attributes=(), index=0, ms=5.0, error=False, **fields):
    start = START + index * 10**9
    usual = {
        "name": "GET /cart",
        "trace_id": random.Random(index).randbytes(16),
        "span_id": b"12345678",
        "kind": Span.SPAN_KIND_SERVER,
        "start_time_unix_nano": start,
        "end_time_unix_nano": start + round(ms * 1e6),
        "status": {"code": 2, "message": "it broke"} if error else None,
    }
    return Span(attributes=pairs(attributes), **usual | fields)


def traces(*groups):
    """A request from pairs of a resource's attributes and its spans, which are split between two scopes."""
    return ExportTraceServiceRequest(
        resource_spans=[
            {"resource": {"attributes": pairs(shared)}, "scope_spans": [{"spans": spans[:1]}, {"spans": spans[1:]}]}
            for shared, spans in groups
        ]
    )


def logs(shared, records):
    resource = {"resource": {"attributes": pairs(shared)}, "scope_logs": [{"log_records": records}]}
    return ExportLogsServiceRequest(resource_logs=[resource])


def encoded(request, media_type):
    if media_type == PROTOBUF:
        return request.SerializeToString()
    text = json.dumps(MessageToDict(request, use_integers_for_enums=True))
    return json.dumps(json.loads(text, object_hook=_with_hex_ids)).encode()


def _with_hex_ids(message):
    return message | {key: base64.b64decode(message[key]).hex().upper() for key in {"traceId", "spanId"} & set(message)}


def flattened(request):
    """A dict for each span, by `opentelemetry-proto` alone."""
    rows = []
    for resource in request.resource_spans:
        shared = _as_dict(resource.resource.attributes)
        for scope in resource.scope_spans:
            for one in scope.spans:
                row = shared | _as_dict(one.attributes)
                row["time"] = end = one.end_time_unix_nano
                row["name"] = one.name
                row["duration_ms"] = (end - one.start_time_unix_nano) / 1e6
                row["error"] = one.status.code == 2
                row["trace_id"] = one.trace_id.hex()
                rows.append(row)
    return rows


def _as_dict(attributes):
    return {pair.key: _plain(pair.value) for pair in attributes}


def _plain(value):
    field = value.WhichOneof("value")
    if field in ("string_value", "int_value", "double_value", "bool_value"):
        return getattr(value, field)
    if field == "array_value":
        return [_plain(item) for item in value.array_value.values]
    if field == "kvlist_value":
        return _as_dict(value.kvlist_value.values)
    return field and base64.b64encode(value.bytes_value).decode()
