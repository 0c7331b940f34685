"""librdkafka's mock cluster, which speaks Kafka's protocol on loopback, for tests and benchmarks."""

from confluent_kafka import Producer

PARTITIONS = 4  # of each topic that the mock creates; each keeps only its latest 5 MB
# The mock waits out most of a session at every rebalance, but needs one longer than its first wait of 3 seconds.
QUICK = ["-X", "session.timeout.ms=4000", "-X", "heartbeat.interval.ms=200"]


class MockKafka:
    """A cluster that lives as long as this object."""

    def __init__(self) -> None:
        self._producer = Producer({"test.mock.num.brokers": 1, "log_level": 3})
        [broker] = self._producer.list_topics(timeout=30).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def produce(self, topic: str, values: list[bytes | None]) -> None:
        """Deal the values out over the topic's partitions."""
        for index, value in enumerate(values):
            self._producer.produce(topic, value, partition=index % PARTITIONS)
        assert self._producer.flush(60) == 0
