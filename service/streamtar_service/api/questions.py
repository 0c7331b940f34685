"""The calls that ask a stream something."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field
from starlette.responses import Response

from streamtar import View
from streamtar.answers import rows
from streamtar.answers.answer import Answer
from streamtar.core.queries import ContrastQuery, Query, RangesQuery, Search, Span
from streamtar.core.reports import Contrast, Drift, Range
from streamtar.errors import LimitError
from streamtar_service.api.access import Right
from streamtar_service.api.call import Call
from streamtar_service.api.replies import JSON, to_json
from streamtar_service.api.routing import STREAM, Content, Route, Routes

routes = Routes()

Report = TypeVar("Report")
Searched = TypeVar("Searched", bound=Search)


class Layout(BaseModel):
    format: Literal["json", "rows", "csv"] = Field(
        "json",
        description="The whole report, a flat JSON list, or CSV that is safe to open in a spreadsheet.",
    )


def question(path: str, report: Any, *query: type[BaseModel], example: Any = None) -> Route:
    """The route of a call that `answer` serves."""
    gives: tuple[Content, ...] = (Content(JSON, report, example),)
    if Layout in query:
        gives = (Content(JSON, report | list[dict[str, rows.FlatCell]], example), Content("text/csv"))
    return Route("GET", STREAM + path, Right.READ, query, ("If-None-Match",), gives={200: gives, 304: ()})


async def answer(
    call: Call,
    ask: Callable[[View], Report],
    table: Callable[[Report, Sequence[str]], rows.FlatTable] | None = None,
    timed: bool = False,
) -> Response:
    """Ask off the event loop, unless the answer is at hand. A `timed` one may move with the wall clock."""
    stream, layout = call.stream, call.query(Layout).format

    def render(view: View) -> bytes:
        if table is None or layout == "json":
            return to_json(ask(view))
        flat = table(ask(view), list(stream.settings.goals))
        return flat.as_csv() if layout == "csv" else flat.as_json()

    url = call.request["path"], call.request["query_string"]
    rendered = await call.service.answers.get(stream, call.share, url, render, timed)
    known = call.headers.get("if-none-match", "")
    if rendered.etag in known or known == "*":
        return Response(status_code=304, headers={"ETag": rendered.etag})
    return Response(rendered.content, 200, {"ETag": rendered.etag}, "text/csv" if layout == "csv" else JSON)


EXAMPLE = {
    "events": 327346,
    "total_events": 327346,
    "method": "gain",
    "toward": "best",
    "status": "ok",
    "treatments": [
        {
            "rank": 1,
            "text": "hour < 12",
            "score": 0.13,
            "conditions": [{"attribute": "hour", "low": None, "high": 12}],
            "share": 0.39,
            "count": 127665,
            "exact": True,
            "outcomes": {"arr_delay": {"mean": -1.6, "baseline": 6.9, "interval": [-1.8, -1.4]}},
            "contributions": [{"text": "hour < 12", "share_without": 1, "effects": {"arr_delay": -8.5}}],
            "sql": '"hour" < 12',
        }
    ],
    "tentative": [],
}


@routes.add(question("/treatments", Answer, Query, Layout, example=EXAMPLE))
async def treatments(call: Call) -> Response:
    """The shortest conditions that are associated with the best outcomes, or the worst."""
    query = _affordable(call, Query)
    return await answer(call, lambda view: view.treatments(query), rows.of_treatments, _is_timed(query))


@routes.add(question("/ranges", list[Range], RangesQuery, Layout))
async def ranges(call: Call) -> Response:
    """The up/down tables: a row for each range of each attribute."""
    query = call.query(RangesQuery)
    return await answer(call, lambda view: view.ranges(query), rows.of_ranges, _is_timed(query))


@routes.add(question("/contrast", Contrast, ContrastQuery, Layout))
async def contrast(call: Call) -> Response:
    """The conjunctions that most set a later window apart from an earlier one."""
    query = _affordable(call, ContrastQuery)
    return await answer(call, lambda view: view.contrast(query), rows.of_changes, timed=True)


@routes.add(question("/drifts", list[Drift]))
async def drifts(call: Call) -> Response:
    """The detected changes in the outcome or in what drives it."""
    return await answer(call, lambda view: view.drifts())


def _affordable(call: Call, model: type[Searched]) -> Searched:
    query, limit = call.query(model), call.service.config.max_query_cost
    if query.top * query.max_size > limit:
        raise LimitError(f"top times max_size is past the limit of {limit} (max_query_cost)")
    return query


def _is_timed(span: Span) -> bool:
    return bool(span.window or span.start or span.end)
