"""The API's description, derived from its routes and models: as OpenAPI, and as a page."""

import json
from collections.abc import Iterator
from html import escape
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, TypeAlias

from pydantic import TypeAdapter

from streamtar_service.api.access import Right
from streamtar_service.api.replies import PROBLEM, STATUSES, ProblemDocument
from streamtar_service.api.routing import Content, Handler, Route
from streamtar_service.contract import NAME, SKIPPED

Json: TypeAlias = dict[str, Any]

IN_PATH = {
    "name": {
        "description": "The stream's name.",
        "schema": {"type": "string", "pattern": f"^{NAME.pattern}$"},
        "example": "flights",
    },
    "id": {"description": "The watch's id.", "schema": {"type": "string"}},
}
IN_HEADER = {
    "Idempotency-Key": "Any unique text. A retry under the same key counts once and gets the first reply.",
    SKIPPED: "Rows that the sender left out, as a JSON object of counts by cause. They count as skipped.",
    "If-None-Match": "The ETag of an earlier answer. The reply is 304 while that answer stands.",
}
REFUSAL = (Content(PROBLEM, ProblemDocument),)
TOKENS = {
    Right.NONE: "Needs no token.",
    Right.READ: "Takes either token.",
    Right.WRITE: "Needs the write token.",
}
STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui }
body { max-width: 56rem; margin: auto; padding: 1rem }
h2 { font: bold 1.1rem monospace; margin-top: 2.5rem } td { padding-right: 1rem; vertical-align: top }
pre { overflow: auto; padding: .5rem; background: #8882 }
"""


def describe(routes: list[tuple[Route, Handler]]) -> Json:
    listed = [(route, handler) for route, handler in routes if route.gives]
    bodies = [REFUSAL, *(body for route, _ in listed for body in (route.takes, *route.gives.values()))]
    models = dict.fromkeys(content.model for body in bodies for content in body)
    found, definitions = TypeAdapter.json_schemas(
        [(model, "validation", TypeAdapter(model)) for model in models],
        ref_template="#/components/schemas/{model}",
    )
    schemas = {model: schema for (model, _), schema in found.items()}
    goal = definitions["$defs"]["Goal"]  # its validator also takes a bare direction, which no schema shows
    definitions["$defs"]["Goal"] = {"anyOf": [{"enum": ["min", "max"]}, goal]}
    paths: Json = {}
    for route, handler in listed:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, handler, schemas)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "streamtar",
            "version": version("streamtar"),
            "description": "Post events, and ask under which conditions their outcomes are best or worst.",
        },
        "paths": paths,
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, handler: Handler, schemas: dict[Any, Json]) -> Json:
    def media(body: tuple[Content, ...]) -> Json:
        return {
            one.media_type: {"schema": schemas[one.model]} | ({"example": one.example} if one.example else {})
            for one in body
        }

    replies = {**route.gives, **dict.fromkeys(_refusals(route), REFUSAL)}
    operation = {
        "operationId": handler.__name__,
        "description": f"{handler.__doc__} {TOKENS[route.needs]}",
        "security": [{"token": []}, {}] if route.needs else [],
        "parameters": list(_parameters(route)),
        "responses": {
            str(status): {"description": HTTPStatus(status).phrase} | ({"content": media(body)} if body else {})
            for status, body in sorted(replies.items())
        },
    }
    return operation | ({"requestBody": {"required": True, "content": media(route.takes)}} if route.takes else {})


def _refusals(route: Route) -> set[int]:
    if not route.needs:
        return {403, 503}
    return set(STATUSES.values()) - (set() if route.takes else {408, 409, 413, 415})


def _parameters(route: Route) -> Iterator[Json]:
    for name, details in IN_PATH.items():
        if f"{{{name}}}" in route.path:
            yield {"name": name, "in": "path", "required": True, **details}
    for model in route.query:
        for name, schema in model.model_json_schema(by_alias=True)["properties"].items():
            yield {
                "name": name,
                "in": "query",
                "description": schema.pop("description", ""),
                "schema": schema,
            }
    for name in route.headers:
        yield {"name": name, "in": "header", "description": IN_HEADER[name], "schema": {"type": "string"}}


def as_page(document: Json) -> str:
    """A page without scripts. Swagger UI would run a CDN's code in the origin that may call the service."""
    sections = [
        _section(f"{method.upper()} {path}", operation)
        for path, operations in sorted(document["paths"].items())
        for method, operation in operations.items()
    ]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>streamtar API</title><style>{STYLE}</style><h1>streamtar API</h1>"
        f"<p>{escape(document['info']['description'])} "
        'Every schema is in <a href="openapi.json">openapi.json</a>.'
        f"{''.join(sections)}</html>"
    )


def _section(title: str, operation: Json) -> str:
    rows = (
        f"<tr><td><code>{escape(one['name'])}</code><td>{escape(one['description'])}"
        f"<td>{escape(str(one['schema'].get('default') or ''))}"
        for one in operation["parameters"]
    )
    bodies = {"Send": operation.get("requestBody", {}), "Reply": operation["responses"].get("200", {})}
    examples = (
        f"<p>{role}, as <code>{media_type}</code>:<pre>{escape(_shown(media['example']))}</pre>"
        for role, body in bodies.items()
        for media_type, media in body.get("content", {}).items()
        if "example" in media
    )
    return (
        f"<h2>{escape(title)}</h2><p>{escape(operation['description'])}"
        f"<table>{''.join(rows)}</table>{''.join(examples)}"
    )


def _shown(example: Any) -> str:
    return example if isinstance(example, str) else json.dumps(example, indent=2)
