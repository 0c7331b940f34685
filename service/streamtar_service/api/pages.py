"""The calls that concern no stream: health, metrics, the dashboard's files and the API's description."""

import asyncio
from pathlib import Path

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.responses import Response

from streamtar_service.api import openapi as description
from streamtar_service.api.access import Right
from streamtar_service.api.call import Call
from streamtar_service.api.replies import JSON, reply
from streamtar_service.api.routing import Content, Route, Routes
from streamtar_service.errors import NotFoundError, StoreError

routes = Routes()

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
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@routes.add(Route("GET", "/healthz", Right.NONE, gives={200: (Content(JSON, dict[str, str], {"status": "ok"}),)}))
async def health(call: Call) -> Response:
    """Whether the service is up, with every stream recovered and learning."""
    if any(stream.failed for stream in call.service.store.streams.values()):
        raise StoreError("learning failed on a stream; restart the service")
    return reply({"status": "ok"})


@routes.add(Route("GET", "/metrics", Right.READ, gives={200: (Content("text/plain"),)}))
async def metrics(call: Call) -> Response:
    """Metrics in Prometheus' text format."""
    text = await asyncio.to_thread(generate_latest, call.service.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@routes.add(Route("GET", "/", Right.NONE))
async def dashboard(_: Call) -> Response:
    return await asyncio.to_thread(dashboard_file, "index.html")


@routes.add(Route("GET", "/static/{file:path}", Right.NONE))
async def static(call: Call) -> Response:
    return await asyncio.to_thread(dashboard_file, call.request.path_params["file"])


@routes.add(Route("GET", "/openapi.json", Right.NONE))
async def openapi(call: Call) -> Response:
    return reply(await asyncio.to_thread(call.request.app.openapi))


@routes.add(Route("GET", "/docs", Right.NONE))
async def docs(call: Call) -> Response:
    page = description.as_page(await asyncio.to_thread(call.request.app.openapi))
    policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
    return Response(page, headers={"Content-Security-Policy": policy}, media_type="text/html")


def dashboard_file(name: str) -> Response:
    """Look the name up among the dashboard's files, so that no path is ever built from it."""
    for path in DASHBOARD.rglob("*"):
        if path.relative_to(DASHBOARD).as_posix() == name and path.suffix in MEDIA_TYPES:
            headers = {"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer"}
            return Response(path.read_bytes(), headers=headers, media_type=MEDIA_TYPES[path.suffix])
    raise NotFoundError("the dashboard has no such file")
