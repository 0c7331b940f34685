"""Numerals: texts that are numbers in a field of numbers, and values of their own anywhere else.

`1.10` may be a price or a version, and `5m` a duration or a plan's name. Readers keep such cells as they were spelled,
and the whole field settles what they are when it is asked about.
"""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Floats, Labels
from streamtar.core.columns import Column, first_bytes, matching, unite
from streamtar.core.spelling import spell

# A decimal whose last zero may matter. There are under 2,000 such texts, so a table always has room for all.
PADDED = r"^(?:[1-9]?[0-9]|20[0-9][0-9])\.[1-9]0$"
UNITS = {  # in seconds, each with its names
    86_400.0: "d|days?",
    3600.0: "h|hrs?|hours?",
    60.0: "m|mins?|minutes?",
    1.0: "s|secs?|seconds?",
    1e-3: "ms|msecs?|millis|milliseconds?",
    1e-6: "[uµμ]s|usecs?|microseconds?",
    1e-9: "ns|nanoseconds?",
}
_AMOUNT = r"[0-9]{1,15}(?:\.[0-9]+)?"
_STOPWATCH = r"([0-9]{1,6}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)"
_TERM = rf"{_AMOUNT} ?(?:{'|'.join(UNITS.values())})"
_ISO_TERMS = rf"P(?:{_AMOUNT}D|(?:{_AMOUNT}D)?T(?:{_AMOUNT}[HMS]){{1,3}})"
DURATION = rf"^(?:-?(?:{_TERM},? ?)*(?:{_TERM}|{_STOPWATCH})|{_ISO_TERMS})$"
MAX_REMEMBERED = 2**16  # texts: two samples' worth, so that a poll parses only the new ones

_MAY_START = np.isin(np.arange(256), list(b"0123456789-P"))  # by byte; most fields are cleared by this alone

is_padded = re.compile(PADDED).fullmatch
_is_duration = re.compile(DURATION).fullmatch
_terms = re.compile(rf"({_AMOUNT}) ?([a-zµμ]+)|{_STOPWATCH}").findall


def read_duration(text: str) -> float | None:
    """The seconds that a duration spells.

    >>> [read_duration(text) for text in ("1.6s", "12 ms", "1h2m", "2 days 00:04:03", "PT1M30S", "1080p")]
    [1.6, 0.012, 3720.0, 173043.0, 90.0, None]
    """
    if not _is_duration(text):
        return None
    total = sum(
        float(amount) * _seconds_in(unit) if unit else 3600 * int(hours) + 60 * int(minutes) + float(seconds)
        for amount, unit, hours, minutes, seconds in _terms(text.lower().replace("dt", "d"))
    )
    return float(f"{-total if text[0] == '-' else total:.14g}")  # so that 600 ms is 0.6, to the last bit


def read_numerals(labels: Labels) -> Floats:
    """Each text's number, or NaN where it is no numeral."""
    numbers = np.full(len(labels), np.nan)
    rows = np.flatnonzero(_MAY_START[first_bytes(labels)])
    if len(rows):
        rows = rows[matching(labels.take(rows), f"{PADDED}|{DURATION}")]
        numbers[rows] = [_read_numeral(label) for label in labels.take(rows).to_pylist()]
    return numbers


def as_numbers(column: Column) -> Column:
    """The same cells, with each numeral as its number."""
    if not len(column.labels) or np.isnan(values := read_numerals(column.labels)).all():
        return column
    rows, cells = column.parts()
    codes, numbers = cells.dense_codes(), cells.dense_numbers()
    if codes is None:
        return column
    read = np.append(values, np.nan)[codes]
    numbers, codes = read if numbers is None else np.fmax(read, numbers), np.where(np.isnan(read), codes, -1)
    return Column(cells.size, numbers, codes, cells.labels, cells.dense_instants()).at(rows, column.size).compact()


def as_spelled(column: Column) -> Column:
    """The same cells, with each fraction as its text, so that the value `1.10` does not select the number 1.1."""
    rows, cells = column.parts()
    numbers, codes = cells.dense_numbers(), cells.dense_codes()
    if numbers is None or not (fractions := numbers % 1 > 0).any():
        return column
    distinct, places = np.unique(numbers[fractions], return_inverse=True)
    labels, (_, added) = unite([cells.labels, pa.array(map(spell, distinct.tolist()), pa.string())])
    codes = np.full(cells.size, -1, np.int32) if codes is None else codes.copy()
    codes[fractions] = added[places]
    spelled = Column(cells.size, np.where(fractions, np.nan, numbers), codes, labels, cells.dense_instants())
    return spelled.at(rows, column.size).compact()


@lru_cache(MAX_REMEMBERED)
def _read_numeral(text: str) -> float:
    number = float(text) if is_padded(text) else read_duration(text)
    return np.nan if number is None else number


@lru_cache
def _seconds_in(unit: str) -> float:
    return next(seconds for seconds, names in UNITS.items() if re.fullmatch(names, unit))
