"""What a request hands to a stream's intake, and how several of them become journal records."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.reports import together
from streamtar.core.settings import Settings
from streamtar.engine.reconfiguring import Reconfiguration
from streamtar.errors import InputError
from streamtar.reading import Limits, Reading, Tally
from streamtar_service.contract import Advance
from streamtar_service.store.records import Events
from streamtar_service.store.retries import Key


class GroupReader(Protocol):
    """Reads bodies of one format as one batch, as `read_small_bodies` does for JSON."""

    def __call__(
        self, bodies: Sequence[bytes], settings: Settings, *, arrival: float, limits: Limits
    ) -> tuple[Batch, list[Tally | InputError]]:
        """The events of all the bodies in order, and what became of each."""


class SmallBody(NamedTuple):
    """A body whose cost is mostly that of any body. It is read along with its neighbours, which share that cost."""

    content: bytes
    reader: GroupReader


class Parsed(NamedTuple):
    """A body that was read, or refused, before it was posted. The stream's `settings` may change while it waits."""

    reading: Reading | InputError
    settings: Settings


@dataclass(frozen=True, slots=True, eq=False)
class Post:
    """One request's events."""

    body: SmallBody | Parsed
    key: Key
    offsets: Mapping[str, Advance] = field(default_factory=dict)  # by source
    skipped: Mapping[str, int] = field(default_factory=dict)  # the rows that its sender left out, by cause

    @property
    def unread(self) -> int:
        """The bytes that its commit has yet to read."""
        return len(self.body.content) if isinstance(self.body, SmallBody) else 0


class Verdict(NamedTuple):
    """What reading made of one post, and the times of its events."""

    tally: Tally | InputError
    times: Floats


def read_posts(posts: Sequence[Post], settings: Settings, limits: Limits) -> tuple[list[Events], dict[Post, Verdict]]:
    """A record for each format's small bodies and one for each other post. The verdicts are in the events' order."""
    groups: dict[GroupReader | Post, list[Post]] = {}
    for post in posts:
        groups.setdefault(post.body.reader if isinstance(post.body, SmallBody) else post, []).append(post)
    records, verdicts = [], {}
    for group in groups.values():
        batch, tallies = _read([post.body for post in group], settings, limits)
        row, skipped = 0, Counter[str]()
        for post, tally in zip(group, tallies, strict=True):
            if isinstance(tally, InputError):
                verdicts[post] = Verdict(tally, batch.times[:0])
                # A shipper drops a refused batch without a word, so the stream must show the loss. A sender of offsets
                # must post again to move on, and reports the loss then.
                skipped.update({} if post.offsets else tally.skipped)
                continue
            whole = (
                replace(tally, causes=dict(Counter(tally.causes) + Counter(post.skipped))) if post.skipped else tally
            )
            verdicts[post] = Verdict(whole, batch.times[row : row + tally.accepted])
            row += tally.accepted
            skipped.update(whole.causes)
        if (taken := [tally for tally in tallies if isinstance(tally, Tally)]) or skipped:
            records.append(Events(batch, dict(skipped), retired=together(tally.retired for tally in taken)))
    return records, verdicts


def _read(
    bodies: Sequence[SmallBody | Parsed], settings: Settings, limits: Limits
) -> tuple[Batch, list[Tally | InputError]]:
    """The events of some small bodies of one format, or of one parsed body, under the stream's present settings."""
    if isinstance(first := bodies[0], SmallBody):
        contents = [body.content for body in bodies if isinstance(body, SmallBody)]
        return first.reader(contents, settings, arrival=time.time(), limits=limits)
    reading, read_with = first
    if isinstance(reading, InputError):
        return Batch.empty(len(settings.goals)), [reading]
    if read_with != settings:
        change, events = Reconfiguration(read_with, settings), reading.batch
        reading = replace(
            reading, batch=change.revision(events.columns).batch(events), retired=change.retired(reading.retired)
        )
    return reading.batch, [Tally.of(reading)]
