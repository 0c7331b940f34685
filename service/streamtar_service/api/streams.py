"""The calls that list, create, describe, change and delete streams."""

from dataclasses import dataclass, fields

from fastapi import APIRouter, Response

from streamtar import View
from streamtar.core.reports import Description
from streamtar.core.settings import Settings, SettingsChange
from streamtar_service.api.dependencies import READ_TOKEN, WRITE_TOKEN, CurrentCall
from streamtar_service.api.polling import answer, question, stream_router
from streamtar_service.api.replies import body_example
from streamtar_service.api.routing import ServiceRoute
from streamtar_service.contract import DamagedStream, StreamEntry
from streamtar_service.errors import ConflictError
from streamtar_service.store.ledger import erase_set_aside
from streamtar_service.store.stream import OpenStream

listing = APIRouter(route_class=ServiceRoute)
router = stream_router()

EXAMPLE = {"goals": {"arr_delay": "min"}, "ignore": ["dep_delay"], "types": {"flight": "category"}}


@dataclass(frozen=True, slots=True)
class StreamDescription(Description):
    """A stream, and what it has seen."""

    name: str
    settings: Settings


@listing.get("/v1/streams", dependencies=[READ_TOKEN])
async def list_streams(call: CurrentCall) -> list[StreamEntry]:
    """Every stream that is served, in order of name."""
    return [_entry(stream) for _, stream in sorted(call.service.store.streams.items()) if not stream.damage]


@listing.get("/v1/damaged", dependencies=[READ_TOKEN])
async def list_damaged(call: CurrentCall) -> list[DamagedStream]:
    """Every stream that is not served because its files cannot be read, with the cause."""
    return [DamagedStream(*found) for found in sorted(call.service.store.damaged.items())]


@router.put(
    "", dependencies=[WRITE_TOKEN], responses={201: {"model": StreamEntry}}, openapi_extra=body_example(EXAMPLE)
)
async def create_stream(call: CurrentCall, settings: Settings, response: Response) -> StreamEntry:
    """Create a stream. The same settings again change nothing, and others are a conflict."""
    stream, created = await call.service.store.ensure(call.name, settings)
    if differing := [
        name for name in Settings.model_fields if getattr(settings, name) != getattr(stream.settings, name)
    ]:
        raise ConflictError(f"stream {stream.name!r} exists, and differs in {', '.join(differing)}", fields=differing)
    response.status_code = 201 if created else 200
    return _entry(stream)


@router.get("", **question(StreamDescription))
async def describe_stream(call: CurrentCall) -> Response:
    """A stream's settings, its counts, and how each field has been read."""
    stream = call.stream

    def describe(view: View) -> StreamDescription:
        seen = view.describe()
        parts = {part.name: getattr(seen, part.name) for part in fields(seen)}
        return StreamDescription(name=stream.name, settings=view.settings, **parts)

    return await answer(call, describe)


@router.patch("", dependencies=[WRITE_TOKEN], openapi_extra=body_example({"ignore": ["dep_delay", "tailnum"]}))
async def reconfigure_stream(call: CurrentCall, change: SettingsChange) -> StreamEntry:
    """Replace `ignore`, `types` or both. All that is stored of an ignored field is erased before the reply."""
    stream = call.stream
    try:
        await stream.reconfigure(change)
    finally:
        call.service.answers.forget(stream)
    await call.service.alerting.ledgers.erase_ignored(stream)
    if change.ignore:
        await stream.with_directory(erase_set_aside)
    return _entry(stream)


@router.delete("", dependencies=[WRITE_TOKEN], status_code=204, response_class=Response)
async def delete_stream(call: CurrentCall) -> None:
    """Delete a stream and all its files."""
    call.service.stage.forget(call.name)
    await call.service.store.delete(call.name)


def _entry(stream: OpenStream) -> StreamEntry:
    return StreamEntry(stream.name, stream.events, stream.settings)
