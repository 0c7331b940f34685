"""JSON replies, and errors as RFC 9457 problem documents."""

import json
from dataclasses import asdict, dataclass
from http import HTTPStatus

import msgspec
import numpy as np
from pydantic import BaseModel
from starlette.responses import Response

from streamtar.errors import StreamtarError
from streamtar.reading import TooLargeError, UnsupportedTypeError
from streamtar_service import errors

JSON = "application/json"
PROBLEM = "application/problem+json"

STATUSES: dict[type, int] = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.StalledError: 408,
    errors.ConflictError: 409,
    TooLargeError: 413,
    UnsupportedTypeError: 415,
    StreamtarError: 422,
    errors.BusyError: 429,
    errors.StoreError: 503,
}
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}


@dataclass(frozen=True, slots=True)
class ProblemDocument:
    """Why a call was refused (RFC 9457)."""

    type: str
    title: str
    status: int
    detail: str


def to_json(content: object) -> bytes:
    return msgspec.json.encode(content, enc_hook=_plain)


def _plain(value: BaseModel | np.generic) -> object:
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else value.item()


def reply(content: object, status: int = 200) -> Response:
    return Response(to_json(content), status, media_type=JSON)


def problem(status: int, detail: str) -> Response:
    document = ProblemDocument("about:blank", HTTPStatus(status).phrase, status, detail[:2000])
    return Response(json.dumps(asdict(document)), status, HEADERS.get(status), PROBLEM)


def refusal(error: StreamtarError) -> Response:
    return problem(next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES), str(error))
