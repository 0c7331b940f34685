"""The posts that wait for a stream's writer, and how they are formed into the groups that share a commit."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import TypeAlias

from streamtar_service.config import MB
from streamtar_service.store.intake import Committed
from streamtar_service.store.posts import Post

# One commit takes at most so many posts and unread bytes, which bounds its memory and how long its first post waits.
MAX_GROUP, MAX_GROUP_BYTES = 128, 4 * MB
# The writer waits for senders for at most this share of its last commit's time, which is about what one more
# commit costs however little it holds, and for at most so many seconds.
LINGER_SHARE, MAX_LINGER = 0.5, 0.005

Waiting: TypeAlias = tuple[Post, asyncio.Future[Committed]]  # a post, and where its reply goes


class WaitingPosts:
    """One stream's posts in order of arrival. Only the event loop uses it."""

    def __init__(self) -> None:
        self._posts: deque[Waiting] = deque()
        self._unread = 0  # their bytes
        self._expected = 0  # while it lingers: how many posts end that
        self._gathered = asyncio.Event()

    def __len__(self) -> int:
        return len(self._posts)

    def add(self, post: Post) -> asyncio.Future[Committed]:
        """Queue a post, and return where its reply will go."""
        reply: asyncio.Future[Committed] = asyncio.get_running_loop().create_future()
        self._posts.append((post, reply))
        self._unread += post.unread
        if self._has_enough:
            self._gathered.set()
        return reply

    def take_group(self) -> list[Waiting]:
        """The first posts, as many as one commit takes."""
        group: list[Waiting] = []
        before = self._unread
        while self._posts and len(group) < MAX_GROUP and before - self._unread < MAX_GROUP_BYTES:
            group.append(self._posts.popleft())
            self._unread -= group[-1][0].unread
        return group

    async def linger(self, answered: list[Waiting], commit_seconds: float) -> None:
        """After a commit, give the senders of its small bodies a moment to post again. A lone sender never waits.

        A busy sender posts again as soon as it is answered. If the writer went on at once, such senders would fall
        into two groups that take turns, and each group would pay the whole fixed cost of a commit.
        """
        self._expected = min(len(self._posts) + sum(bool(post.unread) for post, _ in answered), MAX_GROUP)
        if self._expected < 2 or self._has_enough:
            return
        self._gathered.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(LINGER_SHARE * commit_seconds, MAX_LINGER)):
                await self._gathered.wait()

    @property
    def _has_enough(self) -> bool:
        return len(self._posts) >= self._expected or self._unread >= MAX_GROUP_BYTES
