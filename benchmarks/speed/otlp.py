"""Spans taken durably by a real service, beside `opentelemetry-proto` flattening the same bodies into dicts.

`python -m benchmarks.speed.otlp`. Rates are given by the clock and by CPU time, which other work disturbs less.
"""

import gzip
import random
import statistics
import time
from collections.abc import Sequence
from itertools import count

import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.speed import load
from benchmarks.speed.service import NAMES, come_to_rest, learned_at, running
from benchmarks.speed.timing import show_rate
from tests.service.otlp.support import JSON, PROTOBUF, encoded, flattened, span, traces
from tests.service.running import Running

BATCHES = {"the SDKs'": 512, "the Collector's": 8192}  # spans in a request, by default
SPANS = 32_768  # different ones, which are sent round and round
DURATION, CONNECTIONS = 4.0, 4
ROUNDS = 3  # in which the two sides take turns, so that they share any noise; the medians count
RESOURCE = {"service.name": "shop", "service.version": "4.2.0", "host.name": "web-3", "telemetry.sdk.language": "go"}


def server_span(index: int, draw: random.Random) -> object:
    """A span with 15 attributes, as HTTP instrumentation gives them. Four of them are nearly unique."""
    route, failed = draw.choice(["/cart", "/login", "/search", "/export", "/items"]), draw.random() < 0.02
    attributes = {
        "http.request.method": draw.choice(["GET", "GET", "POST"]),
        "http.route": route,
        "http.response.status_code": 500 if failed else 200,
        "http.response.body.size": draw.randrange(100_000),
        "url.path": f"{route}/{draw.randrange(100_000)}",
        "url.scheme": "https",
        "server.address": "shop.example.com",
        "server.port": 443,
        "client.address": f"10.0.{draw.randrange(256)}.{draw.randrange(256)}",
        "network.protocol.version": draw.choice(["1.1", "2"]),
        "user_agent.original": f"Mozilla/5.0 (X11; Linux x86_64) Firefox/{draw.randrange(120, 150)}.0",
        "cloud.region": draw.choice(["eu", "us", "ap"]),
        "app.plan": draw.choice(["free", "paid"]),
        "app.cache.hit": draw.random() < 0.7,
        "app.cart.value": round(draw.uniform(1, 500), 2),
    }
    start = 1_700_000_000 * 10**9 + index * 10**6
    times = {"start_time_unix_nano": start, "end_time_unix_nano": start + int(draw.lognormvariate(17, 1))}
    return span(attributes, index, error=failed, name=f"GET {route}", **times)


def flattening_rate(bodies: Sequence[bytes]) -> float:
    """Spans for each second of CPU time, at the best of three rounds."""
    rates = []
    for _ in range(3):
        start = time.process_time()
        spans = sum(len(flattened(ExportTraceServiceRequest.FromString(body))) for body in bodies)
        rates.append(spans / (time.process_time() - start))
    return max(rates)


def ingest_rates(service: Running, bodies: Sequence[bytes], headers: dict[str, str]) -> tuple[float, float]:
    """Spans that are on disk and learned, for each second of the clock and of the service's CPU time."""
    path, process = f"/v1/streams/{next(NAMES)}", psutil.Process(service.process.pid)
    service.http.post(f"{path}/otlp/v1/traces", content=bodies[0], headers=headers).raise_for_status()
    # A key of its own for each round, or the service would take the later rounds for retries.
    requests = (
        load.request("POST", f"{path}/otlp/v1/traces", body, headers | {"idempotency-key": f"{turn}-{index}"})
        for turn in count()
        for index, body in enumerate(bodies)
    )
    before, start, cpu = service.http.get(path).json()["events"], time.perf_counter(), sum(process.cpu_times()[:2])
    load.run(service.url, DURATION, (requests, CONNECTIONS))
    taken, used = learned_at(service, path) - start, sum(process.cpu_times()[:2]) - cpu
    spans = service.http.get(path).json()["events"] - before
    service.http.delete(path)
    return spans / taken, spans / used


def warm_up(service: Running, spans: Sequence[object]) -> None:
    """Have the service learn some spans and come to rest, so that no kernel is compiled while it is timed."""
    ingest_rates(service, [encoded(traces((RESOURCE, spans)), PROTOBUF)], {"content-type": PROTOBUF})
    come_to_rest(service)


def main() -> None:
    draw = random.Random(0)
    spans = [server_span(index, draw) for index in range(SPANS)]
    with running() as service:
        warm_up(service, spans[:8192])
        for whose, size in BATCHES.items():
            requests = [traces((RESOURCE, spans[at : at + size])) for at in range(0, SPANS, size)]
            bodies = [encoded(request, PROTOBUF) for request in requests]
            ways = {
                "protobuf": (bodies, {"content-type": PROTOBUF}),
                "gzipped": (list(map(gzip.compress, bodies)), {"content-type": PROTOBUF, "content-encoding": "gzip"}),
                "JSON": ([encoded(request, JSON) for request in requests[: 8192 // size]], {"content-type": JSON}),
            }
            print(f"{size:,} spans a request ({whose} default)")
            for way, (sent, headers) in ways.items():
                rounds = [(flattening_rate(bodies), *ingest_rates(service, sent, headers)) for _ in range(ROUNDS)]
                baseline, *rates = map(statistics.median, zip(*rounds, strict=True))
                for clock, rate in zip(("the clock", "CPU time"), rates, strict=True):
                    show_rate(f"  {way}, by {clock}", rate, "opentelemetry-proto", baseline, "spans/s")


if __name__ == "__main__":
    main()
