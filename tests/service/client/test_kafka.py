"""A batch's account of its partitions, against a walk through its messages."""

import random

from confluent_kafka import Message

from streamtar_service.client.kafka import MessageBatch
from streamtar_service.client.messages import EMPTY, NOT_AN_OBJECT

LINES = {b'{"a":\n1}': b'{"a": 1}', b'{"a": NaN}': b'{"a": NaN}', b'{"a":': NOT_AN_OBJECT, None: EMPTY}


def test_any_part_of_a_batch_knows_each_partitions_first_and_last_offset():
    draw, batch = random.Random(0), MessageBatch()
    messages = [
        Message(topic=draw.choice("aab"), partition=draw.randrange(2), offset=3 * at, value=draw.choice(list(LINES)))
        for at in range(40)
    ]
    for start in range(0, 40, 7):
        batch.extend(messages[start : start + 7])
    assert batch.lines == [LINES[message.value()] for message in messages]
    for start in range(40):
        for stop in range(start, 41):
            offsets = {}
            for message in messages[start:stop]:
                offsets.setdefault((message.topic(), message.partition()), []).append(message.offset())
            assert batch.ranges(slice(start, stop)) == {place: (own[0], own[-1]) for place, own in offsets.items()}
