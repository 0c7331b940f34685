"""The fields of OTLP's messages that are read. Both encodings skip all others, as the protocol demands."""

from enum import Enum, auto
from typing import NamedTuple

from streamtar_service.otlp.wire import I64, LEN, VARINT


class Scalar(Enum):
    """The protobuf types that are not messages."""

    STRING = auto()
    BYTES = auto()  # read as base64, which is how JSON spells them
    ID = auto()  # bytes that JSON spells in hex
    BOOL = auto()
    INTEGER = auto()  # an int64 or an enum
    FIXED64 = auto()
    DOUBLE = auto()


WIRE_TYPES: dict[Scalar | str, int] = {  # the rest are LEN
    Scalar.BOOL: VARINT,
    Scalar.INTEGER: VARINT,
    Scalar.FIXED64: I64,
    Scalar.DOUBLE: I64,
}


class Declared(NamedTuple):
    """One field of a message."""

    number: int  # at most 15, so that its tag is one byte
    key: str  # in JSON
    kind: Scalar | str  # its type, or the name of its messages
    is_repeated: bool = False

    @property
    def tag(self) -> int:
        """What it begins with in protobuf."""
        return self.number << 3 | WIRE_TYPES.get(self.kind, LEN)


ANY_VALUE = "AnyValue"  # an attribute's value; at most one of its fields is set

# Each message's fields by name. The levels of traces and of logs are named alike, so that one walk serves both.
MESSAGES = {
    ANY_VALUE: {
        "string_value": Declared(1, "stringValue", Scalar.STRING),
        "bool_value": Declared(2, "boolValue", Scalar.BOOL),
        "int_value": Declared(3, "intValue", Scalar.INTEGER),
        "double_value": Declared(4, "doubleValue", Scalar.DOUBLE),
        "array_value": Declared(5, "arrayValue", "ArrayValue"),
        "kvlist_value": Declared(6, "kvlistValue", "KeyValueList"),
        "bytes_value": Declared(7, "bytesValue", Scalar.BYTES),
    },
    "KeyValue": {"key": Declared(1, "key", Scalar.STRING), "value": Declared(2, "value", ANY_VALUE)},
    "ArrayValue": {"values": Declared(1, "values", ANY_VALUE, is_repeated=True)},
    "KeyValueList": {"values": Declared(1, "values", "KeyValue", is_repeated=True)},
    "Resource": {"attributes": Declared(1, "attributes", "KeyValue", is_repeated=True)},
    # Traces
    "ExportTraceServiceRequest": {"resources": Declared(1, "resourceSpans", "ResourceSpans", is_repeated=True)},
    "ResourceSpans": {
        "resource": Declared(1, "resource", "Resource"),
        "scopes": Declared(2, "scopeSpans", "ScopeSpans", is_repeated=True),
    },
    "ScopeSpans": {"records": Declared(2, "spans", "Span", is_repeated=True)},
    "Span": {
        "trace_id": Declared(1, "traceId", Scalar.ID),
        "name": Declared(5, "name", Scalar.STRING),
        "start_time_unix_nano": Declared(7, "startTimeUnixNano", Scalar.FIXED64),
        "end_time_unix_nano": Declared(8, "endTimeUnixNano", Scalar.FIXED64),
        "attributes": Declared(9, "attributes", "KeyValue", is_repeated=True),
        "status": Declared(15, "status", "Status"),
    },
    "Status": {"code": Declared(3, "code", Scalar.INTEGER)},
    # Logs
    "ExportLogsServiceRequest": {"resources": Declared(1, "resourceLogs", "ResourceLogs", is_repeated=True)},
    "ResourceLogs": {
        "resource": Declared(1, "resource", "Resource"),
        "scopes": Declared(2, "scopeLogs", "ScopeLogs", is_repeated=True),
    },
    "ScopeLogs": {"records": Declared(2, "logRecords", "LogRecord", is_repeated=True)},
    "LogRecord": {
        "time_unix_nano": Declared(1, "timeUnixNano", Scalar.FIXED64),
        "severity_number": Declared(2, "severityNumber", Scalar.INTEGER),
        "severity_text": Declared(3, "severityText", Scalar.STRING),
        "body": Declared(5, "body", ANY_VALUE),
        "attributes": Declared(6, "attributes", "KeyValue", is_repeated=True),
        "trace_id": Declared(9, "traceId", Scalar.ID),
        "observed_time_unix_nano": Declared(11, "observedTimeUnixNano", Scalar.FIXED64),
        "event_name": Declared(12, "eventName", Scalar.STRING),
    },
}
