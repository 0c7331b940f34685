"""JSON replies, and errors as RFC 9457 problem documents."""

import json
from dataclasses import asdict, dataclass
from http import HTTPStatus
from typing import Any

from starlette.responses import Response

from streamtar.errors import StreamtarError
from streamtar.reading import TooLargeError, UnsupportedTypeError
from streamtar_service import errors
from streamtar_service.contract import to_json

JSON = "application/json"
PROBLEM = "application/problem+json"
MAX_DETAIL_LENGTH = 2000  # characters; a message may quote input of any length

# An error has the status of its nearest ancestor here.
STATUSES: dict[type, int] = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.MethodNotAllowedError: 405,
    errors.StalledError: 408,
    errors.ConflictError: 409,
    TooLargeError: 413,
    UnsupportedTypeError: 415,
    StreamtarError: 422,
    errors.BusyError: 429,
    errors.InternalError: 500,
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
    """Why a call was refused (RFC 9457). `detail` is for people; programs should read `code` and `details`."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    details: dict[str, Any]


def reply(content: object, status: int = 200) -> Response:
    """A JSON response. Unlike FastAPI's own encoding, this takes the NumPy scalars that the library's results hold."""
    return Response(to_json(content), status, media_type=JSON)


def refusal(error: StreamtarError) -> Response:
    """The problem document for an error, with the status and headers of its kind."""
    status = next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
    title, detail = HTTPStatus(status).phrase, str(error)[:MAX_DETAIL_LENGTH]
    document = ProblemDocument("about:blank", title, status, detail, error.code, error.details)
    # The standard encoder, since it can escape a lone surrogate that the message quotes.
    return Response(json.dumps(asdict(document)), status, HEADERS.get(status), PROBLEM)


def example(content: object) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, showing `content` as an example of its JSON reply."""
    return {200: {"content": {JSON: {"example": content}}}}


def body_example(content: object) -> dict[str, Any]:
    """A route's `openapi_extra`, showing `content` as an example of its JSON request."""
    return {"requestBody": {"content": {JSON: {"example": content}}}}
