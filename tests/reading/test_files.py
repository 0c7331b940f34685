"""Files and pipes, in chunks."""

import gzip
import io
import json
import os
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import files, moot_settings, read_file
from streamtar.reading.arrow import decoding
from tests.reading.oracle import SETTINGS, events, ndjson, outcomes

ROWS = [{"y": None if row < 300 or row == 900 else row, "a": f"two\nlines {row}"} for row in range(1_000)]


class Pipe(io.RawIOBase):
    """Cannot seek, and gives a few bytes at a time."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def read(self, size=-1):
        return self.data.read(min(size, 777))


def write(form):
    table, out = pa.Table.from_pylist(ROWS), io.BytesIO()
    if form == "parquet":
        pq.write_table(table, out)
    elif form.startswith("arrow"):
        with (pa.ipc.new_stream if form == "arrows" else pa.ipc.new_file)(out, table.schema) as writer:
            writer.write_table(table, 10)
    elif form == "csv":
        out.write("".join(["y,a\n", *(f'{row["y"] or ""},"{row["a"]}"\n' for row in ROWS)]).encode("utf-16"))
    else:
        out.write(json.dumps(ROWS, indent=2).encode() if form == "json" else ndjson(ROWS))
    return out.getvalue()


@pytest.mark.parametrize("form", ["json", "ndjson", "csv", "parquet", "arrow", "arrows"])
@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("piped", [False, True])
def test_a_file_comes_in_chunks_with_rows_numbered_throughout(form, zipped, piped, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 4_001)
    monkeypatch.setattr(decoding, "CHUNK_ROWS", 200)
    data, path, progress = gzip.compress(write(form)) if zipped else write(form), tmp_path / "events", []
    path.write_bytes(data)
    readings = list(read_file(Pipe(data) if piped else path, SETTINGS, on_progress=progress.append))
    assert len(readings) >= 5
    assert events(*readings) == [{"a": row["a"]} for row in ROWS if row["y"]]
    assert sum(reading.skipped for reading in readings) == 301
    assert [problem.row for reading in readings for problem in reading.problems][-1] == 901
    assert progress == sorted(progress)
    assert progress[-1] == len(data)


def test_a_file_with_nothing_usable_is_an_error():
    with pytest.raises(InputError, match="did you mean 'y'"):
        list(read_file(io.BytesIO(write("csv")), Settings.of(goals={"yy": "min"})))


def test_an_absent_file_is_an_error(tmp_path):
    with pytest.raises(InputError, match="cannot be opened"):
        list(read_file(tmp_path / "absent.csv", SETTINGS))


def test_a_charset_can_be_declared():
    data = "y,città\n1,é\n".encode("cp1252")
    assert events(*read_file(io.BytesIO(data), SETTINGS, charset="cp1252")) == [{"città": "é"}]
    with pytest.raises(InputError, match="not UTF-8"):
        list(read_file(io.BytesIO(data), SETTINGS))


def test_moot_marks_give_settings_that_read_the_file(tmp_path):
    path = tmp_path / "cars.csv"
    path.write_text("Doors, HpX, kind!, Lbs-, Mpg+\n4, 90, van, 3000, 20\n?, 70, car, 2000, 30\n")
    marked = moot_settings(path)
    assert marked == {"goals": {"Lbs-": "min", "Mpg+": "max"}, "ignore": ["HpX"]}
    readings = list(read_file(path, Settings.of(**marked)))
    assert events(*readings) == [{"Doors": 4, "kind!": "van"}, {"kind!": "car"}]
    assert outcomes(*readings) == [3000, 2000]


def test_a_slow_pipe_gives_its_rows_as_they_come():
    out, into = os.pipe()
    with os.fdopen(out, "rb") as pipe, os.fdopen(into, "wb", buffering=0) as writer:
        readings = read_file(pipe, SETTINGS, patience=0.01)
        writer.write(b"A title, first\ny,a")
        later = threading.Timer(0.1, writer.write, [b"b\n1,x\n2,"])
        later.start()
        assert events(next(readings)) == [{"ab": "x"}]
        later.join()
        writer.write(b"z\n")
        assert events(next(readings)) == [{"ab": "z"}]
        writer.close()
        assert list(readings) == []
