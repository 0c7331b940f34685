"""What all requests share, and what one request holds: its stream, and its body within the limits."""

import asyncio
from functools import cached_property

from starlette.requests import Request

from streamtar.errors import InputError
from streamtar.reading import TooLargeError
from streamtar_service.api.access import Access
from streamtar_service.api.admission import Admission, Share
from streamtar_service.api.answers import AnswerCache
from streamtar_service.api.metrics import Metrics
from streamtar_service.config import MB, Config
from streamtar_service.contract import NAME
from streamtar_service.errors import StalledError
from streamtar_service.store.directory import Store
from streamtar_service.store.stream import OpenStream
from streamtar_service.store.writer import limits_of

MAX_JOIN_ON_LOOP = 8 * MB  # copying a larger body's chunks together would stall the event loop for milliseconds


class Service:
    """The settings, streams and bookkeeping of one running service."""

    def __init__(self, config: Config, store: Store) -> None:
        self.config = config
        self.store = store
        self.limits = limits_of(config)
        self.access = Access(config)
        self.admission = Admission(config)
        self.answers = AnswerCache()
        self.metrics = Metrics(store, self.admission, self.answers)


class Call:
    """One request to the service. The bytes that it holds count as in flight until `end`."""

    def __init__(self, request: Request) -> None:
        self.service: Service = request.app.state.service
        self.request = request
        # A dict, since Starlette's headers are searched from the start at every lookup.
        self.headers = {name.decode("latin-1"): text.decode("latin-1") for name, text in request["headers"]}
        self._held = 0

    @cached_property
    def name(self) -> str:
        """The stream's name in the path, checked."""
        name: str = self.request.path_params["name"]
        if not NAME.fullmatch(name):
            raise InputError(f"a stream's name matches {NAME.pattern}, as checkout-eu does", fields=["name"])
        return name

    @property
    def stream(self) -> OpenStream:
        """The stream that the path names. Raises `NotFoundError` if there is none."""
        return self.service.store[self.name]

    @cached_property
    def share(self) -> Share:
        """That stream's share of the service's memory and threads."""
        return self.service.admission.share(self.name)

    async def body(self) -> bytes:
        """A body of events or a summary: not empty, and at most `max_body_mb`."""
        if body := await self.receive(self.service.limits.max_bytes, "(max_body_mb)"):
            return body
        raise InputError("the body is empty")

    async def receive(self, max_bytes: int, limit_name: str) -> bytes:
        """Read the body, refusing one that stalls or passes `max_bytes`. `limit_name` ends that refusal's message."""
        declared, chunks, size = int(self.headers.get("content-length", 0)), [], 0
        if declared <= max_bytes:
            self.share.check_room(declared, 0)  # so that the refusal comes before the upload
        while max(declared, size) <= max_bytes:
            try:
                async with asyncio.timeout(self.service.config.body_timeout):
                    message = await self.request.receive()
            except TimeoutError:
                raise StalledError("the body stopped arriving (body_timeout)") from None
            if message["type"] == "http.disconnect":
                raise StalledError("the sender left before the body was complete")
            chunks.append(message.get("body", b""))
            size += len(chunks[-1])
            self.hold(len(chunks[-1]))
            if size <= max_bytes and not message.get("more_body"):
                return b"".join(chunks) if size < MAX_JOIN_ON_LOOP else await asyncio.to_thread(b"".join, chunks)
        raise TooLargeError(f"the body is larger than the limit of {max_bytes:,} bytes {limit_name}", maximum=max_bytes)

    def hold(self, size: int) -> None:
        """Count `size` more bytes as in flight, or raise `BusyError` if there is no room for them."""
        self.share.check_room(size, self._held)
        self.share.hold(size)
        self._held += size

    def end(self) -> None:
        """Give back the bytes that the call holds."""
        if self._held:
            self.share.hold(-self._held)
