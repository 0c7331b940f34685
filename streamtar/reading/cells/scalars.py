"""The typing rules, one cell at a time. `texts` and `values` apply the same rules to whole arrays."""

import math
import re
from collections.abc import Mapping, Set
from datetime import date, time, timedelta
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np

from streamtar.core.numerals import PADDED
from streamtar.core.spelling import LARGEST_WHOLE, read_number, spell
from streamtar.reading.cells.timestamps import ISO_TIMESTAMP, Timestamp, parse_timestamp

Cell: TypeAlias = float | str | Timestamp | None

MISSING = frozenset(  # without NA, which may be Namibia
    {"", "?", "null", "NULL", "NaN", "nan", "N/A", "n/a", "<NA>", "NaT", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
BOOLEANS = ("true", "false")
NUMBER_STARTS = "+-.0123456789"
# What a field declared a number accepts: also `007` and huge integers, which are otherwise identifiers.
ANY_NUMBER = r"^[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"
# Unless its field is declared a number, a text that could be a version or a short hash keeps its spelling.
KEPT_SPELLING = rf"{PADDED}|^(?:[0-9]{{5,}}e[0-9]{{1,3}}|[0-9]{{4}}e[0-9]{{2,3}}|[0-9]{{3}}e[0-9]{{3}})$"
ELLIPSIS = "…"  # ends a text that was cut short
JSON_TYPES = frozenset({type(None), bool, int, float, str, list, dict})

_is_any_number = re.compile(ANY_NUMBER).fullmatch
_keeps_spelling = re.compile(KEPT_SPELLING).fullmatch
_is_timestamp = re.compile(ISO_TIMESTAMP).fullmatch


class CellRule(NamedTuple):
    """How one field's cells are read."""

    declared: str | None  # "number" or "category", if the settings say so
    max_length: int  # longer text is cut short


def read_cell(value: Any, rule: CellRule) -> Cell:
    """What one value means.

    >>> [read_cell(value, CellRule(None, 20)) for value in (" 2.5", "1.10", "007", "TRUE", "?", 2**53 + 1, [1, "a"])]
    [2.5, '1.10', '007', 'true', None, '9007199254740993', '[1,"a"]']
    """
    if type(value) is str:
        return read_text(value, rule)
    value = plain(value)
    if value is None or value != value:
        return None
    if type(value) is float or (type(value) is int and abs(value) <= LARGEST_WHOLE):
        return float(value) if math.isfinite(value) and rule.declared != "category" else spell(value)
    return read_text(as_text(value), rule)


def read_text(text: str, rule: CellRule) -> Cell:
    """What one text means: nothing, a number, a timestamp, or itself, trimmed."""
    text = text.strip()
    if text in MISSING:
        return None
    if text[0] not in NUMBER_STARTS:
        if len(text) <= len("false") and text.lower() in BOOLEANS:
            return text.lower()
    elif rule.declared != "category":
        if (number := read_number(text)) is not None:
            return text if not rule.declared and _keeps_spelling(text) else number
        if rule.declared == "number" and _is_any_number(text) and math.isfinite(float(text)):
            return float(text)
        if _is_timestamp(text) and not math.isnan((timestamp := parse_timestamp(text.encode()))[0]):
            return Timestamp(*timestamp)
    text = encodable(text)
    return text if len(text) <= rule.max_length else text[: rule.max_length] + ELLIPSIS


def encodable(text: str) -> str:
    """Spell out lone surrogates, which JavaScript leaves where it cuts an emoji in two."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def plain(value: Any) -> Any:
    """Any Python value as one of JSON's types. What a container holds stays as it is."""
    if type(value) in JSON_TYPES:
        return value
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas is no dependency
        return None
    if isinstance(value, np.generic | np.ndarray):
        return _from_numpy(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=str)
    return list(value) if isinstance(value, list | tuple) else str(value)


def _from_numpy(value: Any) -> Any:
    if value.ndim:
        return list(value)
    value = value[()]
    if isinstance(value, np.floating):
        return float(value if value.itemsize >= 8 else str(value))  # a float32's 0.1 stays 0.1
    if isinstance(value, np.datetime64):
        value = value.astype("M8[D]" if np.can_cast(value.dtype, "M8[D]") else "M8[us]")
    elif isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    return plain(value.item() if isinstance(value, np.generic) else value)


def as_text(value: Any) -> str:
    """A text as it is, and any other value as compact JSON."""
    if isinstance(value, str):
        return value
    try:
        return encoder.encode(value).decode()
    except (ValueError, TypeError):  # it holds a surrogate, or a key that JSON has no form for
        return _ascii(value)
    except RecursionError:
        return "[" + ELLIPSIS


def _ascii(value: Any) -> str:
    try:
        return ascii(value)
    except (ValueError, RecursionError):  # Python spells no integer of thousands of digits
        return ELLIPSIS


encoder = msgspec.json.Encoder(enc_hook=plain, decimal_format="number")
