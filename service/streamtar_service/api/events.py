"""The calls that carry events or summaries. They read their own bodies, which FastAPI would take for JSON."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any

from fastapi import Depends, Header
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.datastructures import QueryParams
from starlette.responses import Response

from streamtar import TreatmentLearner
from streamtar.core.aims import goals_agree, parse_goals
from streamtar.core.columns import Batch
from streamtar.core.reports import Prediction
from streamtar.core.settings import Settings
from streamtar.errors import InputError, LimitError
from streamtar.reading import Reading, TooLargeError, read_body
from streamtar.storage import codec
from streamtar.storage.export import export
from streamtar_service.api.call import Call
from streamtar_service.api.dependencies import READ_TOKEN, WRITE_TOKEN, CurrentCall, IdempotencyKey, from_url
from streamtar_service.api.polling import stream_router
from streamtar_service.api.replies import JSON, example, reply
from streamtar_service.api.routing import Handler, ServiceRoute
from streamtar_service.config import MB
from streamtar_service.contract import OFFSETS, SKIPPED, Accepted, Advance, Merged, to_json
from streamtar_service.errors import ConflictError, NotFoundError
from streamtar_service.store.stream import OpenStream
from streamtar_service.store.writer import Key, Post

router = stream_router()

# A JSON body up to this size costs less than a trip to a thread, so the writer parses it along with others that wait.
MAX_SMALL_BODY = 32 * 1024
PLAIN_JSON = {"", JSON, f"{JSON};charset=utf-8", "application/x-ndjson", "application/x-www-form-urlencoded"}
MAX_CACHED_URLS = 512  # a shipper posts to one URL for ever, and `max_streams` defaults to 500
MAX_KEY_LENGTH = 255  # keys are stored, so they are bounded; a UUID takes 36
GZIP_MAGIC, GZIP_HEADER_SIZE = b"\x1f\x8b", 10  # RFC 1952
DIGEST_SIZE = 16  # the bytes of a body's SHA-256 that are stored with its key
USUAL_INFLATION = 20  # of a compressed body, to judge the memory that it will need; logs shrink about so much
# A summary, as sent and once inflated. It is no setting, so that every service takes what any other has exported.
MAX_SUMMARY_BYTES = 512 * MB
# The Streamtar-Skipped header: counts by cause, bounded since they are stored.
CAUSES = TypeAdapter(dict[Annotated[str, Field(max_length=1024)], Annotated[int, Field(ge=1, le=2**32, strict=True)]])
# The Streamtar-Offsets header. A Kafka topic's name has up to 249 characters, and SQLite's integers have 64 bits.
Offset = Annotated[int, Field(ge=0, lt=2**63, strict=True)]
ADVANCES = TypeAdapter(dict[Annotated[str, Field(min_length=1, max_length=512)], tuple[Offset | None, Offset]])

BYTES = "application/octet-stream"
TEXT, BINARY = {"type": "string"}, {"type": "string", "format": "binary"}
EVENT_BODIES = {
    JSON: {
        "schema": TypeAdapter(list[dict[str, Any]] | dict[str, Any]).json_schema(),
        "example": [{"hour": 7, "carrier": "DL", "arr_delay": -12}],
    },
    "application/x-ndjson": {
        "schema": TEXT,
        "example": '{"hour": 7, "arr_delay": -12}\n{"hour": 19, "arr_delay": 48}\n',
    },
    "text/csv": {"schema": TEXT, "example": "hour,carrier,arr_delay\n7,DL,-12\n19,EV,48\n"},
    "text/tab-separated-values": {"schema": TEXT},
    "application/vnd.apache.arrow.stream": {"schema": BINARY},
    "application/vnd.apache.parquet": {"schema": BINARY},
}
TAKES_EVENTS = {"requestBody": {"required": True, "content": EVENT_BODIES}}
SUMMARY_BODY = {"content": {BYTES: {"schema": BINARY}}}


class UrlGoals(BaseModel):
    """Goals in a URL, which create the stream if it is absent. The fields are keywords of `parse_goals`."""

    minimize: tuple[str, ...] = Field((), description="A field that is better when lower.")
    maximize: tuple[str, ...] = Field((), description="A field that is better when higher.")
    best: tuple[str, ...] = Field((), description="A field and its best value, as FIELD=VALUE.")
    avoid: tuple[str, ...] = Field((), description="A condition that should be rare, such as: status >= 500.")
    seek: tuple[str, ...] = Field((), description="A condition that should be common, such as: plan = paid.")


class EventsRoute(ServiceRoute):
    """The raw route of `post_events`, whose dependencies only describe it in OpenAPI.

    Resolving them would about double the CPU time of a single-event post (see docs/http.md).
    """

    async def respond(self, call: Call, handler: Handler) -> Response:
        """Call the endpoint directly."""
        return await post_events(call)


async def _event_headers(
    idempotency_key: IdempotencyKey = "",
    skipped: Annotated[
        str, Header(alias=SKIPPED, description="Rows that the sender left out, as a JSON object of counts by cause.")
    ] = "",
    offsets: Annotated[
        str,
        Header(
            alias=OFFSETS, description="The offsets that the batch moves, as a JSON object of [from, to] by source."
        ),
    ] = "",
) -> None:
    """Lists in OpenAPI the headers that `post_events` reads."""


async def post_events(call: CurrentCall) -> Response:
    """Learn a batch of events, gzipped or not. Bad rows are skipped and reported; the rest is on disk."""
    wanted = _settings_in_url(call.request["route"].checked_parameters, call.request["query_string"])
    store = call.service.store
    if not wanted and call.name not in store:
        raise NotFoundError(f"there is no stream {call.name!r}; create it with PUT, or add ?minimize=FIELD")
    body = await call.body()
    key = await key_of(call.headers.get("idempotency-key"), body)
    skipped, offsets = _skipped_by_sender(call), _offsets(call)
    reading, settings = None, wanted
    if wanted and call.name not in store:
        reading = await read_events(call, body, wanted)  # first, since a refused body must create nothing
        stream, created = await store.ensure(call.name, wanted)
        reading = reading if created else None  # another call was quicker, and its settings may differ
    else:
        stream = call.stream
    if wanted:
        _check_goals(stream, wanted)
    if reading is None and (skipped or offsets or not _is_small_json(call, body)):
        try:
            reading = await read_events(call, body, settings := stream.settings)
        except InputError as error:
            # A shipper drops a refused batch without a word, so the stream must show the loss. A sender of offsets
            # must post again to move on, and reports the loss then.
            if error.skipped and not offsets:
                await stream.post(Post(Reading(Batch.empty(len(stream.settings.goals)), dict(error.skipped)), None))
            raise
    if reading and skipped:
        reading = replace(reading, causes=dict(Counter(reading.causes) + Counter(skipped)))
    return reply(await stream.post(Post(reading or body, key, offsets, settings)))


router.add_api_route(
    "/events",
    post_events,
    methods=["POST"],
    route_class_override=EventsRoute,
    dependencies=[WRITE_TOKEN, from_url(UrlGoals), Depends(_event_headers)],
    response_model=Accepted,
    responses=example({"accepted": 2, "skipped": 0, "problems": [], "total_events": 2, "duplicate": False}),
    openapi_extra=TAKES_EVENTS,
)


@router.get("/offsets", dependencies=[READ_TOKEN], responses=example({"main/checkout/0": 41999}))
async def list_offsets(call: CurrentCall) -> dict[str, int]:
    """For each source that a post has named, such as a Kafka partition, the offset to read next."""
    return dict(call.stream.offsets)


@router.post("/predict", dependencies=[READ_TOKEN], response_model=list[Prediction], openapi_extra=TAKES_EVENTS)
async def predict(call: CurrentCall) -> Response:
    """Naive Bayes' answer for each event, in order. The events need no goals, and are not learned."""
    stream = call.stream
    reading = await read_events(call, await call.body(), stream.settings, goals_required=False)
    if reading.problems:  # skipping a row would pair every later answer with the wrong event
        raise InputError(f"row {reading.problems[0].row}: {reading.problems[0].cause}")
    async with call.share.turn_to_search():
        view = await stream.view()
        return await asyncio.to_thread(lambda: reply(view.predict(reading.batch)))


@router.get("/summary", dependencies=[WRITE_TOKEN], response_class=Response, responses={200: SUMMARY_BODY})
async def export_summary(call: CurrentCall) -> Response:
    """The all-time summary as bytes. It holds the sample of raw events."""
    stream = call.stream
    async with call.share.turn_to_search():
        summary = await asyncio.to_thread(export, await stream.view())
    if _summary_size(summary) > MAX_SUMMARY_BYTES:
        raise LimitError(
            f"the summary is past the {MAX_SUMMARY_BYTES:,} bytes that a service restores; use streamtar backup",
            maximum=MAX_SUMMARY_BYTES,
        )
    saved_as = {"Content-Disposition": f'attachment; filename="{stream.name}.streamtar"'}
    return Response(summary, headers=saved_as, media_type=BYTES)


@router.post(
    "/summary",
    dependencies=[WRITE_TOKEN],
    responses=example({"merged": 20000, "total_events": 60000}),
    openapi_extra={"requestBody": {"required": True, **SUMMARY_BODY}},
)
async def merge_summary(call: CurrentCall, idempotency_key: IdempotencyKey = "") -> Merged:
    """Merge in an exported summary. The same bytes count once, and others that repeat events are refused."""
    stream = call.stream
    summary, other = await receive_summary(call, stream)
    return await stream.merge(summary, other, await key_of(idempotency_key, summary))


async def receive_summary(call: Call, stream: OpenStream) -> tuple[bytes, TreatmentLearner]:
    """A call's body, and the learner that it holds, whose settings suit the stream."""
    summary = await call.receive(MAX_SUMMARY_BYTES, "for a summary")
    if not summary:
        raise InputError("the body is empty")
    if (size := _summary_size(summary)) > MAX_SUMMARY_BYTES:
        raise TooLargeError(f"the summary inflates past the limit of {MAX_SUMMARY_BYTES:,} bytes")
    return summary, await call.share.parse(lambda: _read_summary(summary, stream.settings), size)


@lru_cache(MAX_CACHED_URLS)
def _settings_in_url(check: Callable[[bytes], QueryParams], query_string: bytes) -> Settings | None:
    """The settings of a stream with the URL's goals, if it names any."""
    given = check(query_string)
    goals = parse_goals(**{name: given.getlist(name) for name in given})  # type: ignore[arg-type]
    return Settings.of(goals=goals) if goals else None


async def read_events(call: Call, body: bytes, settings: Settings, goals_required: bool = True) -> Reading:
    """Parse a call's body in a thread."""
    reading = await call.share.parse(
        lambda: read_body(
            body,
            settings,
            content_type=call.headers.get("content-type"),
            content_encoding=call.headers.get("content-encoding"),
            arrival=time.time(),
            limits=call.service.limits,
            goals_required=goals_required,
        ),
        inflated_size(call, body),
    )
    call.hold(max(0, reading.batch.nbytes - len(body)))  # a compressed body has grown
    return reading


def inflated_size(call: Call, body: bytes) -> int:
    """About how many bytes a body of events will have once it is decompressed."""
    is_compressed = "content-encoding" in call.headers or body.startswith(GZIP_MAGIC)
    return min(len(body) * (USUAL_INFLATION if is_compressed else 1), call.service.limits.max_bytes)


def _summary_size(summary: bytes) -> int:
    """Its bytes as they are, or once inflated if that is more."""
    has_header = summary.startswith(codec.MAGIC) and len(summary) >= codec.HEADER.size
    return max(len(summary), codec.HEADER.unpack_from(summary)[-1] if has_header else 0)


def _read_summary(summary: bytes, settings: Settings) -> TreatmentLearner:
    other = TreatmentLearner.from_bytes(summary)
    TreatmentLearner.from_settings(settings).merge(other)  # a trial run, since a journalled merge must not fail
    return other


def _is_small_json(call: Call, body: bytes) -> bool:
    return (
        len(body) <= MAX_SMALL_BODY
        and body.startswith((b"{", b"[{"))
        and "content-encoding" not in call.headers
        and call.headers.get("content-type", "").lower().replace(" ", "") in PLAIN_JSON
    )


async def key_of(text: str | None, body: bytes) -> Key:
    """What tells a retry, for any `Post`: the Idempotency-Key if there is one, and the body's digest."""
    text = text or ""
    if len(text) > 2 and text[0] == text[-1] == '"':  # as the IETF's draft spells a key
        text = text[1:-1]
    if len(text) > MAX_KEY_LENGTH:
        raise InputError(f"an Idempotency-Key has at most {MAX_KEY_LENGTH} characters")
    # A gzip header holds the time of compression, which a retry may change.
    content = memoryview(body)[GZIP_HEADER_SIZE:] if body.startswith(GZIP_MAGIC) else body
    is_small = len(body) <= MAX_SMALL_BODY
    digest = hashlib.sha256(content) if is_small else await asyncio.to_thread(hashlib.sha256, content)
    return Key(text, digest.digest()[:DIGEST_SIZE])


def _offsets(call: Call) -> dict[str, Advance]:
    text = call.headers.get(OFFSETS.lower())
    try:
        return {source: Advance(*ends) for source, ends in ADVANCES.validate_json(text).items()} if text else {}
    except ValidationError:
        raise InputError(f'{OFFSETS} gives offsets by source, as in {{"checkout/0": [100, 250]}}') from None


def _skipped_by_sender(call: Call) -> dict[str, int]:
    text = call.headers.get(SKIPPED.lower())
    try:
        return CAUSES.validate_json(text) if text else {}
    except ValidationError:
        raise InputError(f'{SKIPPED} counts rows by cause, as in {{"no latency": 3}}') from None


def _check_goals(stream: OpenStream, wanted: Settings) -> None:
    if not goals_agree(wanted.goals, stream.settings.goals, compare_bounds=False):  # a URL cannot spell bounds
        goals = to_json(stream.settings.goals).decode()
        raise ConflictError(f"stream {stream.name!r} exists with other goals: {goals}", fields=["goals"])
