"""The typing rules written as plainly as possible, and a way to compare batches with them."""

import io
import json
import math
import re
from collections import Counter
from datetime import UTC, datetime

import pytest

from streamtar import InputError
from streamtar.core.columns import Batch
from streamtar.core.settings import Settings
from streamtar.core.spelling import read_number, spell
from streamtar.reading import read_body, read_file

SETTINGS = Settings.of(goals={"y": "min"})


def read(data, settings=SETTINGS, **options):
    return read_body(data.encode() if isinstance(data, str) else data, settings, arrival=7.0, **options)


def ndjson(rows):
    return "\n".join(map(json.dumps, rows)).encode()


def events(*readings):
    """Each event as a dict of its present cells. An instant is a 1-tuple."""
    found = []
    for batch in (each if isinstance(each, Batch) else each.batch for each in readings):
        rows = [{} for _ in range(len(batch))]
        for name, column in batch.columns.items():
            labels = column.labels.to_pylist()
            assert len(set(labels)) == len(labels)
            assert None not in labels
            assert str(column.labels.type) == "string"
            kinds = []
            if column.dense_numbers() is not None:
                kinds.append({row: x for row, x in enumerate(column.dense_numbers().tolist()) if x == x})
            if column.dense_codes() is not None:
                assert column.dense_codes().dtype == "int32"
                kinds.append({row: labels[x] for row, x in enumerate(column.dense_codes().tolist()) if x >= 0})
            if column.dense_instants() is not None:
                kinds.append({row: (x,) for row, x in enumerate(column.dense_instants().tolist()) if x == x})
            assert kinds, f"{name} has no cells"
            for kind in kinds:
                assert kind, f"{name} has an unused kind"
                for row, cell in kind.items():
                    assert name not in rows[row], "a cell is of two kinds"
                    rows[row][name] = cell
        found += rows
    return found


def outcomes(*readings):
    return [value for reading in readings for value in reading.batch.outcomes[:, 0].tolist()]


def expected(event, types=None, prefix=""):
    cells = {}
    for key, value in event.items():
        name = prefix + key
        if isinstance(value, dict):
            cells |= expected(value, types, name + ".")
        elif (text := _text(value)) not in ("", "?", "null", "NULL", "NaN", "nan", "N/A", "#N/A"):
            cells |= _cells(name, text, value, (types or {}).get(name))
    return cells


def _text(value):
    if value is None or isinstance(value, str):
        return (value or "").strip()
    return spell(value) if isinstance(value, float) else json.dumps(value, separators=(",", ":"))


def _cells(name, text, value, declared):
    if text.lower() in ("true", "false"):
        return {name: text.lower()}
    if declared != "category":
        if isinstance(value, float) and math.isfinite(value):
            return {name: value}
        is_version = re.fullmatch(r"(\d\d?|20\d\d)\.[1-9]0", text)
        is_hash = len(text) >= 7 and re.fullmatch(r"\d{3,}e\d{1,3}", text)
        if read_number(text) is not None and (declared or not (is_version or is_hash)):
            return {name: float(text)}
        digits = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text, re.ASCII)
        if declared and digits and math.isfinite(float(text)):
            return {name: float(text)}
        if moment := _moment(text):
            instant = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            cells = {name: (instant,), f"{name}.weekday": moment.isoweekday()}
            return cells | ({f"{name}.hour": moment.hour} if len(text) > 10 else {})
    return {name: text if len(text) <= 1024 else text[:1024] + "…"}


def _moment(text):
    try:
        return datetime.fromisoformat(text) if re.match(r"\d{4}-\d\d-\d\d", text) else None
    except ValueError:
        return None


def both_ways(data, settings=SETTINGS):
    """The readings of some bytes as a file, once it is seen that they give the same as a body."""
    data = data.encode() if isinstance(data, str) else data
    body, parts = read(data, settings), list(read_file(io.BytesIO(data), settings))
    assert (events(*parts), outcomes(*parts)) == (events(body), outcomes(body))
    assert causes(*parts) == body.causes
    return parts


def refused_both_ways(data, message, error=InputError):
    """See that some bytes are refused with a message, as a body and as a file."""
    with pytest.raises(error, match=message):
        read(data)
    with pytest.raises(error, match=message):
        list(read_file(io.BytesIO(data), SETTINGS))


def causes(*readings):
    return dict(sum((Counter(reading.causes) for reading in readings), Counter()))
