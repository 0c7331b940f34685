"""The calls that carry events. They read their own bodies, which FastAPI would take for JSON."""

import asyncio
import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Annotated, Any

from fastapi import Depends, Header
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.datastructures import QueryParams
from starlette.responses import Response

from streamtar.core.aims import goals_agree, parse_goals
from streamtar.core.reports import Prediction
from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import Reading, read_body, read_small_bodies
from streamtar_service.api.call import Call
from streamtar_service.api.dependencies import IDEMPOTENCY_KEY, READ_TOKEN, WRITE_TOKEN, CurrentCall, from_url
from streamtar_service.api.polling import stream_router
from streamtar_service.api.posting import inflated_size, key_of, parsed, read_in_thread
from streamtar_service.api.replies import JSON, example, reply
from streamtar_service.api.routing import Handler, ServiceRoute
from streamtar_service.contract import OFFSETS, SKIPPED, Accepted, Advance, to_json
from streamtar_service.errors import ConflictError, NotFoundError
from streamtar_service.store.posts import Parsed, Post, SmallBody
from streamtar_service.store.stream import OpenStream

router = stream_router()

# A JSON body up to this size costs less than a trip to a thread, so it is read along with others that wait.
MAX_SMALL_BODY = 32 * 1024
PLAIN_JSON = {"", JSON, f"{JSON};charset=utf-8", "application/x-ndjson", "application/x-www-form-urlencoded"}
MAX_CACHED_URLS = 512  # a shipper posts to one URL for ever, and `max_streams` defaults to 500
# The Streamtar-Skipped header: counts by cause, bounded since they are stored.
CAUSES = TypeAdapter(dict[Annotated[str, Field(max_length=1024)], Annotated[int, Field(ge=1, le=2**32, strict=True)]])
# The Streamtar-Offsets header. A Kafka topic's name has up to 249 characters, and SQLite's integers have 64 bits.
Offset = Annotated[int, Field(ge=0, lt=2**63, strict=True)]
ADVANCES = TypeAdapter(dict[Annotated[str, Field(min_length=1, max_length=512)], tuple[Offset | None, Offset]])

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
    is_timed = call.name not in store or bool(call.stream.settings.time_field)
    key = await key_of(call.idempotency_key, body, is_timed)
    skipped, offsets = _skipped_by_sender(call), _offsets(call)
    events: Parsed | SmallBody | None = None
    if wanted and call.name not in store:
        reading = await read_events(call, body, wanted)  # first, since a refused body must create nothing
        stream, created = await store.ensure(call.name, wanted)
        events = Parsed(reading, wanted) if created else None  # another call was quicker, and its settings may differ
    else:
        stream = call.stream
    if wanted:
        _check_goals(stream, wanted)
    if not events and _is_small_json(call, body):
        events = SmallBody(body, read_small_bodies)
    events = events or await parsed(partial(read_events, call, body), stream.settings)
    tally, total_events, duplicate = await stream.post(Post(events, key, offsets, skipped))
    return reply(Accepted(tally.accepted, tally.skipped, tally.problems, total_events, duplicate, tally.retired))


router.add_api_route(
    "/events",
    post_events,
    methods=["POST"],
    route_class_override=EventsRoute,
    dependencies=[WRITE_TOKEN, from_url(UrlGoals), IDEMPOTENCY_KEY, Depends(_event_headers)],
    response_model=Accepted,
    responses=example(
        {"accepted": 2, "skipped": 0, "problems": [], "total_events": 2, "duplicate": False, "retired": None}
    ),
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


@lru_cache(MAX_CACHED_URLS)
def _settings_in_url(check: Callable[[bytes], QueryParams], query_string: bytes) -> Settings | None:
    """The settings of a stream with the URL's goals, if it names any."""
    given = check(query_string)
    goals = parse_goals(**{name: given.getlist(name) for name in given})  # type: ignore[arg-type]
    return Settings.of(goals=goals) if goals else None


async def read_events(call: Call, body: bytes, settings: Settings, goals_required: bool = True) -> Reading:
    """Parse a call's body in a thread."""
    return await read_in_thread(
        call,
        body,
        inflated_size(call, body),
        lambda: read_body(
            body,
            settings,
            content_type=call.headers.get("content-type"),
            content_encoding=call.headers.get("content-encoding"),
            arrival=time.time(),
            limits=call.service.limits,
            goals_required=goals_required,
        ),
    )


def _is_small_json(call: Call, body: bytes) -> bool:
    return (
        len(body) <= MAX_SMALL_BODY
        and body.startswith((b"{", b"[{"))
        and "content-encoding" not in call.headers
        and call.headers.get("content-type", "").lower().replace(" ", "") in PLAIN_JSON
    )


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
