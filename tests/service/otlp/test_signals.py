"""Requests in both encodings, against `opentelemetry-proto` and the reader of plain JSON."""

import json
import random
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

from streamtar.core.columns import Batch
from streamtar.core.items import holding
from streamtar.core.settings import Settings
from streamtar.errors import InputError, LimitError
from streamtar.reading import Limits, Tally, read_body
from streamtar.reading.limits import MAX_ROW_VALUES
from streamtar_service.otlp import schema
from streamtar_service.otlp.encodings import ENCODINGS
from streamtar_service.otlp.reader import Reader
from streamtar_service.otlp.signals import LOGS, TRACES
from tests.service.otlp.support import JSON, PROTOBUF, START, any_value, encoded, flattened, logs, pairs, span, traces

LIMITS = Limits()
both = pytest.mark.parametrize("media_type", [PROTOBUF, JSON])


def read(request, media_type, signal=TRACES, limits=LIMITS, **changes):
    body = request if isinstance(request, bytes) else encoded(request, media_type)
    settings = Settings.of(**signal.settings.model_dump() | changes)
    return Reader(signal, ENCODINGS[media_type]).read(body, settings, limits, 0)


def cells(batch, name):
    column, found = batch.column(name), [None] * len(batch)
    if (codes := column.dense_codes()) is not None:
        found = [column.labels[code].as_py() if code >= 0 else None for code in codes.tolist()]
    if (numbers := column.dense_numbers()) is not None:
        found = [cell if np.isnan(number) else number for cell, number in zip(found, numbers.tolist(), strict=True)]
    return found


def table(batch):
    columns = {name: cells(batch, name) for name in batch.columns}
    return {name: column for name, column in columns.items() if any(cell is not None for cell in column)}


def some_value(draw, depth=0):
    if depth < 2 and draw.random() < 0.2:
        items = [some_value(draw, depth + 1) for _ in range(draw.randrange(3))]
        return items if draw.random() < 0.6 else dict(zip("xyz", items, strict=False))
    return draw.choice(["eu", "", "naïve ☃", "12", True, False, 0, -1, 300, 2**63 - 1, -(2**63), 0.0, 2.5, b"\xff\0"])


def some_attributes(draw):
    """Each key holds only maps or never one, since the oracle lets a span's map hide all of its resource's."""
    drawn = [(draw.choice(["a", "b", "c.d", "größe"]), some_value(draw)) for _ in range(draw.randrange(6))]
    return {key: [value] if isinstance(value, dict) else value for key, value in drawn}


@both
@pytest.mark.parametrize("seed", range(25))
def test_spans_read_as_their_dicts_would(media_type, seed):
    draw = random.Random(seed)

    def some_span(index):
        attributes = some_attributes(draw) | {"own": some_value(draw)}
        return span(attributes, index, draw.randrange(900) / 8, draw.random() < 0.3, events=[{"name": "retry"}])

    groups = [
        (some_attributes(draw) | {"shared": some_value(draw)}, [some_span(index) for index in range(count)])
        for count in (draw.choice([1, 3, 300]), 0, draw.randrange(5))
    ]
    request, ignore = traces(*groups), draw.choice([[], ["a"], ["c", "own.x", "shared.y", "b.x"]])
    settings = Settings.of(**TRACES.settings.model_dump() | {"ignore": ignore})
    expected = read_body(json.dumps(flattened(request)).encode(), settings, arrival=0).batch
    batch = read(request, media_type, ignore=ignore).batch
    assert table(batch) == table(expected)
    assert batch.outcomes.tolist() == expected.outcomes.tolist()
    assert batch.times == pytest.approx(expected.times, abs=1e-5, rel=0)


@pytest.mark.parametrize(
    "request_class", [trace_service_pb2.ExportTraceServiceRequest, logs_service_pb2.ExportLogsServiceRequest]
)
def test_the_schema_has_the_protocols_numbers_and_names(request_class):
    waiting, seen = [request_class.DESCRIPTOR], set()
    while waiting:
        descriptor = waiting.pop()
        seen.add(descriptor.name)
        for declared in schema.MESSAGES[descriptor.name].values():
            field = descriptor.fields_by_number[declared.number]
            assert (field.json_name, field.is_repeated) == (declared.key, declared.is_repeated)
            if field.message_type:
                assert field.message_type.name == declared.kind
                waiting += [field.message_type] * (declared.kind not in seen)
    assert "ArrayValue" in seen


@both
def test_an_attribute_never_replaces_a_field_of_the_span(media_type):
    request = traces(({"name": "shop"}, [span({"error": True, "time": "noon", "duration_ms": 1})]))
    batch = read(request, media_type).batch
    assert batch.outcomes.tolist() == [[5, 0]]
    kept = {"name": ["GET /cart"], "attributes.name": ["shop"], "attributes.error": ["true"]}
    assert kept.items() <= table(batch).items()
    assert not {"name", "attributes.name"} & set(table(read(request, media_type, ignore=["name"]).batch))


@both
def test_a_repeated_key_costs_no_span(media_type):
    request = traces(([("a", 1), ("a", 2)], [span([("b", 1), ("b", 2)]), span([("a", "x"), ("b", "y"), ("b", 3)])]))
    batch = read(request, media_type).batch
    assert (cells(batch, "a"), cells(batch, "b")) == ([2, "x"], [2, "y"])


@both
def test_only_bad_spans_are_left_out(media_type):
    deep = {"x": 1}
    for _ in range(4):
        deep = {"x": deep}
    spans = [span(trace_id=bytes(16)), span(ms=-1), span(start_time_unix_nano=0), span({"deep": deep}), span(ms=0)]
    reading = read(traces(({}, spans)), media_type, limits=Limits(max_depth=4))
    assert reading.causes == {
        "the span ends before it starts": 1,
        "the span lacks its start or end time": 1,
        "objects are nested too deeply": 1,
    }
    assert cells(reading.batch, "trace_id") == [None, spans[-1].trace_id.hex()]


@both
def test_an_array_is_a_list_on_a_span_or_its_resource(media_type):
    spans = [span({"flags": ["new cart", "dark"][: at % 3]}) for at in range(30)]
    batch = read(traces(({"args": ["-v"]}, spans[:12]), ({"args": ["-q", "-x"]}, spans[12:])), media_type).batch
    for name, item, count in [("flags", "new cart", 20), ("flags", "dark", 10), ("args", "-x", 18)]:
        column = batch.column(name)
        assert holding(column.labels, item)[column.dense_codes()].sum() == count


@both
def test_log_records(media_type):
    records = [
        {"time_unix_nano": START, "severity_number": 9, "body": any_value("paid"), "trace_id": b"\x11" * 16},
        {"observed_time_unix_nano": START + 10**9, "severity_number": 17, "body": any_value({"order": 7})},
        {"time_unix_nano": START, "severity_text": "critical", "attributes": pairs({"body": "b"})},
        {"time_unix_nano": START, "severity_number": 16, "severity_text": "error", "event_name": "login"},
        {"time_unix_nano": START},
    ]
    request = logs({"service.name": "shop"}, records)
    batch = read(request, media_type, LOGS).batch
    assert batch.outcomes[:, 0].tolist() == [0, 1, 1, 0, 0]
    assert (batch.times - START / 1e9).tolist() == [0, 1, 0, 0, 0]
    assert {name: column for name, column in table(batch).items() if not name.startswith("time")} == {
        "body": ["paid", None, None, None, None],
        "body.order": [None, 7, None, None, None],
        "attributes.body": [None, None, "b", None, None],
        "event_name": [None, None, None, "login", None],
        "trace_id": ["1" * 32, None, None, None, None],
        "service.name": ["shop"] * 5,
    }
    severities = cells(read(request, media_type, LOGS, ignore=[]).batch, "severity")
    assert severities == ["INFO", "ERROR", "CRITICAL", "WARN", None]


def test_json_may_have_numbers_nulls_and_unknown_fields():
    attributes = [
        {"key": "a", "value": {"intValue": 7}},
        {"key": "b", "value": {"doubleValue": "NaN"}},
        {"key": "c", "value": {"stringValue": "x", "intValue": None}},
        {"key": "d", "value": None},
        {"key": "e", "value": {"doubleValue": 3}},
    ]
    one = {"startTimeUnixNano": START, "endTimeUnixNano": str(START + 1), "status": None, "attributes": attributes}
    body = {"resourceSpans": [{"resource": None, "scopeSpans": [{"spans": [one | {"later": [{}]}]}]}], "later": 1}
    batch = read(json.dumps(body).encode(), JSON).batch
    assert [cells(batch, name) for name in "abcde"] == [[7], [None], ["x"], [None], [3]]
    assert batch.outcomes.tolist() == [[1e-6, 0]]


@both
def test_a_damaged_body_is_read_as_protobuf_reads_it_or_refused(media_type):
    draw = random.Random(0)
    whole = encoded(traces(({"a": [1, {"b": 2.5}]}, [span({"c": "text", "d": -1}, at) for at in range(3)])), media_type)
    refused = compared = 0
    for _ in range(600):
        body, at = bytearray(whole), draw.randrange(len(whole))
        body[at : at + draw.choice([1, 1, 1, 0, 999])] = draw.choice([draw.randbytes(1), b"9", b"\xff" * 11])
        try:
            reading = read(bytes(body), media_type)
        except InputError:
            refused += 1
            continue
        with suppress(DecodeError):
            if media_type == PROTOBUF:
                theirs = flattened(trace_service_pb2.ExportTraceServiceRequest.FromString(bytes(body)))
                assert len(reading.batch) + reading.skipped == len(theirs)
                compared += 1
    assert 50 < refused < 550
    assert compared > 50 or media_type == JSON


@both
@pytest.mark.parametrize("flood", ["spans", "attributes", "items", "copies"])
def test_a_body_that_would_swell_is_refused_in_little_memory(media_type, flood):
    limits, many = Limits(max_bytes=2**20), 70_000
    request = {
        "spans": lambda: traces(({}, [{}] * many)),
        "attributes": lambda: traces(({}, [{"attributes": [{}] * many}])),
        "items": lambda: traces(({}, [span({"a": [None] * many})])),
        "copies": lambda: traces(({"a": {"b": "x" * 50_000}}, [span()] * 2000)),
    }[flood]()
    body = encoded(request, media_type)
    read(traces(({}, [span({"a": 1})])), media_type)  # loads the kernels
    assert len(body) < limits.max_bytes
    tracemalloc.start()
    try:
        with pytest.raises(LimitError):
            read(body, media_type, limits=limits)
        assert tracemalloc.get_traced_memory()[1] < 8 * limits.max_bytes
    finally:
        tracemalloc.stop()


@both
def test_of_too_many_keys_the_commonest_stay(media_type):
    spans = [span({"route": "/a", f"label.{at}": "x", f"user.{at}": 1, "map": {str(at): 1}}) for at in range(300)]
    lone = [({f"pod.{at}": "x"}, [span()]) for at in range(100)]
    request, limits = traces(*lone, ({"region": "eu"}, spans)), Limits(max_fields=20)
    reading = read(request, media_type, limits=limits, ignore=["user"], types={"label.299": "category"})
    assert (len(reading.batch), len(reading.batch.columns)) == (400, 20)
    assert (cells(reading.batch, "region").count("eu"), cells(reading.batch, "route").count("/a")) == (300, 300)
    assert cells(reading.batch, "label.299")[-1] == "x"
    kept = sum(name.startswith(("label.", "pod.", "map.")) for name in reading.batch.columns)
    assert (reading.retired.fields, reading.retired.values) == (700 - kept, 700 - kept)


@both
def test_a_flood_of_keys_takes_little_memory(media_type):
    limits = Limits(max_bytes=2**21, max_fields=100)
    body = encoded(traces(({}, [span({str(key): 1 for key in range(30_000)})])), media_type)
    read(traces(({}, [span({"a": 1})])), media_type)  # loads the kernels
    tracemalloc.start()
    try:
        assert len(read(body, media_type, limits=limits).batch.columns) == 100
        assert tracemalloc.get_traced_memory()[1] < 8 * limits.max_bytes
    finally:
        tracemalloc.stop()


@both
def test_a_resources_long_values_are_not_copied_for_each_span(media_type):
    request = traces(({"args": ["x" * 50_000], "line": "y" * 50_000}, [span()] * 2000))
    batch = read(request, media_type, limits=Limits(max_bytes=2**20)).batch
    assert len(batch) == 2000
    assert batch.nbytes < 2**18


def test_lists_may_hold_only_so_many_values():
    request = traces(({}, [{"attributes": [{"key": "a", "value": {"array_value": {}}}]}]))
    items = request.resource_spans[0].scope_spans[0].spans[0].attributes[0].value.array_value
    items.MergeFromString(b"\x0a\x00" * (MAX_ROW_VALUES + 1))
    with pytest.raises(LimitError, match="lists and maps"):
        read(request, PROTOBUF)


def test_json_nested_without_end_is_refused():
    value = '{"arrayValue":{"values":[' * 50_000
    with pytest.raises(InputError, match="not OTLP"):
        read(f'{{"resourceSpans":[{{"resource":{{"attributes":[{{"value":{value}'.encode(), JSON)


@both
@pytest.mark.parametrize("odd", [b"", b"\x0a\x7fshort", traces(({}, [span(ms=-1)])), traces(({}, [span()] * 8))])
def test_requests_that_wait_together_are_each_read_as_they_would_be_alone(media_type, odd):
    draw, limits = random.Random(0), Limits(max_rows=12)
    requests = [
        traces(*[(some_attributes(draw), [span(some_attributes(draw), ms=ms) for ms in (1, last)])] * resources)
        for resources, last in [(1, 2), (0, 0), (2, -1)]
    ]
    bodies = [one if isinstance(one, bytes) else encoded(one, media_type) for one in (*requests[:2], odd, requests[2])]
    batch, tallies = Reader(TRACES, ENCODINGS[media_type])(bodies, TRACES.settings, arrival=0, limits=limits)
    batches = []
    for body, tally in zip(bodies, tallies, strict=True):
        try:
            alone = read(body, media_type, limits=limits)
        except InputError as error:
            assert repr(tally) == repr(error)  # noqa: PT017
        else:
            assert tally == Tally.of(alone)
            batches.append(alone.batch)
    assert table(batch) == table(Batch.concat(batches))
    assert batch.outcomes.tolist() == Batch.concat(batches).outcomes.tolist()


def test_a_request_that_swells_is_not_read_among_others():
    bodies = [encoded(traces(({f"k{key}": 1 for key in range(keys)}, [span()] * 500)), PROTOBUF) for keys in (20, 500)]
    batch, (usual, swollen) = Reader(TRACES, ENCODINGS[PROTOBUF])(bodies, TRACES.settings, arrival=0, limits=LIMITS)
    assert (len(batch), usual.accepted, isinstance(swollen, LimitError)) == (500, 500, True)
