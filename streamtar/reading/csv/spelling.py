"""Numbers and dates as spreadsheets write them, put in the spelling that the typing rules know."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.dates import parse_date
from streamtar.errors import InputError
from streamtar.reading.cells.texts import matches
from streamtar.reading.cells.timestamps import ISO_TIMESTAMP
from streamtar.reading.cells.typed import TEXT
from streamtar.reading.roles import Roles

SAMPLED_CELLS = 32  # cells that show what kind of column it is
GAP = "[ '\u2019\u00a0\u202f]"  # marks thousands, whichever the decimal mark
SHAPES = {  # by decimal mark; three dots and no comma make an IP address
    ".": rf"^[+-]?(?:[1-9]\d{{0,2}}(?:(?:,|{GAP})\d{{3}})+(?:\.\d+)?|\d*\.\d+(?:[eE][+-]?\d+)?)$",
    ",": rf"^[+-]?(?:[1-9]\d{{0,2}}(?:(?:\.\d{{3}}){{1,2}}|(?:\.\d{{3}})+,\d+|(?:{GAP}\d{{3}})+(?:,\d+)?)"
    r"|\d+,\d+(?:[eE][+-]?\d+)?)$",
}
OTHERWISE = "or ignore the field or declare it a category"
MINUS = "\u2212"
NEGATIVE = rf"^(?:{MINUS}(\d[\d.,]*)|\((\d[\d.,]*)\)|(\d[\d.,]*)-)$"  # or (3.75), or 3.75-
UNIT = "[%$€£¥₹₩₽₺₪₫฿₴₦₱]"
SPACE = "[ \u00a0\u202f]"
UNIT_AT_EDGE = rf"^([(+{MINUS}-]?){UNIT}{SPACE}*|{SPACE}*{UNIT}(\)?)$"  # -$3, (3 €), 12 %

_is_numeric = re.compile("|".join([r"[+-]?\d+$", NEGATIVE, *SHAPES.values()])).match
_has_gap = re.compile(GAP).search
_find_unit = re.compile(UNIT).search
_without_unit = partial(re.compile(UNIT_AT_EDGE).sub, r"\1\2")
_is_timestamp = re.compile(ISO_TIMESTAMP).fullmatch
_has_clock = re.compile(r"\d{4}-\d\d-\d\d \d\d?:").match


class Respeller:
    """Finds each column's unit, decimal mark and order of day and month, and holds to them through a file.

    A table that `is_batch` of a stream cannot pass what it finds on to the next, so there a number in doubt must mean
    what it would in any other batch.
    """

    def __init__(self, separator: str, roles: Roles, is_batch: bool) -> None:
        self._roles, self._settings, self._is_batch = roles, roles.settings, is_batch
        self._usual_mark = {";": ",", ",": "."}.get(separator)
        self._marks: dict[str, str] = {}
        self._units: dict[str, str] = {}
        self._day_first: set[bool | None] = set()

    def respell(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Given a chunk's columns as Arrow text, return those to respell. A number in doubt is an InputError."""
        samples = {name: _sample(texts) for name, texts in columns.items()}
        clocks = {name: _with_whole_hours(columns[name]) for name in columns if _mostly(_has_clock, samples[name])}
        dates = {name: columns[name] for name in columns if _mostly(_is_non_iso_date, samples[name])}
        amounts = {name: columns[name] for name in columns if _mostly(_is_amount, samples[name])}
        return clocks | self._dates(dates) | self._amounts(amounts)

    def _amounts(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Money without its sign, and percentages as the fractions that a spreadsheet holds."""
        marked = {name: pc.utf8_trim_whitespace(texts) for name, texts in columns.items() if self._unit(name, texts)}
        bare = {name: _bare(texts) for name, texts in marked.items()}
        respelled = bare | self._numbers(columns | bare)
        for name, texts in marked.items():
            numbers = respelled[name]
            is_plain = matches(numbers, r"^[+-]?\d*\.?\d+$")
            if self._units[name] == "%":
                hundredths = pc.binary_join_element_wise(numbers, "e-2", "")
                numbers = pc.if_else(pc.match_substring(texts, "%"), hundredths, numbers)
            respelled[name] = pc.if_else(is_plain | ~matches(texts, UNIT), numbers, texts)
        return respelled

    def _unit(self, name: str, texts: Any) -> str | None:
        content = _content(texts)
        present = (unit for unit in UNIT[1:-1] if unit in content)
        found = [unit for unit in present if matches(texts, rf"^\PL*[{unit}]\PL*$").any()]  # in a cell without letters
        for unit in found:
            if self._units.setdefault(name, unit) != unit:
                raise InputError(f"column {name!r} mixes {self._units[name]} and {unit}; use one unit, {OTHERWISE}")
        return found[0] if found else None

    def _numbers(self, columns: dict[str, Any]) -> dict[str, Any]:
        """A column's own cells show its decimal mark, or else the other columns do, or else the separator."""
        odd = {name: _signed(texts) for name, texts in columns.items() if _needs_respelling(texts)}
        if not odd and "," not in (self._settings.decimal_mark or self._usual_mark, *self._marks.values()):
            return {}
        trimmed = {name: pc.utf8_trim_whitespace(texts) for name, texts in columns.items()} | odd
        if stated := self._settings.decimal_mark:
            return {name: _plain(texts, stated) for name, texts in trimmed.items()}
        for name, texts in trimmed.items():
            if name not in self._marks and (mark := _own_mark(texts)):
                self._marks[name] = mark
        evident = set(self._marks.values())
        shared = evident.pop() if len(evident) == 1 else None
        respelled = {}
        for name, texts in trimmed.items():
            unprompted = self._usual_mark if name in odd else "."
            mark = self._marks.get(name) or shared or unprompted
            if mark is None:
                _refuse_doubt(name, texts, ",")
            elif self._usual_mark == "," and name not in odd and not self._marks:
                _refuse_doubt(name, texts, ".")  # programs write decimal points between semicolons, too
            elif self._is_batch:
                self._refuse_other_reading(name, texts, mark)
            if name in odd or mark == ",":
                respelled[name] = _plain(texts, mark or ".")
        return respelled

    def _refuse_other_reading(self, name: str, texts: Any, mark: str) -> None:
        """Refuse a number that this batch's other cells make one thing, and a batch without them would make another."""
        if self._usual_mark not in (None, mark):
            _refuse_doubt(name, texts, ",")
        if mark == "," and self._usual_mark != ",":
            _refuse_doubt(name, texts, ".")

    def _dates(self, columns: dict[str, Any]) -> dict[str, Any]:
        """A day past the 12th in any column shows whether days come first. A column in doubt stays text."""
        encoded = {name: pc.dictionary_encode(texts) for name, texts in columns.items()}
        labels = {name: each.dictionary.to_pylist() for name, each in encoded.items()}
        parts = {name: [parse_date(label.strip()) for label in each] for name, each in labels.items()}
        self._day_first |= {date.day_first for each in parts.values() for date in each if date} - {None}
        orders = self._day_first if self._settings.day_first is None else {self._settings.day_first}
        respelled = {}
        for name, each in encoded.items():
            pairs = list(zip(labels[name], parts[name], strict=True))
            doubts = (label for label, date in pairs if date and date.unordered and date.day != date.month)
            if len(orders) == 1 or (doubt := next(doubts, None)) is None:
                dates = [date.iso(True in orders) if date and date.year else label for label, date in pairs]
                respelled[name] = pa.array(dates, TEXT).take(each.indices)
            elif (self._roles.meant_by(name) or name) == self._settings.time_field:
                raise _ambiguous(
                    name, doubt.strip(), "its day or its month first", "set day_first, or write it like 2024-01-31"
                )
        return respelled


def _sample(texts: Any) -> set[str]:
    first = (texts.drop_null() if texts[:SAMPLED_CELLS].null_count else texts)[:SAMPLED_CELLS]
    return {text.strip() for text in first.to_pylist()} - {"NA"}


def _mostly(test: Callable[[str], object], sample: set[str]) -> bool:
    """Whether a column's first cells mostly pass. Among words, `1,2` is more likely a list than a number."""
    return bool(sample) and 2 * sum(1 for text in sample if test(text)) >= len(sample)


def _is_amount(text: str) -> bool:
    return bool(_is_numeric(text) or (_find_unit(text) and _is_numeric(_without_unit(text))))


def _is_non_iso_date(text: str) -> bool:
    return len(text) >= 8 and not _is_timestamp(text) and parse_date(text) is not None


def _with_whole_hours(texts: Any) -> Any:
    """Google Sheets writes 9:05 in what is otherwise ISO 8601."""
    shortest, longest = pc.min_max(pc.binary_length(texts)).values()
    return texts if shortest == longest else pc.replace_substring_regex(texts, r" (\d:)", r" 0\1")


def _bare(texts: Any) -> Any:
    zeroed = pc.replace_substring_regex(texts, rf"^{UNIT}{SPACE}*-$|^-{SPACE}*{UNIT}$", "0")  # as ledgers write it
    return pc.replace_substring_regex(zeroed, UNIT_AT_EDGE, r"\1\2")


def _content(texts: Any) -> str:
    return str(texts.buffers()[2] or b"", "utf-8", "ignore")


def _needs_respelling(texts: Any) -> bool:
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
        for cells in (texts[:SAMPLED_CELLS], texts):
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


def _refuse_doubt(name: str, texts: Any, mark: str) -> None:
    if mark in _content(texts) and (doubt := texts.filter(matches(texts, rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"))):
        word = "comma" if mark == "," else "point"
        remedy = f"set decimal_mark, or write it like 1234.5, {OTHERWISE}"
        raise _ambiguous(name, doubt[0].as_py(), f"a decimal {word} or a thousands separator", remedy)


def _ambiguous(name: str, text: str, readings: str, remedy: str) -> InputError:
    return InputError(f"{text!r} in column {name!r} may have {readings}; {remedy}")
