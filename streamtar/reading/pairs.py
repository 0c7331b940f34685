"""Lists of key and value pairs, as tracers, cloud tags and HTTP archives write objects."""

from typing import Any

KEY_NAMES = ("key", "name", "Key", "Name", "k")
VALUE_NAMES = ("value", "Value", "v", "values", "Values")
TYPE_NAME = "type"  # Jaeger writes it beside them
# OpenTelemetry and analytics exports wrap a value in an object that names its type.
WRAPPERS = frozenset(
    f"{kind}{suffix}"
    for kind in ("string", "int", "double", "float", "bool", "bytes", "array", "kvlist")
    for suffix in ("Value", "_value")
)
MAX_KEYS = 256  # in one field of one batch. With more, the keys are data, and the lists stay texts


def with_pairs_as_objects(values: list[Any]) -> list[Any]:
    """The values, with each list of pairs as an object. It is the same list if there is none.

    >>> with_pairs_as_objects([[{"key": "route", "value": {"stringValue": "/a"}}], [{"sku": 1}], []])
    [{'route': '/a'}, [{'sku': 1}], []]
    """
    if {type(value[0]) for value in values if type(value) is list and value}.isdisjoint((dict, list)):
        return values
    objects = [_as_object(value) if type(value) is list and value else None for value in values]
    if not 0 < len(set().union(*filter(None, objects))) <= MAX_KEYS:
        return values
    return [found or value for found, value in zip(objects, values, strict=True)]


def _as_object(items: list[Any]) -> dict[str, Any] | None:
    found = {}
    for item in items:
        if type(item) is dict and len(item) - (TYPE_NAME in item) == 2:
            key = next((item[name] for name in KEY_NAMES if name in item), None)
            item = next(([key, item[name]] for name in VALUE_NAMES if name in item), None)
        if type(item) is not list or len(item) != 2 or type(item[0]) is not str:
            return None
        found[item[0]] = _unwrapped(item[1])
    return found


def _unwrapped(value: Any) -> Any:
    if type(value) is not dict or not WRAPPERS.issuperset(value):
        return value
    inner = next((one for one in value.values() if one is not None), None)
    return (
        list(map(_unwrapped, inner["values"])) if type(inner) is dict and type(inner.get("values")) is list else inner
    )
