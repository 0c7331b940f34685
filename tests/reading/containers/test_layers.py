"""Compression, archives and workbooks, through both ways in."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pytest
from cramjam import snappy

from streamtar.errors import InputError
from streamtar.reading import Limits, TooLargeError, read_file
from tests.reading.oracle import SETTINGS, both_ways, events, outcomes, read, refused_both_ways

TABLE = b"y,a\n" + b"".join(b"%d,host %d\n" % (row, row % 7) for row in range(20_000))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def workbook(sheets, hidden=()):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


PACKERS = {
    "zstd": zstd,
    "zstd in two frames": lambda data: zstd(data[:999]) + zstd(data[999:]),
    "snappy": lambda data: bytes(snappy.compress(data)),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zip": lambda data: zipped({"d/": b"", "d/t.csv": data, "__MACOSX/d/._t.csv": b"x", "README.txt": b"hello"}),
    "gzip in a zip": lambda data: zipped({"t.csv.gz": gzip.compress(data)}),
}


@pytest.mark.parametrize("name", PACKERS)
def test_a_packed_table_reads_like_the_table_unless_cut_off_or_too_large(name):
    data = PACKERS[name](TABLE)
    assert outcomes(*both_ways(data)) == list(range(20_000))
    with pytest.raises(TooLargeError):
        read(data, limits=Limits(max_bytes=len(TABLE) - 1))
    refused_both_ways(data[:-9], r"decompressed|archive")


@pytest.mark.parametrize(
    ("encoding", "pack"), [("zstd", zstd), ("snappy", snappy.compress), ("Snappy", snappy.compress_raw)]
)
def test_content_encodings(encoding, pack):
    data = bytes(pack(TABLE))
    assert outcomes(read(data, content_encoding=encoding, content_type="text/csv")) == list(range(20_000))
    with pytest.raises(TooLargeError):
        read(data, content_encoding=encoding, limits=Limits(max_bytes=len(TABLE) - 1))
    with pytest.raises(InputError, match="decompressed"):
        read(TABLE, content_encoding=encoding)


def test_a_raw_snappy_file_is_known_by_its_suffix(tmp_path):
    (path := tmp_path / "t.csv.snappy").write_bytes(pa.compress(TABLE, "snappy", asbytes=True))
    assert len(outcomes(*read_file(path, SETTINGS))) == 20_000


def test_a_workbook_reads_like_its_csv():
    rows = [
        ["Report for May"],
        [],
        ["city", "zip", "day", "at", "y", "note"],
        ["Köln", "00123", date(2024, 5, 1), datetime(2024, 5, 1), 1.234, 'a, "b"\nc'],
        ["Bonn", 7, date(2024, 5, 2), datetime(2024, 5, 2, 18, 30), 2],
        ["Total", None, None, None, 3.234],
    ]
    data = workbook({"About": [["made by finance"]], "Old": [["y"], [9]], "Data": rows}, hidden=["Old"])
    text = 'city,zip,day,at,y,note\nKöln,00123,2024-05-01,2024-05-01T00:00,1.234,"a, ""b""\nc"\n'
    (reading,) = both_ways(data)
    assert events(reading) == events(read(text + "Bonn,7,2024-05-02,2024-05-02T18:30,2,\n"))
    assert (outcomes(reading), reading.causes) == ([1.234, 2], {"the row is a total": 1})
    with pytest.raises(TooLargeError):
        read(data, limits=Limits(max_bytes=20_000))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zipped({"a.csv": b"y\n1", "b.csv": b"y\n2"}), r"several files \('a.csv', 'b.csv'\)"),
        (zipped({}), "no file"),
        (zipped({"word/document.xml": b""}), "Word document"),
        (zipped({"a.csv": b"y\n1"}, zipfile.ZIP_BZIP2), "another compression"),
        (zipped({"xl/workbook.xml": b"<"}), "workbook cannot be read"),
        (workbook({"May": [["y"], [1]], "June": [["y"], [2]]}), "several sheets"),
        (zstd(zstd(zstd(zstd(b"y\n1")))), "more than 3 times"),
    ],
    ids=range(7),
)
def test_a_container_without_one_table_is_refused_with_the_reason(data, message):
    refused_both_ways(data, message)
