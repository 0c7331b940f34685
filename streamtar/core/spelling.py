"""How numbers are written as text, and which texts are numbers."""

import math
import re

# No leading zeros: 00123 is a code. The pattern is plain enough for Python, polars and Arrow alike.
NUMBER = r"^[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"
LARGEST_WHOLE = 2**53  # past it, a float cannot tell neighbouring ids apart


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
