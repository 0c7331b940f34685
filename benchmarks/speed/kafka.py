"""`streamtar consume` beside posting the same bytes as NDJSON: python -m benchmarks.speed.kafka

The broker is librdkafka's mock cluster, in this process. It shares the cores with the consumer and the service.
"""

import statistics
import time
from uuid import uuid4

from benchmarks.speed.data import flights, ndjson
from benchmarks.speed.service import BATCH, learned_at, new_stream, running
from benchmarks.speed.timing import show_rate
from tests.service.cli.support import started
from tests.service.mock_kafka import MockKafka
from tests.service.running import Running
from tests.service.samples import NDJSON

REPEATS = 3
COPIES = 3  # of the flights, so that a run lasts seconds
PER_TOPIC = 40_000  # messages; the mock drops what is past 5 MB in a partition
POLL_SECONDS = 0.05  # each look at the offsets takes time from the same cores


def posting_rate(service: Running, lines: list[bytes]) -> float:
    """Events a second, a batch at a time, until every one is on disk and learned."""
    path = new_stream(service)
    bodies = [b"\n".join(lines[start : start + BATCH]) for start in range(0, len(lines), BATCH)]
    start = time.perf_counter()
    for body in bodies:
        service.http.post(f"{path}/events", content=body, headers=NDJSON).raise_for_status()
    taken = learned_at(service, path) - start
    return service.http.get(path).json()["events"] / taken


def consuming_rate(service: Running, kafka: MockKafka, topics: list[str], messages: int) -> float:
    """The same, from the consumer's first batch on. Before that it starts and joins its group."""
    path = new_stream(service)

    def wait_for(count: int) -> int:
        while (reached := sum(service.http.get(f"{path}/offsets").json().values())) < count:
            assert consumer.poll() is None, consumer.stderr.read()
            time.sleep(POLL_SECONDS)
        return reached

    with started("consume", *topics, "--brokers", kafka.address, "--to", service.url + path) as consumer:
        early, start = wait_for(1), time.perf_counter()
        wait_for(messages)
        taken, described = learned_at(service, path) - start, service.http.get(path).json()
        assert described["events"] + described["skipped"] == messages
        return (described["events"] - early) / taken


def consuming() -> None:
    lines, kafka, topics = ndjson(flights()).splitlines() * COPIES, MockKafka(), []
    for start in range(0, len(lines), PER_TOPIC):
        topics.append(uuid4().hex)
        kafka.produce(topics[-1], lines[start : start + PER_TOPIC])
    with running() as service:
        posting_rate(service, lines[: 2 * BATCH])  # to warm up
        rates = [
            (consuming_rate(service, kafka, topics, len(lines)), posting_rate(service, lines)) for _ in range(REPEATS)
        ]
    consumed, posted = map(statistics.median, zip(*rates, strict=True))
    show_rate("streamtar consume, flights", consumed, "posting NDJSON", posted)


if __name__ == "__main__":
    consuming()
