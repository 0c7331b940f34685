"""Removes ignored fields from inside a value that is kept whole, such as a list of objects."""

import dataclasses
import re
from typing import Any

import msgspec

from streamtar.reading.cells.scalars import as_text, plain
from streamtar.reading.limits import STEP_BYTES
from streamtar.reading.roles import Roles

JSON_START = r"^\s*[\[{]"

_may_be_json = re.compile(JSON_START).match


def redact(value: Any, name: str, roles: Roles) -> Any:
    """The value of the field `name`, without what the settings ignore in it. A list adds nothing to a name.

    >>> from streamtar.core.settings import Settings
    >>> roles = Roles(Settings.of(goals={"ms": "min"}, ignore=["items.card"]))
    >>> redact([{"sku": 7, "card": "4111"}], "items", roles), redact('[{"sku": 7, "Card": "4111"}]', "items", roles)
    ([{'sku': 7}], '[{"sku":7}]')
    """
    try:
        return _redact(value, name, roles)
    except RecursionError:
        return None


def _redact(value: Any, name: str, roles: Roles) -> Any:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    simple = plain(value)
    if type(simple) is list:
        return [_redact(item, name, roles) for item in simple]
    if type(simple) is dict:
        named = ((key, f"{name}.{key}", inner) for key, inner in simple.items())
        return {
            key: _redact(inner, path, roles) if roles.ignored_inside(path) else inner
            for key, path, inner in named
            if not roles.hides(path)
        }
    return _redact_text(simple, name, roles) if type(simple) is str and _may_be_json(simple) else value


def _redact_text(text: str, name: str, roles: Roles) -> str | None:
    """CSV holds a list as JSON text. Text that cannot be parsed goes whole, if it mentions an ignored key."""
    try:
        parsed = msgspec.json.decode(text[:STEP_BYTES])
    except ValueError:
        folded = text.casefold()
        return None if any(path.rpartition(".")[2] in folded for path in roles.ignored_inside(name)) else text
    redacted = _redact(parsed, name, roles)
    return text if redacted == parsed else as_text(redacted)
