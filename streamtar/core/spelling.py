"""How numbers and weekdays are written as text, and read from it."""

import math
import re

# No leading zeros: 00123 is a code. The pattern is plain enough for Python, polars and Arrow alike.
NUMBER = r"^[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"
NA = "NA"  # missing, unless its field holds words or a condition names it: then it may be Namibia
LARGEST_WHOLE = 2**53  # past it, a float cannot tell neighbouring ids apart
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")  # numbered from 1, as in ISO 8601
WEEKDAY_SUFFIX = ".weekday"  # a timestamp `ts` yields the attribute `ts.weekday`
DATE_SUFFIX = ".date"  # and `ts.date`, which holds 2024-03-14 as the number 20240314
ISO_DATE = r"[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])"


def spell(number: float) -> str:
    """The shortest text that reads back as `number`.

    >>> spell(12.0), spell(0.1), spell(-1e21)
    ('12', '0.1', '-1e+21')
    """
    return repr(float(number) + 0.0).removesuffix(".0")


def read_number(text: str) -> float | None:
    """The number that `text` spells, if reading it as one loses nothing.

    >>> [read_number(text) for text in ("2.50", "00123", "9007199254740993", "1e999")]
    [2.5, None, None, None]
    """
    if not re.fullmatch(NUMBER, text) or not math.isfinite(number := float(text)):
        return None
    return None if text.lstrip("+-").isdigit() and abs(int(text)) > LARGEST_WHOLE else number


def read_day(text: str, attribute: str) -> int | None:
    """The number of the day that `text` names, if `attribute` is named as a time's weekday or date.

    >>> read_day("sun", "ts.weekday"), read_day("2024-03-14", "ts.date"), read_day("Sun", "star")
    (7, 20240314, None)
    """
    if attribute.endswith(DATE_SUFFIX) and re.fullmatch(ISO_DATE, text):
        return int(text.replace("-", ""))
    day = text.capitalize()
    return WEEKDAYS.index(day) + 1 if attribute.endswith(WEEKDAY_SUFFIX) and day in WEEKDAYS else None
