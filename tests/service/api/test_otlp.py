"""OTLP/HTTP against a real process, with OpenTelemetry's SDK and by hand."""

import gzip
import json
import os
import subprocess
import sys

import pytest
from google.protobuf import json_format
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from streamtar_service.api.otlp import MAX_SMALL_BODY
from tests.service.otlp.support import JSON, PROTOBUF, START, encoded, logs, pairs, span, traces
from tests.service.running import Running
from tests.service.samples import get, metric

both = pytest.mark.parametrize("media_type", [PROTOBUF, JSON])

# Slow in one region, and failing on one plan. Only the environment says where its telemetry goes.
APPLICATION = """
import random, time
from opentelemetry.logs import SeverityNumber
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import StatusCode

tracers, loggers = TracerProvider(), LoggerProvider()
tracers.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
loggers.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
tracer, logger, draw = tracers.get_tracer("shop"), loggers.get_logger("shop"), random.Random(0)
for _ in range(2000):
    region, plan = draw.choice(["eu", "us", "ap"]), draw.choice(["free", "paid", "trial"])
    attributes = {"region": region, "plan": plan, "flags": ["beta", "dark"][: draw.randrange(3)]}
    start, failed = time.time_ns(), draw.random() < (0.4 if plan == "trial" else 0.02)
    span = tracer.start_span("checkout", attributes=attributes, start_time=start)
    span.set_status(StatusCode.ERROR if failed else StatusCode.OK)
    span.end(start + int(draw.gauss(160 if region == "eu" else 100, 10) * 1e6))
    severity = SeverityNumber.ERROR if failed else SeverityNumber.INFO
    logger.emit(body="checked out", severity_number=severity, attributes=attributes)
"""


def run_application(**variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    environment |= {f"OTEL_EXPORTER_OTLP_{name.upper()}": value for name, value in variables.items()}
    command = [sys.executable, "-c", APPLICATION]
    return subprocess.run(command, env=environment | {"NO_PROXY": "*"}, check=True, capture_output=True, text=True)


def send(http, name, request, media_type, signal="traces", **headers):
    body = request if isinstance(request, bytes) else encoded(request, media_type)
    headers = {"Content-Type": media_type} | {name.replace("_", "-"): text for name, text in headers.items()}
    return http.post(f"/v1/streams/{name}/otlp/v1/{signal}", content=body, headers=headers)


def answer(response, status, kind=Status):
    """A reply, read by protobuf's own library in the encoding of its request."""
    media_type = JSON if response.request.headers["content-type"].startswith(JSON) else PROTOBUF
    assert (response.status_code, response.headers["content-type"]) == (status, media_type), response.content
    return json_format.Parse(response.text, kind()) if media_type == JSON else kind.FromString(response.content)


def worst(http, stream, **parameters):
    return get(http, f"/v1/streams/{stream}/treatments", toward="worst", **parameters)["treatments"][0]["text"]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    settings = {"write_token": "pen", "read_token": "lens", "max_body_mb": 1, "max_rows": 1000}
    with Running(tmp_path_factory.mktemp("otlp") / "data", **settings) as running:
        running.http.headers["Authorization"] = "Bearer pen"
        send(
            running.http, "warm", traces(({}, [span({"a": 1})])), PROTOBUF
        )  # an exporter would not wait for a compiler
        yield running
        assert running.log == ""


def test_an_application_needs_only_the_endpoint_and_the_token_and_survives_a_kill(guarded):
    assert run_application(endpoint=guarded.url, headers="Authorization=Bearer%20pen").stderr == ""
    guarded.kill()
    guarded.start()
    assert [get(guarded.http, f"/v1/streams/{name}")["events"] for name in ("traces", "logs")] == [2000, 2000]
    assert worst(guarded.http, "logs") == "plan = trial"
    assert worst(guarded.http, "traces", minimize="duration_ms") == "region = eu"
    assert worst(guarded.http, "traces", minimize="error") == "plan = trial"


def test_an_endpoint_may_name_a_stream(guarded):
    url = f"{guarded.url}/v1/streams"
    done = run_application(
        endpoint=f"{url}/shop/otlp",
        logs_endpoint=f"{url}/shop-logs/otlp/v1/logs",
        headers="Authorization=Bearer%20pen",
        compression="gzip",
    )
    assert done.stderr == ""
    assert [get(guarded.http, f"/v1/streams/{name}")["events"] for name in ("shop", "shop-logs")] == [2000, 2000]


@both
def test_success_is_empty_and_partial_success_counts(http, name, media_type):
    whole = send(http, name, traces(({}, [span(), span()])), media_type)
    assert not answer(whole, 200, ExportTraceServiceResponse).HasField("partial_success")
    partly = send(http, name, traces(({}, [span()] + [span(ms=-1)] * 200)), media_type)
    partial = answer(partly, 200, ExportTraceServiceResponse).partial_success
    assert (partial.rejected_spans, partial.error_message) == (200, "the span ends before it starts (200)")
    assert get(http, f"/v1/streams/{name}")["events"] == 3
    assert metric(http, f'streamtar_stream_skipped_total{{stream="{name}"}}') == 200


@both
def test_a_stream_made_beforehand_keeps_its_goals_and_ignores(http, name, media_type):
    settings = {"goals": {"cart.value": "max"}, "ignore": ["user"], "time_field": "time"}
    http.put(f"/v1/streams/{name}", json=settings).raise_for_status()
    records = [{"attributes": pairs({"cart.value": 9, "user.email": "ann@example.com", "plan": "paid"})}, {}]
    response = send(http, name, logs({"user": {"id": "u7"}}, records), media_type, "logs")
    assert answer(response, 200, ExportLogsServiceResponse).partial_success.rejected_log_records == 1
    described = http.get(f"/v1/streams/{name}").text
    assert '"plan"' in described
    assert "user." not in described


@both
def test_an_empty_or_refused_request_creates_nothing(http, name, media_type):
    for empty in (b"", traces(), traces(({"a": 1}, []))):
        answer(send(http, name, empty, media_type), 200, ExportTraceServiceResponse)
    assert "not OTLP" in answer(send(http, name, b"\x0a\x7fshort", media_type), 400).message
    assert "ends before" in answer(send(http, name, traces(({}, [span(ms=-1)])), media_type), 400).message
    assert "gzip" in answer(send(http, name, b"\x1f\x8bno", media_type, content_encoding="gzip"), 400).message
    assert http.get(f"/v1/streams/{name}").status_code == 404


def test_logs_sent_to_a_stream_of_spans_are_told_where_to_go(http, name):
    send(http, name, traces(({}, [span()])), PROTOBUF)
    response = send(http, name, logs({}, [{"time_unix_nano": START}]), PROTOBUF, "logs")
    assert "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT" in answer(response, 400).message


@both
def test_tokens_and_limits_are_those_of_any_post(guarded, name, media_type):
    http, one = guarded.http, traces(({}, [span()]))
    unknown = send(http, name, one, media_type, Authorization="Bearer guess")
    assert (answer(unknown, 401).code, unknown.headers["www-authenticate"]) == (16, "Bearer")
    assert "write token" in answer(send(http, name, one, media_type, Authorization="Bearer lens"), 403).message
    assert "max_rows" in answer(send(http, name, traces(({}, [span()] * 1001)), media_type), 400).message
    answer(send(http, name, gzip.compress(bytes(2**21)), media_type, content_encoding="gzip"), 413)
    assert JSON in answer(send(http, name, b"x", "text/plain"), 415).message
    assert "name" in answer(send(http, "no good", one, media_type), 400).message
    assert http.get(f"/v1/streams/{name}").status_code == 404
    assert metric(http, 'streamtar_requests_total{route="post_traces",status="400"}') >= 2


def test_a_retry_with_a_key_counts_once(http, name):
    for _ in range(2):
        response = send(
            http, name, encoded(traces(({}, [span()])), JSON), f"{JSON}; charset=utf-8", idempotency_key="k"
        )
        assert json.loads(response.content) == {}
    assert get(http, f"/v1/streams/{name}")["events"] == 1


@both
def test_an_exporters_retry_counts_once_though_it_has_no_key(http, name, media_type):
    body = encoded(traces(({}, [span(index=1), span(index=2), span(ms=-1)])), media_type)
    for second in (1, 2):  # a gzip header holds the time of compression
        response = send(http, name, gzip.compress(body, mtime=second), media_type, content_encoding="gzip")
        assert answer(response, 200, ExportTraceServiceResponse).partial_success.rejected_spans == 1
    assert get(http, f"/v1/streams/{name}")["events"] == 2


@both
@pytest.mark.parametrize("count", [3, 12_000], ids=["small", "large"])
def test_the_stream_counts_the_spans_of_a_refused_request(http, name, media_type, count):
    send(http, name, traces(({}, [span()])), media_type)
    body = encoded(traces(({}, [span({"note": "x" * 40}, ms=-1)] * count)), media_type)
    assert (len(body) > MAX_SMALL_BODY) == (count > 3)
    assert "ends before" in answer(send(http, name, body, media_type), 400).message
    assert get(http, f"/v1/streams/{name}")["skipped"] == count


@both
def test_a_request_with_too_many_keys_is_taken_with_a_warning(http, name, media_type):
    request = traces(({}, [span({f"label.{at}": "x"}, at) for at in range(2100)]))
    partial = answer(send(http, name, request, media_type), 200, ExportTraceServiceResponse).partial_success
    described = get(http, f"/v1/streams/{name}")
    assert (partial.rejected_spans, described["events"]) == (0, 2100)
    assert "rare fields were retired, such as label." in partial.error_message
    assert described["retired"]["fields"] >= 100


def test_a_small_request_that_swells_counts_once(http, name):
    request = traces(({f"k{key}": 1 for key in range(500)}, [span(index=at) for at in range(500)]))
    for _ in range(2):
        answer(send(http, name, request, PROTOBUF), 200, ExportTraceServiceResponse)
    assert get(http, f"/v1/streams/{name}")["events"] == 500
