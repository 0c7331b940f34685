"""The calls that create, describe and delete streams."""

from dataclasses import dataclass, fields

from starlette.responses import Response

from streamtar import View
from streamtar.core.reports import Description
from streamtar.core.settings import Settings
from streamtar_service.api.access import Right
from streamtar_service.api.call import Call
from streamtar_service.api.questions import answer, question
from streamtar_service.api.replies import JSON, reply
from streamtar_service.api.routing import STREAM, Content, Route, Routes
from streamtar_service.contract import StreamEntry
from streamtar_service.errors import ConflictError
from streamtar_service.store.stream import OpenStream

routes = Routes()


@dataclass(frozen=True, slots=True)
class StreamDescription(Description):
    """A stream, and what it has seen."""

    name: str
    settings: Settings


ENTRY = (Content(JSON, StreamEntry),)
EXAMPLE = {"goals": {"arr_delay": "min"}, "ignore": ["dep_delay"], "types": {"flight": "category"}}


@routes.add(Route("GET", "/v1/streams", Right.READ, gives={200: (Content(JSON, list[StreamEntry]),)}))
async def list_streams(call: Call) -> Response:
    """Every stream, in order of name."""
    return reply([_entry(stream) for _, stream in sorted(call.service.store.streams.items())])


@routes.add(
    Route("PUT", STREAM, Right.WRITE, takes=(Content(JSON, Settings, EXAMPLE),), gives={200: ENTRY, 201: ENTRY})
)
async def create_stream(call: Call) -> Response:
    """Create a stream. The same settings again change nothing, and others are a conflict."""
    settings = await call.document(Settings)
    stream, created = await call.service.store.ensure(call.name, settings)
    if differing := [name for name, value in settings if value != getattr(stream.settings, name)]:
        raise ConflictError(f"stream {stream.name!r} exists, and differs in {', '.join(differing)}")
    return reply(_entry(stream), 201 if created else 200)


@routes.add(question("", StreamDescription))
async def describe_stream(call: Call) -> Response:
    """A stream's settings, its counts, and how each field has been read."""
    stream = call.stream

    def describe(view: View) -> StreamDescription:
        seen = view.describe()
        parts = {part.name: getattr(seen, part.name) for part in fields(seen)}
        return StreamDescription(name=stream.name, settings=stream.settings, **parts)

    return await answer(call, describe)


@routes.add(Route("DELETE", STREAM, Right.WRITE, gives={204: ()}))
async def delete_stream(call: Call) -> Response:
    """Delete a stream and all its files."""
    await call.service.store.delete(call.name)
    return Response(status_code=204)


def _entry(stream: OpenStream) -> StreamEntry:
    return StreamEntry(stream.name, stream.events, stream.settings)
