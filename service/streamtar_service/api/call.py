"""What all requests share, and what one request holds: its stream, and its body within the limits."""

import asyncio
from functools import cached_property

from starlette.requests import Request

from streamtar.errors import InputError
from streamtar.reading import TooLargeError
from streamtar_service.api.access import Access
from streamtar_service.api.admission import Admission, Share, Upload, too_many_bytes
from streamtar_service.api.answers import AnswerCache
from streamtar_service.api.metrics import Metrics
from streamtar_service.api.stage import Stage
from streamtar_service.config import MB, Config
from streamtar_service.contract import NAME
from streamtar_service.errors import StalledError
from streamtar_service.incidents import Alerting
from streamtar_service.store.directory import Store
from streamtar_service.store.stream import OpenStream
from streamtar_service.store.writer import limits_of

MAX_JOIN_ON_LOOP = 8 * MB  # copying a larger body's chunks together would stall the event loop for milliseconds
MIN_PROGRESS = 16 * 1024  # bytes that must arrive in each `body_timeout`, so that a trickle cannot last for ever


class Service:
    """The settings, streams and bookkeeping of one running service."""

    def __init__(self, config: Config, store: Store) -> None:
        self.config = config
        self.store = store
        self.limits = limits_of(config)
        self.access = Access(config)
        self.admission = Admission(config, store.residents.memory)
        self.answers = AnswerCache()
        self.stage = Stage(config.max_in_flight_mb * MB // 2)
        self.alerting = Alerting(config, store)
        self.metrics = Metrics(store, self.admission, self.answers, self.alerting)


class Call:
    """One request to the service. The bytes that it holds count as in flight until `end`."""

    def __init__(self, request: Request) -> None:
        self.service: Service = request.app.state.service
        self.request = request
        # A dict, since Starlette's headers are searched from the start at every lookup.
        self.headers: dict[str, str] = {
            name.decode("latin-1"): text.decode("latin-1") for name, text in request["headers"]
        }
        self._held = 0
        self._oversized = self._aborted = False

    @cached_property
    def name(self) -> str:
        """The stream's name in the path, checked."""
        name: str = self.request.path_params["name"]
        if not NAME.fullmatch(name):
            raise InputError(f"a stream's name matches {NAME.pattern}, as checkout-eu does", fields=["name"])
        return name

    @property
    def idempotency_key(self) -> str:
        """The header as it was sent, or "" if there is none."""
        return self.headers.get("idempotency-key", "")

    @property
    def stream(self) -> OpenStream:
        """The stream that the path names. Raises `NotFoundError` if there is none."""
        return self.service.store[self.name]

    @cached_property
    def share(self) -> Share:
        """That stream's share of the service's memory and threads. Calls about no stream have one share together."""
        return self.service.admission.share(self.name if "name" in self.request.path_params else "")

    async def body(self) -> bytes:
        """A body of events or a summary: not empty, and at most `max_body_mb`."""
        if body := await self.receive(self.service.limits.max_bytes, "(max_body_mb)"):
            return body
        raise InputError("the body is empty")

    async def receive(self, max_bytes: int, limit_name: str) -> bytes:
        """Read the body, refusing one that stalls or passes `max_bytes`. `limit_name` ends that refusal's message."""
        declared = int(self.headers.get("content-length", 0))
        if declared > max_bytes:
            raise _too_large(max_bytes, limit_name)
        self.share.make_room(self._counted(declared), 0)  # so that the refusal comes before the upload
        try:
            async with asyncio.timeout(self.service.config.body_timeout) as deadline:
                chunks = await self._receive_chunks(deadline, max_bytes)
        except TimeoutError:
            stalled = StalledError("the body stopped arriving, or nearly so (body_timeout)")
            raise (too_many_bytes() if self._aborted else stalled) from None
        if chunks is None:
            raise _too_large(max_bytes, limit_name)
        return b"".join(chunks) if self._held < MAX_JOIN_ON_LOOP else await asyncio.to_thread(b"".join, chunks)

    def hold(self, size: int, upload: Upload | None = None) -> None:
        """Count `size` more bytes as in flight, or raise `BusyError` if there is no room for them."""
        self.share.make_room(size, self._held, upload)
        self.share.hold(size)
        self._held += size

    def end(self) -> None:
        """Give back the bytes that the call holds."""
        if self._held:
            self.share.hold(-self._held)
        if self._oversized:
            self.service.admission.has_oversized = False
        self._held, self._oversized = 0, False

    async def _receive_chunks(self, deadline: asyncio.Timeout, max_bytes: int) -> list[bytes] | None:
        """The body's chunks, or None once they pass `max_bytes`. Progress puts off the `deadline`."""

        def abort() -> None:
            self._aborted = True
            self.end()
            if not deadline.expired():
                deadline.reschedule(0)

        upload, uploads = Upload(self.share, abort), self.service.admission.uploads
        uploads[upload] = None
        chunks, size, next_progress = [], 0, MIN_PROGRESS
        try:
            while True:
                message = await self.request.receive()
                if self._aborted:
                    raise too_many_bytes()
                if message["type"] == "http.disconnect":
                    raise StalledError("the sender left before the body was complete")
                chunks.append(message.get("body", b""))
                size += len(chunks[-1])
                if size > max_bytes:
                    return None
                if more := self._counted(size) - upload.held:
                    self.hold(more, upload)
                    upload.held += more
                if not message.get("more_body"):
                    return chunks
                if size >= next_progress:
                    next_progress = size + MIN_PROGRESS
                    deadline.reschedule(asyncio.get_running_loop().time() + self.service.config.body_timeout)
        finally:
            uploads.pop(upload, None)

    def _counted(self, size: int) -> int:
        """How much of a body of `size` bytes counts as in flight.

        A summary may be too large ever to fit beside other calls. So it counts as one full body, and the service takes
        one such at a time.
        """
        admission, max_bytes = self.service.admission, self.service.limits.max_bytes
        if size > max_bytes and not self._oversized:
            if admission.has_oversized:
                raise too_many_bytes()
            admission.has_oversized = self._oversized = True
        return min(size, max_bytes)


def _too_large(max_bytes: int, limit_name: str) -> TooLargeError:
    return TooLargeError(f"the body is larger than the limit of {max_bytes:,} bytes {limit_name}", maximum=max_bytes)
