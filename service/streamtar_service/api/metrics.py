"""Prometheus metrics. A label is a live stream's name, a watch's id or a fixed word, never a caller's text."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from streamtar_service.api.admission import Admission
from streamtar_service.api.answers import AnswerCache
from streamtar_service.incidents import Alerting
from streamtar_service.store.directory import Store

LATENCY_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 30)  # seconds, from a cached poll to a large upload
# The metrics of each stream: their kind, the attribute of `OpenStream` that holds them, and their help text.
BY_STREAM = [
    (CounterMetricFamily, "events", "Events accepted or merged."),
    (CounterMetricFamily, "skipped", "Rows skipped since the service started."),
    (CounterMetricFamily, "duplicates", "Batches without a key that were taken for repeats since the service started."),
    (CounterMetricFamily, "commits", "Groups of posts handled since the service started."),
    (CounterMetricFamily, "snapshots", "Snapshots written since the service started."),
    (CounterMetricFamily, "wakes", "Times that it was read back from disk since the service started."),
    (GaugeMetricFamily, "awake", "1 if it is in memory, and 0 if it rests on disk."),
    (GaugeMetricFamily, "unsaved_bytes", "What a restart would replay, as journal_mb counts it."),
    (GaugeMetricFamily, "failed", "1 if learning has failed and the service needs a restart."),
]


class Metrics(Collector):
    """The service's metrics, in a `registry` of their own."""

    def __init__(self, store: Store, admission: Admission, answers: AnswerCache, alerting: Alerting) -> None:
        self._store, self._admission, self._answers, self._alerting = store, admission, answers, alerting
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(namespace="streamtar", registry=self.registry)
        self._requests = Counter("streamtar_requests", "Calls answered.", ["route", "status"], registry=self.registry)
        self._seconds = Histogram(
            "streamtar_request_seconds", "Time to answer.", ["route"], buckets=LATENCY_BUCKETS, registry=self.registry
        )

    def observe(self, route: str, status: int, seconds: float) -> None:
        """Count one answered call, and the time that it took."""
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        """Read the current figures of the service and its streams. Prometheus' client calls this at each scrape."""
        streams = list(self._store.streams.values())
        yield GaugeMetricFamily("streamtar_streams", "Streams that exist.", len(streams))
        yield GaugeMetricFamily("streamtar_in_flight_bytes", "Bytes held for calls.", self._admission.bytes)
        yield CounterMetricFamily("streamtar_searches", "Answers worked out anew.", self._answers.searches)
        yield GaugeMetricFamily("streamtar_memory_budget_bytes", "The budget.", self._store.residents.memory.limit)
        damaged = self._store.damaged
        yield GaugeMetricFamily("streamtar_damaged_streams", "Streams whose files cannot be read.", len(damaged))
        named = GaugeMetricFamily("streamtar_stream_damaged", "1 for each of them.", labels=["stream"])
        for name in damaged:
            named.add_metric([name], 1)
        yield named
        for kind, figure, meaning in BY_STREAM:
            family = kind(f"streamtar_stream_{figure}", meaning, labels=["stream"])
            for stream in streams:
                family.add_metric([stream.name], getattr(stream, figure))
            yield family
        yield from self._of_incidents()
        yield from self._of_deliveries()

    def _of_incidents(self) -> Iterator[Metric]:
        checker = self._alerting.checker
        yield CounterMetricFamily("streamtar_check_seconds", "Time spent checking for incidents.", checker.seconds)
        yield CounterMetricFamily("streamtar_check_failures", "Checks that met a fault.", checker.failures)
        incidents = GaugeMetricFamily("streamtar_stream_incidents", "Incidents listed.", labels=["stream", "state"])
        verdicts = GaugeMetricFamily(
            "streamtar_watch_verdict", "1 for each watch's verdict.", labels=["stream", "watch", "verdict"]
        )
        for stream, ledger in self._alerting.ledgers.known():
            resolved = sum(problem.end is not None for problem in ledger.detector.problems)
            incidents.add_metric([stream.name, "open"], len(ledger.detector.problems) - resolved)
            incidents.add_metric([stream.name, "resolved"], resolved)
            for watch, verdict in ledger.verdicts.items():
                verdicts.add_metric([stream.name, watch, verdict], 1)
        yield from (incidents, verdicts)

    def _of_deliveries(self) -> Iterator[Metric]:
        attempts = CounterMetricFamily("streamtar_deliveries", "Attempts to deliver.", labels=["receiver", "result"])
        owed = GaugeMetricFamily("streamtar_deliveries_owed", "Notices that wait.", labels=["receiver"])
        for courier in self._alerting.couriers:
            owed.add_metric([courier.receiver.name], courier.owed)
            for result, count in courier.attempts.items():
                attempts.add_metric([courier.receiver.name, result], count)
        yield from (attempts, owed)
