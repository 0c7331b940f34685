"""The calls that take OpenTelemetry's traces and logs. Their replies are those of OTLP/HTTP, also when they refuse."""

import json
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from streamtar.core.settings import Settings
from streamtar.errors import MissingGoalError, StreamtarError
from streamtar.reading import Reading, UnsupportedTypeError
from streamtar.reading.containers import unwrap_body
from streamtar_service.api.call import Call
from streamtar_service.api.dependencies import WRITE_TOKEN, CurrentCall
from streamtar_service.api.events import inflated_size, key_of
from streamtar_service.api.replies import PROBLEM, refusal
from streamtar_service.api.routing import Handler, ServiceRoute
from streamtar_service.otlp.encodings import ENCODINGS, PROTOBUF, Encoding, encoding_of
from streamtar_service.otlp.messages import Allowance
from streamtar_service.otlp.signals import LOGS, TRACES, Signal
from streamtar_service.store.writer import Post

# The google.rpc.Code for each HTTP status, and INVALID_ARGUMENT for the rest.
RPC_CODES = {401: 16, 403: 7, 404: 5, 408: 4, 413: 8, 429: 8, 500: 13, 503: 14}
INVALID_ARGUMENT = 3


class OtlpRoute(ServiceRoute):
    """A raw route whose refusals are each a google.rpc.Status."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """Respell the problem documents of `ServiceRoute`, which also refuses calls before `respond` sees them."""
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            response = await handler(request)
            if response.media_type != PROBLEM:
                return response
            encoding = encoding_of(request.headers.get("content-type", "")) or PROTOBUF
            status, detail = response.status_code, json.loads(bytes(response.body))["detail"]
            body = encoding.status(RPC_CODES.get(status, INVALID_ARGUMENT), detail)
            headers = {name: text for name, text in response.headers.items() if not name.startswith("content-")}
            return Response(body, status, headers, encoding.media_type)

        return handle

    async def respond(self, call: Call, handler: Handler) -> Response:
        """Call the endpoint directly. Bad data, which is a 422 elsewhere, is a 400 in OTLP."""
        try:
            self.checked_parameters(call.request["query_string"])
            response: Response = await self.endpoint(call)
        except StreamtarError as error:
            response = refusal(error)
        if response.status_code == 422:
            response.status_code = 400
        return response


# OTLP's own specification describes these calls, so the OpenAPI document does not.
router = APIRouter(route_class=OtlpRoute, dependencies=[WRITE_TOKEN], include_in_schema=False)


@router.post("/v1/traces")
@router.post("/v1/streams/{name}/otlp/v1/traces")
async def post_traces(call: CurrentCall) -> Response:
    """Learn a batch of spans."""
    return await _export(call, TRACES)


@router.post("/v1/logs")
@router.post("/v1/streams/{name}/otlp/v1/logs")
async def post_logs(call: CurrentCall) -> Response:
    """Learn a batch of log records."""
    return await _export(call, LOGS)


async def _export(call: Call, signal: Signal) -> Response:
    """Post a request's records to the stream in the path, or to the signal's own, creating it if it is absent."""
    call.request.path_params.setdefault("name", signal.name)
    encoding = encoding_of(call.headers.get("content-type", ""))
    if encoding is None:
        raise UnsupportedTypeError(f"the Content-Type of OTLP is {' or '.join(ENCODINGS)}")
    store, body = call.service.store, await call.receive(call.service.limits.max_bytes, "(max_body_mb)")
    key = await key_of(call.headers.get("idempotency-key"), body)
    read = partial(_read, call, signal, encoding, body)
    settings = call.stream.settings if call.name in store.streams else signal.settings
    reading = await read(settings)  # first, since a refused or empty body must create nothing
    if reading is None:
        return Response(encoding.success, media_type=encoding.media_type)
    stream = call.stream if call.name in store.streams else (await store.ensure(call.name, signal.settings))[0]
    if stream.settings != settings:  # another call made or changed the stream meanwhile
        reading = await read(settings := stream.settings) or reading
    await stream.post(Post(reading, key, read_with=settings))
    if not reading.skipped:
        return Response(encoding.success, media_type=encoding.media_type)
    why = "; ".join(f"{cause} ({count:,})" for cause, count in reading.causes.items())
    return Response(encoding.partial_success(signal.rejected_key, reading.skipped, why), media_type=encoding.media_type)


async def _read(call: Call, signal: Signal, encoding: Encoding, body: bytes, settings: Settings) -> Reading | None:
    limits = call.service.limits

    def parse() -> Reading | None:
        content = unwrap_body(body, call.headers.get("content-encoding"), settings.goals, limits)
        return signal.read(encoding.decode(content, signal.request, Allowance(limits)), settings, limits, time.time())

    try:
        reading = await call.share.parse(parse, inflated_size(call, body))
    except MissingGoalError as error:  # most likely, one endpoint was set for both signals
        variable = f"OTEL_EXPORTER_OTLP_{signal.name.upper()}_ENDPOINT"
        advice = f"these {signal.name} do not fit the stream {call.name!r}, so name another in {variable}"
        raise MissingGoalError(f"{advice}: {error}", **error.details) from None
    if reading:
        call.hold(max(0, reading.batch.nbytes - len(body)))  # a compressed body has grown
    return reading
