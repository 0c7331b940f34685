"""A service's streams, with the verbs of a learner."""

import json
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self, TypeVar
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from streamtar.answers.answer import Answer
from streamtar.answers.explanation import Explanation
from streamtar.answers.treatment import Treatment
from streamtar.core.columns import Batch
from streamtar.core.incidents import Incident
from streamtar.core.queries import ContrastQuery, ExamplesQuery, ExplainQuery, Query, RangesQuery, Span
from streamtar.core.reports import Contrast, Description, Drift, Example, Prediction, Range, WatchReport
from streamtar.core.series import Series, SeriesQuery
from streamtar.core.settings import Settings, SettingsChange
from streamtar.errors import LimitError, SettingsError, TooManyEventsError
from streamtar.learner import TreatmentLearner
from streamtar.reading import Problem, Reading, read_file, read_frame
from streamtar.reading.assembly import MAX_PROBLEMS
from streamtar_service.client.connection import Connection, ServiceError
from streamtar_service.client.wire import ARROW, to_arrow
from streamtar_service.contract import NAME, OFFSETS, SHARD_ID, SKIPPED, Accepted, Advance, Merged, StreamEntry

BATCH_SIZE = 20_000  # events in one request: enough that its fixed costs hardly count
MAX_BATCH_BYTES = 8 * 2**20  # wide events go in smaller batches, well under the service's default limit
STREAMS = "/v1/streams"

Report = TypeVar("Report")
_adapter = cache(TypeAdapter)


@dataclass(slots=True)
class Sent:
    """What became of some events. Those accepted are on the service's disk."""

    accepted: int = 0
    causes: Counter[str] = field(default_factory=Counter)  # the skipped rows, by cause
    problems: list[Problem] = field(default_factory=list)  # the first few of them

    @property
    def skipped(self) -> int:
        """How many rows were skipped, for any cause."""
        return self.causes.total()


class Client:
    """A connection to one service. Threads may share it.

    A call that gets no answer, or a transient refusal, is repeated until `retry_for` seconds after it began.
    """

    def __init__(self, url: str, token: str | None = None, *, timeout: float = 60, retry_for: float = 120) -> None:
        self._connection = Connection(url, token, timeout, retry_for)

    def create(self, name: str, goals: Any, **settings: Any) -> "RemoteStream":
        """Create a stream, or find it with the same settings. The keywords are the fields of `Settings`."""
        stream, wanted = self.stream(name), Settings.of(goals=goals, **settings)
        self._connection.call("PUT", stream.path, json=wanted.model_dump(mode="json"))
        stream.settings = wanted
        return stream

    def stream(self, name: str) -> "RemoteStream":
        """A handle on an existing stream. No call is made until it is used."""
        return RemoteStream(self._connection, name)

    def streams(self) -> list[StreamEntry]:
        """Every stream's name, number of events and settings, in order of name."""
        return _parse(list[StreamEntry], self._connection.call("GET", STREAMS))

    def close(self) -> None:
        """Close the connections. Leaving a `with` block does so too."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class RemoteStream:
    """One stream of a service. Its questions take the keywords of `TreatmentLearner`'s."""

    def __init__(self, connection: Connection, name: str) -> None:
        if not NAME.fullmatch(name):
            raise SettingsError(f"{name!r} is no stream's name, which matches {NAME.pattern}")
        self._connection, self.name, self.path = connection, name, f"{STREAMS}/{name}"

    @cached_property
    def settings(self) -> Settings:
        """The stream's settings, fetched at first use."""
        return _parse(StreamEntry, self._call("GET", "")).settings

    def reconfigure(
        self, ignore: Sequence[str] | None = None, types: Mapping[str, Literal["number", "category"]] | None = None
    ) -> Settings:
        """Replace `ignore`, `types` or both, and return the new settings. What is stored of an ignored field goes."""
        change = SettingsChange.of(ignore=ignore, types=types).model_dump(mode="json", exclude_none=True)
        self.settings = _parse(StreamEntry, self._call("PATCH", "", json=change)).settings
        return self.settings

    # Sending

    def send(self, events: Any, batch_size: int = BATCH_SIZE) -> Sent:
        """Send a dict, any iterable of dicts, or a pandas, polars or Arrow frame."""
        return self.send_readings(read_frame(_as_frame(events), self.settings, arrival=time.time()), batch_size)

    def send_file(
        self,
        source: str | os.PathLike[str] | BinaryIO,
        batch_size: int = BATCH_SIZE,
        on_progress: Callable[[int], None] | None = None,
    ) -> Sent:
        """Send a file of any size and format. `on_progress` gets the number of bytes read so far."""
        source = Path(source) if isinstance(source, str | os.PathLike) else source
        return self.send_readings(read_file(source, self.settings, on_progress=on_progress), batch_size)

    def send_readings(self, readings: Iterable[Reading], batch_size: int = BATCH_SIZE) -> Sent:
        """Send what `streamtar.reading` reads. An error midway gains a note of how far it got."""
        if batch_size < 1:
            raise SettingsError("batch_size is at least 1")
        sent, unreported = Sent(), Counter[str]()

        def post(events: Batch) -> None:
            skipped_there = -unreported.total()
            for reply in self._post("/events", events, batch_size, unreported):
                taken = _parse(Accepted, reply)
                sent.accepted += taken.accepted
                skipped_there += taken.skipped
            sent.causes += unreported + Counter({"the service skipped it": skipped_there})
            unreported.clear()

        try:
            for reading in readings:
                unreported.update(reading.causes)
                sent.problems = [*sent.problems, *reading.problems][:MAX_PROBLEMS]
                if len(reading.batch):  # input without a usable row is refused at its end, and must change nothing
                    post(reading.batch)
            if unreported:
                post(Batch.empty(len(self.settings.goals)))
        except BaseException as error:
            if sent.accepted:
                error.add_note(f"the service had accepted the first {sent.accepted:,} events")
            raise
        return sent

    def send_lines(self, ndjson: bytes, skipped: Mapping[str, int], offsets: Mapping[str, Advance]) -> Accepted:
        """Post NDJSON as it is, with the rows that were left out of it, and move the stream's `offsets` with it.

        If the stream is not at the offsets' starts, nothing changes, and the error's code is `offset_conflict`.
        """
        headers = {"Content-Type": "application/x-ndjson", OFFSETS: json.dumps(offsets, separators=(",", ":"))}
        headers |= {SKIPPED: json.dumps(skipped)} if skipped else {}
        return _parse(Accepted, self._call("POST", "/events", headers=headers, content=ndjson or b"[]"))

    def offsets(self) -> dict[str, int]:
        """For each source that `send_lines` has named, the offset to read next."""
        return _parse(dict[str, int], self._call("GET", "/offsets"))

    def _post(self, path: str, events: Batch, size: int, skipped: Mapping[str, int] | None = None) -> Iterator[bytes]:
        """Post events in batches and yield each reply. A batch that is refused as too large is halved."""
        size, done = max(1, min(size, len(events) * MAX_BATCH_BYTES // max(events.nbytes, 1))), 0
        while done < len(events) or skipped:
            part = events.take(slice(done, done + size))
            headers = {"Content-Type": ARROW} | ({SKIPPED: json.dumps(skipped)} if skipped else {})
            try:
                yield self._call("POST", path, headers=headers, content=to_arrow(part, self.settings))
                done, skipped = done + size, None
            except ServiceError as error:
                if len(part) <= 1 or not (
                    error.status == 413 or error.code in (TooManyEventsError.code, LimitError.code)
                ):
                    raise
                size = len(part) // 2

    # Asking

    def treatments(self, **query: Any) -> Answer:
        """The top treatments. The keywords are the fields of `Query`, as in `toward="worst", top=5`."""
        return _parse(Answer, self._ask("/treatments", Query.of(**query)))

    def ranges(self, **query: Any) -> list[Range]:
        """The outcomes in each range of each attribute. The keywords are the fields of `RangesQuery`."""
        return _parse(list[Range], self._ask("/ranges", RangesQuery.of(**query)))

    def contrast(self, **query: Any) -> Contrast:
        """What sets a later window apart from an earlier one. The keywords are the fields of `ContrastQuery`."""
        return _parse(Contrast, self._ask("/contrast", ContrastQuery.of(**query)))

    def explain(self, **query: Any) -> Explanation:
        """What got worse in a window than it was before. The keywords are the fields of `ExplainQuery`."""
        return _parse(Explanation, self._ask("/explain", ExplainQuery.of(**query)))

    def examples(self, given: str | Treatment | None = None, **query: Any) -> list[Example]:
        """Kept events that meet conditions, or a treatment. The keywords are the fields of `ExamplesQuery`.

        It needs the write token.
        """
        return _parse(list[Example], self._ask("/examples", ExamplesQuery.behind(given, **query)))

    def series(self, **query: Any) -> Series:
        """The outcome in equal steps of time, or of events. The keywords are the fields of `SeriesQuery`."""
        return _parse(Series, self._ask("/series", SeriesQuery.of(**query)))

    def predict(self, events: Any) -> list[Prediction]:
        """A prediction for each event, in order. It takes what `send` takes, needs no goals, and learns nothing."""
        readings = read_frame(_as_frame(events), self.settings, arrival=0, goals_required=False)
        replies = (reply for reading in readings for reply in self._post("/predict", reading.batch, BATCH_SIZE))
        return [prediction for reply in replies for prediction in _parse(list[Prediction], reply)]

    def describe(self) -> Description:
        """The counts of learned and skipped events, and how each field has been read."""
        return _parse(Description, self._call("GET", ""))

    def drifts(self) -> list[Drift]:
        """The detected changes in the outcome, or in what drives it."""
        return _parse(list[Drift], self._call("GET", "/drifts"))

    def incidents(self) -> list[Incident]:
        """The problems that the service has noticed by itself, newest first."""
        return _parse(list[Incident], self._call("GET", "/incidents"))

    # Watching

    def watches(self) -> list[WatchReport]:
        """Every pinned treatment, with its verdict so far."""
        return _parse(list[WatchReport], self._call("GET", "/watches"))

    def watch(self, treatment: str | Treatment, toward: Literal["best", "worst"] | None = None) -> WatchReport:
        """Pin a treatment, or its text, and count every later event against it. Pinning it again changes nothing.

        By default it is expected to lead to the side on which it was found, and to `best` if it is a text.
        """
        text, side = (treatment, "best") if isinstance(treatment, str) else (treatment.text, treatment.toward)
        pin = {"text": text, "toward": toward or side}
        return _parse(WatchReport, self._call("POST", "/watches", json=pin))

    def unwatch(self, watch_id: str) -> bool:
        """Unpin a treatment by its watch's id, and return whether there was such a watch."""
        return self._remove("/watches/" + quote(watch_id or "?", safe="").replace(".", "%2E"))

    # Merging and removing

    def export(self) -> TreatmentLearner:
        """The all-time summary, as a learner of one's own."""
        return TreatmentLearner.from_bytes(self._call("GET", "/summary"))

    def merge(self, other: TreatmentLearner) -> Merged:
        """Add all that a learner has learned. The same summary counts once, and one that repeats events is refused."""
        return self._send_summary("POST", "/summary", other)

    def put_shard(self, shard: str, other: TreatmentLearner) -> Merged:
        """As `merge`, but in place of the last summary that was put under the id `shard`."""
        return self._send_summary("PUT", _shard_path(shard), other)

    def remove_shard(self, shard: str) -> bool:
        """Remove the shard of that id with its events, and return whether there was one."""
        return self._remove(_shard_path(shard))

    def shards(self) -> dict[str, int]:
        """Each shard's id, and how many events it holds."""
        return _parse(dict[str, int], self._call("GET", "/shards"))

    def delete(self) -> bool:
        """Delete the stream and all its files, and return whether there was such a stream."""
        return self._remove("")

    def _send_summary(self, method: str, path: str, other: TreatmentLearner) -> Merged:
        summary, headers = other.to_bytes(history=False), {"Content-Type": "application/octet-stream"}
        return _parse(Merged, self._call(method, path, headers=headers, content=summary))

    def _remove(self, path: str) -> bool:
        try:
            self._call("DELETE", path)
        except ServiceError as error:
            if error.status != 404:
                raise
            return False
        return True

    def _ask(self, path: str, query: Span) -> bytes:
        given = query.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)
        return self._call("GET", path, params=given)

    def _call(self, method: str, path: str, **request: Any) -> bytes:
        return self._connection.call(method, self.path + path, **request)


def _shard_path(shard: str) -> str:
    if not SHARD_ID.fullmatch(shard):
        raise SettingsError(f"{shard!r} is no shard's id, which matches {SHARD_ID.pattern}")
    return f"/shards/{shard}"


def _as_frame(events: Any) -> Any:
    return [events] if isinstance(events, dict) else events


def _parse(kind: type[Report], reply: bytes) -> Report:
    try:
        report: Report = _adapter(kind).validate_json(reply)  # type: ignore[arg-type]
    except ValidationError:
        raise ServiceError("the reply is not one that streamtar gives; check the URL") from None
    return report
