"""One request, as a handler sees it: its parameters, its body within the limits, and the service."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from starlette.requests import Request

from streamtar.errors import InputError, QueryError, from_findings, suggest
from streamtar.reading import TooLargeError
from streamtar_service.api.access import Access
from streamtar_service.api.admission import Admission, Share
from streamtar_service.api.answers import Answers
from streamtar_service.api.metrics import Metrics
from streamtar_service.config import MB, Config
from streamtar_service.contract import NAME
from streamtar_service.errors import StalledError
from streamtar_service.store.directory import Store
from streamtar_service.store.stream import OpenStream
from streamtar_service.store.writer import limits_of

MAX_DOCUMENT = 256 * 1024  # a body that holds no events is read on the event loop

Model = TypeVar("Model", bound=BaseModel)


class Service:
    """What all calls share."""

    def __init__(self, config: Config, store: Store) -> None:
        self.config = config
        self.store = store
        self.limits = limits_of(config)
        self.access = Access(config)
        self.admission = Admission(config)
        self.answers = Answers()
        self.metrics = Metrics(store, self.admission, self.answers)


class Call:
    def __init__(self, service: Service, request: Request) -> None:
        self.service = service
        self.request = request
        self.headers = {name.decode("latin-1"): text.decode("latin-1") for name, text in request["headers"]}
        self._parameters: dict[str, list[str]] = {}
        self._held = 0

    @cached_property
    def name(self) -> str:
        name: str = self.request.path_params["name"]
        if not NAME.fullmatch(name):
            raise InputError(f"a stream's name matches {NAME.pattern}, as checkout-eu does")
        return name

    @property
    def stream(self) -> OpenStream:
        return self.service.store[self.name]

    @cached_property
    def share(self) -> Share:
        return self.service.admission.share(self.name)

    def take_parameters(self, models: Sequence[type[BaseModel]]) -> None:
        """Read the query string, which may name only the models' fields. An empty value is as if absent."""
        try:
            pairs = parse_qsl(self.request["query_string"].decode(), keep_blank_values=True, errors="strict")
        except UnicodeDecodeError:
            raise QueryError("the query string is not UTF-8") from None
        for name, value in pairs:
            if not any(name in parameters_of(model) for model in models):
                raise _unknown(name, (known for model in models for known in parameters_of(model)))
            if value:
                self._parameters.setdefault(name, []).append(value)

    def query(self, model: type[Model]) -> Model:
        given: dict[str, object] = {}
        repeatable = parameters_of(model)
        for name, values in self._parameters.items():
            if name in repeatable:
                if len(values) > 1 and not repeatable[name]:
                    raise QueryError(f"{name}: give it only once")
                given[name] = values if repeatable[name] else values[0]
        try:
            return model.model_validate(given)
        except ValidationError as error:
            raise from_findings(error.errors(), QueryError) from None

    async def document(self, model: type[Model]) -> Model:
        """A small JSON body, whichever content type it claims."""
        text = (await self._receive(MAX_DOCUMENT, "for this call")).removeprefix(b"\xef\xbb\xbf")
        try:
            return model.model_validate_json(text)
        except ValidationError as error:
            raise from_findings(error.errors(), InputError) from None

    async def body(self) -> bytes:
        if body := await self._receive(self.service.limits.max_bytes, "(max_body_mb)"):
            return body
        raise InputError("the body is empty")

    def hold(self, size: int) -> None:
        """Count bytes as in flight until the call ends, or refuse the call."""
        self.share.check_room(size, self._held)
        self.share.hold(size)
        self._held += size

    def end(self) -> None:
        if self._held:
            self.share.hold(-self._held)

    async def _receive(self, limit: int, which: str) -> bytes:
        declared, chunks, size = int(self.headers.get("content-length", 0)), [], 0
        if declared <= limit:
            self.share.check_room(declared, 0)  # so that the refusal comes before the upload
        while max(declared, size) <= limit:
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
            if size <= limit and not message.get("more_body"):
                return b"".join(chunks) if size < 8 * MB else await asyncio.to_thread(b"".join, chunks)
        raise TooLargeError(f"the body is larger than the limit of {limit:,} bytes {which}")


@cache
def parameters_of(model: type[BaseModel]) -> dict[str, bool]:
    """A model's fields by the names that they have in a URL, and whether each may be repeated."""
    schema = model.model_json_schema(by_alias=True)["properties"]
    return {
        name: any(kind.get("type") == "array" for kind in field.get("anyOf", [field])) for name, field in schema.items()
    }


def _unknown(name: str, known: Iterable[str]) -> QueryError:
    names = list(known)
    hint = suggest(name[:100], names) or f"; this call takes {', '.join(names) or 'none'}"
    return QueryError(f"unknown parameter {name!r}{hint}")
