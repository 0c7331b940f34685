"""The calls behind an upload form: see a file's fields, then send it in a way that can be given up."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from streamtar.core.columns import Batch
from streamtar.errors import InputError
from streamtar.reading import Problem, Reading
from streamtar.reading.preview import FieldPreview, preview_body
from streamtar_service.api.dependencies import WRITE_TOKEN, CurrentCall
from streamtar_service.api.events import TAKES_EVENTS, read_events
from streamtar_service.api.polling import stream_router
from streamtar_service.api.posting import inflated_size, key_of
from streamtar_service.api.replies import body_example, example
from streamtar_service.api.routing import ServiceRoute
from streamtar_service.store.posts import Parsed, Post

previewing = APIRouter(route_class=ServiceRoute)
router = stream_router()

BatchId = Annotated[
    str, Path(alias="id", pattern=r"^[A-Za-z0-9_-]{1,255}$", description="Unique; also the batch's Idempotency-Key.")
]


@dataclass(frozen=True, slots=True)
class Staged:
    """What learning a staged batch will do."""

    accepted: int
    skipped: int
    problems: list[Problem]
    refusal: str | None  # why no row can be used, if none can
    crowded: bool  # have the batches so far learned before staging another


class StagedIds(BaseModel):
    """Staged batches, in the order in which to learn them."""

    model_config = ConfigDict(extra="forbid")

    ids: list[str] = Field(min_length=1)


@previewing.post("/v1/preview", dependencies=[WRITE_TOKEN], openapi_extra=TAKES_EVENTS)
async def preview(
    call: CurrentCall, goal: Annotated[str, Query(description="A field by which to find the header or sheet.")] = ""
) -> list[FieldPreview]:
    """The fields of a body's first rows, with their commonest values. Nothing is learned or kept."""
    body = await call.body()
    return await call.share.parse(lambda: preview_body(body, goal, call.service.limits), inflated_size(call, body))


@router.put("/staged/{id}", dependencies=[WRITE_TOKEN], openapi_extra=TAKES_EVENTS)
async def stage_batch(call: CurrentCall, batch: BatchId) -> Staged:
    """Read a batch of events, and hold it in memory without learning it."""
    stream, stage, refusal = call.stream, call.service.stage, None
    body, settings = await call.body(), stream.settings
    try:
        reading = await read_events(call, body, settings)
    except InputError as error:
        if not error.skipped:
            raise
        # It may be one part of a file whose other parts are fine, so its rows are only skipped.
        problems = [Problem(1, cause) for cause in error.skipped] if len(error.skipped) == 1 else []
        reading, refusal = Reading(Batch.empty(len(settings.goals)), dict(error.skipped), problems), str(error)
    stage.put(stream, batch, Post(Parsed(reading, settings), await key_of(batch, body)), reading.batch.nbytes)
    return Staged(len(reading.batch), reading.skipped, reading.problems, refusal, stage.is_crowded)


@router.post(
    "/staged",
    dependencies=[WRITE_TOKEN],
    responses=example({"total_events": 41999}),
    openapi_extra=body_example({"ids": ["may-0", "may-1"]}),
)
async def learn_staged(call: CurrentCall, staged: StagedIds) -> dict[str, int]:
    """Learn staged batches. Each counts once, however often it is staged or named."""
    stream = call.stream
    await call.service.stage.learn(stream, staged.ids)
    return {"total_events": stream.events}


@router.delete("/staged/{id}", dependencies=[WRITE_TOKEN], status_code=204, response_class=Response)
async def drop_staged(call: CurrentCall, batch: BatchId) -> None:
    """Forget a staged batch."""
    call.service.stage.drop(call.stream, batch)
