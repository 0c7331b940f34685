"""The calls that take OpenTelemetry's traces and logs. Their replies are those of OTLP/HTTP, also when they refuse."""

import json
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from streamtar.core.settings import Settings
from streamtar.engine.retirement import retired_note
from streamtar.errors import LimitError, MissingGoalError, StreamtarError
from streamtar.reading import Reading, Tally, UnsupportedTypeError
from streamtar.reading.containers import unwrap_body
from streamtar_service.api.call import Call
from streamtar_service.api.dependencies import WRITE_TOKEN, CurrentCall
from streamtar_service.api.posting import inflated_size, key_of, parsed, read_in_thread
from streamtar_service.api.replies import PROBLEM, refusal
from streamtar_service.api.routing import Handler, ServiceRoute
from streamtar_service.otlp.encodings import ENCODINGS, PROTOBUF, encoding_of
from streamtar_service.otlp.reader import Reader
from streamtar_service.otlp.signals import LOGS, TRACES, Signal
from streamtar_service.store.posts import Post, SmallBody
from streamtar_service.store.retries import Key

# The google.rpc.Code for each HTTP status, and INVALID_ARGUMENT for the rest.
RPC_CODES = {401: 16, 403: 7, 404: 5, 408: 4, 413: 8, 429: 8, 500: 13, 503: 14}
INVALID_ARGUMENT = 3
# A request up to this size is read along with others that wait. It holds an SDK's 512 spans, in either encoding.
MAX_SMALL_BODY = 2**20
PLAIN_STARTS = (b"\n", b"{")  # of a request in protobuf and in JSON; no compressed format begins so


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
    body = await call.receive(call.service.limits.max_bytes, "(max_body_mb)")
    key = await key_of(call.idempotency_key, body)
    try:
        tally = await _post(call, Reader(signal, encoding), await _inflated(call, body), key)
    except MissingGoalError as error:  # most likely, one endpoint was set for both signals
        variable = f"OTEL_EXPORTER_OTLP_{signal.name.upper()}_ENDPOINT"
        advice = f"these {signal.name} do not fit the stream {call.name!r}, so name another in {variable}"
        raise MissingGoalError(f"{advice}: {error}", **error.details) from None
    notes = [f"{cause} ({count:,})" for cause, count in tally.causes.items()] + retired_note(tally.retired)
    # With no record rejected, OTLP takes the message for a warning.
    said = encoding.partial_success(signal.rejected_key, tally.skipped, "; ".join(notes)) if notes else encoding.success
    return Response(said, media_type=encoding.media_type)


async def _inflated(call: Call, body: bytes) -> bytes:
    if "content-encoding" not in call.headers and body.startswith(PLAIN_STARTS):
        return body
    unwrap = partial(unwrap_body, body, call.headers.get("content-encoding"), (), call.service.limits)
    content = await call.share.parse(unwrap, inflated_size(call, body))
    call.hold(max(0, len(content) - len(body)))
    return content


async def _post(call: Call, reader: Reader, content: bytes, key: Key) -> Tally:
    store, limits = call.service.store, call.service.limits

    async def read(settings: Settings) -> Reading:
        job = partial(reader.read, content, settings, limits, time.time())
        return await read_in_thread(call, content, len(content), job)

    if call.name in store:
        stream = call.stream
    else:
        first = await read(reader.signal.settings)  # since a refused or empty body must create nothing
        if not len(first.batch):
            return Tally.of(first)
        stream, _ = await store.ensure(call.name, reader.signal.settings)
    if len(content) <= MAX_SMALL_BODY:
        with suppress(LimitError):  # it swells, so it must wait for memory as a large one does
            return (await stream.post(Post(SmallBody(content, reader), key))).tally
    return (await stream.post(Post(await parsed(read, stream.settings), key))).tally
