"""`streamtar consume`."""

import logging
import signal
from argparse import Namespace
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

from streamtar.errors import SettingsError
from streamtar_service.cli import remote
from streamtar_service.cli.parser import UsageError
from streamtar_service.cli.terminal import tell, write

MAX_BATCH_SIZE = 1_000_000  # confluent-kafka's own limit


def consume(given: Namespace) -> None:
    """`streamtar consume`: feed Kafka topics to a stream, until SIGINT or SIGTERM."""
    if not find_spec("confluent_kafka"):
        raise SettingsError("consuming needs confluent-kafka: pip install 'streamtar[kafka]'")
    from streamtar_service.client.kafka import KafkaFeed

    if not 1 <= given.batch_size <= MAX_BATCH_SIZE:
        raise UsageError(f"--batch-size is between 1 and {MAX_BATCH_SIZE}")
    properties, told = _properties(given), set[str]()

    def tell_new(causes: Counter[str]) -> None:
        for cause in causes.keys() - told:
            tell(f"Skipping messages: {cause}")
        told.update(causes)

    logging.basicConfig(format="%(message)s")  # for librdkafka's reports of lost brokers and the like
    with remote.created(given.to, given) as stream:
        properties.setdefault("group.id", f"streamtar-{stream.name}")
        feed = KafkaFeed(
            stream, given.topics, properties, source=given.source, batch_size=given.batch_size, on_skip=tell_new
        )

        def stop(number: int, _: object) -> None:
            feed.stop()
            signal.signal(number, signal.SIG_DFL)  # a second one ends it at once, which is as safe

        previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            feed.run()
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
    write(f"Sent {feed.accepted:,} events to the stream {stream.name}, and skipped {feed.skipped:,} messages")


def _properties(given: Namespace) -> dict[str, str]:
    """librdkafka's properties: those of the file, then of -X, then of the flags of their own."""
    lines = Path(given.properties).read_text().splitlines() if given.properties else []
    properties = {}
    for line in (*lines, *given.property):
        name, equals, value = map(str.strip, line.partition("="))
        if name and not name.startswith("#"):
            if not equals:  # the line is not quoted, since it may be a password
                raise UsageError("a Kafka property is written NAME=VALUE")
            properties[name] = value
    flags = {"bootstrap.servers": given.brokers, "group.id": given.group}
    properties |= {name: value for name, value in flags.items() if value}
    if not properties.get("bootstrap.servers"):
        raise UsageError("name the brokers: --brokers HOST:PORT")
    return properties
