"""The ASGI application."""

from typing import Any

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path

from streamtar_service.api import events, openapi, pages, questions, streams, watches
from streamtar_service.api.call import Service
from streamtar_service.api.replies import problem
from streamtar_service.api.routing import PlainRoute, endpoint
from streamtar_service.contract import SKIPPED

# Routes are tried in order, so the busiest stand first.
ROUTES = [*events.routes, *questions.routes, *streams.routes, *watches.routes, *pages.routes]


class App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        self.openapi_schema = self.openapi_schema or openapi.describe(ROUTES)
        return self.openapi_schema


def create_app(service: Service) -> FastAPI:
    app = App(
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers={404: _unrouted, 405: _unrouted},
        telemetry={"tracing": False, "metrics": False, "logs": False},  # its records would quote requests
    )
    for route, handler in ROUTES:
        methods = [route.method] if route.needs else [route.method, "HEAD"]
        app.router.add_api_route(
            route.path, endpoint(service, route, handler), methods=methods, route_class_override=PlainRoute
        )
    if service.config.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=service.config.cors_origins,
            allow_methods=["GET", "PUT", "POST", "DELETE"],
            allow_headers=[
                "Authorization",
                "Content-Encoding",
                "Idempotency-Key",
                "If-None-Match",
                SKIPPED,
            ],
            expose_headers=["ETag", "Retry-After"],
        )
    return app


async def _unrouted(request: Request, _: Exception) -> Response:
    allowed = ", ".join(route.method for route, _ in ROUTES if compile_path(route.path)[0].match(request["path"]))
    if not allowed:
        return problem(404, "there is no such path; /docs lists them")
    response = problem(405, f"this path takes {allowed}")
    response.headers["Allow"] = allowed
    return response
