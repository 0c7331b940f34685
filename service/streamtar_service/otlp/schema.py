"""The fields of OTLP's messages that are read. Both encodings skip all others, as the protocol demands.

Each is annotated with its protobuf number and type. JSON is decoded into these classes; any field may be null there.
"""

from enum import Enum, auto
from functools import cache
from typing import Annotated, NamedTuple, get_args, get_origin, get_type_hints

import msgspec


class Scalar(Enum):
    """The protobuf types that are not messages."""

    STRING = auto()
    BYTES = auto()  # read as base64, which is how JSON spells them
    ID = auto()  # bytes that JSON spells in hex, and that are read so
    BOOL = auto()
    INTEGER = auto()  # an int64 or an enum
    FIXED64 = auto()
    DOUBLE = auto()


class Message(msgspec.Struct, rename="camel", gc=False):
    """A protobuf message. None can hold itself, so the garbage collector need not track them."""


class AnyValue(Message):
    """An attribute's value. At most one field is set."""

    string_value: Annotated[str | None, 1, Scalar.STRING] = None
    bool_value: Annotated[bool | None, 2, Scalar.BOOL] = None
    int_value: Annotated[int | None, 3, Scalar.INTEGER] = None
    double_value: Annotated[float | None, 4, Scalar.DOUBLE] = None
    array_value: Annotated["ArrayValue | None", 5] = None
    kvlist_value: Annotated["KeyValueList | None", 6] = None
    bytes_value: Annotated[str | None, 7, Scalar.BYTES] = None


class KeyValue(Message):
    """An attribute."""

    key: Annotated[str | None, 1, Scalar.STRING] = None
    value: Annotated[AnyValue | None, 2] = None


class ArrayValue(Message):
    """A list of values."""

    values: Annotated[list[AnyValue] | None, 1] = None


class KeyValueList(Message):
    """A map of values."""

    values: Annotated[list[KeyValue] | None, 1] = None


class Resource(Message):
    """What sent the telemetry: a service on a host, say."""

    attributes: Annotated[list[KeyValue] | None, 1] = None


class SpanStatus(Message):
    """Whether a span's operation succeeded."""

    code: Annotated[int | None, 3, Scalar.INTEGER] = None


class SpanMessage(Message):
    """One timed operation."""

    trace_id: Annotated[str | None, 1, Scalar.ID] = None
    name: Annotated[str | None, 5, Scalar.STRING] = None
    start_time_unix_nano: Annotated[int | None, 7, Scalar.FIXED64] = None
    end_time_unix_nano: Annotated[int | None, 8, Scalar.FIXED64] = None
    attributes: Annotated[list[KeyValue] | None, 9] = None
    status: Annotated[SpanStatus | None, 15] = None


class ScopeSpans(Message):
    """The spans of one instrumentation library."""

    records: Annotated[list[SpanMessage] | None, 2] = msgspec.field(default=None, name="spans")


class ResourceSpans(Message):
    """The spans of one resource."""

    resource: Annotated[Resource | None, 1] = None
    scopes: Annotated[list[ScopeSpans] | None, 2] = msgspec.field(default=None, name="scopeSpans")


class ExportTraceServiceRequest(Message):
    """The body of a post of spans. Its levels are named like those of logs, so that one walk serves both."""

    resources: Annotated[list[ResourceSpans] | None, 1] = msgspec.field(default=None, name="resourceSpans")


class LogRecord(Message):
    """One entry of a log."""

    time_unix_nano: Annotated[int | None, 1, Scalar.FIXED64] = None
    severity_number: Annotated[int | None, 2, Scalar.INTEGER] = None
    severity_text: Annotated[str | None, 3, Scalar.STRING] = None
    body: Annotated[AnyValue | None, 5] = None
    attributes: Annotated[list[KeyValue] | None, 6] = None
    trace_id: Annotated[str | None, 9, Scalar.ID] = None
    observed_time_unix_nano: Annotated[int | None, 11, Scalar.FIXED64] = None
    event_name: Annotated[str | None, 12, Scalar.STRING] = None


class ScopeLogs(Message):
    """The log records of one instrumentation library."""

    records: Annotated[list[LogRecord] | None, 2] = msgspec.field(default=None, name="logRecords")


class ResourceLogs(Message):
    """The log records of one resource."""

    resource: Annotated[Resource | None, 1] = None
    scopes: Annotated[list[ScopeLogs] | None, 2] = msgspec.field(default=None, name="scopeLogs")


class ExportLogsServiceRequest(Message):
    """The body of a post of log records."""

    resources: Annotated[list[ResourceLogs] | None, 1] = msgspec.field(default=None, name="resourceLogs")


class Declared(NamedTuple):
    """A field's number, and its scalar type or the class of its messages."""

    number: int
    kind: Scalar | type[Message]


@cache
def fields_of(message: type[Message]) -> dict[str, Declared]:
    """A message's fields by name, in order."""
    fields = {}
    for name in message.__struct_fields__:
        optional, number, *scalar = get_args(get_type_hints(message, include_extras=True)[name])
        held = get_args(optional)[0]
        fields[name] = Declared(number, scalar[0] if scalar else get_args(held)[0] if get_origin(held) else held)
    return fields
