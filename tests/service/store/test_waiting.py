"""Which posts share a commit, and when the writer waits for more."""

import asyncio

import pytest

from streamtar.errors import InputError
from streamtar.reading import read_small_bodies
from streamtar_service.store import waiting
from streamtar_service.store.posts import Parsed, Post, SmallBody
from streamtar_service.store.retries import Key
from streamtar_service.store.waiting import MAX_GROUP, MAX_GROUP_BYTES, WaitingPosts

FOR_EVER = 3600  # seconds


def post(size):
    """A small body of that size. 0 stands for a large one, which was read before it was posted."""
    return Post(SmallBody(bytes(size), read_small_bodies) if size else Parsed(InputError(""), None), Key("", b""))


@pytest.mark.parametrize(
    ("sizes", "lengths"),
    [([1] * (MAX_GROUP + 2), [MAX_GROUP, 2]), ([MAX_GROUP_BYTES // 2, 0] * 3, [3, 3])],
)
def test_groups_are_bounded_and_keep_the_order(sizes, lengths):
    async def run():
        queue, posts = WaitingPosts(), list(map(post, sizes))
        added = [(one, queue.add(one)) for one in posts]
        groups = [queue.take_group() for _ in lengths]
        assert (list(map(len, groups)), len(queue)) == (lengths, 0)
        assert [one for group in groups for one in group] == added

    asyncio.run(run())


@pytest.mark.parametrize(
    ("answered", "queued", "awaited"),
    [
        ([1], [], []),  # a lone sender
        ([0, 0], [0], []),  # large bodies share little
        ([1, 1, 1], [], [1, 1, 1]),
        ([1, 1], [1, 1], [1, 1]),
        ([1, 1, 1], [1], [MAX_GROUP_BYTES]),
        ([1, 1, 1], [1] * (MAX_GROUP - 1), [1]),
    ],
)
def test_the_writer_lingers_until_its_senders_are_back_or_a_group_is_full(answered, queued, awaited, monkeypatch):
    async def run():
        queue = WaitingPosts()
        for size in answered:
            queue.add(post(size))
        group = queue.take_group()
        for size in queued:
            queue.add(post(size))
        lingering = asyncio.create_task(queue.linger(group, FOR_EVER))
        for size in awaited:
            await asyncio.sleep(0)
            assert not lingering.done()
            queue.add(post(size))
        await asyncio.sleep(0)
        assert lingering.done()

    monkeypatch.setattr(waiting, "MAX_LINGER", FOR_EVER)
    asyncio.run(run())


def test_senders_who_stay_away_hold_nobody_up_for_long():
    async def run():
        queue = WaitingPosts()
        queue.add(post(1))
        group = queue.take_group()
        last = post(1)
        queue.add(last)
        await queue.linger(group, FOR_EVER)
        assert [one for one, _ in queue.take_group()] == [last]

    asyncio.run(run())
