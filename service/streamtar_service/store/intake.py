"""Decides which posts a stream takes, so that each counts once, and journals those that wait with one sync."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from streamtar.errors import InputError, LimitError, StreamtarError
from streamtar.reading import Tally
from streamtar_service.config import Config
from streamtar_service.contract import Advance
from streamtar_service.errors import OffsetConflictError, StoreError
from streamtar_service.store.journal import Receipt
from streamtar_service.store.posts import Post, read_posts
from streamtar_service.store.retries import Retries
from streamtar_service.store.writer import Writer, limits_of

MAX_SOURCES = 10_000  # offsets that a stream keeps; far more than a topic has partitions


class Committed(NamedTuple):
    """A post that is on disk. A `duplicate` came without a key, repeated a recent one, and has that one's total."""

    tally: Tally
    total_events: int
    duplicate: bool = False


class Intake:
    """Takes posts through a stream's `Writer`, on that writer's turn."""

    def __init__(self, writer: Writer, config: Config) -> None:
        self.skipped = self.duplicates = 0  # rows and batches, since the service started
        self._writer, self._limits = writer, limits_of(config)
        self._retries = Retries(config, writer.settings)

    def commit(self, posts: Sequence[Post]) -> list[Committed | Exception]:
        """Each post's reply or error. They share one sync, but for those whose fate depends on an earlier one's."""
        self._writer.follower.wait_for_room()
        outcomes: dict[Post, Committed | Exception] = {}
        waiting = {post: self._name(post) for post in posts}
        while waiting:
            now = _independent(waiting)
            outcomes |= self._commit_isolating_faults(now)
            waiting = {post: name for post, name in waiting.items() if post not in now}
            # Posts without a key waited for their twin. If it left no receipt, neither will they: all of them count.
            twins = {name for post, name in waiting.items() if name and not post.key.text} & {*now.values()}
            with suppress(StoreError):  # which must not fail those that are on disk
                forgotten = twins - self._writer.journal.receipts(twins).keys()
                waiting = {post: "" if name in forgotten else name for post, name in waiting.items()}
        return [outcomes[post] for post in posts]

    def _name(self, post: Post) -> str:
        """That of the receipt which the post may leave. Offsets tell a retry better than its bytes do."""
        return post.key.text if post.offsets else self._retries.name(post.key)

    def _commit_isolating_faults(self, names: Mapping[Post, str]) -> Mapping[Post, Committed | Exception]:
        """Commit posts together, but let no fault of one fail its neighbours."""
        try:
            return self._commit_together(names)
        except Exception as error:
            if len(names) == 1 or isinstance(error, StoreError):
                return dict.fromkeys(names, error)
        return {post: self._commit_isolating_faults({post: name})[post] for post, name in names.items()}

    def _commit_together(self, names: Mapping[Post, str]) -> dict[Post, Committed | Exception]:
        known = self._writer.journal.receipts({*names.values()} - {""})
        outcomes: dict[Post, Committed | Exception] = {}
        retries, new = {}, []
        for post, name in names.items():
            try:
                post.key.check(known.get(name))
                if name in known:
                    retries[post] = known[name]
                else:
                    self._check_offsets(post.offsets)
                    new.append(post)
            except StreamtarError as refusal:
                outcomes[post] = refusal
        return outcomes | self._repeat(retries) | self._append(new)

    def _check_offsets(self, offsets: Mapping[str, Advance]) -> None:
        reached = self._writer.journal.offsets
        for source, advance in offsets.items():
            if advance.start != reached.get(source):
                place = f"at offset {reached[source]}" if source in reached else "without an offset"
                raise OffsetConflictError(f"the batch does not follow on: the stream is {place} in {source!r}")
        if len(reached) + sum(source not in reached for source in offsets) > MAX_SOURCES:
            raise LimitError(f"a stream keeps the offsets of at most {MAX_SOURCES:,} sources", maximum=MAX_SOURCES)

    def _repeat(self, firsts: Mapping[Post, Receipt]) -> dict[Post, Committed | Exception]:
        """The first replies to retries. The same bytes have the same problems, so a receipt stores none."""
        outcomes: dict[Post, Committed | Exception] = {}
        for post, (tally, _) in read_posts(list(firsts), self._writer.settings, self._limits)[1].items():
            if isinstance(tally, InputError):
                outcomes[post] = tally
            else:
                outcomes[post] = Committed(tally, firsts[post].total_events, duplicate=not post.key.text)
                self.duplicates += not post.key.text
        return outcomes

    def _append(self, posts: Sequence[Post]) -> dict[Post, Committed | Exception]:
        """Journal new posts. One that is refused leaves no receipt, and moves no offset."""
        records, verdicts = read_posts(posts, self._writer.settings, self._limits)
        outcomes: dict[Post, Committed | Exception] = {}
        offsets: dict[str, int] = {}
        total, receipts = self._writer.events, []
        for post, (tally, times) in verdicts.items():
            if isinstance(tally, InputError):
                outcomes[post] = tally
                continue
            total += round(tally.events)
            outcomes[post] = Committed(tally, total)
            receipts += self._retries.receipts(post.key, total, None if post.offsets else times)
            offsets |= {source: advance.end for source, advance in post.offsets.items()}
        if records:
            self._writer.append_events(records, receipts, offsets)
            self.skipped += sum(sum(record.skipped.values()) for record in records)
        return outcomes


def _independent(waiting: Mapping[Post, str]) -> dict[Post, str]:
    """The posts that can share a commit: the first under each receipt's name, and only one with offsets."""
    chosen, names, has_offsets = {}, set(), False
    for post, name in waiting.items():
        if name not in names and not (post.offsets and has_offsets):
            chosen[post] = name
            names |= {name} - {""}
            has_offsets |= bool(post.offsets)
    return chosen
