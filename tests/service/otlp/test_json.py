"""JSON rewritten as protobuf, against what protobuf's own library makes of both."""

import json
import random

import pytest
from google.protobuf import json_format
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from streamtar.errors import InputError
from streamtar_service.otlp.json import as_protobuf

LETTERS = 'a"\\/\b\f\n\r\t\0\x7f\x80é\u07ff\u0800☃\ud7ff\uffff😀\U0010ffff{}[],: '
NUMBERS = {
    "boolValue": [True, False],
    "intValue": [0, -1, 127, 128, 1e3, "7", str(2**63 - 1), str(-(2**63))],
    "doubleValue": [0, 0.1, -1e-300, 1.7e308, "2.5", "Infinity", "-Infinity"],
}


def some_text(draw):
    return "".join(draw.choices(LETTERS, k=draw.choice([0, 1, 5, 200])))


def some_value(draw, depth=0):
    key = draw.choice(["stringValue", *NUMBERS, *["arrayValue", "kvlistValue"] * 3 * (depth < 3)])
    if key in NUMBERS or key == "stringValue":
        value = draw.choice(NUMBERS.get(key) or [some_text(draw)])
    else:
        items = [some_value(draw, depth + 1) for _ in range(draw.randrange(4))]
        value = {"values": items if key == "arrayValue" else [{"value": one, "key": some_text(draw)} for one in items]}
    unknown = draw.choice([None, 1.5, some_text(draw), [[], {"stringValue": some_text(draw)}], {"a": [1, {}]}])
    fields = [(key, value), (draw.choice(["later", "", "stringValues", "stringValuE"]), unknown), ("bytesValue", None)]
    return dict(draw.sample(fields, len(fields)))


@pytest.mark.parametrize("seed", range(40))
def test_a_value_means_what_it_means_to_protobufs_library(seed):
    draw = random.Random(seed)
    style = draw.choice([{"separators": (",", ":")}, {"indent": "\t"}, {"separators": (" ,\r\n", " : ")}])
    text = json.dumps(some_value(draw), ensure_ascii=seed % 2, **style)
    expected = json_format.Parse(text, AnyValue(), ignore_unknown_fields=True)
    assert AnyValue.FromString(as_protobuf(f" {text}\n".encode(), "AnyValue")) == expected


@pytest.mark.parametrize("seed", range(20))
def test_a_lone_surrogate_is_replaced(seed):
    escapes = [r"\ud83d", r"\uDBFF", r"\ude00", r"\uDC00", r"\u00e9", r"\ue000", r"\\", r"\n", "ud83d"]
    text = '"' + "".join(random.Random(seed).choices(escapes, k=1 + seed)) + '"'
    expected = json.loads(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert Span.FromString(as_protobuf(f'{{"later":{text},"name":{text}}}'.encode(), "Span")).name == expected


def test_a_key_may_have_escapes():
    assert Span.FromString(as_protobuf(rb'{"n\u0061me": "a\/b"}', "Span")).name == "a/b"


@pytest.mark.parametrize(
    ("text", "expected"), [("0aFf", b"\x0a\xff"), ("", b""), ("abc", b""), ("0g", b""), ("é", b"")]
)
def test_an_id_is_hex_or_nothing(text, expected):
    assert Span.FromString(as_protobuf(json.dumps({"traceId": text}).encode(), "Span")).trace_id == expected


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[]", "it must be an object"),
        ('{"name": "a"', "truncated"),
        (r'{"name": "\ud83d\ud8"}', "(malformed|truncated)"),
        ('{"name": 1}', r"name must be a string \(byte 9\)"),
        ('{"status": []}', "status must be an object"),
        ('{"attributes": {}}', "attributes must be a list of objects"),
        ('{"attributes": [{}, null]}', "attributes must be a list of objects"),
        ('{"attributes": [[]]}', "attributes must be a list of objects"),
        ('{"status": {"code": [2]}}', "code must be a single value"),
        ('{"status": {"code": "STATUS_CODE_ERROR"}}', "code: Expected `int`, got `str`"),
        ('{"status": {"code": 9223372036854775808}}', "code is out of range"),
        ('{"endTimeUnixNano": "-1"}', "endTimeUnixNano is out of range"),
    ],
)
def test_a_refusal_names_the_field(text, problem):
    with pytest.raises(InputError, match=f"not OTLP in JSON: .*{problem}"):
        as_protobuf(text.encode(), "Span")


@pytest.mark.parametrize(("kind", "item"), [("Status", '"code":1'), ("KeyValue", '"key":""'), ("ArrayValue", "{}")])
def test_what_grows_most_fits_its_room(kind, item):
    items = ",".join([item] * 1000)
    text = f'{{"values":[{items}]}}' if item == "{}" else f"{{{items}}}"
    assert len(as_protobuf(text.encode(), kind)) == 1000 * (11 if kind == "Status" else 6)  # a short buffer gives less
