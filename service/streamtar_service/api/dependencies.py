"""What an endpoint can ask FastAPI for. Each dependency is async, since FastAPI would run any other in a thread."""

from typing import Annotated, Any

import fastapi
from fastapi import Depends, Header, Path, Request, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel, create_model

from streamtar.core.queries import Search
from streamtar.errors import LimitError
from streamtar_service.api.access import Right
from streamtar_service.api.call import Call
from streamtar_service.contract import NAME


class TokenNeeded(HTTPBearer):
    """Declares the right that a route needs. `ServiceRoute` enforces it, since FastAPI reads bodies first."""

    def __init__(self, right: Right) -> None:
        super().__init__(scheme_name="token", auto_error=False)
        self.right = right


# Every route lists one of these among its `dependencies`.
NO_TOKEN = Security(TokenNeeded(Right.NONE))
READ_TOKEN = Security(TokenNeeded(Right.READ))
WRITE_TOKEN = Security(TokenNeeded(Right.WRITE))


async def _current_call(request: Request) -> Call:
    call: Call = request.state.call
    return call


CurrentCall = Annotated[Call, Depends(_current_call)]


async def _idempotency_key(
    key: Annotated[
        str,
        Header(
            alias="Idempotency-Key",
            description="Any unique text. A retry with it counts once and gets the first reply.",
        ),
    ] = "",
) -> None:
    """Lists in OpenAPI the header that `Call.idempotency_key` reads."""


IDEMPOTENCY_KEY = Depends(_idempotency_key)


async def stream_name(
    call: CurrentCall,
    name: Annotated[
        str,
        Path(
            description="The stream's name.",
            openapi_examples={"flights": {"value": "flights"}},
            json_schema_extra={"pattern": f"^{NAME.pattern}$"},  # `Call` checks it, with a clearer message
        ),
    ],
) -> str:
    """The name in the path of every call about one stream."""
    return call.name


def from_url(model: type[BaseModel]) -> Any:
    """A dependency that fills a query model from the URL, so that each of its fields is a parameter.

    A search that would cost more than `max_query_cost` is refused.
    """
    # FastAPI hands a model every parameter, also those that are not its own. `ServiceRoute` refuses unknown ones.
    lenient = create_model(model.__name__, __base__=model, __cls_kwargs__={"extra": "ignore"})

    async def checked(call: CurrentCall, query: Annotated[lenient, fastapi.Query()]) -> Any:  # type: ignore[valid-type]
        _check_cost(query, call.service.config.max_query_cost)
        return query

    return Depends(checked)


def _check_cost(query: BaseModel, maximum: int) -> None:
    if isinstance(query, Search) and query.top * query.max_size > maximum:
        raise LimitError(
            f"top times max_size is past the limit of {maximum} (max_query_cost)",
            limit="max_query_cost",
            maximum=maximum,
        )
