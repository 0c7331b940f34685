"""Numbers and dates as spreadsheets write them, put in the spelling that the typing rules know."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.errors import InputError
from streamtar.reading.lanes import TEXT
from streamtar.reading.texts import matches

PROBED = 32  # cells that show what kind of column it is
GAP = "[ '\u2019\u00a0\u202f]"  # marks thousands, whichever the decimal mark
SHAPES = {  # by decimal mark; three dots and no comma make an IP address
    ".": rf"^[+-]?(?:[1-9]\d{{0,2}}(?:(?:,|{GAP})\d{{3}})+(?:\.\d+)?|\d*\.\d+(?:[eE][+-]?\d+)?)$",
    ",": rf"^[+-]?(?:[1-9]\d{{0,2}}(?:(?:\.\d{{3}}){{1,2}}|(?:\.\d{{3}})+,\d+|(?:{GAP}\d{{3}})+(?:,\d+)?)"
    r"|\d+,\d+(?:[eE][+-]?\d+)?)$",
}
MINUS = "\u2212"
NEGATIVE = rf"^(?:{MINUS}(\d[\d.,]*)|\((\d[\d.,]*)\)|(\d[\d.,]*)-)$"  # or (3.75), or 3.75-
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_is_numeric = re.compile("|".join([r"[+-]?\d+$", NEGATIVE, *SHAPES.values()])).match
_has_gap = re.compile(GAP).search
_as_date = re.compile(
    rf"(\d{{4}}(?=/)|\d\d?)([/.]|[ -](?=[a-z]))(\d\d?|{'|'.join(MONTHS)})\2(\d{{4}}|\d\d?)"
    r"(?:,? (\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)?)?",
    re.IGNORECASE | re.ASCII,
).fullmatch


class Respeller:
    """Finds each column's decimal mark and order of day and month, and holds to them through a file."""

    def __init__(self, separator: str) -> None:
        self._usual_mark = {";": ",", ",": "."}.get(separator)
        self._marks: dict[str, str] = {}
        self._day_first: set[bool] = set()

    def respell(self, columns: dict[str, Any]) -> dict[str, Any]:
        """The columns that need it, respelled."""
        dates = {name: texts for name, texts in columns.items() if _mostly(_date_parts, texts)}
        return self._numbers(columns) | self._dates(dates)

    def _numbers(self, columns: dict[str, Any]) -> dict[str, Any]:
        """A column's own cells show its decimal mark, or else the other columns do, or else the separator."""
        odd = {
            name: _signed(texts) for name, texts in columns.items() if _is_odd(texts) and _mostly(_is_numeric, texts)
        }
        if not odd and "," not in self._marks.values():
            return {}
        numeric = (name for name, texts in columns.items() if _mostly(_is_numeric, texts))
        trimmed = {name: pc.utf8_trim_whitespace(columns[name]) for name in numeric} | odd
        for name, texts in trimmed.items():
            if name not in self._marks and (mark := _own_mark(texts)):
                self._marks[name] = mark
        evident = set(self._marks.values())
        shared = evident.pop() if len(evident) == 1 else None
        respelled = {}
        for name, texts in trimmed.items():
            mark = self._marks.get(name) or shared or (self._usual_mark if name in odd else ".")
            if mark is None and (doubt := texts.filter(matches(texts, r"^[+-]?\d+,\d{3}$"))):
                raise _ambiguous(name, doubt[0].as_py(), "a decimal comma or a thousands separator", "1234.5")
            if name in odd or mark == ",":
                respelled[name] = _plain(texts, mark or ".")
        return respelled

    def _dates(self, columns: dict[str, Any]) -> dict[str, Any]:
        """A day past the 12th in any column shows whether days come first."""
        encoded = {name: pc.dictionary_encode(texts) for name, texts in columns.items()}
        labels = {name: each.dictionary.to_pylist() for name, each in encoded.items()}
        parts = {name: [_date_parts(label.strip()) for label in each] for name, each in labels.items()}
        for found in (found for each in parts.values() for found in each if found and _has_no_order(found)):
            if max(int(found[1]), int(found[3])) > 12:
                self._day_first.add(int(found[1]) > 12)
        respelled = {}
        for name, each in encoded.items():
            pairs = zip(labels[name], parts[name], strict=True)
            dates = [self._iso(name, found) if found else label for label, found in pairs]
            respelled[name] = pa.array(dates, TEXT).take(each.indices)
        return respelled

    def _iso(self, name: str, found: re.Match[str]) -> str:
        day, _, month, year, hour, rest, half = found.groups()
        if len(day) == 4:
            day, year = year, day
        elif _has_no_order(found) and int(day) != int(month):
            if len(self._day_first) != 1:
                raise _ambiguous(name, found[0], "its day or its month first", "2024-01-31")
            day, month = (day, month) if True in self._day_first else (month, day)
        date = f"{year}-{int(month) if month.isdigit() else MONTHS.index(month.lower()) + 1:02}-{day:0>2}"
        if half:
            hour = int(hour) % 12 + 12 * (half.lower() == "pm")
        return date if hour is None else f"{date}T{hour:0>2}{rest}"


def _mostly(test: Callable[[str], object], texts: Any) -> bool:
    """Whether a column's first cells mostly pass. Among words, `1,2` is more likely a list than a number."""
    probe = (texts.drop_null() if texts[:PROBED].null_count else texts)[:PROBED].to_pylist()
    distinct = {text.strip() for text in probe} - {"NA"}
    return bool(distinct) and 2 * sum(1 for text in distinct if test(text)) >= len(distinct)


def _date_parts(text: str) -> re.Match[str] | None:
    found = _as_date(text)
    return found if found and (len(found[1]) == 4) != (len(found[4]) == 4) else None


def _has_no_order(found: re.Match[str]) -> bool:
    return found[2] == "/" and len(found[1]) < 4 and found[3].isdigit()


def _content(texts: Any) -> str:
    return str(texts.buffers()[2] or b"", "utf-8", "ignore")


def _is_odd(texts: Any) -> bool:
    """Whether some number has a comma, marked thousands or another minus. Its bytes clear most columns."""
    content = _content(texts)
    if "," in content:
        return True
    if not content.isascii() or any(mark in content for mark in " '("):
        return bool(matches(pc.utf8_trim_whitespace(texts), rf"\d{GAP}\d|{NEGATIVE}").any())
    return "-" in content and bool(pc.ends_with(texts, "-").true_count)


def _signed(texts: Any) -> Any:
    texts = pc.utf8_trim_whitespace(texts)
    if any(mark in _content(texts) for mark in (MINUS, "(")) or pc.ends_with(texts, "-").true_count:
        return pc.replace_substring_regex(texts, NEGATIVE, r"-\1\2\3")
    return texts


def _own_mark(texts: Any) -> str | None:
    if any(mark in _content(texts) for mark in SHAPES):
        for cells in (texts[:PROBED], texts):
            point, comma = (np.count_nonzero(matches(cells, shape)) for shape in SHAPES.values())
            if point != comma:
                return "." if point > comma else ","
    return None


def _plain(texts: Any, mark: str) -> Any:
    thousands, content = "." if mark == "," else ",", _content(texts)
    if thousands in content or _has_gap(content):
        bare = pc.replace_substring_regex(texts, f"[{thousands}]|{GAP}", "")
    elif mark == "," and mark in content:
        bare = texts
    else:
        return texts
    return pc.if_else(matches(texts, SHAPES[mark]), pc.replace_substring(bare, ",", "."), texts)


def _ambiguous(name: str, text: str, readings: str, example: str) -> InputError:
    return InputError(
        f"{text!r} in column {name!r} may have {readings}; write it like {example}, "
        "or ignore the field or declare it a category"
    )
