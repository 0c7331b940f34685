"""The calls that carry events or summaries."""

import asyncio
import hashlib
import time
from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.responses import Response

from streamtar import TreatmentLearner
from streamtar.core.goals import Goal
from streamtar.core.reports import Prediction
from streamtar.core.settings import Settings
from streamtar.errors import InputError, QueryError
from streamtar.reading import Reading, TooLargeError, read_body
from streamtar.storage import codec
from streamtar.storage.export import export
from streamtar_service.api.access import Right
from streamtar_service.api.call import Call
from streamtar_service.api.replies import JSON, reply, to_json
from streamtar_service.api.routing import STREAM, Content, Route, Routes
from streamtar_service.contract import SKIPPED, Accepted, Merged
from streamtar_service.errors import ConflictError, NotFoundError
from streamtar_service.store.stream import OpenStream
from streamtar_service.store.writer import Key, Post

routes = Routes()

SMALL = 32 * 1024  # a JSON body up to this size is parsed along with those that wait beside it
PLAIN_JSON = {"", JSON, f"{JSON};charset=utf-8", "application/x-ndjson", "application/x-www-form-urlencoded"}
MAX_KEY = 255
CAUSES = TypeAdapter(dict[Annotated[str, Field(max_length=1024)], Annotated[int, Field(ge=1, le=2**32, strict=True)]])
BYTES = "application/octet-stream"
EVENT_BODIES = (
    Content(JSON, list[dict[str, Any]] | dict[str, Any], [{"hour": 7, "carrier": "DL", "arr_delay": -12}]),
    Content("application/x-ndjson", example='{"hour": 7, "arr_delay": -12}\n{"hour": 19, "arr_delay": 48}\n'),
    Content("text/csv", example="hour,carrier,arr_delay\n7,DL,-12\n19,EV,48\n"),
    Content("text/tab-separated-values"),
    Content("application/vnd.apache.arrow.stream", bytes),
    Content("application/vnd.apache.parquet", bytes),
)


class Aims(BaseModel):
    """Goals in a URL, which create the stream if it is absent."""

    minimize: tuple[str, ...] = Field((), description="A field that is better when lower.")
    maximize: tuple[str, ...] = Field((), description="A field that is better when higher.")
    best: tuple[str, ...] = Field((), description="A field and its best value, as FIELD=VALUE.")

    def settings(self) -> Settings | None:
        goals: list[tuple[str, object]] = [(name, "min") for name in self.minimize]
        goals += [(name, "max") for name in self.maximize]
        for name, _, value in (text.partition("=") for text in self.best):
            if not value:
                raise QueryError("best: write FIELD=VALUE, as in best=status=ok")
            goals.append((name, {"best": value}))
        if len(dict(goals)) < len(goals):
            raise QueryError("a field is named in two goals")
        return Settings.of(goals=dict(goals)) if goals else None


@routes.add(
    Route(
        "POST",
        f"{STREAM}/events",
        Right.WRITE,
        (Aims,),
        ("Idempotency-Key", SKIPPED),
        takes=EVENT_BODIES,
        gives={200: (Content(JSON, Accepted, {"accepted": 2, "skipped": 0, "problems": [], "total_events": 2}),)},
    )
)
async def post_events(call: Call) -> Response:
    """Learn a batch of events, gzipped or not. Bad rows are skipped and reported; the rest is on disk."""
    aims = call.query(Aims).settings() if call.request["query_string"] else None
    store = call.service.store
    if not aims and call.name not in store.streams:
        raise NotFoundError(f"there is no stream {call.name!r}; create it with PUT, or add ?minimize=FIELD")
    body = await call.body()
    key, skipped = await _key(call, body), _skipped_by_sender(call)
    reading = None
    if aims and call.name not in store.streams:
        reading = await _read(call, body, aims)  # first, since a refused body must create nothing
        stream, created = await store.ensure(call.name, aims)
        reading = reading if created else None
    else:
        stream = call.stream
    if aims:
        _check_goals(stream, aims)
    if reading is None and (skipped or not _is_small_json(call, body)):
        reading = await _read(call, body, stream.settings)
    if reading and skipped:
        reading = replace(reading, causes=dict(Counter(reading.causes) + Counter(skipped)))
    return reply(await stream.post(Post(reading or body, key)))


@routes.add(
    Route(
        "POST",
        f"{STREAM}/predict",
        Right.READ,
        takes=EVENT_BODIES,
        gives={200: (Content(JSON, list[Prediction]),)},
    )
)
async def predict(call: Call) -> Response:
    """Naive Bayes' answer for each event, in order. The events need no goals, and are not learned."""
    stream = call.stream
    reading = await _read(call, await call.body(), stream.settings, goals_required=False)
    if reading.problems:  # skipping a row would pair every later answer with the wrong event
        raise InputError(f"row {reading.problems[0].row}: {reading.problems[0].cause}")
    async with call.share.turn_to_search():
        view = await stream.view()
        return Response(await asyncio.to_thread(lambda: to_json(view.predict(reading.batch))), media_type=JSON)


@routes.add(Route("GET", f"{STREAM}/summary", Right.WRITE, gives={200: (Content(BYTES, bytes),)}))
async def export_summary(call: Call) -> Response:
    """The all-time summary as bytes. It holds the sample of raw events, so it needs the write token."""
    stream = call.stream
    async with call.share.turn_to_search():
        summary = await asyncio.to_thread(export, await stream.view())
    saved_as = {"Content-Disposition": f'attachment; filename="{stream.name}.streamtar"'}
    return Response(summary, headers=saved_as, media_type=BYTES)


@routes.add(
    Route(
        "POST",
        f"{STREAM}/summary",
        Right.WRITE,
        headers=("Idempotency-Key",),
        takes=(Content(BYTES, bytes),),
        gives={200: (Content(JSON, Merged, {"merged": 20000, "total_events": 60000}),)},
    )
)
async def merge_summary(call: Call) -> Response:
    """Merge in an exported summary. The same bytes count once, however often they are sent."""
    stream, summary = call.stream, await call.body()
    other = await call.share.parse(lambda: _read_summary(summary, stream.settings, call.service.limits.max_bytes))
    return reply(await stream.merge(summary, other, await _key(call, summary)))


async def _read(call: Call, body: bytes, settings: Settings, goals_required: bool = True) -> Reading:
    reading = await call.share.parse(
        lambda: read_body(
            body,
            settings,
            content_type=call.headers.get("content-type"),
            content_encoding=call.headers.get("content-encoding"),
            arrival=time.time(),
            limits=call.service.limits,
            goals_required=goals_required,
        )
    )
    call.hold(max(0, reading.batch.nbytes - len(body)))  # a compressed body has grown
    return reading


def _read_summary(summary: bytes, settings: Settings, max_bytes: int) -> TreatmentLearner:
    if summary.startswith(codec.MAGIC) and len(summary) >= codec.HEADER.size:
        *_, inflated = codec.HEADER.unpack_from(summary)
        if inflated > max_bytes:
            raise TooLargeError(f"the summary inflates past the limit of {max_bytes:,} bytes (max_body_mb)")
    other = TreatmentLearner.from_bytes(summary)
    TreatmentLearner.from_settings(settings).merge(other)  # a rehearsal: what is journalled must not fail
    return other


def _is_small_json(call: Call, body: bytes) -> bool:
    return (
        len(body) <= SMALL
        and body.startswith((b"{", b"[{"))
        and "content-encoding" not in call.headers
        and call.headers.get("content-type", "").lower().replace(" ", "") in PLAIN_JSON
    )


async def _key(call: Call, body: bytes) -> Key | None:
    text = call.headers.get("idempotency-key")
    if not text:
        return None
    if len(text) > MAX_KEY:
        raise InputError(f"an Idempotency-Key has at most {MAX_KEY} characters")
    # A gzip header holds the time of compression, which a retry may change.
    content = memoryview(body)[10:] if body.startswith(b"\x1f\x8b") else body
    digest = hashlib.sha256(content) if len(body) <= SMALL else await asyncio.to_thread(hashlib.sha256, content)
    return Key(text, digest.digest()[:16])


def _skipped_by_sender(call: Call) -> dict[str, int]:
    text = call.headers.get(SKIPPED.lower())
    try:
        return CAUSES.validate_json(text) if text else {}
    except ValidationError:
        raise InputError(f'{SKIPPED} counts rows by cause, as in {{"no latency": 3}}') from None


def _check_goals(stream: OpenStream, aims: Settings) -> None:
    def gist(goals: dict[str, Goal]) -> object:  # a URL can spell neither bounds nor a value's type
        return {name: (goal.direction, goal.labels) for name, goal in goals.items()}

    if gist(aims.goals) != gist(stream.settings.goals):
        goals = to_json(stream.settings.goals).decode()
        raise ConflictError(f"stream {stream.name!r} exists with other goals: {goals}")
