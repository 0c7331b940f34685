"""Excel workbooks. A sheet is rewritten as CSV, so that titles, headers and totals are found as in any table."""

import csv
import io
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import datetime
from functools import partial
from itertools import chain, islice
from typing import Any

from streamtar.errors import InputError
from streamtar.reading.cells import plain
from streamtar.reading.containers.compression import BLOCK_BYTES
from streamtar.reading.csv.header import HEAD_ROWS
from streamtar.reading.limits import Limits, quoted
from streamtar.reading.roles import fold

# What an XML tag counts for against `max_bytes`. Parsing takes time and memory by the tag, however short it is,
# and far more in styles and other parts, which openpyxl turns into objects.
CELL_TAG_BYTES = 32
OTHER_TAG_BYTES = 512
CELL_PARTS = ("xl/worksheets/", "xl/sharedStrings", "xl/calcChain", "xl/pivotCache/", "xl/media/")
MAX_SHEET_ROWS = 2**20  # Excel's own limit; a larger row number would have openpyxl yield empty rows for ever


def check_workbook_size(archive: zipfile.ZipFile, limits: Limits) -> None:
    """Refuse a workbook that would be too large once parsed, before any of it is."""
    size = 0
    for info in archive.filelist:
        tag_bytes = CELL_TAG_BYTES if info.filename.startswith(CELL_PARTS) else OTHER_TAG_BYTES
        with archive.open(info) as part:
            for block in iter(partial(part.read, BLOCK_BYTES), b""):
                size += max(len(block), tag_bytes * block.count(b"<"))
                limits.check_bytes(size)
                if b"<!ENTITY" in block.replace(b"\0", b""):
                    raise InputError("the workbook defines XML entities, which no spreadsheet writes")


def sheet_as_csv(file: Any, goals: Collection[str], limits: Limits) -> Iterator[bytes]:
    """Yield the lines of the visible sheet that names a goal, or else of the first that is not empty."""
    import openpyxl  # type: ignore[import-untyped, unused-ignore]  # late, as it is slow to import

    # It warns of features that it would lose in saving, and nothing is saved here.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as workbook:
        sheets = {sheet.title: _rows(sheet, limits) for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
        heads = {title: head for title, rows in sheets.items() if (head := list(islice(rows, HEAD_ROWS)))}
        wanted = set(map(fold, goals))
        named = [title for title, head in heads.items() if wanted.intersection(map(fold, chain(*head)))]
        if len(named) > 1:  # they may be parts of one table, or a table and its summary
            raise InputError(f"several sheets have the goal ({quoted(named)}); hide all but one, or save it as CSV")
        for title in named or list(heads)[:1]:
            width = max(map(len, heads[title]))
            yield b"sep=,\n"
            for row in chain(heads[title], sheets[title]):
                line = io.StringIO()
                csv.writer(line).writerow(row + [""] * (width - len(row)))
                yield line.getvalue().encode()


def _rows(sheet: Any, limits: Limits) -> Iterator[list[str]]:
    """The rows that are not empty, as text."""
    sheet.reset_dimensions()  # some writers state too small a range, which would hide rows
    cells = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > MAX_SHEET_ROWS:
            raise InputError(f"the sheet {sheet.title!r} has more rows than Excel allows")
        cells += len(row)  # with the empty ones before a cell far to the right
        if not limits.per_chunk:
            limits.check_cells(cells)
        texts = ["" if cell.value is None else _text(cell)[: limits.max_value_length + 1] for cell in row]
        while texts and not texts[-1]:
            texts.pop()
        if texts:
            yield texts


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and "h" not in cell.number_format.lower() and not (value.hour or value.minute):
        value = value.date()  # Excel keeps a date as its midnight, which must not give an hour
    return str(plain(value))
