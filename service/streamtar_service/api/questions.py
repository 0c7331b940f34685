"""The calls that ask a stream something. Their parameters are the fields of the library's query models."""

from typing import Annotated, Any

from starlette.responses import Response

from streamtar.answers import rows
from streamtar.answers.answer import Answer
from streamtar.answers.explanation import Explanation
from streamtar.core.queries import ContrastQuery, ExamplesQuery, ExplainQuery, Query, RangesQuery, Span
from streamtar.core.reports import Contrast, Drift, Example, Range
from streamtar.core.series import Series, SeriesQuery
from streamtar_service.api.dependencies import WRITE_TOKEN, CurrentCall, from_url
from streamtar_service.api.polling import ReplyFormat, answer, question, stream_router

router = stream_router()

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
RAW_DATA: dict[str, Any] = question(list[Example], flat=True) | {"dependencies": [WRITE_TOKEN]}


@router.get("/treatments", **question(Answer, flat=True, example=EXAMPLE))
async def treatments(
    call: CurrentCall, query: Annotated[Query, from_url(Query)], format: ReplyFormat = "json"
) -> Response:
    """The shortest conditions that are associated with the best outcomes, or the worst."""
    return await answer(call, lambda view: view.treatments(query), rows.of_treatments, format, _is_timed(query))


@router.get("/ranges", **question(list[Range], flat=True))
async def ranges(
    call: CurrentCall, query: Annotated[RangesQuery, from_url(RangesQuery)], format: ReplyFormat = "json"
) -> Response:
    """The up/down tables: a row for each range of each attribute."""
    return await answer(call, lambda view: view.ranges(query), rows.of_ranges, format, _is_timed(query))


@router.get("/contrast", **question(Contrast, flat=True))
async def contrast(
    call: CurrentCall, query: Annotated[ContrastQuery, from_url(ContrastQuery)], format: ReplyFormat = "json"
) -> Response:
    """The conjunctions that most set a later window apart from an earlier one."""
    return await answer(call, lambda view: view.contrast(query), rows.of_changes, format, timed=True)


@router.get("/explain", **question(Explanation, flat=True))
async def explain(
    call: CurrentCall, query: Annotated[ExplainQuery, from_url(ExplainQuery)], format: ReplyFormat = "json"
) -> Response:
    """The segments that made a later window's outcome worse than an earlier one's."""
    return await answer(call, lambda view: view.explain(query), rows.of_causes, format, timed=True)


@router.get("/series", **question(Series))
async def series(call: CurrentCall, query: Annotated[SeriesQuery, from_url(SeriesQuery)]) -> Response:
    """The outcome in equal steps of time, or of events."""
    return await answer(call, lambda view: view.series(query), timed=_is_timed(query))


@router.get("/examples", **RAW_DATA)
async def examples(
    call: CurrentCall, query: Annotated[ExamplesQuery, from_url(ExamplesQuery)], format: ReplyFormat = "json"
) -> Response:
    """Kept events that meet some conditions, the most extreme first. They are raw data, so it takes the write token."""
    return await answer(call, lambda view: view.examples(query), rows.of_examples, format, _is_timed(query))


@router.get("/drifts", **question(list[Drift]))
async def drifts(call: CurrentCall) -> Response:
    """The detected changes in the outcome or in what drives it."""
    return await answer(call, lambda view: view.drifts())


def _is_timed(span: Span) -> bool:
    return bool(span.window or span.start or span.end)
