"""`streamtar consume` as a real process, between librdkafka's mock cluster and a real service."""

import itertools
import json
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from streamtar_service.client import Client
from streamtar_service.client.kafka import KafkaFeed
from tests.service.cli.support import PATIENCE, started, stop
from tests.service.mock_kafka import PARTITIONS, QUICK, MockKafka
from tests.service.running import Running
from tests.service.samples import create, get


@pytest.fixture(scope="module")
def kafka():
    return MockKafka()


def _consumer(kafka, service, name, *flags, **options):
    url = f"{service.url}/v1/streams/{name}"
    return started(
        "consume", name, "--brokers", kafka.address, "--to", url, "--minimize", "latency", *QUICK, *flags, **options
    )


def _messages(count, tag="a"):
    return [json.dumps({"tag": tag, "latency": index}).encode() for index in range(count)]


def _until(condition, check=lambda: None):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        check()
        assert time.monotonic() < deadline
        time.sleep(0.05)


def _consumed(service, name):
    reply = service.http.get(f"/v1/streams/{name}/offsets")
    return sum(reply.json().values()) if reply.is_success else 0


def _tags(service, name):
    ranges = get(service.http, f"/v1/streams/{name}/ranges", attributes="tag")
    return Counter({found["condition"]["values"][0]: found["count"] for found in ranges})


def test_a_bad_message_is_a_counted_skip_and_costs_no_other(kafka, service, name):
    good = [b'{\r\n  "tag": "a",\n  "latency": 1\n}\n', b'{"tag": "a", "latency": 2, "ratio": NaN}']
    not_objects = [b'{"tag": "cut', b"plain text", b"[1]", b'{"latency": 1}{"latency": 2}', b"\0\0\0\0\1\xff", b" "]
    unusable = [b'{"tag": "no goal"}', b'{"latency": "slow"}', b'{"a":' * 50 + b"1" + b"}" * 50]
    values = [*_messages(300), *good, *not_objects, None, b"", *unusable, *_messages(300)]
    kafka.produce(name, values)
    with _consumer(kafka, service, name) as consumer:
        _until(lambda: _consumed(service, name) == len(values))
        kafka.produce(name, [b'{"tag": "a batch with no usable event"}'])
        _until(lambda: _consumed(service, name) == len(values) + 1)
        consumer.send_signal(signal.SIGTERM)
        said, told = consumer.communicate()
    assert (consumer.returncode, said) == (0, f"Sent 602 events to the stream {name}, and skipped 12 messages\n")
    assert told.count("Skipping messages: the message is not a JSON object") == 1
    described = get(service.http, f"/v1/streams/{name}")
    assert (described["events"], described["skipped"]) == (602, 12)


def test_each_message_counts_once_through_kills_of_either_side_and_rebalances(kafka, tmp_path, name):
    produced, done, alive = Counter(), threading.Event(), []
    log, deadline = tmp_path / "consumers.log", time.monotonic() + PATIENCE

    def join():
        # Not to a pipe: nothing reads it meanwhile, and a full one would block the consumer.
        errors = stack.enter_context(log.open("a"))
        alive.append(stack.enter_context(_consumer(kafka, service, name, stderr=errors)))
        return alive[-1]

    def check():
        """Fail as soon as waiting is hopeless, and say why. All the waits share one deadline."""
        assert [consumer.poll() for consumer in alive] == [None] * len(alive), log.read_text()
        assert done.is_set() or not producing.done(), producing.exception()
        assert time.monotonic() < deadline, log.read_text()

    def produce():
        for batch in itertools.takewhile(lambda _: not done.wait(0.02), range(10_000)):
            kafka.produce(name, _messages(20, tag := f"t{batch % 40}"))  # so that a loss and a double cannot cancel
            produced[tag] += 20

    def progress():
        target = produced.total() + 100
        _until(lambda: _consumed(service, name) >= target, check)

    with Running(tmp_path / "data", journal_mb=1) as service, ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        stack.callback(done.set)
        service.settings["port"] = service.http.base_url.port
        kafka.produce(name, [None])
        producing, first = pool.submit(produce), join()
        progress()
        service.kill()
        service.start()
        second = join()
        progress()
        first.send_signal(signal.SIGSTOP)  # it loses its partitions without knowing, and later posts what it held
        progress()
        first.send_signal(signal.SIGCONT)
        progress()
        alive.remove(second)
        second.kill()
        progress()
        done.set()
        producing.result(PATIENCE)
        _until(lambda: _consumed(service, name) == produced.total() + 1, check)
        assert stop(first)[0] == 0
        assert _tags(service, name) == produced


def test_rival_groups_and_a_service_that_refuses_some_messages_still_count_each_once(kafka, tmp_path, name):
    too_wide = json.dumps({"latency": 1} | {f"f{index}": 1 for index in range(300)}).encode()
    kafka.produce(name, [*_messages(1000, "a"), too_wide, *_messages(1000, "b")])
    with (
        Running(tmp_path / "data", max_cells=250, max_rows=40) as service,
        Client(service.url) as client,
        ThreadPoolExecutor(2) as pool,
        ExitStack() as stack,
    ):
        create(service.http, name)
        feeds = [
            KafkaFeed(
                client.stream(name),
                [name],
                {"bootstrap.servers": kafka.address, "group.id": name + group},
                batch_size=90,
            )
            for group in "ab"
        ]
        for feed in feeds:
            stack.callback(pool.submit(feed.run).result)
            stack.callback(feed.stop)
        _until(lambda: _consumed(service, name) == 2001)
        stack.close()
        assert _tags(service, name) == {"a": 1000, "b": 1000}
        assert sum(feed.accepted for feed in feeds) == 2000
        assert sum(feed.skipped for feed in feeds) == client.stream(name).describe().skipped == 1


def test_a_topic_that_is_shorter_than_what_was_read_stops_it(kafka, service, name):
    path, offsets = create(service.http, name), {f"main/{name}/{at}": [None, 1000] for at in range(PARTITIONS)}
    service.http.post(f"{path}/events", json=[], headers={"Streamtar-Offsets": json.dumps(offsets)}).raise_for_status()
    kafka.produce(name, _messages(8))
    with _consumer(kafka, service, name, "--source", "main") as consumer:
        assert "up to offset 1000, which Kafka no longer has" in consumer.communicate()[1]
    assert (consumer.returncode, get(service.http, path)["events"]) == (1, 0)


def test_mistakes_are_one_line(kafka, service, name, cli, tmp_path):
    command = f"consume topic --to {service.url}/v1/streams/{name}"
    (tmp_path / "kafka.properties").write_text(f"# a comment\n\nbootstrap.servers = {kafka.address}\nno.such = 1\n")
    assert "--brokers" in cli(command, status=2).err
    assert "name a goal" in cli(command, "--properties kafka.properties", status=2).err
    assert "secret" not in cli(command, "-X secret", status=2).err
    assert "no.such" in cli(command, "--minimize ms --properties kafka.properties", status=1).err
    assert "cannot be changed" in cli(command, f"--brokers {kafka.address} -X auto.offset.reset=latest", status=1).err
