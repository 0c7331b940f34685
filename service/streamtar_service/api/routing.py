"""How a handler is declared, and what surrounds it on every call."""

import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from streamtar.errors import StreamtarError
from streamtar_service.api.access import Right
from streamtar_service.api.call import Call, Service
from streamtar_service.api.replies import problem, refusal
from streamtar_service.errors import log_fault

STREAM = "/v1/streams/{name}"
SAFETY = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-cache")]

Handler: TypeAlias = Callable[[Call], Awaitable[Response]]


@dataclass(frozen=True, slots=True)
class Content:
    """A body of one media type, for OpenAPI."""

    media_type: str
    model: Any = str
    example: Any = None


@dataclass(frozen=True, slots=True)
class Route:
    """One call of the API. Its OpenAPI entry comes from these fields and the handler's docstring."""

    method: str
    path: str
    needs: Right
    query: tuple[type[BaseModel], ...] = ()
    headers: tuple[str, ...] = ()
    takes: tuple[Content, ...] = ()
    gives: Mapping[int, tuple[Content, ...]] = field(default_factory=dict)  # none for a page


class Routes(list[tuple[Route, Handler]]):
    def add(self, route: Route) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append((route, handler))
            return handler

        return register


class PlainRoute(APIRoute):
    """Hands over the raw request. FastAPI's own body handling would refuse NDJSON and gzip."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


def endpoint(service: Service, route: Route, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        started, call = time.perf_counter(), Call(service, request)
        try:
            service.access.check(call.headers, route.needs)
            if route.needs and request["query_string"]:  # a page's parameters are its own
                call.take_parameters(route.query)
            response = await handler(call)
        except StreamtarError as error:
            response = refusal(error)
        except Exception as error:
            log_fault(f"answering {handler.__name__}", error)
            response = problem(500, "the service has a fault; its log says where")
        finally:
            call.end()
        response.raw_headers += SAFETY
        service.metrics.observe(handler.__name__, response.status_code, time.perf_counter() - started)
        return response

    return answer
