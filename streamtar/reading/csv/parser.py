"""CSV and its relatives to fields. Arrow parses regular text, and the standard library the rest."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamtar.errors import CharsetError, InputError
from streamtar.reading.cells.scalars import MISSING
from streamtar.reading.cells.typed import TEXT
from streamtar.reading.csv.header import HEAD_BYTES, HEAD_ROWS, SEPARATORS, Header, find_header
from streamtar.reading.csv.spelling import Respeller
from streamtar.reading.csv.totals import TotalFinder
from streamtar.reading.fields import NOT_UTF8, WRONG_WIDTH, RawBatch, Unreadable
from streamtar.reading.limits import MAX_ROW_BYTES, Limits
from streamtar.reading.roles import Roles, fold

OPEN_QUOTE = "a quote is never closed"
HEADER = "the row repeats the header"
TOTAL = "the row is a total"
PIECE_BYTES = 2**17  # how much text one odd row sends the slower way
PIECE_BYTES_PER_FIELD = 2048  # wide tables get larger pieces, since Arrow pays for each column of each piece
MAX_PIECES = 16  # in a chunk, for the same reason


def stream_csv(chunks: Iterable[tuple[bytes, bool]], roles: Roles, limits: Limits) -> Iterator[RawBatch]:
    """Read a table from chunks of UTF-8, each with whether it is the last."""
    table, rest = None, b""
    for chunk, last in chunks:
        data = rest + chunk
        if table is None:
            header = find_header(data, roles.settings.outcome_fields)
            if not last and _may_lack_header(data, header, roles):
                rest = data
                continue
            if not header.names:
                if data.strip(b' \r\n"' + SEPARATORS.encode()):
                    raise InputError("the table has no header row")
                rest = b""
                continue
            table, data = _Table(header, roles, limits), data[header.start :]
        end = len(data) if last else max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        raw, unread = table.read(data[:end], last)
        rest = unread + data[end:]
        limits.check_bytes(len(rest))
        yield raw


def _may_lack_header(data: bytes, header: Header, roles: Roles) -> bool:
    """A slow pipe may have given only a title so far, or half a line."""
    goals = set(map(fold, roles.settings.outcome_fields))
    found = data[: header.start].endswith(b"\n") and not goals.isdisjoint(map(fold, header.names))
    return not found and len(data) < HEAD_BYTES and data.count(b"\n") < HEAD_ROWS


class _Table:
    """What holds through all chunks of one table: its columns, its spellings and its running sums."""

    def __init__(self, header: Header, roles: Roles, limits: Limits) -> None:
        self.separator, self.roles, self.limits = header.separator, roles, limits
        limits.check_shape(0, len(header.names) - len(roles.ignored))
        named = [name or f"column {index}" for index, name in enumerate(header.names, 1)]
        self.names = roles.tell_apart(named)
        self.header, self.width = header.names, len(self.names)
        self.min_width = max((index for index, name in enumerate(header.names, 1) if name), default=0)
        self.respeller = Respeller(header.separator, roles, is_batch=not limits.per_chunk)
        goals = [name for name in self.names if (roles.meant_by(name) or name) in roles.settings.outcome_fields]
        self.totals = TotalFinder(goals)
        self.garbled = 0  # rows so far that were not UTF-8

    def read(self, data: bytes, last: bool) -> tuple[RawBatch, bytes]:
        """The fields of some whole lines, and the start of a row that goes on in the next chunk."""
        kept = sum(not self.roles.drops(name) for name in self.names)
        if b'"' not in data:  # then every line is a row, and too many can be refused at once
            self.limits.check_shape(data.count(b"\n") or data.count(b"\r"), kept)
        parts: list[list[Any]] = [[pa.array([], TEXT)] * self.width]
        faults: dict[int, Unreadable] = {}
        size, start, unread, step = (
            0,
            0,
            b"",
            max(PIECE_BYTES, len(data) // MAX_PIECES, PIECE_BYTES_PER_FIELD * self.width),
        )
        while start < len(data):
            end = data.find(b"\n", start + step) + 1 or len(data)
            piece, unread, start = unread + data[start:end], b"", end
            if (columns := self._parse_regular(piece)) is None:
                rows, unread = self._parse_rows(piece, last and end == len(data))
                faults |= {size + at: row for at, row in enumerate(rows) if type(row) is not list}
                columns = self._transpose(rows)
            parts.append(columns)
            size += len(columns[0])
            self.limits.check_shape(size, kept)
        columns = list(map(pa.concat_arrays, zip(*parts, strict=True)))
        table = dict(zip(self.names, columns, strict=True))
        faults |= dict.fromkeys(self._headers_in(columns), Unreadable(HEADER))
        table |= self.respeller.respell({name: table[name] for name in table if self._is_inferred(name)})
        if self.roles.goals_required:
            readable = np.ones(size, bool)
            readable[list(faults)] = False
            faults |= dict.fromkeys(self.totals.find(table, readable, last), Unreadable(TOTAL))
        raw = RawBatch(size, self.roles, self.limits, faults=faults)
        for name, texts in table.items():
            raw.add_array(name, texts)
        return raw, unread

    def _headers_in(self, columns: list[Any]) -> list[int]:
        """Files that were joined with `cat` leave theirs among the rows."""
        tests = [(texts, partial(_holds, name)) for texts, name in zip(columns, self.header, strict=True) if name]
        return _rows_where(tests[::-1]) if len(tests) > 1 else []

    def _transpose(self, rows: list[Any]) -> list[Any]:
        cells = [cell for row in rows for cell in (row if type(row) is list else [""] * self.width)]
        texts = pa.array([None if cell in MISSING else cell for cell in cells], TEXT)
        return [texts.take(np.arange(index, len(cells), self.width)) for index in range(self.width)]

    def _is_inferred(self, name: str) -> bool:
        meant = self.roles.meant_by(name) or name
        return not self.roles.ignores(meant) and self.roles.settings.types.get(meant) != "category"

    def _parse_regular(self, data: bytes) -> list[Any] | None:
        """The columns, if every line is one full row. Arrow alone would let a stray quote swallow rows."""
        data = data.rstrip(b"\r\n")
        if b'"' in data:
            padded = data.startswith(b" ") or any(f"{mark} ".encode() in data for mark in (self.separator, "\n"))
            if (padded and b' "' in data) or data.count(b'"', data.rfind(b"\n") + 1) % 2:
                return None
        keys = list(map(str, range(self.width)))
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=keys, block_size=len(data) + 1, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(keys, TEXT),
                    null_values=list(MISSING),
                    strings_can_be_null=True,
                ),
            )
        except (pa.ArrowException, UnicodeDecodeError):
            return None
        if b'"' in data and len(table) != data.count(b"\n") + 1:
            return None
        columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        return None if _rows_where((texts, _is_blank) for texts in columns) else columns

    def _parse_rows(self, data: bytes, last: bool) -> tuple[list[Any], bytes]:
        lines = io.StringIO(data.decode(errors="surrogateescape"), newline="").readlines()
        rows: list[Any] = []
        done, unread = 0, ""
        while done < len(lines):
            start = done
            source = map(lines.__getitem__, range(start, len(lines)))
            reader = csv.reader(source, delimiter=self.separator, skipinitialspace=True, strict=True)
            try:
                for row in reader:
                    rows.append(row)
                    done = start + reader.line_num
            except csv.Error as error:
                end = start + reader.line_num
                if not last and "end of data" in str(error) and sum(map(len, lines[done:])) < MAX_ROW_BYTES:
                    unread = "".join(lines[done:])
                    break
                end = max(done + 1, end - 1)  # the line that showed the fault may begin a good row
                rows.extend(map(self._parse_line, lines[done:end]))
                done = end
        kept = [row for row in rows if type(row) is not list or self._counts(row)]
        if not data.isascii() and re.search("[\udc80-\udcff]", "".join(lines)):
            kept = list(map(_check_encoding, kept))
            self.garbled += kept.count(NOT_UTF8)
            if self.garbled > 1:  # skipping every row with an accent would bias the answer
                raise CharsetError(f"the table is not UTF-8 text: {NOT_UTF8.detail}, such as windows-1252")
        fitted = [row if type(row) is not list or len(row) == self.width else self._fit(row) for row in kept]
        return fitted, unread.encode(errors="surrogateescape")

    def _parse_line(self, line: str) -> list[str] | Unreadable:
        row = next(csv.reader([line.rstrip("\r\n") + "\n"], delimiter=self.separator, skipinitialspace=True))
        return Unreadable(OPEN_QUOTE) if row and row[-1].endswith("\n") else row

    def _counts(self, row: list[str]) -> bool:
        """A row of empty cells is no event, unless answers must line up with the rows."""
        return any(map(str.strip, row)) or (not self.roles.goals_required and len(row) == self.width)

    def _fit(self, row: list[str]) -> list[str] | Unreadable:
        """A separator at the end of a row, or of the header, is harmless."""
        if len(row) < self.min_width or any(map(str.strip, row[self.width :])):
            return Unreadable(WRONG_WIDTH, f"it has {len(row)}, the header {self.width}")
        return (row + [""] * self.width)[: self.width]


def _check_encoding(row: Any) -> Any:
    broken = type(row) is list and re.search("[\udc80-\udcff]", "".join(row))
    return NOT_UTF8 if broken else row


def _rows_where(tests: Iterable[tuple[Any, Callable[[Any], Any]]]) -> list[int]:
    """The rows in which each column passes its test. The first column usually rules all of them out."""
    rows = None
    for texts, test in tests:
        passed = np.flatnonzero(test(texts if rows is None else texts.take(rows)))
        rows = passed if rows is None else rows[passed]
        if not len(rows):
            break
    return [] if rows is None else rows.tolist()


def _is_blank(texts: Any) -> Any:
    return pc.utf8_is_space(texts).fill_null(True)


def _holds(name: str, texts: Any) -> Any:
    return pc.equal(pc.utf8_trim(texts, ' "\ufeff'), name).fill_null(False)
