"""The API's reference: what FastAPI's OpenAPI document cannot know, and that document as a page."""

import json
from collections.abc import Iterable
from html import escape
from http import HTTPStatus
from typing import Any, TypeAlias

from pydantic import TypeAdapter

from streamtar_service.api.access import Right
from streamtar_service.api.replies import PROBLEM, ProblemDocument
from streamtar_service.api.routing import ServiceRoute

Json: TypeAlias = dict[str, Any]

# The statuses with which any call can be refused; a call that needs a token; and one that also takes a body.
REFUSALS = (403, 503)
API_REFUSALS = (401, 404, 422, 429)
BODY_REFUSALS = (408, 409, 413, 415)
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


def complete(document: Json, routes: Iterable[ServiceRoute]) -> Json:
    """Add each route's token and refusals to FastAPI's document, in place."""
    schemas = document["components"]["schemas"]
    schemas["ProblemDocument"] = TypeAdapter(ProblemDocument).json_schema()
    del schemas["HTTPValidationError"], schemas["ValidationError"]  # FastAPI's own 422 is never sent
    schemas["Goal"] = {"anyOf": [{"enum": ["min", "max"]}, schemas["Goal"]]}  # its validator takes a bare direction
    for route in routes:
        for method in route.methods or () if route.include_in_schema else ():
            _complete_operation(document["paths"][route.path][method.lower()], route)
    return document


def _complete_operation(operation: Json, route: ServiceRoute) -> None:
    operation["operationId"] = route.name  # as in the `route` label of the metrics
    operation["description"] += f" {TOKENS[route.needs]}"
    operation["security"] = [{"token": []}, {}] if route.needs else []  # a service on loopback may have no token
    problem = {PROBLEM: {"schema": {"$ref": "#/components/schemas/ProblemDocument"}}}
    for status in REFUSALS + API_REFUSALS * bool(route.needs) + BODY_REFUSALS * ("requestBody" in operation):
        operation["responses"][str(status)] = {"description": HTTPStatus(status).phrase, "content": problem}


def as_page(document: Json) -> str:
    """The document as HTML without scripts. Swagger UI would run a CDN's code in the origin that calls the service."""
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
        f"<tr><td><code>{escape(one['name'])}</code><td>{escape(one.get('description', ''))}"
        f"<td>{escape(str(one['schema'].get('default') or ''))}"
        for one in operation.get("parameters", ())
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
