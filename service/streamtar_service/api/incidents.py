"""The call that lists a stream's incidents."""

from fastapi import Response

from streamtar.core.incidents import Incident
from streamtar_service.api.dependencies import READ_TOKEN, CurrentCall
from streamtar_service.api.polling import stream_router
from streamtar_service.api.replies import reply

router = stream_router()


@router.get("/incidents", dependencies=[READ_TOKEN], response_model=list[Incident])
async def list_incidents(call: CurrentCall) -> Response:
    """The problems that the service has noticed by itself, newest first, each with its causes."""
    return reply((await call.service.alerting.ledgers.of(call.stream)).detector.incidents())
