"""Zip archives, which hold either one file of events or the parts of a workbook."""

import zipfile
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from streamtar.errors import InputError, StreamtarError
from streamtar.reading.containers.compression import BLOCK_BYTES
from streamtar.reading.containers.workbooks import check_workbook_size, sheet_as_csv
from streamtar.reading.limits import Limits, UnsupportedTypeError, quoted

DATA_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".log", ".parquet", ".arrow", ".arrows", ".xlsx"}
FOREIGN_PARTS = {  # other formats that are zip archives, by a member that only they have
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "META-INF/manifest.xml": "an OpenDocument file, such as .ods",
    "Index/Document.iwa": "an Apple Numbers or Pages document",
}


def unzip(file: Any, goals: Collection[str], limits: Limits) -> Iterator[bytes]:
    """Yield, in blocks, the one data file in a seekable archive, or a workbook's table as CSV."""
    what = "zip archive"
    try:
        with zipfile.ZipFile(file) as archive:
            # zipfile unpacks the other methods without any bound on the output.
            if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in archive.filelist):
                raise UnsupportedTypeError("the zip archive uses another compression than deflate; unpack it first")
            if "xl/workbook.xml" in archive.namelist():
                what = "workbook"
                if not limits.per_chunk:  # a file may be of any size
                    check_workbook_size(archive, limits)
                yield from sheet_as_csv(file, goals, limits)
            else:
                with archive.open(_data_member(archive.namelist())) as member:
                    yield from iter(partial(member.read, BLOCK_BYTES), b"")
    except (StreamtarError, MemoryError):
        raise
    except Exception as error:  # damage surfaces as almost any error, from zipfile, zlib or the XML parser
        raise InputError(f"the {what} cannot be read: {str(error)[:200]}") from None


def _data_member(names: list[str]) -> str:
    """The only file, or the only one named like data. Folders and what macOS adds do not count."""
    for part, what in FOREIGN_PARTS.items():
        if part in names:
            raise UnsupportedTypeError(f"the data is {what}; save the table as CSV or .xlsx")
    files = [name for name in names if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")]
    data = [name for name in files if DATA_SUFFIXES.intersection(PurePosixPath(name.lower()).suffixes)] or files
    if not data:
        raise InputError("the zip archive holds no file")
    if len(data) > 1:
        raise InputError(f"the zip archive holds several files ({quoted(data)}); unpack it and choose among them")
    return data[0]
