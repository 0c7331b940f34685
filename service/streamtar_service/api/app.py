"""The ASGI application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response

from streamtar_service.api import (
    events,
    incidents,
    otlp,
    pages,
    questions,
    reference,
    shards,
    streams,
    summaries,
    uploads,
    watches,
)
from streamtar_service.api.call import Service
from streamtar_service.api.replies import refusal
from streamtar_service.api.routing import ServiceRoute
from streamtar_service.contract import OFFSETS, SKIPPED
from streamtar_service.errors import MethodNotAllowedError, NotFoundError

# Routes are tried in order, so the busiest stand first.
ROUTERS = [
    events.router,
    otlp.router,
    questions.router,
    streams.router,
    streams.listing,
    watches.router,
    incidents.router,
    incidents.listing,
    summaries.router,
    shards.router,
    uploads.router,
    uploads.previewing,
    pages.router,
]
ROUTES = [route for router in ROUTERS for route in router.routes if isinstance(route, ServiceRoute)]


class App(FastAPI):
    """FastAPI, with an OpenAPI document that also describes what `ServiceRoute` adds."""

    def openapi(self) -> dict[str, Any]:
        """The OpenAPI document, built at first use."""
        return self.openapi_schema or reference.complete(super().openapi(), ROUTES)


def create_app(service: Service) -> FastAPI:
    """The application that answers every call to `service`."""
    app = App(
        title="streamtar",
        version=version("streamtar"),
        description="Post events, and ask under which conditions their outcomes are best or worst.",
        openapi_url=None,  # `pages` serves it, under the access rules
        separate_input_output_schemas=False,
        redirect_slashes=False,
        exception_handlers={404: _unrouted, 405: _unrouted},
        telemetry={"tracing": False, "metrics": False, "logs": False},  # its records would quote requests
    )
    app.state.service = service
    app.router.routes += ROUTES  # as one flat list, since `include_router` adds a level of matching to every call
    if service.config.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=service.config.cors_origins,
            allow_methods=sorted({method for route in ROUTES for method in route.methods or ()}),
            allow_headers=["Authorization", "Content-Encoding", "Idempotency-Key", "If-None-Match", OFFSETS, SKIPPED],
            expose_headers=["ETag", "Retry-After"],
        )
    return app


async def _unrouted(request: Request, _: Exception) -> Response:
    """Refuse an unknown path or method. Starlette's own `Allow` would list only the path's first route."""
    allowed = [method for route in ROUTES if route.path_regex.match(request["path"]) for method in route.methods or ()]
    if not allowed:
        return refusal(NotFoundError("there is no such path; /docs lists them"))
    response = refusal(MethodNotAllowedError(f"this path takes {', '.join(allowed)}", allowed=allowed))
    response.headers["Allow"] = ", ".join(allowed)
    return response
