"""Attributes that are worked out from another field: the parts of a time, and a path's route."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.arrays import Floats, Labels, recode
from streamtar.core.columns import Batch, Column
from streamtar.core.times import TIME_PARTS, Times

ROUTE = "route"
PARTS = (*TIME_PARTS, ROUTE)
# The patterns are plain enough for Arrow, DuckDB and PostgreSQL alike.
PATH = r"^([A-Z]+ )?(?:[a-z]+://[^/ ]*)?(/[^?# ]*)(?:[?# ].*)?$"  # a path, a URL or a request line
ID_SEGMENT = r"/(?:[^/]*[0-9][^/]*)?[0-9][^/]*"  # it starts with a digit or has two, unlike v1 and oauth2
ID_MARK = "/:id"


def column_of(events: Batch, name: str, day_first: bool | None = None) -> Column:
    """An attribute's cells. If it is a part of another field, that field gives those that were not stored."""
    source, _, part = name.rpartition(".")
    stored = events.column(name)
    if part not in PARTS or source not in events.columns:
        return stored
    cells = events.column(source)
    if part == ROUTE:
        return routes(cells) if stored.is_blank else stored
    if len(stored.labels) or not (stored.is_blank or len(cells.labels)):
        return stored
    return filled(stored, Times.of(events, source, day_first).part(part))


def sources_of(name: str) -> list[str]:
    """The fields from which `column_of` may read an attribute."""
    source, _, part = name.rpartition(".")
    return [name, source, f"{source}.hour", f"{source}.weekday"] if part in PARTS else [name]


def filled(stored: Column, numbers: Floats) -> Column:
    """A column of numbers, with other numbers where it has none."""
    own = stored.dense_numbers()
    return Column(stored.size, numbers if own is None else np.where(np.isnan(own), numbers, own)).compact()


def routes(paths: Column) -> Column:
    """Each cell's route, or nothing where it holds no path."""
    rows, cells = paths.parts()
    if (codes := cells.dense_codes()) is None:
        return Column(paths.size)
    alike = pc.dictionary_encode(_with_zeros_in_ids(cells.labels))  # far fewer, for the slow patterns to read
    encoded = pc.dictionary_encode(routes_of(alike.dictionary))
    codes = recode(codes, encoded.indices.fill_null(-1).take(alike.indices).to_numpy().copy())
    return Column(cells.size, codes=codes, labels=encoded.dictionary).at(rows, paths.size).compact()


def routes_of(labels: Labels) -> Labels:
    """Paths without their host, query and ids. A text that is no path gives null.

    >>> routes_of(pa.array(["/v1/orders/993/items/a8f3?full=1", "GET https://h.example/a/7 HTTP/2", "x"])).to_pylist()
    ['/v1/orders/:id/items/:id', 'GET /a/:id', None]
    """
    paths = pc.if_else(pc.match_substring_regex(labels, PATH), labels, None)
    return pc.replace_substring_regex(pc.replace_substring_regex(paths, PATH, r"\1\2"), ID_SEGMENT, ID_MARK)


def _with_zeros_in_ids(labels: Labels) -> Labels:
    """Each digit that follows a slash or a digit as 0. That changes no route, which has dropped all such digits."""
    _, offsets, text = labels.buffers()
    text = np.frombuffer(text or b"", np.uint8).copy()
    is_digit = text - np.uint8(ord("0")) < 10
    text[1:][is_digit[1:] & (is_digit[:-1] | (text[:-1] == ord("/")))] = ord("0")
    return pa.StringArray.from_buffers(len(labels), offsets, pa.py_buffer(text), offset=labels.offset)
