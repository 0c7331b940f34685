"""The reply to a question about a stream: cached, with an ETag, and in the format that was asked for."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, Header, Query
from starlette.responses import Response

from streamtar import View
from streamtar.answers.rows import FlatCell, FlatTable
from streamtar_service.api.answers import Rendered
from streamtar_service.api.call import Call
from streamtar_service.api.dependencies import READ_TOKEN, stream_name
from streamtar_service.api.replies import JSON
from streamtar_service.api.routing import Handler, ServiceRoute
from streamtar_service.contract import to_json

CSV = "text/csv"

Report = TypeVar("Report")
ReplyFormat = Annotated[
    Literal["json", "rows", "csv"],
    Query(description="The whole report, a flat JSON list, or CSV that is safe to open in a spreadsheet."),
]


class StreamRoute(ServiceRoute):
    """A route about one stream. A poll whose answer is cached skips FastAPI's parameter handling.

    That handling costs several times the rest of such a poll (see docs/http.md). Skipping it is safe, since an answer
    is cached under its whole URL, which passed every check when it was first asked.
    """

    async def respond(self, call: Call, handler: Handler) -> Response:
        """Reply from the cache if it can, and otherwise through the endpoint."""
        stream = call.service.store.streams.get(call.request.path_params["name"])
        is_poll = stream and not stream.damage and call.request.method == "GET"
        if stream and is_poll and (cached := call.service.answers.ready(stream, _url(call))):
            return _conditional(call, cached)
        return await super().respond(call, handler)


def stream_router() -> APIRouter:
    """A router for calls about one stream. Its paths continue `/v1/streams/{name}`."""
    return APIRouter(prefix="/v1/streams/{name}", route_class=StreamRoute, dependencies=[Depends(stream_name)])


def question(report: Any, *, flat: bool = False, example: Any = None) -> dict[str, Any]:
    """The route options for an endpoint that returns `answer(...)`.

    `report` is the type of its JSON reply, and `flat` says that it also offers rows and CSV.
    """
    content: dict[str, Any] = {JSON: {"example": example}} if example else {}
    if flat:
        content[CSV] = {"schema": {"type": "string"}}
    return {
        "response_model": report | list[dict[str, FlatCell]] if flat else report,
        "responses": {200: {"content": content}, 304: {}},
        "dependencies": [READ_TOKEN, Depends(_known_etag)],
    }


async def answer(
    call: Call,
    ask: Callable[[View], Report],
    flatten: Callable[[Report, Sequence[str]], FlatTable] | None = None,
    format: ReplyFormat = "json",
    timed: bool = False,
) -> Response:
    """Reply with what `ask` finds in the stream. It runs in a thread, once for all callers of the same URL.

    `flatten` makes the table for the formats `rows` and `csv`. A `timed` answer may change with the clock alone, so it
    is cached only briefly.
    """
    stream = call.stream

    def render(view: View) -> Rendered:
        if flatten is None or format == "json":
            return Rendered.of(to_json(ask(view)), JSON)
        table = flatten(ask(view), list(stream.settings.goals))
        return Rendered.of(table.as_csv(), CSV) if format == "csv" else Rendered.of(table.as_json(), JSON)

    return _conditional(call, await call.service.answers.get(stream, call.share, _url(call), render, timed))


async def _known_etag(
    if_none_match: Annotated[
        str, Header(alias="If-None-Match", description="An earlier answer's ETag. The reply is 304 while it stands.")
    ] = "",
) -> None:
    """Lists the header in OpenAPI. `_conditional` reads it, since a cached reply resolves no dependencies."""


def _url(call: Call) -> tuple[str, bytes]:
    return call.request["path"], call.request["query_string"]


def _conditional(call: Call, rendered: Rendered) -> Response:
    known = call.headers.get("if-none-match", "")
    if rendered.etag in known or known == "*":
        return Response(status_code=304, headers={"ETag": rendered.etag})
    return Response(rendered.content, 200, {"ETag": rendered.etag}, rendered.media_type)
