"""Requests to events: the walk from resources to records, for one body or for several at once."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamtar.core.columns import Batch
from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import Limits, Reading, Tally
from streamtar.reading.bodies import read_group, read_parts
from streamtar.reading.fields import RawBatch
from streamtar.reading.roles import Roles
from streamtar_service.otlp.encodings import JSON, Encoding
from streamtar_service.otlp.messages import Allowance, Messages
from streamtar_service.otlp.signals import TRACES, Signal

USUAL_SWELLING = 2  # the most cells, and copied bytes, for each byte of a usual request
MIN_ROOM = 1024  # for a request of a few bytes
# Whatever `max_body_mb` says. Positions in a body have 31 bits, and it may double as hex or when JSON is rewritten.
HARD_LIMITS = Limits(max_bytes=2**30 - 16)


@dataclass(frozen=True, slots=True)
class Reader:
    """Reads the requests of one signal in one encoding. Called, it reads several as one batch."""

    signal: Signal
    encoding: Encoding

    def read(self, body: bytes, settings: Settings, limits: Limits, arrival: float) -> Reading:
        """The events of a request. It is an InputError if it has records and none of them is usable."""
        raw, _ = self._flatten([body], settings, replace(limits, thins_fields=True))
        return read_parts([raw], settings, limits, arrival)

    def __call__(
        self, bodies: Sequence[bytes], settings: Settings, *, arrival: float, limits: Limits
    ) -> tuple[Batch, list[Tally | InputError]]:
        """The events of all the requests in order, and what `read` would say of each.

        They get only the room that requests of their size usually need. One that swells past it is a `LimitError`.
        """
        return read_group(
            bodies,
            lambda: self._flatten(bodies, settings, _usual(limits, sum(map(len, bodies)))),
            lambda body: self.read(body, settings, _usual(limits, len(body)), arrival),
            settings,
            arrival,
        )

    def _flatten(self, bodies: Sequence[bytes], settings: Settings, limits: Limits) -> tuple[RawBatch, list[int]]:
        """A row for each record, and how many each body has."""
        HARD_LIMITS.check_bytes(sum(map(len, bodies)))
        wires = [self.encoding.as_protobuf(body, self.signal.request) for body in bodies]
        requests = Messages.of(wires, self.signal.request, Allowance(limits))
        resources, request_of_resource = requests.repeated("resources")
        scopes, resource_of_scope = resources.repeated("scopes")
        limits.check_shape(scopes.count("records"))
        records, scope_of_record = scopes.repeated("records")
        raw, resource_of_record = RawBatch(len(records), Roles(settings), limits), resource_of_scope[scope_of_record]
        if len(records):
            flattener = self.signal.add_fields(records, raw)
            flattener.add_own(records)
            flattener.add_shared(resources.child("resource"), resource_of_record)
        return raw, np.bincount(request_of_resource[resource_of_record], minlength=len(bodies)).tolist()


def warm_up() -> None:
    """Load, or on first use compile, the kernels that read a request."""
    span = {"startTimeUnixNano": 1, "endTimeUnixNano": 2, "attributes": [{"key": "a", "value": {"stringValue": "b"}}]}
    request = {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}
    Reader(TRACES, JSON).read(json.dumps(request).encode(), TRACES.settings, Limits(), 0)


def _usual(limits: Limits, size: int) -> Limits:
    room = max(USUAL_SWELLING * size, MIN_ROOM)
    return replace(limits, max_bytes=min(limits.max_bytes, room), max_cells=min(limits.max_cells, room))
