"""Feeds a stream from Kafka topics, so that each message counts once.

The stream, not Kafka, keeps each partition's offset, in the same commit as the events. A batch says from which offsets
it goes on, and the service refuses it if they are no longer the stream's. So it does not matter who dies when, nor that
two consumers hold one partition during a rebalance: the one that is refused goes on from the stream's offsets.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import groupby
from operator import countOf
from typing import Any, TypeAlias

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition

from streamtar.errors import SettingsError, StreamtarError
from streamtar_service.client.connection import ServiceError
from streamtar_service.client.messages import Line, MessageSender, as_lines
from streamtar_service.client.streams import BATCH_SIZE, MAX_BATCH_BYTES, RemoteStream
from streamtar_service.contract import Advance
from streamtar_service.errors import OffsetConflictError, log

MAX_WAIT = 0.25  # seconds for which messages wait for a batch to fill
MAX_TAKEN = 500  # messages from librdkafka at once; with 700 alive, Python's garbage collector starts to visit them
CONNECT_SECONDS = 15  # a broker that is absent from the start is a mistake, not an outage
DEFAULT_PROPERTIES = {
    "client.id": "streamtar",
    "fetch.queue.backoff.ms": "10",  # librdkafka would idle for a second whenever its queue has been full
}
# Counting once depends on these.
FIXED_PROPERTIES = {
    "enable.auto.commit": "false",
    "enable.partition.eof": "false",
    "auto.offset.reset": "earliest",
    "group.protocol": "classic",
    "partition.assignment.strategy": "roundrobin",  # an eager one, so that all partitions can be assigned afresh
}
# Errors that no retry mends.
REFUSALS = {KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED}

Partition: TypeAlias = tuple[str, int]  # a topic, and a partition's number in it


class BrokerError(StreamtarError):
    """Kafka cannot be reached, refuses the consumer, or no longer has the messages that the stream has read."""


@dataclass(slots=True)
class MessageBatch:
    """What a post needs of some messages, in the order in which they were read."""

    lines: list[Line] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    runs: list[tuple[Partition, int, int]] = field(default_factory=list)  # where one partition's start and end
    bytes: int = 0

    def extend(self, messages: list[Message]) -> None:
        """Add messages. They come in long runs from one partition, so only those are noted."""
        places: Any = zip(map(Message.topic, messages), map(Message.partition, messages), strict=True)
        start = len(self.lines)
        for place, run in groupby(places):
            self.runs.append((place, start, start := start + countOf(run, place)))
        values = list(map(Message.value, messages))
        self.lines += as_lines(values)
        self.offsets += map(Message.offset, messages)  # type: ignore[arg-type]
        self.bytes += sum(map(len, filter(None, values)))

    def ranges(self, part: slice) -> dict[Partition, tuple[int, int]]:
        """Each partition's first and last offset in a part of the messages."""
        found: dict[Partition, tuple[int, int]] = {}
        for place, start, end in self.runs:
            if offsets := self.offsets[max(start, part.start) : min(end, part.stop)]:
                found[place] = found.get(place, offsets)[0], offsets[-1]
        return found


class KafkaFeed:
    """One member of a consumer group. `run` feeds its share of the topics' partitions to a stream.

    `properties` are librdkafka's, and must include `bootstrap.servers` and `group.id`. `source` begins the names under
    which the stream keeps the offsets; by default it is the cluster's id. `on_skip` gets each batch's skips, by cause.
    """

    def __init__(
        self,
        stream: RemoteStream,
        topics: Sequence[str],
        properties: Mapping[str, str],
        *,
        source: str | None = None,
        batch_size: int = BATCH_SIZE,
        on_skip: Callable[[Counter[str]], None] = lambda _: None,
    ) -> None:
        if fixed := [name for name, value in FIXED_PROPERTIES.items() if properties.get(name, value) != value]:
            raise SettingsError(f"{', '.join(fixed)} cannot be changed, since counting each message once depends on it")
        self.accepted = self.skipped = 0
        self._stream, self._sender, self._on_skip = stream, MessageSender(stream), on_skip
        self._topics, self._properties, self._source = list(topics), dict(properties), source
        self._max_batch = batch_size
        self._message_bytes = 1  # the mean of the latest batch
        self._assigned: list[Partition] = []
        self._offsets: dict[str, int] = {}  # as the stream has them, once the batch in flight is taken
        self._must_rewind = self._stopping = False

    def stop(self) -> None:
        """Make `run` return once the batch in flight is taken. Any thread or signal handler may call this."""
        self._stopping = True

    def run(self) -> None:
        """Consume until `stop`. Raises `BrokerError` or `ServiceError` for a lasting failure of either side."""
        options: dict[str, Any] = DEFAULT_PROPERTIES | self._properties | FIXED_PROPERTIES
        options["logger"] = logging.getLogger("streamtar.kafka")
        try:
            with closing(Consumer(options)) as consumer, ThreadPoolExecutor(1, "streamtar-send") as sending:
                self._subscribe(consumer)
                self._feed(consumer, sending)
        except KafkaException as error:
            raise BrokerError(f"Kafka: {error.args[0].str()}") from None

    def _subscribe(self, consumer: Consumer) -> None:
        for topic in self._topics:
            cluster = consumer.list_topics(topic, CONNECT_SECONDS)
            if error := cluster.topics[topic].error:
                raise BrokerError(f"cannot read the topic {topic!r}: {error.str()}")
            self._source = self._source or cluster.cluster_id or "kafka"
        consumer.subscribe(self._topics, on_assign=self._on_assign, on_revoke=self._on_revoke)

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.assign([])  # where to start is known only once the batch in flight has its reply
        self._assigned, self._must_rewind = [(one.topic, one.partition) for one in partitions], True

    def _on_revoke(self, _: Consumer, __: list[TopicPartition]) -> None:
        self._assigned, self._must_rewind = [], True

    def _feed(self, consumer: Consumer, sending: ThreadPoolExecutor) -> None:
        """Read and check each batch while the one before it is being posted."""
        in_flight = None
        while not self._stopping:
            batch = self._read(consumer)
            self._settle(consumer, in_flight)
            in_flight = None
            if self._must_rewind:
                self._rewind(consumer)  # which reads those messages again, if they are still this member's
            elif batch.lines:
                in_flight = sending.submit(self._send, batch)
        self._settle(consumer, in_flight)

    def _read(self, consumer: Consumer) -> MessageBatch:
        """The next messages, until they fill a batch or have waited long enough."""
        batch, deadline = MessageBatch(), time.monotonic() + MAX_WAIT
        while (wait := deadline - time.monotonic()) > 0:
            room = min(self._max_batch - len(batch.lines), (MAX_BATCH_BYTES - batch.bytes) // self._message_bytes)
            if batch.lines and room <= 0:
                break
            batch.extend(_without_errors(consumer.consume(max(1, min(room, MAX_TAKEN)), wait)))
            self._message_bytes = max(1, batch.bytes // len(batch.lines)) if batch.lines else self._message_bytes
        return batch

    def _send(self, batch: MessageBatch) -> dict[Partition, int]:
        """Post messages, and return each partition's last offset among them."""

        def advances(part: slice) -> dict[str, Advance]:
            names = {self._name(place): last for place, (_, last) in batch.ranges(part).items()}
            return {name: Advance(self._offsets.get(name), last + 1) for name, last in names.items()}

        ranges = batch.ranges(slice(0, len(batch.lines)))
        for partition, (first, _) in ranges.items():
            if first < (reached := self._offsets.get(self._name(partition), 0)):
                raise BrokerError(
                    f"the stream has read {self._name(partition)} up to offset {reached}, which Kafka no longer has. "
                    "If the topic was made anew, give a new --source to read it from its start"
                )
        for taken in self._sender.send(batch.lines, advances):
            self._offsets |= {name: advance.end for name, advance in taken.offsets.items()}
            self.accepted += taken.accepted
            self.skipped += taken.causes.total()
            if taken.causes:
                self._on_skip(taken.causes)
        return {place: last for place, (_, last) in ranges.items()}

    def _settle(self, consumer: Consumer, in_flight: Future[dict[Partition, int]] | None) -> None:
        """Wait for the reply to the batch in flight."""
        try:
            lasts = in_flight.result() if in_flight else {}
        except ServiceError as error:
            if error.code != OffsetConflictError.code:
                raise
            self._must_rewind = True
            return
        if lasts and not self._must_rewind:
            with suppress(KafkaException):  # the group's offsets are only for tools that show its lag
                consumer.commit(offsets=[TopicPartition(*place, last + 1) for place, last in lasts.items()])

    def _rewind(self, consumer: Consumer) -> None:
        """Go on from the offsets that the stream has."""
        self._must_rewind = False
        if self._assigned:
            self._offsets = self._stream.offsets()
            starts = {place: self._offsets.get(self._name(place), OFFSET_BEGINNING) for place in self._assigned}
            consumer.assign([TopicPartition(*place, start) for place, start in starts.items()])

    def _name(self, partition: Partition) -> str:
        return f"{self._source}/{partition[0]}/{partition[1]}"


def _without_errors(messages: list[Message]) -> list[Message]:
    """Kafka's errors come among the messages. librdkafka retries after any that is not fatal."""
    errors: list[KafkaError] = list(filter(None, map(Message.error, messages)))
    for error in errors:
        if error.fatal() or error.code() in REFUSALS:
            raise KafkaException(error)
        log.warning("Kafka: %s", error.str())
    return [message for message in messages if not message.error()] if errors else messages
