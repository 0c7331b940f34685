"""The calls that concern no stream: health, rights, metrics, the dashboard's files and the API's description."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from fastapi import APIRouter, Request
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.responses import PlainTextResponse, Response

from streamtar_service.api import reference
from streamtar_service.api.access import Right
from streamtar_service.api.dependencies import NO_TOKEN, READ_TOKEN, CurrentCall
from streamtar_service.api.replies import JSON, example, reply
from streamtar_service.api.routing import ServiceRoute
from streamtar_service.errors import ForbiddenError, NotFoundError, StoreError

router = APIRouter(route_class=ServiceRoute)

DASHBOARD = Path(__file__).parent.parent / "dashboard"
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": JSON,
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".ico": "image/x-icon",
}
# The page shows events' text, so it may load and call nothing but this service.
DASHBOARD_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@dataclass(frozen=True, slots=True)
class Rights:
    """What a caller may do besides reading."""

    write: bool


@router.get("/v1/rights", dependencies=[READ_TOKEN], responses=example({"write": False}))
async def rights(call: CurrentCall) -> Rights:
    """Whether this call's token may also write. Without tokens, any caller may."""
    try:
        call.service.access.check(call.headers, Right.WRITE)
    except ForbiddenError:
        return Rights(write=False)
    return Rights(write=True)


@router.get("/healthz", dependencies=[NO_TOKEN], responses=example({"status": "ok"}))
async def health(call: CurrentCall) -> dict[str, str]:
    """Whether the service is up. It is `degraded` while a stream is damaged, which a restart would not mend."""
    if any(stream.failed for stream in call.service.store.streams.values()):
        raise StoreError("learning failed on a stream; restart the service")
    return {"status": "degraded" if call.service.store.damaged else "ok"}


@router.get("/metrics", dependencies=[READ_TOKEN], response_class=PlainTextResponse)
async def metrics(call: CurrentCall) -> Response:
    """Metrics in Prometheus' text format."""
    text = await asyncio.to_thread(generate_latest, call.service.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/", dependencies=[NO_TOKEN], include_in_schema=False)
async def dashboard() -> Response:
    """The dashboard's page."""
    return await asyncio.to_thread(dashboard_file, "index.html")


@router.get("/static/{file:path}", dependencies=[NO_TOKEN], include_in_schema=False)
async def static(file: str) -> Response:
    """One of the dashboard's scripts, styles or images."""
    return await asyncio.to_thread(dashboard_file, file)


@router.get("/openapi.json", dependencies=[NO_TOKEN], include_in_schema=False)
async def openapi(request: Request) -> Response:
    """The API's OpenAPI document."""
    return reply(await asyncio.to_thread(request.app.openapi))


@router.get("/docs", dependencies=[NO_TOKEN], include_in_schema=False)
async def docs(request: Request) -> Response:
    """The API's reference, as a page."""
    page = reference.as_page(await asyncio.to_thread(request.app.openapi))
    policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
    return Response(page, headers={"Content-Security-Policy": policy}, media_type="text/html")


def dashboard_file(name: str) -> Response:
    """One of the dashboard's files. The name is looked up among them, so that no path is built from a caller's text."""
    for path in DASHBOARD.rglob("*"):
        if path.relative_to(DASHBOARD).as_posix() == name and path.suffix in MEDIA_TYPES:
            headers = {"Content-Security-Policy": DASHBOARD_POLICY, "Referrer-Policy": "no-referrer"}
            return Response(path.read_bytes(), headers=headers, media_type=MEDIA_TYPES[path.suffix])
    raise NotFoundError("the dashboard has no such file")
