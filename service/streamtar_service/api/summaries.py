"""The calls that export a stream's summary, and merge in another's."""

import asyncio

from starlette.responses import Response

from streamtar import TreatmentLearner
from streamtar.core.settings import Settings
from streamtar.errors import InputError, LimitError
from streamtar.reading import TooLargeError
from streamtar.storage import codec
from streamtar.storage.export import export
from streamtar_service.api.call import Call
from streamtar_service.api.dependencies import IDEMPOTENCY_KEY, WRITE_TOKEN, CurrentCall
from streamtar_service.api.polling import stream_router
from streamtar_service.api.posting import key_of
from streamtar_service.api.replies import example
from streamtar_service.config import MB
from streamtar_service.contract import Merged
from streamtar_service.store.stream import OpenStream

router = stream_router()

# A summary, as sent and once inflated. It is no setting, so that every service takes what any other has exported.
MAX_SUMMARY_BYTES = 512 * MB
BYTES = "application/octet-stream"
SUMMARY_BODY = {"content": {BYTES: {"schema": {"type": "string", "format": "binary"}}}}


@router.get("/summary", dependencies=[WRITE_TOKEN], response_class=Response, responses={200: SUMMARY_BODY})
async def export_summary(call: CurrentCall) -> Response:
    """The all-time summary as bytes. It holds the sample of raw events."""
    stream = call.stream
    async with call.share.turn_to_search():
        summary = await asyncio.to_thread(export, await stream.view())
    if _summary_size(summary) > MAX_SUMMARY_BYTES:
        raise LimitError(
            f"the summary is past the {MAX_SUMMARY_BYTES:,} bytes that a service restores; use streamtar backup",
            maximum=MAX_SUMMARY_BYTES,
        )
    saved_as = {"Content-Disposition": f'attachment; filename="{stream.name}.streamtar"'}
    return Response(summary, headers=saved_as, media_type=BYTES)


@router.post(
    "/summary",
    dependencies=[WRITE_TOKEN, IDEMPOTENCY_KEY],
    responses=example({"merged": 20000, "total_events": 60000}),
    openapi_extra={"requestBody": {"required": True, **SUMMARY_BODY}},
)
async def merge_summary(call: CurrentCall) -> Merged:
    """Merge in an exported summary. The same bytes count once, and others that repeat events are refused."""
    stream = call.stream
    summary, other = await receive_summary(call, stream)
    return await stream.merge(summary, other, await key_of(call.idempotency_key, summary))


async def receive_summary(call: Call, stream: OpenStream) -> tuple[bytes, TreatmentLearner]:
    """A call's body, and the learner that it holds, whose settings suit the stream."""
    summary = await call.receive(MAX_SUMMARY_BYTES, "for a summary")
    if not summary:
        raise InputError("the body is empty")
    if (size := _summary_size(summary)) > MAX_SUMMARY_BYTES:
        raise TooLargeError(f"the summary inflates past the limit of {MAX_SUMMARY_BYTES:,} bytes")
    return summary, await call.share.parse(lambda: _read_summary(summary, stream.settings), size)


def _summary_size(summary: bytes) -> int:
    """Its bytes as they are, or once inflated if that is more."""
    has_header = summary.startswith(codec.MAGIC) and len(summary) >= codec.HEADER.size
    return max(len(summary), codec.HEADER.unpack_from(summary)[-1] if has_header else 0)


def _read_summary(summary: bytes, settings: Settings) -> TreatmentLearner:
    other = TreatmentLearner.from_bytes(summary)
    TreatmentLearner.from_settings(settings).merge(other)  # a trial run, since a journalled merge must not fail
    return other
