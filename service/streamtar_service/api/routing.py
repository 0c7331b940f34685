"""What surrounds every endpoint: the access check, strict parameters, bounded bodies, error replies and metrics."""

import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import cached_property
from typing import Any, TypeAlias
from urllib.parse import parse_qsl

from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from streamtar.errors import InputError, QueryError, StreamtarError, from_findings, suggest
from streamtar_service.api.access import Right
from streamtar_service.api.call import Call
from streamtar_service.api.dependencies import TokenNeeded
from streamtar_service.api.replies import JSON, refusal
from streamtar_service.errors import InternalError, log_fault

MAX_DOCUMENT_BYTES = 256 * 1024  # a JSON body that holds no events is parsed on the event loop, so it must be small
MAX_QUOTED_NAME = 100  # characters of an unknown parameter; finding the nearest name takes quadratic time
SAFETY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-cache")]
UTF8_BOM = b"\xef\xbb\xbf"  # PowerShell and Notepad begin JSON files with it

Handler: TypeAlias = Callable[[Request], Awaitable[Response]]


class ServiceRoute(APIRoute):
    """A FastAPI route under the service's rules. Subclasses override `respond` to shorten a hot path."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """Wrap FastAPI's handler. A route that does not say which token it needs fails here, at import."""
        rights = [one.dependency.right for one in self.dependencies if isinstance(one.dependency, TokenNeeded)]
        if not rights:
            raise TypeError(f"{self.path} must list NO_TOKEN, READ_TOKEN or WRITE_TOKEN among its dependencies")
        self.needs = max(rights)
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            started, call = time.perf_counter(), Call(request)
            try:
                call.service.access.check(call.headers, self.needs)
                response = await self.respond(call, handler)
            except StreamtarError as error:
                response = refusal(error)
            except RequestValidationError as error:
                response = refusal(_invalid(error))
            except Exception as error:
                log_fault(f"answering {self.name}", error)
                response = refusal(InternalError("the service has a fault; its log says where"))
            finally:
                call.end()
            response.raw_headers += SAFETY_HEADERS
            call.service.metrics.observe(self.name, response.status_code, time.perf_counter() - started)
            return response

        return handle

    async def respond(self, call: Call, handler: Handler) -> Response:
        """Answer a call that passed the access check, by handing FastAPI's `handler` a checked request."""
        call.request.state.call = call
        scope, receive = dict(call.request.scope), call.request.receive
        if self.needs is not Right.NONE:  # the parameters of a public page are for its scripts
            scope["query_string"] = str(self.checked_parameters(scope["query_string"])).encode()
        if self.body_field:
            receive = await _receive_document(call)
            MutableHeaders(scope=scope)["content-type"] = JSON  # whatever it claims: curl's default is a form
        return await handler(Request(scope, receive))

    def checked_parameters(self, query_string: bytes) -> QueryParams:
        """The parameters that have a value. Refuses what FastAPI would let pass: unknown, repeated or garbled ones."""
        try:
            pairs = parse_qsl(query_string.decode(), keep_blank_values=True, errors="strict")
        except UnicodeDecodeError:
            raise QueryError("the query string is not UTF-8") from None
        for name, _ in pairs:
            if name not in self._repeatable:
                shown, known = name[:MAX_QUOTED_NAME], list(self._repeatable)
                hint = suggest(shown, known) or f"; this call takes {', '.join(known) or 'none'}"
                raise QueryError(f"unknown parameter {shown!r}{hint}", fields=[shown])
        given = QueryParams([(name, value) for name, value in pairs if value])
        for name in given:
            if not self._repeatable[name] and len(given.getlist(name)) > 1:
                raise QueryError(f"{name}: give it only once", fields=[name])
        return given

    @cached_property
    def _repeatable(self) -> dict[str, bool]:
        """For each query parameter that OpenAPI lists for the route, whether it may be given several times."""
        paths = get_openapi(title=self.name, version="1", routes=[self])["paths"]
        listed = [one for path in paths.values() for call in path.values() for one in call.get("parameters", ())]
        return {one["name"]: one["schema"].get("type") == "array" for one in listed if one["in"] == "query"}


async def _receive_document(call: Call) -> Callable[[], Awaitable[Message]]:
    """Read a small JSON body within the service's limits, and return an ASGI `receive` that replays it."""
    body = (await call.receive(MAX_DOCUMENT_BYTES, "for this call")).removeprefix(UTF8_BOM)
    try:
        from_json(body)  # FastAPI's parser would accept lone surrogates, which cannot be stored
    except ValueError as error:
        raise InputError(f"Invalid JSON: {error}") from None

    async def replay() -> Message:
        return {"type": "http.request", "body": body}

    return replay


def _invalid(error: RequestValidationError) -> StreamtarError:
    """FastAPI's findings as the library's error. Each location begins with "body", "query" or the like."""
    findings = error.errors()
    kind = InputError if findings[0]["loc"][0] == "body" else QueryError
    return from_findings(({**found, "loc": found["loc"][1:]} for found in findings), kind)
