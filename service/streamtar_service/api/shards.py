"""The calls for shards: other streams' summaries, each of which replaces the last one of its id."""

from typing import Annotated

from fastapi import Path, Response

from streamtar_service.api.dependencies import READ_TOKEN, WRITE_TOKEN, CurrentCall
from streamtar_service.api.polling import stream_router
from streamtar_service.api.replies import example
from streamtar_service.api.summaries import SUMMARY_BODY, receive_summary
from streamtar_service.contract import SHARD_ID, Merged

router = stream_router()

ShardId = Annotated[str, Path(alias="id", pattern=f"^{SHARD_ID.pattern}$", description="Such as the node's name.")]


@router.get("/shards", dependencies=[READ_TOKEN], responses=example({"node-1": 20000, "node-2": 41999}))
async def list_shards(call: CurrentCall) -> dict[str, int]:
    """Each shard's id, and how many events it holds."""
    return dict(sorted(call.stream.shards.items()))


@router.put(
    "/shards/{id}",
    dependencies=[WRITE_TOKEN],
    responses=example({"merged": 20000, "total_events": 60000}),
    openapi_extra={"requestBody": {"required": True, **SUMMARY_BODY}},
)
async def put_shard(call: CurrentCall, shard: ShardId) -> Merged:
    """Hold an exported summary in place of the last one of this id. Answers of all time include every shard."""
    stream = call.stream
    return await stream.put_shard(shard, *await receive_summary(call, stream))


@router.delete("/shards/{id}", dependencies=[WRITE_TOKEN], status_code=204, response_class=Response)
async def delete_shard(call: CurrentCall, shard: ShardId) -> None:
    """Remove a shard and its events."""
    await call.stream.remove_shard(shard)
