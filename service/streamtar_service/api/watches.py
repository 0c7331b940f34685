"""The calls that pin treatments and follow them."""

from typing import Annotated, Literal

from fastapi import Path, Response
from pydantic import BaseModel, ConfigDict, Field

from streamtar import View
from streamtar.answers import rows
from streamtar.core.reports import WatchReport
from streamtar_service.api.dependencies import WRITE_TOKEN, CurrentCall
from streamtar_service.api.polling import ReplyFormat, answer, question, stream_router
from streamtar_service.api.replies import body_example, reply
from streamtar_service.errors import NotFoundError
from streamtar_service.store.records import AddWatch, Unwatch

router = stream_router()

WatchId = Annotated[str, Path(description="The watch's id.")]


class WatchRequest(BaseModel):
    """A treatment to watch."""

    model_config = ConfigDict(extra="forbid")

    text: str = Field(min_length=1, max_length=4096, description="Conditions, as in a treatment's text.")
    toward: Literal["best", "worst"] = Field("best", description="Which way it is expected to move outcomes.")


@router.post(
    "/watches",
    dependencies=[WRITE_TOKEN],
    response_model=WatchReport,
    responses={201: {"model": WatchReport}},
    openapi_extra=body_example({"text": "hour < 12", "toward": "best"}),
)
async def create_watch(call: CurrentCall, wanted: WatchRequest) -> Response:
    """Pin a treatment, and count every later event against it. Pinning it again changes nothing."""
    report, created = await call.stream.watch(AddWatch(wanted.text, wanted.toward))
    return reply(report, 201 if created else 200)


@router.get("/watches", **question(list[WatchReport]))
async def list_watches(call: CurrentCall) -> Response:
    """Every pinned treatment, with its verdict."""
    return await answer(call, lambda view: view.watches())


@router.get("/watches/{id}", **question(WatchReport, flat=True))
async def describe_watch(call: CurrentCall, id: WatchId, format: ReplyFormat = "json") -> Response:
    """One pinned treatment. As rows or CSV: its series."""

    def find(view: View) -> WatchReport:
        for watch in view.watches():
            if watch.id == id:
                return watch
        raise NotFoundError(f"there is no watch {id!r}")

    return await answer(call, find, rows.of_series, format)


@router.delete("/watches/{id}", dependencies=[WRITE_TOKEN], status_code=204, response_class=Response)
async def delete_watch(call: CurrentCall, id: WatchId) -> None:
    """Unpin a treatment."""
    await call.stream.unwatch(Unwatch(id))
