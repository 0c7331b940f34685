"""Numbers as spreadsheets write them: with decimal commas, or with their thousands marked."""

from typing import Any

import pyarrow.compute as pc

from streamtar.errors import InputError
from streamtar.reading.texts import matches

GAP = "[ '\u2019\u00a0\u202f]"  # marks thousands, whichever the decimal mark
SHAPES = {  # by decimal mark; three dots and no comma make an IP address
    ".": rf"^\s*[+-]?(?:[1-9]\d{{0,2}}(?:(?:,|{GAP})\d{{3}})+(?:\.\d+)?|\d*\.\d+(?:[eE][+-]?\d+)?)\s*$",
    ",": rf"^\s*[+-]?(?:[1-9]\d{{0,2}}(?:(?:\.\d{{3}}){{1,2}}|(?:\.\d{{3}})+,\d+|(?:{GAP}\d{{3}})+(?:,\d+)?)"
    r"|\d+,\d+(?:[eE][+-]?\d+)?)\s*$",
}
MARKED = rf"^\s*[+-]?[\d.]+(?:,|{GAP}|\.\d{{3}}\.)\d[\d.,eE+\-]*(?:{GAP}[\d.,]+)*\s*$"
PROBED_ROWS = 200


class NumberSpelling:
    """Finds each column's decimal mark: by its own cells, else by other columns', else by the separator."""

    def __init__(self, separator: str) -> None:
        self._usual = {";": ",", ",": "."}.get(separator)
        self._marks: dict[int, str] = {}

    def respell(self, columns: dict[int, Any], names: list[str]) -> dict[int, Any]:
        """The columns that need it, with their numbers in plain spelling."""
        marked = {index for index, texts in columns.items() if _has_marked_numbers(texts)}
        if not marked and "," not in self._marks.values():
            return {}
        for index, texts in columns.items():
            if index not in self._marks and (mark := _own_mark(texts if index in marked else texts[:PROBED_ROWS])):
                self._marks[index] = mark
        evident = set(self._marks.values())
        shared = evident.pop() if len(evident) == 1 else None
        respelled = {}
        for index, texts in columns.items():
            mark = self._marks.get(index) or shared or (self._usual if index in marked else ".")
            if mark is None:
                _refuse_doubt(names[index], texts)
            if index in marked or mark == ",":
                respelled[index] = _plain(texts, mark or ".")
        return respelled


def _has_marked_numbers(texts: Any) -> bool:
    data = bytes(texts.buffers()[2] or b"")
    if not any(mark in data for mark in (b",", b" ", b"'", b"\xc2\xa0", b"\xe2\x80")):
        return False
    distinct = pc.unique(texts).drop_null()
    if not matches(distinct, MARKED).any():
        return False
    numeric = matches(distinct, "|".join((*SHAPES.values(), r"^\s*[+-]?\d+\s*$")))
    return bool(numeric.mean() >= 0.5)  # among words, "1,2" is more likely a list


def _own_mark(texts: Any) -> str | None:
    point, comma = (matches(texts, shape) for shape in SHAPES.values())
    lead = int(point.sum()) - int(comma.sum())
    return "." if lead > 0 else "," if lead < 0 else None


def _refuse_doubt(name: str, texts: Any) -> None:
    if doubtful := texts.filter(matches(texts, r"^\s*[+-]?\d+,\d{3}\s*$"))[:1].to_pylist():
        raise InputError(
            f"{doubtful[0]!r} in column {name!r} may have a decimal comma or a thousands separator; "
            "write it with a decimal point or without the separator, or declare the field a category"
        )


def _plain(texts: Any, mark: str) -> Any:
    bare = pc.replace_substring_regex(texts, f"[{'.' if mark == ',' else ','}]|{GAP}", "")
    return pc.if_else(matches(texts, SHAPES[mark]), pc.replace_substring(bare, ",", "."), texts)
