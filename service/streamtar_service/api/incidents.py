"""The calls that list incidents."""

from fastapi import APIRouter, Response

from streamtar.core.incidents import Incident
from streamtar_service.api.dependencies import READ_TOKEN, CurrentCall
from streamtar_service.api.polling import stream_router
from streamtar_service.api.replies import reply
from streamtar_service.api.routing import ServiceRoute

listing = APIRouter(route_class=ServiceRoute)
router = stream_router()


@listing.get("/v1/incidents", dependencies=[READ_TOKEN], response_model=dict[str, list[Incident]])
async def list_open_incidents(call: CurrentCall) -> Response:
    """The open incidents, by the name of each stream that has one."""
    found = {
        stream.name: [incident for incident in ledger.detector.incidents() if incident.state == "open"]
        for stream, ledger in call.service.alerting.ledgers.known()
    }
    return reply({name: incidents for name, incidents in sorted(found.items()) if incidents})


@router.get("/incidents", dependencies=[READ_TOKEN], response_model=list[Incident])
async def list_incidents(call: CurrentCall) -> Response:
    """The problems that the service has noticed by itself, newest first, each with its causes."""
    return reply((await call.service.alerting.ledgers.of(call.stream)).detector.incidents())
