"""The calls that pin treatments and follow them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from streamtar import View
from streamtar.answers import rows
from streamtar.core.reports import WatchReport
from streamtar_service.api.access import Right
from streamtar_service.api.call import Call
from streamtar_service.api.questions import Layout, answer, question
from streamtar_service.api.replies import JSON, reply
from streamtar_service.api.routing import STREAM, Content, Route, Routes
from streamtar_service.errors import NotFoundError
from streamtar_service.store.records import Unwatch, Watch

routes = Routes()
REPORT = (Content(JSON, WatchReport),)


class Pin(BaseModel):
    """A treatment to watch."""

    model_config = ConfigDict(extra="forbid")

    text: str = Field(min_length=1, max_length=4096, description="Conditions, as in a treatment's text.")
    toward: Literal["best", "worst"] = Field("best", description="Which way it is expected to move outcomes.")


@routes.add(
    Route(
        "POST",
        f"{STREAM}/watches",
        Right.WRITE,
        takes=(Content(JSON, Pin, {"text": "hour < 12", "toward": "best"}),),
        gives={200: REPORT, 201: REPORT},
    )
)
async def create_watch(call: Call) -> Response:
    """Pin a treatment, and count every later event against it. Pinning it again changes nothing."""
    stream, pin = call.stream, await call.document(Pin)
    report, created = await stream.watch(Watch(pin.text, pin.toward))
    return reply(report, 201 if created else 200)


@routes.add(question("/watches", list[WatchReport]))
async def list_watches(call: Call) -> Response:
    """Every pinned treatment, with its verdict."""
    return await answer(call, lambda view: view.watches())


@routes.add(question("/watches/{id}", WatchReport, Layout))
async def describe_watch(call: Call) -> Response:
    """One pinned treatment. As rows or CSV: its series."""
    wanted = call.request.path_params["id"]

    def find(view: View) -> WatchReport:
        for watch in view.watches():
            if watch.id == wanted:
                return watch
        raise NotFoundError(f"there is no watch {wanted!r}")

    return await answer(call, find, rows.of_series)


@routes.add(Route("DELETE", f"{STREAM}/watches/{{id}}", Right.WRITE, gives={204: ()}))
async def delete_watch(call: Call) -> Response:
    """Unpin a treatment."""
    await call.stream.unwatch(Unwatch(call.request.path_params["id"]))
    return Response(status_code=204)
