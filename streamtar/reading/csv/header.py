"""Finds a delimited file's separator and header row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from streamtar.errors import CharsetError
from streamtar.reading.limits import MAX_ROW_BYTES, UnsupportedTypeError
from streamtar.reading.roles import fold

SEPARATORS = ",\t;|"
HEAD_ROWS = 60  # in which the header is sought: room for a preamble, and for rows that show the width
HEAD_BYTES = 2**16  # the same in bytes, rounded up to a whole line
MAX_CELL_LENGTH = 2**28  # for the csv module, whose default is less than a long stack trace


@dataclass(frozen=True, slots=True)
class Header:
    """A table's separator and column names."""

    separator: str
    names: list[str]
    start: int  # the offset of the first row under the header


def find_header(data: bytes, goals: Collection[str] = ()) -> Header:
    """The header is the first row that names a goal, or else the first as wide as most rows are.

    `csv.Sniffer` knows no goals, and is misled by a title or by decimal commas.

    >>> find_header(b"Sales, May\\n\\nshop;price\\nA;1,5\\n")
    Header(separator=';', names=['shop', 'price'], start=23)
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    end = data.find(b"\n", HEAD_BYTES, MAX_ROW_BYTES)
    head = data[: MAX_ROW_BYTES if end < 0 else end + 1].decode(errors="surrogateescape")
    declared = re.match(r'"?sep=([^\w\s"]|\t)"?\r?\n', head, re.ASCII)  # Excel's hint
    separators = declared[1] if declared and declared[1].isascii() else SEPARATORS
    if re.match(r'"[^"\n]*"(?: "[^"\n]*")+\r?\n', head):  # as R's write.table has it
        separators += " "
    wanted = set(map(fold, goals))
    candidates = [_best_header(head, declared.end() if declared else 0, each, wanted) for each in separators]
    _, separator, names, end = max(candidates, key=lambda candidate: candidate[0])
    if re.search("\0", "".join(names)):
        raise UnsupportedTypeError("the data is binary, or UTF-16 without a byte-order mark; use text in UTF-8")
    if re.search("[\udc80-\udcff]", "".join(names)):
        raise CharsetError("the header is not UTF-8 text; save the file as UTF-8, or declare its charset")
    if _has_row_numbers(head, end, separator, len(names)):
        names = ["", *names]
    return Header(separator, [name.strip() for name in names], len(head[:end].encode(errors="surrogateescape")))


def _best_header(head: str, start: int, separator: str, goals: set[str]) -> tuple[tuple[int, ...], str, list[str], int]:
    """How well a separator suits the text, and the header that it gives, with its end."""
    text = io.StringIO(head, newline="")
    text.seek(start)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    rows = [(row, text.tell()) for row in islice(filter(lambda row: "".join(row).strip(), reader), HEAD_ROWS)]
    if not rows:
        return (-1,), separator, [], len(head)
    widths = Counter(len(row) for row, _ in rows)
    usual = max(widths, key=lambda width: (width > 1, widths[width], width))
    fullest = max(_filled(row) for row, _ in rows if len(row) == usual)
    reach = min(usual, fullest)  # a header lacks the empty cell after a separator at each row's end

    def merit(row: list[str]) -> tuple[int, ...]:
        named = len(goals.intersection(map(fold, row)))
        full = _filled(row) >= min(fullest, max(2, fullest / 2))
        return named, full and _filled(row) <= usual and len(row) >= reach, full

    header, end = max(rows, key=lambda found: merit(found[0]))
    under = [row for row, row_end in rows if row_end >= end and len(row) == len(header)]
    splits = len(header) > 1
    rare = splits and separator != ","  # commas also occur in prose and numbers, so they lose a tie
    return (merit(header)[0], splits, len(under), len(header), rare), separator, header, end


def _has_row_numbers(head: str, start: int, separator: str, width: int) -> bool:
    """Whether each row begins with a quoted number of its own that the header has no cell for, as in R."""
    if not (head.startswith('"') and head.startswith('"', start)):
        return False
    reader = csv.reader(io.StringIO(head[start:], newline=""), delimiter=separator)
    rows = list(islice(filter(None, reader), HEAD_ROWS))
    wider = all(len(row) == width + 1 and row[0].isdecimal() for row in rows)
    return wider and len({row[0] for row in rows}) == len(rows) and any(row[-1].strip() for row in rows)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
